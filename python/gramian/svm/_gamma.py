"""The rules that choose γ from the weighted training rows, for a kernel that is given by name."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import (
    is_sparse,
    row_chunks,
)
from gramian._runtime.types import Floats, Indices
from gramian.kernels import RBF, Linear
from gramian.kernels._named import named_kernel

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid")
MEAN_CRITERIA = ("mean", "modified_mean")

# Few enough that a block's temporaries stay in the processor's cache.
_BLOCK_ENTRIES = 2**16
_DELTA = math.sqrt(2) * 1e-6
# For N ≥ 2, each step leaves at most two thirds of the error.
_FIXED_POINT_STEPS = 100


def resolve_kernel(
    kernel: Any, X: Any, weights: Floats, gamma: float | str, degree: int, coef0: float
) -> Any:
    """Return the kernel that an estimator's parameters stand for on these rows."""
    if kernel not in KERNEL_NAMES:
        return kernel
    if kernel == "linear":
        return Linear()
    if isinstance(gamma, str):
        # The width, 1/√γ, is in the units of X, so it is a float even where γ is not.
        deviation = standard_deviation(X, weights) if gamma == "scale" else 1.0
        width = math.sqrt(X.shape[1]) * deviation or 1.0
        gamma = 1 / width / width
        if not sys.float_info.min < (width / 2 if kernel == "rbf" else gamma) < math.inf:
            raise ValueError(
                f"gamma='scale' overflows, because the entries of X vary by {deviation:.3g}. "
                "Scale the features, for example with StandardScaler."
            )
        if kernel == "rbf":
            return RBF(width / math.sqrt(2))
    return named_kernel(kernel, gamma=gamma, degree=degree, coef0=coef0)


def standard_deviation(X: Any, weights: Floats) -> float:
    """Return the standard deviation of all entries of `X`, counting each row by its weight."""
    weights = weights / weights.max()
    extremes = [
        float(end) for block, _ in _blocks(X, weights) for end in (block.min(), block.max())
    ]
    low, high = min(extremes), max(extremes)
    middle, radius = low / 2 + high / 2, high / 2 - low / 2
    if radius == 0:
        return 0.0

    def moment(order: int, about: float) -> float:
        # Mapped to [-1, 1], the entries can neither overflow nor cancel. BLAS is avoided because
        # its sums depend on its thread count.
        total = 0.0
        for block, block_weights in _blocks(X, weights):
            values = np.subtract(block, middle, dtype=np.float64)
            values /= radius
            values -= about
            row_sums = np.einsum(",".join(["ij"] * order) + "->i", *[values] * order)
            total += float((row_sums * block_weights).sum())
        return total / (float(weights.sum()) * int(X.shape[1]))

    return radius * math.sqrt(moment(2, about=moment(1, about=0.0)))


def _blocks(X: Any, weights: Floats) -> Iterator[tuple[NDArray[Any], Floats]]:
    """Yield the entries of `X` that have weight, as small matrices with one weight for each row."""
    n_rows, n_features = X.shape
    if is_sparse(X):
        weight_of_zeros = (weights * (n_features - np.diff(X.indptr).astype(np.int64))).sum()
        if weight_of_zeros:
            yield np.zeros((1, 1)), np.array([weight_of_zeros])
    step = max(1, _BLOCK_ENTRIES * n_rows // max(1, X.size))
    for start in range(0, n_rows, step):
        block_weights = weights[start : start + step]
        if is_sparse(X):
            bounds = X.indptr[start : start + step + 1]
            block = X.data[bounds[0] : bounds[-1], np.newaxis]
            block_weights = np.repeat(block_weights, np.diff(bounds))
        else:
            block = X[start : start + step]
        if not block_weights.all():
            block, block_weights = block[block_weights > 0], block_weights[block_weights > 0]
        if block.size:
            yield block, block_weights


def mean_criterion_gamma(criterion: str, kernel: str, X: Any, weights: Floats) -> float:
    """Return γ for the rows `X`, each counted by its weight. It is 1 if they are all equal."""
    if kernel != "rbf":
        raise ValueError(
            f"gamma={criterion!r} is a width for kernel='rbf', not for {kernel!r}. "
            "Use gamma='scale' or a number."
        )
    count = float(weights.sum())
    if count < 2:
        raise ValueError(
            f"gamma={criterion!r} needs at least 2 normal rows, counted by their sample_weight; "
            f"got {count:g}. Multiply the weights by a constant, or use gamma='scale'."
        )
    logarithm = math.log(count - 1) - 2 * math.log(_DELTA)
    if criterion == "modified_mean":
        for _ in range(_FIXED_POINT_STEPS):
            logarithm = math.log(count - 1) + 3 * math.log(logarithm)
    rows = np.flatnonzero(weights)
    total_variance = _sparse_variance if is_sparse(X) else _dense_variance
    with np.errstate(over="ignore", invalid="ignore"):
        variance = total_variance(X, rows, weights[rows] / count)
    gamma = (1 - 1 / count) * logarithm / 4 / variance if variance else 1.0
    if not sys.float_info.min < gamma < math.inf:
        raise ValueError(
            f"gamma={criterion!r} overflows, because the variances of the features add up to "
            f"{variance:.3g}. Scale the features, for example with StandardScaler."
        )
    return gamma


def _dense_variance(X: NDArray[Any], rows: Indices, shares: Floats) -> float:
    """Return Σⱼσⱼ². BLAS is avoided because its sums depend on its thread count."""
    # Measured from one of the rows, a constant feature has a variance of exactly 0.
    origin = X[rows[0]].astype(np.float64)
    parts = list(row_chunks(np.broadcast_to(origin, (len(rows), len(origin))), 16 * len(origin)))
    shift = sum(np.einsum("i,ij->j", shares[part], X[rows[part]] - origin) for part in parts)
    deviations = ((shares[part], X[rows[part]] - origin - shift) for part in parts)
    return sum(float(np.einsum("i,ij,ij->", share, block, block)) for share, block in deviations)


def _sparse_variance(X: Any, rows: Indices, shares: Floats) -> float:
    """Return Σⱼσⱼ², in memory that follows the stored entries and not the number of features."""
    entries = X[rows].tocoo()
    _, first, column, counts = np.unique(
        entries.col, return_index=True, return_inverse=True, return_counts=True
    )
    is_full = counts == len(rows)
    values = entries.data.astype(np.float64)
    values -= (values[first] * is_full)[column]  # as for dense rows, where no zero is left out
    entry_shares = shares[entries.row]
    means = np.bincount(column, entry_shares * values)
    share_of_zeros = np.maximum(1 - np.bincount(column, entry_shares), 0) * ~is_full
    stored = entry_shares * (values - means[column]) ** 2
    return float(stored.sum() + (share_of_zeros * means**2).sum())

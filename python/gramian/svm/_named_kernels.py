"""libsvm's kernel names, and scikit-learn's rules for gamma, as kernel objects."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import is_sparse
from gramian.kernels import RBF, Constant, Kernel, Linear, Polynomial, Sigmoid

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid")

# Few enough that a block's temporaries stay in the processor's cache.
_BLOCK_ENTRIES = 2**16


def named_kernel(
    name: str,
    X: Any,
    weights: NDArray[np.float64],
    *,
    gamma: float | str,
    degree: int,
    coef0: float,
) -> Kernel:
    """Return the kernel that these parameters stand for on the weighted training rows."""
    if name == "linear":
        return Linear()
    if isinstance(gamma, str):
        # The width, 1/√γ, is in the units of X, so it is a float even where γ is not.
        deviation = standard_deviation(X, weights) if gamma == "scale" else 1.0
        width = math.sqrt(X.shape[1]) * deviation or 1.0
        gamma = 1 / width / width
        if not sys.float_info.min < (width / 2 if name == "rbf" else gamma) < math.inf:
            raise ValueError(
                f"gamma='scale' overflows, because the entries of X vary by {deviation:.3g}. "
                "Scale the features, for example with StandardScaler."
            )
    else:
        width = 1 / math.sqrt(gamma) if gamma else math.inf
    if name == "poly":
        return Polynomial(degree=int(degree), gamma=float(gamma), coef0=float(coef0))
    if name == "sigmoid":
        return Sigmoid(gamma=float(gamma), coef0=float(coef0))
    return RBF(width / math.sqrt(2)) if width < math.inf else Constant(1.0)


def standard_deviation(X: Any, weights: NDArray[np.float64]) -> float:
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


def _blocks(
    X: Any, weights: NDArray[np.float64]
) -> Iterator[tuple[NDArray[Any], NDArray[np.float64]]]:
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

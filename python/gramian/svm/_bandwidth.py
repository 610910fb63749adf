"""Widths of the RBF kernel that need no labels.

The mean criterion (Chaudhuri et al. 2017) takes ``s² = 2NΣⱼσⱼ² / ((N − 1) ln((N − 1)/δ²))`` for N
rows whose features have the variances σⱼ², with δ = √2·10⁻⁶. The modified one (Liao et al. 2018)
takes the δ for which ``δ = ln((N − 1)/δ²)^(−3/2)``. Then γ = 1/2s².
"""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import is_sparse, row_chunks
from gramian.kernels import RBF, Kernel, Linear
from gramian.svm._named_kernels import named_kernel

MEAN_CRITERIA = ("mean", "modified_mean")

_DELTA = math.sqrt(2) * 1e-6
# For N ≥ 2, each step leaves at most two thirds of the error.
_FIXED_POINT_STEPS = 100


def kernel_and_gamma(
    name: str,
    X: Any,
    weights: NDArray[np.float64],
    *,
    gamma: float | str,
    degree: int,
    coef0: float,
) -> tuple[Kernel, float | None]:
    """Extend `named_kernel` to the mean criteria, and return the γ in use too, if there is one."""
    if name == "linear":
        return Linear(), None
    if isinstance(gamma, str) and gamma in MEAN_CRITERIA:
        if name != "rbf":
            raise ValueError(
                f"gamma={gamma!r} is a width for kernel='rbf', not for {name!r}. "
                "Use gamma='scale' or a number."
            )
        gamma = _mean_criterion_gamma(gamma, X, weights)
    kernel = named_kernel(name, X, weights, gamma=gamma, degree=degree, coef0=coef0)
    if not isinstance(gamma, str):
        return kernel, float(gamma)
    if isinstance(kernel, RBF):
        scale = float(kernel._scale()[0])
        return kernel, scale * scale / 2
    return kernel, kernel.get_params()["gamma"]


def _mean_criterion_gamma(criterion: str, X: Any, weights: NDArray[np.float64]) -> float:
    """Return γ for the rows `X`, each counted by its weight. It is 1 if they are all equal."""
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


def _dense_variance(X: NDArray[Any], rows: NDArray[np.intp], shares: NDArray[np.float64]) -> float:
    """Return Σⱼσⱼ². BLAS is avoided because its sums depend on its thread count."""
    # Measured from one of the rows, a constant feature has a variance of exactly 0.
    origin = X[rows[0]].astype(np.float64)
    parts = list(row_chunks(np.broadcast_to(origin, (len(rows), len(origin))), 16 * len(origin)))
    shift = sum(np.einsum("i,ij->j", shares[part], X[rows[part]] - origin) for part in parts)
    deviations = ((shares[part], X[rows[part]] - origin - shift) for part in parts)
    return sum(float(np.einsum("i,ij,ij->", share, block, block)) for share, block in deviations)


def _sparse_variance(X: Any, rows: NDArray[np.intp], shares: NDArray[np.float64]) -> float:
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

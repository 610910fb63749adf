"""What svm-train prints after each solve, from a fitted estimator."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._operators.one_against_one import pair_number
from gramian.svm import SVC, SVDD, SVR, NuSVR

_Floats = NDArray[np.float64]
_AT_BOUND = 1 - 1e-12  # a coefficient may have been rescaled since it reached its bound


def summarise(estimator: Any, X: Any, y: _Floats, labels: NDArray[np.int64] | None) -> str:
    """Return the summary. A classifier's pairs come in the order of `labels`."""
    if labels is None:
        return _single_problem(estimator, X, y)
    return "\n".join([*_pairs(estimator, y, labels), f"Total nSV = {len(estimator.support_)}"])


def _solve(
    n_iter: int, extra: str | None, objective: float, rho: float, sizes: _Floats, bounds: Any
) -> str:
    n_bounded = np.count_nonzero((sizes > 0) & (sizes >= _AT_BOUND * bounds))
    lines = [
        "*",
        f"optimization finished, #iter = {n_iter}",
        extra,
        f"obj = {objective + 0:f}, rho = {rho + 0:f}",
        f"nSV = {np.count_nonzero(sizes)}, nBSV = {n_bounded}",
    ]
    return "\n".join(filter(None, lines))


def _pairs(estimator: Any, y: _Floats, labels: NDArray[np.int64]) -> Iterator[str]:
    n_classes = len(labels)
    class_sizes = np.unique(y, return_counts=True)[1]
    ends = np.cumsum(estimator.n_support_)[:-1]
    by_class = np.split(np.abs(estimator._dense_dual_coef()), ends, axis=1)
    rhos = estimator.intercept_ * (1 if n_classes == 2 else -1)
    for one, other in combinations(np.searchsorted(estimator.classes_, labels), 2):
        pair, (low, high) = pair_number(one, other, n_classes), sorted([one, other])
        sizes = np.concatenate([by_class[low][high - 1], by_class[high][low]])
        objective = -estimator.dual_objective_[pair]
        bounds: Any
        if isinstance(estimator, SVC):
            C = estimator._upper(estimator.class_weight_[[low, high]])
            bounds = np.repeat(C, estimator.n_support_[[low, high]])
            mean = sizes.sum() / class_sizes[[low, high]].sum()
            extra = f"nu = {mean / C[0]:f}" if C[0] == C[1] != 0 else None
        else:  # libsvm reports the C-SVC that has the same solution
            bounds = 1 / estimator._pair_scales[pair]
            extra, objective = f"C = {bounds:f}", objective * bounds**2
        rho = rhos[pair] if one < other else -rhos[pair]
        yield _solve(estimator.n_iter_[pair], extra, objective, rho, sizes, bounds)


def _single_problem(estimator: Any, X: Any, y: _Floats) -> str:
    coefficients = estimator._dense_dual_coef()[0]
    sizes, objective = np.abs(coefficients), -estimator.dual_objective_[0]
    if isinstance(estimator, SVDD):
        total, squared_radius = estimator._total, -estimator.offset_
        rho = (estimator._squared_centre_norm - squared_radius) * total / 2
        if estimator.kernel == "rbf":  # as in the one-class file, which takes in k(x, x) = 1
            objective, rho = objective + total**2 / 2, rho + total / 2
        radius = f"R^2 = {squared_radius + 0:f}"
        return _solve(estimator.n_iter_, radius, objective, rho, sizes, 1 / total)
    bound, extra = getattr(estimator, "C", 1.0), None
    if isinstance(estimator, SVR):
        extra = f"nu = {sizes.sum() / (bound * len(y)):f}"
    elif isinstance(estimator, NuSVR):
        extra = f"epsilon = {_tube_width(estimator, X, y, coefficients):f}"
    return _solve(estimator.n_iter_, extra, objective, -estimator.intercept_[0], sizes, bound)


def _tube_width(estimator: Any, X: Any, y: _Floats, coefficients: _Floats) -> float:
    """Return the ε that a ν-SVR found: the error of the free vectors, which lie on the tube."""
    is_free = np.abs(coefficients) < _AT_BOUND * estimator.C
    if is_free.any():
        rows = estimator.support_[is_free]
        return float(np.abs(y[rows] - estimator.predict(X[rows])).mean())
    # Any width between the two sets of errors is optimal, and libsvm reports the middle one.
    errors = np.abs(y - estimator.predict(X))
    inside = np.delete(errors, estimator.support_).max(initial=0)
    return float(inside + errors[estimator.support_].min()) / 2 if len(coefficients) else 0.0

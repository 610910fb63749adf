"""What libsvm's commands print: the summary of each solve, and the score of predictions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._operators.one_against_one import pair_number
from gramian._runtime.types import Floats

LAPLACE_MODEL = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)
_AT_BOUND = 1 - 1e-12  # a coefficient may have been rescaled since it reached its bound


def accuracy(predictions: Floats, labels: Floats) -> tuple[float, int]:
    """Return the percentage and the number of right predictions."""
    n_right = int(np.count_nonzero(predictions == labels))
    return n_right / len(labels) * 100 if len(labels) else math.nan, n_right


def regression_scores(predictions: Floats, targets: Floats) -> tuple[float, float]:
    """Return the mean squared error and the squared correlation, NaN where there is none."""
    if not len(targets):
        return math.nan, math.nan
    with np.errstate(all="ignore"):
        error = float(np.mean((predictions - targets) ** 2))
        if not (np.ptp(predictions) and np.ptp(targets)):
            return error, math.nan
        return error, float(np.corrcoef(predictions, targets)[0, 1] ** 2)


def summarise(
    svm_type: str, estimator: Any, X: Any, y: Floats, labels: NDArray[np.int64] | None
) -> str:
    """Return the summary of a fit. A classifier's pairs come in the order of `labels`."""
    if labels is None:
        return _single_problem(svm_type, estimator, X, y)
    return "\n".join(
        [*_pairs(svm_type, estimator, y, labels), f"Total nSV = {len(estimator.support_)}"]
    )


def _solve(
    n_iter: int, extra: str | None, objective: float, rho: float, sizes: Floats, bounds: Any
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


def _pairs(svm_type: str, estimator: Any, y: Floats, labels: NDArray[np.int64]) -> Iterator[str]:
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
        if svm_type == "c_svc":
            C = estimator._upper(estimator.class_weight_[[low, high]])
            bounds = np.repeat(C, estimator.n_support_[[low, high]])
            mean = sizes.sum() / class_sizes[[low, high]].sum()
            extra = f"nu = {mean / C[0]:f}" if C[0] == C[1] != 0 else None
        else:  # libsvm reports the C-SVC that has the same solution
            bounds = 1 / estimator._pair_scales[pair]
            extra, objective = f"C = {bounds:f}", objective * bounds**2
        rho = rhos[pair] if one < other else -rhos[pair]
        yield _solve(estimator.n_iter_[pair], extra, objective, rho, sizes, bounds)


def _single_problem(svm_type: str, estimator: Any, X: Any, y: Floats) -> str:
    coefficients = estimator._dense_dual_coef()[0]
    sizes, objective = np.abs(coefficients), -estimator.dual_objective_[0]
    if svm_type == "svdd":
        total, squared_radius = estimator._total, -estimator.offset_
        rho = (estimator._squared_centre_norm - squared_radius) * total / 2
        if estimator.kernel == "rbf":  # as in the one-class file, which takes in k(x, x) = 1
            objective, rho = objective + total**2 / 2, rho + total / 2
        radius = f"R^2 = {squared_radius + 0:f}"
        return _solve(estimator.n_iter_, radius, objective, rho, sizes, 1 / total)
    bound, extra = getattr(estimator, "C", 1.0), None
    if svm_type == "epsilon_svr":
        extra = f"nu = {sizes.sum() / (bound * len(y)):f}"
    elif svm_type == "nu_svr":
        extra = f"epsilon = {_tube_width(estimator, X, y, coefficients):f}"
    return _solve(estimator.n_iter_, extra, objective, -estimator.intercept_[0], sizes, bound)


def _tube_width(estimator: Any, X: Any, y: Floats, coefficients: Floats) -> float:
    """Return the ε that a ν-SVR found: the error of the free vectors, which lie on the tube."""
    is_free = np.abs(coefficients) < _AT_BOUND * estimator.C
    if is_free.any():
        rows = estimator.support_[is_free]
        return float(np.abs(y[rows] - estimator.predict(X[rows])).mean())
    # Any width between the two sets of errors is optimal, and libsvm reports the middle one.
    errors = np.abs(y - estimator.predict(X))
    inside = np.delete(errors, estimator.support_).max(initial=0)
    return float(inside + errors[estimator.support_].min()) / 2 if len(coefficients) else 0.0

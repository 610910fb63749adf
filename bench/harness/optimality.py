"""Check a model's optimality without trusting what its solver reports."""

from __future__ import annotations

import copy
import itertools
from typing import Any

import numpy as np
from scipy import sparse


def true_gap(model: Any, X: Any, y: Any) -> float:
    """Return the largest KKT gap among the binary problems of a C-SVC that was fitted to X and y.

    With labels s = ±1 and decision values f, a solution is optimal when no row whose sα may rise
    has a larger s − f than a row whose sα may fall. The gap is the largest such excess, and is
    infinite for an infeasible α. The fit must have had no sample weights.
    """
    classes = np.searchsorted(model.classes_, y)
    upper = model.C * model.class_weight_[classes]
    dual_coef, decisions = _in_libsvm_layout(model, X)
    gaps = []
    for pair, (i, j) in enumerate(itertools.combinations(range(len(model.classes_)), 2)):
        rows = np.flatnonzero((classes == i) | (classes == j))
        in_first = classes[rows] == i
        beta = np.where(in_first, dual_coef[j - 1, rows], dual_coef[i, rows])
        signs = np.where(in_first, 1.0, -1.0)
        gaps.append(_gap(signs, beta, upper[rows], signs - decisions[rows, pair]))
    return float(np.max(gaps))


def true_regression_gap(model: Any, X: Any, y: Any) -> float:
    """Return the KKT gap of an ε-SVR, with a variable on each side of the tube for each row."""
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    signs = np.repeat([1.0, -1.0], len(y))
    parts = np.concatenate([np.maximum(beta, 0), np.minimum(beta, 0)])
    return _gap(signs, parts, model.C, np.tile(y - model.predict(X), 2) - signs * model.epsilon)


def _in_libsvm_layout(model: Any, X: Any) -> tuple[Any, Any]:
    """Return every row's coefficients and decision values, with a pair's first class positive."""
    pairwise = copy.copy(model).set_params(decision_function_shape="ovo")
    decisions = pairwise.decision_function(X).reshape(X.shape[0], -1)
    dual_coef = np.zeros((len(model.classes_) - 1, X.shape[0]))
    dual_coef[:, model.support_] = sparse.csr_array(model.dual_coef_).toarray()  # may be sparse
    sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn flips the binary case
    return sign * dual_coef, sign * decisions


def _gap(signs: Any, beta: Any, upper: Any, residuals: Any) -> float:
    low, high = np.where(signs > 0, 0, -upper), np.where(signs > 0, upper, 0)
    balanced = abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    if not balanced or np.any((beta < low) | (beta > high)):
        return np.inf
    return max(residuals[beta < high].max() - residuals[beta > low].min(), 0.0)

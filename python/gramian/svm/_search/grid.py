"""The candidates of a search."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from gramian._runtime.types import Floats
from gramian.svm._gamma import standard_deviation
from gramian.svm._search.folds import final_step
from gramian.svm._svc import SVC

_KERNELS_WITH_GAMMA = ("rbf", "poly", "sigmoid")
_MULTIPLES_OF_SCALE = (1 / 16, 1 / 4, 1, 4, 16)


def check_grid(
    estimator: Any, Cs: Any, gammas: Any
) -> tuple[list[float], list[float | str] | None]:
    """Return the values of C and of γ: none if the kernel has no γ, and None for the default."""
    svc = final_step(estimator)
    if not isinstance(svc, SVC):
        # The module tells scikit-learn's SVC from ours.
        kind = svc if isinstance(svc, type) else type(svc)
        given = f"{kind.__module__}.{kind.__name__}"
        raise ValueError(
            "estimator must be gramian.SVC(), or a Pipeline that ends in one; got "
            + (
                f"the class {given}. Pass an instance, with parentheses."
                if kind is svc
                else f"{given}. Use GridSearchCV for other estimators."
            )
        )
    svc._check_parameters()
    has_gamma = isinstance(svc.kernel, str) and svc.kernel in _KERNELS_WITH_GAMMA
    if gammas is None:
        return _check_values("C", Cs), None if has_gamma else []
    if not has_gamma:
        raise ValueError(
            f"gammas must be None, because gamma has no effect with kernel={svc.kernel!r}. "
            "Use GridSearchCV to tune the parameters of a kernel object."
        )
    return _check_values("C", Cs), _check_values("gamma", gammas)


def _check_values(parameter: str, given: Any) -> list[Any]:
    values = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(values, str) or not isinstance(values, Sequence) or not values:
        raise ValueError(
            f"{parameter}s must be a list of at least one value, such as [0.1, 1, 10]; "
            f"got {given!r}."
        )
    for value in values:
        SVC._rules()[parameter].check(f"Each of {parameter}s", value)
    return list(values)


def default_gammas(svc: SVC, X: Any, weights: Floats) -> list[float | str]:
    """Return multiples of ``"scale"``, as numbers, so that all folds have the same kernels."""
    X, _ = clone(svc)._check_training(X, None)
    width = math.sqrt(X.shape[1]) * standard_deviation(X, weights) or 1.0
    gammas = [multiple / width / width for multiple in _MULTIPLES_OF_SCALE]
    if not sys.float_info.min < gammas[0] <= gammas[-1] < math.inf:
        raise ValueError(
            "The default gammas overflow, because the entries of X vary too much or too little. "
            "Scale the features, for example with StandardScaler in a Pipeline."
        )
    return list(gammas)


def candidates(
    estimator: Any, Cs: Sequence[float], gammas: Sequence[float | str]
) -> list[dict[str, Any]]:
    """List the parameters of each candidate, named for `estimator`. γ varies fastest."""
    prefix = "" if isinstance(estimator, SVC) else f"{estimator.steps[-1][0]}__"
    kernels = [{f"{prefix}gamma": gamma} for gamma in gammas] or [{}]
    return [{f"{prefix}C": C} | kernel for C in Cs for kernel in kernels]

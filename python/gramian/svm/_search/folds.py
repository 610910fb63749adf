"""The folds of a search, with a pipeline's transformers already applied."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags  # both are in scikit-learn's public API

from gramian._operators.callables import take
from gramian._runtime.types import Floats, Indices
from gramian.svm._search.metadata import Metadata, of_rows


@dataclass(frozen=True)
class Fold:
    """What the SVC is fitted to, and what it is scored on."""

    X: Any
    y: NDArray[Any]
    sample_weight: Floats
    X_test: Any
    y_test: NDArray[Any]
    score_params: Mapping[str, Mapping[str, Any]]  # for each scorer, by its name
    held_out: Indices | None = None  # the test rows, if `X` has them and they have no weight


def final_step(estimator: Any) -> Any:
    """Return the last step of a pipeline, or else the estimator itself."""
    return estimator[-1] if isinstance(estimator, Pipeline) and len(estimator) else estimator


def has_transformers(estimator: Any) -> bool:
    """Whether the rows change before they reach the final step."""
    return isinstance(estimator, Pipeline) and len(estimator) > 1


def fit_transformers(estimator: Any, X: Any, y: NDArray[Any], params: Mapping[str, Any]) -> Any:
    """Fit all steps but the last, in place, and return the rows as the last one gets them."""
    if not has_transformers(estimator):
        return X
    transformers = estimator[:-1]
    X = transformers.fit_transform(X, y, **params)
    estimator.steps[:-1] = transformers.steps  # a pipeline may fit clones of its steps
    return X


def make_fold(
    estimator: Any,
    X: Any,
    y: NDArray[Any],
    weights: Floats,
    metadata: Metadata,
    split: tuple[Any, Any],
) -> Fold:
    """Cut out one fold. Without transformers it keeps all of `X`, so folds can share a matrix."""
    train, test = (np.arange(len(y))[rows] for rows in split)
    score_params = {name: of_rows(each, test, len(y)) for name, each in metadata.scorers.items()}
    test_weights = [each.get("sample_weight", np.ones(len(test))) for each in score_params.values()]
    if not all(part.any() for part in (weights[train], *test_weights)):
        raise ValueError(
            "cv gave a fold whose training or test part has no row with a weight above zero. "
            "Use fewer folds, or shuffle them."
        )
    X_test = take(X, test)
    if not has_transformers(estimator):
        fold_weights = weights * np.bincount(train, minlength=len(y))
        held_out = None if fold_weights[test].any() else test
        return Fold(X, y, fold_weights, X_test, y[test], score_params, held_out)

    X = take(X, train)
    if get_tags(estimator).input_tags.pairwise:
        X, X_test = _safe_indexing(X, train, axis=1), _safe_indexing(X_test, train, axis=1)
    pipeline = clone(estimator)
    X = fit_transformers(pipeline, X, y[train], of_rows(metadata.transformers, train, len(y)))
    for _, step in pipeline.steps[:-1]:
        if step is not None and step != "passthrough":
            X_test = step.transform(X_test)
    return Fold(X, y[train], weights[train], X_test, y[test], score_params)

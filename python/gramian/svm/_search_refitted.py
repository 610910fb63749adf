"""A finished search, which predicts with the model that it chose."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gramian._checks.points import count_samples
from gramian.svm._search_folds import final_step
from gramian.svm._search_metadata import Metadata
from gramian.svm._svc import SVC


def _offers(method: str) -> Callable[[RefittedSearch], bool]:
    def check(search: RefittedSearch) -> bool:
        if not search.refit:
            raise AttributeError(f"{method} needs a refitted model. Set refit=True.")
        return bool(getattr(getattr(search, "best_estimator_", search._template()), method))

    return check


class RefittedSearch(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """The methods that pass to ``best_estimator_``."""

    estimator: Any
    refit: bool | str | Callable[[dict[str, Any]], int]
    best_estimator_: Any
    scorer_: Any

    @available_if(_offers("predict"))  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the classes that `best_estimator_` predicts.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in any form that `estimator` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.asarray(self._best().predict(X))

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the decision values of `best_estimator_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in any form that `estimator` takes.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            As in `SVC.decision_function`.
        """
        return np.asarray(self._best().decision_function(X))

    @available_if(_offers("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities of `best_estimator_`, if its SVC has ``probability=True``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in any form that `estimator` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        return np.asarray(self._best().predict_proba(X))

    @available_if(_offers("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in any form that `estimator` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return np.asarray(self._best().predict_log_proba(X))

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """Score `best_estimator_` by the metric that chose it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        **params : dict
            With scikit-learn's metadata routing, whatever else the scorer requests.

        Returns
        -------
        float
        """
        model, scorer, metric = self._best(), self.scorer_, "score"
        if isinstance(scorer, dict):
            if not isinstance(self.refit, str):
                raise ValueError("No one metric chose the model. Call one of scorer_ yourself.")
            scorer, metric = scorer[self.refit], self.refit
        metadata = Metadata.share_out(
            self, "score", [metric], sample_weight=sample_weight, **params
        )
        return float(scorer(model, X, y, **metadata.checked(count_samples(X)).scorers[metric]))

    @property
    def n_features_in_(self) -> int:
        """The number of features that `best_estimator_` was fitted on."""
        return int(self._best().n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """Their names, if they had any."""
        return np.asarray(self._best().feature_names_in_)

    @property
    def function_(self) -> Any:
        """That of the refitted `SVC`. In a pipeline, it takes the transformed features."""
        return final_step(self._best()).function_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self._template(), BaseEstimator):
            tags.input_tags = get_tags(self._template()).input_tags
        return tags

    def _template(self) -> Any:
        return SVC() if self.estimator is None else self.estimator

    def _best(self) -> Any:
        check_is_fitted(self, "cv_results_")
        if "best_estimator_" not in vars(self):
            raise AttributeError("This search kept no model. Fit it again with refit=True.")
        return self.best_estimator_

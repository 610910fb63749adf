"""The grid search over C and γ."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed

from gramian._checks import rules
from gramian._checks.features import check_sample_weight
from gramian._checks.frames import as_frame
from gramian._checks.labels import encode_labels
from gramian._checks.points import count_samples
from gramian._checks.rules import Rule
from gramian._estimator import Estimator, parameter
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record, describe_labels
from gramian.svm._search.advice import score_a_constant, warn_of_a_poor_choice
from gramian.svm._search.folds import (
    Fold,
    final_step,
    fit_transformers,
    has_transformers,
    make_fold,
)
from gramian.svm._search.grid import candidates, check_grid, default_gammas
from gramian.svm._search.metadata import Metadata, router
from gramian.svm._search.paths import Outcome
from gramian.svm._search.results import (
    describe_results,
    fold_scorers,
    is_multimetric,
    named_scorers,
    restore_results,
    tabulate,
)
from gramian.svm._search.tasks import search
from gramian.svm._svc import SVC

_N_JOBS = rules.NONE | Rule(
    "an integer other than 0", lambda value: isinstance(value, Integral) and value != 0
)
_BEST = ("best_index_", "best_params_", "best_score_", "best_estimator_", "refit_time_")


def _offers(method: str) -> Callable[[SVCCV], bool]:
    def check(search: SVCCV) -> bool:
        if not search.refit:
            raise AttributeError(f"{method} needs a refitted model. Set refit=True.")
        return bool(getattr(getattr(search, "best_estimator_", search._template()), method))

    return check


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class SVCCV(ClassifierMixin, MetaEstimatorMixin, Estimator):  # type: ignore[misc]
    """Choose the C and γ of an `SVC` by cross-validation, reusing work between the candidates.

    It gives the results of ``GridSearchCV``, to the solver's tolerance. For each γ and fold, C
    rises and each solve starts from the last. Where kernel values are costly and their matrix fits
    in memory, it is computed once for each γ. It warns if the best candidate is no better than a
    constant, or lies on an edge of the grid beyond which there may be a better one.

    Parameters
    ----------
    estimator : SVC, or Pipeline that ends in one, optional
        The model to tune; by default ``SVC()``. Transformers are fitted once for each fold.
        The SVC's `verbose` shows the progress of the search.
    Cs : sequence of float, default=(0.1, 1, 10, 100, 1000)
        The values of C.
    gammas : sequence of float, "scale" or "auto", optional
        The values of γ. By default 1/16, 1/4, 1, 4 and 16 times the value of ``"scale"`` on all
        rows, after any transformers. With a kernel that has no `gamma`, only C is searched.
    cv : int, splitter or iterable of (train, test), default=5
        The folds, as in scikit-learn. A number gives stratified folds, without shuffling.
    scoring : str, callable, list or dict, optional
        The metric or metrics, as in scikit-learn; by default, accuracy. A callable gets the `SVC`
        and the transformed test rows, and may be called from several threads at once.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate to all rows. With several metrics, the name of the one
        that decides. A callable gets `cv_results_` and returns the index of its choice.
    n_jobs : int, optional
        The number of joblib's workers. Without any, the search uses the SVC's `n_threads`.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        One row for each candidate, with the columns and the order of ``GridSearchCV``.
    best_params_ : dict
        The chosen values, named as ``estimator.set_params`` takes them. Of candidates that tie,
        the first is chosen.
    best_score_ : float
        Their mean score, unless `refit` is a callable.
    best_index_ : int
        Their row in `cv_results_`.
    best_estimator_ : SVC or Pipeline
        The refitted model, which serves `predict` and the other methods.
    function_ : Function, or tuple of one for each pair
        That of its `SVC`.
    refit_time_ : float
        The seconds that its fit took.
    scorer_ : callable or dict
        The scorer, or the scorers by name.
    multimetric_ : bool
        Whether there are several.
    n_splits_ : int
        The number of folds.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from gramian import SVC, SVCCV
    >>> pipeline = make_pipeline(StandardScaler(), SVC())
    >>> search = SVCCV(pipeline, Cs=[0.01, 1, 100], gammas=[0.001, 0.1, 10])
    >>> search = search.fit(*load_wine(return_X_y=True))
    >>> search.best_params_, round(search.best_score_, 2)
    ({'svc__C': 100, 'svc__gamma': 0.1}, 0.99)
    """

    estimator: Any = parameter(None, positional=True)
    Cs: Sequence[float] | NDArray[Any] = parameter((0.1, 1, 10, 100, 1000))
    gammas: Sequence[float | str] | NDArray[Any] | None = parameter(None)
    cv: Any = parameter(5)
    scoring: Any = parameter(None)
    refit: bool | str | Callable[[dict[str, Any]], int] = parameter(True)
    n_jobs: int | None = parameter(None, _N_JOBS)

    best_estimator_: Any = field(init=False)
    scorer_: Any = field(init=False)

    # The search wants no metadata for itself. Its parts make the requests.
    __metadata_request__fit: ClassVar = {"sample_weight": False, "groups": False}
    __metadata_request__score: ClassVar = {"sample_weight": False}

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score every candidate, and refit the best. If that fails, the search stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, in any form that `estimator` takes.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            How often each sample counts, for the SVC and for the scores. Transformers don't get it.
        groups : array-like of shape (n_samples,), optional
            For a `cv` that keeps groups together, such as ``GroupKFold``.
        **params : dict
            Only with scikit-learn's metadata routing. These and the two above then go to whichever
            of the SVC, the transformers, the scorers and `cv` request them.

        Returns
        -------
        self
        """
        Cs, gammas = check_grid(self._template(), self.Cs, self.gammas)
        self._check_parameters()
        best = clone(self._template())
        svc: SVC = clone(final_step(best))
        scorers = named_scorers(svc, self.scoring)
        self._check_refit(list(scorers))
        metadata = Metadata.share_out(
            self, "fit", list(scorers), sample_weight=sample_weight, groups=groups, **params
        )
        scorers_of_folds = fold_scorers(self.scoring, scorers, metadata)

        if has_transformers(best):
            (X,) = indexable(X)
            weights = check_sample_weight(metadata.svc.get("sample_weight"), count_samples(X))
            rows = X
        else:
            rows, weights = clone(svc)._check_training(X, metadata.svc.get("sample_weight"))
            # A data frame stays one, so that the scorer sees its names.
            rows = rows if as_frame(X) is None else X
        classes, labels = encode_labels(y, len(weights))
        targets = classes[labels]
        metadata = metadata.checked(len(weights))
        folds = self._make_folds(rows, targets, weights, metadata)

        began = time.perf_counter()
        transformed = None
        if self.refit or gammas is None:
            transformed = fit_transformers(best, X, targets, metadata.transformers)
        transform_time = time.perf_counter() - began
        if gammas is None:
            gammas = default_gammas(svc, transformed, weights)
        # A kernel without γ ignores the one that it is given.
        outcomes = search(svc, folds, Cs, gammas or [1.0], scorers_of_folds, self.n_jobs)

        with self._draft() as result:
            for name in _BEST:
                result.__dict__.pop(name, None)
            result.classes_, result.n_splits_ = classes, len(folds)
            result.multimetric_ = is_multimetric(self.scoring)
            result.scorer_ = scorers if result.multimetric_ else scorers["score"]
            result.cv_results_ = tabulate(candidates(best, Cs, gammas), outcomes)
            result._choose()
            if self.refit:
                began = time.perf_counter()
                final_step(best.set_params(**result.best_params_)).fit(
                    transformed, targets, weights
                )
                result.best_estimator_ = best
                result.refit_time_ = transform_time + time.perf_counter() - began
        self._review(outcomes, folds)
        return self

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
    def decision_function(self, X: Any) -> Floats:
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
    def predict_proba(self, X: Any) -> Floats:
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
    def predict_log_proba(self, X: Any) -> Floats:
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
    def feature_names_in_(self) -> NDArray[Any]:  # type: ignore[override]
        """Their names, if they had any."""
        return np.asarray(self._best().feature_names_in_)

    @property
    def function_(self) -> Any:
        """That of the refitted `SVC`. In a pipeline, it takes the transformed features."""
        return final_step(self._best()).function_

    def get_metadata_routing(self) -> Any:
        """Return the routes to the SVC, the transformers, the scorers and the splitter.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        estimator = self._template()
        svc = final_step(estimator)
        transformers = estimator[:-1] if has_transformers(estimator) else None
        return router(self, svc, transformers, named_scorers(svc, self.scoring))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self._template(), BaseEstimator):
            tags.input_tags = get_tags(self._template()).input_tags
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cv_results_")

    def _template(self) -> Any:
        return SVC() if self.estimator is None else self.estimator

    def _best(self) -> Any:
        self._check_fitted()
        if "best_estimator_" not in vars(self):
            raise AttributeError("This search kept no model. Fit it again with refit=True.")
        return self.best_estimator_

    def _check_refit(self, metrics: list[str]) -> None:
        rule = rules.BOOLEAN
        if is_multimetric(self.scoring):
            rule = rules.one_of(*metrics) | Rule("False", lambda value: value is False)
        (rule | Rule("a function of cv_results_", callable)).check("refit", self.refit)

    def _make_folds(
        self, X: Any, y: NDArray[Any], weights: Floats, metadata: Metadata
    ) -> list[Fold]:
        estimator = self._template()
        splits = check_cv(self.cv, y, classifier=True).split(X, y, **metadata.splitter)
        if has_transformers(estimator):
            tasks = (
                delayed(make_fold)(estimator, X, y, weights, metadata, split) for split in splits
            )
            folds: list[Fold] = Parallel(self.n_jobs)(tasks)
        else:
            folds = [make_fold(estimator, X, y, weights, metadata, split) for split in splits]
        if not folds:
            raise ValueError("cv gave no folds. If it is a generator, it was used up: pass a list.")
        return folds

    def _choose(self) -> None:
        results = self.cv_results_
        if callable(self.refit):
            index = self.refit(results)
            rules.integer(0, len(results["params"]) - 1).check("The result of refit", index)
        elif self.multimetric_ and not self.refit:
            return
        else:
            metric = self.refit if self.multimetric_ else "score"
            index = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = float(results[f"mean_test_{metric}"][index])
        self.best_index_ = int(index)
        self.best_params_: dict[str, Any] = results["params"][index]

    def _review(self, outcomes: list[list[Outcome]], folds: list[Fold]) -> None:
        """Warn of a poor choice, unless no one metric made it."""
        if "best_score_" not in vars(self):
            return
        metric = str(self.refit) if self.multimetric_ else "score"
        scorer = self.scorer_[metric] if self.multimetric_ else self.scorer_
        constant_scores = score_a_constant(
            get_scorer("accuracy") if self.scoring is None else scorer, metric, folds, self.classes_
        )
        warn_of_a_poor_choice(
            self.cv_results_["params"], outcomes, self.best_index_, metric, constant_scores
        )

    def _get_state(self) -> Fields:
        scorers = self.scorer_ if self.multimetric_ else {"score": self.scorer_}
        # Scorers are code, so where they can be, they are made again from `scoring`.
        try:
            are_remade = _printed(scorers) == _printed(self._scorers())
        except ValueError:
            are_remade = False
        best = vars(self).get("best_estimator_")
        return describe_results(self.cv_results_, list(scorers), self.n_splits_) | {
            "classes": describe_labels(self.classes_),
            "n_folds": self.n_splits_,
            "scorer": None if are_remade else self.scorer_,
            "best_index": vars(self).get("best_index_"),
            "best_score": vars(self).get("best_score_"),
            "refitted": None if best is None else {"model": best, "seconds": self.refit_time_},
        }

    def _set_state(self, state: Record) -> None:
        self.classes_, self.n_splits_ = state.labels("classes"), state.integer("n_folds", low=1)
        state.require(not state.has("scorer"), "scorer", "null")
        self.scorer_ = state.take("scorer") or self._scorers()
        if not (state.has("scorer") or is_multimetric(self.scoring)):
            self.scorer_ = self.scorer_["score"]
        self.multimetric_ = isinstance(self.scorer_, dict)
        metrics = list(self.scorer_) if self.multimetric_ else ["score"]
        if not state.is_trusted:
            self._check_refit(metrics)
        self.cv_results_ = restore_results(state, metrics, self.n_splits_)
        candidates = self.cv_results_["params"]
        if state.has("best_index"):
            self.best_index_ = state.integer("best_index", high=len(candidates) - 1)
            self.best_params_ = candidates[self.best_index_]
        if state.has("best_score"):
            self.best_score_ = state.number("best_score", finite=False)
        if state.has("refitted"):
            refitted = state.record("refitted")
            self.best_estimator_ = best = refitted.take("model")
            has_classes = np.array_equal(getattr(best, "classes_", []), self.classes_)
            refitted.require(
                isinstance(final_step(best), SVC) and has_classes,
                "model",
                "an SVC of these classes",
            )
            self.refit_time_ = refitted.number("seconds", low=0)

    def _scorers(self) -> dict[str, Any]:
        try:
            return named_scorers(clone(final_step(self._template())), self.scoring)
        except (TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"scoring={self.scoring!r} is not valid: {error}") from error


def _printed(scorers: dict[str, Any]) -> dict[str, str]:
    return {name: repr(scorer) for name, scorer in scorers.items()}  # which is all that defines one

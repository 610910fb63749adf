"""The grid search over C and γ."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from gramian._checks import rules
from gramian._checks.features import check_sample_weight
from gramian._checks.frames import as_frame
from gramian._checks.labels import encode_labels
from gramian._checks.points import count_samples
from gramian._checks.rules import Rule, staged
from gramian.svm._search_folds import (
    Fold,
    final_step,
    fit_transformers,
    has_transformers,
    make_fold,
)
from gramian.svm._search_grid import candidates, check_grid, default_gammas
from gramian.svm._search_metadata import Metadata, router
from gramian.svm._search_refitted import RefittedSearch
from gramian.svm._search_scores import fold_scorers, is_multimetric, named_scorers, tabulate
from gramian.svm._search_tasks import search
from gramian.svm._svc import SVC

_N_JOBS = rules.NONE | Rule(
    "an integer other than 0", lambda value: isinstance(value, Integral) and value != 0
)
_BEST = ("best_index_", "best_params_", "best_score_", "best_estimator_", "refit_time_")


class SVCCV(RefittedSearch):
    """Choose the C and γ of an `SVC` by cross-validation, reusing work between the candidates.

    It gives the results of ``GridSearchCV``, to the solver's tolerance. For each γ and fold, C
    rises and each solve starts from the last. Where kernel values are costly and their matrix fits
    in memory, it is computed once for each γ.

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
    >>> search = SVCCV(pipeline, Cs=[0.01, 1], gammas=[0.1, 10]).fit(*load_wine(return_X_y=True))
    >>> search.best_params_, round(search.best_score_, 2)
    ({'svc__C': 1, 'svc__gamma': 0.1}, 0.98)
    """

    # The search wants no metadata for itself. Its parts make the requests.
    __metadata_request__fit: ClassVar = {"sample_weight": False, "groups": False}
    __metadata_request__score: ClassVar = {"sample_weight": False}

    def __init__(
        self,
        estimator: Any = None,
        *,
        Cs: Sequence[float] | NDArray[Any] = (0.1, 1, 10, 100, 1000),
        gammas: Sequence[float | str] | NDArray[Any] | None = None,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.n_jobs = n_jobs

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
        _N_JOBS.check("n_jobs", self.n_jobs)
        best = clone(self._template())
        svc: SVC = clone(final_step(best))
        scorers = named_scorers(svc, self.scoring)
        self._check_refit(list(scorers))
        metadata = Metadata.share_out(
            self, "fit", list(scorers), sample_weight=sample_weight, groups=groups, **params
        )
        scorers_of_folds = fold_scorers(scorers, metadata)
        if self.scoring in (None, "accuracy"):
            svc.set_params(probability=False)  # only the refitted model needs them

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

        with staged(self) as result:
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
        return self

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

    def _check_refit(self, metrics: list[str]) -> None:
        rule = rules.BOOLEAN
        if is_multimetric(self.scoring):
            rule = rules.one_of(*metrics) | Rule("False", lambda value: value is False)
        (rule | Rule("a function of cv_results_", callable)).check("refit", self.refit)

    def _make_folds(
        self, X: Any, y: NDArray[Any], weights: NDArray[np.float64], metadata: Metadata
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

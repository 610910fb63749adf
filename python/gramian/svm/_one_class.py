"""Schölkopf's one-class support vector machine."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from gramian._checks import rules
from gramian._checks.errors import Message, Parameter
from gramian._estimator import parameter
from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.identity import public
from gramian._state.records import Fields, Record
from gramian.svm._boundary import BoundaryProblem
from gramian.svm._false_alarms import FALSE_ALARM_RATE, AlarmFolds
from gramian.svm._machine import SupportVectorMachine
from gramian.svm._warm_start import previous_coefficients

_SUM_ROUNDING = 1e-13


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(OutlierMixin, SupportVectorMachine):  # type: ignore[misc]
    """An outlier detector, which replaces ``sklearn.svm.OneClassSVM``.

    It parts the samples from the origin of feature space by a plane. With n the total weight, the
    dual maximises ``−½ΣΣαᵢαⱼk(xᵢ, xⱼ)`` subject to ``Σαᵢ = νn`` and ``0 ≤ αᵢ ≤ weightᵢ``. For the
    RBF kernel, `SVDD` finds the same boundary, and can rank and explain its alarms.

    Parameters
    ----------
    kernel, degree, gamma, coef0
        As in `SVC`.
    tol : float, default=1e-3
        The solver stops at a KKT gap of at most ``tol * min(1, νn)``. It goes further if ν is below
        0.01, or every k(x, x) is well below 1, since the scores are then small too.
    nu : float, default=0.5
        In (0, 1]. At most this share of the weight lies outside the boundary, and at least this
        share is on support vectors.
    false_alarm_rate : float, optional
        The share of new normal samples for `predict` to flag, such as 0.02. `fit` then sets
        `offset_` by the scores of ten held-out folds, and no longer by `nu`. It needs at least
        ``1 / false_alarm_rate − 1`` samples.
    shrinking, cache_size, verbose, max_iter, n_threads, max_time
        As in `SVC`.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution. It changes the time, not the optimum.

    Attributes
    ----------
    support_ : ndarray of shape (n_vectors,)
        The positions of the training rows on or outside the boundary, whose α is not 0.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_vectors)
        Their α.
    offset_ : ndarray of shape (1,)
        The value of `score_samples` on the boundary, less the gap, so that the boundary is inside.
        With a `false_alarm_rate`, the score that gives that rate.
    intercept_ : ndarray of shape (1,)
        The constant in the decision function, ``-offset_``.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        The normal of the plane, for the linear kernel.
    n_support_, kkt_gap_, dual_objective_ : ndarray of shape (1,)
        As in `SVC`.
    n_iter_ : int
        The number of updates of two coefficients.
    function_, support_vectors_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> import numpy as np
    >>> from gramian import OneClassSVM
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> OneClassSVM(nu=0.1, gamma=0.1).fit(X).predict([[0, 0], [5, 5]]).tolist()
    [1, -1]
    """

    nu: float = parameter(0.5, rules.SHARE)
    false_alarm_rate: float | None = parameter(None, FALSE_ALARM_RATE)

    intercept_: Floats = field(init=False)
    offset_: Floats = field(init=False)

    _easing = Message("lower ", Parameter("gamma"), " or ", Parameter("degree"), ",")
    _coefficient_total = None

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the boundary. If that fails or is interrupted, the detector stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training samples. With ``kernel="precomputed"``, their square kernel matrix.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            How often each sample counts. A sample of weight 0 is left out.

        Returns
        -------
        self
        """
        del y
        with self._draft() as model:
            X, weights = model._check_training(X, sample_weight)
            total = float(self.nu) * float(weights.sum())
            folds = AlarmFolds.deal(X, weights, self.false_alarm_rate)
            training = model._training_set(X, weights)
            diagonal = _core.diagonal(training.gram, threads=thread_count(self.n_threads))
            # The coefficients' sum is fixed, so what centring leaves out is linear in them.
            problem = BoundaryProblem(training, weights, total, diagonal, 0 - training.tilts)
            previous, solver = previous_coefficients(self, X), model._solver()
            boundary = problem.solve(solver, previous)
            boundary.record(model)
            level = boundary.level - boundary.slack
            if folds:
                level = folds.threshold(problem, boundary, solver)
            level += training.centring.height * (1 - _SUM_ROUNDING)
            model.offset_ = np.array([total * level + (boundary.beta * training.tilts).sum()])
            model.intercept_ = -model.offset_
            model.dual_objective_ -= training.centring.height * total**2 / 2
            model._store_solution(training, boundary.beta)
        return self

    def score_samples(self, X: Any) -> Floats:
        """Return ``Σαᵢk(xᵢ, x)``, which is lower for less normal samples.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._kernel_sums(self._check_queries(X))

    def decision_function(self, X: Any) -> Floats:
        """Return ``score_samples(X) + intercept_``, which is negative outside the boundary.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.score_samples(X) + self.intercept_

    def predict(self, X: Any) -> Indices:
        """Return 1 where the decision function is positive, and -1 for an outlier.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.where(self.decision_function(X) > 0, 1, -1)

    def _get_state(self) -> Fields:
        return super()._get_state() | {"intercept": float(self.intercept_[0])}

    def _set_state(self, state: Record) -> None:
        self._set_support(state)
        self.intercept_ = np.array([state.number("intercept")])
        self.offset_ = -self.intercept_

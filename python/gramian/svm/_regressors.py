"""Regression with a tube of free errors, whatever sets the width of the tube.

A row's coefficient is α − α*, where α pulls the function up to a target above the tube and α* pulls
it down. The solver gets both as variables, first every α and then every −α*.
"""

from __future__ import annotations

import sys
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d

from gramian._checks import rules
from gramian._checks.errors import InPython, Message, Parameter
from gramian._checks.targets import check_targets
from gramian._estimator import parameter
from gramian._estimator.scores import RegressorMixin
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record
from gramian.svm._machine import SupportVectorMachine
from gramian.svm._warm_start import previous_coefficients, snap_to_bounds

_SCALE_Y = InPython("scale y", "scale the targets")


@dataclass(kw_only=True, eq=False, repr=False)
class Regressor(RegressorMixin, SupportVectorMachine):
    """Targets, bounds and predictions. A formulation supplies `_tube`."""

    C: float = parameter(1.0, rules.POSITIVE)

    intercept_: Floats = field(init=False)
    _fitted_C: float = field(init=False)

    @abstractmethod
    def _tube(self, y: Floats, upper: Floats) -> dict[str, Any]:
        """Return the solver's ``linear``, ``sums`` and perhaps ``group``, given α's bounds."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the regressor. If that fails or is interrupted, it stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training samples. With ``kernel="precomputed"``, their square kernel matrix.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            How often each sample counts. A sample of weight 0 is left out.

        Returns
        -------
        self
        """
        with self._draft() as model:
            X, weights = model._check_training(X, sample_weight)
            targets = check_targets(y, len(weights))
            targets = targets if targets.ndim == 1 else column_or_1d(targets, warn=True)
            training = model._training_set(X, weights)
            coefficients = model._solve(
                training.gram, targets, weights, previous_coefficients(self, X)
            )
            model._fitted_C = float(self.C)
            model._store_solution(training, coefficients)
            model.intercept_ += training.intercept_shift(model._stored, lambda f, X: f(X, 1))
        return self

    def predict(self, X: Any) -> Floats:
        """Return ``Σ dual_coef_[i] k(support_vectors_[i], x) + intercept_`` for each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._kernel_sums(self._check_queries(X)) + self.intercept_

    def _solve(
        self,
        gram: _core.Gram,
        y: Floats,
        weights: Floats,
        previous: Floats | None,
    ) -> Floats:
        """Set the intercept and the certificate, and return every row's coefficient."""
        rows = np.flatnonzero(weights)
        upper, zeros = float(self.C) * weights[rows], np.zeros(len(rows))
        # The coefficients sum to 0, so a shift of y moves only the intercept, and saves digits.
        level = np.median(y[rows])
        tube = self._tube(y[rows] - level, upper)
        solutions = self._solver().run(
            _core.solve,
            gram,
            **tube,
            point=np.tile(rows, 2),
            low=np.concatenate([zeros, -upper]),
            high=np.concatenate([upper, zeros]),
            start=None if previous is None else self._start_from(previous[rows], upper),
        )
        self._record(solutions)
        # Two groups' multipliers mark the two edges of the tube.
        self.intercept_ = level - solutions.multipliers[:, : len(tube["sums"])].mean(axis=1)
        coefficients = np.zeros(len(weights))
        coefficients[rows] = solutions.coefficients.reshape(2, -1).sum(axis=0)
        return coefficients

    def _start_from(self, previous: Floats, upper: Floats) -> Floats:
        """Scale the last solution with C, so that rows outside the tube stay at their bounds."""
        sizes = snap_to_bounds(np.abs(previous) / self._fitted_C * float(self.C), upper)
        return np.concatenate([sizes * (previous > 0), -sizes * (previous < 0)])

    def _get_state(self) -> Fields:
        return super()._get_state() | {"intercept": float(self.intercept_[0]), "C": self._fitted_C}

    def _set_state(self, state: Record) -> None:
        self._set_support(state)
        self.intercept_ = np.array([state.number("intercept")])
        self._fitted_C = state.number("C", low=sys.float_info.min)


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class SVR(Regressor):
    """A support vector regressor, which replaces ``sklearn.svm.SVR``.

    It minimises ``½‖w‖² + C Σ weightᵢ max(0, |yᵢ − f(xᵢ)| − ε)``, by maximising the dual
    ``Σβᵢyᵢ − εΣ|βᵢ| − ½ΣΣβᵢβⱼk(xᵢ, xⱼ)`` subject to ``Σβᵢ = 0`` and ``|βᵢ| ≤ C·weightᵢ``.

    Parameters
    ----------
    kernel, degree, gamma, coef0
        As in `SVC`.
    tol : float, default=1e-3
        The KKT gap at which the solver stops, in the units of y.
    C : float, default=1.0
        The price of a unit of error beyond `epsilon`.
    epsilon : float, default=0.1
        The half-width of the tube within which errors are free, in the units of y.
    shrinking, cache_size, verbose, max_iter, n_threads, max_time
        As in `SVC`.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution. It changes the time, not the optimum.

    Attributes
    ----------
    support_ : ndarray of shape (n_vectors,)
        The positions of the training rows on or outside the tube, whose β is not 0.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_vectors)
        Their β, which is positive where the target is above the function.
    intercept_ : ndarray of shape (1,)
        The constant in the function.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        The slope w, for the linear kernel.
    n_support_, kkt_gap_, dual_objective_ : ndarray of shape (1,)
        As in `SVC`.
    n_iter_ : int
        The number of updates of two coefficients.
    function_, support_vectors_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    The flattest line within 0.5 of these points has a slope of 1.5:

    >>> from gramian import SVR
    >>> model = SVR(kernel="linear", C=100, epsilon=0.5, tol=1e-9).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[0], [2]]).round(6)
    array([1.5, 4.5])
    >>> model.support_.tolist()
    [0, 2]
    """

    epsilon: float = parameter(0.1, rules.NON_NEGATIVE)

    _easing = Message(_SCALE_Y, ", lower ", Parameter("C"), ", raise ", Parameter("epsilon"))

    def _tube(self, y: Floats, upper: Floats) -> dict[str, Any]:
        del upper  # The width is given.
        epsilon = float(self.epsilon)
        return {"linear": np.concatenate([epsilon - y, -epsilon - y]), "sums": [0.0]}


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(Regressor):
    """A support vector regressor that finds its own tube, and replaces ``sklearn.svm.NuSVR``.

    It minimises `SVR`'s objective plus ``Cνnε``, over the half-width ε too, where n is the total
    weight. The dual maximises ``Σβᵢyᵢ − ½ΣΣβᵢβⱼk(xᵢ, xⱼ)`` subject to ``Σβᵢ = 0``,
    ``|βᵢ| ≤ C·weightᵢ`` and ``Σ|βᵢ| ≤ Cνn``.

    Parameters
    ----------
    nu : float, default=0.5
        In (0, 1]. At most this share of the weight lies outside the tube and, unless the tube has
        no width, at least this share is on support vectors.
    C : float, default=1.0
        The price of a unit of error beyond the tube.
    kernel, degree, gamma, coef0, shrinking
        As in `SVC`.
    tol : float, default=1e-3
        The KKT gap at which the solver stops, in the units of y.
    cache_size, verbose, max_iter, n_threads, max_time
        As in `SVC`.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution. It changes the time, not the optimum.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, function_
        As in `SVR`.
    kkt_gap_, dual_objective_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVR`.

    Examples
    --------
    >>> import numpy as np
    >>> from gramian import NuSVR
    >>> x = np.linspace(0, 6, 200)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(scale=0.1, size=200)
    >>> model = NuSVR(nu=0.2).fit(x[:, np.newaxis], y)
    >>> round(len(model.support_) / 200, 1)
    0.2
    """

    nu: float = parameter(0.5, rules.SHARE)

    _easing = Message(_SCALE_Y, ", lower ", Parameter("C"), " or ", Parameter("nu"), ",")

    def _tube(self, y: Floats, upper: Floats) -> dict[str, Any]:
        # ε is the multiplier of Σ(α + α*) = Cνn. With Σ(α − α*) = 0, each kind takes half.
        half = float(self.nu) * upper.sum() / 2
        return {"linear": np.tile(-y, 2), "sums": [half, -half], "group": np.repeat([0, 1], len(y))}

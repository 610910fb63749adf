"""Regression with a tube of free errors, whatever sets the width of the tube.

A row's coefficient is α − α*, where α pulls the function up to a target above the tube and α* pulls
it down. The solver gets both as variables, first every α and then every −α*.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d

from gramian._checks.targets import check_targets
from gramian._runtime import _core
from gramian.svm._single_problem import SingleProblemSVM, snap_to_bounds


class BaseRegressor(RegressorMixin, SingleProblemSVM, ABC):  # type: ignore[misc]
    """Targets, bounds and predictions. A formulation supplies `_tube`."""

    C: float

    @abstractmethod
    def _tube(self, y: NDArray[np.float64], upper: NDArray[np.float64]) -> dict[str, Any]:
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
            targets = _check_targets(y, len(weights))
            gram = model._training_gram(X, weights)
            coefficients = model._solve(gram, targets, weights, self._previous_solution(X))
            model.intercept_ -= (coefficients * model._centring[0]).sum()
            model._store_solution(X, coefficients)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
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
        values = self._kernel_sums(self._check_queries(X))
        values += self.intercept_[0]
        return values

    def _solve(
        self,
        gram: _core.Gram,
        y: NDArray[np.float64],
        weights: NDArray[np.float64],
        previous: NDArray[np.float64] | None,
    ) -> NDArray[np.float64]:
        """Set the intercept and the certificate, and return every row's coefficient."""
        rows = np.flatnonzero(weights)
        upper, zeros = float(self.C) * weights[rows], np.zeros(len(rows))
        # The coefficients sum to 0, so a shift of y moves only the intercept, and saves digits.
        level = np.median(y[rows])
        tube = self._tube(y[rows] - level, upper)
        solutions = self._run(
            _core.solve,
            gram,
            **tube,
            point=np.tile(rows, 2),
            low=np.concatenate([zeros, -upper]),
            high=np.concatenate([upper, zeros]),
            start=None if previous is None else self._start_from(previous[rows], upper),
        )
        self._record(solutions)
        self._fitted_C = float(self.C)
        # Two groups' multipliers mark the two edges of the tube.
        self.intercept_ = level - solutions.multipliers[:, : len(tube["sums"])].mean(axis=1)
        coefficients = np.zeros(len(weights))
        coefficients[rows] = solutions.coefficients.reshape(2, -1).sum(axis=0)
        return coefficients

    def _start_from(
        self, previous: NDArray[np.float64], upper: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Scale the last solution with C, so that rows outside the tube stay at their bounds."""
        sizes = snap_to_bounds(np.abs(previous) / self._fitted_C * float(self.C), upper)
        return np.concatenate([sizes * (previous > 0), -sizes * (previous < 0)])


def _check_targets(y: ArrayLike | None, n_samples: int) -> NDArray[np.float64]:
    targets = check_targets(y, n_samples)
    return targets if targets.ndim == 1 else column_or_1d(targets, warn=True)

"""What regressors and outlier detectors share: one programme, and one coefficient for each row."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian.svm._base import BaseSVM
from gramian.svm._warm_start import previous_coefficients

# Far more than a few roundings, and far less than the solver resolves.
_HAIR = 1e-13


class SingleProblemSVM(BaseSVM):
    """A model whose ``dual_coef_`` has one row."""

    def _previous_solution(self, X: Any) -> NDArray[np.float64] | None:
        """Return the fitted coefficient of each row of `X`, if a warm start is asked for."""
        previous = previous_coefficients(self, X) if self.warm_start else None
        return None if previous is None else previous[0]

    def _store_solution(self, X: Any, coefficients: NDArray[np.float64]) -> None:
        support = np.flatnonzero(coefficients)
        self.n_support_ = np.array([len(support)], np.int32)
        self.n_iter_ = int(self.n_iter_[0])  # scikit-learn has an array only for classifiers
        self._store_support(X, support, coefficients[np.newaxis, support])


def snap_to_bounds(start: NDArray[np.float64], bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Put back on its bound each value that a rescaling has rounded off it.

    A variable that is free by a hair would pin the intercept to one end of its interval.
    """
    return np.where(np.isclose(start, bounds, rtol=_HAIR, atol=0), bounds, start)

"""How good a library's outputs on the test rows are."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

# Every library's default, which the benchmark leaves alone.
TOL = 1e-3


def accuracy(predictions: ArrayLike, truth: ArrayLike) -> float:
    """Return the percentage of labels that are right."""
    return 100 * float(np.mean(np.equal(predictions, truth)))


def errors(predictions: ArrayLike, truth: ArrayLike) -> int:
    """Return the number of labels that are wrong."""
    return int(np.count_nonzero(np.not_equal(predictions, truth)))


def rmse(predictions: ArrayLike, truth: ArrayLike) -> float:
    """Return the root of the mean squared error."""
    return float(np.sqrt(np.mean(np.subtract(predictions, truth) ** 2)))


def agreement(decisions: ArrayLike, libsvm_decisions: ArrayLike) -> float:
    """Return the percentage of labels that equal libsvm's, among rows clear of its boundary."""
    clear = np.abs(libsvm_decisions) > TOL
    return accuracy(np.greater(decisions, 0)[clear], np.greater(libsvm_decisions, 0)[clear])

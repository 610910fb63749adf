"""How good a library's outputs on the test rows are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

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


class Predictive(NamedTuple):
    """Scores of Gaussian predictions. Lower is better, except that coverage should be 0.95."""

    rmse: float
    crps: float  # the continuous ranked probability score
    nlpd: float  # the negative log predictive density
    coverage: float


def predictive(means: ArrayLike, deviations: ArrayLike, truth: ArrayLike) -> Predictive:
    """Return the mean scores over the rows."""
    z = np.subtract(truth, means) / deviations
    crps = np.multiply(deviations, z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
    nlpd, is_inside = np.log(deviations) - norm.logpdf(z), np.abs(z) <= norm.ppf(0.975)
    return Predictive(rmse(means, truth), *(float(each.mean()) for each in (crps, nlpd, is_inside)))


def agreement(decisions: ArrayLike, libsvm_decisions: ArrayLike) -> float:
    """Return the percentage of labels that equal libsvm's, among rows clear of its boundary."""
    clear = np.abs(libsvm_decisions) > TOL
    return accuracy(np.greater(decisions, 0)[clear], np.greater(libsvm_decisions, 0)[clear])

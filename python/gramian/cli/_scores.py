"""How well predictions match the labels of a file."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

LAPLACE_MODEL = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)


def accuracy(predictions: _Floats, labels: _Floats) -> tuple[float, int]:
    """Return the percentage and the number of right predictions."""
    n_right = int(np.count_nonzero(predictions == labels))
    return n_right / len(labels) * 100 if len(labels) else math.nan, n_right


def regression_scores(predictions: _Floats, targets: _Floats) -> tuple[float, float]:
    """Return the mean squared error and the squared correlation, NaN where there is none."""
    if not len(targets):
        return math.nan, math.nan
    with np.errstate(all="ignore"):
        error = float(np.mean((predictions - targets) ** 2))
        if not (np.ptp(predictions) and np.ptp(targets)):
            return error, math.nan
        return error, float(np.corrcoef(predictions, targets)[0, 1] ** 2)

"""Leave-one-out predictions whose hyperparameters have not seen the row either."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gramian._operators.sorting import rank_rows
from gramian._optimise.deadline import share_of_time
from gramian._runtime.types import Floats
from gramian.gp._likelihoods.predictive import means_and_deviations
from gramian.gp._regression import Regression
from gramian.gp._regression.readings import Readings

_FOLDS = 5
# Learning p hyperparameters flatters each of n rows' log density by about p/n (Stone 1977).
_ROWS_PER_HYPERPARAMETER = 100


def is_flattered(n_rows: int, n_learned: int) -> bool:
    """Tell whether so many hyperparameters can fit the accidents of so few rows."""
    return 1 < n_rows < _ROWS_PER_HYPERPARAMETER * n_learned


def leave_one_out(
    data: Readings, fit: Callable[[Readings], Regression], threads: int
) -> tuple[Floats, Floats]:
    """Predict each row from all the others, with the hyperparameters that other folds `fit`."""
    records = rank_rows([*data.X.T, *data.Y.T])  # so that copies share a fold
    records = records if records.any() else np.arange(len(data))
    folds = np.random.default_rng(0).permutation(records.max() + 1)[records] % _FOLDS
    means, deviations = np.empty((2, *data.Y.shape))
    for fold in range(n_folds := folds.max() + 1):
        held_out, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        with share_of_time(1 / (n_folds - fold)):
            regression = fit(data[others]).with_rows(data[held_out], threads)
        mean, deviation = means_and_deviations(regression.leave_one_out(threads))
        means[held_out], deviations[held_out] = mean[len(others) :], deviation[len(others) :]
    return means, deviations

"""The binary problems of a classifier, as they pass to a formulation and back.

Coefficients are in libsvm's layout: a row's column holds its value against each other class in
turn, and is positive if its own class is the first of the pair.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._runtime import _core
from gramian.svm._classes import count_pairs


@dataclass(frozen=True)
class PairProblem:
    """Labelled rows and their kernel matrix. A row of weight 0 takes no part."""

    gram: _core.Gram
    labels: NDArray[np.intp]
    sample_weight: NDArray[np.float64]
    class_weight: NDArray[np.float64]
    start: NDArray[np.float64] | None = None
    solver: Callable[..., _core.Solutions] = _core.solve_pairs
    deadline: float | None = None  # on the clock of time.monotonic

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each row's own weight times its class's."""
        return self.sample_weight * self.class_weight[self.labels]

    def seconds_left(self) -> float | None:
        """Return the time until the deadline, if there is one."""
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)


@dataclass(frozen=True)
class PairFit:
    """Each pair's decision function, and the solves that found it."""

    coefficients: NDArray[np.float64]
    intercept: NDArray[np.float64]
    solutions: _core.Solutions
    iterations: NDArray[np.int64]
    # What each pair's solution was divided by to give `coefficients`, if anything.
    scales: NDArray[np.float64] | None = None
    # The pairs in which no margin could be told from 0.
    without_margin: tuple[int, ...] = ()
    unit: float = 1.0  # in which the solver measured the weights


def opponents(labels: NDArray[np.intp], n_classes: int) -> NDArray[np.intp]:
    """Return the other class of each coefficient, for rows with these labels."""
    rows = np.arange(n_classes - 1)[:, np.newaxis]
    return np.asarray(rows + (rows >= labels))


def pair_numbers(labels: NDArray[np.intp], n_classes: int) -> NDArray[np.intp]:
    """Return the pair of each coefficient, for rows with these labels."""
    return pair_number(labels, opponents(labels, n_classes), n_classes)


def pair_number(one: NDArray[np.intp], other: NDArray[np.intp], n_classes: int) -> NDArray[np.intp]:
    """Return the position of two classes in the order (0, 1), (0, 2), ..., (1, 2), ..."""
    first, second = np.minimum(one, other), np.maximum(one, other)
    return np.asarray(first * (2 * n_classes - first - 1) // 2 + second - first - 1)


def coefficients_by_pair(dual_coef: NDArray[np.float64], n_support: NDArray[np.integer]) -> Any:
    """Unfold libsvm's layout into a sparse matrix of shape (pairs, support vectors).

    There, a support vector's column holds its coefficient against each other class in turn.
    """
    n_classes = len(n_support)
    row, vector = np.nonzero(dual_coef)
    own = np.repeat(np.arange(n_classes), n_support)[vector]
    pair = pair_number(own, row + (row >= own), n_classes)
    return sparse.csr_array(
        (dual_coef[row, vector], (pair, vector)), shape=(count_pairs(n_classes), dual_coef.shape[1])
    )


def name_pair(classes: NDArray[np.generic], number: int) -> str:
    """Name a pair's classes, for a message."""
    first, second = classes[[side[number] for side in np.triu_indices(len(classes), 1)]].tolist()
    return f"the classes {first!r} and {second!r}"

"""A decision function for each pair of classes, in libsvm's layout. Free of scikit-learn.

Pairs are in the order (0, 1), (0, 2), ..., (1, 2), ..., and a positive value is a vote for a pair's
first class. A point's column of coefficients holds its value against each other class in turn.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._operators.expansion import Expansion
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices

_BYTES_PER_TALLY = 40  # a class's votes and summed values, and the temporaries that rank them


def count_pairs(n_classes: int) -> int:
    """Return the number of binary problems."""
    return n_classes * (n_classes - 1) // 2


def pair_number(one: Indices, other: Indices, n_classes: int) -> Indices:
    """Return the position of the pair of two classes."""
    first, second = np.minimum(one, other), np.maximum(one, other)
    return np.asarray(first * (2 * n_classes - first - 1) // 2 + second - first - 1)


def opponents(labels: Indices, n_classes: int) -> Indices:
    """Return the other class of each coefficient, for points with these labels."""
    rows = np.arange(n_classes - 1)[:, np.newaxis]
    return np.asarray(rows + (rows >= labels))


def pair_numbers(labels: Indices, n_classes: int) -> Indices:
    """Return the pair of each coefficient, for points with these labels."""
    return pair_number(labels, opponents(labels, n_classes), n_classes)


def weights_by_pair(coefficients: Floats, counts: NDArray[np.integer]) -> Any:
    """Unfold the coefficients of points that are grouped by class: a sparse row for each pair."""
    n_classes = len(counts)
    row, point = np.nonzero(coefficients)
    own = np.repeat(np.arange(n_classes), counts)[point]
    pair = pair_number(own, row + (row >= own), n_classes)
    shape = count_pairs(n_classes), coefficients.shape[1]
    return sparse.csr_array((coefficients[row, point], (pair, point)), shape=shape)


def most_voted(values: Floats, ranks: Indices) -> Indices:
    """Return each row's winning class, given its pairs' values and each class's place in the file.

    As in libsvm, a value of 0 is a vote for the later class, and a tie goes to the earliest.
    """
    n_rows, n_classes = len(values), len(ranks)
    first, second = np.triu_indices(n_classes, 1)
    first_wins = (values > 0) | ((values == 0) & (ranks[first] > ranks[second]))
    ballots = np.where(first_wins, first, second) + n_classes * np.arange(n_rows)[:, np.newaxis]
    votes = np.bincount(ballots.ravel(), minlength=n_rows * n_classes).reshape(n_rows, n_classes)
    return np.asarray((n_classes * votes - ranks).argmax(axis=1))


@dataclass(frozen=True, eq=False)
class PairDecisions:
    """The pairs' functions, for an `expansion` whose centres are grouped by class, in `counts`."""

    expansion: Expansion
    counts: NDArray[np.integer]
    intercepts: Floats

    def values(self, X: Any, threads: int, *, bar: str | None = None) -> Floats:
        """Return a column for each pair."""
        return self.from_values(X, np.asarray, threads, width=len(self.intercepts), bar=bar)

    def from_values(
        self,
        X: Any,
        summarise: Callable[[Floats], NDArray[Any]],
        threads: int,
        *,
        width: int,
        work_bytes: int = 0,
        bar: str | None = None,
    ) -> Floats:
        """Return ``summarise(values)``, where each chunk of samples has a column for each pair."""
        return self.expansion.reduce(
            X,
            lambda gram: summarise(_core.pair_decisions(gram, *self._layout, threads=threads)),
            threads,
            width=width,
            work_bytes=work_bytes,
            bar=bar,
        )

    def from_votes(
        self,
        X: Any,
        summarise: Callable[[Floats, Floats], NDArray[Any]],
        threads: int,
        *,
        width: int,
        first_wins_draws: bool = False,
        bar: str | None = None,
    ) -> Floats:
        """Return ``summarise(votes, sums)`` of each class, without holding the values of all pairs.

        A value of exactly 0 goes to a pair's second class in libsvm's vote, and to its first in
        scikit-learn's scores.
        """

        def tally(gram: _core.Gram) -> NDArray[Any]:
            draws = bool(first_wins_draws)
            votes = _core.pair_votes(gram, *self._layout, first_wins_draws=draws, threads=threads)
            return summarise(*votes)

        work_bytes = _BYTES_PER_TALLY * len(self.counts)
        return self.expansion.reduce(X, tally, threads, width=width, work_bytes=work_bytes, bar=bar)

    @functools.cached_property
    def _layout(self) -> tuple[Floats, NDArray[np.integer], Floats]:
        """Return the core's arguments. The intercepts take in what centring leaves out."""
        weights, intercepts = self.expansion.weights, self.intercepts
        if self.expansion.centring.height:
            by_pair = functools.partial(weights_by_pair, counts=self.counts)
            intercepts = intercepts + self.expansion.left_out(by_pair)
        return weights, self.counts, intercepts

"""Queries with missing numbers, whose answers are averages over what those might have been."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from gramian._checks.errors import InputError
from gramian._runtime.types import Floats, Indices

_N_COMPLETIONS, _ROWS_AT_ONCE, _SAMPLE_ROWS = 32, 512, 64
# One from each equal part of a distribution. Even steps could fall in with a season.
_QUANTILES = (
    np.arange(_N_COMPLETIONS) + np.random.default_rng(0).random(_N_COMPLETIONS)
) / _N_COMPLETIONS


@dataclass(frozen=True, eq=False)
class Gaps:
    """The cells of some `points` that only stand in for a number, which the `training` rows have.

    `blanks` has the stand-in of each column, or NaN if the column's cells all count as known.
    """

    points: NDArray[Any]
    blanks: Floats | None
    training: Floats

    def __bool__(self) -> bool:
        return len(self._rows()) > 0

    def mean(self, answer: Callable[[Floats], Floats]) -> Floats:
        """Return the answer for each point, which for one with gaps is an average."""
        means = answer(self.points)
        for rows, completed in self._completions():
            means[rows] = _by_row(answer(completed)).mean(axis=1)
        return means

    def mean_and_deviation(
        self, answer: Callable[[Floats], tuple[Floats, Floats]]
    ) -> tuple[Floats, Floats]:
        """Return both for each point, which for one with gaps are those of a mixture."""
        means, deviations = answer(self.points)
        for rows, completed in self._completions():
            centres, widths = map(_by_row, answer(completed))
            means[rows] = centres.mean(axis=1)
            deviations[rows] = np.sqrt(centres.var(axis=1) + np.mean(widths**2, axis=1))
        return means, deviations

    def variances(self, answer: Callable[[Floats], Floats]) -> Iterator[tuple[Indices, Floats]]:
        """Yield rows that have gaps, and the mean square by which filling those moves the answer.

        What it does to all such training rows alike is the gap's own effect, and doesn't count.
        """
        assert self.blanks is not None
        for column, rows, changes in self._changes(answer):
            alike = self.training[self.training[:, column] == self.blanks[column]]
            sample = replace(self, points=alike[:: len(alike) // _SAMPLE_ROWS + 1])
            usual = [each.mean(axis=1) for _, _, each in sample._changes(answer)]
            effect = np.concatenate(usual).mean(axis=0) if usual else 0.0
            yield rows, np.mean((changes - effect) ** 2, axis=1)

    def refuse(self, request: str, names: Callable[[], Sequence[str]]) -> None:
        """Raise an InputError if there are any, for a request that can't allow for them."""
        if self:
            row = self._rows()[0]
            name = names()[int(np.argmax(self.points[row] == self.blanks))]
            raise InputError(
                f"Column {name!r} of X is missing in row {row:,}, but never was in fit, and "
                f"{request} can't allow for what it might be. Fill it in, or ask for means and "
                "deviations, which do."
            )

    def _changes(self, answer: Callable[[Floats], Floats]) -> Iterator[tuple[int, Indices, Floats]]:
        """Yield the first missing column of some rows, the rows, and each completion's change."""
        for rows, completed in self._completions():
            column = int(np.argmax(self.points[rows[0]] == self.blanks))
            yield (
                column,
                rows,
                _by_row(answer(completed)) - answer(self.points[rows])[:, np.newaxis],
            )

    def _rows(self) -> Indices:
        if self.blanks is None:
            return np.empty(0, np.intp)
        return np.flatnonzero((self.points == self.blanks).any(axis=1))

    def _completions(self) -> Iterator[tuple[Indices, Floats]]:
        """Yield rows that have gaps, and copies of each that are filled in from training rows.

        A copy takes all its cells from one row, so columns that go together still do.
        """
        if not len(rows := self._rows()):
            return
        is_missing = self.points[rows] == self.blanks
        firsts = is_missing.argmax(axis=1)
        for column in np.unique(firsts):
            donors, alike = self._donors(column), np.flatnonzero(firsts == column)
            for batch in gen_batches(len(alike), _ROWS_AT_ONCE):
                own = alike[batch]
                known = self.points[rows[own], np.newaxis]
                completed = np.where(is_missing[own, np.newaxis], donors, known)
                yield rows[own], completed.reshape(-1, donors.shape[1])

    def _donors(self, column: int) -> Floats:
        """Return training rows at quantiles of this column's known values."""
        assert self.blanks is not None
        values = self.training[:, column]
        order = np.argsort(values, kind="stable")
        if (is_known := values[order] != self.blanks[column]).any():
            order = order[is_known]
        return self.training[order[(_QUANTILES * len(order)).astype(np.intp)]]


def _by_row(answers: Floats) -> Floats:
    return answers.reshape(-1, _N_COMPLETIONS, *answers.shape[1:])

"""The Gaussian observations on which a conjugate posterior is conditioned."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramian._operators.sorting import first_rows, rank_rows
from gramian._runtime.types import Floats, Indices

# Variances are squares of the targets, and the optimiser needs room on either side of them.
_SMALLEST_TARGETS, _LARGEST_TARGETS = 1e-100, 1e100
_DISPUTED_SHARE = 0.1


class Scatter(NamedTuple):
    """What readings add to the likelihood of their sites, and to the information on log noise."""

    log_likelihood: float = 0.0
    misfits: Floats | float = 0.0  # of each target
    information: float = 0.0


@dataclass(frozen=True, eq=False)
class Observations:
    """Points, their targets (one column for each), and each row's known noise variance.

    Each row is one reading. In a `Pooled` it is a site, which stands for several.
    """

    X: Floats
    Y: Floats
    row_noise: Floats

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Indices) -> Observations:
        return Observations(self.X[rows], self.Y[rows], self.row_noise[rows])

    @property
    def readings(self) -> Observations:
        """The rows as they were given."""
        return self

    @property
    def sites(self) -> Indices:
        """The row that stands for each reading."""
        return np.arange(len(self))

    def at_points(self, X: Floats) -> Observations:
        """Return the same observations, with each row at other coordinates."""
        return replace(self, X=X)

    def with_targets(self, Y: Floats) -> Observations:
        """Return the same rows, with other targets for the readings."""
        return replace(self, Y=np.ascontiguousarray(Y))

    def with_noise(self, row_noise: Floats) -> Observations:
        """Return the same rows, with other known variances for the readings."""
        return replace(self, row_noise=row_noise)

    def weighted(self, _noise: float, /) -> Observations:
        """Return the rows that suit this variance of the noise."""
        return self

    def variances(self, noise: float, jitter: float = 0.0) -> Floats:
        """Return that of each row's noise."""
        return self.row_noise + (noise + jitter)

    def scatter(self, _H: Floats, /) -> Scatter:
        """Return that of the readings about their rows, under a mean with this basis."""
        return Scatter()

    def by_noise(self, _alpha: Floats, by_variance: Floats, /) -> float:
        """Differentiate the likelihood by the noise, given α and that by each row's variance."""
        return float(by_variance.sum())

    def left_out(self, alpha: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """Predict each reading from the others, given the rows' α = Py and the diagonal of P."""
        variance = 1 / precision
        return self.Y - alpha * variance[:, np.newaxis], variance

    def followed_by(self, more: Observations) -> Observations:
        """Return these rows and then those of `more`."""
        return Observations(
            np.concatenate([self.X, more.X]),
            np.concatenate([self.Y, more.Y]),
            np.concatenate([self.row_noise, more.row_noise]),
        )

    def without_copies(self) -> Observations:
        """Return the rows less those that repeat a whole record, if such repeats are copies.

        Independent measurements at one input differ, or tie now and then by rounding. If they agree
        exactly at nearly every repeated input, they were copied, and say nothing about the noise.
        """
        inputs = rank_rows(self.X.T)
        originals = first_rows(rank_rows([inputs, *self.Y.T]))
        n_repeated = np.sum(np.bincount(inputs) > 1)
        n_disputed = np.sum(np.bincount(inputs[originals]) > 1)
        if n_disputed >= _DISPUTED_SHARE * n_repeated:
            return self
        return self[np.sort(originals)]


def check_magnitude(Y: Floats) -> None:
    """Refuse targets whose variance float64 can't work with."""
    largest = np.abs(Y).max()
    if largest > 0 and not _SMALLEST_TARGETS <= largest <= _LARGEST_TARGETS:
        raise ValueError(
            f"The largest target is {largest:.3g} in size, so variances would leave the range of "
            f"float64. Choose units that put it between {_SMALLEST_TARGETS} and {_LARGEST_TARGETS}."
        )

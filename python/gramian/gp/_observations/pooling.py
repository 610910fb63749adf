"""Readings at one input, pooled into one row: a site.

Readings with the noise variances σᵢ² tell of f only through their mean Σ wᵢyᵢ, whose variance is
v = 1 / Σ σᵢ⁻², with wᵢ = v/σᵢ². Their scatter about it tells of the noise alone. So the likelihood
of the readings is that of the sites times that of the scatter, and nothing is lost.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramian._operators.sorting import first_rows, rank_rows
from gramian._runtime.types import Floats, Indices
from gramian._state.records import Record
from gramian.gp._observations import Observations, Scatter

# Fewer repeats than these neither crowd a set of neighbours nor cost much time.
_CROWD, _REPEATED_SHARE = 5, 0.1
_LEAST_VARIANCE = 1e-300


class Pool(NamedTuple):
    """The readings and the site of each. At this `noise`, they have these σ² and w."""

    readings: Observations
    sites: Indices
    noise: float
    variances: Floats
    weights: Floats

    def total(self, values: Floats) -> Floats:
        """Add up the readings' values at each site."""
        if values.ndim == 1:
            return np.asarray(np.bincount(self.sites, values), np.float64)
        return np.column_stack([self.total(column) for column in values.T])


@dataclass(frozen=True, eq=False)
class Pooled(Observations):
    """A row for each site, with the mean of its readings."""

    pool: Pool

    @classmethod
    def of(cls, readings: Observations, sites: Indices, noise: float) -> Pooled:
        """Pool the readings at these `sites`, which are numbered from 0 without a gap."""
        variances = np.maximum(readings.row_noise + noise, _LEAST_VARIANCE)
        weights = 1 / variances
        weights /= np.bincount(sites, weights)[sites]
        pool, firsts = Pool(readings, sites, noise, variances, weights), first_rows(sites)
        offsets = readings.Y - readings.Y[firsts][sites]  # so that equal readings lose no digit
        means = readings.Y[firsts] + pool.total(weights[:, np.newaxis] * offsets)
        return cls(readings.X[firsts], means, pool.total(weights**2 * readings.row_noise), pool)

    @classmethod
    def from_state(cls, state: Record, readings: Observations, noise: float) -> Pooled:
        """Pool the readings at the stored sites."""
        sites = restore_sites(state, len(readings))
        data = cls.of(readings, sites, noise)
        state.require((data.X[sites] == readings.X).all(), "sites", "each at one point")
        return data

    def __getitem__(self, rows: Indices) -> Pooled:
        places = np.full(len(self), -1)
        places[rows] = np.arange(len(rows))
        kept = np.flatnonzero(places[self.sites] >= 0)
        return self.of(self.readings[kept], places[self.sites[kept]], self.pool.noise)

    @property
    def readings(self) -> Observations:
        return self.pool.readings

    @property
    def sites(self) -> Indices:
        return self.pool.sites

    def at_points(self, X: Floats) -> Pooled:
        readings = self.readings.at_points(X[self.sites])
        return replace(self, X=X, pool=self.pool._replace(readings=readings))

    def with_targets(self, Y: Floats) -> Pooled:
        return replace(
            self.of(self.readings.with_targets(Y), self.sites, self.pool.noise), X=self.X
        )

    def with_noise(self, row_noise: Floats) -> Pooled:
        readings = self.readings.with_noise(row_noise)
        return replace(self.of(readings, self.sites, self.pool.noise), X=self.X)

    def weighted(self, noise: float) -> Pooled:
        if noise == self.pool.noise:
            return self
        return replace(self.of(self.readings, self.sites, noise), X=self.X)

    def variances(self, noise: float, jitter: float = 0.0) -> Floats:
        precisions = 1 / np.maximum(self.readings.row_noise + noise, _LEAST_VARIANCE)
        return 1 / self.pool.total(precisions) + jitter

    def scatter(self, H: Floats) -> Scatter:
        _, sites, noise, variances, weights = self.pool
        misfits = np.sum(self._deviations**2 / variances[:, np.newaxis], axis=0)
        volume = np.log(variances).sum() - np.log(self.variances(noise)).sum()
        volume += (len(sites) - len(self)) * math.log(2 * math.pi)
        # The restricted likelihood is normalised by |HᵀH|, which counts every reading.
        counted = H * np.sqrt(np.bincount(sites))[:, np.newaxis]
        growth = np.linalg.qr(counted).R.diagonal() / np.linalg.qr(H).R.diagonal()
        volume -= 2 * np.log(np.abs(growth)).sum()
        information = len(misfits) * np.sum((1 - weights) * (noise / variances) ** 2) / 2
        return Scatter(-float(np.sum(misfits + volume)) / 2, misfits, float(information))

    def by_noise(self, alpha: Floats, by_variance: Floats) -> float:
        n_targets = alpha.shape[1]
        precision = (np.sum(alpha**2, axis=1) - 2 * by_variance) / n_targets
        alpha, precision = self._of_readings(alpha, precision)
        return float(np.sum(alpha**2) - n_targets * precision.sum()) / 2

    def left_out(self, alpha: Floats, precision: Floats) -> tuple[Floats, Floats]:
        return self.readings.left_out(*self._of_readings(alpha, precision))

    @property
    def _deviations(self) -> Floats:
        return self.readings.Y - self.Y[self.sites]

    def _of_readings(self, alpha: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """Turn the sites' α = Py and diagonal of P into the readings'."""
        _, sites, _, variances, weights = self.pool
        within = self._deviations / variances[:, np.newaxis]
        return (
            within + weights[:, np.newaxis] * alpha[sites],
            (1 - weights) / variances + weights**2 * precision[sites],
        )


def restore_sites(state: Record, n_readings: int) -> Indices:
    """Return the stored site of each reading."""
    sites = state.integers("sites", (n_readings,), high=n_readings - 1).astype(np.intp)
    state.require(np.bincount(sites).all(), "sites", "numbered without a gap")
    return sites


def pooled(readings: Observations, noise: float, *, always: bool = False) -> Observations:
    """Return the sites, in the order of their first readings, if enough inputs repeat.

    A reading with no noise would outweigh all others, and so has a site to itself.
    """
    is_exact = readings.row_noise + noise == 0
    ranks = rank_rows([*readings.X.T, is_exact * np.cumsum(is_exact)])
    counts = np.bincount(ranks)
    if not always and counts.max() < _CROWD and len(counts) > (1 - _REPEATED_SHARE) * len(ranks):
        return readings
    return Pooled.of(readings, rank_rows([first_rows(ranks)[ranks]]), noise)


def appended(old: Observations, more: Observations, noise: float) -> Observations:
    """Return the `old` sites as they are, and then those of `more` readings."""
    new, readings = pooled(more, noise), old.readings.followed_by(more)
    if len(old) + len(new) == len(readings):
        return readings
    return Pooled.of(readings, np.append(old.sites, len(old) + new.sites), noise)

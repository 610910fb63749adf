"""The distribution of observations whose latent values are independent and normal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import special
from sklearn.utils import gen_batches

from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp._likelihoods import Averaged, Derivatives, Likelihood, Response

_CHUNK_ROWS = 1024  # whose nodes of quadrature stay in the cache
# The ceiling lies at least this, over f's deviation, above its mean. So it leaves a narrow f alone.
_HEADROOM, _NARROW = 8.0, 0.5
_TINY = np.finfo(np.float64).tiny

Kind_co = TypeVar("Kind_co", bound=Likelihood, covariant=True)


@dataclass(frozen=True, eq=False)
class Predictive(Generic[Kind_co]):
    """A likelihood, and the `mean` and `variance` of what it is given for each row.

    Under a log link, the mean of a very uncertain exp(f) is all in a tail beyond anything seen. So
    moments count f only up to a `ceiling`, which is raised where it would touch a narrow f.
    """

    likelihood: Kind_co
    mean: Floats
    variance: Floats
    ceiling: Floats | float = math.inf

    def __getitem__(self, rows: slice | Indices) -> Predictive[Kind_co]:
        ceiling = np.broadcast_to(self.ceiling, self.mean.shape)[rows]
        return Predictive(
            self.likelihood.for_rows(rows), self.mean[rows], self.variance[rows], ceiling
        )

    def log_average(self: Predictive[Averaged], y: Floats) -> Derivatives:
        """Differentiate each row's log density by its mean."""
        return Derivatives(*self._in_chunks(lambda own: own.log_average, y))

    def pilot_readings(self: Predictive[Averaged], y: Floats) -> Floats:
        """Return the likelihood's rough readings of f, and their variances."""
        return self._in_chunks(lambda own: own.pilot_readings, y)

    def log_density(self: Predictive[Response], y: Floats) -> Floats:
        """Return that of each row's y."""
        return self._in_chunks(lambda own: own.log_predictive, y)

    def ranks(self: Predictive[Response], y: Floats) -> tuple[Floats, Floats]:
        """Return the probabilities of less than each row's y, and of no more."""
        return self._in_chunks(lambda own: own.below, y), self._in_chunks(lambda own: own.cdf, y)

    def moments(self: Predictive[Response]) -> tuple[Floats, Floats]:
        """Return each observation's mean and variance, which are infinite if they overflow."""
        with np.errstate(over="ignore"):
            return self.likelihood.moments(*self._limited())

    def quantiles(self: Predictive[Response], levels: Floats, *, verbose: bool) -> Floats:
        """Return an array of shape (rows, levels)."""
        with np.errstate(over="ignore"):
            parts = [
                [each.likelihood.quantile(q, each.mean, each.variance) for q in levels]
                for _, each in self._chunks(verbose=verbose)
            ]
        return np.concatenate(parts, axis=1).T

    def observe(self: Predictive[Response], latent: Floats) -> None:
        """Turn the covariance of the latent values into that of the observations, in place."""
        means, variances = self.moments()
        if self.likelihood.has_log_link:
            shares = np.sqrt(self._limited()[1] / np.maximum(self.variance, _TINY))
            latent *= shares
            latent *= shares[:, np.newaxis]
            np.expm1(latent, out=latent)
            latent *= means
            latent *= means[:, np.newaxis]
        np.fill_diagonal(latent, variances)

    def _limited(self) -> tuple[Floats, Floats]:
        """Return those of a normal whose exponential has the moments of exp(min(f, ceiling))."""
        rows = np.flatnonzero((self.variance > _NARROW) & np.isfinite(self.ceiling))
        wide, mean, variance = self[rows], self.mean.copy(), self.variance.copy()
        deviation = np.sqrt(wide.variance)
        z = np.maximum((wide.ceiling - wide.mean) / deviation, _HEADROOM / wide.variance)
        first, second = (
            np.logaddexp(s**2 / 2 + special.log_ndtr(z - s), s * z + special.log_ndtr(-z))
            for s in (deviation, 2 * deviation)
        )
        variance[rows] = second - 2 * first
        mean[rows] += first - variance[rows] / 2
        return mean, variance

    def _in_chunks(self, method: Callable[[Kind_co], Callable[..., Any]], y: Floats) -> Floats:
        parts = [
            method(each.likelihood)(y[rows], each.mean, each.variance)
            for rows, each in self._chunks()
        ]
        return np.concatenate(parts, axis=-1)

    def _chunks(self, *, verbose: bool = False) -> Iterator[tuple[slice, Predictive[Kind_co]]]:
        n_rows = len(self.mean)
        chunks = gen_batches(n_rows, _CHUNK_ROWS)
        for rows in with_row_bar(chunks, "Quantiles", n_rows, verbose=verbose):
            yield rows, self[rows]


def means_and_deviations(targets: Iterable[Predictive[Response]]) -> tuple[Floats, Floats]:
    """Return both, of shape (rows, targets)."""
    means, variances = zip(*(each.moments() for each in targets), strict=True)
    return np.column_stack(means), np.sqrt(np.column_stack(variances))

"""The distribution of observations whose latent values are independent and normal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.utils import gen_batches

from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp._likelihoods import Averaged, Derivatives, Likelihood, Response

_CHUNK_ROWS = 1024  # whose nodes of quadrature stay in the cache

Kind_co = TypeVar("Kind_co", bound=Likelihood, covariant=True)


@dataclass(frozen=True, eq=False)
class Predictive(Generic[Kind_co]):
    """A likelihood, and the `mean` and `variance` of what it is given for each row."""

    likelihood: Kind_co
    mean: Floats
    variance: Floats

    def __getitem__(self, rows: slice | Indices) -> Predictive[Kind_co]:
        return Predictive(self.likelihood.for_rows(rows), self.mean[rows], self.variance[rows])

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
            return self.likelihood.moments(self.mean, self.variance)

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
            np.expm1(latent, out=latent)
            latent *= means
            latent *= means[:, np.newaxis]
        np.fill_diagonal(latent, variances)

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

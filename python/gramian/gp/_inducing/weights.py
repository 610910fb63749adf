"""The Gaussian posterior of the features' weights, and the gradient of its bound.

Row i enters as a Gaussian observation of precision τᵢ. Its vector ψᵢ holds φ(xᵢ), and after it any
basis functions of a trend, whose weights have a flat prior. The weights then have the precision
B = diag(I, 0) + ΨᵀTΨ, the covariance S = B⁻¹, and a mean a for each target.

The bound F is stationary in a and S, so its gradient treats them as constants. With gᵢ the slope
of row i's log likelihood at its mean, and S' the columns of S that belong to φ, one target gives

    ∂F/∂k(X, Z) = (g aᵀ + T (Φ − ΨS')) L⁻¹,        ∂F/∂k(xᵢ, xᵢ) = −τᵢ/2,
    ∂F/∂k(Z, Z) = −½ L⁻ᵀ (aaᵀ + B + S − 2I) L⁻¹,   all on the block of φ.
"""

import math

import numpy as np

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._factorisation import factorise
from gramian.gp._inducing.basis import NUGGET, Basis, product

_LEAST_BLOCK_ROWS = 256


def weighted_moments(vectors: Floats, precision: Floats, threads: int) -> Floats:
    """Return Σᵢ τᵢ ψᵢψᵢᵀ, for the rows ψᵢ of `vectors`."""
    weighted = vectors * np.sqrt(precision)[:, np.newaxis]
    return _core.cross_product(_core.stored_gram(weighted), threads=threads)


def factorise_precision(moments: Floats, n_features: int, threads: int) -> _core.Cholesky:
    """Factorise B, given ΨᵀTΨ."""
    size = len(moments)
    # Beside very precise rows, the prior is lost in rounding. This stands in for it.
    ridge = 32 * math.sqrt(size) * np.finfo(np.float64).eps * moments.diagonal()
    prior = np.arange(size) < n_features
    return factorise(_core.stored_gram(moments), prior + ridge, threads)[0]


def whiten(factor: _core.Cholesky, vectors: Floats, threads: int) -> Floats:
    """Return V, such that VVᵀ = ΨSΨᵀ, given the `factor` of B."""
    return factor.solve_lower(_core.stored_gram(vectors.T), threads=threads)


class KernelGradient:
    """Adds up ∂F/∂θ over the rows, for targets that share τ. `means` has a column a for each."""

    def __init__(
        self, basis: Basis, moments: Floats, factor: _core.Cholesky, means: Floats
    ) -> None:
        m, threads = len(basis), basis.threads
        self._basis, self._n_targets = basis, means.shape[1]
        self._room = np.zeros((0, 0))  # for a block's weights, most of which stay 0
        self.covariance = _core.matrix(factor.inverse(threads=threads), threads=threads)
        self._weights = basis.kernel_weights(means[:m])
        explained = np.eye(len(moments), m) - self.covariance[:, :m]
        self._to_gains = product(explained, basis.whitener, threads)

        inner = self._n_targets * (moments[:m, :m] - explained[:m])
        by_prior = basis.kernel_weights(product(inner, basis.whitener, threads))
        by_prior += product(self._weights, self._weights.T, threads)
        by_prior = (by_prior + by_prior.T) / -4
        by_prior[np.diag_indices(m)] *= 1 + NUGGET
        self.total = basis.kernel._contract(
            basis.points, _core.stored_gram(by_prior), threads
        ).by_theta

    def add(self, X: Floats, vectors: Floats, slopes: Floats, precision: Floats) -> Floats:
        """Add the terms of some rows, and return their gains, (Φ − ΨS')L⁻¹."""
        threads, m = self._basis.threads, len(self._basis)
        gains = product(vectors, self._to_gains, threads)
        by_cross = product(slopes / 2, self._weights.T, threads)
        by_cross += gains * (self._n_targets / 2 * precision)[:, np.newaxis]

        # The derivatives need symmetric weights, so Z and a block of rows make one set of points.
        step = max(m, _LEAST_BLOCK_ROWS)
        for block in (slice(start, start + step) for start in range(0, len(X), step)):
            points = np.vstack([self._basis.points, X[block]])
            if len(self._room) != len(points):
                self._room = np.zeros((len(points), len(points)))
            weights = self._room
            np.fill_diagonal(weights[m:, m:], -self._n_targets / 2 * precision[block])
            weights[m:, :m], weights[:m, m:] = by_cross[block], by_cross[block].T
            self.total += self._basis.kernel._contract(
                points, _core.stored_gram(weights), threads
            ).by_theta
        return gains

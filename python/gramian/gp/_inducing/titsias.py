"""Titsias's (2009) variational bound on a regression's likelihood, and its gradient.

With the noise variances σᵢ² = 1/τᵢ and the remainders rᵢ of the inducing points, it is

    log N(y | Hβ, ΦΦᵀ + diag σ²) − ½ Σᵢ τᵢrᵢ,

with β integrated out as in the exact method. The first term is the evidence of a Bayesian linear
regression on ψ = (φ, h), which needs only its moments with ψ and y, and Σ τyᵀy.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gramian._operators.grams import squared_norms
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._inducing.basis import Basis, Stream, product
from gramian.gp._inducing.weights import (
    KernelGradient,
    factorise_precision,
    weighted_moments,
    whiten,
)
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._trend import Trend

# A trend that leaves less of the targets' sum of squares is taken off them before they are summed.
_LEAST_UNEXPLAINED_SHARE = 1e-4


class Sums(NamedTuple):
    """All that the bound needs of some rows. Those of further rows are added to them."""

    moments: Floats  # Σ τ ψ(ψ, y)ᵀ. Those of y with itself would grow with the targets squared.
    remainder: float  # Σ r
    penalty: float  # Σ (τr + log σ²)

    def plus(self, more: Sums) -> Sums:
        """Return the sums over both sets of rows."""
        return Sums(
            self.moments + more.moments,
            self.remainder + more.remainder,
            self.penalty + more.penalty,
        )


class Solution(NamedTuple):
    """The factor of the precision of ψ's weights, their mean a for each target, and the bound."""

    sums: Sums
    factor: _core.Cholesky
    means: Floats
    bound: float


class Rows(NamedTuple):
    """A chunk of observations: their x, ψ, r, y less the trend's level, and τ."""

    X: Floats
    vectors: Floats
    remainder: Floats
    Y: Floats
    precision: Floats


class Design:
    """Observations as a basis and a trend see them. `noise` has each row's variance."""

    def __init__(
        self,
        basis: Basis,
        data: Observations,
        trend: Trend,
        noise: Floats,
        *,
        reread: bool = False,
        verbose: bool = False,
    ) -> None:
        self.basis, self.data, self.trend, self._noise = basis, data, trend, noise
        self._stream = Stream(basis, data.X, reread=reread, verbose=verbose)

    def __iter__(self) -> Iterator[Rows]:
        for rows, features, remainder in self._stream:
            X, Y = self.data.X[rows], self.data.Y[rows] - self.trend.level
            vectors = np.hstack([features, self.trend.basis(X)])
            yield Rows(X, vectors, remainder, Y, 1 / self._noise[rows])

    def sums(self) -> Sums:
        """Pass over the rows, in 2nm² operations."""
        size, threads = len(self.basis) + self.trend.n_terms, self.basis.threads
        total = Sums(np.zeros((size, size + self.data.Y.shape[1])), 0.0, 0.0)
        for _, vectors, remainder, Y, precision in self:
            pulls = product(Y.T * precision, vectors, threads).T
            moments = np.hstack([weighted_moments(vectors, precision, threads), pulls])
            penalty = np.sum(precision * remainder - np.log(precision))
            total = total.plus(Sums(moments, float(remainder.sum()), float(penalty)))
        return total

    def factorise(self, sums: Sums) -> _core.Cholesky:
        """Return the factor of the weights' precision."""
        size = len(self.basis) + self.trend.n_terms
        return factorise_precision(sums.moments[:, :size], len(self.basis), self.basis.threads)

    def solve(self, sums: Sums | None = None) -> Solution:
        """Condition on the rows, in one pass unless their `sums` are known."""
        sums = sums or self.sums()
        factor = self.factorise(sums)
        size, n_targets = factor.size, self.data.Y.shape[1]
        Q, R = np.linalg.qr(self.trend.basis(self.data.X))
        pulls = sums.moments[:, size:]
        energy = float(np.sum(squared_norms(self.data.Y - self.trend.level) / self._noise))
        steep = self._steep_trend(Q, R)
        if steep is not None:
            pulls, energy = self._moments_without(steep)
        means = factor.solve(_core.stored_gram(pulls), threads=self.basis.threads).T
        misfit = max(energy - np.sum(pulls * means), 0.0)
        if steep is not None:
            means[len(self.basis) :] += steep
        # As in the exact method, log|HᵀH| makes the result independent of the trend's basis.
        volume = factor.log_determinant - 2 * np.log(np.abs(R.diagonal())).sum() + sums.penalty
        volume += (len(self.data) - self.trend.n_terms) * math.log(2 * math.pi)
        bound = float(-(misfit + n_targets * volume) / 2)
        return Solution(sums, factor, np.ascontiguousarray(means), bound)

    def left_out(self, solution: Solution) -> tuple[Floats, Floats]:
        """Return each row's errors and variance given the others, from its leverage τψᵀSψ."""
        errors, variances, threads = [], [], self.basis.threads
        _, factor, means, _ = solution
        for _, vectors, remainder, Y, precision in self:
            spread = squared_norms(whiten(factor, vectors, threads))
            others_share = np.maximum(1 - precision * spread, np.finfo(np.float64).eps)
            errors.append((Y - product(vectors, means, threads)) / others_share[:, np.newaxis])
            variances.append(remainder + 1 / (precision * others_share))
        return np.concatenate(errors), np.concatenate(variances)

    def gradient(self, solution: Solution, likelihood: Gaussian) -> Floats:
        """Differentiate the bound by θ, in a second pass. The inducing points stay as they are."""
        sums, factor, means, _ = solution
        m, threads, n_targets = len(self.basis), self.basis.threads, means.shape[1]
        by_kernel = KernelGradient(self.basis, sums.moments[:, : factor.size], factor, means)
        by_noise = 0.0
        for X, vectors, remainder, Y, precision in self:
            slopes = (Y - product(vectors, means, threads)) * precision[:, np.newaxis]
            gains = by_kernel.add(X, vectors, slopes, precision)
            # ψᵀSψ, without another product of size m²: the gains times k(Z, x) are φᵀφ − ψᵀS'φ.
            cross = _core.matrix(self.basis.against(X), threads=threads)
            spread = squared_norms(vectors[:, :m]) - np.einsum("ij,ji->i", gains, cross)
            by_trend = np.einsum("ij,kj->ik", vectors, by_kernel.covariance[m:])
            spread += np.einsum("ik,ik->i", by_trend, vectors[:, m:])
            by_variance = precision * (precision * (remainder + spread) - 1)
            by_noise += float(np.sum(slopes**2) + n_targets * by_variance.sum()) / 2
        if not likelihood.is_learned:
            return by_kernel.total
        return np.append(by_kernel.total, likelihood.noise * by_noise)

    def _steep_trend(self, Q: Floats, R: Floats) -> Floats | None:
        """Return the least-squares β for H = QR, if the sums would lose the misfit beside it."""
        if not len(self.trend.dims):  # Taking the level off has dealt with a constant.
            return None
        Y = self.data.Y - self.trend.level
        along = Q.T @ Y
        is_steep = np.sum((Y - Q @ along) ** 2) < _LEAST_UNEXPLAINED_SHARE * np.sum(Y**2)
        return np.asarray(np.linalg.solve(R, along), np.float64) if is_steep else None

    def _moments_without(self, beta: Floats) -> tuple[Floats, float]:
        """Return Σ τψeᵀ and Σ τeᵀe for e = y − hᵀβ, in another pass."""
        m = len(self.basis)
        pulls, energy = np.zeros((m + len(beta), beta.shape[1])), 0.0
        for _, vectors, _, Y, precision in self:
            errors = Y - vectors[:, m:] @ beta
            weighted = errors * precision[:, np.newaxis]
            pulls += product(vectors.T, weighted, self.basis.threads)
            energy += float(np.sum(weighted * errors))
        return pulls, energy

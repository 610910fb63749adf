"""The posterior of a regression on inducing points.

The weights of ψ = (φ, h) have the mean a and the covariance S. A query, whose remainder is r, then
has the mean ψᵀa and the variance r + ψᵀSψ, which includes the uncertainty of the trend.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from gramian._operators.expansion import Expansion
from gramian._operators.grams import outer, scaled, squared_norms
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.caches import cache
from gramian._state.records import Fields, Record
from gramian.gp._conjugate import ExpandedPosterior, Shared
from gramian.gp._inducing.basis import (
    Basis,
    Stream,
    candidates,
    choose_points,
    product,
    require_inducing_memory,
)
from gramian.gp._inducing.titsias import Design, Solution, Sums
from gramian.gp._inducing.weights import whiten
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters
from gramian.gp._trend import Trend

# As shares of the prior variance: a noise that counts as none, and the least that stands in for it.
_NO_NOISE, _LEAST_JITTER = 1e-14, 1e-10
_WORKING_COLUMNS = 5  # for each target and each term of the trend


@dataclass(eq=False)
class InducingPosterior(ExpandedPosterior):
    """The posterior that maximises Titsias's bound, which stands in for the likelihood.

    `n_inducing` and `seed` say how to choose the points again. `means` is a, and the expansion has
    the same for k(Z, x) in place of φ(x).
    """

    method = "inducing"

    n_inducing: int
    seed: int
    sums: Sums
    means: Floats
    _basis: Basis | None = cache()
    _factor: _core.Cholesky | None = cache()

    @classmethod
    def given(
        cls,
        data: Observations,
        trend: Trend,
        hyperparameters: Hyperparameters[Gaussian],
        basis: Basis,
        n_inducing: int,
        seed: int,
        *,
        jitter: float = 0.0,
        sums: Sums | None = None,
        verbose: bool = False,
    ) -> Self:
        """Condition on `data`, in one pass unless its `sums` are known."""
        if not jitter and _lacks_noise(data, hyperparameters):
            # m functions can't pass through n points. What they miss has to count as noise.
            pool = candidates(data.X, n_inducing, seed)
            least = _LEAST_JITTER * basis.kernel._typical_variance(pool)
            jitter = max(Stream(basis, pool).mean_remainder(), least)
        noise, m = hyperparameters.likelihood.variances(data, jitter), len(basis)
        sums, factor, means, bound = Design(basis, data, trend, noise, verbose=verbose).solve(sums)
        expansion = Expansion(basis.kernel, basis.points, basis.kernel_weights(means[:m]).T)
        shared = data, trend, hyperparameters, bound, jitter
        return cls(*shared, means[m:], expansion, n_inducing, seed, sums, means, basis, factor)

    @classmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        data, trend, learned = shared[:3]
        points = state.rows("inducing_points", data.X.shape[1])
        m, n_targets = len(points), data.Y.shape[1]
        means = state.floats("feature_means", (m + trend.n_terms, n_targets))
        moments = state.floats("moments", (len(means), len(means) + n_targets))
        posterior = cls(
            *shared,
            means[m:],
            Expansion(learned.kernel, points, state.floats("alpha", (m, n_targets)).T),
            state.integer("n_inducing", low=m),
            state.integer("seed"),
            Sums(moments, state.number("remainder", low=0), state.number("penalty")),
            means,
        )
        if not state.is_trusted:
            posterior._cholesky(thread_count())  # which is small, and tests the moments
        return posterior

    def get_state(self) -> Fields:
        return self.sums._asdict() | {
            "inducing_points": self.points,
            "n_inducing": self.n_inducing,
            "seed": self.seed,
            "feature_means": self.means,
            "alpha": self.expansion.weights.T,
        }

    @property
    def points(self) -> Floats:
        return np.asarray(self.expansion.centres)

    @property
    def numbers_per_query(self) -> int:
        return 4 * len(self.means)

    def log_likelihood_gradient(self, threads: int) -> Floats:
        design = self._design(self.data, threads)
        return design.gradient(self._solution(threads), self.hyperparameters.likelihood)

    def variance(self, X: Floats, threads: int) -> Floats:
        vectors, remainder = self._expand(X, threads)
        return remainder + squared_norms(whiten(self._cholesky(threads), vectors, threads))

    def covariance(self, X: Floats, threads: int) -> _core.Gram:
        require_memory(
            48 * len(X) * len(self.means),  # two matrices, their Grams' copies, and those packed
            f"The joint distribution of {len(X):,} points given {len(self.points):,} inducing ones",
            "Pass fewer points, or use return_std=True, which treats them one by one.",
        )
        vectors = self._expand(X, threads)[0]
        prior = self.hyperparameters.kernel._bind(X, threads)(None)
        remainder = _core.sum_gram(prior, scaled(outer(vectors[:, : len(self.points)]), -1))
        return _core.sum_gram(remainder, outer(whiten(self._cholesky(threads), vectors, threads)))

    def variance_gradient(self, X: Floats, threads: int) -> Floats:
        # ∂k(x, x) − 2 φᵀ∂φ + 2 (Sψ)ᵀ∂ψ, where ∂φ = L⁻¹∂k(Z, x).
        kernel, m = self.hyperparameters.kernel, len(self.points)
        vectors = self._expand(X, threads)[0]
        spread = self._cholesky(threads).solve(_core.stored_gram(vectors.T), threads=threads)
        gains = product(vectors[:, :m] - spread[:, :m], self._basis_on(threads).whitener, threads)
        by_kernel = kernel._query_gradient(self.points, X, _core.stored_gram(gains.T), threads)
        by_basis = spread[:, m:] @ self.trend.basis_gradient(X.shape[1])
        return kernel._diagonal_gradient(X) + 2 * (by_basis - by_kernel)

    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        errors, variances = self._design(self.data, threads).left_out(self._solution(threads))
        return self.data.Y - errors, variances

    def with_rows(self, more: Observations, threads: int) -> Self:
        data, basis = self.data.followed_by(more), self._basis_on(threads)
        given = partial(self.given, data, self.trend, self.hyperparameters)
        if self.jitter or not _lacks_noise(more, self.hyperparameters):
            added = self._design(more, threads).sums()
            if self._explains(more, added):
                sums = self.sums.plus(added)
                return given(basis, self.n_inducing, self.seed, jitter=self.jitter, sums=sums)
        require_room(data, self.trend, self.n_inducing)
        pool = np.vstack([candidates(X, self.n_inducing, self.seed) for X in (self.data.X, more.X)])
        points = choose_points(basis.kernel, pool, self.n_inducing, self.seed, threads)
        return given(Basis(basis.kernel, points, threads), self.n_inducing, self.seed)

    def with_hyperparameters(
        self, hyperparameters: Hyperparameters[Gaussian], threads: int
    ) -> Self:
        basis = Basis(hyperparameters.kernel, self.points, threads)
        fixed = (self.n_inducing, self.seed)
        return self.given(self.data, self.trend, hyperparameters, basis, *fixed, jitter=self.jitter)

    def release(self) -> None:
        self._basis = self._factor = None

    def _explains(self, more: Observations, added: Sums) -> bool:
        """Whether the points serve new rows so well that these have not earned one of their own."""
        # Beyond the old rows' mean, their remainder may be one inducing point's share of the total.
        allowance = self.sums.remainder * (len(more) / len(self.data) + 1 / len(self.points))
        prior = len(more) * self.hyperparameters.kernel._typical_variance(more.X)
        return added.remainder <= max(allowance, _LEAST_JITTER * prior)

    def _basis_on(self, threads: int) -> Basis:
        basis = self._basis
        if basis is None or basis.threads != threads:
            basis = self._basis = Basis(self.hyperparameters.kernel, self.points, threads)
        return basis

    def _design(self, data: Observations, threads: int) -> Design:
        return Design(self._basis_on(threads), data, self.trend, self.noise_on(data))

    def _cholesky(self, threads: int) -> _core.Cholesky:
        factor = self._factor
        if factor is None:
            factor = self._factor = self._design(self.data, threads).factorise(self.sums)
        return factor

    def _expand(self, X: Floats, threads: int) -> tuple[Floats, Floats]:
        """Return each query's ψ, as a row, and its r."""
        features, remainder = self._basis_on(threads).expand(X)
        return np.hstack([features, self.trend.basis(X)]), remainder

    def _solution(self, threads: int) -> Solution:
        return Solution(self.sums, self._cholesky(threads), self.means, self.log_likelihood)


def require_room(data: Observations, trend: Trend, n_inducing: int) -> None:
    """Raise a MemoryError unless a regression on so many points has room."""
    per_row = 2 * data.X.shape[1] + _WORKING_COLUMNS * (data.Y.shape[1] + trend.n_terms)
    require_inducing_memory(len(data), n_inducing, per_row=per_row)


def _lacks_noise(data: Observations, hyperparameters: Hyperparameters[Gaussian]) -> bool:
    """Whether a noise that is not learned leaves some row with none."""
    if hyperparameters.likelihood.is_learned:
        return False
    quietest = int(data.row_noise.argmin())
    prior = hyperparameters.kernel._typical_variance(data.X[quietest : quietest + 1])
    return bool(data.row_noise[quietest] + hyperparameters.likelihood.noise <= _NO_NOISE * prior)

"""The posterior of a regression on inducing points.

The weights of ψ = (φ, h) have the mean a and the covariance S. A query, whose remainder is r, then
has the mean ψᵀa and the variance r + ψᵀSψ, which includes the doubt about the trend.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gramian._operators.grams import outer, scaled, squared_norms
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian.gp._conjugate import FitSettings, Hyperparameters, RegressionPosterior
from gramian.gp._inducing.basis import (
    Basis,
    candidates,
    choose_points,
    product,
    require_inducing_memory,
)
from gramian.gp._inducing.conjugate_search import calibrate, learn, mean_remainder
from gramian.gp._inducing.titsias import Design, Sums
from gramian.gp._observations import Observations
from gramian.gp._trend import Trend
from gramian.kernels._data_scales import typical_variance
from gramian.kernels._derivatives import diagonal_gradient, query_gradient

# As shares of the prior variance: a noise that counts as none, and the least that stands in for it.
_NO_NOISE, _LEAST_JITTER = 1e-14, 1e-10
_WORKING_COLUMNS = 5  # for each target and each term of the trend


def fit_inducing(
    data: Observations,
    trend: Trend,
    settings: FitSettings,
    n_inducing: int,
    *,
    distinct: Observations | None = None,
    roughly: bool = False,
) -> InducingPosterior:
    """Learn the hyperparameters if asked to, choose at most `n_inducing` points, and condition.

    They are learned from the `distinct` rows, if given, or for a trial `roughly`, from a few
    thousand.
    """
    _require_room(data, trend, n_inducing)
    threads, seed, hyperparameters = settings.threads, settings.seed, settings.initial
    rows = distinct or data
    if settings.searches:
        hyperparameters = learn(rows, trend, settings, n_inducing, roughly=roughly)
    kernel = hyperparameters.kernel
    basis = Basis.chosen(kernel, data.X, n_inducing, seed, threads)
    if settings.searches and len(rows) > n_inducing:
        own = basis if rows is data else Basis.chosen(kernel, rows.X, n_inducing, seed, threads)
        hyperparameters = calibrate(hyperparameters, own, rows, trend, seed)
    return InducingPosterior.given(
        data, trend, hyperparameters, basis, n_inducing, seed, verbose=settings.verbose
    )


@dataclass(eq=False)
class InducingPosterior(RegressionPosterior):
    """The posterior that maximises Titsias's bound, which stands in for the likelihood.

    `n_inducing` and `seed` say how to choose `points` again. `means` is a, and `weights` is the
    same for k(Z, x) in place of φ(x).
    """

    points: Floats
    n_inducing: int
    seed: int
    sums: Sums
    means: Floats
    weights: Floats
    bound: float
    _jitter: float
    _basis: Basis | None = None
    _factor: _core.Cholesky | None = None

    @classmethod
    def given(
        cls,
        data: Observations,
        trend: Trend,
        hyperparameters: Hyperparameters,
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
            least = _LEAST_JITTER * typical_variance(basis.kernel, pool)
            jitter = max(mean_remainder(basis, pool), least)
        design = Design(basis, data, trend, hyperparameters.noise + jitter, verbose=verbose)
        sums = sums or design.sums()
        factor = design.factorise(sums)
        means, bound = design.solve(sums, factor)
        weights = basis.kernel_weights(means[: len(basis)])
        state = (basis.points, n_inducing, seed, sums, means, weights, bound, jitter)
        return cls(data, trend, hyperparameters, *state, basis, factor)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_basis": None, "_factor": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Pickles from version 0.1.0 have a further row for each target.
        self.sums = self.sums._replace(moments=self.sums.moments[: len(self.means)])

    @property
    def log_likelihood(self) -> float:
        return self.bound

    @property
    def jitter(self) -> float:
        return self._jitter

    @property
    def numbers_per_query(self) -> int:
        return 4 * len(self.means)

    def expansion(self) -> tuple[Floats, Floats]:
        return self.points, self.weights

    def log_likelihood_gradient(self, threads: int) -> Floats:
        design, factor = self._design(self.data, threads), self._cholesky(threads)
        return design.gradient(self.sums, factor, self.means, self.hyperparameters)

    def mean(self, X: NDArray[Any], threads: int) -> Floats:
        cross = self._basis_on(threads).against(X)
        departure = _core.combine(cross, self.weights.T, threads=threads)
        return departure + self.trend.basis(X) @ self._beta + self.trend.level

    def variance(self, X: NDArray[Any], threads: int) -> Floats:
        vectors, remainder = self._expand(X, threads)
        return remainder + squared_norms(self._whiten(vectors, threads))

    def covariance(self, X: NDArray[Any], threads: int) -> _core.Gram:
        require_memory(
            48 * len(X) * len(self.means),  # two matrices, their Grams' copies, and those packed
            f"The joint distribution of {len(X):,} points given {len(self.points):,} inducing ones",
            "Pass fewer points, or use return_std=True, which treats them one by one.",
        )
        vectors = self._expand(X, threads)[0]
        prior = self.hyperparameters.kernel._bind(X, threads)(None)
        remainder = _core.sum_gram(prior, scaled(outer(vectors[:, : len(self.points)]), -1))
        return _core.sum_gram(remainder, outer(self._whiten(vectors, threads)))

    def mean_gradient(self, X: NDArray[Any], threads: int) -> Floats:
        kernel, ones = self.hyperparameters.kernel, np.ones(len(X))
        departures = [
            query_gradient(kernel, self.points, X, outer(weights, ones), threads)
            for weights in self.weights.T
        ]
        return np.stack(departures, axis=1) + self._beta.T @ self.trend.basis_gradient(X.shape[1])

    def variance_gradient(self, X: NDArray[Any], threads: int) -> Floats:
        # ∂k(x, x) − 2 φᵀ∂φ + 2 (Sψ)ᵀ∂ψ, where ∂φ = L⁻¹∂k(Z, x).
        kernel, m = self.hyperparameters.kernel, len(self.points)
        vectors = self._expand(X, threads)[0]
        spread = self._cholesky(threads).solve(_core.stored_gram(vectors.T), threads=threads)
        gains = product(vectors[:, :m] - spread[:, :m], self._basis_on(threads).whitener, threads)
        by_kernel = query_gradient(kernel, self.points, X, _core.stored_gram(gains.T), threads)
        by_basis = spread[:, m:] @ self.trend.basis_gradient(X.shape[1])
        return diagonal_gradient(kernel, X) + 2 * (by_basis - by_kernel)

    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        self.trend.require_no_sole_row(self.data.X)
        design = self._design(self.data, threads)
        errors, variances = design.left_out(self._cholesky(threads), self.means)
        return self.data.Y - errors, variances

    def with_rows(self, more: Observations, threads: int) -> Self:
        data, basis = self.data.followed_by(more), self._basis_on(threads)
        common = (data, self.trend, self.hyperparameters)
        if not self._jitter and _lacks_noise(more, self.hyperparameters):
            added = None
        else:
            added = self._design(more, threads).sums()
        if added is not None and self._explains(more, added):
            sums = self.sums.plus(added)
            return self.given(
                *common, basis, self.n_inducing, self.seed, jitter=self._jitter, sums=sums
            )
        _require_room(data, self.trend, self.n_inducing)
        pool = np.vstack([candidates(X, self.n_inducing, self.seed) for X in (self.data.X, more.X)])
        points = choose_points(basis.kernel, pool, self.n_inducing, self.seed, threads)
        return self.given(*common, Basis(basis.kernel, points, threads), self.n_inducing, self.seed)

    def with_hyperparameters(self, hyperparameters: Hyperparameters, threads: int) -> Self:
        basis = Basis(hyperparameters.kernel, self.points, threads)
        fixed = (self.n_inducing, self.seed)
        return self.given(self.data, self.trend, hyperparameters, basis, *fixed, jitter=self.jitter)

    def release(self) -> None:
        self._basis = self._factor = None

    @property
    def _beta(self) -> Floats:
        return self.means[len(self.points) :]

    def _explains(self, more: Observations, added: Sums) -> bool:
        """Whether the points serve new rows so well that these have not earned one of their own."""
        # Beyond the old rows' mean, their remainder may be one inducing point's share of the total.
        allowance = self.sums.remainder * (len(more) / len(self.data) + 1 / len(self.points))
        prior = len(more) * typical_variance(self.hyperparameters.kernel, more.X)
        return added.remainder <= max(allowance, _LEAST_JITTER * prior)

    def _basis_on(self, threads: int) -> Basis:
        basis = self._basis
        if basis is None or basis.threads != threads:
            basis = self._basis = Basis(self.hyperparameters.kernel, self.points, threads)
        return basis

    def _design(self, data: Observations, threads: int) -> Design:
        noise = self.hyperparameters.noise + self._jitter
        return Design(self._basis_on(threads), data, self.trend, noise)

    def _cholesky(self, threads: int) -> _core.Cholesky:
        factor = self._factor
        if factor is None:
            factor = self._factor = self._design(self.data, threads).factorise(self.sums)
        return factor

    def _expand(self, X: NDArray[Any], threads: int) -> tuple[Floats, Floats]:
        """Return each query's ψ, as a row, and its r."""
        features, remainder = self._basis_on(threads).expand(X)
        return np.hstack([features, self.trend.basis(X)]), remainder

    def _whiten(self, vectors: Floats, threads: int) -> Floats:
        """Return V, such that VVᵀ = ΨSΨᵀ."""
        return self._cholesky(threads).solve_lower(_core.stored_gram(vectors.T), threads=threads)


def _require_room(data: Observations, trend: Trend, n_inducing: int) -> None:
    per_row = 2 * data.X.shape[1] + _WORKING_COLUMNS * (data.Y.shape[1] + trend.n_terms)
    require_inducing_memory(len(data), n_inducing, per_row=per_row)


def _lacks_noise(data: Observations, hyperparameters: Hyperparameters) -> bool:
    """Whether a noise that is not learned leaves some row with none."""
    if hyperparameters.noise_bounds is not None:
        return False
    quietest = int(data.row_noise.argmin())
    prior = typical_variance(hyperparameters.kernel, data.X[quietest : quietest + 1])
    return bool(data.row_noise[quietest] + hyperparameters.noise <= _NO_NOISE * prior)

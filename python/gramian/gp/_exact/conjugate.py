"""The exact posterior of a regression, on one Cholesky factor.

The targets are y = Hβ + f + ε, where f + ε has the covariance C = LLᵀ, and β has a flat prior
(Rasmussen and Williams 2006, section 2.7). With the thin factorisation L⁻¹H = QR and G = L⁻ᵀQ,

    β = R⁻¹QᵀL⁻¹y,    P = C⁻¹ − GGᵀ,    α = Py = C⁻¹(y − Hβ).

A query with the kernel values k and the basis values h has v = L⁻¹k and u = R⁻ᵀh − Qᵀv. Its mean is
kᵀα + hᵀβ, and its variance is k(x, x) − vᵀv + uᵀu, of which the last term is due to β.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from tqdm import tqdm

from gramian._operators.expansion import Expansion
from gramian._operators.grams import outer, scaled, squared_norms
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian._state.caches import cache
from gramian._state.records import Fields, Record, integers
from gramian.gp._conjugate import ExpandedPosterior, Shared
from gramian.gp._factorisation import factor_bytes, factorise, require_exact_memory
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import appended
from gramian.gp._search import Hyperparameters
from gramian.gp._trend import Trend
from gramian.kernels._base import Kernel

_COLUMNS_PER_TARGET, _COLUMNS_PER_TERM = 7, 12


@dataclass(eq=False)
class ExactPosterior(ExpandedPosterior):
    """The exact posterior. Means need only α and β; the rest needs the factor too.

    `stages` are the sizes of the earlier factors that updates have extended to this one.
    """

    method = "exact"

    Q: Floats
    G: Floats
    R_inverse: Floats
    stages: tuple[int, ...] = ()
    _factor: _core.Cholesky | None = cache()

    @classmethod
    def given(
        cls,
        data: Observations,
        trend: Trend,
        hyperparameters: Hyperparameters[Gaussian],
        threads: int,
        *,
        leading: _core.Cholesky | None = None,
        stages: tuple[int, ...] = (),
        jitter: float = 0.0,
        verbose: bool = False,
    ) -> Self:
        """Condition on `data`. `leading` is the factor of its first rows, made with `jitter`."""
        data = data.weighted(hyperparameters.likelihood.noise)
        expansion = Expansion(hyperparameters.kernel, data.X, data.Y.T)  # whose weights follow
        diagonal = hyperparameters.likelihood.variances(data, jitter)
        with _factorisation_bar(verbose=verbose) as progress:
            gram = expansion.gram(None, threads)
            factor, added = factorise(
                gram, diagonal, threads, leading=leading, progress=progress, sites=data.sites
            )
        H, Y = trend.basis(data.X), data.Y - trend.level
        value, alpha, beta, Q, G, R_inverse = _solve(factor, H, Y, threads)
        stages = () if added else stages  # with more jitter, the factor was made anew
        shared = (
            data,
            trend,
            hyperparameters,
            value + data.scatter(H).log_likelihood,
            jitter + added,
        )
        expansion = replace(expansion, weights=alpha.T)
        return cls(*shared, beta, expansion, Q, G, R_inverse, stages, factor)

    @classmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        data, trend, learned = shared[:3]
        (n_rows, n_targets), n_terms = data.Y.shape, trend.n_terms
        stages = state.integers("stages", (None,), high=n_rows - 1)
        state.require((np.diff(stages, prepend=0) > 0).all(), "stages", "rising from above 0")
        return cls(
            *shared,
            state.floats("beta", (n_terms, n_targets)),
            Expansion(learned.kernel, data.X, state.floats("alpha", data.Y.shape).T),
            state.floats("Q", (n_rows, n_terms)),
            state.floats("G", (n_rows, n_terms)),
            state.floats("R_inverse", (n_terms, n_terms)),
            tuple(stages.tolist()),
        )

    def get_state(self) -> Fields:
        arrays = {name: getattr(self, name) for name in ("alpha", "beta", "Q", "G", "R_inverse")}
        return arrays | {"stages": integers(self.stages)}

    @property
    def alpha(self) -> Floats:
        return self.expansion.weights.T

    def require_evidence(self, kernel: Kernel, threads: int, *, with_gradient: bool) -> None:
        require_room(self.data, self.trend, kernel, threads, with_gradient=with_gradient)

    def log_likelihood_gradient(self, threads: int) -> Floats:
        # ½ Σᵢⱼ Wᵢⱼ ∂Cᵢⱼ/∂θ, where W sums ααᵀ − P over the targets (their equation 5.9).
        n_targets = self.data.Y.shape[1]
        low_rank = np.hstack([self.alpha, math.sqrt(n_targets) * self.G])
        inverse = self._cholesky(threads).inverse(threads=threads)
        weights = _core.sum_gram(outer(low_rank), scaled(inverse, -n_targets))
        gradient = self.hyperparameters.kernel._contract(self.data.X, weights, threads).by_theta
        if self.hyperparameters.likelihood.is_learned:
            by_noise = self.data.by_noise(self.alpha, _core.diagonal(weights, threads=threads) / 2)
            return np.append(gradient / 2, self.hyperparameters.likelihood.noise * by_noise)
        return gradient / 2

    def average_information(self, threads: int) -> Floats:
        """Return ½ (∂ᵢC α)ᵀ P (∂ⱼC α), the curvature of Gilmour et al. (1995), by differences."""
        here, alpha, Q = self.hyperparameters, self.alpha, self.Q
        if self.jitter or here.kernel._typical_variance(self.data.X) * np.mean(alpha**2) > 1e8:
            raise FloatingPointError("With so little noise, rounding swamps the differences.")

        def product(theta: Floats) -> Floats:
            at = here.at(np.clip(theta, *here.bounds.T))
            gram = at.kernel._bind(self.data.X, threads)(None)
            noise = at.likelihood.variances(self.data)
            return _core.combine(gram, alpha.T, threads=threads) + noise[:, np.newaxis] * alpha

        steps = np.where(here.theta < here.bounds.mean(axis=1), 1e-5, -1e-5)
        base, *moved = map(product, [here.theta, *(here.theta + np.diag(steps))])
        changes = _core.stored_gram(np.hstack([each - base for each in moved]))
        V = self._cholesky(threads).solve_lower(changes, threads=threads)
        V = (V - V @ Q @ Q.T).reshape(len(steps), -1) / steps[:, np.newaxis]
        information = np.asarray(V @ V.T / 2)
        if here.likelihood.is_learned:
            information[-1, -1] += self.data.scatter(self.trend.basis(self.data.X)).information
        return information

    def variance(self, X: Floats, threads: int) -> Floats:
        V, U = self._projections(X, threads)
        prior = _core.diagonal(self._prior(X, threads), threads=threads)
        return np.maximum(prior - squared_norms(V) + squared_norms(U), 0)

    def covariance(self, X: Floats, threads: int) -> _core.Gram:
        require_memory(
            24 * len(X) * len(self.data),  # V, its Gram's copy, and the packed form of that
            f"The joint distribution of {len(X):,} points given {len(self.data):,} rows",
            "Pass fewer points, or use return_std=True, which treats them one by one.",
        )
        V, U = self._projections(X, threads)
        covariance = _core.sum_gram(self._prior(X, threads), scaled(outer(V), -1))
        return _core.sum_gram(covariance, outer(U)) if U.size else covariance

    def variance_gradient(self, X: Floats, threads: int) -> Floats:
        # ∂k(x, x) − 2 (C⁻¹k + Gu)ᵀ ∂k + 2 uᵀR⁻ᵀ ∂h, since Qᵀv is also Gᵀk.
        kernel = self.hyperparameters.kernel
        weights = self._cholesky(threads).solve(self.expansion.gram(X, threads), threads=threads)
        U = (self.trend.basis(X) - weights @ self.trend.basis(self.data.X)) @ self.R_inverse
        weights += U @ self.G.T
        by_kernel = kernel._query_gradient(self.data.X, X, _core.stored_gram(weights.T), threads)
        by_basis = U @ self.R_inverse.T @ self.trend.basis_gradient(X.shape[1])
        return kernel._diagonal_gradient(X) + 2 * (by_basis - by_kernel)

    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        # Their equation 5.12, with P for C⁻¹, which estimates β anew each time (Dubrule 1983).
        precision = self._cholesky(threads).inverse_diagonal(threads=threads)
        return self.data.left_out(self.alpha, precision - squared_norms(self.G))

    def with_rows(self, more: Observations, threads: int) -> Self:
        data = appended(self.data, more, self.hyperparameters.likelihood.noise)
        leading = self._cholesky(threads)
        working = _working_bytes(data, self.trend, self.hyperparameters.kernel, threads)
        require_memory(
            factor_bytes(len(data)) - 4 * len(self.data) ** 2 + working,
            f"Adding {len(more):,} rows to the factor of {len(self.data):,}",
            "Add fewer rows, or fit again on a subset.",
        )
        return self.given(
            data,
            self.trend,
            self.hyperparameters,
            threads,
            leading=leading,
            stages=(*self.stages, len(self.data)),
            jitter=self.jitter,
        )

    def with_hyperparameters(
        self, hyperparameters: Hyperparameters[Gaussian], threads: int
    ) -> Self:
        return self.given(self.data, self.trend, hyperparameters, threads)

    def release(self) -> None:
        self._factor = None

    def _cholesky(self, threads: int) -> _core.Cholesky:
        factor = self._factor
        if factor is None:
            packed = self.hyperparameters.kernel._packed_bytes(self.data.X, threads)
            require_exact_memory(len(self.data), with_inverse=False, beside=packed)
            diagonal = self.noise_on(self.data)
            # Each stage centred its points anew, so only the same steps give the same bits.
            for size in self.stages:
                gram = self._prior(self.data.X[:size], threads)
                factor = factorise(gram, diagonal[:size], threads, leading=factor)[0]
            gram = self.expansion.gram(None, threads)
            factor = self._factor = factorise(gram, diagonal, threads, leading=factor)[0]
        return factor

    def _prior(self, X: Floats, threads: int) -> _core.Gram:
        return self.hyperparameters.kernel._bind(X, threads)(None)

    def _projections(self, X: Floats, threads: int) -> tuple[Floats, Floats]:
        """Return each query's v and u, as rows."""
        V = self._cholesky(threads).solve_lower(self.expansion.gram(X, threads), threads=threads)
        return V, self.trend.basis(X) @ self.R_inverse - V @ self.Q


def require_room(
    data: Observations, trend: Trend, kernel: Kernel, threads: int, *, with_gradient: bool
) -> None:
    """Raise a MemoryError unless a posterior fits, and its likelihood's gradient if asked."""
    beside = (1 + with_gradient) * _working_bytes(data, trend, kernel, threads)
    beside += with_gradient * 2 * data.X.nbytes  # the derivatives by the points, and their centring
    require_exact_memory(len(data), with_inverse=with_gradient, beside=beside)


def _working_bytes(data: Observations, trend: Trend, kernel: Kernel, threads: int) -> int:
    """Return the memory that conditioning on `data` takes beside the factor."""
    n_columns = _COLUMNS_PER_TARGET * data.Y.shape[1] + _COLUMNS_PER_TERM * trend.n_terms
    return 8 * len(data) * int(n_columns) + kernel._packed_bytes(data.X, threads)


def _solve(
    factor: _core.Cholesky, H: Floats, Y: Floats, threads: int
) -> tuple[float, Floats, Floats, Floats, Floats, Floats]:
    """Return the log likelihood, α, β by generalised least squares, Q, G and R⁻¹."""
    (n_rows, n_terms), n_targets = H.shape, Y.shape[1]
    whitened = factor.solve_lower(_core.stored_gram(np.hstack([H, Y])), threads=threads).T
    Q, R = np.linalg.qr(whitened[:, :n_terms])
    R_inverse = np.linalg.inv(R)
    explained = Q.T @ whitened[:, n_terms:]
    beta = R_inverse @ explained
    right_sides = _core.stored_gram(np.hstack([H @ R_inverse, Y - H @ beta]))
    G, alpha = np.hsplit(factor.solve(right_sides, threads=threads).T, [n_terms])

    # The density of y's component orthogonal to H (Harville 1974). It is their equation 2.45 plus
    # ½ log|HᵀH|, which makes it independent of the basis, and so of the units of X.
    misfit = np.sum((whitened[:, n_terms:] - Q @ explained) ** 2)
    trend_volume = np.log(np.abs(R.diagonal() / np.linalg.qr(H).R.diagonal())).sum()
    volume = factor.log_determinant + 2 * trend_volume + (n_rows - n_terms) * math.log(2 * math.pi)
    log_likelihood = float(-(misfit + n_targets * volume) / 2)
    # Contiguous, as they are after loading, so that both give the same bits.
    alpha, G, Q = (np.ascontiguousarray(array) for array in (alpha, G, Q))
    return log_likelihood, alpha, beta, Q, G, R_inverse


@contextmanager
def _factorisation_bar(*, verbose: bool) -> Iterator[Callable[[float, float], object] | None]:
    if not verbose:
        yield None
        return
    with tqdm(desc="Factorising", total=100, bar_format="{l_bar}{bar}| {elapsed}") as bar:
        yield lambda share_done, _gap: bar.update(round(100 * share_done) - bar.n)
        bar.update(100 - bar.n)

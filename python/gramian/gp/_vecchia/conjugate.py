"""The posterior of a regression under Vecchia's approximation.

A query's weights b act on its neighbours' residuals r = y − Hβ. With g = h − Hᵀb, the part of its
basis values that they don't reproduce, its mean is hᵀβ + bᵀr, and its variance is what the
neighbours leave plus gᵀ Cov(β) g. With every row as a neighbour, these are the exact formulas.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gramian._checks.points import row_chunks
from gramian._operators.grams import outer, squared_norms
from gramian._operators.sorting import first_rows
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats, Indices
from gramian._state.caches import cache
from gramian._state.records import Fields, Record, integers
from gramian.gp._conjugate import ConjugatePosterior, Shared
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import Pooled, pooled
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._trend import Trend
from gramian.gp._vecchia.evidence import Estimate, Evidence
from gramian.gp._vecchia.formula import KernelFormula
from gramian.gp._vecchia.kriging import Kriged, Kriging, compact
from gramian.gp._vecchia.neighbours import Neighbours, Terms
from gramian.gp._vecchia.search import learn
from gramian.kernels import Kernel


class Sizes(NamedTuple):
    """The numbers of neighbours of a term of the likelihood, and of a prediction."""

    fitting: int
    predicting: int


def fit_vecchia(
    data: Observations, distinct: Observations, trend: Trend, settings: Settings[Gaussian]
) -> VecchiaPosterior:
    """Learn the hyperparameters from the `distinct` rows if asked to, and condition on `data`."""
    learned, threads = settings.initial, settings.threads
    sizes = Sizes(settings.n_neighbors, settings.n_prediction_neighbors)
    _require_room(data, learned.kernel, sizes, threads)
    if settings.searches:
        learned = learn_shared([distinct], trend, settings)
    return VecchiaPosterior.given(
        data, trend, learned, sizes, _shuffled(data, settings), threads, verbose=settings.verbose
    )


def learn_shared(
    functions: Sequence[Observations], trend: Trend, settings: Settings[Gaussian]
) -> Hyperparameters[Gaussian]:
    """Return the best hyperparameters for independent functions at the same points."""
    return learn([Evidence(each, trend, _shuffled(each, settings)) for each in functions], settings)


def _shuffled(rows: Observations, settings: Settings[Gaussian]) -> Indices:
    return np.random.default_rng(settings.seed).permutation(len(rows))


class _Moments(NamedTuple):
    """The queries' weights, their means, and their gᵀ Cov(β)^½."""

    kriged: Kriged
    means: Floats
    spreads: Floats


@dataclass(eq=False)
class VecchiaPosterior(ConjugatePosterior):
    """The posterior for the rows in this `order`. Cov(β) is ``beta_spread @ beta_spread.T``.

    The likelihood's neighbours are those of `metric_kernel`, so that it is smooth in θ.
    """

    method = "vecchia"

    beta_spread: Floats
    sizes: Sizes
    order: Indices
    metric_kernel: Kernel
    _terms: Terms | None = cache()
    _predictor: tuple[Kriging, Floats, Floats] | None = cache()

    @classmethod
    def given(
        cls,
        data: Observations,
        trend: Trend,
        hyperparameters: Hyperparameters[Gaussian],
        sizes: Sizes,
        order: Indices,
        threads: int,
        *,
        verbose: bool = False,
    ) -> Self:
        """Condition on `data`, with neighbours in the metric of these hyperparameters."""
        data = data.weighted(hyperparameters.likelihood.noise)
        evidence, kernel = Evidence(data, trend, order), hyperparameters.kernel
        neighbours = Neighbours(kernel, evidence.X, threads)
        terms = neighbours.terms(sizes.fitting, threads, verbose=verbose)
        del neighbours  # whose trees would be held beside the pass
        with evaluation_bar(f"Conditioning on {len(data):,} rows", verbose=verbose) as count:
            found = evidence.evaluate(hyperparameters, terms, threads, differentiate=False)
            count(f"log likelihood {found.evaluation.value:.6g}")
        shared = data, trend, hyperparameters, found.evaluation.value, found.jitter
        return cls(*shared, found.beta, found.beta_spread, sizes, order, kernel)

    @classmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        data, trend, learned = shared[:3]
        return cls(
            *shared,
            state.floats("beta", (trend.n_terms, data.Y.shape[1])),
            state.floats("beta_spread", (trend.n_terms, trend.n_terms)),
            Sizes(state.integer("n_neighbors", 1), state.integer("n_prediction_neighbors", 1)),
            state.positions("order", len(data), among=len(data)).astype(np.intp),
            learned.kernel,
        )

    def get_state(self) -> Fields:
        return {
            "n_neighbors": self.sizes.fitting,
            "n_prediction_neighbors": self.sizes.predicting,
            "order": integers(self.order),
            "beta": self.beta,
            "beta_spread": self.beta_spread,
        }

    @property
    def numbers_per_query(self) -> int:
        return min(self.sizes.predicting, len(self.data)) * (2 + sum(self.beta.shape))

    def require_evidence(self, kernel: Kernel, threads: int, *, with_gradient: bool) -> None:
        del threads
        if with_gradient and kernel._encoding():
            raise ValueError(
                "method='vecchia' can't differentiate its likelihood by the kernel for tables. Use "
                "method='exact' or 'inducing'."
            )

    def log_likelihood_gradient(self, threads: int) -> Floats:
        return self._evaluate(self.hyperparameters, threads, differentiate=True).evaluation.gradient

    def mean(self, X: Floats, threads: int) -> Floats:
        chunks = row_chunks(X, extra_bytes_per_row=8 * self.numbers_per_query)
        return np.concatenate([self._moments(X[chunk], threads).means for chunk in chunks])

    def variance(self, X: Floats, threads: int) -> Floats:
        return self.mean_and_variance(X, threads)[1]

    def mean_and_variance(self, X: Floats, threads: int) -> tuple[Floats, Floats]:
        kriged, means, spreads = self._moments(X, threads)
        return means, np.maximum(kriged.variances + squared_norms(spreads), 0)

    def covariance(self, X: Floats, threads: int) -> _core.Gram:
        require_memory(
            8 * len(X) * (len(X) + 8 * self.numbers_per_query) + 1000 * len(self.data),
            f"The joint distribution of {len(X):,} points",
            "Pass fewer points, or use return_std=True, which treats them one by one.",
        )
        kriged, _, spreads = self._moments(X, threads)
        kriging = self._parts(threads)[0]
        errors = kriging.error_covariance(X, kriged.matrix(len(self.data)), threads)
        return _core.sum_gram(_core.stored_gram(errors), outer(spreads))

    def mean_gradient(self, X: Floats, threads: int) -> Floats:
        kriging, _, residuals = self._parts(threads)
        kriged = kriging(X, threads, values=residuals)
        departures = [
            self._by_queries(X, kriged, weights, threads)
            for weights in kriged.solutions.swapaxes(0, 1)
        ]
        return np.stack(departures, axis=1) + self.beta.T @ self.trend.basis_gradient(X.shape[1])

    def variance_gradient(self, X: Floats, threads: int) -> Floats:
        # ∂k(x, x) − 2 (b + C⁻¹Hw)ᵀ ∂k + 2 wᵀ∂h, where w = Cov(β) g.
        kriged, _, spreads = self._moments(X, threads, values=self._parts(threads)[1])
        w = spreads @ self.beta_spread.T
        weights = kriged.weights + np.einsum("qp,qpm->qm", w, kriged.solutions)
        by_basis = w @ self.trend.basis_gradient(X.shape[1])
        by_kernel = self._by_queries(X, kriged, weights, threads)
        return self.hyperparameters.kernel._diagonal_gradient(X) + 2 * (by_basis - by_kernel)

    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        # β moves when a row leaves, which raises the error and its variance by the same factor.
        kriging, Y = self._parts(threads)[0], self.data.Y
        errors, variances = np.empty_like(Y), np.empty(len(Y))
        for chunk in row_chunks(kriging.X, extra_bytes_per_row=8 * self.numbers_per_query):
            places, rows = np.arange(chunk.start, chunk.stop), self.order[chunk]
            kriged, mean, spreads = self._moments(kriging.X[chunk], threads, excluded=places)
            variance = np.maximum(
                kriged.variances + kriging.noise[chunk], np.finfo(np.float64).tiny
            )
            leverage = squared_norms(spreads) / variance
            growth = 1 / np.maximum(1 - leverage, np.finfo(np.float64).eps)
            errors[rows] = (Y[rows] - mean) * growth[:, np.newaxis]
            variances[rows] = variance * growth
        if isinstance(self.data, Pooled):
            return self.data.left_out(errors / variances[:, np.newaxis], 1 / variances)
        return Y - errors, variances

    def cavities(self, threads: int) -> tuple[Floats, Floats]:
        fewer = self.sizes._replace(predicting=min(self.sizes.predicting, 2 * self.sizes.fitting))
        return replace(self, sizes=fewer, _predictor=None).leave_one_out(threads)

    def with_rows(self, more: Observations, threads: int) -> Self:
        # New rows go to random places, so that the leading rows remain a thinned-out copy of all.
        old, noise = self.data, self.hyperparameters.likelihood.noise
        data = pooled(old.readings.followed_by(more), noise, always=isinstance(old, Pooled))
        _require_room(data, self.hyperparameters.kernel, self.sizes, threads)
        random = np.random.default_rng(len(old))
        places = random.integers(len(old) + 1, size=len(more))
        new_readings = len(old.readings) + random.permutation(len(more))
        sites = data.sites[np.insert(first_rows(old.sites)[self.order], places, new_readings)]
        order = np.argsort(first_rows(sites))
        return self.given(data, self.trend, self.hyperparameters, self.sizes, order, threads)

    def with_hyperparameters(
        self, hyperparameters: Hyperparameters[Gaussian], threads: int
    ) -> Self:
        found = self._evaluate(hyperparameters, threads, differentiate=False)
        return replace(
            self,
            data=self.data.weighted(hyperparameters.likelihood.noise),
            hyperparameters=hyperparameters,
            beta=found.beta,
            beta_spread=found.beta_spread,
            log_likelihood=found.evaluation.value,
            jitter=found.jitter,
            _predictor=None,
        )

    def release(self) -> None:
        self._terms = self._predictor = None

    def _evaluate(
        self, at: Hyperparameters[Gaussian], threads: int, *, differentiate: bool
    ) -> Estimate:
        evidence, terms = Evidence(self.data, self.trend, self.order), self._terms
        if terms is None:
            neighbours = Neighbours(self.metric_kernel, evidence.X, threads)
            terms = self._terms = neighbours.terms(self.sizes.fitting, threads)
        return evidence.evaluate(at, terms, threads, differentiate=differentiate)

    def _parts(self, threads: int) -> tuple[Kriging, Floats, Floats]:
        """Return the predictor, H and the residuals, with the rows in their order."""
        parts = self._predictor
        if parts is None:
            data, kernel = self.data[self.order], self.hyperparameters.kernel
            kriging = Kriging(kernel, data.X, self.noise_on(data), self.sizes.predicting, threads)
            H = self.trend.basis(data.X)
            parts = self._predictor = kriging, H, data.Y - self.trend.level - H @ self.beta
        return parts

    def _moments(self, X: Floats, threads: int, **options: Any) -> _Moments:
        kriging, H, residuals = self._parts(threads)
        kriged, h = kriging(X, threads, **options), self.trend.basis(X)
        B = kriged.matrix(len(H))
        means = B @ residuals + h @ self.beta + self.trend.level
        return _Moments(kriged, means, (h - B @ H) @ self.beta_spread)

    def _by_queries(self, X: Floats, kriged: Kriged, weights: Floats, threads: int) -> Floats:
        """Return Σⱼ weights[q, j] ∂k(xⱼ, x_q)/∂x_q, over each query's neighbours."""
        kriging, gradient = self._parts(threads)[0], np.empty_like(X)
        matrix = kriged.matrix(len(kriging.X), weights)
        for group in kriging.groups(X, threads):
            rows, own = compact(matrix[group])
            gradient[group] = self.hyperparameters.kernel._query_gradient(
                kriging.X[rows], X[group], _core.stored_gram(own.toarray().T), threads
            )
        return gradient


def _require_room(data: Observations, kernel: Kernel, sizes: Sizes, threads: int) -> None:
    fitting, largest = min(sizes.fitting, len(data)), min(max(sizes), len(data))
    # Each thread has a few triangles for each factor of the kernel, in up to 8 lanes.
    triangles = 3 + 2 * len(KernelFormula(kernel, data.X[0]).factors)
    per_row = 2 * fitting + 8 * data.X.shape[1] + 4 * data.Y.shape[1] + 16
    require_memory(
        8 * per_row * len(data) + 32 * threads * triangles * largest**2,
        f"A Vecchia fit on {len(data):,} rows with up to {largest:,} neighbours",
        "Use fewer neighbours, or a subset of the rows.",
    )

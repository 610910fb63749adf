"""The latent functions' posterior on the whole kernel matrix, from Gaussian sites or from draws.

With sites, a function is a Gaussian process (Rasmussen and Williams 2006, algorithms 3.2 and 3.6).
With draws at the training rows, it is a mixture of one for each. Every mean is Σᵢ αᵢ k(xᵢ, x).
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gramian._checks.errors import warn
from gramian._checks.points import row_chunks
from gramian._operators.expansion import Expansion
from gramian._operators.grams import squared_norms
from gramian._operators.stored import row_products
from gramian._runtime import _core
from gramian._runtime.progress import evaluation_bar, with_row_bar
from gramian._runtime.types import Floats
from gramian._state.caches import Caching, cache
from gramian._state.records import Fields, Record
from gramian.gp._exact.evidence import Evidence, require_room
from gramian.gp._exact.sampling import effective_sample_sizes, factorise_prior, sample
from gramian.gp._exact.site_posterior import Prior, SitePosterior, whiten
from gramian.gp._factorisation import require_exact_memory
from gramian.gp._latent import (
    ExpandedLatentPosterior,
    LogEvidence,
    Mixture,
    Shared,
    warn_of_unsettled_sites,
)
from gramian.gp._likelihoods import Link
from gramian.gp._likelihoods.sites import Sites
from gramian.gp._search import Hyperparameters, Settings

# For each pair of a query and a Gaussian, the logistic link holds some arrays of 32 terms.
_BYTES_PER_AVERAGE = 3000
_FEW_EFFECTIVE_DRAWS = 100


@dataclass(eq=False)
class Latent(Caching):
    """One function: its sites, the α of each Gaussian, and the factor of B or, with draws, of K."""

    sites: Sites
    weights: Floats
    factor: _core.Cholesky | None = cache()


@dataclass(eq=False)
class ExactLatentPosterior(ExpandedLatentPosterior):
    """The posterior by any kind of inference. The sample size is known just after sampling."""

    method = "exact"

    latents: list[Latent]
    effective_sample_size: float = math.inf

    @classmethod
    def fit(
        cls,
        X: Floats,
        Y: NDArray[Any],
        settings: Settings[Link],
        inference: str,
        n_draws: int,
    ) -> Self:
        """Learn the hyperparameters if asked to, and approximate each function's posterior."""
        learned, threads, verbose = settings.initial, settings.threads, settings.verbose
        n_draws = n_draws if inference == "sampling" else 0
        require_room(X, len(Y), learned, threads, with_gradient=settings.searches, n_draws=n_draws)
        evidence = Evidence(X, Y, inference, threads)
        if settings.searches:
            learned = evidence.learn(settings)

        latents, total, all_converged, sample_size = [], 0.0, True, math.inf
        with evaluation_bar("Posterior", verbose=verbose) as count:
            prior, likelihood = Prior(learned.kernel, X, threads, count), learned.likelihood
            if n_draws:
                factor, random = factorise_prior(prior), check_random_state(settings.random_state)
                rng = np.random.default_rng(random.randint(2**31 - 1, size=4))
            for index, y in enumerate(Y):
                found, log_evidence, converged = evidence.approximate(prior, likelihood, index)
                total += log_evidence
                all_converged &= converged
                if not n_draws:
                    latents.append(Latent(found.sites, found.weights[np.newaxis], found.factor))
                    continue
                draws = sample(found, factor, likelihood, y, n_draws, rng, verbose=verbose)
                sample_size = min(sample_size, float(effective_sample_sizes(draws).min()))
                columns = _core.stored_gram(draws.reshape(-1, len(X)).T)
                latents.append(Latent(found.sites, factor.solve(columns, threads=threads), factor))
                del found, draws, columns  # or the next function would have to fit beside them
        if not all_converged:
            warn_of_unsettled_sites(likelihood)
        if sample_size < _FEW_EFFECTIVE_DRAWS:
            warn(
                ConvergenceWarning,
                f"The effective sample size is only {sample_size:.0f}, so the probabilities may be "
                "inaccurate. Raise n_draws, or use inference='ep'.",
            )
        return cls._of((X, Y, learned, inference, total / len(Y)), latents, sample_size)

    @classmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        X, Y, _, inference, _ = shared

        def restore(function: Record) -> Latent:
            precision = function.floats("site_precisions", (len(X),), low=0)
            sites = Sites(precision, function.floats("site_shifts", (len(X),)))
            if inference == "sampling":
                return Latent(sites, function.rows("draws", len(X)))
            return Latent(sites, function.floats("alpha", (len(X),))[np.newaxis])

        return cls._of(shared, [restore(each) for each in state.records("functions", len(Y))])

    @classmethod
    def _of(cls, shared: Shared, latents: list[Latent], sample_size: float = math.inf) -> Self:
        X, _, learned, _, _ = shared
        with np.errstate(over="ignore"):
            weights = np.array([latent.weights.mean(axis=0) for latent in latents])
        return cls(*shared, Expansion(learned.kernel, X, weights), latents, sample_size)

    def get_state(self) -> Fields:
        functions = [
            {"site_precisions": each.sites.precision, "site_shifts": each.sites.shift}
            | ({"draws": each.weights} if self._is_sampled else {"alpha": each.weights[0]})
            for each in self.latents
        ]
        return {"functions": functions}

    def log_evidence(
        self, at: Hyperparameters[Link], threads: int, *, with_gradient: bool
    ) -> LogEvidence:
        require_room(self.X, 1, at, threads, with_gradient=with_gradient)
        starts = [latent.sites for latent in self.latents]
        evidence = Evidence(self.X, self.Y, self.inference, threads, starts)
        return evidence.evaluate(at, with_gradient=with_gradient)

    def marginals(
        self, X: NDArray[Any], threads: int, *, verbose: bool
    ) -> Iterator[Iterable[Mixture]]:
        kernel = self.hyperparameters.kernel
        prior = Prior(kernel, self.X, threads)
        work = 8 * len(self.X) + _BYTES_PER_AVERAGE * len(self.latents[0].weights)
        chunks = row_chunks(X, extra_bytes_per_row=work)
        for rows in with_row_bar(chunks, "Predicting", len(X), verbose=verbose):
            cross = prior.against(X[rows])
            own = _core.diagonal(kernel._bind(X[rows], threads)(None), threads=threads)
            yield map(partial(self._mixture, prior, cross, own), self.latents)

    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        kernel, n_gaussians = self.hyperparameters.kernel, len(self.latents[0].weights)
        covariances = self._empty_covariances(len(X), len(self.X) + n_gaussians)
        prior = Prior(kernel, self.X, threads)
        cross = prior.against(X)
        among = _core.matrix(kernel._bind(X, threads)(None), threads=threads)
        for latent, covariance in zip(self.latents, np.moveaxis(covariances, -1, 0), strict=True):
            explained = self._explained(latent, prior, cross)
            np.subtract(among, row_products(explained, explained, threads), out=covariance)
            np.fill_diagonal(covariance, _unexplained(among.diagonal(), explained))
            del explained  # or two would be held
            if self._is_sampled:
                spread = _core.combine(cross, latent.weights, threads=threads)
                spread -= spread.mean(axis=1, keepdims=True)
                spread /= math.sqrt(n_gaussians)
                covariance[:] += row_products(spread, spread, threads)
        return covariances

    @property
    def _is_sampled(self) -> bool:
        return self.inference == "sampling"

    def _mixture(self, prior: Prior, cross: _core.Gram, own: Floats, latent: Latent) -> Mixture:
        variance = _unexplained(own, self._explained(latent, prior, cross))
        return Mixture(_core.combine(cross, latent.weights, threads=prior.threads), variance)

    def _explained(self, latent: Latent, prior: Prior, cross: _core.Gram) -> Floats:
        """Return V, with a row for each query, such that VVᵀ leaves the prior's covariance."""
        if latent.factor is None:
            require_exact_memory(len(self.X), with_inverse=False)
        if self._is_sampled:
            latent.factor = latent.factor or factorise_prior(prior)
            return latent.factor.solve_lower(cross, threads=prior.threads)
        latent.factor = latent.factor or SitePosterior(prior, latent.sites).factor
        return whiten(latent.factor, latent.sites.root(prior.variance), cross, prior.threads)


def _unexplained(prior_variance: Floats, explained: Floats) -> Floats:
    return np.maximum(prior_variance - squared_norms(explained), 0)

"""A fitted classifier: its training rows, its kernel, and a latent function for each problem."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats
from gramian.gp._exact.evidence import Evidence, Problem
from gramian.gp._exact.fitting import require_fit_memory
from gramian.gp._exact.latent import Latent, class_probabilities
from gramian.gp._exact.site_posterior import Prior
from gramian.gp._likelihoods.links import Link
from gramian.kernels import Kernel

# For each pair of a query and a Gaussian, the logistic link holds some arrays of 32 terms.
_BYTES_PER_AVERAGE = 3000


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """Two classes make one problem, and more make one each. Results have a last axis for them."""

    X: Floats
    kernel: Kernel
    link: Link
    problems: list[Problem]
    latents: list[Latent]

    def log_evidence(
        self, kernel: Kernel, threads: int, *, with_gradient: bool
    ) -> tuple[float, Floats, bool]:
        """Return that of `kernel`, its gradient, and whether the sites settled."""
        packed = kernel._packed_bytes(self.X, threads)
        require_fit_memory(len(self.X), 1, self.link, with_gradient, 0, packed=packed)
        starts = [latent.sites for latent in self.latents]
        evidence = Evidence(self.X, self.problems, starts, threads)
        return evidence.evaluate(kernel, with_gradient=with_gradient)

    def means(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the latent means."""
        against = self.kernel._bind(self.X, threads)
        weights = np.array([latent.weights for latent in self.latents])
        chunks = row_chunks(X, extra_bytes_per_row=8 * len(weights))
        return np.vstack([_core.combine(against(X[c]), weights, threads=threads) for c in chunks])

    def variances(self, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
        """Return the latent variances."""
        chunks = [
            np.column_stack([latent.variance(*chunk) for latent in self.latents])
            for chunk in self._chunks(X, threads, verbose)
        ]
        return np.vstack(chunks)

    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the latent covariance matrices."""
        n_queries, n_problems = len(X), len(self.latents)
        per_query = n_queries * (n_problems + 3) + len(self.X) + self.latents[0].n_gaussians
        require_memory(
            8 * n_queries * per_query,
            f"The covariance of {n_queries:,} points",
            "Use return_std=True, or pass fewer rows at a time.",
        )
        prior = Prior(self.kernel, self.X, threads)
        among = _core.matrix(self.kernel._bind(X, threads)(None), threads=threads)
        covariances = np.empty((n_queries, n_queries, n_problems))
        for index, latent in enumerate(self.latents):
            covariances[..., index] = latent.covariance(prior, prior.against(X), among)
        return covariances

    def probabilities(self, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
        """Return each class's probability. Those of one against the rest are scaled to sum to 1."""
        chunks = []
        for chunk in self._chunks(X, threads, verbose):
            pairs = [latent.log_probabilities(self.link, *chunk) for latent in self.latents]
            chunks.append(class_probabilities(pairs))
        return np.vstack(chunks)

    def _chunks(
        self, X: NDArray[Any], threads: int, verbose: bool
    ) -> Iterator[tuple[Prior, _core.Gram, Floats]]:
        """Yield the prior, and the cross covariance and prior variance of each chunk of queries."""
        prior = Prior(self.kernel, self.X, threads)
        work = 8 * len(self.X) + _BYTES_PER_AVERAGE * self.latents[0].n_gaussians
        chunks = row_chunks(X, extra_bytes_per_row=work)
        for rows in with_row_bar(chunks, "Predicting", len(X), verbose=verbose):
            queries = X[rows]
            variance = _core.diagonal(self.kernel._bind(queries, threads)(None), threads=threads)
            yield prior, prior.against(queries), variance

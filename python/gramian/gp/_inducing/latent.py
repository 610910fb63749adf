"""A classifier that was fitted on inducing points."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian.gp._exact.latent import class_probabilities, log_averages
from gramian.gp._inducing.basis import Basis, Stream, product
from gramian.gp._inducing.evidence import (
    InducingEvidence,
    require_classifier_memory,
    require_differentiable,
)
from gramian.gp._inducing.variational import WeightPosterior
from gramian.gp._inducing.weights import factorise_precision
from gramian.gp._likelihoods.links import Link
from gramian.kernels import Kernel


@dataclasses.dataclass(eq=False)
class InducingModel:
    """The counterpart of the exact `Model`. Results have a last axis for the problems.

    `signs`, and the `moments` and `coefficients` (the mean) of each q, have a first axis for them.
    So has `weights`, which holds the coefficients of k(Z, x) in the latent mean. The training rows
    serve only to evaluate the bound again.
    """

    X: Floats
    signs: NDArray[np.int8]
    kernel: Kernel
    link: Link
    points: Floats
    moments: Floats
    coefficients: Floats
    weights: Floats
    _posteriors: Sequence[WeightPosterior] | None = None

    @classmethod
    def of(
        cls, X: Floats, signs: NDArray[np.int8], link: Link, posteriors: Sequence[WeightPosterior]
    ) -> InducingModel:
        """Keep each problem's q, all of which share one basis."""
        basis = posteriors[0].basis
        moments = np.array([each.moments for each in posteriors])
        coefficients = np.array([each.mean for each in posteriors])
        weights = np.ascontiguousarray(basis.kernel_weights(coefficients.T).T)
        return cls(X, signs, basis.kernel, link, basis.points, moments, coefficients, weights)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_posteriors": None}

    def log_evidence(
        self, kernel: Kernel, threads: int, *, with_gradient: bool
    ) -> tuple[float, Floats, bool]:
        """Return the bound for `kernel` on the same points, its gradient, and if it converged."""
        if with_gradient:
            require_differentiable(self.link)
        require_classifier_memory(len(self.X), len(self.signs), len(self.points))
        guides = self._posteriors_on(threads)
        evidence = InducingEvidence(self.X, self.link, self.signs, threads, guides=guides)
        basis = Basis(kernel, self.points, threads)
        return evidence.evaluate(basis, 0, with_gradient=with_gradient)[1:]

    def means(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the latent means."""
        against, weights = self.kernel._bind(self.points, threads), self.weights
        chunks = row_chunks(X, extra_bytes_per_row=8 * len(weights))
        return np.vstack([_core.combine(against(X[c]), weights, threads=threads) for c in chunks])

    def variances(self, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
        """Return the latent variances."""
        chunks = self._marginals(X, threads, verbose)
        return np.vstack([np.column_stack([pair[1] for pair in chunk]) for chunk in chunks])

    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the latent covariance matrices."""
        n_queries, n_problems = len(X), len(self.signs)
        require_memory(
            8 * n_queries * (n_queries * (n_problems + 3) + 3 * len(self.points)),
            f"The covariance of {n_queries:,} points",
            "Use return_std=True, or pass fewer rows at a time.",
        )
        posteriors = self._posteriors_on(threads)
        features, remainder = posteriors[0].basis.expand(X)
        shared = _core.matrix(self.kernel._bind(X, threads)(None), threads=threads)
        shared -= product(features, features.T, threads)
        np.fill_diagonal(shared, remainder)
        covariances = np.empty((n_queries, n_queries, n_problems))
        for index, posterior in enumerate(posteriors):
            doubt = _core.stored_gram(posterior.whiten(features).T)
            covariances[..., index] = shared + _core.cross_product(doubt, threads=threads)
        return covariances

    def probabilities(self, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
        """Return each class's probability. Those of one against the rest are scaled to sum to 1."""
        chunks = [
            class_probabilities([log_averages(self.link, m[:, np.newaxis], v) for m, v in chunk])
            for chunk in self._marginals(X, threads, verbose)
        ]
        return np.vstack(chunks)

    def _marginals(
        self, X: NDArray[Any], threads: int, verbose: bool
    ) -> Iterator[list[tuple[Floats, Floats]]]:
        """Yield each problem's means and variances, for a chunk of the queries at a time."""
        posteriors = self._posteriors_on(threads)
        for _, features, remainder in Stream(posteriors[0].basis, X, verbose=verbose):
            yield [posterior.marginals(features, remainder) for posterior in posteriors]

    def _posteriors_on(self, threads: int) -> Sequence[WeightPosterior]:
        posteriors = self._posteriors
        if posteriors is None or posteriors[0].basis.threads != threads:
            basis = Basis(self.kernel, self.points, threads)
            posteriors = self._posteriors = [
                WeightPosterior(basis, each, factorise_precision(each, len(basis), threads), mean)
                for each, mean in zip(self.moments, self.coefficients, strict=True)
            ]
        return posteriors

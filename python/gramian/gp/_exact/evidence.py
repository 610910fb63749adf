"""The log evidence of the latent functions under each kind of inference, and its maximum."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._optimise import Evaluation
from gramian._optimise.lbfgsb import lbfgsb
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.types import Floats
from gramian.gp._exact.clipping import clipping_bytes
from gramian.gp._exact.laplace import Laplace
from gramian.gp._exact.matching import ExpectationPropagation, Variational
from gramian.gp._exact.site_posterior import Approximation, Prior
from gramian.gp._factorisation import factor_bytes, require_exact_memory
from gramian.gp._latent import LogEvidence
from gramian.gp._likelihoods import Link, LogConcave
from gramian.gp._likelihoods.sites import Sites
from gramian.gp._search import Hyperparameters, Settings, Stage, search

INFERENCES: dict[str, type[Laplace | ExpectationPropagation | Variational]] = {
    "laplace": Laplace,
    "ep": ExpectationPropagation,
    "variational": Variational,
    "sampling": ExpectationPropagation,  # whose posterior guides the chains
}


class Evidence:
    """The mean log evidence of the rows of `Y`. An evaluation starts from the last one's sites."""

    def __init__(
        self,
        X: Floats,
        Y: NDArray[Any],
        inference: str,
        threads: int,
        starts: Sequence[Sites] = (),
    ) -> None:
        self._X, self._Y, self._inference, self._threads = X, Y, inference, threads
        self._sites = dict(enumerate(starts))
        self._has_converged = False

    def learn(self, settings: Settings[Link]) -> Hyperparameters[Link]:
        """Return the hyperparameters of the highest evidence."""
        at = settings.initial.at
        stage = Stage(f"{len(self._X):,} rows", lambda theta: self.objective(at(theta)), lbfgsb)
        return at(search([stage], settings))

    def approximate(self, prior: Prior, likelihood: Link, index: int) -> Approximation:
        """Find the posterior of one of the functions."""
        found = self._pose(likelihood, index).approximate(prior, self._sites.get(index))
        if found.converged:
            self._sites[index] = found.posterior.sites
        return found

    def evaluate(self, at: Hyperparameters[Link], *, with_gradient: bool) -> LogEvidence:
        """Approximate every function's posterior in turn."""
        prior = Prior(at.kernel, self._X, self._threads)

        def term(index: int) -> LogEvidence:
            posterior, value, converged = self.approximate(prior, at.likelihood, index)
            if not with_gradient:
                return LogEvidence(value, np.empty(0), converged)
            by_kernel = self._pose(at.likelihood, index).evidence_by_kernel(posterior)
            gradient = at.kernel._contract(self._X, by_kernel, self._threads).by_theta
            return LogEvidence(value, gradient, converged)

        return LogEvidence.mean(map(term, range(len(self._Y))))

    def objective(self, at: Hyperparameters[Link]) -> Evaluation:
        """Evaluate a trial point of the optimiser."""
        value, gradient, converged = self.evaluate(at, with_gradient=True)
        # Unsettled sites can give too high a value, which must not attract the optimiser.
        if self._has_converged and not converged:
            raise np.linalg.LinAlgError("The sites did not settle at these hyperparameters.")
        self._has_converged |= converged
        return Evaluation(value, gradient)

    def _pose(self, likelihood: Any, index: int) -> Laplace | ExpectationPropagation | Variational:
        return INFERENCES[self._inference](likelihood, self._Y[index].astype(np.float64))


def require_room(
    X: Floats,
    n_functions: int,
    at: Hyperparameters[Link],
    threads: int,
    *,
    with_gradient: bool,
    n_draws: int = 0,
) -> None:
    """Raise a MemoryError unless each step of a fit has room."""
    n_rows, packed = len(X), at.kernel._packed_bytes(X, threads)
    working = (1 + with_gradient) * packed + chunk_bytes(8 * n_rows**2)  # for the sites' variances
    require_exact_memory(n_rows, with_inverse=with_gradient, beside=working)
    if with_gradient and not isinstance(at.likelihood, LogConcave):
        require_memory(
            clipping_bytes(n_rows) + working,
            f"Learning hyperparameters with link='threshold' on {n_rows:,} rows",
            "Learn them on a subset of the rows, then pass that kernel_ with optimize=False.",
        )
    if n_draws:
        diagnosis = chunk_bytes(64 * n_rows * n_draws)
        draws = 8 * n_rows * n_draws * (n_functions + 1)
        require_memory(
            2 * factor_bytes(n_rows) + draws + max(working, diagnosis),
            f"Keeping {n_draws:,} draws of {n_functions:,} function(s) on {n_rows:,} rows",
            "Use a smaller n_draws, fewer rows, or inference='ep'.",
        )
    else:
        require_memory(
            factor_bytes(n_rows) * n_functions + working,
            f"A factor for each of {n_functions:,} classes on {n_rows:,} rows",
            "Use method='inducing', fewer rows or classes, or SVC(probability=True).",
        )

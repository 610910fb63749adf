"""The log evidence of one or several binary problems, as a function of their kernel."""

import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gramian._runtime.types import Floats
from gramian.gp._exact.laplace import Laplace
from gramian.gp._exact.matching import ExpectationPropagation, Variational
from gramian.gp._exact.site_posterior import Approximation, Prior, Sites
from gramian.gp._likelihoods.links import Link, SmoothLink
from gramian.kernels import Kernel
from gramian.kernels._derivatives import contract
from gramian.kernels._theta import with_theta

Problem: TypeAlias = Laplace | ExpectationPropagation | Variational


def pose(inference: str, link: Link, signs: Floats) -> Problem:
    """Pair an inference method with a link and labels of ±1. Sampling builds on EP."""
    if inference == "variational":
        return Variational(link, signs)
    if inference != "laplace":
        return ExpectationPropagation(link, signs)
    if not isinstance(link, SmoothLink):
        raise ValueError(
            "inference='laplace' can't work with link='threshold': it expands the likelihood by "
            "its derivatives, and those of a step are 0 wherever they exist. Use inference='ep', "
            "or link='probit'."
        )
    return Laplace(link, signs)


class Evidence:
    """The mean log evidence of the problems. Each evaluation starts from the last one's sites."""

    def __init__(
        self,
        X: Floats,
        problems: Sequence[Problem],
        starts: Sequence[Sites] | None,
        threads: int,
    ) -> None:
        self._X = X
        self.problems = problems
        self._sites: list[Sites | None] = [*starts] if starts else [None] * len(problems)
        self._threads = threads
        self._has_converged = False

    def approximate(self, prior: Prior, index: int) -> Approximation:
        """Solve one of the problems."""
        found = self.problems[index].approximate(prior, self._sites[index])
        if found.converged:
            self._sites[index] = found.posterior.sites
        return found

    def evaluate(self, kernel: Kernel, *, with_gradient: bool) -> tuple[float, Floats, bool]:
        """Return the value, its gradient by log hyperparameters, and whether the sites settled."""
        prior = Prior(kernel, self._X, self._threads)
        values, gradients, converged = zip(
            *(self._term(kernel, prior, i, with_gradient) for i in range(len(self.problems))),
            strict=True,
        )
        return float(np.mean(values)), np.mean(gradients, axis=0), all(converged)

    def objective(self, kernel: Kernel, theta: Floats) -> tuple[float, Floats]:
        """Evaluate a trial point of the optimiser."""
        value, gradient, converged = self.evaluate(with_theta(kernel, theta), with_gradient=True)
        # Unsettled sites can give too high a value, which must not attract the optimiser.
        if self._has_converged and not converged:
            raise np.linalg.LinAlgError("The sites did not settle at these hyperparameters.")
        self._has_converged |= converged
        return value, gradient

    def _term(
        self, kernel: Kernel, prior: Prior, index: int, with_gradient: bool
    ) -> tuple[float, Floats, bool]:
        posterior, value, converged = self.approximate(prior, index)
        if not with_gradient:
            return value, np.empty(0), converged
        by_kernel = self.problems[index].evidence_by_kernel(posterior)
        return value, contract(kernel, self._X, by_kernel, self._threads), converged


def warn_of_unsettled_sites(link: Link) -> None:
    """Warn the caller of a public method that inference ran out of iterations."""
    way_out = (
        "Use a smaller amplitude, or scale the features."
        if isinstance(link, SmoothLink)
        else "Use a larger label_noise, a shorter length scale, or link='probit'."
    )
    warnings.warn(
        "The approximation of the posterior did not converge, so the probabilities and the "
        f"evidence may be inaccurate. {way_out}",
        ConvergenceWarning,
        stacklevel=3,
    )

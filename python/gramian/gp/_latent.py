"""The posterior under a likelihood that is not Gaussian: what any method must offer for it."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import warn
from gramian._operators.expansion import Expansion
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian._state.caches import Caching
from gramian._state.records import Fields, Record
from gramian.gp._likelihoods import Link, LogConcave
from gramian.gp._search import Hyperparameters

# The leading fields of a posterior, which are stored alike for every method.
Shared: TypeAlias = tuple[Floats, NDArray[Any], Hyperparameters[Link], str, float]


class LogEvidence(NamedTuple):
    """Its approximate value, its gradient by θ if asked for, and whether the sites settled."""

    value: float
    gradient: Floats
    converged: bool

    @classmethod
    def mean(cls, of_functions: Iterable[LogEvidence]) -> LogEvidence:
        """Return the mean over the latent functions."""
        values, gradients, converged = zip(*of_functions, strict=True)
        return cls(float(np.mean(values)), np.mean(gradients, axis=0), all(converged))


class Mixture(NamedTuple):
    """For each query, an equal mixture of Gaussians with a row of `means` and one `variance`."""

    means: Floats
    variance: Floats


@dataclass(eq=False)
class LatentPosterior(Caching, abc.ABC):
    """Independent latent functions with one kernel, each observed at `X` as a row of `Y`.

    Results have a last axis for the functions. Factors are not stored, but rebuilt on first need.
    """

    method: ClassVar[str]

    X: Floats
    Y: NDArray[Any]
    hyperparameters: Hyperparameters[Link]
    inference: str
    log_likelihood: float  # the approximate log evidence, as a mean over the functions

    @classmethod
    @abc.abstractmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        """Return the posterior whose `get_state` gave these fields."""

    @abc.abstractmethod
    def get_state(self) -> Fields:
        """Return the fields that are particular to the method."""

    @abc.abstractmethod
    def log_evidence(
        self, at: Hyperparameters[Link], threads: int, *, with_gradient: bool
    ) -> LogEvidence:
        """Approximate the posterior again, `at` these hyperparameters."""

    @abc.abstractmethod
    def means(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the queries' means."""

    @abc.abstractmethod
    def expansions(self, threads: int) -> list[Expansion]:
        """Return sums of kernels that give the means, or come near them."""

    @abc.abstractmethod
    def marginals(
        self, X: NDArray[Any], threads: int, *, verbose: bool
    ) -> Iterator[Iterable[Mixture]]:
        """Yield those of each function, for a chunk of the queries at a time."""

    def variances(self, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
        """Return the queries' variances."""
        chunks = [
            np.column_stack([within + means.var(axis=1) for means, within in chunk])
            for chunk in self.marginals(X, threads, verbose=verbose)
        ]
        return np.vstack(chunks)

    @abc.abstractmethod
    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the queries' covariance matrices."""


@dataclass(eq=False)
class ExpandedLatentPosterior(LatentPosterior):
    """One in which each function's mean is a sum of kernels, at the same centres."""

    expansion: Expansion

    def means(self, X: NDArray[Any], threads: int) -> Floats:
        return self.expansion(X, threads)

    def expansions(self, threads: int) -> list[Expansion]:
        del threads
        return [self.expansion]

    def _empty_covariances(self, n_queries: int, numbers_per_query: int) -> Floats:
        """Allocate the result, if there is room for it and for the work."""
        require_memory(
            8 * n_queries * (n_queries * (len(self.Y) + 3) + numbers_per_query),
            f"The covariance of {n_queries:,} points",
            "Use return_std=True, or pass fewer rows at a time.",
        )
        return np.empty((n_queries, n_queries, len(self.Y)))


def warn_of_unsettled_sites(likelihood: Link) -> None:
    """Warn that inference ran out of iterations."""
    warn(
        ConvergenceWarning,
        "The approximation of the posterior did not converge, so the probabilities and the "
        "evidence may be inaccurate. ",
        "Use a smaller amplitude, or scale the features."
        if isinstance(likelihood, LogConcave)
        else "Use a larger label_noise, a shorter length scale, or link='probit'.",
    )

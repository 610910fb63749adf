"""The posterior under a Gaussian likelihood: what any method must offer for a regression."""

from __future__ import annotations

import abc
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias

import numpy as np

from gramian._operators.expansion import Expansion
from gramian._operators.grams import outer
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian._state.caches import Caching
from gramian._state.records import Fields, Record
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters
from gramian.gp._trend import Trend
from gramian.kernels import Kernel

# The leading fields of a posterior, which are stored alike for every method.
Shared: TypeAlias = tuple[Observations, Trend, Hyperparameters[Gaussian], float, float]


@dataclass(eq=False)
class ConjugatePosterior(Caching, abc.ABC):
    """The distribution of the noise-free function, trend included, given the data.

    Targets share the hyperparameters, and so everything but the mean. Queries are validated dense
    points. A posterior never changes, except for caches that it can rebuild and doesn't store.
    """

    method: ClassVar[str]

    data: Observations
    trend: Trend
    hyperparameters: Hyperparameters[Gaussian]
    log_likelihood: float  # the restricted log marginal likelihood, summed over the targets
    jitter: float  # what had to be added to the noise to make the covariance positive definite
    beta: Floats

    @classmethod
    @abc.abstractmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        """Return the posterior whose `get_state` gave these fields."""

    @abc.abstractmethod
    def get_state(self) -> Fields:
        """Return the fields that are particular to the method."""

    @property
    def X(self) -> Floats:
        return self.data.X

    def noise_on(self, data: Observations) -> Floats:
        """Return the variance of each row's noise, with the jitter."""
        return self.hyperparameters.likelihood.variances(data, self.jitter)

    @property
    def numbers_per_query(self) -> int:
        """How many numbers a variance or a gradient holds for each query while it is computed."""
        return len(self.data)

    def require_evidence(self, kernel: Kernel, threads: int, *, with_gradient: bool) -> None:
        """Raise unless the likelihood can be found under this kernel, and its gradient if asked."""

    @abc.abstractmethod
    def log_likelihood_gradient(self, threads: int) -> Floats:
        """Differentiate `log_likelihood` by θ."""

    @abc.abstractmethod
    def mean(self, X: Floats, threads: int) -> Floats:
        """Return the means, of shape (queries, targets)."""

    @abc.abstractmethod
    def variance(self, X: Floats, threads: int) -> Floats:
        """Return each query's variance, which is never negative."""

    def mean_and_variance(self, X: Floats, threads: int) -> tuple[Floats, Floats]:
        """Return both, sharing any work that they have in common."""
        return self.mean(X, threads), self.variance(X, threads)

    @abc.abstractmethod
    def covariance(self, X: Floats, threads: int) -> _core.Gram:
        """Return the covariance between the queries, unevaluated."""

    @abc.abstractmethod
    def mean_gradient(self, X: Floats, threads: int) -> Floats:
        """Differentiate `mean` by the query, with shape (queries, targets, features)."""

    @abc.abstractmethod
    def variance_gradient(self, X: Floats, threads: int) -> Floats:
        """Differentiate `variance` by the query, with shape (queries, features)."""

    @abc.abstractmethod
    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        """Return the means and variance of each training observation, given all the others."""

    def cavities(self, threads: int) -> tuple[Floats, Floats]:
        """As `leave_one_out`, or a quicker version of it that is good enough to fit sites to."""
        return self.leave_one_out(threads)

    def with_readings(self, Y: Floats, row_noise: Floats, threads: int) -> Self:
        """Return the posterior given other readings at the same points."""
        data = self.data.with_noise(row_noise).with_targets(Y)
        return replace(self, data=data).with_hyperparameters(self.hyperparameters, threads)

    @abc.abstractmethod
    def with_rows(self, more: Observations, threads: int) -> Self:
        """Return the posterior given further observations, at the same hyperparameters."""

    @abc.abstractmethod
    def with_hyperparameters(
        self, hyperparameters: Hyperparameters[Gaussian], threads: int
    ) -> Self:
        """Return the posterior given the same observations, at other hyperparameters."""

    @abc.abstractmethod
    def release(self) -> None:
        """Free the memory of whatever can be rebuilt."""


@dataclass(eq=False)
class ExpandedPosterior(ConjugatePosterior):
    """One in which the mean of f is a single sum of kernels for each target."""

    expansion: Expansion

    def mean(self, X: Floats, threads: int) -> Floats:
        return self.expansion(X, threads) + self.trend.basis(X) @ self.beta + self.trend.level

    def mean_gradient(self, X: Floats, threads: int) -> Floats:
        kernel, ones = self.hyperparameters.kernel, np.ones(len(X))
        departures = [
            kernel._query_gradient(self.expansion.centres, X, outer(weights, ones), threads)
            for weights in self.expansion.weights
        ]
        return np.stack(departures, axis=1) + self.beta.T @ self.trend.basis_gradient(X.shape[1])

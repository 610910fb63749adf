"""A regression's hyperparameters, and what any method of inference must offer for them."""

from __future__ import annotations

import abc
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._observations import Observations
from gramian.gp._trend import Trend
from gramian.kernels import Kernel
from gramian.kernels._theta import get_theta, theta_bounds, with_theta


@dataclass(frozen=True)
class Hyperparameters:
    """A kernel and a noise variance, which is free if it has bounds.

    θ holds the logarithms of the kernel's free parameters, and then that of a free noise.
    """

    kernel: Kernel
    noise: float
    noise_bounds: tuple[float, float] | None

    @property
    def theta(self) -> Floats:
        theta = get_theta(self.kernel)
        return theta if self.noise_bounds is None else np.append(theta, np.log(self.noise))

    @property
    def bounds(self) -> Floats:
        """Of θ, as rows of (low, high)."""
        bounds = theta_bounds(self.kernel)
        if self.noise_bounds is None:
            return bounds
        return np.vstack([bounds, np.log(self.noise_bounds)])

    def at(self, theta: Floats) -> Hyperparameters:
        """Return these hyperparameters with the free ones taken from `theta`."""
        if self.noise_bounds is None:
            return replace(self, kernel=with_theta(self.kernel, theta))
        kernel = with_theta(self.kernel, theta[:-1])
        return replace(self, kernel=kernel, noise=float(np.exp(theta[-1])))


@dataclass(frozen=True)
class FitSettings:
    """What every method of inference is told about a fit.

    The search starts from `previous`, an earlier fit's θ, or else from `initial`. `seed` decides
    orderings and subsets, and `random_state` the restarts.
    """

    initial: Hyperparameters
    searches: bool
    previous: Floats | None
    n_restarts: int
    random_state: Any
    seed: int
    threads: int
    verbose: bool


@dataclass(eq=False)
class RegressionPosterior(abc.ABC):
    """The distribution of the noise-free function, trend included, given the data.

    Targets share the hyperparameters, and so everything but the mean. Queries are validated dense
    points. A posterior never changes, except for caches that it can rebuild and doesn't pickle.
    """

    data: Observations
    trend: Trend
    hyperparameters: Hyperparameters

    @property
    @abc.abstractmethod
    def log_likelihood(self) -> float:
        """The restricted log marginal likelihood, summed over the targets."""

    @property
    @abc.abstractmethod
    def jitter(self) -> float:
        """What had to be added to the noise to make the covariance positive definite."""

    @property
    def numbers_per_query(self) -> int:
        """How many numbers a variance or a gradient holds for each query while it is computed."""
        return len(self.data)

    @abc.abstractmethod
    def log_likelihood_gradient(self, threads: int) -> Floats:
        """Differentiate `log_likelihood` by θ."""

    @abc.abstractmethod
    def mean(self, X: NDArray[Any], threads: int) -> Floats:
        """Return the means, of shape (queries, targets)."""

    @abc.abstractmethod
    def variance(self, X: NDArray[Any], threads: int) -> Floats:
        """Return each query's variance, which is never negative."""

    def mean_and_variance(self, X: NDArray[Any], threads: int) -> tuple[Floats, Floats]:
        """Return both, sharing any work that they have in common."""
        return self.mean(X, threads), self.variance(X, threads)

    @abc.abstractmethod
    def covariance(self, X: NDArray[Any], threads: int) -> _core.Gram:
        """Return the covariance between the queries, unevaluated."""

    @abc.abstractmethod
    def mean_gradient(self, X: NDArray[Any], threads: int) -> Floats:
        """Differentiate `mean` by the query, with shape (queries, targets, features)."""

    @abc.abstractmethod
    def variance_gradient(self, X: NDArray[Any], threads: int) -> Floats:
        """Differentiate `variance` by the query, with shape (queries, features)."""

    def expansion(self) -> tuple[Floats, Floats] | None:
        """Return the centres and each target's coefficients, if f's mean is one sum of kernels."""
        return None

    @abc.abstractmethod
    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        """Return the means and variance of each training observation, given all the others."""

    @abc.abstractmethod
    def with_rows(self, more: Observations, threads: int) -> Self:
        """Return the posterior given further observations, at the same hyperparameters."""

    @abc.abstractmethod
    def with_hyperparameters(self, hyperparameters: Hyperparameters, threads: int) -> Self:
        """Return the posterior given the same observations, at other hyperparameters."""

    @abc.abstractmethod
    def release(self) -> None:
        """Free the memory of whatever can be rebuilt."""

"""Likelihoods: how an observation y follows from the latent value f, whatever the method.

Under the `Gaussian` one the posterior is conjugate. A method replaces any other by Gaussian
`sites`, for which it needs only what `NonGaussian` offers.
"""

import abc
from typing import ClassVar, NamedTuple, Self

import numpy as np

from gramian._runtime.types import Floats


class Derivatives(NamedTuple):
    """A function's value, its first derivative, and its second derivative negated."""

    value: Floats
    slope: Floats
    curvature: Floats


class Likelihood:
    """An immutable p(y | f). As for a kernel, θ holds the logarithms of its free parameters."""

    name: ClassVar[str]

    @property
    def theta(self) -> Floats:
        return np.empty(0)

    @property
    def bounds(self) -> Floats:
        """Of θ, as rows of (low, high)."""
        return np.empty((0, 2))

    def at(self, _theta: Floats, /) -> Self:
        """Return this likelihood with its free parameters taken from θ."""
        return self


class NonGaussian(Likelihood, abc.ABC):
    """What EP, the variational method, sampling and prediction need. All of it is elementwise."""

    @abc.abstractmethod
    def log_density(self, y: Floats, f: Floats) -> Floats:
        """Return log p(y | f)."""

    @abc.abstractmethod
    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        """Differentiate log E p(y | f) by the mean of a Gaussian f."""

    @abc.abstractmethod
    def average_log(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        """Differentiate E log p(y | f) by the mean of a Gaussian f."""


class LogConcave(NonGaussian):
    """One with three derivatives, which Laplace's method needs. Its sites are never clipped."""

    @abc.abstractmethod
    def derivatives(self, y: Floats, f: Floats) -> Derivatives:
        """Differentiate log p(y | f) by f."""

    @abc.abstractmethod
    def third_derivative(self, y: Floats, f: Floats) -> Floats:
        """Return that of log p(y | f)."""

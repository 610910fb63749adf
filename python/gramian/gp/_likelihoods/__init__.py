"""Likelihoods: how an observation y follows from the latent value f, whatever the method.

Under a `Gaussian` one the posterior is conjugate. A method replaces any other by Gaussian `sites`.
Every method of a likelihood is elementwise, and its `mean` and `variance` are those of a normal f.
"""

import abc
from typing import ClassVar, NamedTuple, Self

import numpy as np

from gramian._checks.errors import InputError
from gramian._optimise import Prior
from gramian._runtime.types import Floats, Indices
from gramian._state.records import Fields, Record
from gramian.gp._sklearn.kernels import WhiteNoise

# These suit an f that is a logarithm or a margin, and so has no units.
_FURTHEST_PEAK, _FURTHEST_READING, _FAINTEST_READING = 30.0, 5.0, 1e-6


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

    def for_rows(self, _rows: slice | Indices, /) -> Self:
        """Return that of some rows, which differs only if it has a parameter for each."""
        return self


class Averaged(Likelihood, abc.ABC):
    """What expectation propagation needs."""

    # Whether it has a part like a constant noise, which a regression on `pilot_readings` may learn.
    has_common_noise: ClassVar[bool] = False

    @property
    def prior(self) -> Prior:
        """That of θ, which keeps a shape that few rows can't tell from an extreme."""
        return Prior(np.empty(0), np.empty((0, 0)))

    @abc.abstractmethod
    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        """Differentiate log E p(y | f) by the mean."""

    def least_curvature(self, _y: Floats, _mean: Floats, slope: Floats, /) -> Floats:
        """Return that of a site, whose peak would otherwise lie far beyond any plausible f."""
        return np.abs(slope) / _FURTHEST_PEAK

    def first_guesses(self, _y: Floats, _offsets: Floats, /) -> list[tuple[float, float]]:
        """Return means and variances of f that suit all the rows at once, to start from each."""
        return [(0.0, 1.0)]

    def pilot_readings(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return sites as readings and their variances, none of them far out or very faint."""
        _, slope, curvature = self.log_average(y, mean, variance)
        least = np.maximum(self.least_curvature(y, mean, slope), np.abs(slope) / _FURTHEST_READING)
        total = 1 / np.maximum(np.maximum(curvature, least), _FAINTEST_READING)
        return mean + slope * total, np.maximum(total - variance, 1e-12 * total)


class Response(Likelihood, abc.ABC):
    """That of a regression: what predictions need. Under a log link, y is about exp(f)."""

    has_log_link: ClassVar[bool] = False

    @classmethod
    def check(cls, _y: Floats, /) -> None:
        """Refuse a target that is out of range."""

    @property
    @abc.abstractmethod
    def attributes(self) -> dict[str, float]:
        """What the fitted estimator shows of it."""

    @abc.abstractmethod
    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the mean and variance of y."""

    @abc.abstractmethod
    def log_predictive(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        """Return log E p(y | f)."""

    @abc.abstractmethod
    def cdf(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        """Return the probability of at most y."""

    def below(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        """Return the probability of less than y."""
        return self.cdf(y, mean, variance)

    @abc.abstractmethod
    def quantile(self, q: float, mean: Floats, variance: Floats) -> Floats:
        """Return the least value that y stays at or below with the probability `q`."""


class Propagated(Averaged, Response):
    """That of a regression which has no conjugate posterior."""

    @classmethod
    @abc.abstractmethod
    def starting(cls, y: Floats, noise: float | None, white: WhiteNoise | None) -> Self:
        """Return where a fit to `y` begins, given the user's `noise` or ``WhiteKernel``."""

    @classmethod
    @abc.abstractmethod
    def from_state(cls, state: Record, n_rows: int, /) -> Self:
        """Return the likelihood whose `get_state` gave these fields."""

    @abc.abstractmethod
    def get_state(self) -> Fields:
        """Return the fields that are stored."""

    def log_predictive(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        return self.log_average(y, mean, variance).value

    @classmethod
    def _refuse_noise(cls, noise: float | None, white: WhiteNoise | None, reason: str) -> None:
        if noise or white:
            raise InputError(
                f"With likelihood={cls.name!r}, {reason}. Leave out noise, and any WhiteKernel."
            )


class Link(Averaged):
    """That of a label: what the variational method and sampling need too."""

    @abc.abstractmethod
    def log_density(self, y: Floats, f: Floats) -> Floats:
        """Return log p(y | f)."""

    @abc.abstractmethod
    def average_log(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        """Differentiate E log p(y | f) by the mean."""


class LogConcave(Link):
    """One with three derivatives, which Laplace's method needs. Its sites are never clipped."""

    @abc.abstractmethod
    def derivatives(self, y: Floats, f: Floats) -> Derivatives:
        """Differentiate log p(y | f) by f."""

    @abc.abstractmethod
    def third_derivative(self, y: Floats, f: Floats) -> Floats:
        """Return that of log p(y | f)."""

"""The links: the probability p(z) of a label y = ±1, given its margin z = y f.

All functions work elementwise, and return a logarithm with its derivatives.
"""

import abc
import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from gramian._runtime.types import Floats

# Up to this variance, 12 Gauss-Hermite nodes average a smooth link's logarithm to 10 digits.
_NARROW_VARIANCE = 0.25
_HERMITE_NODES, _HERMITE_WEIGHTS = special.roots_hermitenorm(12)
_HERMITE_WEIGHTS /= _HERMITE_WEIGHTS.sum()


class Expansion(NamedTuple):
    """A function's value, its first derivative, and its second derivative negated."""

    value: Floats
    slope: Floats
    curvature: Floats


class Link(abc.ABC):
    """What EP, the variational method, sampling and prediction need of a link."""

    @abc.abstractmethod
    def log_probability(self, margin: Floats) -> Floats:
        """Return log p(z)."""

    @abc.abstractmethod
    def log_average(self, mean: Floats, variance: Floats) -> Expansion:
        """Expand log E p(z) in the mean of a Gaussian z."""

    @abc.abstractmethod
    def average_log(self, mean: Floats, variance: Floats) -> Expansion:
        """Expand E log p(z) in the mean of a Gaussian z."""


class SmoothLink(Link):
    """A log-concave link with three derivatives, which Laplace's method needs."""

    @abc.abstractmethod
    def expand(self, margin: Floats) -> Expansion:
        """Expand log p(z)."""

    @abc.abstractmethod
    def third_derivative(self, margin: Floats) -> Floats:
        """Return that of log p(z)."""

    def average_log(self, mean: Floats, variance: Floats) -> Expansion:
        # Many rows leave most marginals narrow, and those need a fifth of the nodes.
        mean, variance = np.broadcast_arrays(mean, variance)
        terms, is_narrow = np.empty((3, *mean.shape)), variance <= _NARROW_VARIANCE
        nodes = mean[is_narrow] + np.sqrt(variance[is_narrow]) * _HERMITE_NODES[:, None]
        terms[:, is_narrow] = np.einsum("tnr,n->tr", self.expand(nodes), _HERMITE_WEIGHTS)
        if not is_narrow.all():
            terms[:, ~is_narrow] = self._average_widely(mean[~is_narrow], variance[~is_narrow])
        return Expansion(*terms)

    def _average_widely(self, mean: Floats, variance: Floats) -> Expansion:
        # Gauss-Hermite nodes step over the link's bend once the variance is large. The trapezoid
        # rule in t, with z = 3 sinh t, resolves both the bend and the Gaussian.
        deviation = np.maximum(np.sqrt(variance), 1e-7 * (1 + np.abs(mean)))
        low, high = (np.arcsinh((mean + reach * deviation) / 3) for reach in (-8, 8))
        n_nodes = 16 * math.ceil(2 + np.max(high - low) / 2.5)
        t = np.linspace(low, high, n_nodes)
        nodes = 3 * np.sinh(t)
        weights = np.cosh(t) * np.exp(-0.5 * ((nodes - mean) / deviation) ** 2)
        weights /= weights.sum(axis=0)
        return Expansion(*((weights * term).sum(axis=0) for term in self.expand(nodes)))


@dataclasses.dataclass(frozen=True)
class Probit(SmoothLink):
    """p(z) = Φ(z)."""

    def log_probability(self, margin: Floats) -> Floats:
        return np.asarray(special.log_ndtr(margin))

    def expand(self, margin: Floats) -> Expansion:
        slope = math.sqrt(2 / math.pi) / special.erfcx(-margin / math.sqrt(2))  # φ/Φ
        # The sum cancels far on the wrong side, where the series is exact to rounding.
        series = 1 - np.minimum(margin, -1.0) ** -2
        curvature = np.where(margin < -3e3, series, slope * (margin + slope))
        return Expansion(self.log_probability(margin), slope, curvature)

    def third_derivative(self, margin: Floats) -> Floats:
        _, slope, curvature = self.expand(margin)
        return curvature * (margin + 2 * slope) - slope

    def log_average(self, mean: Floats, variance: Floats) -> Expansion:
        width = np.sqrt(1 + variance)
        value, slope, curvature = self.expand(mean / width)
        return Expansion(value, slope / width, curvature / width**2)


def _logistic_mixture() -> tuple[Floats, Floats]:
    """Return widths λ and log weights w such that the logistic function is Σ w Φ(z/λ).

    A logistic variable is Gaussian with a deviation of twice a Kolmogorov variable. That density,
    2λ Σₖ (-1)ᵏ⁺¹ k² exp(-k²λ²/2), is integrated by the trapezoid rule in log λ.
    """
    widths = np.geomspace(0.42, 11, 32)
    k = np.arange(1.0, 40)[:, None]
    weights = widths**2 * (-((-1) ** k) * k**2 * np.exp(-0.5 * (k * widths) ** 2)).sum(axis=0)
    return widths, np.log(weights / weights.sum())


@dataclasses.dataclass(frozen=True)
class Logistic(SmoothLink):
    """p(z) = 1 / (1 + exp(-z))."""

    _widths, _log_weights = _logistic_mixture()

    def log_probability(self, margin: Floats) -> Floats:
        return np.asarray(special.log_expit(margin))

    def expand(self, margin: Floats) -> Expansion:
        slope = special.expit(-margin)
        return Expansion(self.log_probability(margin), slope, slope * special.expit(margin))

    def third_derivative(self, margin: Floats) -> Floats:
        return self.expand(margin).curvature * np.tanh(margin / 2)

    def log_average(self, mean: Floats, variance: Floats) -> Expansion:
        # A finite mixture lacks the exponential tail. As p(z) = exp(z) p(-z), the average Z obeys
        # Z(m, v) = exp(m + v/2) Z(-m - v, v), which keeps the relative error small there too.
        is_reflected = mean < -variance / 2
        centre = np.where(is_reflected, -mean - variance, mean)
        widths = np.sqrt(variance[..., None] + self._widths**2)
        parts = Probit().expand(centre[..., None] / widths)
        logs = parts.value + self._log_weights
        largest = logs.max(axis=-1)
        shares = np.exp(logs - largest[..., None])
        total = shares.sum(axis=-1)
        shares /= total[..., None]
        value = largest + np.log(total)
        slopes = parts.slope / widths
        slope = (shares * slopes).sum(axis=-1)
        curvatures = parts.curvature / widths**2 - (slopes - slope[..., None]) ** 2
        return Expansion(
            np.where(is_reflected, value + mean + variance / 2, value),
            np.where(is_reflected, 1 - slope, slope),
            (shares * curvatures).sum(axis=-1),
        )


@dataclasses.dataclass(frozen=True)
class Threshold(Link):
    """p(z) is `label_noise` below 0, and 1 - `label_noise` above. It is not log-concave."""

    label_noise: float

    def log_probability(self, margin: Floats) -> Floats:
        return np.where(margin > 0, math.log1p(-self.label_noise), math.log(self.label_noise))

    def log_average(self, mean: Floats, variance: Floats) -> Expansion:
        step = _average_step(mean, variance)
        height = 1 - 2 * self.label_noise
        average = self.label_noise + height * step.value
        slope = height * step.slope / average
        return Expansion(np.log(average), slope, slope**2 + height * step.curvature / average)

    def average_log(self, mean: Floats, variance: Floats) -> Expansion:
        step = _average_step(mean, variance)
        floor = math.log(self.label_noise)
        height = math.log1p(-self.label_noise) - floor
        return Expansion(floor + height * step.value, height * step.slope, height * step.curvature)


def _average_step(mean: Floats, variance: Floats) -> Expansion:
    """Expand the probability that a Gaussian is positive."""
    deviation = np.sqrt(np.maximum(variance, 1e-200))
    z = np.clip(mean / deviation, -40, 40)
    slope = np.exp(-0.5 * z**2) / (math.sqrt(2 * math.pi) * deviation)
    return Expansion(special.ndtr(z), slope, slope * z / deviation)

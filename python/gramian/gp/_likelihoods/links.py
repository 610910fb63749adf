"""The likelihoods of a label y = ±1, each of which is a link p(z) of the margin z = y f."""

import abc
import dataclasses
import math

import numpy as np
from scipy import special

from gramian._runtime.types import Floats
from gramian.gp._likelihoods import Derivatives, Link, LogConcave

# Up to this variance, 12 Gauss-Hermite nodes average a smooth link's logarithm to 10 digits.
_NARROW_VARIANCE = 0.25
_HERMITE_NODES, _HERMITE_WEIGHTS = special.roots_hermitenorm(12)
_HERMITE_WEIGHTS /= _HERMITE_WEIGHTS.sum()


class SmoothLink(LogConcave):
    """A link whose logarithm is averaged by quadrature."""

    def average_log(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        # Many rows leave most marginals narrow, and those need a fifth of the nodes.
        mean, variance = np.broadcast_arrays(y * mean, variance)
        terms, is_narrow = np.empty((3, *mean.shape)), variance <= _NARROW_VARIANCE
        nodes = mean[is_narrow] + np.sqrt(variance[is_narrow]) * _HERMITE_NODES[:, None]
        terms[:, is_narrow] = np.einsum("tnr,n->tr", self._of_margin(nodes), _HERMITE_WEIGHTS)
        if not is_narrow.all():
            terms[:, ~is_narrow] = self._average_widely(mean[~is_narrow], variance[~is_narrow])
        return Derivatives(terms[0], y * terms[1], terms[2])

    def derivatives(self, y: Floats, f: Floats) -> Derivatives:
        value, slope, curvature = self._of_margin(y * f)
        return Derivatives(value, y * slope, curvature)

    @abc.abstractmethod
    def _of_margin(self, margin: Floats) -> Derivatives:
        """Differentiate log p(z) by z."""

    def _average_widely(self, mean: Floats, variance: Floats) -> Derivatives:
        # Gauss-Hermite nodes step over the link's bend once the variance is large. The trapezoid
        # rule in t, with z = 3 sinh t, resolves both the bend and the Gaussian.
        deviation = np.maximum(np.sqrt(variance), 1e-7 * (1 + np.abs(mean)))
        low, high = (np.arcsinh((mean + distance * deviation) / 3) for distance in (-8, 8))
        n_nodes = 16 * math.ceil(2 + np.max(high - low) / 2.5)
        t = np.linspace(low, high, n_nodes)
        nodes = 3 * np.sinh(t)
        weights = np.cosh(t) * np.exp(-0.5 * ((nodes - mean) / deviation) ** 2)
        weights /= weights.sum(axis=0)
        return Derivatives(*((weights * term).sum(axis=0) for term in self._of_margin(nodes)))


@dataclasses.dataclass(frozen=True)
class Probit(SmoothLink):
    """p(z) = Φ(z)."""

    name = "probit"

    def log_density(self, y: Floats, f: Floats) -> Floats:
        return np.asarray(special.log_ndtr(y * f))

    def _of_margin(self, margin: Floats) -> Derivatives:
        slope = math.sqrt(2 / math.pi) / special.erfcx(-margin / math.sqrt(2))  # φ/Φ
        # The sum cancels far on the wrong side, where the series is exact to rounding.
        series = 1 - np.minimum(margin, -1.0) ** -2
        curvature = np.where(margin < -3e3, series, slope * (margin + slope))
        return Derivatives(special.log_ndtr(margin), slope, curvature)

    def third_derivative(self, y: Floats, f: Floats) -> Floats:
        _, slope, curvature = self.derivatives(y, f)
        return curvature * (f + 2 * slope) - slope

    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        width = np.sqrt(1 + variance)
        value, slope, curvature = self.derivatives(y, mean / width)
        return Derivatives(value, slope / width, curvature / width**2)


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

    name = "logistic"
    _widths, _log_weights = _logistic_mixture()

    def log_density(self, y: Floats, f: Floats) -> Floats:
        return np.asarray(special.log_expit(y * f))

    def _of_margin(self, margin: Floats) -> Derivatives:
        slope = special.expit(-margin)
        return Derivatives(special.log_expit(margin), slope, slope * special.expit(margin))

    def third_derivative(self, y: Floats, f: Floats) -> Floats:
        return y * self.derivatives(y, f).curvature * np.tanh(y * f / 2)

    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        # A finite mixture lacks the exponential tail. As p(z) = exp(z) p(-z), the average Z obeys
        # Z(m, v) = exp(m + v/2) Z(-m - v, v), which keeps the relative error small there too.
        mean = y * mean
        is_reflected = mean < -variance / 2
        centre = np.where(is_reflected, -mean - variance, mean)
        widths = np.sqrt(variance[..., None] + self._widths**2)
        parts = Probit()._of_margin(centre[..., None] / widths)
        logs = parts.value + self._log_weights
        largest = logs.max(axis=-1)
        shares = np.exp(logs - largest[..., None])
        total = shares.sum(axis=-1)
        shares /= total[..., None]
        value = largest + np.log(total)
        slopes = parts.slope / widths
        slope = (shares * slopes).sum(axis=-1)
        curvatures = parts.curvature / widths**2 - (slopes - slope[..., None]) ** 2
        return Derivatives(
            np.where(is_reflected, value + mean + variance / 2, value),
            y * np.where(is_reflected, 1 - slope, slope),
            (shares * curvatures).sum(axis=-1),
        )


@dataclasses.dataclass(frozen=True)
class Threshold(Link):
    """p(z) is `label_noise` below 0, and 1 - `label_noise` above. It is not log-concave."""

    name = "threshold"

    label_noise: float

    def log_density(self, y: Floats, f: Floats) -> Floats:
        return np.where(y * f > 0, math.log1p(-self.label_noise), math.log(self.label_noise))

    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        step = _average_step(y, mean, variance)
        height = 1 - 2 * self.label_noise
        average = self.label_noise + height * step.value
        slope = height * step.slope / average
        return Derivatives(np.log(average), slope, slope**2 + height * step.curvature / average)

    def average_log(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        step = _average_step(y, mean, variance)
        floor = math.log(self.label_noise)
        height = math.log1p(-self.label_noise) - floor
        return Derivatives(
            floor + height * step.value, height * step.slope, height * step.curvature
        )


def _average_step(y: Floats, mean: Floats, variance: Floats) -> Derivatives:
    """Differentiate the probability that a Gaussian has the sign y."""
    deviation = np.sqrt(np.maximum(variance, 1e-200))
    z = np.clip(y * mean / deviation, -40, 40)
    slope = np.exp(-0.5 * z**2) / (math.sqrt(2 * math.pi) * deviation)
    return Derivatives(special.ndtr(z), y * slope, slope * z / deviation)


def make_link(name: str, label_noise: float) -> Link:
    """Return the link of this name."""
    return {link.name: link for link in (Probit(), Logistic(), Threshold(label_noise))}[name]


def log_probabilities(link: Link, means: Floats, variance: Floats) -> Floats:
    """Return those of -1 and +1, under equal mixtures of Gaussians with a row of `means` each."""
    # Every link is symmetric. The rarer label is computed, as it has digits to lose.
    rarer = link.log_average(np.ones(1), -np.abs(means), variance[:, None]).value
    likelier = np.log1p(-np.exp(rarer))
    logs = np.where([means > 0, means <= 0], rarer, likelier)
    return np.asarray(special.logsumexp(logs, axis=2).T - math.log(means.shape[1]))

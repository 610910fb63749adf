"""The likelihoods y = f + ε in which ε is normal, but its variance r is itself uncertain.

For a normal f, y is then a mixture of normal densities with the variances v + r. The mixture is
summed by the trapezoid rule in log r.
"""

from __future__ import annotations

import abc
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from gramian._checks.errors import InputError
from gramian._optimise import Prior
from gramian._runtime.types import Floats, Indices
from gramian._state.records import Fields, Record
from gramian.gp._likelihoods import Derivatives, Propagated
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._likelihoods.quadrature import REACH, LogLinked, normalised
from gramian.gp._sklearn.kernels import WhiteNoise

_N_NODES, _N_HALVINGS = 48, 36
_LOG_TAIL = 22.0  # A density that has fallen this far counts as 0.
# Beyond its shoulders a mixture is not log-concave, and would ask for a negative curvature. A site
# keeps this share of that which would put its peak at y.
_LEAST_CURVATURE = 0.25
_NOISE_FLOOR, _TIED_NOISE_FLOOR = 1e-10, 0.2  # of the targets' variance
_OUTLYING, _GULF = 3.0, 10.0  # in deviations, and as a ratio of distances
_USUAL_DF, _PRIOR_WIDTH = 5.0, 2.0
_EXCESS_DFS = (0.1, 100.0)  # above 2, so that y has a variance


class ScaleMixture(Propagated):
    """What follows from the distribution of r."""

    has_common_noise = True

    @property
    @abc.abstractmethod
    def _mean_noise(self) -> Floats | float:
        """E r."""

    @abc.abstractmethod
    def _components(self, squares: Floats) -> tuple[Floats, Floats]:
        """Return values of r and their log weights, which reach errors with these `squares`."""

    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        errors = y - mean
        noises, log_weights = self._components(errors**2)
        precisions = 1 / (variance + noises)
        logs = log_weights + (np.log(precisions / (2 * np.pi)) - errors**2 * precisions) / 2
        value, shares = normalised(logs)
        precision = np.sum(shares * precisions, axis=0)
        scatter = np.sum(shares * (errors * (precisions - precision)) ** 2, axis=0)
        return Derivatives(value, errors * precision, precision - scatter)

    def least_curvature(self, y: Floats, mean: Floats, slope: Floats, /) -> Floats:
        return _LEAST_CURVATURE * slope / np.where(y == mean, 1, y - mean)

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return mean, variance + self._mean_noise

    def cdf(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        noises, log_weights = self._components(np.zeros_like(mean))
        each = special.ndtr((y - mean) / np.sqrt(variance + noises))
        return np.asarray(np.sum(normalised(log_weights)[1] * each, axis=0))

    def quantile(self, q: float, mean: Floats, variance: Floats) -> Floats:
        # It is that of one normal, whose deviation lies between the components'.
        noises, log_weights = self._components(np.zeros_like(mean))
        deviations, weights = np.sqrt(variance + noises), normalised(log_weights)[1]
        low, high, tail = deviations.min(axis=0), deviations.max(axis=0), min(q, 1 - q)
        for _ in range(_N_HALVINGS):
            middle = np.sqrt(low) * np.sqrt(high)
            tails = special.ndtr(special.ndtri(tail) * middle / deviations)
            is_short = np.sum(weights * tails, axis=0) > tail
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return np.asarray(mean + special.ndtri(q) * high)


@dataclass(frozen=True)
class StudentT(ScaleMixture):
    """ε is Student's t: r is the `core`'s noise over a χ² variable per degree of freedom."""

    name = "student_t"

    core: Gaussian
    df: float = _USUAL_DF

    @classmethod
    def starting(cls, y: Floats, noise: float | None, white: WhiteNoise | None) -> Self:
        core = Gaussian.starting(noise, white, _robust_variance(y))
        if not core.noise:
            raise InputError(
                "With likelihood='student_t', noise is the square of the t distribution's scale, "
                "and must be above 0. Leave it out, and it is learned."
            )
        if core.noise_bounds and not white:
            low, high = max(core.noise_bounds[0], _least_noise(y)), core.noise_bounds[1]
            core = Gaussian(max(core.noise, low), (low, high))
        return cls(core)

    @classmethod
    def from_state(cls, state: Record, _n_rows: int, /) -> Self:
        core, df = Gaussian.from_state(state), state.number("df")
        state.require(core.noise > 0, "noise", "above 0")
        state.require(df > 2, "df", "above 2")
        return cls(core, df)

    def get_state(self) -> Fields:
        return self.core.get_state() | {"df": self.df}

    @property
    def theta(self) -> Floats:
        return np.append(self.core.theta, math.log(self.df - 2))

    @property
    def bounds(self) -> Floats:
        return np.vstack([self.core.bounds, np.log(_EXCESS_DFS)])

    @property
    def prior(self) -> Prior:
        precisions = np.append(np.zeros_like(self.core.theta), _PRIOR_WIDTH**-2)
        return Prior(replace(self, df=_USUAL_DF).theta, np.diag(precisions))

    def at(self, theta: Floats, /) -> Self:
        return replace(self, core=self.core.at(theta[:-1]), df=2 + math.exp(theta[-1]))

    @property
    def attributes(self) -> dict[str, float]:
        return {"noise_": self.core.noise, "df_": self.df}

    def first_guesses(self, y: Floats, _offsets: Floats, /) -> list[tuple[float, float]]:
        # Values far from the median may be outliers, or else a peak of f, if no gulf parts them.
        median = float(np.median(y))
        distances = np.sort(np.abs(y - median))[len(y) // 2 :]
        is_last = np.append((distances[1:] > _GULF * distances[:-1]) & (distances[:-1] > 0), True)
        return [(median, 0.0), (median, float(distances[is_last.argmax()] / _OUTLYING) ** 2)]

    def pilot_readings(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        # A row that lies far out is drawn in, and gets its excess as a variance of its own.
        limit = _OUTLYING * np.sqrt(self.core.noise + variance)
        excess = np.clip((y - mean) ** 2 - limit**2, 0, (100 * limit) ** 2)
        return np.clip(y, mean - 2 * limit, mean + 2 * limit), excess

    @property
    def _mean_noise(self) -> float:
        return self.core.noise * self.df / (self.df - 2)

    def _components(self, squares: Floats) -> tuple[Floats, Floats]:
        # u = log(noise / r) has the density aᵃ exp(a (u − eᵘ)) / Γ(a), with a = df / 2.
        a = self.df / 2
        fall = _LOG_TAIL / a
        low = -fall - min(1, math.sqrt(2 * fall)) - np.log1p(squares / (self.df * self.core.noise))
        u, step = np.linspace(low, math.log1p(fall + math.sqrt(2 * fall)), _N_NODES, retstep=True)
        divisors, constant = np.exp(u), a * math.log(a) - math.lgamma(a)
        return self.core.noise / divisors, a * (u - divisors) + (constant + np.log(step))


@dataclass(frozen=True, eq=False)
class Heteroscedastic(ScaleMixture):
    """log r is a second process, which has this mean and variance at each row."""

    name = "heteroscedastic"

    log_mean: Floats
    log_variance: Floats

    @classmethod
    def starting(cls, y: Floats, noise: float | None, white: WhiteNoise | None) -> Self:
        cls._refuse_noise(noise, white, "the noise is learned, and known variances go to fit")
        return cls(np.full(len(y), math.log(_robust_variance(y))), np.zeros(len(y)))

    @classmethod
    def from_state(cls, state: Record, n_rows: int, /) -> Self:
        return cls(state.floats("log_mean", (n_rows,)), state.floats("log_variance", (n_rows,), 0))

    def get_state(self) -> Fields:
        return {"log_mean": self.log_mean, "log_variance": self.log_variance}

    def for_rows(self, rows: slice | Indices, /) -> Self:
        return type(self)(self.log_mean[rows], self.log_variance[rows])

    @property
    def attributes(self) -> dict[str, float]:
        return {"noise_": math.exp(np.median(self.log_mean))}

    def pilot_readings(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        del mean, variance
        return y, _noise(self.log_mean)

    @property
    def _mean_noise(self) -> Floats:
        return np.exp(self.log_mean + self.log_variance / 2)

    def _components(self, squares: Floats) -> tuple[Floats, Floats]:
        deviation = np.sqrt(np.maximum(self.log_variance, 1e-12))
        rise = _greatest_rise(squares, self.log_mean, deviation**2) / deviation
        z, step = np.linspace(-REACH, REACH + rise, _N_NODES, retstep=True)
        return _noise(self.log_mean + deviation * z), np.log(step / math.tau**0.5) - z**2 / 2


@dataclass(frozen=True, eq=False)
class Residual(LogLinked):
    """That of the second process: y is normal about 0, with the variance `blur` + exp(f).

    Where the blur explains every y, nothing would keep f from falling for ever. So its density
    has the further factor exp(−`floor` / (2 exp f)).
    """

    name = "residual"

    blur: Floats
    floor: float

    @classmethod
    def of(cls, targets: Floats, blur: Floats) -> Self:
        """Return that of errors in predicting these `targets`."""
        return cls(blur, _least_noise(targets))

    def for_rows(self, rows: slice | Indices, /) -> Self:
        return replace(self, blur=self.blur[rows])

    def first_guesses(self, y: Floats, _offsets: Floats, /) -> list[tuple[float, float]]:
        logs = np.log(y**2 + self.floor)  # of which chance alone gives this mean and variance
        return [(float(logs.mean()) + 1.27, max(float(logs.var()) - math.pi**2 / 2, 1.0))]

    def least_curvature(self, _y: Floats, mean: Floats, _slope: Floats, /) -> Floats:
        share = _noise(mean) / (self.blur + _noise(mean))
        return _LEAST_CURVATURE * share / 2  # with which a y of 0 puts the peak 4 below the mean

    def _derivatives(self, y: Floats, f: Floats) -> Derivatives:
        noise = _noise(f)
        total = self.blur + noise
        misfit, share = y**2 / total, noise / total
        wall = self.floor / noise
        value, slope = -(misfit + np.log(total) + wall) / 2, (share * (misfit - 1) + wall) / 2
        return Derivatives(value, slope, (share**2 * misfit + wall) / 2)

    def _constant(self, y: Floats) -> float:
        del y
        return -math.log(math.tau) / 2

    def _near_mode(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        return mean + _greatest_rise(y**2, np.log(self.blur + _noise(mean)), variance)


def _robust_variance(y: Floats) -> float:
    """Return the variance that the middle of `y` suggests, or else any in its units."""
    deviation = np.median(np.abs(y - np.median(y))) / special.ndtri(0.75)
    return float(deviation**2 or y.var() or np.mean(y**2) or 1.0)


def _least_noise(y: Floats) -> float:
    """Return a floor for r. Ties, as of many zeros, would raise the likelihood without limit."""
    tied = (np.unique(y, return_counts=True)[1].max() - 1) / len(y)
    return float((_NOISE_FLOOR + _TIED_NOISE_FLOOR * tied**2) * _robust_variance(y))


def _greatest_rise(squares: Floats, mean: Floats, variance: Floats) -> Floats:
    """Bound how far an error with this square can raise the mode of a normal log r."""
    return np.log1p(variance * squares / _noise(mean) / 2)


def _noise(logarithm: Floats) -> Floats:
    return np.exp(np.clip(logarithm, -600, 600))

"""The likelihoods of a count, whose mean is μ = exp(f) and whose variance is μ + αμ²."""

from __future__ import annotations

import abc
import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from gramian._checks.arrays import check_rows
from gramian._checks.errors import InputError
from gramian._optimise import Prior
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian.gp._likelihoods import Derivatives, Propagated
from gramian.gp._likelihoods.quadrature import REACH, LogLinked, stretched_nodes
from gramian.gp._sklearn.kernels import WhiteNoise

_LARGEST_LOGARITHM = 300.0  # of a mean whose square is finite
_DISPERSIONS, _USUAL_DISPERSION, _PRIOR_WIDTH = (1e-6, 1e3), 0.1, 2.5


class Counts(LogLinked, Propagated):
    """What follows from a count's density and its distribution function."""

    has_log_link = True
    _largest: ClassVar[float]  # count, whose site still has a few digits

    dispersion: float  # α

    @classmethod
    def check(cls, y: Floats, /) -> None:
        demand = (
            f"With likelihood={cls.name!r}, y must hold whole numbers from 0 to {cls._largest:g}"
        )
        advice = (
            "For a rate, pass the count as y and its divisor as exposure=... For a positive "
            "amount, use likelihood='lognormal'."
        )
        check_rows(y, (y >= 0) & (y <= cls._largest) & (y == np.floor(y)), demand, advice)

    @classmethod
    def starting(cls, y: Floats, noise: float | None, white: WhiteNoise | None) -> Self:
        cls._refuse_noise(noise, white, "a count's variance follows from its mean")
        if not y.any():
            raise InputError("Every count in y is 0, so no rate fits best. Add rows with events.")
        return cls()

    def first_guesses(self, y: Floats, offsets: Floats, /) -> list[tuple[float, float]]:
        variance = float(np.var(np.log(y + 0.5) - offsets)) + 0.1
        return [(math.log(y.sum()) - float(special.logsumexp(offsets)) - variance / 2, variance)]

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        expected = np.exp(mean + variance / 2)
        relative = np.expm1(variance + math.log1p(self.dispersion))
        return expected, expected + expected**2 * relative

    def cdf(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        deviation = np.sqrt(np.maximum(variance, 1e-14))
        low, high = mean - REACH * deviation, mean + REACH * deviation
        # Given f, it is a smooth step down.
        step, width = np.log1p(y), np.sqrt(np.minimum(1 / (y + 1) + self.dispersion, 1))
        finest = width.clip(deviation / 1000, deviation)
        f, weights = stretched_nodes(step.clip(low, high), finest, low, high)
        weights *= np.exp(-(((f - mean) / deviation) ** 2) / 2)
        return np.asarray(np.average(self._cdf(y, _exp(f)), axis=0, weights=weights))

    def below(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        return (y > 0) * self.cdf(np.maximum(y - 1, 0), mean, variance)

    def quantile(self, q: float, mean: Floats, variance: Floats) -> Floats:
        low, high = self._bracket(q, mean, variance)
        while len(rows := np.flatnonzero(high - low > np.maximum(1, 1e-12 * high))):
            middle = np.floor((low[rows] + high[rows]) / 2)
            is_enough = self.cdf(middle, mean[rows], variance[rows]) >= q
            high[rows[is_enough]], low[rows[~is_enough]] = middle[is_enough], middle[~is_enough]
        return high

    @abc.abstractmethod
    def _cdf(self, y: Floats, expected: Floats) -> Floats:
        """Return the probability of at most y, for this μ."""

    def _near_mode(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        weight = variance / (variance + 1 / (y + 0.5) + self.dispersion)
        return mean + weight * (np.log(y + 0.5) - mean)

    def _bracket(self, q: float, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return counts below the quantile and not below it, by Cantelli's and Markov's bounds."""
        tail, odds = (1 - q) / 2, q / (1 - q)
        by_markov = _exp(mean - special.ndtri(tail) * np.sqrt(variance)) / tail
        with np.errstate(over="ignore", invalid="ignore"):
            expected, spread = self.moments(mean, variance)
            low, high = expected - np.sqrt(spread / odds), expected + np.sqrt(spread * odds)
        return np.floor(np.fmax(low, 0)) - 1, np.ceil(np.fmin(high, by_markov))


@dataclass(frozen=True)
class Poisson(Counts):
    """p(y) = μʸ exp(−μ) / y!."""

    name = "poisson"
    _largest = 1e9
    dispersion = 0.0

    @classmethod
    def from_state(cls, _state: Record, _n_rows: int, /) -> Self:
        return cls()

    def get_state(self) -> Fields:
        return {}

    @property
    def attributes(self) -> dict[str, float]:
        return {"noise_": 0.0}

    def _derivatives(self, y: Floats, f: Floats) -> Derivatives:
        expected = _exp(f)
        return Derivatives(y * f - expected, y - expected, expected)

    def _constant(self, y: Floats) -> Floats:
        return -special.gammaln(y + 1)

    def _cdf(self, y: Floats, expected: Floats) -> Floats:
        return special.gammaincc(y + 1, expected)


@dataclass(frozen=True)
class NegativeBinomial(Counts):
    """A Poisson whose mean is μ times a gamma variable of mean 1 and variance `dispersion`."""

    name = "negative_binomial"
    has_common_noise = True
    _largest = 1e12

    dispersion: float = _USUAL_DISPERSION

    @classmethod
    def from_state(cls, state: Record, _n_rows: int, /) -> Self:
        return cls(state.number("dispersion", low=_DISPERSIONS[0] / 2))

    def get_state(self) -> Fields:
        return {"dispersion": self.dispersion}

    @property
    def theta(self) -> Floats:
        return np.log([self.dispersion])

    @property
    def bounds(self) -> Floats:
        return np.log([_DISPERSIONS])

    @property
    def prior(self) -> Prior:
        return Prior(np.log([_USUAL_DISPERSION]), np.diag([_PRIOR_WIDTH**-2]))

    def at(self, theta: Floats, /) -> Self:
        return replace(self, dispersion=math.exp(theta[0]))

    @property
    def attributes(self) -> dict[str, float]:
        return {"noise_": 0.0, "dispersion_": self.dispersion}

    def pilot_readings(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        # A Poisson's, whose logarithm has a noise with the same mean and variance as the gamma's.
        noise = math.log1p(self.dispersion)
        values, variances = Poisson().pilot_readings(y, mean - noise / 2, variance + noise)
        return values + noise / 2, variances

    def _derivatives(self, y: Floats, f: Floats) -> Derivatives:
        odds = _exp(f + math.log(self.dispersion))
        rest, size = 1 / (1 + odds), 1 / self.dispersion
        value = -y * np.log1p(1 / odds) - size * np.log1p(odds)
        return Derivatives(value, (y - size * odds) * rest, (y + size) * odds * rest**2)

    def _constant(self, y: Floats) -> Floats:
        size = 1 / self.dispersion
        return np.asarray(-special.betaln(y + 1, size) - np.log(y + size))

    def _cdf(self, y: Floats, expected: Floats) -> Floats:
        share = 1 / (1 + self.dispersion * expected)
        return np.asarray(special.betainc(1 / self.dispersion, y + 1, share), np.float64)


def _exp(f: Floats) -> Floats:
    return np.exp(np.clip(f, -_LARGEST_LOGARITHM, _LARGEST_LOGARITHM))

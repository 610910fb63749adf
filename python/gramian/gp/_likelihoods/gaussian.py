"""The likelihoods with a conjugate posterior: y = f + ε, and log y = f + ε, for a normal ε."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from gramian._checks.arrays import check_rows
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record, describe_interval
from gramian.gp._likelihoods import Response
from gramian.gp._observations import Observations
from gramian.gp._sklearn.kernels import WhiteNoise

# A learned noise, as shares of the variance that the trend leaves unexplained.
_NOISE_START, _NOISE_BOUNDS = 0.1, (1e-8, 10.0)


@dataclass(frozen=True)
class Gaussian(Response):
    """ε has the variance `noise`, which is free if it has bounds, plus each row's known one."""

    name = "gaussian"

    noise: float
    noise_bounds: tuple[float, float] | None = None

    @classmethod
    def starting(cls, noise: float | None, white: WhiteNoise | None, variance: float) -> Self:
        """Complete the user's `noise` or ``WhiteKernel``, for targets of this `variance`."""
        low, high = (share * variance for share in _NOISE_BOUNDS)
        if white is None:
            return cls(_NOISE_START * variance, (low, high)) if noise is None else cls(float(noise))
        if noise is not None:
            raise ValueError(
                f"The noise is given twice: as noise={noise!r}, and by the kernel's WhiteKernel. "
                "Remove one of them."
            )
        level = float(white.level)
        if white.bounds is None or level == 0:
            return cls(level)
        floor, ceiling = white.bounds  # The search needs a finite logarithm at both ends.
        return cls(
            level, (floor or min(low, level), ceiling if ceiling < np.inf else max(high, level))
        )

    @classmethod
    def from_state(cls, state: Record) -> Self:
        """Return the likelihood whose `get_state` gave these fields."""
        noise, bounds = state.number("noise", low=0), state.interval("noise_bounds")
        state.require(noise or not bounds, "noise", "above 0 if it has bounds")
        return cls(noise, bounds)

    def get_state(self) -> Fields:
        """Return the fields that are stored."""
        return {"noise": self.noise, "noise_bounds": describe_interval(self.noise_bounds)}

    @property
    def is_learned(self) -> bool:
        return self.noise_bounds is not None

    @property
    def theta(self) -> Floats:
        return np.log([self.noise] if self.is_learned else [])

    @property
    def bounds(self) -> Floats:
        return np.log(self.noise_bounds or []).reshape(-1, 2)

    def at(self, theta: Floats, /) -> Self:
        return replace(self, noise=float(np.exp(theta[0]))) if self.is_learned else self

    def variances(self, data: Observations, jitter: float = 0.0) -> Floats:
        """Return that of each row's ε."""
        return data.variances(self.noise, jitter)

    @property
    def attributes(self) -> dict[str, float]:
        return {"noise_": self.noise}

    @classmethod
    def to_latent(cls, y: Floats) -> Floats:
        """Return f + ε."""
        return y

    @classmethod
    def from_latent(cls, values: Floats) -> Floats:
        """Return the y of these values of f + ε."""
        return values

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return mean, variance + self.noise

    def log_predictive(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        total = np.maximum(variance + self.noise, np.finfo(np.float64).tiny)
        with np.errstate(over="ignore"):
            return -((y - mean) ** 2 / total + np.log(2 * np.pi * total)) / 2

    def cdf(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        total = np.maximum(variance + self.noise, np.finfo(np.float64).tiny)
        return special.ndtr((self.to_latent(y) - mean) / np.sqrt(total))

    def quantile(self, q: float, mean: Floats, variance: Floats) -> Floats:
        return self.from_latent(mean + special.ndtri(q) * np.sqrt(variance + self.noise))


class LogNormal(Gaussian):
    """log y is Gaussian, so exp(f) is the median of y."""

    name = "lognormal"
    has_log_link = True

    @classmethod
    def check(cls, y: Floats, /) -> None:
        advice = "Drop such rows or, if y holds counts, use likelihood='negative_binomial'."
        check_rows(y, y > 0, "With likelihood='lognormal', y must be above 0", advice)

    @classmethod
    def to_latent(cls, y: Floats) -> Floats:
        return np.log(y)

    @classmethod
    def from_latent(cls, values: Floats) -> Floats:
        return np.exp(values)

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        expected = np.exp(mean + (variance + self.noise) / 2)
        return expected, expected**2 * np.expm1(variance + self.noise)

    def log_predictive(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        return super().log_predictive(np.log(y), mean, variance) - np.log(y)

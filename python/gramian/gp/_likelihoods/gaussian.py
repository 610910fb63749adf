"""The Gaussian likelihood, y = f + ε."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gramian._runtime.types import Floats
from gramian.gp._likelihoods import Likelihood
from gramian.gp._observations import Observations
from gramian.gp._sklearn_kernels import WhiteNoise

# A learned noise, as shares of the variance that the trend leaves unexplained.
_NOISE_START, _NOISE_BOUNDS = 0.1, (1e-8, 10.0)


@dataclass(frozen=True)
class Gaussian(Likelihood):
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

    def log_predictive(
        self, data: Observations, means: Floats, variances: Floats, jitter: float = 0.0
    ) -> Floats:
        """Return the log density of each target, if f has these `means` and `variances`."""
        total = np.maximum(variances + self.variances(data, jitter), np.finfo(np.float64).tiny)
        with np.errstate(over="ignore"):
            misfits = (data.Y - means) ** 2 / total[:, np.newaxis]
        return -(misfits + np.log(2 * np.pi * total)[:, np.newaxis]) / 2

"""What a regressor's parameters ask of one target: all that decides the meaning of θ."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

from gramian._state.records import Fields, Record, describe_interval
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._sklearn.kernels import WhiteNoise, convert_kernel
from gramian.kernels import Kernel
from gramian.kernels._state import describe_kernel, restore_kernel


class Request(NamedTuple):
    """The user's kernel, with any ``WhiteKernel`` taken out of it, and noise."""

    kernel: Kernel | None
    white: WhiteNoise | None
    noise: float | None
    optimize: bool
    n_features: int

    @classmethod
    def of(cls, kernel: Any, noise: float | None, n_features: int, *, optimize: bool) -> Self:
        """Read the parameters, whose kernel may be scikit-learn's."""
        ours, white = convert_kernel(kernel, n_features)
        return cls(ours, white, noise, optimize, n_features)

    @classmethod
    def from_state(cls, state: Record, n_features: int) -> Self:
        kernel = restore_kernel(state.record("kernel")) if state.has("kernel") else None
        white = None
        if state.has("white_noise"):
            fields = state.record("white_noise")
            white = WhiteNoise(fields.number("level", low=0), fields.interval("bounds"))
        noise = state.number("noise", low=0) if state.has("noise") else None
        return cls(kernel, white, noise, state.boolean("optimize"), n_features)

    def get_state(self) -> Fields:
        kernel, white = self.kernel, self.white
        return {
            "kernel": kernel and describe_kernel(kernel),
            "white_noise": white
            and {"level": float(white.level), "bounds": describe_interval(white.bounds)},
            "noise": None if self.noise is None else float(self.noise),
            "optimize": self.optimize,
        }

    @property
    def leaves_noise_open(self) -> bool:
        return self.noise is None and self.white is None

    @property
    def learns_noise(self) -> bool:
        return self.optimize and self.likelihood(1.0).is_learned

    @property
    def is_scale_free(self) -> bool:
        """Whether it leaves the sizes of the signal and the noise to the data."""
        leaves = self.kernel._leaves() if self.kernel else []
        holds_amplitude = any(k._has_amplitude() and (k.fixed or k.bounds) for k in leaves)
        return not (self.noise or self.white or holds_amplitude)

    def likelihood(self, variance: float) -> Gaussian:
        """Return where the noise starts, for targets of this `variance`."""
        return Gaussian.starting(self.noise, self.white, variance)

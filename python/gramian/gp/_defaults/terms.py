"""The terms from which a default kernel is summed, each with a prior that the data alone set."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gramian._runtime.types import Floats
from gramian.gp._defaults.candidates import FREE, Candidate
from gramian.kernels import RBF, Kernel, Matern, Periodic, Sum
from gramian.kernels._theta import get_theta

# In deviations of the column: how long a season keeps its shape, and a trend its slope.
_MEMORY, _BREADTH = 5.0, 10.0
_FLAT, _LEAST_CYCLES_KEPT = 30.0, 2.0  # beyond these, a season is just one more smooth term
_PERIOD_PRICE = 3.0  # in log likelihood, for having been picked among many


@dataclass(frozen=True, eq=False)
class Terms:
    """Those for columns of these `spreads`, and a signal of this `variance`."""

    spreads: Floats
    variance: float

    def broad(self, nu: float) -> Candidate:
        """Return a Matérn over all columns, which is about as broad as the data."""
        lengths = self.spreads * math.sqrt(len(self.spreads))
        return Candidate.of(self.variance / 2 * Matern(lengths, nu))

    def joint(self, start: Kernel, spread: float = FREE) -> Candidate:
        """Return a Matérn over all columns, with a broad one's prior wherever it may `start`."""
        # Under a threshold link, it has no amplitude.
        broad = self.broad(nu=2.5).kernel._leaves()[-len(start._leaves()) :]
        return replace(Candidate.of(start._with_leaves(iter(broad)), spread), kernel=start)

    def season(self, column: int, period: float) -> Candidate:
        """Return a cycle along one column, whose shape may change slowly."""
        dims = None if len(self.spreads) == 1 else [column]
        shape = Periodic(1.0, period, active_dims=dims)
        change = Matern(_MEMORY * self.spreads[column], nu=1.5, active_dims=dims)
        season = Candidate.of(self.variance / 4 * shape * change)
        return replace(season, price=season.price + _PERIOD_PRICE)

    def trend(self) -> Candidate:
        """Return a function of the only column that is nearly a line, but needs no origin."""
        line = RBF(_BREADTH * self.spreads[0], fixed=("length_scale",))
        return Candidate.of(_BREADTH**2 * self.variance * line)

    def parts(self) -> Candidate:
        """Return a function of each column alone. These take far fewer rows to learn."""
        amplitude = self.variance / (2 * len(self.spreads))
        parts = Candidate.additive(
            [
                amplitude * Matern(2 * spread, nu=2.5, active_dims=[column])
                for column, spread in enumerate(self.spreads)
            ]
        )
        # Each makes every later step dearer, which a slight gain doesn't make up for.
        return replace(parts, price=parts.price + len(self.spreads))

    def like(self, kernel: Kernel) -> Candidate:
        """Return the terms, as they start, of which an earlier fit made `kernel`."""
        if isinstance(kernel, Sum):
            last = self.parts() if isinstance(kernel.k2, Sum) else self.like(kernel.k2)
            return self.like(kernel.k1) + last
        match kernel._factorise()[1]:
            case [Periodic(active_dims=dims) as shape, _]:
                return self.season(dims[0] if dims else 0, shape._values("period").item())
            case [RBF()]:
                return self.trend()
        return self.joint(kernel)


def is_seasonal(season: Kernel) -> bool:
    """Tell whether a fitted season still has a shape, and keeps it for a few cycles."""
    _, flatness, period, memory = np.exp(get_theta(season))
    return bool(flatness < _FLAT and memory > _LEAST_CYCLES_KEPT * period)

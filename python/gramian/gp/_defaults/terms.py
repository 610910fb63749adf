"""The terms from which a default kernel is summed, each with a prior that the data alone set."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gramian._runtime.types import Floats
from gramian.gp._defaults.candidates import FREE, Candidate
from gramian.kernels import RBF, Kernel, Matern, Periodic, Sum

# In deviations of the column: how long a season keeps its shape, and a trend its slope.
_MEMORY, _BREADTH = 5.0, 30.0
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

    def season(self, column: int, period: float, fixed: Sequence[str] = ()) -> Candidate:
        """Return a cycle along one column, whose shape may change slowly."""
        dims = None if len(self.spreads) == 1 else [column]
        shape = Periodic(1.0, period, active_dims=dims, fixed=fixed)
        change = Matern(_MEMORY * self.spreads[column], nu=1.5, active_dims=dims)
        season = Candidate.of(self.variance / 4 * shape * change)
        return replace(season, price=season.price + (0 if fixed else _PERIOD_PRICE))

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
                return self.season(dims[0] if dims else 0, period_of(kernel), shape.fixed)
            case [RBF()]:
                return self.trend()
        return self.joint(kernel)


def period_of(season: Kernel) -> float:
    """Return that of a season, which is an amplitude times a shape times its change."""
    return season._leaves()[1]._values("period").item()


def is_seasonal(season: Kernel) -> bool:
    """Tell whether a fitted season still has a shape, and keeps it for a few cycles."""
    flatness, memory = (leaf._values("length_scale").item() for leaf in season._leaves()[1:])
    return flatness < _FLAT and memory > _LEAST_CYCLES_KEPT * period_of(season)

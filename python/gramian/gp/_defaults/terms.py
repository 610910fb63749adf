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
_FLAT, _LEAST_CYCLES_KEPT = 30.0, 2.0  # beyond these, a season may be just one more smooth term
_PERIOD_PRICE = 3.0  # in log likelihood, for having been picked among many


@dataclass(frozen=True, eq=False)
class Terms:
    """Those for columns of these `spreads`, of which some vary, and a signal of this `variance`."""

    spreads: Floats
    varying: Sequence[int]
    variance: float

    def broad(self, nu: float) -> Candidate:
        """Return a Matérn over all columns, which is about as broad as the data."""
        lengths = self.spreads * math.sqrt(len(self.varying))
        return Candidate.of(self.variance / 2 * Matern(lengths, nu))

    def joint(self, start: Kernel, spread: float = FREE) -> Candidate:
        """Return a Matérn over all columns, with a broad one's prior wherever it may `start`."""
        # Under a threshold link, it has no amplitude.
        broad = self.broad(nu=2.5).kernel._leaves()[-len(start._leaves()) :]
        return replace(Candidate.of(start._with_leaves(iter(broad)), spread), kernel=start)

    def season(self, column: int, period: float, fixed: Sequence[str] = ()) -> Candidate:
        """Return a cycle along one column, whose shape may change slowly."""
        dims = self._only(column)
        shape = Periodic(1.0, period, active_dims=dims, fixed=fixed)
        change = Matern(_MEMORY * self.spreads[column], nu=1.5, active_dims=dims)
        season = Candidate.of(self.variance / 4 * shape * change)
        return replace(season, price=season.price + (0 if fixed else _PERIOD_PRICE))

    def trend(self, column: int) -> Candidate:
        """Return a function of one column that is nearly a line, but needs no origin."""
        length = _BREADTH * self.spreads[column]
        line = RBF(length, active_dims=self._only(column), fixed=("length_scale",))
        return Candidate.of(_BREADTH**2 * self.variance * line)

    def parts(self) -> Candidate:
        """Return a function of each column alone. These take far fewer rows to learn."""
        amplitude = self.variance / (2 * len(self.varying))
        parts = Candidate.additive(
            [
                amplitude * Matern(2 * self.spreads[column], nu=2.5, active_dims=[column])
                for column in self.varying
            ]
        )
        # Each makes every later step dearer, which a slight gain doesn't make up for.
        return replace(parts, price=parts.price + len(self.varying))

    def like(self, kernel: Kernel) -> Candidate:
        """Return the terms, as they start, of which an earlier fit made `kernel`."""
        if isinstance(kernel, Sum):
            last = self.parts() if isinstance(kernel.k2, Sum) else self.like(kernel.k2)
            return self.like(kernel.k1) + last
        match kernel._factorise()[1]:
            case [Periodic(active_dims=dims) as shape, _]:
                return self.season(dims[0] if dims else 0, period_of(kernel), shape.fixed)
            case [RBF(active_dims=dims)]:
                return self.trend(dims[0] if dims else 0)
        return self.joint(kernel)

    def _only(self, column: int) -> list[int] | None:
        return None if len(self.spreads) == 1 else [column]


def period_of(season: Kernel) -> float:
    """Return that of a season, which is an amplitude times a shape times its change."""
    return season._leaves()[1]._values("period").item()


def is_lasting(season: Kernel) -> bool:
    """Tell whether a fitted season keeps its shape for a few cycles."""
    memory = season._leaves()[2]._values("length_scale").item()
    return memory > _LEAST_CYCLES_KEPT * period_of(season)


def is_flat(season: Kernel) -> bool:
    """Tell whether a fitted season's shape is slight beside its level."""
    return season._leaves()[1]._values("length_scale").item() >= _FLAT


def without_shape(season: Kernel) -> Kernel:
    """Return the level of a season alone, which changes slowly."""
    amplitude, _, change = season._leaves()
    return amplitude * change

"""The terms from which a default kernel is summed, each with a prior that the data alone set."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gramian._runtime.types import Floats
from gramian.gp._defaults.candidates import FREE, TIED, WIDE, Candidate
from gramian.kernels import RBF, Kernel, Matern, Periodic, Sum

# In deviations of the column: how long a season keeps its shape, and a trend its slope.
_MEMORY, _BREADTH = 5.0, 30.0
_FAINT_SHARE, _FAINT_WIDTH = 0.1, 0.5  # of the variance, and of the prior
_PERIOD_PRICE = 3.0  # in log likelihood, for having been picked among many


class Season(NamedTuple):
    """A cycle along one column. An exact period is not learned."""

    column: int
    period: float
    is_exact: bool = False

    @classmethod
    def all_in(cls, kernel: Kernel) -> list[Season]:
        """Return those of a default kernel, from left to right."""
        shapes = [leaf for leaf in kernel._leaves() if isinstance(leaf, Periodic)]
        return [cls(_column_of(k), k._values("period").item(), bool(k.fixed)) for k in shapes]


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

    def faint(self) -> Candidate:
        """Return a broad Matérn that is held to a small share, and so has nothing to overfit."""
        _, matern = self.broad(nu=2.5).kernel._leaves()
        term = Candidate.of(_FAINT_SHARE * self.variance * matern, TIED, _FAINT_WIDTH)
        return replace(term, price=0.0)

    def apart_from(self, column: int) -> Candidate:
        """Return a broad Matérn over the other columns that vary."""
        others = [each for each in self.varying if each != column]
        lengths = self.spreads[others] * math.sqrt(len(others))
        return Candidate.of(self.variance / 2 * Matern(lengths, 2.5, active_dims=others))

    def season(self, season: Season, envelope: Kernel | None = None) -> Candidate:
        """Return a cycle, whose `envelope` is its amplitude times the slow change of its shape."""
        column, period, is_exact = season
        dims, memory = self.only(column), _MEMORY * self.spreads[column]
        envelope = envelope or self.variance / 4 * Matern(memory, nu=1.5, active_dims=dims)
        amplitude, change = envelope._leaves()
        shape = Periodic(1.0, period, active_dims=dims, fixed=("period",) if is_exact else ())
        term = Candidate.of(amplitude * shape * change)
        return term if is_exact else replace(term, price=term.price + _PERIOD_PRICE)

    def trend(self, column: int, width: float = WIDE) -> Candidate:
        """Return a function of one column that is nearly a line, but needs no origin."""
        length = _BREADTH * self.spreads[column]
        line = RBF(length, active_dims=self.only(column), fixed=("length_scale",))
        return Candidate.of(_BREADTH**2 * self.variance * line, width=width)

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
            case [Periodic(), _]:
                return self.season(Season.all_in(kernel)[0])
            case [RBF() as line]:
                return self.trend(_column_of(line))
        return self.joint(kernel)

    def only(self, column: int) -> list[int] | None:
        """Return the ``active_dims`` of a kernel of one column."""
        return None if len(self.spreads) == 1 else [column]


def _column_of(leaf: Periodic | RBF) -> int:
    return leaf.active_dims[0] if leaf.active_dims else 0

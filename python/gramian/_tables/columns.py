"""What is learned of one column, and the features that follow from it.

A column has two sets of features. Its *coordinates* place a row among the others, about a unit
apart. Its *basis* spans the effects that it may have by itself: under standard normal weights, such
an effect has a mean of 0 and a variance of about 1 over the training rows. Here, each feature
is a row.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record, floats
from gramian._tables.cells import Cells, as_dates
from gramian._tables.unparsed import refuse_unparsed

_FEWEST_PIECES, _MOST_PIECES, _PIECES_PER_TABLE = 4, 24, 600
_MOST_SKEWNESS, _MOST_KURTOSIS = 1.0, 6.0
_FURTHEST = 8.0  # A stray cell lies no further out than one at 1,500 deviations.
_LINEAR_SHARE = 0.25  # of an effect's variance. The rest is a random walk over the knots.
_RECENT_SHARE = 1 / 3  # of the dates' span, whose mean slope a forecast keeps
_FEW_LEVELS, _MOST_LEVELS, _FEWEST_NAMES = 32, 256, 10
_CYCLES = {"day": (1.0, 4), "week": (7.0, 3), "year": (365.2425, 6)}  # days, and harmonics
_CYCLE_DETAIL = 8
_KINDS = ("number", "date", "duration", "time", "empty")


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, dates or durations. Its code is the value itself.

    The `knots` cut the training values into pieces, and each has a share of the rows and a
    standardised position. `unit` is the step in value that moves a typical row's position by 1.
    `blank`, the code of a missing cell, is a number just beside the median.
    """

    name: str
    kind: str
    knots: tuple[float, ...]
    shares: tuple[float, ...]
    positions: tuple[float, ...]
    unit: float
    blank: float
    has_blanks: bool
    cycles: tuple[str, ...]

    @classmethod
    def of(cls, cells: Cells, n_columns: int) -> Self:
        """Learn from the training cells, in a table of so many columns."""
        values = cells.values if len(cells.values) else np.zeros(1)
        knots = _choose_knots(values, n_columns)
        shares = _shares_of_knots(knots, values)
        positions, unit = _place_knots(knots, shares, values)
        median = float(np.median(values))
        return cls(
            cells.name,
            cells.kind if len(cells.values) else "empty",
            tuple(knots.tolist()),
            tuple(shares.tolist()),
            tuple(positions.tolist()),
            unit=unit,
            blank=median + max(math.pi * 1e-9 * unit, math.ulp(median)),
            has_blanks=0 < len(cells.values) < len(cells.is_missing),
            cycles=_cycles_seen(values) if cells.kind == "date" else (),
        )

    @classmethod
    def from_state(cls, state: Record) -> Self:
        knots, cycles = state.floats("knots", (None,)), state.sequence("cycles")
        state.require(knots.size and (np.diff(knots) > 0).all(), "knots", "rising")
        positions = state.floats("positions", knots.shape)
        state.require((np.diff(positions) >= 0).all(), "positions", "rising")
        state.require(state.number("unit") > 0, "unit", "above 0")
        return cls(
            state.text("name"),
            state.text("kind", _KINDS),
            tuple(knots.tolist()),
            tuple(state.floats("shares", knots.shape, low=0).tolist()),
            tuple(positions.tolist()),
            state.number("unit"),
            state.number("blank"),
            state.boolean("has_blanks"),
            tuple(cycles.text(each, _CYCLES) for each in cycles.names()),
        )

    def get_state(self) -> Fields:
        arrays = {name: floats(getattr(self, name)) for name in ("knots", "shares", "positions")}
        plain = ("name", "kind", "unit", "blank", "has_blanks")
        return {name: getattr(self, name) for name in plain} | arrays | {"cycles": [*self.cycles]}

    @property
    def is_plain(self) -> bool:
        """Whether its codes are all measurements, which suit any kernel."""
        return not self.has_blanks

    @property
    def varies(self) -> bool:
        """Whether it tells any training rows apart."""
        return self.has_slope or self.has_blanks

    @property
    def has_slope(self) -> bool:
        return len(self.knots) > 1

    def aspects(self) -> list[Aspect]:
        """Return itself, and a date's place in each of its cycles."""
        return [self, *(Cycle(f"{self.name}_in_{c}", *_CYCLES[c], self.blank) for c in self.cycles)]

    def codes(self, cells: Cells) -> Floats:
        codes = np.full(len(cells.is_missing), self.blank)
        if self.kind == "empty":
            return codes
        cells = cells.with_dates_parsed() if self.kind == "date" else cells
        if cells.kind != self.kind and len(cells.values):
            raise InputError(
                f"Column {self.name!r} of X held {self.kind} values when it was fitted, but now "
                f"holds {cells.kind} values. Convert it back."
            )
        codes[~cells.is_missing] = cells.values
        return codes

    def grid(self, size: int) -> tuple[Floats, NDArray[Any]]:
        """Return codes that span the training values, and those values as the user knows them."""
        codes = np.array(self.knots)
        if self.cycles:  # A coarse grid would miss them.
            codes = np.linspace(codes[0], codes[-1], _CYCLE_DETAIL * size)
        elif len(codes) > 2:
            codes = np.interp(np.linspace(0, len(codes) - 1, size), range(len(codes)), codes)
        return codes, as_dates(codes) if self.kind == "date" else codes

    def coordinate_names(self) -> list[str]:
        return [self.name] + [f"{self.name}_missing"] * self.has_blanks

    def coordinates(self, codes: Floats) -> Floats:
        return np.vstack([self._position(codes), *self._flags(codes)])

    def basis(self, codes: Floats) -> Floats:
        if self._drifts:
            inside, ahead, slopes = self._drift(codes)
            effects = self._effects(inside) + slopes * self._span * np.arcsinh(ahead)
        else:
            effects = self._effects(codes)
        return np.vstack([effects, *self._flags(codes)])

    def basis_slopes(self, codes: Floats) -> Floats:
        starts, ends, slopes, _ = self._ramps
        ramps = slopes * ((starts <= codes) & (codes < ends))
        effects = np.vstack([math.sqrt(_LINEAR_SHARE) * self._position_slope(codes), ramps])
        if self._drifts:
            _, ahead, slopes = self._drift(codes)
            effects = np.where(ahead == 0, effects, slopes / np.hypot(1, ahead))
        return np.vstack([effects, *map(np.zeros_like, self._flags(codes))])

    def _effects(self, codes: Floats) -> Floats:
        starts, ends, slopes, means = self._ramps
        ramps = slopes * (np.clip(codes, starts, ends) - starts) - means
        return np.vstack([math.sqrt(_LINEAR_SHARE) * self._position(codes), ramps])

    @property
    def _drifts(self) -> bool:
        """Whether an effect keeps its trend past the training values, as a forecast must."""
        return self.kind == "date" and self.has_slope

    @property
    def _span(self) -> float:
        return self.knots[-1] - self.knots[0]

    def _drift(self, codes: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each code's nearest within the knots, the spans past it, and the recent slopes."""
        inside = np.clip(codes, self.knots[0], self.knots[-1])
        window = np.copysign(_RECENT_SHARE * self._span, codes - inside)
        slopes = (self._effects(inside) - self._effects(inside - window)) / window
        return inside, (codes - inside) / self._span, slopes

    @cached_property
    def _ramps(self) -> Floats:
        """The start, end, slope and mean of each function that rises over one piece, as columns."""
        steps, above = np.diff(self.positions), 1 - np.cumsum(self.shares)[:-1]
        variance = float(steps @ np.abs(above * (1 - above))) or 1.0
        heights = np.sqrt((1 - _LINEAR_SHARE) * steps / variance)
        ramps = self.knots[:-1], self.knots[1:], heights / np.diff(self.knots), heights * above
        return np.array(ramps)[..., np.newaxis]

    def _beyond(self, codes: Floats) -> Floats:
        """Return how many units each code lies outside the training values."""
        beyond: Floats = (codes - np.clip(codes, self.knots[0], self.knots[-1])) / self.unit
        return beyond if len(self.knots) > 1 else np.zeros_like(codes)

    def _position(self, codes: Floats) -> Floats:
        # A new extreme is unlike all the training rows, but can't swamp the other columns.
        return np.interp(codes, self.knots, self.positions) + np.arcsinh(self._beyond(codes))

    def _position_slope(self, codes: Floats) -> Floats:
        if len(self.knots) == 1:
            return np.zeros_like(codes)
        slopes, beyond = np.diff(self.positions) / np.diff(self.knots), self._beyond(codes)
        inside = slopes[np.searchsorted(self.knots[1:-1], codes, side="right")]
        return np.where(beyond == 0, inside, 1 / (self.unit * np.hypot(1, beyond)))

    def _flags(self, codes: Floats) -> list[Floats]:
        return [(codes == self.blank).astype(np.float64)] if self.has_blanks else []


@dataclass(frozen=True)
class Cycle:
    """A date's place in the day, the week or the year, from its code. A missing one has none."""

    name: str
    period: float
    n_harmonics: int
    blank: float

    unit: ClassVar[float] = 1.0

    def coordinate_names(self) -> list[str]:
        return [f"{self.name}_cos", f"{self.name}_sin"]

    def coordinates(self, codes: Floats) -> Floats:
        return self._waves(codes, np.ones(1))

    def basis(self, codes: Floats) -> Floats:
        return self._waves(codes, self._heights())

    def basis_slopes(self, codes: Floats) -> Floats:
        return self._waves(codes, self._heights(), order=1)

    def _heights(self) -> Floats:
        heights = 1 / np.arange(1, self.n_harmonics + 1)
        return heights / math.hypot(*heights)

    def _waves(self, codes: Floats, heights: Floats, order: int = 0) -> Floats:
        """Return the cosine and the sine of each harmonic, or their derivatives of this order."""
        rates = 2 * np.pi * np.arange(1, len(heights) + 1) / self.period
        angles = np.outer(rates, codes % self.period) + order * np.pi / 2
        sizes = (heights * rates**order)[:, np.newaxis]
        waves = np.vstack([sizes * np.cos(angles), sizes * np.sin(angles)])
        return np.where(codes == self.blank, 0, waves)


@dataclass(frozen=True)
class Category:
    """A column of text. Its code is the position among `levels`, where None is a missing cell.

    Any other level has the code after those. It is equally far from them all.
    """

    name: str
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]

    kind: ClassVar[str] = "text"
    is_plain: ClassVar[bool] = False
    has_slope: ClassVar[bool] = False
    unit: ClassVar[float] = 1.0

    @classmethod
    def of(cls, cells: Cells) -> Self:
        """Keep the commonest levels. Among many, one that is seen once is most likely a name."""
        refuse_unparsed(cells)
        counts = Counter([*cells.labels(), *[None] * int(cells.is_missing.sum())])
        are_names = len(counts) == len(cells.is_missing) >= _FEWEST_NAMES
        least = 2 if are_names or len(counts) > _FEW_LEVELS else 1
        ranked = sorted(counts, key=lambda level: (-counts[level], level is None, level))
        kept = [level for level in ranked[:_MOST_LEVELS] if counts[level] >= least]
        kept.sort(key=lambda level: (level is None, level))
        shares = [counts[level] / len(cells.is_missing) for level in kept]
        return cls(cells.name, tuple(kept), tuple(shares))

    @classmethod
    def from_state(cls, state: Record) -> Self:
        listed = state.sequence("levels")
        levels = tuple(listed.text(each) if listed.has(each) else None for each in listed.names())
        state.require(len(set(levels)) == len(levels), "levels", "free of repeats")
        shares = state.floats("shares", (len(levels),), low=0)
        return cls(state.text("name"), levels, tuple(shares.tolist()))

    def get_state(self) -> Fields:
        levels, shares = [*self.levels], floats(self.shares)
        return {"name": self.name, "kind": self.kind, "levels": levels, "shares": shares}

    @property
    def varies(self) -> bool:
        """Whether it tells any groups of training rows apart."""
        return any(share < 1 for share in self.shares)

    def aspects(self) -> list[Aspect]:
        return [self]

    def codes(self, cells: Cells) -> Floats:
        known, other = {level: code for code, level in enumerate(self.levels)}, len(self.levels)
        codes = np.full(len(cells.is_missing), known.get(None, other), np.float64)
        codes[~cells.is_missing] = [known.get(label, other) for label in cells.labels()]
        return codes

    def grid(self, size: int) -> tuple[Floats, NDArray[Any]]:
        """Return the codes of all the levels, and their names."""
        del size
        names = np.array(self._level_names() or ["any"], object)
        return np.arange(len(names), dtype=np.float64), names

    def _level_names(self) -> list[str]:
        return ["missing" if level is None else level for level in self.levels]

    def coordinate_names(self) -> list[str]:
        return [f"{self.name}_{level}" for level in self._level_names()] or [self.name]

    def coordinates(self, codes: Floats) -> Floats:
        if not self.levels:  # as a constant column
            return np.zeros_like(codes)[np.newaxis]
        return np.equal.outer(np.arange(len(self.levels)), codes).astype(np.float64)

    def basis(self, codes: Floats) -> Floats:
        shares = np.append(self.shares, 1 - sum(self.shares))
        basis: Floats = np.equal.outer(np.arange(len(shares)), codes) - shares[:, np.newaxis]
        return basis

    def basis_slopes(self, codes: Floats) -> Floats:
        return np.zeros((len(self.levels) + 1, len(codes)))


Column = Quantity | Category
Aspect = Quantity | Category | Cycle  # what has features, and a hyperparameter of its own


def _choose_knots(values: Floats, n_columns: int) -> Floats:
    """Return quantiles, in which a value that fills much of the column doesn't take them all."""
    distinct, counts = np.unique(values, return_counts=True)
    wanted = min(math.isqrt(len(values)) // 2, _MOST_PIECES, _PIECES_PER_TABLE // n_columns)
    n_pieces = max(wanted, _FEWEST_PIECES)
    if len(distinct) <= n_pieces + 1:
        return distinct
    weights = np.cumsum(np.sqrt(counts))
    even = np.searchsorted(weights, np.linspace(0, weights[-1], n_pieces + 1))
    tails = [len(distinct) // 100 + 1, len(distinct) - len(distinct) // 100 - 2]  # for stray cells
    return distinct[np.union1d(even, tails)]


def _shares_of_knots(knots: Floats, values: Floats) -> Floats:
    """Share each row between the knots on either side, as interpolation does."""
    fraction, piece = np.modf(np.interp(values, knots, np.arange(len(knots))))
    ends = np.concatenate([piece, piece + 1]).astype(np.intp)
    return np.bincount(ends, np.append(1 - fraction, fraction))[: len(knots)] / len(values)


def _place_knots(knots: Floats, shares: Floats, values: Floats) -> tuple[Floats, float]:
    """Return standardised positions, warped towards the ranks if need be, and the unit."""
    if len(knots) == 1:
        return np.zeros(1), 1.0
    width = knots[-1] - knots[0]  # in units of which, powers neither overflow nor vanish
    positions, scaled = (knots - knots[0]) / width, (values - knots[0]) / width
    scores = (scaled - scaled.mean()) / scaled.std()
    if abs(np.mean(scores**3)) > _MOST_SKEWNESS or np.mean(scores**4) > _MOST_KURTOSIS:
        ranks = np.cumsum(shares) - shares / 2
        low, middle, high = np.interp([0.05, 0.5, 0.95], ranks, knots)
        offsets = 3 * (knots - middle) / (high - low)  # in about deviations of the bulk
        positions = math.sqrt(12) * ranks + np.arcsinh(offsets).clip(-_FURTHEST, _FURTHEST)
    placed, steps = np.interp(values, knots, positions), np.diff(positions)
    # By its deviation alone, the rare value of a flag would lie very far out.
    spread = max(placed.std(), steps.max() / 2) if len(knots) == 2 else placed.std()
    middle_piece = min(int(np.searchsorted(np.cumsum(shares), 0.5)), len(steps) - 1)
    unit = spread * np.diff(knots)[middle_piece] / steps[middle_piece]
    return (positions - placed.mean()) / spread, float(unit)


def _cycles_seen(days: Floats) -> tuple[str, ...]:
    """Return the cycles that the dates go round more than once, in steps that can show them."""
    distinct = np.unique(days)
    if len(distinct) < 3:
        return ()
    span, step = np.ptp(distinct), np.quantile(np.diff(distinct), 0.1)
    return tuple(name for name, (period, _) in _CYCLES.items() if 2 * step < period < span)

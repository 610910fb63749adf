"""The kernel for a series in time: the parts of a structural model (Harvey 1989), all at once.

The evidence rewards the fit one step ahead, which says little of the years ahead. Left to choose,
it takes a smooth Matérn that carries the last wiggle on and then falls back to the mean, and it
drops any part that the past could do without. So here the level and the slope wander and don't
return, and every part stays, under a prior that keeps it from vanishing (Corani et al. 2021).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gramian._runtime.types import Floats
from gramian.gp._defaults.candidates import Candidate, total
from gramian.gp._defaults.periods import (
    CALENDAR_STEPS,
    CALENDAR_TOLERANCE,
    Spectrum,
    even_step,
    follows_calendar,
)
from gramian.gp._defaults.pilots import Fit, Pilot, best_of
from gramian.gp._defaults.terms import Season
from gramian.kernels import Kernel, Matern, Ramp

_LEAST_ROWS = 16
_HORIZON = 0.1  # of the span: the changes over so long a time set the sizes of the parts
_MEMORY = 3.0  # in spans. Within one, a Matérn ½ is then a random walk, and a 3/2 its integral.
_WIDTH = 1.5  # of the priors, as the deviation of a logarithm
_LEAST_SHARE = 1e-6  # of the signal's variance, for a size that is read from the changes
_SLOW_CYCLES = 10  # So few may be the accidents of a random walk.
# The scatter's growth is a slope through so many blocks, which so many rows shrink by half.
_BLOCKS, _HALVING_ROWS = 6, 24
_LEAST_GROWTH, _MOST_GROWTH = 0.2, 4.0  # of its logarithm, from the first row to the last
# In log likelihood. The parts cost what one Matérn does, and a cycle that no calendar has is rare.
_PRICE, _ODD_CYCLE_PRICE = 2.0, 4.0
# A calendar's season marks the column as time. A false one is a smooth fit's sign of a walk.
_CALENDAR_CREDIT, _FALSE_SEASON_CREDIT = 8.0, 7.0


class _Record(NamedTuple):
    """Rows of `values` at increasing `ticks`, which count the steps since the first time."""

    ticks: Floats
    values: Floats

    def changes(self, lag: int) -> _Record:
        """Return the differences between rows that are `lag` ticks apart, at the later ticks."""
        ticks, later, earlier = np.intersect1d(self.ticks, self.ticks + lag, return_indices=True)
        return _Record(ticks, self.values[later] - self.values[earlier])


@dataclass(frozen=True, eq=False)
class Series:
    """The pilot's targets in the order of their `times`, which are most often a `step` apart."""

    pilot: Pilot
    column: int
    step: float
    times: Floats
    record: _Record

    @classmethod
    def of(cls, pilot: Pilot) -> Self | None:
        """Return the series along the first column that has one row at each of its even steps."""
        if not pilot.has_measurements or len(pilot.X) < _LEAST_ROWS:
            return None
        for column in pilot.columns:
            times, order = np.unique(pilot.X[:, column], return_index=True)
            if len(times) == len(pilot.X) and (step := even_step(np.diff(times))):
                ticks = np.cumsum(np.round(np.diff(times, prepend=times[0]) / step))
                return cls(pilot, column, step, times, _Record(ticks, pilot.Y[order]))
        return None

    def rival_to(self, smooth: Fit) -> Fit | None:
        """Fit the parts, and score them against a `smooth` function, unless nothing wanders."""
        proposed = [each for each in Season.all_in(smooth.kernel) if each.column == self.column]
        fit = self._fit_with_those_that_pay(proposed)
        seasons = Season.all_in(fit.kernel)
        line = self.pilot.fit([self.pilot.terms.trend(self.column)], smooth.likelihood)
        if line.score > fit.score:
            return None
        credit = _CALENDAR_CREDIT * any(map(self._follows_calendar, seasons))
        credit += _FALSE_SEASON_CREDIT * max(len(proposed) - len(seasons), 0)
        return fit._replace(score=fit.score + credit)

    def candidate(self, seasons: Sequence[Season]) -> Candidate:
        """Return a drift, a level, a slope, passing swings, the seasons and the other columns."""
        terms, dims = self.pilot.terms, self.pilot.terms.only(self.column)
        cycle, ramp = self._cycle(seasons), self._ramp(seasons)
        horizon = cycle * max(int(_HORIZON * len(self.times) / cycle), 1)
        change, memory = self._change_over(horizon, ramp), _MEMORY * self._span
        # A random walk that changes as much over the horizon has this variance over the memory.
        walk = change * memory / (horizon * self.step)

        def lasting(nu: float) -> Kernel:
            return Matern(memory, nu, active_dims=dims, fixed=("length_scale",))

        level = walk / 4 * lasting(0.5)
        slope = walk * _MEMORY / 10 * lasting(1.5)
        swings = change / 4 * Matern(horizon * self.step / 4, 1.5, active_dims=dims)
        parts = [replace(Candidate.of(k, width=_WIDTH), price=0) for k in (level, slope, swings)]
        for season in seasons:
            size = self._change_over(math.ceil(self._steps_in(season) / 4), ramp) / 2
            parts.append(terms.season(season, size * Matern(memory, 0.5, active_dims=dims)))
        varying = total(parts)
        if ramp is not None:
            varying = replace(varying, kernel=ramp * varying.kernel)
        drift = terms.trend(self.column, width=_WIDTH)
        n_odd = sum(not self._follows_calendar(season) for season in seasons)
        whole = replace(drift, price=_PRICE + _ODD_CYCLE_PRICE * n_odd) + varying
        return whole + terms.apart_from(self.column) if len(terms.varying) > 1 else whole

    @property
    def _span(self) -> float:
        return math.sqrt(12) * float(self.pilot.terms.spreads[self.column])

    def _fit_with_those_that_pay(self, seasons: list[Season]) -> Fit:
        best = self._fit_with(seasons)
        for season in seasons[::-1]:
            if len(seasons) > 1 or self._span < _SLOW_CYCLES * season.period:
                others = [each for each in seasons if each != season]
                if (fit := self._fit_with(others)).score > best.score:
                    best, seasons = fit, others
        for season in self._fundamental_of(seasons) if seasons else self._seasons_of_changes():
            best = best_of(best, self._fit_with([season]))
        return best

    def _fit_with(self, seasons: Sequence[Season]) -> Fit:
        noise = self._variance(self._surprises(seasons).values) / 8
        return self.pilot.fit([self.candidate(seasons)], self.pilot.with_noise(noise))

    def _fundamental_of(self, seasons: Sequence[Season]) -> list[Season]:
        """Return the calendar's shortest season of which all these are harmonics, if it is new."""
        for steps in CALENDAR_STEPS:
            harmonics = np.array([steps * self.step / season.period for season in seasons])
            if np.allclose(harmonics, np.round(harmonics), rtol=CALENDAR_TOLERANCE):
                is_new = np.round(harmonics).min() > 1
                return [Season(self.column, steps * self.step, is_exact=True)] if is_new else []
        return []

    def _seasons_of_changes(self) -> list[Season]:
        """Return the calendar's seasons that the changes suggest, which a walk hides."""
        ticks, changes = self.record.changes(1)
        spectrum = Spectrum.of(ticks * self.step, changes)
        periods = map(spectrum.in_whole_steps, spectrum.periods()) if spectrum else ()
        seasons = [Season(self.column, period, is_exact=True) for period in periods if period]
        return list(filter(self._follows_calendar, seasons))

    def _follows_calendar(self, season: Season) -> bool:
        return follows_calendar(season.period, self.step)

    def _steps_in(self, season: Season) -> int:
        return max(round(season.period / self.step), 1)

    def _cycle(self, seasons: Sequence[Season]) -> int:
        return self._steps_in(seasons[0]) if seasons else 1

    def _surprises(self, seasons: Sequence[Season]) -> _Record:
        """Return how each step's change differs from that of a cycle before."""
        return self.record.changes(1).changes(self._cycle(seasons))

    def _change_over(self, lag: int, ramp: Ramp | None) -> float:
        """Return the variance of the changes over `lag` steps, at the ramp's full height."""
        ticks, changes = self.record.changes(lag)
        if ramp is not None:
            middles = self.times[0] + (ticks - lag / 2) * self.step
            changes /= ramp._features(middles[:, np.newaxis])
        return self._variance(changes)

    def _variance(self, changes: Floats) -> float:
        if len(changes) < _BLOCKS:  # too few to tell
            return self.pilot.variance
        return max(float(changes.var(axis=0).mean()), _LEAST_SHARE * self.pilot.variance)

    def _ramp(self, seasons: Sequence[Season]) -> Ramp | None:
        """Return the growth of the scatter, if it has grown. A calm is not trusted to last."""
        surprises = np.abs(self._surprises(seasons).values)
        if len(surprises) < 2 * _BLOCKS:
            return None
        sizes = np.array([block.mean() for block in np.array_split(surprises, _BLOCKS)])
        if not sizes.all():
            return None
        n_rows = len(self.times)
        slope = np.polyfit(np.arange(_BLOCKS) / _BLOCKS, np.log(sizes), 1)[0]
        growth = min(slope * n_rows / (n_rows + _HALVING_ROWS), _MOST_GROWTH)
        if growth < _LEAST_GROWTH:
            return None
        width = (self.times[-1] - self.times[0]) / growth
        # It levels off well after the last row, so that far forecasts stay finite.
        return Ramp(
            self.times[-1] + 2 * width, width, active_dims=self.pilot.terms.only(self.column)
        )


def is_of_a_series(kernel: Kernel) -> bool:
    """Tell whether a default kernel has the parts of a series: no other has a fixed Matérn."""
    return any(isinstance(leaf, Matern) and leaf.fixed for leaf in kernel._leaves())

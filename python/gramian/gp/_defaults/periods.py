"""The periods that a periodogram suggests along one column. The evidence has the last word.

A trend or a random walk has most of its power at low frequencies, so a peak is measured against the
power around it. A season that is no sine has harmonics, which count towards their fundamental.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from gramian._runtime.types import Floats

CALENDAR_STEPS = (4, 5, 7, 12, 24, 48, 52)  # in a year, a week or a day
CALENDAR_TOLERANCE = 0.01  # of a period, within which it is a calendar's
_LEAST_VALUES, _LEAST_CYCLES, _MOST_CYCLES = 12, 1.9, 2**15
_LEAST_STEPS = 1.9  # in a cycle
_OVERSAMPLING, _BINS_PER_CYCLE = 16, 8
_LEAST_BAND, _BAND_RATIO = 12, 1.5  # of the bands over which the background is a median
_HARMONICS, _HARMONIC_PRICE = 8, 1.5
_ALIASED = 1e-6  # of their power, by which harmonics that the steps fold together still differ
_MOST_PIECES, _EVEN_SHARE, _MARGIN_AMONG_COLUMNS = 64, 0.7, 3.0


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The log likelihood ratio of a sine, at each number of `cycles` over the column's `span`.

    A peak must exceed by `margin` what the best of as many frequencies would reach by chance.
    """

    span: float
    step: float | None  # between the values, if they are evenly spaced
    cycles: Floats
    ratios: Floats
    margin: float

    @classmethod
    def of(cls, x: Floats, Y: Floats, *, is_alone: bool = True) -> Self | None:
        """Return the spectrum of the columns of `Y`, if `x` has enough values to show a cycle.

        Unless `x` is alone or evenly stepped, only slow cycles count. The fast ones of a map's
        coordinate are those of the survey's grid.
        """
        low, high = np.quantile(x, [0.05, 0.95])
        is_near = np.abs(x - np.median(x)) <= 4 * (high - low)
        x, Y = x[is_near], Y[is_near]
        values = np.unique(x)
        if len(values) < _LEAST_VALUES:
            return None
        span = values[-1] - values[0]
        phases = (x - values[0]) / span
        # Up to just past Nyquist's frequency, at which a quarterly season has a harmonic.
        most = min(span / np.median(np.diff(values)) / 2 + 0.5, _MOST_CYCLES)
        step = even_step(np.diff(values))
        if not (is_alone or step):
            most = min(most, 2 * math.sqrt(len(values)))
        cycles = np.arange(int(most * _OVERSAMPLING)) / _OVERSAMPLING
        # Uneven steps spread a slow signal over all frequencies, unless it is taken out first.
        relative = np.ones_like(cycles)
        for n_pieces in {1, min(math.isqrt(len(values)) // 2, _MOST_PIECES)}:
            power = _power(phases, _detrended(phases, Y, n_pieces), cycles)
            relative = np.maximum(relative, (cycles > n_pieces) * power / _background(power))
        ratios = (relative - 1 - np.log(relative)) * (cycles >= _LEAST_CYCLES)
        return cls(span, step, cycles, ratios, 0.0 if is_alone else _MARGIN_AMONG_COLUMNS)

    def periods(self, *, near: float | None = None, without: Sequence[float] = ()) -> list[float]:
        """Return those of the best season and sine, `without` the harmonics of some periods.

        `near` is a period from which they may differ by a quarter.
        """
        ratios = self.ratios.copy()
        for period in without:
            fundamental = self.span / period
            harmonic = np.maximum(np.round(self.cycles / fundamental), 1)
            ratios[np.abs(self.cycles - harmonic * fundamental) < 1.5] = 0
        is_open = self.cycles >= _LEAST_CYCLES
        if near is not None:
            is_open &= np.abs(self.cycles * near / self.span - 1) < 0.25
        if not is_open.any():
            return []
        chance = self.margin + math.log(max(is_open.sum() / _OVERSAMPLING, 1))
        found: list[int] = []
        for scores in (_with_harmonics(ratios), ratios):
            best = int(np.argmax(np.where(is_open, scores, -np.inf)))
            # On a grid, the harmonics of a fast sine fold back, and mimic those of the season.
            is_fast = best > len(ratios) / 2
            is_new = not found or (abs(best - found[0]) > _OVERSAMPLING / 2 and not is_fast)
            if is_new and scores[best] > chance:
                found.append(best)
        return [self.span / self.cycles[index] for index in found]

    def in_whole_steps(self, period: float) -> float | None:
        """Return a period on the same peak that is a whole number of steps, as a calendar's is."""
        if self.step is None:
            return None
        whole = self.step * max(round(period / self.step), 1)
        return whole if abs(self.span / whole - self.span / period) < 0.5 else None

    def repeats(self, period: float) -> bool:
        """Tell whether every phase is seen twice, or all but the ends of a calendar's season.

        With a longer period, a single shift of the level passes for a sawtooth on a slope.
        """
        is_expected = self.step is not None and follows_calendar(period, self.step)
        return self.span >= (_LEAST_CYCLES if is_expected else 2) * period

    def is_aliased(self, period: float) -> bool:
        """Tell whether a period is too short for the steps, on which it mimics a longer one."""
        return self.step is not None and period < _LEAST_STEPS * self.step


def follows_calendar(period: float, step: float) -> bool:
    """Tell whether a period has as many steps as a calendar's season."""
    return bool(np.isclose(period / step, CALENDAR_STEPS, rtol=CALENDAR_TOLERANCE).any())


def even_step(steps: Floats) -> float | None:
    """Return the mean step, if most are about as alike as months. The others skip some values."""
    counts = steps / np.median(steps)
    if np.mean(np.abs(counts - 1) < 0.15) < _EVEN_SHARE:
        return None
    return float(steps[np.round(counts) == 1].mean())


def without_season(x: Floats, Y: Floats, period: float) -> Floats:
    """Return `Y` less its best harmonics of this period, whose side lobes would hide others."""
    angles = np.outer(2 * np.pi * (x % period) / period, np.arange(1, _HARMONICS + 1))
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    waves -= waves.mean(axis=0)
    return np.asarray(Y - waves @ np.linalg.lstsq(waves.T @ waves, waves.T @ Y, _ALIASED)[0])


def _detrended(phases: Floats, Y: Floats, n_pieces: int) -> Floats:
    """Return each column's residuals from a broken line, at a variance of 1."""
    hats = np.maximum(1 - np.abs(n_pieces * phases[:, np.newaxis] - np.arange(n_pieces + 1)), 0)
    Y = Y - Y.mean(axis=0)
    residuals = Y - hats @ np.linalg.lstsq(hats.T @ hats, hats.T @ Y, rcond=None)[0]
    sizes = residuals.std(axis=0)
    return np.asarray(residuals / np.where(sizes > 1e-9 * Y.std(axis=0), sizes, np.inf))


def _power(phases: Floats, residuals: Floats, cycles: Floats) -> Floats:
    """Return the periodogram, by a Fourier transform of the residuals' sums in narrow bins."""
    n_bins = 2 ** math.ceil(math.log2(_BINS_PER_CYCLE * cycles[-1]))
    bins = np.rint(phases * n_bins).astype(np.intp)
    sums = (np.bincount(bins, each) for each in residuals.T)
    waves = (np.fft.rfft(each, _OVERSAMPLING * n_bins)[: len(cycles)] for each in sums)
    return np.asarray(sum(np.abs(wave) ** 2 for wave in waves))


def _background(power: Floats) -> Floats:
    """Return the mean power that is no peak, from its medians in ever wider bands."""
    edges, least = [_OVERSAMPLING], _LEAST_BAND * _OVERSAMPLING
    while (edge := max(edges[-1] + least, int(edges[-1] * _BAND_RATIO))) + least < len(power):
        edges.append(edge)
    bands = list(pairwise([*edges, len(power)]))
    medians = [np.median(power[low:high]) / math.log(2) + 1e-12 for low, high in bands]
    middles = np.log([(low + high) / 2 for low, high in bands])
    return np.exp(np.interp(np.log(np.arange(len(power)) + 1), middles, np.log(medians)))


def _with_harmonics(ratios: Floats) -> Floats:
    """Add to each frequency's ratio those of as many of its multiples as pay their price."""
    total, best = ratios.copy(), ratios.copy()
    for harmonic in range(2, _HARMONICS + 1):
        at_multiples = maximum_filter1d(ratios, harmonic)[::harmonic]
        total[: len(at_multiples)] += at_multiples - _HARMONIC_PRICE
        best = np.maximum(best, total)
    # One with no power of its own would only gather unrelated peaks.
    return np.where(ratios > 1, best, ratios)

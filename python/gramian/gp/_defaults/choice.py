"""The kernel for data that come with none: a Matérn, and whatever else the evidence pays for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gramian._optimise.deadline import is_time_up
from gramian.gp._defaults.candidates import FREE, TIED, Candidate
from gramian.gp._defaults.pilots import Fit, Pilot, best_of
from gramian.gp._defaults.seasons import with_seasons
from gramian.gp._defaults.series import Series, is_of_a_series
from gramian.gp._defaults.terms import Season
from gramian.gp._search import Hyperparameters
from gramian.kernels import Kernel
from gramian.kernels._theta import get_theta

_ROWS_PER_COLUMN = 12  # with fewer, chance alone makes some columns look better than others
_HANDFUL = 24  # of rows. Among more, noise seldom passes for a curve.
_MOST_COLUMNS, _MOST_SPATIAL_COLUMNS = 16, 4
# In log likelihood. A season marks a series in time, and such series usually drift.
_ROUGHNESS_PRICE, _SEASONAL_TREND_PRICE = 0.5, -3.0


def has_few_rows(pilot: Pilot) -> bool:
    """Tell whether a free value for each column is apt to overfit."""
    return len(pilot.X) < _ROWS_PER_COLUMN * len(pilot.columns)


def tied_or_free(
    candidate: Callable[[float], Candidate], start: Hyperparameters[Any], pilot: Pilot
) -> Fit:
    """Fit a candidate with free per-column values, and on few rows with tied ones too."""
    spreads = [TIED, FREE] if has_few_rows(pilot) and len(pilot.columns) > 1 else [FREE]
    return best_of(*(pilot.fit([candidate(spread)], start.likelihood) for spread in spreads))


def choose(start: Hyperparameters[Any], pilot: Pilot) -> Fit:
    """Try each extension of the starting Matérn in turn, and keep those that pay."""
    best = tied_or_free(partial(pilot.terms.joint, start.kernel), start, pilot)
    if has_few_rows(pilot):
        return _or_mostly_noise(best, pilot)
    if len(pilot.columns) > _MOST_COLUMNS or pilot.settings.is_trial:
        return best
    smooth = _extended(best, [with_seasons, _with_trend], pilot)
    series = None if is_time_up() else Series.of(pilot)
    rival = series.rival_to(smooth) if series else None
    # Along one column, a rougher Matérn or a second one would be a poor copy of a series' parts.
    if rival and rival.score > smooth.score and len(pilot.columns) == 1:
        return rival
    best = _extended(smooth, [_rougher, _with_long_scale, _with_parts], pilot)
    return best_of(best, rival) if rival else best


def chosen_before(kernel: Kernel, pilot: Pilot) -> Candidate | None:
    """Return an earlier choice with the prior that these data give it, if they still suit it."""
    if not is_of_a_series(kernel):
        return replace(pilot.terms.like(kernel), kernel=kernel)
    if (series := Series.of(pilot)) is None:
        return None
    again, theta = series.candidate(Season.all_in(kernel)), get_theta(kernel)
    return again.at(theta) if len(theta) == len(again.prior.centre) else None


def _or_mostly_noise(best: Fit, pilot: Pilot) -> Fit:
    """Make the Matérn pay against noise, since some curve passes through any few rows."""
    learns_noise = pilot.has_measurements and pilot.likelihood.theta.size
    # Noise would not have come out the same each time.
    if not learns_noise or pilot.settings.are_mostly_copies or len(pilot.X) > _HANDFUL:
        return best
    return best_of(best, pilot.fit([pilot.terms.faint()], pilot.with_noise(pilot.variance)))


def _extended(best: Fit, extensions: Sequence[Callable[[Fit, Pilot], Fit]], pilot: Pilot) -> Fit:
    for extend in extensions:
        if not is_time_up():
            best = extend(best, pilot)
    return best


def _with_trend(best: Fit, pilot: Pilot) -> Fit:
    """Add a trend along the column of the first season, or else along the only one."""
    if seasons := Season.all_in(best.kernel):
        trend = replace(pilot.terms.trend(seasons[0].column), price=_SEASONAL_TREND_PRICE)
    elif len(pilot.columns) == 1:
        trend = pilot.terms.trend(*pilot.columns)
    else:
        return best
    return best_of(best, pilot.fit([*best.terms, trend], best.likelihood))


def _rougher(best: Fit, pilot: Pilot) -> Fit:
    """Lower the smoothness of the Matérn for as long as that pays."""
    first, *rest = best.terms
    *amplitude, matern = first.kernel._leaves()
    if (nu := matern.get_params()["nu"] - 1) < 0:
        return best
    kernel = first.kernel._with_leaves(iter([*amplitude, matern._replace(nu=nu)]))
    rougher = replace(first, kernel=kernel, price=first.price + _ROUGHNESS_PRICE)
    fit = pilot.fit([rougher, *rest], best.likelihood)
    return _rougher(fit, pilot) if fit.score > best.score else best


def _with_long_scale(best: Fit, pilot: Pilot) -> Fit:
    """Share the Matérn's work between a short scale and a long one."""
    if len(pilot.columns) > _MOST_SPATIAL_COLUMNS:
        return best
    first, *rest = best.terms
    amplitude, matern = first.kernel._factorise()[0], first.kernel._leaves()[-1]
    lengths = matern._values("length_scale")
    shortening = min(np.max((pilot.terms.spreads / lengths)[pilot.columns]) / 8, 1)
    shorter = matern._replace(length_scale=shortening * lengths)
    short = pilot.terms.joint(shortening * min(amplitude, pilot.variance) / 2 * shorter)
    return best_of(best, pilot.fit([short, *rest, pilot.terms.broad(nu=2.5)], best.likelihood))


def _with_parts(best: Fit, pilot: Pilot) -> Fit:
    n_columns = len(pilot.columns)
    if n_columns == 1 or (pilot.is_local and n_columns > _MOST_SPATIAL_COLUMNS):
        return best
    return best_of(best, pilot.fit([*best.terms, pilot.terms.parts()], best.likelihood))

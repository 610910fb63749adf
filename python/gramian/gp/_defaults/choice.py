"""The kernel for data that come with none: a Matérn, and whatever else the evidence pays for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gramian._optimise.deadline import is_time_up
from gramian.gp._defaults.candidates import FREE, TIED, Candidate, total
from gramian.gp._defaults.periods import Spectrum
from gramian.gp._defaults.pilots import Fit, Pilot
from gramian.gp._defaults.terms import is_flat, is_lasting, period_of, without_shape
from gramian.gp._search import Hyperparameters

_ROWS_PER_COLUMN = 12  # with fewer, chance alone makes some columns look better than others
_MOST_COLUMNS, _MOST_SPATIAL_COLUMNS, _MOST_SEASONS = 16, 4, 3
# In log likelihood. A season marks a series in time, and such series usually drift.
_ROUGHNESS_PRICE, _SEASONAL_TREND_PRICE = 0.5, -3.0
_CLEAR_SHAPE = 10.0  # in log likelihood too


def has_few_rows(pilot: Pilot) -> bool:
    """Tell whether a free value for each column is apt to overfit."""
    return len(pilot.X) < _ROWS_PER_COLUMN * len(pilot.columns)


def tied_or_free(
    candidate: Callable[[float], Candidate], start: Hyperparameters[Any], pilot: Pilot
) -> Fit:
    """Fit a candidate with free per-column values, and on few rows with tied ones too."""
    spreads = [TIED, FREE] if has_few_rows(pilot) and len(pilot.columns) > 1 else [FREE]
    return _best(*(pilot.fit([candidate(spread)], start.likelihood) for spread in spreads))


def choose(start: Hyperparameters[Any], pilot: Pilot) -> Fit:
    """Try each extension of the starting Matérn in turn, and keep those that pay."""
    best = tied_or_free(partial(pilot.terms.joint, start.kernel), start, pilot)
    if not has_few_rows(pilot) and len(pilot.columns) <= _MOST_COLUMNS:
        for extend in (_with_seasons, _with_trend, _rougher, _with_long_scale, _with_parts):
            if not is_time_up():
                best = extend(best, pilot)
    return best


def _with_seasons(best: Fit, pilot: Pilot) -> Fit:
    """Add the most likely of the periods that the spectra suggest, and then look for others."""
    is_alone = len(pilot.columns) == 1
    found = [Spectrum.of(x, pilot.Y, is_alone=is_alone) for x in pilot.X.T]
    spectra = {column: spectrum for column, spectrum in enumerate(found) if spectrum}
    taken: list[list[float]] = [[] for _ in found]
    # The Matérn has stood in for the first season, and so starts afresh.
    terms, levels = [pilot.terms.broad(nu=1.5)], pilot.noise_levels()
    for _ in range(_MOST_SEASONS):
        peaks = [
            (column, period)
            for column, spectrum in spectra.items()
            for period in spectrum.periods(without=taken[column])
        ]
        if not peaks:
            break
        trials = [[*terms, pilot.terms.season(*peak)] for peak in peaks]
        values = [pilot.value(total(trial).kernel, levels) for trial in trials]
        index = int(np.argmax([value for value, _ in values]))
        fit = pilot.fit(trials[index], values[index][1])
        column, period = peaks[index]
        # The least error in a period shifts a sharp season, so an exact one is worth trying.
        if whole := spectra[column].in_whole_steps(period_of(fit.terms[-1].kernel)):
            season = pilot.terms.season(column, whole, fixed=("period",))
            fit = _best(fit, pilot.fit([*fit.terms[:-1], season], fit.likelihood))
        if fit.score <= best.score or not _ends_in_a_season(fit, pilot):
            break
        taken[column].append(period)
        best, terms, levels = fit, list(fit.terms), [fit.likelihood]
    return best


def _ends_in_a_season(fit: Fit, pilot: Pilot) -> bool:
    """Tell a season from a smooth term. One whose level took up a trend only looks flat."""
    rest, season = total(fit.terms[:-1]).kernel, fit.terms[-1].kernel
    if not is_lasting(season):
        return False
    if not is_flat(season):
        return True
    shaped, _ = pilot.value(rest + season, [fit.likelihood])
    level, _ = pilot.value(rest + without_shape(season), [fit.likelihood, *pilot.noise_levels()])
    return shaped > level + _CLEAR_SHAPE


def _with_trend(best: Fit, pilot: Pilot) -> Fit:
    """Add a trend along the column of the first season, or else along the only one."""
    if len(best.terms) > 1:
        (column,) = best.terms[1].kernel._leaves()[-1].active_dims or [0]
        trend = replace(pilot.terms.trend(column), price=_SEASONAL_TREND_PRICE)
    elif len(pilot.columns) == 1:
        trend = pilot.terms.trend(*pilot.columns)
    else:
        return best
    return _best(best, pilot.fit([*best.terms, trend], best.likelihood))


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
    return _best(best, pilot.fit([short, *rest, pilot.terms.broad(nu=2.5)], best.likelihood))


def _with_parts(best: Fit, pilot: Pilot) -> Fit:
    n_columns = len(pilot.columns)
    if n_columns == 1 or (pilot.is_local and n_columns > _MOST_SPATIAL_COLUMNS):
        return best
    return _best(best, pilot.fit([*best.terms, pilot.terms.parts()], best.likelihood))


def _best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.score)

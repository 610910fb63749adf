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
from gramian.gp._defaults.terms import is_seasonal, period_of
from gramian.gp._search import Hyperparameters

_ROWS_PER_COLUMN = 12  # with fewer, chance alone makes some columns look better than others
_MOST_COLUMNS, _MOST_SPATIAL_COLUMNS, _MOST_SEASONS = 16, 4, 3
# In log likelihood. A season marks a series in time, and such series usually drift.
_ROUGHNESS_PRICE, _SEASONAL_TREND_PRICE = 0.5, -3.0


def has_few_rows(pilot: Pilot) -> bool:
    """Tell whether a free value for each column is apt to overfit."""
    n_rows, n_columns = pilot.X.shape
    return bool(n_rows < _ROWS_PER_COLUMN * n_columns)


def tied_or_free(
    candidate: Callable[[float], Candidate], start: Hyperparameters[Any], pilot: Pilot
) -> Fit:
    """Fit a candidate with free per-column values, and on few rows with tied ones too."""
    spreads = [TIED, FREE] if has_few_rows(pilot) and pilot.X.shape[1] > 1 else [FREE]
    return _best(*(pilot.fit([candidate(spread)], start.likelihood) for spread in spreads))


def choose(start: Hyperparameters[Any], pilot: Pilot) -> Fit:
    """Try each extension of the starting Matérn in turn, and keep those that pay."""
    best = tied_or_free(partial(pilot.terms.joint, start.kernel), start, pilot)
    if not has_few_rows(pilot) and pilot.X.shape[1] <= _MOST_COLUMNS:
        for extend in (_with_seasons, _with_trend, _rougher, _with_long_scale, _with_parts):
            if not is_time_up():
                best = extend(best, pilot)
    return best


def _with_seasons(best: Fit, pilot: Pilot) -> Fit:
    """Add the most likely of the periods that the spectra suggest, and then look for others."""
    found = [Spectrum.of(x, pilot.Y, is_alone=pilot.X.shape[1] == 1) for x in pilot.X.T]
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
        if fit.score <= best.score or not is_seasonal(fit.terms[-1].kernel):
            break
        taken[column].append(period)
        best, terms, levels = fit, list(fit.terms), [fit.likelihood]
    return best


def _with_trend(best: Fit, pilot: Pilot) -> Fit:
    if pilot.X.shape[1] > 1:
        return best
    trend = pilot.terms.trend()
    if len(best.terms) > 1:
        trend = replace(trend, price=_SEASONAL_TREND_PRICE)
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
    if pilot.X.shape[1] > _MOST_SPATIAL_COLUMNS:
        return best
    first, *rest = best.terms
    amplitude, matern = first.kernel._factorise()[0], first.kernel._leaves()[-1]
    lengths = matern._values("length_scale")
    shortening = min(np.max(pilot.terms.spreads / lengths) / 8, 1)
    shorter = matern._replace(length_scale=shortening * lengths)
    short = pilot.terms.joint(shortening * min(amplitude, pilot.variance) / 2 * shorter)
    return _best(best, pilot.fit([short, *rest, pilot.terms.broad(nu=2.5)], best.likelihood))


def _with_parts(best: Fit, pilot: Pilot) -> Fit:
    n_columns = pilot.X.shape[1]
    if n_columns == 1 or (pilot.is_local and n_columns > _MOST_SPATIAL_COLUMNS):
        return best
    return _best(best, pilot.fit([*best.terms, pilot.terms.parts()], best.likelihood))


def _best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.score)

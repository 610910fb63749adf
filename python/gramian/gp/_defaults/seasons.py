"""The search for seasons: the spectra propose periods, and the evidence takes those that pay."""

from __future__ import annotations

import numpy as np

from gramian.gp._defaults.candidates import total
from gramian.gp._defaults.periods import Spectrum
from gramian.gp._defaults.pilots import Fit, Pilot, best_of
from gramian.gp._defaults.terms import Season

_MOST_SEASONS = 3
_FLAT, _LEAST_CYCLES_KEPT = 30.0, 2.0  # beyond these, a season may be just one more smooth term
_CLEAR_SHAPE = 10.0  # in log likelihood


def with_seasons(best: Fit, pilot: Pilot) -> Fit:
    """Add the most likely of the periods that the spectra suggest, and then look for others."""
    is_alone = len(pilot.columns) == 1
    found = [Spectrum.of(x, pilot.Y, is_alone=is_alone) for x in pilot.X.T]
    spectra = {column: spectrum for column, spectrum in enumerate(found) if spectrum}
    taken: dict[int, list[float]] = {column: [] for column in spectra}
    # The Matérn has stood in for the first season, and so starts afresh.
    terms, levels = [pilot.terms.broad(nu=1.5)], pilot.noise_levels()
    for _ in range(_MOST_SEASONS):
        proposed = [
            Season(column, period)
            for column, spectrum in spectra.items()
            for period in spectrum.periods(without=taken[column])
        ]
        if not proposed:
            break
        trials = [[*terms, pilot.terms.season(season)] for season in proposed]
        values = [pilot.value(total(trial).kernel, levels) for trial in trials]
        index = int(np.argmax([value for value, _ in values]))
        column, period, _ = proposed[index]
        fit = _or_in_whole_steps(pilot.fit(trials[index], values[index][1]), spectra[column], pilot)
        if fit.score <= best.score or not _ends_in_a_season(fit, spectra[column], pilot):
            break
        taken[column].append(period)
        best, terms, levels = fit, list(fit.terms), [fit.likelihood]
    return best


def _or_in_whole_steps(fit: Fit, spectrum: Spectrum, pilot: Pilot) -> Fit:
    """Try an exact period for the last season, since the least error shifts a sharp one."""
    column, period, _ = Season.all_in(fit.kernel)[-1]
    if (whole := spectrum.in_whole_steps(period)) is None:
        return fit
    exact = pilot.terms.season(Season(column, whole, is_exact=True))
    return best_of(fit, pilot.fit([*fit.terms[:-1], exact], fit.likelihood))


def _ends_in_a_season(fit: Fit, spectrum: Spectrum, pilot: Pilot) -> bool:
    """Tell a season from a smooth term. One whose level took up a trend only looks flat."""
    amplitude, shape, change = fit.terms[-1].kernel._leaves()
    period, memory = shape._values("period").item(), change._values("length_scale").item()
    if memory <= _LEAST_CYCLES_KEPT * period or spectrum.is_aliased(period):
        return False
    if shape._values("length_scale") < _FLAT:
        return True
    shapeless = total(fit.terms[:-1]).kernel + amplitude * change
    with_shape, _ = pilot.value(fit.kernel, [fit.likelihood])
    without, _ = pilot.value(shapeless, [fit.likelihood, *pilot.noise_levels()])
    return with_shape > without + _CLEAR_SHAPE

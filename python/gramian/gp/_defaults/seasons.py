"""The search for seasons: the spectra propose periods, and the evidence takes those that pay."""

from __future__ import annotations

from gramian._runtime.types import Floats
from gramian.gp._defaults.candidates import Candidate, total
from gramian.gp._defaults.periods import Spectrum, without_season
from gramian.gp._defaults.pilots import Fit, Pilot, best_of
from gramian.gp._defaults.terms import Season
from gramian.gp._likelihoods import Likelihood

_MOST_SEASONS = 3
_FLAT, _LEAST_CYCLES_KEPT = 30.0, 2.0  # beyond these, a season may be just one more smooth term
_SINE = 3.0  # A shape of a longer length scale has hardly any harmonics, and so no jump.
_CLEAR_SHAPE = 10.0  # in log likelihood
_FURTHER_SEASON_PRICE = 3.0  # Once a season is taken out, the noise has its own highest peak.


def with_seasons(best: Fit, pilot: Pilot) -> Fit:
    """Add the most likely of the periods that the spectra suggest, and then look for others."""
    # The Matérn has stood in for the first season, and so starts afresh.
    terms, levels, Y = [pilot.terms.broad(nu=1.5)], pilot.noise_levels(), pilot.Y
    taken: list[Season] = []
    while len(taken) < _MOST_SEASONS and (spectra := _spectra(Y, pilot)):
        proposed = [
            Season(column, period)
            for column, spectrum in spectra.items()
            for period in spectrum.periods(without=[s.period for s in taken if s.column == column])
        ]
        if not proposed:
            break
        fit = _with_one_of(proposed, terms, levels, pilot)
        spectrum = spectra[Season.all_in(fit.kernel)[-1].column]
        fit = _or_in_whole_steps(fit, spectrum, pilot)
        least = best.score + _FURTHER_SEASON_PRICE * bool(taken)
        if fit.score <= least or not _ends_in_a_season(fit, spectrum, pilot):
            break
        best, terms, levels = fit, list(fit.terms), [fit.likelihood]
        *_, found = taken = Season.all_in(fit.kernel)
        Y = without_season(pilot.X[:, found.column], Y, found.period)
    return best


def _spectra(Y: Floats, pilot: Pilot) -> dict[int, Spectrum]:
    found = (Spectrum.of(x, Y, is_alone=len(pilot.columns) == 1) for x in pilot.X.T)
    return {column: spectrum for column, spectrum in enumerate(found) if spectrum}


def _with_one_of(
    proposed: list[Season], terms: list[Candidate], levels: list[Likelihood], pilot: Pilot
) -> Fit:
    """Fit the season that starts best, and any half of it, which may just have started worse."""
    trials = {season: [*terms, pilot.terms.season(season)] for season in proposed}
    starts = {season: pilot.value(total(trials[season]).kernel, levels) for season in proposed}
    first = max(proposed, key=lambda season: starts[season][0])
    halves = [
        season
        for season in proposed
        if season.column == first.column and round(first.period / season.period) == 2
    ]
    return best_of(*(pilot.fit(trials[season], starts[season][1]) for season in [first, *halves]))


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
    if shape._values("length_scale") < _SINE and not spectrum.repeats(period):
        return False
    if shape._values("length_scale") < _FLAT:
        return True
    shapeless = total(fit.terms[:-1]).kernel + amplitude * change
    with_shape, _ = pilot.value(fit.kernel, [fit.likelihood])
    without, _ = pilot.value(shapeless, [fit.likelihood, *pilot.noise_levels()])
    return with_shape > without + _CLEAR_SHAPE

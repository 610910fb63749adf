"""The three methods of inference for a regression, and the rule by which "auto" chooses one."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gramian._optimise.deadline import is_time_up, share_of_time
from gramian._runtime.progress import stage_bar
from gramian._runtime.types import Indices
from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._exact.search import fit_exact
from gramian.gp._inducing.conjugate_search import fit_inducing
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Settings
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import fit_vecchia
from gramian.gp._vecchia.kriging import Kriging

_MOST_QUICK_ROWS, _MOST_EXACT_ROWS = 2000, 10_000
_FEW_COLUMNS = 6  # In more, even the further neighbours are too few to stand for all the rows.
_PROBES, _MORE_NEIGHBOURS, _OUTERMOST_DIVISOR = 32, 360, 20
_TOLERATED_EXCESS = 1.05  # of the variance of f
_HELD_OUT_ROWS = 2000
# With more rows than this, inducing points gain little: their number is what limits them.
_TRIAL_ROWS_PER_INDUCING_POINT = 20

_FITS = {"exact": fit_exact, "vecchia": fit_vecchia, "inducing": fit_inducing}


def fit_by(
    method: str,
    data: Observations,
    distinct: Observations,
    trend: Trend,
    settings: Settings[Gaussian],
) -> ConjugatePosterior:
    """Learn the hyperparameters from the `distinct` rows if asked to, and condition on `data`."""
    if method == "auto":
        if len(data) > _MOST_EXACT_ROWS:
            method, settings = _choose_approximation(distinct, trend, settings)
        else:
            method, settings = _choose_exact_or_vecchia(distinct, trend, settings)
    return _FITS[method](data, distinct, trend, settings)


def _choose_exact_or_vecchia(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> tuple[str, Settings[Gaussian]]:
    """Return "vecchia" where that spares a long search and loses next to nothing, and a start."""
    n_rows, n_columns = data.X.shape
    if n_rows <= _MOST_QUICK_ROWS or n_columns > _FEW_COLUMNS or not settings.searches:
        return "exact", settings
    with suppress(np.linalg.LinAlgError):  # The exact method may yet succeed.
        trial = _trial("vecchia", data, trend, settings)
        suffices = all(
            _has_enough_neighbours(trial, probes, settings)
            for probes in (_scattered_rows(data, settings), _outermost_rows(data))
        )
        return "vecchia" if suffices else "exact", settings.continuing(trial.hyperparameters.theta)
    return "exact", settings


def _choose_approximation(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> tuple[str, Settings[Gaussian]]:
    """Return the approximation that predicts held-out rows better, and a start for it."""
    if len(data) <= settings.n_inducing:  # nearly all rows were copies, so this loses nothing
        return "inducing", settings
    rows = np.random.default_rng(settings.seed).permutation(len(data))
    n_held_out = min(_HELD_OUT_ROWS, -(-len(data) // 10))
    held_out, many = data[rows[:n_held_out]], data[rows[n_held_out:]]
    fewer = data[rows[n_held_out:][: _TRIAL_ROWS_PER_INDUCING_POINT * settings.n_inducing]]
    densities = {}
    for method, subset in (("vecchia", many), ("inducing", fewer)):
        with suppress(np.linalg.LinAlgError):  # The other may yet succeed.
            trial = _trial(method, subset, trend, settings)
            densities[trial] = _log_density(trial, held_out, settings)
            if method == "inducing" or is_time_up():
                break
            if data.X.shape[1] <= _FEW_COLUMNS and _has_enough_neighbours(
                trial, _scattered_rows(subset, settings), settings
            ):
                break
    if not densities:  # A trial's error would name a row of its own sample.
        return "vecchia", settings
    best = max(densities, key=densities.__getitem__)
    return best.method, settings.continuing(best.hyperparameters.theta)


def _trial(
    method: str, data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> ConjugatePosterior:
    with share_of_time(1 / 2):
        return _FITS[method](data, data, trend.within(data), replace(settings, is_trial=True))


def _has_enough_neighbours(
    trial: ConjugatePosterior, probes: Indices, settings: Settings[Gaussian]
) -> bool:
    """Tell whether many more neighbours would hardly narrow f at rows that are taken out."""
    kernel, threads, count = (
        trial.hyperparameters.kernel,
        settings.threads,
        settings.n_prediction_neighbors,
    )
    X, noise = (np.delete(each, probes, axis=0) for each in (trial.X, trial.noise_on(trial.data)))
    points = trial.X[probes[:: -(-len(probes) // _PROBES)]]
    with stage_bar("Trying more neighbours", verbose=settings.verbose):
        usual, many = (
            Kriging(kernel, X, noise, each, threads)(points, threads).variances
            for each in (count, count + _MORE_NEIGHBOURS)
        )
    return bool(np.all(many > 0) and np.mean(usual / many) < _TOLERATED_EXCESS)


def _scattered_rows(data: Observations, settings: Settings[Gaussian]) -> Indices:
    return np.random.default_rng(settings.seed).permutation(len(data))[
        : min(_PROBES, len(data) // 2)
    ]


def _outermost_rows(data: Observations) -> Indices:
    """Return those at one end of the most finely divided column, which pose a forecast."""
    column = max(data.X.T, key=lambda values: len(np.unique(values)))
    return np.argsort(column, kind="stable")[-len(data) // _OUTERMOST_DIVISOR :]


def _log_density(
    posterior: ConjugatePosterior, held_out: Observations, settings: Settings[Gaussian]
) -> float:
    """Return the mean log predictive density of the rows."""
    means, variances = queries.means_and_variances(
        posterior, held_out.X, settings.threads, verbose=settings.verbose
    )
    likelihood = posterior.hyperparameters.likelihood
    return float(likelihood.log_predictive(held_out, means, variances, posterior.jitter).mean())

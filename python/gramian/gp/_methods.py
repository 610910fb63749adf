"""The three methods of inference for a regression, and the rule by which "auto" chooses one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gramian._optimise.deadline import is_time_up, share_of_time
from gramian._runtime.progress import stage_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._exact.search import fit_exact, learn
from gramian.gp._inducing.conjugate_search import fit_inducing
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Settings
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import fit_vecchia, learn_shared
from gramian.gp._vecchia.kriging import Kriging

_MOST_QUICK_ROWS, MOST_EXACT_SITES, _MOST_EXACT_ROWS = 2000, 5000, 10_000
_FEW_COLUMNS = 6  # In more, even the further neighbours are too few to stand for all the rows.
MAP_COLUMNS, _SAMPLE_ROWS = 3, 1500  # In so few columns, so many rows show a smooth function.
_LEAST_LOG_DENSITY = -1e100  # whose square is finite
_CLEAR_LOSS = 5.0  # in the log likelihood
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
    if method != "auto":
        return _FITS[method](data, distinct, trend, settings)
    if len(data) > _MOST_EXACT_ROWS:
        method, settings = choose_approximation(distinct, trend, settings)
        return _FITS[method](data, distinct, trend, settings)
    if settings.searches and len(distinct) > _MOST_QUICK_ROWS and data.X.shape[1] <= _FEW_COLUMNS:
        with suppress(np.linalg.LinAlgError):  # The exact method may yet succeed.
            return _fit_through_vecchia(data, distinct, trend, settings)
    return _FITS["exact"](data, distinct, trend, settings)


def fit_together(
    method: str, functions: Sequence[Observations], trend: Trend, settings: Settings[Gaussian]
) -> list[ConjugatePosterior]:
    """Fit functions at the same points with one kernel. Only "vecchia" can learn from several."""
    if len(functions) > 1 and settings.searches:
        settings = replace(
            settings, initial=learn_shared(functions, trend, settings), searches=False
        )
    return [_FITS[method](each, each, trend, settings) for each in functions]


def method_for_sites(method: str, points: Floats) -> str:
    """Return what `method` comes to for sites at these distinct points.

    That is "approximate" if only trials can tell which. Sites are fitted many times over, so the
    exact method stops sooner. On a map they are pooled until the neighbours are enough.
    """
    if method != "auto":
        return method
    if len(points) > _MOST_QUICK_ROWS and points.shape[1] <= MAP_COLUMNS:
        return "vecchia"
    return "exact" if len(points) <= MOST_EXACT_SITES else "approximate"


def _fit_through_vecchia(
    data: Observations, distinct: Observations, trend: Trend, settings: Settings[Gaussian]
) -> ConjugatePosterior:
    """Spare the exact method's long search, and its factor too if the neighbours are enough."""
    near = _FITS["vecchia"](data, distinct, trend, settings)
    probes = _scattered_rows(data, settings), _outermost_rows(data)
    if all(_has_enough_neighbours(near, each, settings) for each in probes):
        return near
    exact = _FITS["exact"](data, distinct, trend, _from_a_sample(near, distinct, settings))
    # If the sample missed some detail, its hyperparameters explain all the rows clearly worse.
    if exact.log_likelihood > near.log_likelihood - _CLEAR_LOSS:
        return exact
    del exact  # whose factor would be held beside the search's
    return _FITS["exact"](data, distinct, trend, settings.continuing(near.hyperparameters.theta))


def choose_approximation(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> tuple[str, Settings[Gaussian]]:
    """Return the approximation that predicts held-out rows better, and the settings for it."""
    if len(data) <= settings.n_inducing:  # nearly all rows were copies, so this loses nothing
        return "inducing", settings
    rows = np.random.default_rng(settings.seed).permutation(len(data))
    n_held_out = min(_HELD_OUT_ROWS, -(-len(data) // 10))
    held_out, many = data[rows[:n_held_out]], data[rows[n_held_out:]]
    fewer = data[rows[n_held_out:][: _TRIAL_ROWS_PER_INDUCING_POINT * settings.n_inducing]]
    n_columns, near, for_inducing = data.X.shape[1], None, settings
    for_vecchia = settings  # If both fail, this fit's error names a row of all the data.
    with suppress(np.linalg.LinAlgError):  # The other may yet succeed.
        near, probes = _trial("vecchia", many, trend, settings), _scattered_rows(many, settings)
        for_vecchia = settings.continuing(near.hyperparameters.theta)
        if is_time_up() or (
            n_columns <= _FEW_COLUMNS and _has_enough_neighbours(near, probes, settings)
        ):
            return "vecchia", for_vecchia
        if n_columns <= MAP_COLUMNS:
            for_inducing = _from_a_sample(near, many, settings)
    with suppress(np.linalg.LinAlgError):
        summarised = _trial("inducing", fewer, trend, for_inducing)
        # In few columns the neighbours were just found wanting, so they must win beyond doubt.
        margin = 2.0 if n_columns <= _FEW_COLUMNS else 0.0
        if near is None or not _predicts_better(near, summarised, margin, held_out, settings):
            return "inducing", for_inducing.continuing(summarised.hyperparameters.theta)
    return "vecchia", for_vecchia


def _from_a_sample(
    near: ConjugatePosterior, data: Observations, settings: Settings[Gaussian]
) -> Settings[Gaussian]:
    """Return settings that hold what a sample teaches, starting from Vecchia's hyperparameters.

    Neighbours fall short where the function is smooth, and that is where a sample shows it well.
    """
    if not settings.searches:
        return settings
    sample = data[np.random.default_rng(settings.seed).permutation(len(data))[:_SAMPLE_ROWS]]
    rough = replace(settings.continuing(near.hyperparameters.theta), is_trial=True)
    learned = learn(sample, near.trend.within(sample.X), rough)
    return replace(settings, initial=learned, searches=False)


def _trial(
    method: str, data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> ConjugatePosterior:
    with share_of_time(1 / 2):
        return _FITS[method](data, data, trend.within(data.X), replace(settings, is_trial=True))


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


def _predicts_better(
    one: ConjugatePosterior,
    other: ConjugatePosterior,
    margin: float,
    held_out: Observations,
    settings: Settings[Gaussian],
) -> bool:
    """Tell whether `one` has the higher log predictive density, by `margin` standard errors."""

    def densities(fit: ConjugatePosterior) -> Floats:
        means, variances = queries.means_and_variances(
            fit, held_out.X, settings.threads, verbose=settings.verbose
        )
        total = variances + fit.noise_on(held_out)
        found = Gaussian(0.0).log_predictive(held_out.Y, means, total[:, np.newaxis])
        return np.asarray(np.maximum(found, _LEAST_LOG_DENSITY).mean(axis=1))

    gains = densities(one) - densities(other)
    return bool(gains.mean() >= margin * gains.std() / np.sqrt(len(gains)))

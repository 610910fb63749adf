"""The three methods of inference for a regression, and the rule by which "auto" chooses one."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._exact.search import fit_exact
from gramian.gp._inducing.conjugate_search import fit_inducing
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Settings
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import fit_vecchia

_MOST_EXACT_ROWS = 10_000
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
        is_large = len(data) > _MOST_EXACT_ROWS
        method, settings = _choose(distinct, trend, settings) if is_large else ("exact", settings)
    return _FITS[method](data, distinct, trend, settings)


def _choose(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> tuple[str, Settings[Gaussian]]:
    """Return the approximation that predicts held-out rows better, and a start for it."""
    if len(data) <= settings.n_inducing:  # nearly all rows were copies, so this loses nothing
        return "inducing", settings
    rows = np.random.default_rng(settings.seed).permutation(len(data))
    n_held_out = min(_HELD_OUT_ROWS, -(-len(data) // 10))
    held_out, many = data[rows[:n_held_out]], data[rows[n_held_out:]]
    fewer = data[rows[n_held_out:][: _TRIAL_ROWS_PER_INDUCING_POINT * settings.n_inducing]]
    trial, densities = replace(settings, is_trial=True), {}
    for method, subset in (("vecchia", many), ("inducing", fewer)):
        with suppress(np.linalg.LinAlgError, MemoryError):  # The other may yet succeed.
            posterior = _FITS[method](subset, subset, trend.within(subset), trial)
            densities[posterior] = _log_density(posterior, held_out, trial.threads)
    if not densities:  # A trial's error would name a row of its own sample.
        return "vecchia", settings
    best = max(densities, key=densities.__getitem__)
    return best.method, settings.continuing(best.hyperparameters.theta)


def _log_density(posterior: ConjugatePosterior, held_out: Observations, threads: int) -> float:
    """Return the mean log predictive density of the rows."""
    means, variances = queries.means_and_variances(posterior, held_out.X, threads, verbose=False)
    likelihood = posterior.hyperparameters.likelihood
    return float(likelihood.log_predictive(held_out, means, variances, posterior.jitter).mean())

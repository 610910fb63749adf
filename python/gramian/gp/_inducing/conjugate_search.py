"""A regression's fit on inducing points: the search under the bound, and its noise's correction."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gramian._optimise import Evaluation
from gramian._runtime.progress import stage_bar
from gramian._runtime.types import Indices
from gramian.gp._exact import search as exact
from gramian.gp._inducing.basis import Basis, Stream, candidates
from gramian.gp._inducing.conjugate import InducingPosterior, require_room
from gramian.gp._inducing.search import maximise_bound, subsets
from gramian.gp._inducing.titsias import Design
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._trend import Trend

_CORRECTION_ROWS, _LEAST_NOISE_SHARE = 16_000, 0.1
_TRIAL_THRIFT = 16


def fit_inducing(
    data: Observations, distinct: Observations, trend: Trend, settings: Settings[Gaussian]
) -> InducingPosterior:
    """Learn the hyperparameters from the `distinct` rows if asked to, and condition on `data`."""
    learned, n_inducing, seed = settings.initial, settings.n_inducing, settings.seed
    require_room(data.readings, trend, n_inducing)
    if settings.searches:
        learned = _learn(distinct, trend, settings)
    with stage_bar("Inducing points", verbose=settings.verbose):
        basis = own = Basis.chosen(learned.kernel, data.X, n_inducing, seed, settings.threads)
    if settings.searches and len(distinct) > n_inducing:
        if distinct is not data:
            own = Basis.chosen(learned.kernel, distinct.X, n_inducing, seed, settings.threads)
        with stage_bar("Correcting the noise", verbose=settings.verbose):
            likelihood = _without_remainder(learned.likelihood, own, distinct.readings, trend, seed)
        learned = replace(learned, likelihood=likelihood)
    return InducingPosterior.given(
        data.readings, trend, learned, basis, n_inducing, seed, verbose=settings.verbose
    )


def _learn(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> Hyperparameters[Gaussian]:
    """Return the hyperparameters that maximise the bound, or where it can't guide, a likelihood."""
    n_inducing = settings.n_inducing
    if len(data) <= n_inducing:  # where the bound is the exact likelihood
        return exact.learn(data, trend, settings)
    data = data.readings  # The bound pools them by itself.
    if not settings.initial.likelihood.is_learned:
        # The bound can't pass a larger remainder off as noise, if that is fixed. It would shrink
        # the amplitude to hide it, and the predictions would claim an accuracy that they lack.
        first = data[next(subsets(len(data), settings.seed))]
        found = exact.learn(first, trend.within(first.X), settings)
        pool = candidates(data.X, n_inducing, settings.seed)
        basis = Basis.chosen(found.kernel, pool, n_inducing, settings.seed, settings.threads)
        if Stream(basis, pool).mean_remainder() >= found.likelihood.variances(data).min():
            return found
        settings = settings.continuing(found.theta)

    def bound(rows: Indices, basis: Basis, likelihood: Gaussian) -> Evaluation:
        design = _design(basis, data[rows], trend, likelihood)
        solution = design.solve()
        return Evaluation(solution.bound, design.gradient(solution, likelihood))

    thrift = _TRIAL_THRIFT if settings.is_trial else 1
    return maximise_bound(bound, data.X, settings, thrift)


def _without_remainder(
    learned: Gaussian, basis: Basis, data: Observations, trend: Trend, seed: int
) -> Gaussian:
    """Take out of a learned noise what predictions already count as the points' remainder.

    The bound's noise is the mean squared error plus the mean remainder, and a predicted variance is
    the noise plus the query's remainder. So the excess is up to twice the mean remainder: less, if
    a few outlying rows hold most of that. Leaving rows out of a sample shows how much.
    """
    if learned.noise_bounds is None:
        return learned
    rows = np.random.default_rng(seed).permutation(len(data))[:_CORRECTION_ROWS]
    design = _design(basis, data[rows], trend, learned)
    solution = design.solve()
    errors, variances = design.left_out(solution)

    floor = max(_LEAST_NOISE_SHARE * learned.noise, learned.noise_bounds[0])
    most = np.clip(learned.noise - floor, 0, 2 * solution.sums.remainder / len(rows))
    cuts = np.linspace(0, most, 41)
    trials = variances - cuts[:, np.newaxis]
    losses = np.sum(np.mean(errors**2, axis=1) / trials + np.log(trials), axis=1)
    return replace(learned, noise=float(learned.noise - cuts[losses.argmin()]))


def _design(basis: Basis, subset: Observations, trend: Trend, likelihood: Gaussian) -> Design:
    return Design(basis, subset, trend.within(subset.X), likelihood.variances(subset), reread=True)

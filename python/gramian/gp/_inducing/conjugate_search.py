"""The hyperparameters of a regression on inducing points."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gramian._optimise.lbfgsb import Objective
from gramian._runtime.types import Floats, Indices
from gramian.gp._conjugate import FitSettings, Hyperparameters
from gramian.gp._exact.search import LikelihoodSearch
from gramian.gp._inducing.basis import Basis, Stream, candidates, choose_points
from gramian.gp._inducing.search import BoundSearch, plan, subsets
from gramian.gp._inducing.titsias import Design
from gramian.gp._observations import Observations
from gramian.gp._trend import Trend

_CALIBRATION_ROWS, _LEAST_NOISE_SHARE = 16_000, 0.1
_ROUGH_THRIFT = 16


def learn(
    data: Observations, trend: Trend, settings: FitSettings, n_inducing: int, *, roughly: bool
) -> Hyperparameters:
    """Return the hyperparameters that maximise the bound, or where it can't guide, a likelihood."""
    initial, threads, seed = settings.initial, settings.threads, settings.seed
    if len(data) <= n_inducing:  # where the bound is the exact likelihood
        return LikelihoodSearch(data, trend, settings).run()
    pool = candidates(data.X, n_inducing, seed)
    start = initial.theta if settings.previous is None else settings.previous
    n_restarts = settings.n_restarts
    is_warm = settings.previous is not None and not n_restarts

    if initial.noise_bounds is None:
        # The bound can't pass a larger remainder off as noise, if that is fixed. It would shrink
        # the amplitude to hide it, and the predictions would claim an accuracy that they lack.
        subset = data[next(subsets(len(data), seed))]
        found = LikelihoodSearch(subset, trend.within(subset), settings).run()
        remainder = mean_remainder(
            Basis.chosen(found.kernel, pool, n_inducing, seed, threads), pool
        )
        if remainder >= found.noise + data.row_noise.min():
            return found
        start, n_restarts, is_warm = found.theta, 0, True

    def bound_on(rows: Indices, n_points: int, theta: Floats) -> Objective:
        subset = data[rows]
        subset_trend = trend.within(subset)
        points = choose_points(initial.at(theta).kernel, pool, n_points, seed, threads)
        return lambda trial: _bound(subset, subset_trend, initial.at(trial), points, threads)

    n_in_kernel = len(start) - (initial.noise_bounds is not None)
    thrift = _ROUGH_THRIFT if roughly else 1
    stages = plan(len(data), n_inducing, seed, is_warm=is_warm, thrift=thrift)
    search = BoundSearch(bound_on, initial.bounds, n_in_kernel, settings.verbose)
    return initial.at(search.run(stages, start, n_restarts, settings.random_state))


def calibrate(
    learned: Hyperparameters, basis: Basis, data: Observations, trend: Trend, seed: int
) -> Hyperparameters:
    """Take out of a learned noise what predictions already count as the points' remainder.

    The bound's noise is the mean squared error plus the mean remainder, and a predicted variance is
    the noise plus the query's remainder. So the excess is up to twice the mean remainder: less, if
    a few outlying rows hold most of that. Leaving rows out of a sample shows how much.
    """
    if learned.noise_bounds is None:
        return learned
    rows = np.random.default_rng(seed).permutation(len(data))[:_CALIBRATION_ROWS]
    sample = data[rows]
    design = Design(basis, sample, trend.within(sample), learned.noise, reread=True)
    sums = design.sums()
    factor = design.factorise(sums)
    errors, variances = design.left_out(factor, design.solve(sums, factor).means)

    floor = max(_LEAST_NOISE_SHARE * learned.noise, learned.noise_bounds[0])
    most = np.clip(learned.noise - floor, 0, 2 * sums.remainder / len(sample))
    cuts = np.linspace(0, most, 41)
    trials = variances - cuts[:, np.newaxis]
    losses = np.sum(np.mean(errors**2, axis=1) / trials + np.log(trials), axis=1)
    return replace(learned, noise=float(learned.noise - cuts[losses.argmin()]))


def mean_remainder(basis: Basis, X: Floats) -> float:
    """Return the prior variance on `X` that the inducing points leave unexplained."""
    return sum(float(chunk.remainder.sum()) for chunk in Stream(basis, X)) / len(X)


def _bound(
    data: Observations, trend: Trend, hyperparameters: Hyperparameters, points: Floats, threads: int
) -> tuple[float, Floats]:
    basis = Basis(hyperparameters.kernel, points, threads)
    design = Design(basis, data, trend, hyperparameters.noise, reread=True)
    sums = design.sums()
    factor = design.factorise(sums)
    means, bound = design.solve(sums, factor)
    return bound, design.gradient(sums, factor, means, hyperparameters)

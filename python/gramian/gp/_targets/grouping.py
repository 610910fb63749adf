"""Which targets can share a posterior: those whose noise is a like share of their signal.

All of them first share one rough fit. Its noise is then moved up and down a ladder. One
factorisation for each rung gives every target's best scale there, in closed form, and its
likelihood. The fewest rungs that suit all the targets become the groups, and each is fitted.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramian._operators.sorting import rank_rows
from gramian._optimise.deadline import is_time_up, share_of_time
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._exact.search import learn
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._methods import fit_by
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._targets import Group, scaled
from gramian.gp._trend import Trend
from gramian.gp._vecchia.neighbours import Neighbours
from gramian.kernels import Kernel, Matern
from gramian.kernels._ranges import length_range

_SAMPLE_ROWS, _MOST_FITTED_ALONE = 1000, 16
_MOST_QUICK_VALUES = 20_000  # of y
_RUNG, _MOST_RUNGS = 3.0, 16  # in each direction
_SLACK, _CLEAR_GAIN = 1.0, 0.01  # in a target's log likelihood


class _Rung(NamedTuple):
    """Some hyperparameters, each target's best scale under them, and its log likelihood then."""

    at: Hyperparameters[Gaussian]
    scales: Floats
    values: Floats


def are_few(data: Observations) -> bool:
    """Tell whether a whole search for each of the targets is affordable."""
    return data.Y.shape[1] <= _MOST_FITTED_ALONE and data.Y.size <= _MOST_QUICK_VALUES


def relative_sizes(data: Observations, trend: Trend) -> Floats:
    """Return the scales that make the targets alike in variance."""
    variances = [of.unexplained_variance(target) for target, of in _each_target(data, trend)]
    return _relative(np.sqrt(variances))


def alike_targets(data: Observations, trend: Trend, threads: int) -> list[Indices]:
    """Return the targets that share a fit if they can't be scaled: of few none, else like ones.

    Like ones agree within a factor of 2 in their variance, and in that between near rows.
    """
    n_targets = data.Y.shape[1]
    if n_targets <= _MOST_FITTED_ALONE or len(data) == 1:
        return list(np.arange(n_targets)[:, np.newaxis])
    kernel = Matern(length_range(data.X, per_feature=True).start)
    rows, nearest = _near_pairs(data.X, kernel, 0, threads)
    variances = [of.unexplained_variance(target) for target, of in _each_target(data, trend)]
    between = np.mean((data.Y[rows] - data.Y[nearest]) ** 2, axis=0)
    bins = rank_rows(np.frexp([variances, between])[1])
    return [np.flatnonzero(bins == each) for each in range(bins.max() + 1)]


def fit_groups(
    method: str,
    data: Observations,
    distinct: Observations,
    trend: Trend,
    settings: Settings[Gaussian],
) -> Iterator[Group]:
    """Fit targets of like sizes, as `fit_by` does, but each with its own amplitude and noise."""
    is_whole = len(distinct) <= _SAMPLE_ROWS
    sample = distinct
    if not is_whole:
        pairs = _near_pairs(distinct.X, settings.initial.kernel, settings.seed, settings.threads)
        sample = distinct[np.union1d(*pairs)]
    with share_of_time(1 / 2):
        groups = list(_groups(sample, trend.within(sample.X), settings))
    for number, (columns, scales, start) in enumerate(groups):
        own = settings
        if not settings.searches:
            own = replace(settings, initial=start)
        elif is_whole or settings.previous is not None or is_time_up():
            own = settings.continuing(start.theta)
        rows, own_trend = select(data, trend, columns, scales)
        learned_from = rows if distinct is data else select(distinct, trend, columns, scales)[0]
        with share_of_time(1 / (len(groups) - number)):
            posterior = fit_by(method, rows, learned_from, own_trend, own)
        method = posterior.method
        yield Group(columns, scales, posterior)


def _near_pairs(X: Floats, kernel: Kernel, seed: int, threads: int) -> tuple[Indices, Indices]:
    """Return random rows and their nearest ones, without which fine detail would pass for noise."""
    rows = np.random.default_rng(seed).permutation(len(X))[: _SAMPLE_ROWS // 2]
    return rows, Neighbours(kernel, X, threads).around(X[rows], 1, threads, excluded=rows)[:, 0]


def _groups(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> Iterator[tuple[Indices, Floats, Hyperparameters[Gaussian]]]:
    """Yield each group's columns, their scales, and rough hyperparameters for them."""
    varies = np.array([of.residual_variance(each) > 0 for each, of in _each_target(data, trend)])
    columns, rungs = np.flatnonzero(varies), []
    if len(columns):
        with suppress(np.linalg.LinAlgError):  # whose row would be one of the sample
            rungs = _ladder(*select(data, trend, columns), settings)
    is_left = np.ones_like(varies)
    if rungs:
        values = np.array([rung.values for rung in rungs])
        suits = values >= values.max(axis=0) - _SLACK
        while suits.any():
            best = max(range(len(rungs)), key=lambda i: (suits[i].sum(), values[i, suits[i]].sum()))
            members = np.flatnonzero(suits[best])
            sizes = rungs[best].scales[members]
            scales = _relative(sizes)
            yield columns[members], scales, scaled(rungs[best].at, (sizes[0] / scales[0]) ** 2)
            suits[:, members] = is_left[columns[members]] = False
    if is_left.any():
        yield np.flatnonzero(is_left), np.ones(is_left.sum()), settings.initial


def _ladder(data: Observations, trend: Trend, settings: Settings[Gaussian]) -> list[_Rung]:
    """Learn shared hyperparameters, and move their noise each way while some target gains."""
    shared = settings.initial
    if settings.searches:
        shared = learn(data, trend, replace(settings, is_trial=True))
    rungs = [_rung(data, trend, shared, settings.threads)]
    if not shared.likelihood.is_learned:
        return rungs
    with evaluation_bar("Each target's noise", verbose=settings.verbose) as count:
        for factor in (_RUNG, 1 / _RUNG):
            last = rungs[0]
            for _ in range(_MOST_RUNGS):
                likelihood = replace(shared.likelihood, noise=factor * last.at.likelihood.noise)
                rung = _rung(data, trend, replace(shared, likelihood=likelihood), settings.threads)
                count(f"noise {likelihood.noise:.3g}")
                if not np.any(rung.values > last.values + _CLEAR_GAIN):
                    break
                rungs.append(last := rung)
    return rungs


def _rung(data: Observations, trend: Trend, at: Hyperparameters[Gaussian], threads: int) -> _Rung:
    posterior, H = ExactPosterior.given(data, trend, at, threads), trend.basis(data.X)
    residuals = posterior.data.Y - trend.level - H @ posterior.beta
    misfits = np.sum(residuals * posterior.alpha, axis=0) + posterior.data.scatter(H).misfits
    volume = (-2 * posterior.log_likelihood - misfits.sum()) / len(misfits)
    n_contrasts = len(data.readings) - trend.n_terms
    variances = np.maximum(misfits / n_contrasts, np.finfo(np.float64).eps)
    return _Rung(at, np.sqrt(variances), -(volume + n_contrasts * np.log(variances)) / 2)


def select(
    data: Observations, trend: Trend, columns: Indices, scales: Floats | float = 1.0
) -> tuple[Observations, Trend]:
    """Return some of the targets, divided by their scales, and their trend."""
    chosen = data.with_targets(data.readings.Y[:, columns] / scales)
    return chosen, replace(trend, level=trend.level[columns] / scales)


def _each_target(data: Observations, trend: Trend) -> Iterator[tuple[Observations, Trend]]:
    for column in range(data.Y.shape[1]):
        yield select(data.readings, trend, np.array([column]))


def _relative(sizes: Floats) -> Floats:
    """Divide by the geometric mean."""
    return np.asarray(np.exp(np.log(sizes) - np.log(sizes).mean()))

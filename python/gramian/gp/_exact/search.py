"""The search for the hyperparameters that maximise the exact likelihood of a regression."""

from __future__ import annotations

from functools import partial

import numpy as np

from gramian._optimise import Evaluation
from gramian._optimise.deadline import is_time_up
from gramian._optimise.lbfgsb import lbfgsb
from gramian._optimise.scoring import Scoring
from gramian._runtime.progress import stage_bar
from gramian._runtime.types import Floats
from gramian.gp._exact.conjugate import ExactPosterior, require_room
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters, Settings, Stage, search
from gramian.gp._trend import Trend

# From this many rows on, the search starts on a third of them, at a 27th of the cost a step.
_ROWS_WORTH_A_SUBSET, _DIVISOR = 1200, 3
_GROWTH = 15  # of the time in fact, since the kernel's values are only quadratic
_CLEAR_GAIN, _TOLERANCE, _SUBSET_TOLERANCE = 0.01, 1e-3, 0.05  # in the log likelihood
_MOST_SCORED = 32  # parameters times targets: the information costs a kernel product for each


def fit_exact(
    data: Observations, distinct: Observations, trend: Trend, settings: Settings[Gaussian]
) -> ExactPosterior:
    """Learn the hyperparameters from the `distinct` rows if asked to, and condition on `data`."""
    initial, threads = settings.initial, settings.threads
    require_room(data, trend, initial.kernel, threads, with_gradient=settings.searches)
    learned = learn(distinct, trend, settings) if settings.searches else initial
    return ExactPosterior.given(data, trend, learned, threads, verbose=settings.verbose)


def learn(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> Hyperparameters[Gaussian]:
    """Return the best hyperparameters found from an earlier fit's θ, or afresh."""
    last = _stage(data, trend, settings, is_subset=False)
    warm_ups = _warm_ups(data, trend, settings) if settings.previous is None else []
    theta = search([last], settings, warm_ups=warm_ups)
    with stage_bar("Trying more noise", verbose=settings.verbose):
        noisier = _with_more_noise(theta, data, trend, settings)
    if noisier is not None:
        theta = search([last], settings.continuing(noisier))
    return settings.initial.at(theta)


def _warm_ups(data: Observations, trend: Trend, settings: Settings[Gaussian]) -> list[Stage]:
    if len(data) < _ROWS_WORTH_A_SUBSET:
        return []
    # A fixed seed, so that a fit without restarts is repeatable whatever its random_state.
    subset = data[np.random.default_rng(0).permutation(len(data))[: len(data) // _DIVISOR]]
    trend = trend.within(subset.X)
    return [*_warm_ups(subset, trend, settings), _stage(subset, trend, settings, is_subset=True)]


def _stage(
    data: Observations, trend: Trend, settings: Settings[Gaussian], *, is_subset: bool
) -> Stage:
    """Return L-BFGS-B on these rows, with scoring as a shortcut if that pays."""
    initial, threads = settings.initial, settings.threads

    def evaluate(theta: Floats, *, with_information: bool = False) -> Evaluation:
        posterior = ExactPosterior.given(data, trend, initial.at(theta), threads)
        information = posterior.average_information(threads) if with_information else 0.0
        gradient = posterior.log_likelihood_gradient(threads)
        return Evaluation(posterior.log_likelihood, gradient, information)

    stage = Stage(f"{len(data):,} rows", evaluate, lbfgsb, has_prior=is_subset, growth=_GROWTH)
    is_large = is_subset or len(data) >= _ROWS_WORTH_A_SUBSET
    if not is_large or initial.theta.size * data.Y.shape[1] > _MOST_SCORED:
        return stage
    scoring = Scoring(_SUBSET_TOLERANCE if is_subset else _TOLERANCE)
    return stage._replace(shortcut=(partial(evaluate, with_information=True), scoring))


def _with_more_noise(
    theta: Floats, data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> Floats | None:
    """Return `theta` with a larger noise, if that is clearly more likely.

    Fewer rows, of a subset or an earlier fit, may have shown no noise at all. The likelihood is
    flat in the logarithm of a negligible noise, so an ascent from there stays there.
    """
    initial, threads = settings.initial, settings.threads
    if not initial.likelihood.is_learned:
        return None
    points, values = [], []
    for log_noise in np.arange(theta[-1], initial.bounds[-1, 1], np.log(10)):
        if is_time_up():
            break
        points.append(np.append(theta[:-1], log_noise))
        at = initial.at(points[-1])
        values.append(ExactPosterior.given(data, trend, at, threads).log_likelihood)
        if values[-1] < max(values) - _CLEAR_GAIN:
            break
    is_better = bool(values) and max(values) > values[0] + _CLEAR_GAIN
    return points[np.argmax(values)] if is_better else None

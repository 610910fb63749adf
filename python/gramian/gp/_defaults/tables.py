"""The kernel for a table, and the search for its hundreds of hyperparameters.

They are learned from the exact evidence of a sample of the rows, whatever method then conditions on
them all. The priors keep a column near the others, and a level or a piece near its column.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._optimise import Evaluation, Objective, Prior
from gramian._optimise.adam import Adam
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian._tables.encoding import Encoding
from gramian.gp._defaults.candidates import Candidate
from gramian.gp._exact import site_posterior
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._exact.matching import ExpectationPropagation
from gramian.gp._likelihoods import Link, LogConcave
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._likelihoods.links import make_link
from gramian.gp._likelihoods.sites import Sites
from gramian.gp._observations import Observations
from gramian.gp._observations.subsets import stratified_order
from gramian.gp._search import Settings, Stage, search
from gramian.gp._trend import Trend
from gramian.kernels import Constant, Effects, Interactions, Kernel

_MOST_PLAIN_COLUMNS = 4
_TRIAL_ROWS, _FIRST_ROWS, _MOST_ROWS = 500, 1000, 2000
_FIRST_STEPS, _STEPS_ON_FEW_ROWS, _LATER_STEPS = 20, 30, 10
_BREADTH = 1.4  # Two typical rows start about one length scale apart.
# Deviations of a logarithm, about what a hyperparameter's entries share.
_EFFECTS_SPREAD, _SPREAD, _MOST_NARROWING = 2.0, 1.0, 0.2
_DAMPING = 0.8


def _is_table(encoding: Encoding) -> bool:
    """Tell a table from a series or a map, which has a few columns of complete measurements."""
    columns = [each for each in encoding.columns if each.varies]
    is_wide = len(columns) > _MOST_PLAIN_COLUMNS and any(each.kind != "number" for each in columns)
    return is_wide or not all(each.is_plain for each in columns)


def or_table_kernel(
    given: Kernel | None, encoding: Encoding | None, variance: float, *, with_offset: bool = False
) -> Kernel | None:
    """Return the `given` kernel, or else the start of a search if the rows are a table's.

    That has half of `variance` in the effects, and half between them.
    """
    if given is not None or encoding is None or not _is_table(encoding):
        return given
    n_aspects = len(encoding.aspects)
    effects = Effects(encoding, np.full(n_aspects, variance / (2 * n_aspects)))
    lengths = math.sqrt(n_aspects) * encoding.units * _BREADTH
    kernel = effects + variance / 2 * Interactions(encoding, lengths, np.ones(len(encoding.owners)))
    return kernel + Constant(variance / 2) if with_offset else kernel


def learn_from_targets(
    data: Observations, trend: Trend, settings: Settings[Gaussian]
) -> Settings[Gaussian]:
    """Return settings that hold the learned hyperparameters, and ask for no further search."""

    def objective_on(rows: Indices) -> Objective:
        sample, threads = data[rows], settings.threads
        within = trend.within(sample.X)

        def evaluate(theta: Floats) -> Evaluation:
            posterior = ExactPosterior.given(sample, within, settings.initial.at(theta), threads)
            return Evaluation(posterior.log_likelihood, posterior.log_likelihood_gradient(threads))

        return evaluate

    return _learn(objective_on, np.random.default_rng(0).permutation(len(data)), settings)


def learn_from_labels(X: Floats, Y: NDArray[Any], settings: Settings[Link]) -> Settings[Link]:
    """As `learn_from_targets`, for a row of ±1 for each latent function."""
    return _learn(
        lambda rows: _Sweeps(X[rows], Y[:, rows], settings), stratified_order(Y, 0), settings
    )


class _Sweeps:
    """EP's evidence, whose sites take one sweep for each evaluation and so settle as θ does."""

    def __init__(self, X: Floats, Y: NDArray[Any], settings: Settings[Link]) -> None:
        self._X, self._initial, self._threads = X, settings.initial, settings.threads
        link = settings.initial.likelihood
        smooth = link if isinstance(link, LogConcave) else make_link("probit", 0.0)
        self._functions = [ExpectationPropagation(smooth, y.astype(np.float64)) for y in Y]
        self._sites: list[Sites] = []

    def __call__(self, theta: Floats) -> Evaluation:
        kernel, threads = self._initial.at(theta).kernel, self._threads
        prior = site_posterior.Prior(kernel, self._X, threads)
        if not self._sites:
            self._sites = [each.after_sweeps(prior, 3, _DAMPING) for each in self._functions]
        value, by_kernel = 0.0, np.zeros(prior.gram.shape)
        for index, function in enumerate(self._functions):
            posterior = site_posterior.SitePosterior(prior, self._sites[index])
            value += function._log_evidence(posterior)
            by_kernel += _core.matrix(posterior.evidence_by_kernel(), threads=threads)
            self._sites[index] = function.swept(posterior, _DAMPING)
        gradient = kernel._contract(self._X, _core.stored_gram(by_kernel), threads).by_theta
        return Evaluation(value, gradient)


def _learn(
    objective_on: Callable[[Indices], Objective], order: Indices, settings: Settings[Any]
) -> Settings[Any]:
    if not settings.searches:
        return settings
    initial, n_rows = settings.initial, len(order)
    if settings.previous is not None and len(settings.previous) != len(initial.theta):
        settings = replace(settings, previous=None)  # The levels or the knots have changed.
    sizes = [n_rows] if n_rows < 1.5 * _FIRST_ROWS else [_FIRST_ROWS, min(n_rows, _MOST_ROWS)]
    if settings.is_trial:
        sizes = [min(n_rows, _TRIAL_ROWS)]
    first_steps = _FIRST_STEPS if n_rows > _FIRST_ROWS / 2 else _STEPS_ON_FEW_ROWS
    stages = [
        Stage(
            f"{size:,} rows",
            objective_on(order[:size]),
            Adam(n_steps),
            growth=(size / sizes[0]) ** 2,
        )
        for size, n_steps in zip(sizes, (first_steps, _LATER_STEPS), strict=False)
    ]
    theta = search(stages, replace(settings, prior=_prior(initial.kernel, n_rows)))
    return replace(settings, initial=initial.at(theta), searches=False, previous=None)


def _prior(kernel: Kernel, n_rows: int) -> Prior:
    """Narrow the spreads for few rows, which the mode of so many values would overfit."""
    narrowing = float(np.clip(math.sqrt(n_rows / _FIRST_ROWS), _MOST_NARROWING, 1))
    parts = (
        Candidate.of(leaf, narrowing * (_EFFECTS_SPREAD if leaf._has_amplitude() else _SPREAD))
        for leaf in kernel._leaves()
    )
    return functools.reduce(operator.add, parts).prior

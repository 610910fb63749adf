"""The cross-validation behind ``probability=True``. Its folds share the fit's kernel matrix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gramian._operators.callables import take
from gramian._operators.one_against_one import (
    PairDecisions,
    count_pairs,
    opponents,
    pair_numbers,
)
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.svm._pairs import PairFit, PairProblem
from gramian.svm._platt import fit_sigmoids
from gramian.svm._solver import Solver

_FOLDS = 5
_VALUES_AT_ONCE = 8_000_000


def cross_validate_sigmoids(
    problem: PairProblem,
    whole: PairDecisions,
    solve: Callable[[PairProblem, Solver], PairFit],
    solver: Solver,
    random: np.random.RandomState,
) -> tuple[Floats, Floats, set[_core.Stop]]:
    """Return Platt's A and B for the functions of the `whole` fit, and why the folds ended."""
    n_classes, rows = problem.n_classes, np.flatnonzero(problem.weights)
    labels = problem.labels[rows]
    folds = _deal_folds(labels, random)
    values = np.empty((n_classes - 1, len(rows)))
    stops: set[_core.Stop] = set()
    # A fold without a class's only row would always be wrong about it, so the model judges that.
    is_alone = np.bincount(labels)[labels] == 1
    values[:, is_alone] = _values_in_own_pairs(whole, problem, rows[is_alone], solver.threads)
    for fold in np.unique(folds[~is_alone]):
        is_held_out, judge = (folds == fold) & ~is_alone, whole
        if solver.seconds_left():
            bar = solver.bar and f"{solver.bar} probabilities, fold {fold + 1} of {folds.max() + 1}"
            fit = solve(_without(rows[is_held_out], problem), replace(solver, bar=bar))
            stops.update(map(_core.Stop, fit.solutions.stop.tolist()))
            if _core.Stop.MAX_TIME not in stops:
                judge = fit.on_support(problem)[1]
        else:
            stops.add(_core.Stop.MAX_TIME)
        held_out = rows[is_held_out]
        values[:, is_held_out] = _values_in_own_pairs(judge, problem, held_out, solver.threads)
    A, B = fit_sigmoids(
        values.ravel(),
        (opponents(labels, n_classes) > labels).ravel(),
        np.tile(problem.sample_weight[rows], n_classes - 1),
        pair_numbers(labels, n_classes).ravel(),
        count_pairs(n_classes),
    )
    return A, B, stops


def _deal_folds(labels: Indices, random: np.random.RandomState) -> Indices:
    """Shuffle each class and deal it round the folds, so that all get their share of it."""
    order = np.argsort(labels * len(labels) + random.permutation(len(labels)))
    folds = np.empty_like(labels)
    folds[order] = np.arange(len(labels)) % _FOLDS
    return folds


def _without(held_out: Indices, problem: PairProblem) -> PairProblem:
    """Return the problem on the other rows."""
    sample_weight = problem.sample_weight.copy()
    sample_weight[held_out] = 0
    # The intercept follows the classes' shares, and at a small C it outweighs all else. A fold that
    # lacks one more row of a class would vote against those very rows, so the shares are restored.
    whole, kept = (np.bincount(problem.labels, w) for w in (problem.sample_weight, sample_weight))
    factors = np.divide(whole * (1 - 1 / _FOLDS), kept, out=np.zeros(len(kept)), where=kept > 0)
    sample_weight *= factors[problem.labels]
    # A start from the whole solution would have seen the held-out rows.
    return replace(problem, sample_weight=sample_weight, start=None)


def _values_in_own_pairs(
    pairs: PairDecisions, problem: PairProblem, rows: Indices, threads: int
) -> Floats:
    """Return the decision values of `rows` against each other class, laid out as coefficients."""
    X, n_classes = problem.training.X, problem.n_classes
    values = np.empty((n_classes - 1, len(rows)))
    width = X.shape[1] if isinstance(X, np.ndarray) and X.ndim == 2 else 0
    step = max(_VALUES_AT_ONCE // (count_pairs(n_classes) + width), 1)
    for begin in range(0, len(rows), step):
        chunk = rows[begin : begin + step]
        decisions = pairs.values(take(X, chunk), threads)
        own_pairs = pair_numbers(problem.labels[chunk], n_classes)
        values[:, begin : begin + step] = decisions[np.arange(len(chunk)), own_pairs]
    return values

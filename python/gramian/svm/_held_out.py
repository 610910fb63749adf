"""The cross-validation behind ``probability=True``.

Each fold starts from the whole solution less its own rows, with that solution's kernel sums. It is
certified on its own rows like any other solve, so the start changes it only within the tolerance.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from gramian._operators.callables import take
from gramian._operators.one_against_one import (
    count_pairs,
    opponents,
    pair_numbers,
)
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.svm._pairs import PairFit, PairProblem
from gramian.svm._platt import fit_sigmoids
from gramian.svm._solver import Solver, has_converged
from gramian.svm._warm_start import snap_to_bounds

_FOLDS = 5
_LEAST_SPREAD = 30  # in multiples of tol. Below about 10, a start shows in the probabilities.
_VALUES_AT_ONCE = 8_000_000


def cross_validate_sigmoids(
    problem: PairProblem,
    whole: PairFit,
    upper: Callable[[Floats], Floats],
    solve: Callable[[PairProblem, Solver], PairFit],
    solver: Solver,
    random: np.random.RandomState,
) -> tuple[Floats, Floats, set[_core.Stop]]:
    """Return Platt's A and B for the functions of the `whole` fit, and why the folds ended.

    `upper` gives the formulation's bounds for some weights.
    """
    n_classes, rows = problem.n_classes, np.flatnonzero(problem.weights)
    labels = problem.labels[rows]
    folds = np.full(len(problem.labels), -1)
    folds[rows] = _deal_folds(labels, random)
    values, is_judged, stops = _held_out_values(problem, folds, whole, upper, solve, solver)
    if (others := rows[~is_judged[rows]]).size:
        values[:, others] = _values_in_own_pairs(whole, problem, others, solver.threads)
    A, B = fit_sigmoids(
        values[:, rows].ravel(),
        (opponents(labels, n_classes) > labels).ravel(),
        np.tile(problem.sample_weight[rows], n_classes - 1),
        pair_numbers(labels, n_classes).ravel(),
        count_pairs(n_classes),
    )
    return A, B, stops


def _held_out_values(
    problem: PairProblem,
    folds: Indices,
    whole: PairFit,
    upper: Callable[[Floats], Floats],
    solve: Callable[[PairProblem, Solver], PairFit],
    solver: Solver,
) -> tuple[Floats, NDArray[np.bool_], set[_core.Stop]]:
    """Return the rows' values from the folds without them, which rows have any, and the stops."""
    values, is_judged = np.empty_like(whole.coefficients), np.zeros(len(folds), bool)
    stops: set[_core.Stop] = set()
    problem = _seeded(problem, folds, whole, solver)
    # A fold without a class's only row would always be wrong about it, so the model judges that.
    class_sizes = np.bincount(problem.labels[folds >= 0], minlength=problem.n_classes)
    can_be_held_out = (folds >= 0) & (class_sizes[problem.labels] > 1)
    for fold in np.unique(folds[can_be_held_out]):
        if not solver.seconds_left():
            stops.add(_core.Stop.MAX_TIME)
            break
        held_out = np.flatnonzero((folds == fold) & can_be_held_out)
        bar = solver.bar and f"{solver.bar} probabilities, fold {fold + 1} of {folds.max() + 1}"
        fit = solve(_without(held_out, problem, upper), replace(solver, bar=bar))
        stops.update(map(_core.Stop, fit.solutions.stop.tolist()))
        if _core.Stop.MAX_TIME not in stops:
            values[:, held_out], is_judged[held_out] = fit.held_out_values(problem, held_out), True
    return values, is_judged, stops


def _seeded(problem: PairProblem, folds: Indices, whole: PairFit, solver: Solver) -> PairProblem:
    """Return the problem with the start and the precedent of its folds.

    The whole solution has seen the held-out rows, and a fold forgets that only by converging. So it
    is no start for a fold that may be cut short, or whose values are lost in the tolerance.
    """
    if has_converged(whole.solutions) and solver.max_iter < 0:
        solution = whole.solutions.coefficients * whole.unit
        seeded = replace(problem, start=solution).with_precedent(solver, folds, solution)
        if _least_spread(seeded) / whole.unit > _LEAST_SPREAD * solver.tol:
            return seeded
    return replace(problem, start=None).with_precedent(solver, folds)


def _least_spread(problem: PairProblem) -> float:
    """Return the least deviation of the precedent's values in any pair that has two classes."""
    rows = np.flatnonzero(problem.weights)
    labels, n_classes = problem.labels[rows], problem.n_classes
    is_contested = (np.bincount(labels, minlength=n_classes) > 0)[opponents(labels, n_classes)]
    pairs = pair_numbers(labels, n_classes)[is_contested]
    values = cast(_core.Precedent, problem.precedent).kernel_sums[:, rows][is_contested]
    sizes = np.bincount(pairs)
    values -= np.bincount(pairs, values)[pairs] / sizes[pairs]
    return float(np.sqrt(np.bincount(pairs, values**2)[sizes > 0] / sizes[sizes > 0]).min())


def _deal_folds(labels: Indices, random: np.random.RandomState) -> Indices:
    """Shuffle each class and deal it round the folds, so that all get their share of it."""
    order = np.argsort(labels * len(labels) + random.permutation(len(labels)))
    folds = np.empty_like(labels)
    folds[order] = np.arange(len(labels)) % _FOLDS
    return folds


def _without(
    held_out: Indices, problem: PairProblem, upper: Callable[[Floats], Floats]
) -> PairProblem:
    """Return the problem on the other rows, whose start moves with their weights."""
    sample_weight = problem.sample_weight.copy()
    sample_weight[held_out] = 0
    # The intercept follows the classes' shares, and at a small C it outweighs all else. A fold that
    # lacks one more row of a class would vote against those very rows, so the shares are restored.
    whole, kept = (np.bincount(problem.labels, w) for w in (problem.sample_weight, sample_weight))
    factors = np.divide(whole * (1 - 1 / _FOLDS), kept, out=np.zeros(len(kept)), where=kept > 0)
    sample_weight *= factors[problem.labels]
    fold = replace(problem, sample_weight=sample_weight)
    if problem.start is None:
        return fold
    start = problem.start * np.where(sample_weight > 0, factors[problem.labels], 0)
    return replace(fold, start=snap_to_bounds(start, np.copysign(upper(fold.weights), start)))


def _values_in_own_pairs(fit: PairFit, problem: PairProblem, rows: Indices, threads: int) -> Floats:
    """Return the decision values of `rows` against each other class, laid out as coefficients."""
    X, n_classes, pairs = problem.training.X, problem.n_classes, fit.on_support(problem)[1]
    values = np.empty((n_classes - 1, len(rows)))
    width = X.shape[1] if isinstance(X, np.ndarray) and X.ndim == 2 else 0
    step = max(_VALUES_AT_ONCE // (count_pairs(n_classes) + width), 1)
    for begin in range(0, len(rows), step):
        chunk = rows[begin : begin + step]
        decisions = pairs.values(take(X, chunk), threads)
        own_pairs = pair_numbers(problem.labels[chunk], n_classes)
        values[:, begin : begin + step] = decisions[np.arange(len(chunk)), own_pairs]
    return values

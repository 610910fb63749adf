"""The level below which a chosen share of new normal rows score, found on held-out folds.

A row's *score* is ``(Kα)ᵢ − rᵢ``, as in `_boundary`. Each fold is solved on the fit's own kernel
matrix, and scores the rows that it left out.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from gramian._checks import rules
from gramian._checks.errors import InputError, warn
from gramian._operators.callables import take
from gramian._operators.expansion import Expansion
from gramian._runtime import _core
from gramian._runtime.memory import CHUNK_BYTES
from gramian._runtime.types import Floats, Indices
from gramian.svm._boundary import ROUNDING, Boundary, BoundaryProblem
from gramian.svm._solver import Solver, has_converged, stopped_by
from gramian.svm._warm_start import content_keys

FALSE_ALARM_RATE = rules.NONE | rules.PROPER_SHARE

# A model of fewer rows finds new ones stranger. Five folds left a narrow kernel 15% short.
_FOLDS = 10
_NEVER = -1  # the fold of a row that is never held out


@dataclass(frozen=True)
class AlarmFolds:
    """The distinct normal rows, dealt into folds.

    Copies of a row are held out together, or the fold would have seen what it is tested on. So a
    weight acts just as repeats do.
    """

    rate: float
    rows: Indices  # the first copy of each
    weights: Floats  # of all its copies
    folds: Indices
    fold_of_copy: Indices  # for every training row

    @classmethod
    def deal(cls, X: Any, normal_weights: Floats, rate: float | None) -> Self | None:
        """Deal the rows, the same way each time, if a `rate` is asked for. There must be enough."""
        if rate is None:
            return None
        rate, normal = float(rate), np.flatnonzero(normal_weights)
        count = max(len(normal), float(normal_weights.sum()))
        if (count + 1) * rate < 1 - ROUNDING or count < 2:
            raise InputError(
                f"false_alarm_rate={rate:g} needs at least {max(np.ceil(1 / rate) - 1, 2):,.0f} "
                f"normal rows; got {count:,.0f}. Pass more rows, or raise the rate."
            )
        keys = content_keys(X)
        _, first, copy_of = np.unique(
            normal if keys is None else keys[normal], return_index=True, return_inverse=True
        )
        first, copy_of = np.unique(first[copy_of], return_inverse=True)  # in the rows' order
        weights = np.bincount(copy_of, normal_weights[normal]).astype(np.float64)
        folds = np.random.RandomState(0).permutation(len(first)) % _FOLDS
        # New rows will repeat one that is this common, so it is not to be treated as unseen.
        is_repeated = (weights >= 2) | (np.bincount(copy_of) >= 2) | (len(first) == 1)
        folds[is_repeated & (weights > rate * weights.sum())] = _NEVER
        fold_of_copy = np.full(len(normal_weights), _NEVER)
        fold_of_copy[normal] = folds[copy_of]
        return cls(rate, normal[first], weights, folds, fold_of_copy)

    def threshold(self, problem: BoundaryProblem, whole: Boundary, solver: Solver) -> float:
        """Return the score under the `whole` solution below which a row raises an alarm."""
        scores, levels = self._held_out_scores(problem, whole, solver)
        # Most rows score just inside a boundary, whose level differs from fold to fold by more than
        # they do. So scores are stretched until the levels agree, while the floor stays in place.
        floor = _floor(problem, self.rows[[scores.argmin()]], solver.threads)
        has_room = (levels > floor) & (whole.level > floor)
        stretch = np.divide(
            whole.level - floor, levels - floor, out=np.ones(len(levels)), where=has_room
        )
        scores = floor + (scores - floor) * stretch

        threshold = self._quantile(scores)
        common = scores[self.folds == _NEVER]
        if whole.is_on(threshold) and whole.is_on(common).any():
            return whole.level - whole.slack  # which keeps them inside, in an exported model too
        # Equal rows score alike only to rounding.
        threshold -= ROUNDING * abs(threshold) + sys.float_info.min
        is_saturated = np.isclose(scores, floor, ROUNDING, sys.float_info.min)
        if threshold < floor < whole.level - whole.slack and np.count_nonzero(is_saturated) > 1:
            warn(
                UserWarning,
                f"No row will be flagged, because over false_alarm_rate={self.rate:g} of the "
                "held-out normal rows have the lowest score that there is. The kernel is too "
                "narrow: lower gamma, or raise the rate.",
            )
        return threshold

    def _held_out_scores(
        self, problem: BoundaryProblem, whole: Boundary, solver: Solver
    ) -> tuple[Floats, Floats]:
        """Return each distinct row's score, and the level of the boundary that gave it."""
        scores, levels, have_converged = np.empty(len(self.rows)), np.empty(len(self.rows)), True
        for fold in np.unique(self.folds):
            judge = whole
            if fold != _NEVER and solver.seconds_left():
                bar = solver.bar and f"{solver.bar} false alarms, fold {fold + 1} of {_FOLDS}"
                rest = _without(self.fold_of_copy == fold, problem)
                # The optimum doesn't depend on the start, in which the held-out rows have no part.
                part = rest.solve(replace(solver, bar=bar), whole.beta)
                have_converged &= has_converged(part.solutions)
                judge = whole if stopped_by(part.solutions, _core.Stop.MAX_TIME)[0] else part
            elif fold != _NEVER:
                have_converged = False
            is_in_fold = self.folds == fold
            scores[is_in_fold] = _scores(problem, judge, self.rows[is_in_fold], solver.threads)
            levels[is_in_fold] = judge.level
        if not have_converged:
            warn(
                ConvergenceWarning,
                "The solver stopped short on the held-out folds, so false alarms may exceed "
                f"false_alarm_rate={self.rate:g}. Raise max_time, max_iter or tol.",
            )
        return scores, levels

    def _quantile(self, scores: Floats) -> float:
        """Interpolate among the scores, of which the i-th of m stands at the share i/(m + 1)."""
        order, shares = np.argsort(scores), self.weights / self.weights.sum()
        held_out = shares[self.folds != _NEVER]
        one_more = np.square(held_out).sum() / held_out.sum() if held_out.any() else 0.0
        return float(np.interp(self.rate * (1 + one_more), shares[order].cumsum(), scores[order]))


def _without(is_held_out: NDArray[np.bool_], problem: BoundaryProblem) -> BoundaryProblem:
    """Return the problem on the other rows, with the same ν."""
    weights = np.where(is_held_out, 0.0, problem.signed_weights)
    kept, n = (float(np.maximum(w, 0).sum()) for w in (weights, problem.signed_weights))
    return replace(problem, signed_weights=weights, total=problem.total / n * kept)


def _scores(problem: BoundaryProblem, boundary: Boundary, rows: Indices, threads: int) -> Floats:
    support = np.flatnonzero(boundary.beta)
    alpha = boundary.beta[support] / boundary.beta.sum()
    return _sums(problem, support, alpha, rows, threads) - problem.rewards[rows]


def _floor(problem: BoundaryProblem, row: Indices, threads: int) -> float:
    """Return the least that any boundary could score this one row: for an RBF, a sum of about 0."""
    others = np.flatnonzero(problem.signed_weights)
    return float(_sums(problem, row, np.ones(1), others, threads).min() - problem.rewards[row[0]])


def _sums(
    problem: BoundaryProblem, centres: Indices, alpha: Floats, rows: Indices, threads: int
) -> Floats:
    """Return ``Σ αᵢ k(centreᵢ, x)`` at some training rows, without a copy of them all."""
    training = problem.training
    sums = Expansion(training.centring.kernel, training.centres(centres), alpha[np.newaxis])
    n_bytes = getattr(training.X, "nbytes", 0) * len(rows) // len(problem.rewards)
    chunks = np.array_split(rows, min(n_bytes // CHUNK_BYTES + 1, len(rows)))
    return np.concatenate([sums(take(training.X, chunk), threads)[:, 0] for chunk in chunks])

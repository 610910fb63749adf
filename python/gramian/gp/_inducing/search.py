"""The search for hyperparameters under a bound, on ever larger random subsets of the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gramian._optimise.bfgs import Climber
from gramian._optimise.lbfgsb import Objective, best_of_starts
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats, Indices

# Given rows, a number of inducing points and the θ at which to choose them, it returns the bound.
BoundOn: TypeAlias = Callable[[Indices, int, Floats], Objective]

_FIRST_ROWS, _FIRST_POINTS = 2000, 500
_GROWTH = 4
# In rows per inducing point: where a warm search starts, and where a full one ends.
_WARM_ROWS, _MOST_ROWS = 16, 128
# A stage may evaluate this many rows in all at 1,000 points, and more with fewer points.
_ROW_BUDGET, _LEAST_EVALUATIONS = 250_000, 4
# Of the bound, per row. An early stage only prepares the next.
_TOLERANCE, _EARLY_TOLERANCE = 5e-5, 3e-4
_REACH = 1.5  # how far a log-parameter may move before the points are chosen again


class Stage(NamedTuple):
    """One objective of the search, and how hard to work on it."""

    rows: Indices
    n_inducing: int
    budget: int
    tolerance: float
    is_tethered: bool


def subsets(n_rows: int, seed: int) -> Iterator[Indices]:
    """Yield ever larger random subsets, each of which starts with the last, and then all rows."""
    order = np.random.default_rng(seed).permutation(n_rows)
    size = _FIRST_ROWS
    while 2 * size <= n_rows:
        yield order[:size]
        size *= _GROWTH
    yield order


def plan(n_rows: int, n_inducing: int, seed: int, *, is_warm: bool, thrift: int = 1) -> list[Stage]:
    """Return the stages of a search. The last takes a `thrift`-th of the usual rows, at most."""
    most_rows = _MOST_ROWS * max(n_inducing, 1000) // thrift
    *smaller, everything = subsets(n_rows, seed)
    last = everything[:most_rows]
    least_rows = max(_WARM_ROWS * n_inducing, _FIRST_ROWS + 1) if is_warm else 0
    stages = []
    for rows in [*(each for each in smaller if least_rows <= len(each) <= len(last) / 2), last]:
        is_prelude = len(rows) == _FIRST_ROWS and rows is not last
        n_points = min(n_inducing, _FIRST_POINTS) if is_prelude else n_inducing
        cost = thrift * len(rows) * np.clip(n_points / 1000, 0.5, 1) ** 2
        budget = max(int(_ROW_BUDGET / cost), _LEAST_EVALUATIONS)
        tolerance = _TOLERANCE if rows is last else _EARLY_TOLERANCE
        stages.append(Stage(rows, n_points, budget, tolerance, is_tethered=is_prelude))
    return stages


@dataclass(frozen=True)
class BoundSearch:
    """Maximises a bound within `box`.

    Left to itself, a small subset switches weak features off, by length scales so long that the
    gradient vanishes. So in a tethered stage, the kernel's parameters, which are the first
    `n_in_kernel` of θ, have a unit normal prior at their start.
    """

    bound_on: BoundOn
    box: Floats
    n_in_kernel: int
    verbose: bool

    def run(self, stages: list[Stage], start: Floats, n_restarts: int, random_state: Any) -> Floats:
        """Return the best θ. Restarts compete in the first stage, and the winner goes on."""
        first, *later = stages
        best = best_of_starts(
            lambda point: self._climb(Climber(point, self.box), first),
            start,
            self.box,
            n_restarts,
            random_state,
        )
        for stage in later:
            self._climb(best, stage)
        return best.theta

    def _climb(self, climber: Climber, stage: Stage) -> Climber:
        anchor, n_rows = climber.theta, len(stage.rows)
        is_tethered = np.arange(len(anchor)) < self.n_in_kernel * stage.is_tethered
        title = f"Hyperparameters on {n_rows:,} rows"
        with evaluation_bar(title, verbose=self.verbose) as count:

            def per_row(theta: Floats) -> tuple[float, Floats]:
                value, gradient = bound(theta)
                count(f"bound {value:.6g}")
                pull = np.where(is_tethered, theta - anchor, 0)
                return (value - float(pull @ pull) / 2) / n_rows, (gradient - pull) / n_rows

            climber.allow(stage.budget)
            has_strayed = True
            while has_strayed:
                bound = self.bound_on(stage.rows, stage.n_inducing, climber.theta)
                has_strayed = climber.climb(per_row, stage.tolerance, _REACH)
        return climber

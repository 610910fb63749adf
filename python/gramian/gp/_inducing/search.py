"""The search for hyperparameters under a bound, on ever larger random subsets of the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from gramian.gp._inducing.basis import Floats
from gramian.gp._inducing.climbing import Climber
from gramian.gp._optimiser import Objective, _starts

# Given rows, a number of inducing points and the θ at which to choose them, it returns the bound.
BoundOn: TypeAlias = Callable[[NDArray[np.intp], int, Floats], Objective]

_FIRST_ROWS, _FIRST_POINTS = 2000, 500
_GROWTH = 4
_MOST_ROWS, _MOST_ROWS_PER_POINT = 128_000, 128
# A stage may evaluate this many rows in all at 1,000 points, and more with fewer points.
_ROW_BUDGET = 250_000
_LEAST_EVALUATIONS, _MOST_EVALUATIONS = 4, 100
_TOLERANCE = 5e-5  # of the bound, per row
_REACH = 1.5  # how far a log-parameter may move before the points are chosen again


class Stage(NamedTuple):
    """One objective of the search, and the evaluations that it may take."""

    rows: NDArray[np.intp]
    n_inducing: int
    budget: int


def subsets(n_rows: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """Yield ever larger random subsets, each of which starts with the last, and then all rows."""
    order = np.random.default_rng(seed).permutation(n_rows)
    size = _FIRST_ROWS
    while 2 * size <= n_rows:
        yield order[:size]
        size *= _GROWTH
    yield order


@dataclass(frozen=True)
class BoundSearch:
    """Maximises a bound within `box`. An evaluation costs `passes` times a regression's.

    Left to itself, a small subset switches weak features off, by length scales so long that the
    gradient vanishes. So on the first, the `n_tethered` leading entries of θ have a unit normal
    prior at their start.
    """

    bound_on: BoundOn
    box: Floats
    n_tethered: int
    n_rows: int
    n_inducing: int
    seed: int
    verbose: bool
    passes: int = 1

    def run(self, start: Floats, n_restarts: int, random_state: Any) -> Floats:
        """Return the best θ. Restarts compete on the first subset, and the winner goes on."""
        first, *later = self._stages()
        climbers, failures = [], []
        for point in _starts(start, self.box, n_restarts, random_state):
            try:
                climbers.append(self._climb(Climber(point, self.box), first, tethered=bool(later)))
            except np.linalg.LinAlgError as error:
                failures.append(error.with_traceback(None))
        if not climbers:
            raise failures[0]
        best = max(climbers, key=lambda climber: climber.value)
        for stage in later:
            self._climb(best, stage, tethered=False)
        return best.theta

    def _stages(self) -> Iterator[Stage]:
        most_rows = max(_MOST_ROWS, _MOST_ROWS_PER_POINT * self.n_inducing) // self.passes
        for index, rows in enumerate(subsets(self.n_rows, self.seed)):
            is_prelude = index == 0 and len(rows) < self.n_rows
            n_inducing = min(self.n_inducing, _FIRST_POINTS) if is_prelude else self.n_inducing
            cost = self.passes * len(rows) * min(max(n_inducing / 1000, 0.3), 1) ** 2
            budget = np.clip(_ROW_BUDGET // cost, _LEAST_EVALUATIONS, _MOST_EVALUATIONS)
            yield Stage(rows[:most_rows], n_inducing, int(budget) if index else _MOST_EVALUATIONS)
            if len(rows) >= most_rows:
                return

    def _climb(self, climber: Climber, stage: Stage, *, tethered: bool) -> Climber:
        anchor, n_rows = climber.theta, len(stage.rows)
        is_tethered = np.arange(len(anchor)) < self.n_tethered * tethered
        title = f"Hyperparameters on {n_rows:,} rows"
        with tqdm(desc=title, unit=" evaluations", disable=not self.verbose) as bar:

            def per_row(theta: Floats) -> tuple[float, Floats]:
                value, gradient = bound(theta)
                bar.set_postfix_str(f"bound {value:.6g}", refresh=False)
                bar.update()
                pull = np.where(is_tethered, theta - anchor, 0)
                return (value - float(pull @ pull) / 2) / n_rows, (gradient - pull) / n_rows

            budget, has_strayed = stage.budget, True
            while has_strayed and budget > 1:
                bound = self.bound_on(stage.rows, stage.n_inducing, climber.theta)
                n_used, has_strayed = climber.climb(
                    per_row, budget=budget, tolerance=_TOLERANCE, reach=_REACH
                )
                budget -= n_used
        return climber

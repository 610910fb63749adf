"""The search for hyperparameters under a bound, on ever larger random subsets of the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gramian._optimise import Evaluation
from gramian._optimise.bfgs import Bfgs
from gramian._runtime.types import Floats, Indices
from gramian.gp._inducing.basis import Basis, candidates, choose_points
from gramian.gp._search import AnyLikelihood, Hyperparameters, Settings, Stage, search

_FIRST_ROWS, _FIRST_POINTS = 2000, 500
_GROWTH = 4
# In rows per inducing point: where a warm search starts, and where a full one ends.
_WARM_ROWS, _MOST_ROWS = 16, 128
# A stage may evaluate this many rows in all at 1,000 points, and more with fewer points.
_ROW_BUDGET, _LEAST_EVALUATIONS = 250_000, 4
# Of the bound, per row. An early stage only prepares the next.
_TOLERANCE, _EARLY_TOLERANCE = 5e-5, 3e-4
_RADIUS = 1.5  # how far a log-parameter may move before the points are chosen again


class Subset(NamedTuple):
    """The rows of one stage, and how hard to work on them."""

    rows: Indices
    n_inducing: int
    budget: int
    tolerance: float
    has_prior: bool


def subsets(n_rows: int, seed: int, order: Indices | None = None) -> Iterator[Indices]:
    """Yield ever more leading rows of this `order` or a random one, and at last all of them."""
    order = np.random.default_rng(seed).permutation(n_rows) if order is None else order
    size = _FIRST_ROWS
    while 2 * size <= n_rows:
        yield order[:size]
        size *= _GROWTH
    yield order


def plan(
    n_rows: int,
    n_inducing: int,
    seed: int,
    *,
    is_warm: bool,
    thrift: int = 1,
    order: Indices | None = None,
) -> list[Subset]:
    """Return the subsets of a search. The last takes a `thrift`-th of the usual rows, at most."""
    most_rows = _MOST_ROWS * max(n_inducing, 1000) // thrift
    *smaller, everything = subsets(n_rows, seed, order)
    last = everything[:most_rows]
    least_rows = max(_WARM_ROWS * n_inducing, _FIRST_ROWS + 1) if is_warm else 0
    planned = []
    for rows in [*(each for each in smaller if least_rows <= len(each) <= len(last) / 2), last]:
        is_prelude = len(rows) == _FIRST_ROWS and rows is not last
        is_sparing = is_prelude or (thrift > 1 and rows is not last)
        n_points = min(n_inducing, _FIRST_POINTS) if is_sparing else n_inducing
        cost = thrift * len(rows) * np.clip(n_points / 1000, 0.5, 1) ** 2
        budget = max(int(_ROW_BUDGET / cost), _LEAST_EVALUATIONS)
        tolerance = _TOLERANCE if rows is last else _EARLY_TOLERANCE
        planned.append(Subset(rows, n_points, budget, tolerance, has_prior=is_prelude))
    return planned


def maximise_bound(
    bound: Callable[[Indices, Basis, AnyLikelihood], Evaluation],
    X: Floats,
    settings: Settings[AnyLikelihood],
    thrift: int,
    order: Indices | None = None,
) -> Hyperparameters[AnyLikelihood]:
    """Return the hyperparameters of the highest `bound`, which is asked about some rows of `X`."""
    initial, seed, threads = settings.initial, settings.seed, settings.threads
    pool = candidates(X, settings.n_inducing, seed, order)

    def stage(subset: Subset) -> Stage:
        points: Floats

        def choose(theta: Floats) -> None:
            nonlocal points
            points = choose_points(initial.at(theta).kernel, pool, subset.n_inducing, seed, threads)

        def evaluate(theta: Floats) -> Evaluation:
            at = initial.at(theta)
            return bound(subset.rows, Basis(at.kernel, points, threads), at.likelihood)

        n_rows = len(subset.rows)
        bfgs = Bfgs(subset.tolerance, subset.budget, n_rows, adapt=choose, radius=_RADIUS)
        return Stage(f"{n_rows:,} rows", evaluate, bfgs, subset.has_prior, growth=_GROWTH)

    is_warm = settings.previous is not None and not settings.n_restarts
    planned = plan(len(X), settings.n_inducing, seed, is_warm=is_warm, thrift=thrift, order=order)
    return initial.at(search([stage(subset) for subset in planned], settings))

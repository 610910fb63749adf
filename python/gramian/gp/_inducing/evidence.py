"""A classifier's fit on inducing points: the mean bound of its problems, and the search over it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._optimise.lbfgsb import Objective
from gramian._runtime.types import Floats, Indices
from gramian.gp._exact.site_posterior import Sites
from gramian.gp._inducing.basis import (
    Basis,
    Stream,
    candidates,
    choose_points,
    require_inducing_memory,
)
from gramian.gp._inducing.search import BoundSearch, plan, subsets
from gramian.gp._inducing.variational import BinaryProblem, Optimum, WeightPosterior
from gramian.gp._likelihoods.links import Link, SmoothLink
from gramian.kernels import Kernel
from gramian.kernels._theta import get_theta, theta_bounds, with_theta

# A step that moves the bound by less than this, per row, ends the iteration on many rows.
_SEARCH_SLACK, _FINAL_SLACK = 5e-5, 2e-5
_ROWS_SETTLED_FULLY = 4000
_THRIFT = 4  # An evaluation takes several times the passes of a regression's.
_NUMBERS_PER_ROW = 100  # mostly the stepper's history


def require_classifier_memory(n_rows: int, n_problems: int, n_inducing: int) -> None:
    """Raise a MemoryError unless a fit, or an evaluation of its bound, has room."""
    per_row = _NUMBERS_PER_ROW + 3 * n_problems
    require_inducing_memory(n_rows, n_inducing, per_row=per_row, n_squares=3 * n_problems)


def require_differentiable(link: Link) -> None:
    """Raise a ValueError unless the bound has a gradient that can be streamed."""
    if not isinstance(link, SmoothLink):
        raise ValueError(
            "With link='threshold', method='inducing' can't learn or differentiate by the kernel: "
            "rows on the wrong side have clipped sites, whose gradient needs n x n matrices. Learn "
            "it with method='exact' on a subset and pass that kernel_ with optimize=False, or use "
            "link='probit'."
        )


class InducingEvidence:
    """The mean bound of the problems, on the rows last selected. `signs` has a row for each.

    An evaluation starts from the sites of the last, or on other rows from its predictions.
    """

    def __init__(
        self,
        X: Floats,
        link: Link,
        signs: NDArray[np.int8],
        threads: int,
        *,
        guides: Sequence[WeightPosterior] | None = None,
        verbose: bool = False,
    ) -> None:
        self._X, self._link, self._signs = X, link, signs
        self._threads, self._verbose = threads, verbose
        self._guides: list[WeightPosterior | None] = [*guides] if guides else [None] * len(signs)
        self._rows: Indices | slice = slice(None)
        self._sites: dict[int, Sites] = {}
        self._most_rows_seen = len(X) if guides else 0

    def learn(
        self,
        kernel: Kernel,
        start: Floats,
        n_inducing: int,
        seed: int,
        n_restarts: int,
        random_state: Any,
    ) -> Kernel:
        """Return the kernel of the highest bound that a search from the θ `start` finds."""
        pool = candidates(self._X, n_inducing, seed)

        def bound_on(rows: Indices, n_points: int, theta: Floats) -> Objective:
            self._select(rows)
            points = choose_points(with_theta(kernel, theta), pool, n_points, seed, self._threads)
            return lambda trial: self._objective(with_theta(kernel, trial), points)

        is_warm = not n_restarts and not np.array_equal(start, get_theta(kernel))
        stages = plan(len(self._X), n_inducing, seed, is_warm=is_warm, thrift=_THRIFT)
        search = BoundSearch(bound_on, theta_bounds(kernel), len(start), self._verbose)
        return with_theta(kernel, search.run(stages, start, n_restarts, random_state))

    def evaluate(
        self, basis: Basis, seed: int, *, with_gradient: bool
    ) -> tuple[list[WeightPosterior], float, Floats, bool]:
        """Return each q on all the rows, the bound, its gradient, and whether the sites settled."""
        # The first steps gain as much on a subset as on all the rows.
        for rows in subsets(len(self._X), seed):
            if self._most_rows_seen < len(rows) <= len(self._X) / 4:
                self._select(rows)
                self._evaluate(basis, _SEARCH_SLACK, with_gradient=False, verbose=self._verbose)
        self._select(slice(None))
        slack = _FINAL_SLACK if len(self._X) > _ROWS_SETTLED_FULLY else 0.0
        found = self._evaluate(basis, slack, with_gradient=with_gradient, verbose=self._verbose)
        return [guide for guide in self._guides if guide is not None], *found

    def _select(self, rows: Indices | slice) -> None:
        if rows is not self._rows:
            self._rows, self._sites = rows, {}

    def _objective(self, kernel: Kernel, points: Floats) -> tuple[float, Floats]:
        # Whether or not the sites have settled, the value is a lower bound.
        basis = Basis(kernel, points, self._threads)
        return self._evaluate(basis, _SEARCH_SLACK, with_gradient=True, verbose=False)[:2]

    def _evaluate(
        self, basis: Basis, slack: float, *, with_gradient: bool, verbose: bool
    ) -> tuple[float, Floats, bool]:
        stream = Stream(basis, self._X[self._rows], reread=True, verbose=verbose)
        terms = [
            (found.bound, found.gradient(stream) if with_gradient else np.empty(0), found.converged)
            for found in self._optima(stream, slack * len(stream.X))
        ]
        self._most_rows_seen = max(self._most_rows_seen, len(stream.X))
        bounds, gradients, converged = zip(*terms, strict=True)
        return float(np.mean(bounds)), np.mean(gradients, axis=0), all(converged)

    def _optima(self, stream: Stream, slack: float) -> Iterator[Optimum]:
        for index, signs in enumerate(self._signs):
            problem = BinaryProblem(self._link, signs[self._rows].astype(np.float64))
            start = self._sites.get(index) or problem.first_sites(stream.X, self._guides[index])
            found = problem.maximise(stream, start, slack)
            self._guides[index], self._sites[index] = found.posterior, found.sites
            yield found

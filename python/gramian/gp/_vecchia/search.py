"""The most likely hyperparameters: first on a subset of the terms, and then on all of them.

The neighbours stay as they are during a climb, so that the likelihood is smooth, and are found
again whenever the climb has changed the metric.
"""

from __future__ import annotations

from dataclasses import dataclass

from gramian._optimise.lbfgsb import best_of_starts, warn_of_unfinished_search, watched
from gramian._optimise.scoring import Slope, score
from gramian._runtime.types import Floats
from gramian.gp._conjugate import FitSettings, Hyperparameters
from gramian.gp._vecchia.evidence import Likelihood
from gramian.gp._vecchia.neighbours import Neighbours, Terms

_TERMS_PER_DOUBLING, _ROWS_WORTH_A_SUBSET = 1000, 8000
# A climb ends when a step promises less than this much log likelihood, in all and for each row.
_TOLERANCE, _TOLERANCE_PER_ROW, _SUBSET_LENIENCE = 1e-4, 5e-6, 20
_TOLERATED_DRIFT = 0.1
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class _Summit:
    theta: Floats
    value: float
    is_level: bool


@dataclass(frozen=True)
class VecchiaSearch:
    """Maximises `likelihood` over the free parameters of ``settings.initial``."""

    likelihood: Likelihood
    settings: FitSettings
    n_neighbors: int

    def run(self, *, roughly: bool = False) -> Hyperparameters:
        """Return the best hyperparameters, or `roughly` those that are best on the subset."""
        settings, initial = self.settings, self.settings.initial
        subset = _TERMS_PER_DOUBLING if len(self.likelihood.X) >= _ROWS_WORTH_A_SUBSET else None
        summit = best_of_starts(
            lambda start: self._climb(start, subset),
            initial.theta if settings.previous is None else settings.previous,
            initial.bounds,
            settings.n_restarts,
            settings.random_state,
        )
        if subset is not None and not roughly:
            summit = self._climb(summit.theta, None)
        if not (summit.is_level or roughly):
            warn_of_unfinished_search()
        return initial.at(summit.theta)

    def _climb(self, theta: Floats, per_doubling: int | None) -> _Summit:
        initial, threads, X = self.settings.initial, self.settings.threads, self.likelihood.X
        tolerance = _TOLERANCE + _TOLERANCE_PER_ROW * len(X)
        tolerance *= 1 if per_doubling is None else _SUBSET_LENIENCE
        title = f"Hyperparameters on {'all' if per_doubling is None else 'some'} of the terms"
        terms: Terms

        def slope(point: Floats) -> Slope:
            found = self.likelihood.evaluate(initial.at(point), terms, threads, differentiate=True)
            return Slope(*found[:3])

        with watched(slope, title, self.settings.verbose) as evaluate:
            best, has_drifted = None, True
            for _ in range(_MOST_ROUNDS):
                if has_drifted:
                    neighbours = Neighbours(initial.at(theta).kernel, X, threads)
                    terms = neighbours.terms(
                        self.n_neighbors, threads, per_doubling, verbose=self.settings.verbose
                    )
                here = evaluate(theta)
                # A climb also fits the accidents of its neighbours, and two sets can take turns.
                if has_drifted and best is not None and here.value <= best.value:
                    return best
                if has_drifted:
                    best = _Summit(theta, here.value, is_level=True)
                theta, value, is_level = score(evaluate, theta, here, initial.bounds, tolerance)
                has_drifted = neighbours.drift(terms, initial.at(theta).kernel) > _TOLERATED_DRIFT
                if is_level and not has_drifted:
                    break
        return _Summit(theta, value, is_level)

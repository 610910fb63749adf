"""The most likely hyperparameters: first on a subset of the terms, and then on all of them.

The neighbours stay as they are during an ascent, so that the likelihood is smooth, and are found
again whenever the ascent has changed the metric.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gramian._optimise import Evaluation, Objective, Stop, Summary
from gramian._optimise.scoring import Scoring
from gramian._runtime.types import Floats
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._search import Hyperparameters, Settings, Stage, search
from gramian.gp._vecchia.evidence import Evidence
from gramian.gp._vecchia.neighbours import Neighbours, Terms

_TERMS_PER_DOUBLING, _ROWS_WORTH_A_SUBSET = 1000, 8000
# An ascent ends when a step promises less than this much log likelihood, in all and for each row.
_TOLERANCE, _TOLERANCE_PER_ROW, _SUBSET_LENIENCE = 1e-4, 5e-6, 20
_TOLERATED_DRIFT = 0.1
_MOST_ROUNDS = 8


def learn(evidences: Sequence[Evidence], settings: Settings[Gaussian]) -> Hyperparameters[Gaussian]:
    """Return the best hyperparameters, or in a trial those that are best on the subset.

    The evidences are those of independent functions, at the same points in the same order.
    """
    subsets = [_TERMS_PER_DOUBLING, None] if len(evidences[0].X) >= _ROWS_WORTH_A_SUBSET else [None]
    stages = [_stage(evidences, settings, each) for each in subsets]
    return settings.initial.at(search(stages[:1] if settings.is_trial else stages, settings))


def _stage(
    evidences: Sequence[Evidence], settings: Settings[Gaussian], per_doubling: int | None
) -> Stage:
    X = evidences[0].X
    initial, threads, count = settings.initial, settings.threads, settings.n_neighbors
    tolerance = _TOLERANCE + _TOLERANCE_PER_ROW * len(X)
    scoring = Scoring(tolerance * (_SUBSET_LENIENCE if per_doubling else 1))
    terms: Terms

    def evaluate(theta: Floats) -> Evaluation:
        at = initial.at(theta)
        parts = [each.evaluate(at, terms, threads, differentiate=True)[0] for each in evidences]
        return Evaluation(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))

    def ascend(objective: Objective, summary: Summary, box: Floats) -> Summary:
        nonlocal terms
        best, has_drifted = None, True
        for _ in range(_MOST_ROUNDS):
            if has_drifted:
                neighbours = Neighbours(initial.at(summary.theta).kernel, X, threads)
                terms = neighbours.terms(count, threads, per_doubling, verbose=settings.verbose)
            here = objective(summary.theta)
            if has_drifted:
                # An ascent also fits the accidents of its neighbours, and two sets can take turns.
                if best is not None and here.value <= best.value:
                    return best
                best = summary._replace(value=here.value, stop=Stop.CONVERGED)
            summary = scoring(objective, summary, box, here)
            drift = neighbours.drift(terms, initial.at(summary.theta).kernel)
            has_drifted = drift > _TOLERATED_DRIFT
            if summary.stop is Stop.CONVERGED and not has_drifted:
                break
        return summary

    return Stage(f"{'some' if per_doubling else 'all'} of the terms", evaluate, ascend)

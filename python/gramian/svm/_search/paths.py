"""One task of a search: for one γ and some folds, walk up through the values of C."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from gramian._checks.points import count_samples
from gramian._operators.callables import take
from gramian._operators.one_against_one import pair_numbers
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels import Kernel
from gramian.svm._pairs import PairFit, PairProblem
from gramian.svm._search.candidate import Candidate
from gramian.svm._search.folds import Fold
from gramian.svm._solver import MEGABYTE, has_converged
from gramian.svm._svc import SVC
from gramian.svm._warm_start import FARTHEST_MOVE, follow_bounds

Scorer: TypeAlias = Callable[[SVC, Fold], float]

# The cost of a kernel value, in float32 multiply-adds.
_READ_COST = 100  # from a stored matrix, which also makes the solver search in float64
_WRITE_COST = 250  # to fresh memory
_CALLBACK_COST = 1000  # from a Python function
_FLOAT64_FACTOR = 2

_SAMPLED_ROWS = 100
_NEARLY = 0.9  # of a bound


@dataclass(frozen=True)
class Outcome:
    """What one C gave on one fold."""

    scores: dict[str, float]
    fit_time: float
    score_time: float
    is_hard_margin: bool


@dataclass(frozen=True)
class Resources:
    """What one task may use."""

    threads: int
    cache_bytes: int
    matrix_bytes: int
    matrix_shares_cache: bool
    watcher: Callable[[float, float], None] | None = None
    count_fit: Callable[[], None] = lambda: None


def useful_matrix_bytes(svc: SVC, X: Any) -> int | None:
    """Return the size of the kernel matrix, or None if reading it is no faster than computing."""
    if svc.kernel == "precomputed":
        return None
    # A few of the validated rows cost as much for each entry as all of them, and are quick to pack.
    sample = take(X, slice(None, None, max(count_samples(X) // _SAMPLED_ROWS, 1)))
    gram = svc._training_set(sample, np.ones(count_samples(sample))).gram
    return 8 * count_samples(X) ** 2 if _entry_cost(svc, gram) > _READ_COST else None


def _entry_cost(svc: SVC, gram: _core.Gram) -> float:
    return gram.cost_per_entry if isinstance(svc.kernel, str | Kernel) else _CALLBACK_COST


def walk_paths(
    svc: SVC,
    folds: Sequence[Fold],
    Cs: Sequence[float],
    scorers: Mapping[str, Scorer],
    resources: Resources,
) -> list[list[Outcome]]:
    """Return an outcome for each fold and each C. The folds must share their rows and kernel."""
    walk = _Walk(svc, folds[0], resources, solves=len(folds) * len(Cs))
    order = np.argsort(Cs, kind="stable").tolist()
    paths = []
    for fold in folds:
        outcomes: dict[int, Outcome] = {}
        last_model, scores = None, {}
        began = time.perf_counter()
        for index, model in zip(order, walk.models(fold, sorted(Cs)), strict=True):
            fitted = time.perf_counter()
            if model is not last_model:
                scores = {name: scorer(model, fold) for name, scorer in scorers.items()}
            times = fitted - began, time.perf_counter() - fitted
            outcomes[index] = Outcome(scores, *times, model.is_hard_margin)
            resources.count_fit()
            last_model, began = model, time.perf_counter()
        paths.append([outcomes[index] for index in range(len(Cs))])
    return paths


def _next_start(
    fit: PairFit, problem: PairProblem, last_upper: Floats, upper: Floats, growth: float
) -> Floats:
    """Return the start for a C that is `growth` times that of `fit`.

    The free coefficients stay as they are, unless they outweigh βᵀKβ in their pair. A hard margin
    has the two equal, so an excess shows that only C holds them back, and that they will grow too.
    """
    start = follow_bounds(fit.coefficients, last_upper, upper)
    if not growth <= FARTHEST_MOVE:  # which may be ∞/∞
        return start
    pairs, norms = pair_numbers(problem.labels, problem.n_classes), fit.solutions.squared_norm
    is_free = (start == fit.coefficients) & (start != 0)
    counts = np.bincount(pairs[is_free], minlength=len(norms))
    # By the geometric mean, since a few copies of a row in both classes can be huge, and cancel.
    logs = np.bincount(pairs[is_free], np.log(np.abs(start[is_free])), len(norms))
    will_grow = counts * np.exp(logs / np.maximum(counts, 1)) >= math.sqrt(growth) * norms
    # Such a copy is just short of its bound, and keeps that distance.
    is_nearly_bound = is_free & (np.abs(start) > _NEARLY * last_upper)
    with np.errstate(invalid="ignore"):  # no coefficient is near an infinite bound
        kept = np.where(is_nearly_bound, start + np.copysign(upper - last_upper, start), start)
    return np.where(is_free & will_grow[pairs], growth * start, kept)


class _Walk:
    """The kernel matrix that a task's solves share: packed at first, and stored once that pays."""

    def __init__(self, svc: SVC, fold: Fold, resources: Resources, solves: int) -> None:
        self._svc: Candidate = Candidate.like(svc).set_params(
            n_threads=resources.threads, cache_size=max(resources.cache_bytes, 1) / MEGABYTE
        )
        self._training = self._svc._training_set(
            *self._svc._check_training(fold.X, fold.sample_weight)
        )
        self._resources = resources
        self._solves_left = solves
        self._entry_cost = _entry_cost(svc, self._training.gram)

    def models(self, fold: Fold, rising_Cs: Sequence[float]) -> Iterator[Candidate]:
        """Yield the model of each C. One that no larger C can change is yielded again."""
        labels = self._svc._check_labels(fold.y, fold.sample_weight)
        problem = PairProblem(self._training, labels, fold.sample_weight, self._svc.class_weight_)
        # The solver's sums are for a row's own pairs, and only two classes have no others.
        held_out = fold.held_out if problem.n_classes == 2 else None
        covered = np.where(problem.weights > 0, 0, -1)
        if held_out is not None:
            covered[held_out] = 0
        fit, last_C, upper, is_final = None, 1.0, problem.weights, False
        for C in rising_Cs:
            self._solves_left -= 1
            if not is_final:
                model = self._svc._copy_with(C=C)
                solver = replace(
                    model._solver(), watcher=self._resources.watcher, is_cache_budgeted=True
                )
                last_upper, upper = upper, model._upper(problem.weights)
                if fit is not None:
                    start = _next_start(fit, problem, last_upper, upper, float(C) / last_C)
                    problem = replace(problem, start=start, precedent=fit.solutions.precedent)
                if fit is None or problem.training is not self._training:
                    problem = replace(problem, training=self._training)
                    problem = problem.with_precedent(solver, covered)
                fit, last_C = model._fit_pairs(problem, solver), float(C)
                if held_out is not None:
                    model.remember(fold.X_test, -fit.held_out_values(problem, held_out)[0])
                is_free = (np.abs(fit.coefficients) < upper) | (upper == 0)
                model.is_hard_margin = has_converged(fit.solutions) and bool(is_free.all())
                self._store_matrix_if_it_pays(fit)
            yield model
            # With no α at its bound, the bound plays no part. Platt's folds may differ.
            is_final = model.is_hard_margin and not model.has_probabilities

    def _store_matrix_if_it_pays(self, fit: PairFit) -> None:
        """Suppose that each remaining solve needs as many kernel values as the last one."""
        entries = count_samples(self._training.X) ** 2
        wanted = self._solves_left * fit.solutions.counters["computed_entries"]
        saving = wanted * (self._entry_cost - _READ_COST)
        price = entries * (self._entry_cost * _FLOAT64_FACTOR + _WRITE_COST)
        resources = self._resources
        if saving > price and 8 * entries <= resources.matrix_bytes:
            matrix = _core.matrix(self._training.gram, threads=resources.threads)
            self._training = replace(self._training, gram=_core.stored_gram(matrix))
            self._entry_cost = _READ_COST
            if resources.matrix_shares_cache:
                self._svc.cache_size = max(resources.cache_bytes - 8 * entries, 1) / MEGABYTE

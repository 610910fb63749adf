"""The binary problems of a classifier, as they pass to a formulation and back.

Coefficients are in libsvm's layout, which `gramian._operators.one_against_one` describes.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError, InPython
from gramian._checks.rules import NON_NEGATIVE
from gramian._operators.expansion import Expansion
from gramian._operators.one_against_one import PairDecisions, pair_numbers
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.svm._solver import Solver
from gramian.svm._training import TrainingSet


@dataclass(frozen=True)
class PairProblem:
    """Labelled rows and their kernel matrix. A row of weight 0 takes no part."""

    training: TrainingSet
    labels: Indices
    sample_weight: Floats
    class_weight: Floats
    start: Floats | None = None
    precedent: _core.Precedent | None = None

    @property
    def n_classes(self) -> int:
        return len(self.class_weight)

    @property
    def weights(self) -> Floats:
        """Each row's own weight times its class's."""
        return self.sample_weight * self.class_weight[self.labels]

    def solve(self, solver: Solver, upper: Floats, nu: float | None = None) -> _core.Solutions:
        """Solve every pair, with this bound on each row's α."""
        return solver.run(
            _core.solve_pairs,
            self.training.gram,
            labels=self.labels,
            n_classes=self.n_classes,
            upper=upper,
            nu=nu,
            start=self.start,
            precedent=self.precedent,
        )

    def with_precedent(
        self, solver: Solver, folds: Indices, solution: Floats | None = None
    ) -> Self:
        """Return the problem with a `_core.Precedent` for the rows whose fold is not negative."""
        precedent = _core.Precedent(
            self.training.gram,
            labels=self.labels,
            n_classes=self.n_classes,
            folds=folds,
            coefficients=solution,
            settings=solver.settings(self.training.gram),
            threads=solver.threads,
            progress=solver.watcher,
        )
        return replace(self, precedent=precedent)


@dataclass(frozen=True)
class PairFit:
    """Each pair's decision function on the training set's Gram, and the solves that found it."""

    coefficients: Floats
    intercept: Floats
    solutions: _core.Solutions
    iterations: NDArray[np.int64]
    # What each pair's solution was divided by to give `coefficients`, if anything.
    scales: Floats | None = None
    # The pairs in which no margin could be told from 0.
    without_margin: tuple[int, ...] = ()
    unit: float = 1.0  # in which the solver measured the weights

    def held_out_values(self, problem: PairProblem, rows: Indices) -> Floats:
        """Return the decision values of `rows` against each other class, laid out as coefficients.

        The rows must have had no weight in the solve, and been covered by its precedent.
        """
        precedent = cast(_core.Precedent, self.solutions.precedent)
        sums = precedent.kernel_sums[:, rows]
        pairs = pair_numbers(problem.labels[rows], problem.n_classes)
        if self.scales is not None:
            sums *= self.unit / self.scales[pairs]
        return sums + self.intercept[pairs]

    def on_support(self, problem: PairProblem) -> tuple[Indices, PairDecisions]:
        """Return the support vectors' rows, grouped by class, and the functions on them alone."""
        labels, training = problem.labels, problem.training
        support = np.flatnonzero(self.coefficients.any(axis=0))
        support = support[np.argsort(labels[support], kind="stable")]
        weights = self.coefficients.take(support, axis=1)
        sums = Expansion(training.kernel, training.centres(support), weights, total=0)
        counts, zeros = (
            np.bincount(labels[support], minlength=problem.n_classes),
            0 * self.intercept,
        )
        shift = training.intercept_shift(
            sums, lambda f, X: PairDecisions(f, counts, zeros).values(X, 1)
        )
        return support, PairDecisions(sums, counts, self.intercept + shift)


def name_pair(classes: NDArray[np.generic], number: int) -> str:
    """Name a pair's classes, for a message."""
    first, second = classes[[side[number] for side in np.triu_indices(len(classes), 1)]].tolist()
    return f"the classes {first!r} and {second!r}"


def weigh_classes(
    class_weight: Mapping[Any, float] | str | None,
    classes: NDArray[Any],
    labels: Indices,
    sample_weight: Floats,
    lone_class_fault: str,
) -> Floats:
    """Return each class's weight. "balanced" counts a sample as often as its weight says."""
    totals = np.bincount(labels, sample_weight / sample_weight.max())
    if class_weight is None:
        weights = np.ones(len(classes))
    elif isinstance(class_weight, str):
        equal_share = totals.sum() / np.count_nonzero(totals)
        weights = np.divide(equal_share, totals, out=np.zeros(len(classes)), where=totals > 0)
    else:
        weights = _look_up_weights(class_weight, classes.tolist())
    if np.count_nonzero((weights > 0) & (totals > 0)) < 2:
        raise InputError(
            InPython(f"{lone_class_fault}: sample_weight and class_weight leave", "-w leaves"),
            " fewer than two classes with a weight above zero. Give weight to rows of at least "
            "two classes.",
        )
    return weights


def _look_up_weights(class_weight: Mapping[Any, float], classes: list[Any]) -> Floats:
    for label, weight in class_weight.items():
        NON_NEGATIVE.check(f"class_weight[{label!r}]", weight)
    # A spare key alone is no mistake: a fold of a cross-validation may lack that class.
    spare = class_weight.keys() - set(classes)
    unweighted = [label for label in classes if label not in class_weight]
    if spare and unweighted:
        raise ValueError(
            f"class_weight has the keys {sorted(spare, key=repr)}, which are not in y, and none "
            f"for the classes {unweighted}. Use the labels of y as its keys."
        )
    return np.array([class_weight.get(label, 1.0) for label in classes], dtype=np.float64)

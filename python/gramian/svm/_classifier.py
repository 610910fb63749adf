"""The fit of a one-against-one classifier, whatever the formulation of its binary problems."""

from __future__ import annotations

import dataclasses
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from gramian._checks import rules
from gramian._checks.labels import encode_labels
from gramian._checks.rules import Rule
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian.svm._calibration import calibrate
from gramian.svm._classes import count_pairs, weigh_classes
from gramian.svm._pair_starts import previous_start
from gramian.svm._pairs import PairFit, PairProblem, name_pair, pair_numbers
from gramian.svm._voting import VotingModel

_BYTES_PER_COEFFICIENT = 24  # the solver's matrix, and two copies of its support columns
_BYTES_PER_START = 48  # the start, and the temporaries that lay it out
_BYTES_PER_HELD_OUT_VALUE = 128  # a fold's coefficients, and the terms of the sigmoids' fit
_BYTES_PER_PAIR = 160


class BaseClassifier(VotingModel, ABC):
    """Labels, weights, starts and calibration. A formulation supplies the bounds and the solve."""

    class_weight: Mapping[Any, float] | str | None
    random_state: int | np.random.RandomState | None

    # These only improve a warm start, so a model can do without them.
    _support_upper: NDArray[np.float64] | None = None
    _pair_scales: NDArray[np.float64] | None = None

    _rules: ClassVar[dict[str, Rule]] = VotingModel._rules | {
        "probability": rules.BOOLEAN,
        "class_weight": rules.NONE
        | rules.one_of("balanced")
        | Rule("a dict from labels to weights", lambda value: isinstance(value, Mapping)),
        "decision_function_shape": rules.one_of("ovr", "ovo"),
        "break_ties": rules.BOOLEAN,
        "random_state": rules.RANDOM_STATE,
    }

    @abstractmethod
    def _upper(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the bound on each row's α."""

    @abstractmethod
    def _solve_pairs(self, problem: PairProblem) -> PairFit:
        """Solve every pair, and leave the estimator unchanged."""

    def _check_problem(self, problem: PairProblem) -> None:
        """Refuse a problem that the formulation can't solve."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the classifier. If that fails or is interrupted, it stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training samples. With ``kernel="precomputed"``, their square kernel matrix.
        y : array-like of shape (n_samples,)
            The labels, of at least two classes.
        sample_weight : array-like of shape (n_samples,), optional
            How often each sample counts. A sample of weight 0 is left out.

        Returns
        -------
        self
        """
        with self._draft() as model:
            X, weights = model._check_training(X, sample_weight)
            labels = model._check_labels(y, weights)
            gram = model._training_gram(X, weights)
            problem = PairProblem(gram, labels, weights, model.class_weight_)
            model._check_problem(problem)
            if self.warm_start:
                upper = self._upper(problem.weights)
                start = previous_start(self, X, model.classes_, labels, upper)
                problem = dataclasses.replace(problem, start=start)
            model._fit_pairs(X, problem)
        return self

    def _check_labels(self, y: ArrayLike, weights: NDArray[np.float64]) -> NDArray[np.intp]:
        """Settle the classes and their weights, and return each row's position among them."""
        self.classes_, labels = encode_labels(y, len(weights))
        self.class_weight_ = weigh_classes(self.class_weight, self.classes_, labels, weights)
        n_classes, n_rows = len(self.classes_), len(labels)
        n_pairs = count_pairs(n_classes)
        bytes_each = _BYTES_PER_COEFFICIENT + _BYTES_PER_START * bool(self.warm_start)
        bytes_each += _BYTES_PER_HELD_OUT_VALUE * bool(self.probability)
        require_memory(
            bytes_each * (n_classes - 1) * n_rows + _BYTES_PER_PAIR * n_pairs,
            f"A model of {n_pairs:,} pairs of {n_classes:,} classes on {n_rows:,} rows",
            "Merge rare classes or fit on fewer rows. If y is continuous, use a regressor.",
        )
        return labels

    def _fit_pairs(self, X: Any, problem: PairProblem) -> PairFit:
        """Solve the problem, and set the attributes that describe the solution."""
        if self.max_time is not None:
            problem = dataclasses.replace(problem, deadline=time.monotonic() + float(self.max_time))
        fit = self._solve_pairs(problem)
        self._record(fit.solutions, fit.unit)
        self.n_iter_ = np.minimum(fit.iterations, np.iinfo(np.int32).max).astype(np.int32)
        if fit.without_margin:
            self.fit_status_ = 1
            warnings.warn(
                f"No margin between {name_pair(self.classes_, fit.without_margin[0])} could be "
                "told from 0, so their boundary may be arbitrary. If they overlap, raise nu or use "
                "a more flexible kernel. If the margin is merely narrow, lower tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self._store_pairs(X, problem, fit)
        self.probA_, self.probB_ = np.empty(0), np.empty(0)
        if self.probability:
            calibrate(self, X, problem)
        return fit

    def _run_pairs(self, problem: PairProblem, **formulation: Any) -> _core.Solutions:
        """Call the solver, with the time that is left."""
        return self._copy_with(max_time=problem.seconds_left())._run(
            problem.solver,
            problem.gram,
            labels=problem.labels,
            n_classes=len(self.classes_),
            upper=self._upper(problem.weights),
            start=problem.start,
            **formulation,
        )

    def _store_pairs(self, X: Any, problem: PairProblem, fit: PairFit) -> None:
        labels, n_classes = problem.labels, len(self.classes_)
        support = np.flatnonzero(fit.coefficients.any(axis=0))
        support = support[np.argsort(labels[support], kind="stable")]
        dual_coef, intercept = fit.coefficients.take(support, axis=1), fit.intercept
        tilts, height = self._centring
        if height:
            numbers = pair_numbers(labels[support], n_classes).ravel()
            tilted = (dual_coef * tilts[support]).ravel()
            intercept = intercept - np.bincount(numbers, tilted, len(intercept))
        if n_classes == 2:  # scikit-learn makes the second of two classes the positive one
            dual_coef, intercept = -dual_coef, -intercept
        self.intercept_ = intercept
        self.n_support_ = np.bincount(labels[support], minlength=n_classes).astype(np.int32)
        self._support_upper = self._upper(problem.weights[support])
        self._pair_scales = fit.scales
        self._store_support(X, support, dual_coef)

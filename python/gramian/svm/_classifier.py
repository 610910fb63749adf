"""A one-against-one classifier, whatever the formulation of its binary problems."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from gramian._checks import rules
from gramian._checks.errors import InPython, Message, Parameter, warn
from gramian._checks.labels import encode_labels
from gramian._estimator import parameter
from gramian._estimator.scores import ClassifierMixin
from gramian._operators.one_against_one import (
    PairDecisions,
    count_pairs,
    opponents,
    pair_numbers,
    weights_by_pair,
)
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.records import INT32_MAX, Fields, Record, describe_labels, floats, integers
from gramian.svm._held_out import cross_validate_sigmoids
from gramian.svm._machine import SupportVectorMachine
from gramian.svm._pairs import PairFit, PairProblem, name_pair, weigh_classes
from gramian.svm._platt import class_probabilities
from gramian.svm._solver import SCALE_THE_FEATURES, Solver
from gramian.svm._warm_start import can_start, follow_bounds, match_support

_BYTES_PER_COEFFICIENT = 24  # the solver's matrix, and two copies of its support columns
_BYTES_PER_START = 48  # the start, and the temporaries that lay it out
_BYTES_PER_HELD_OUT_VALUE = 256  # the kernel sums of ten parts, and a fold's own
_BYTES_PER_PAIR = 160
_BYTES_PER_COUPLING = 40  # an entry of a sample's linear system, and of its temporaries

_CLASS_WEIGHT = (
    rules.NONE
    | rules.one_of("balanced")
    | rules.Rule("a dict from labels to weights", lambda value: isinstance(value, Mapping))
)


def _gives_probabilities(model: Classifier) -> bool:
    if not model.probability:
        raise AttributeError("For probabilities, set probability=True before the fit.")
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, SupportVectorMachine):
    """Labels, weights, votes and probabilities. A formulation supplies the bounds and the solve."""

    probability: bool = parameter(False, rules.BOOLEAN)
    class_weight: Mapping[Any, float] | str | None = parameter(None, _CLASS_WEIGHT)
    decision_function_shape: str = parameter("ovr", rules.one_of("ovr", "ovo"))
    break_ties: bool = parameter(False, rules.BOOLEAN)
    random_state: int | np.random.RandomState | None = parameter(None, rules.RANDOM_STATE)

    classes_: NDArray[Any] = field(init=False)
    intercept_: Floats = field(init=False)
    # These only improve a warm start, so a model can do without them.
    _support_upper: Floats | None = field(init=False)
    _pair_scales: Floats | None = field(init=False)

    # What scikit-learn says, and so its users search for, if only one class has weight.
    _lone_class_fault: ClassVar[str] = (
        "Invalid input - all samples with positive weights belong to the same class"
    )

    @abstractmethod
    def _upper(self, weights: Floats) -> Floats:
        """Return the bound on each row's α."""

    @abstractmethod
    def _solve_pairs(self, problem: PairProblem, solver: Solver) -> PairFit:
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
            training = model._training_set(X, weights)
            problem = PairProblem(training, labels, weights, model.class_weight_)
            model._check_problem(problem)
            if can_start(self):
                problem = replace(problem, start=self._start_for(problem, model.classes_))
            model._fit_pairs(problem, model._solver())
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the scores on which the predictions rest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, one value, which is positive for ``classes_[1]``. With more,
            ``"ovr"`` gives each class's votes, plus its summed decision values squeezed into
            (-1/3, 1/3). ``"ovo"`` gives each pair's value, which is positive for its first class.
        """
        X = self._check_queries(X)
        self._check_parameters("decision_function_shape")  # which takes effect without a new fit
        n_classes, threads = len(self.classes_), thread_count(self.n_threads)
        if n_classes == 2:
            return self._kernel_sums(X) + self.intercept_
        pairs, bar = self._pairs(X), self._bar(" prediction")
        if self.decision_function_shape == "ovo":
            return pairs.values(X, threads, bar=bar)
        return pairs.from_votes(
            X, _scores, threads, width=n_classes, first_wins_draws=True, bar=bar
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins the most pairs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            A tie goes to the earliest of `classes_`, or with `break_ties` to the highest score.
        """
        self._check_parameters("decision_function_shape", "break_ties")
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        X = self._check_queries(X)
        if len(self.classes_) == 2:
            return self.classes_.take(self._kernel_sums(X) + self.intercept_ >= 0)

        def winner(votes: Floats, sums: Floats) -> Any:
            return (_scores(votes, sums) if self.break_ties else votes).argmax(
                axis=1, keepdims=True
            )

        threads, bar = thread_count(self.n_threads), self._bar(" prediction")
        winners = self._pairs(X).from_votes(
            X, winner, threads, width=1, first_wins_draws=self.break_ties, bar=bar
        )
        return self.classes_.take(winners[:, 0].astype(np.intp))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class. It exists only with ``probability=True``.

        A pair with the decision value f gives its first class the probability
        ``1 / (1 + exp(probA_ f + probB_))``, and the result is the distribution that agrees best
        with all pairs. Close to a boundary, its largest entry may differ from `predict`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.

        Examples
        --------
        >>> from gramian import SVC
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> model = SVC(probability=True, random_state=0).fit(X, y)
        >>> model.classes_.tolist(), model.predict_proba([[2]]).round(1).tolist()
        (['high', 'low'], [[0.1, 0.9]])
        """
        X = self._check_queries(X)
        if not len(self.probA_):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit it again."
            )
        if not np.isfinite([self.probA_, self.probB_]).all():
            raise ValueError("probA_ or probB_ was altered and is not finite. Fit the model again.")
        n_classes = len(self.classes_)
        slopes = -self.probA_ if n_classes == 2 else self.probA_
        return self._pairs(X).from_values(
            X,
            lambda values: class_probabilities(values, slopes, self.probB_, n_classes),
            thread_count(self.n_threads),
            width=n_classes,
            work_bytes=_BYTES_PER_COUPLING * n_classes**2,
            bar=self._bar(" prediction"),
        )

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which is always finite.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        probabilities: Floats = self.predict_proba(X)
        return np.log(probabilities, out=probabilities)

    def _pairs(self, X: Any) -> PairDecisions:
        """Return the functions. As in the attributes, a lone one is positive for classes_[1]."""
        return PairDecisions(self._expansion(X), self.n_support_, self.intercept_)

    def _weights_by_problem(self) -> Any:
        return weights_by_pair(self._dense_dual_coef(), self.n_support_)

    def _expected_shapes(self, n_vectors: int) -> dict[str, tuple[int, ...]]:
        n_classes = len(self.classes_)
        n_sigmoids = count_pairs(n_classes) if len(self.probA_) else 0
        return {
            "dual_coef_": (n_classes - 1, n_vectors),
            "intercept_": (count_pairs(n_classes),),
            "n_support_": (n_classes,),
            "probA_": (n_sigmoids,),
            "probB_": (n_sigmoids,),
        }

    # Fitting

    def _check_labels(self, y: ArrayLike, weights: Floats) -> Indices:
        """Settle the classes and their weights, and return each row's position among them."""
        self.classes_, labels = encode_labels(y, len(weights))
        self.class_weight_ = weigh_classes(
            self.class_weight, self.classes_, labels, weights, self._lone_class_fault
        )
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

    def _start_for(self, problem: PairProblem, classes: NDArray[Any]) -> Floats | None:
        """Carry the fitted coefficients over to new rows, classes and bounds, where they match."""
        labels, n_old, n_new = problem.labels, len(self.classes_), len(classes)
        position = {label: index for index, label in enumerate(classes.tolist())}
        renumbered = np.array([position.get(label, n_new) for label in self.classes_.tolist()])
        old_labels = np.repeat(np.arange(n_old), self.n_support_)
        vectors, rows = match_support(self, problem.training.X, renumbered[old_labels], labels)
        if not rows.size:
            return None

        alpha = np.abs(self._dense_dual_coef()[:, vectors])
        if self._pair_scales is not None:
            alpha *= self._pair_scales[pair_numbers(old_labels[vectors], n_old)]
        if self._support_upper is not None:
            upper = self._upper(problem.weights[rows])
            alpha = follow_bounds(alpha, self._support_upper[vectors], upper)

        other, own = renumbered[opponents(old_labels[vectors], n_old)], labels[rows]
        start = np.zeros((n_new, len(labels)))  # the last row takes the classes that have gone
        start[other - (other > own), rows] = np.where(other > own, alpha, -alpha)
        return start[:-1]

    def _fit_pairs(self, problem: PairProblem, solver: Solver) -> PairFit:
        """Solve the problem, and set the attributes that describe the solution."""
        fit = self._solve_pairs(problem, solver)
        self._record(fit.solutions, fit.unit)
        self._store_iterations(fit.iterations)
        if fit.without_margin:
            self.fit_status_ = 1
            warn(
                ConvergenceWarning,
                f"No margin between {name_pair(self.classes_, fit.without_margin[0])} could be "
                "told from 0, so their boundary may be arbitrary. If they overlap, raise ",
                Parameter("nu"),
                " or use a more flexible kernel. If the margin is merely narrow, lower ",
                Parameter("tol"),
                ".",
            )
        support, pairs = fit.on_support(problem)
        sign = (
            -1 if problem.n_classes == 2 else 1
        )  # scikit-learn's second class is the positive one
        self._store_fitted(problem.training, support, sign * pairs.expansion.weights)
        self.n_support_, self.intercept_ = pairs.counts.astype(np.int32), sign * pairs.intercepts
        self._support_upper, self._pair_scales = self._upper(problem.weights[support]), fit.scales
        self.probA_, self.probB_ = np.empty(0), np.empty(0)
        if self.probability:
            self._fit_probabilities(problem, fit, solver)
        return fit

    def _fit_probabilities(self, problem: PairProblem, fit: PairFit, solver: Solver) -> None:
        random = check_random_state(self.random_state)
        self.probA_, self.probB_, stops = cross_validate_sigmoids(
            problem, fit, self._upper, self._solve_pairs, solver, random
        )
        if _core.Stop.MAX_TIME in stops:
            self.fit_status_ = 1
            warn(
                ConvergenceWarning,
                f"max_time={self.max_time} seconds ended the cross-validation behind the "
                "probabilities. They rest partly on rows that the model was trained on, so they "
                "may be overconfident. Raise max_time.",
            )
        elif stops - {_core.Stop.CONVERGED} and not self.fit_status_:
            self.fit_status_ = 1
            warn(
                ConvergenceWarning,
                "In the cross-validation behind the probabilities, the solver couldn't certify ",
                Message(Parameter("tol", f"{solver.tol:g}"), ". ", SCALE_THE_FEATURES),
                Message(", or raise ", Parameter("tol"), InPython(" or max_iter"), "."),
            )

    def _store_iterations(self, iterations: Any) -> None:
        self.n_iter_ = np.minimum(iterations, INT32_MAX).astype(np.int32)

    # State

    def _get_state(self) -> Fields:
        sigmoids = {"slopes": floats(self.probA_), "offsets": floats(self.probB_)}
        return super()._get_state() | {
            "classes": describe_labels(self.classes_),
            "class_weights": floats(self.class_weight_),
            "vectors_per_class": integers(self.n_support_),
            "intercepts": floats(self.intercept_),
            "sigmoids": sigmoids if len(self.probA_) else None,
            "upper_bounds": self._support_upper,
            "pair_scales": self._pair_scales,
        }

    def _set_state(self, state: Record) -> None:
        self.classes_ = state.labels("classes")
        n_classes, pairs = len(self.classes_), (count_pairs(len(self.classes_)),)
        self._set_support(state, n_classes - 1, *pairs)
        n_vectors, dual_coef = len(self.support_), self._stored.weights
        counts = state.integers("vectors_per_class", (n_classes,), high=n_vectors)
        state.require(counts.sum() == n_vectors, "vectors_per_class", f"{n_vectors} in total")
        # Counts that are wrong but have the right total would give vectors to the wrong class.
        own = np.repeat(np.arange(n_classes), counts)
        is_positive = (opponents(own, n_classes) > own) != (n_classes == 2)
        agrees = np.where(is_positive, dual_coef >= 0, dual_coef <= 0).all()
        state.require(agrees, "coefficients", "signed as the classes in vectors_per_class are")
        self.n_support_ = counts.astype(np.int32)
        self.intercept_ = state.floats("intercepts", pairs)
        self.class_weight_ = state.floats("class_weights", (n_classes,), low=0)
        self.probA_, self.probB_ = np.empty(0), np.empty(0)
        self._support_upper = self._pair_scales = None
        if state.has("sigmoids"):
            fields = state.record("sigmoids")
            self.probA_, self.probB_ = (
                fields.floats("slopes", pairs),
                fields.floats("offsets", pairs),
            )
        if state.has("upper_bounds"):
            self._support_upper = state.floats("upper_bounds", (n_vectors,), low=0, finite=False)
        if state.has("pair_scales"):
            self._pair_scales = state.floats("pair_scales", pairs)


def _scores(votes: Floats, sums: Floats) -> Floats:
    # Within (-1/3, 1/3), the sums order classes with equal votes and never outweigh a vote.
    scores: Floats = votes + sums / (3 * (np.abs(sums) + 1))
    return scores

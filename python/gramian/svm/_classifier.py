"""One-against-one classification, whatever the formulation of the binary problems."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from gramian import _core
from gramian import _validation as rules
from gramian._memory import require_memory
from gramian._validation import Rule, staged
from gramian.svm._base import BaseSVM
from gramian.svm._classes import coefficients_by_pair, count_pairs, encode_labels, weigh_classes
from gramian.svm._packing import forget

_BYTES_PER_COEFFICIENT = 24  # the solver's matrix, and two copies of its support columns
_BYTES_PER_PAIR = 160
_BYTES_PER_TALLY = 40  # a class's votes and summed values, and the temporaries that rank them


class BaseClassifier(ClassifierMixin, BaseSVM, ABC):  # type: ignore[misc]
    """Labels, class weights and voting. A formulation supplies `_solve_pairs`."""

    class_weight: Mapping[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool

    _rules: ClassVar[dict[str, Rule]] = BaseSVM._rules | {
        "class_weight": rules.NONE
        | rules.one_of("balanced")
        | Rule("a dict from labels to weights", lambda value: isinstance(value, Mapping)),
        "decision_function_shape": rules.one_of("ovr", "ovo"),
        "break_ties": rules.BOOLEAN,
        "random_state": rules.RANDOM_STATE,
    }

    @abstractmethod
    def _solve_pairs(
        self, gram: _core.Gram, labels: NDArray[np.intp], weights: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return every row's coefficients and every pair's intercept, with libsvm's signs."""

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
        with staged(self) as model:
            X, weights = model._check_training(X, sample_weight)
            model.classes_, labels = encode_labels(y, len(weights))
            model.class_weight_ = weigh_classes(self.class_weight, model.classes_, labels, weights)
            _require_memory_for_pairs(len(model.classes_), len(labels))
            coefficients, intercept = model._solve_pairs(
                model._training_gram(X, weights), labels, weights * model.class_weight_[labels]
            )
            model._store_pairs(X, labels, coefficients, intercept)
        forget(self)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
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
        self._check_output_parameters()
        if len(self.classes_) == 2:
            return self._binary_decisions(X)
        if self.decision_function_shape == "ovr":
            return self._tally(X, _class_scores, width=len(self.classes_))
        model = self._dense_dual_coef(), self.n_support_, self.intercept_
        return self._evaluate(
            X,
            lambda gram, threads: _core.pair_decisions(gram, *model, threads=threads),
            width=len(self.intercept_),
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
        X = self._check_queries(X)
        self._check_output_parameters()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        if len(self.classes_) == 2:
            winners = (self._binary_decisions(X) >= 0).astype(np.intp)
        else:
            winners = self._tally(
                X, _highest_score if self.break_ties else _most_votes, dtype=np.intp
            )
        return np.take(self.classes_, winners)

    def _check_output_parameters(self) -> None:
        # These two take effect without a new fit, so fit's check may not have seen them.
        for name in ("decision_function_shape", "break_ties"):
            self._rules[name].check(name, getattr(self, name))

    def _binary_decisions(self, X: Any) -> NDArray[np.float64]:
        dual_coef = self._dense_dual_coef()
        values = self._evaluate(
            X, lambda gram, threads: _core.combine(gram, dual_coef, threads=threads)[:, 0]
        )
        values += self.intercept_[0]
        return values

    def _tally(
        self, X: Any, summarise: Callable[[Any, Any], NDArray[Any]], **output: Any
    ) -> NDArray[Any]:
        """Return ``summarise(votes, sums)``, without ever holding the values of all pairs."""
        model = self._dense_dual_coef(), self.n_support_, self.intercept_
        return self._evaluate(
            X,
            lambda gram, threads: summarise(*_core.pair_votes(gram, *model, threads=threads)),
            work_bytes_per_row=_BYTES_PER_TALLY * len(self.classes_),
            **output,
        )

    def _store_pairs(
        self,
        X: Any,
        labels: NDArray[np.intp],
        coefficients: NDArray[np.float64],
        intercept: NDArray[np.float64],
    ) -> None:
        support = np.flatnonzero(coefficients.any(axis=0))
        support = support[np.argsort(labels[support], kind="stable")]
        dual_coef = coefficients.take(support, axis=1)
        if len(self.classes_) == 2:  # scikit-learn makes the second of two classes the positive one
            dual_coef, intercept = -dual_coef, -intercept
        self.intercept_ = intercept
        self.n_support_ = np.bincount(labels[support], minlength=len(self.classes_)).astype(
            np.int32
        )
        self._store_support(X, support, dual_coef)

    def _coefficients_by_problem(self) -> Any:
        return coefficients_by_pair(self._dense_dual_coef(), self.n_support_)

    def _expected_shapes(self, n_vectors: int) -> dict[str, tuple[int, ...]]:
        n_classes = len(self.classes_)
        return {
            "dual_coef_": (n_classes - 1, n_vectors),
            "intercept_": (count_pairs(n_classes),),
            "n_support_": (n_classes,),
        }


def _class_scores(votes: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.float64]:
    # Within (-1/3, 1/3), the sums order classes with equal votes and never outweigh a vote.
    scores: NDArray[np.float64] = votes + sums / (3 * (np.abs(sums) + 1))
    return scores


def _highest_score(votes: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.asarray(_class_scores(votes, sums).argmax(axis=1))


def _most_votes(votes: NDArray[np.float64], _sums: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.asarray(votes.argmax(axis=1))


def _require_memory_for_pairs(n_classes: int, n_rows: int) -> None:
    n_pairs = count_pairs(n_classes)
    require_memory(
        _BYTES_PER_COEFFICIENT * (n_classes - 1) * n_rows + _BYTES_PER_PAIR * n_pairs,
        f"A model of {n_pairs:,} pairs of {n_classes:,} classes on {n_rows:,} rows",
        "Merge rare classes or fit on fewer rows. If y is continuous, use a regressor.",
    )

"""A fitted one-against-one classifier: its decision values, votes and probabilities."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from gramian._runtime import _core
from gramian.svm._base import BaseSVM
from gramian.svm._classes import count_pairs
from gramian.svm._pairs import coefficients_by_pair
from gramian.svm._platt import class_probabilities

_BYTES_PER_TALLY = 40  # a class's votes and summed values, and the temporaries that rank them
_BYTES_PER_COUPLING = 40  # an entry of a sample's linear system, and of its temporaries


def _gives_probabilities(model: VotingModel) -> bool:
    if not model.probability:
        raise AttributeError("For probabilities, set probability=True before the fit.")
    return True


class VotingModel(ClassifierMixin, BaseSVM):  # type: ignore[misc]
    """The predictions of a classifier that has one decision function for each pair of classes."""

    probability: bool
    decision_function_shape: str
    break_ties: bool

    classes_: NDArray[Any]
    n_support_: NDArray[np.int32]
    intercept_: NDArray[np.float64]
    probA_: NDArray[np.float64]  # noqa: N815 (scikit-learn's name)
    probB_: NDArray[np.float64]  # noqa: N815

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
            return self._tally(X, _class_scores, first_wins_draws=True, width=len(self.classes_))
        return self._pair_decisions(X)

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
            choose = _highest_score if self.break_ties else _most_votes
            winners = self._tally(X, choose, first_wins_draws=self.break_ties, dtype=np.intp)
        return np.take(self.classes_, winners)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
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
            raise NotFittedError("This model was fitted with probability=False. Fit it again.")
        if not np.isfinite([self.probA_, self.probB_]).all():
            raise ValueError("probA_ or probB_ was altered and is not finite. Fit the model again.")
        n_classes, decide = len(self.classes_), self._pair_decider()
        return self._evaluate(
            X,
            lambda gram, threads: class_probabilities(
                decide(gram, threads), self.probA_, self.probB_, n_classes
            ),
            width=n_classes,
            work_bytes_per_row=_BYTES_PER_COUPLING * n_classes**2,
        )

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithm of `predict_proba`, which is always finite.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples, as for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        probabilities: NDArray[np.float64] = self.predict_proba(X)
        return np.log(probabilities, out=probabilities)

    def _check_output_parameters(self) -> None:
        # These two take effect without a new fit, so fit's check may not have seen them.
        for name in ("decision_function_shape", "break_ties"):
            self._rules[name].check(name, getattr(self, name))

    def _binary_decisions(self, X: Any) -> NDArray[np.float64]:
        values = self._kernel_sums(X)
        values += self.intercept_[0]
        return values

    def _pair_decisions(self, X: Any) -> NDArray[np.float64]:
        return self._evaluate(X, self._pair_decider(), width=len(self.intercept_))

    def _pair_decider(self) -> Callable[[_core.Gram, int], NDArray[np.float64]]:
        """Return the function that gives all pairs' values, positive for their first classes."""
        model = self._dense_dual_coef(), self.n_support_, self.intercept_
        sign = -1 if len(self.classes_) == 2 else 1
        return lambda gram, threads: sign * _core.pair_decisions(gram, *model, threads=threads)

    def _tally(
        self,
        X: Any,
        summarise: Callable[[Any, Any], NDArray[Any]],
        *,
        first_wins_draws: bool,
        **output: Any,
    ) -> NDArray[Any]:
        """Return ``summarise(votes, sums)``, without ever holding the values of all pairs.

        A value of exactly 0 goes to a pair's second class in libsvm's vote, and to its first in
        scikit-learn's scores.
        """
        model = self._dense_dual_coef(), self.n_support_, self.intercept_
        return self._evaluate(
            X,
            lambda gram, threads: summarise(
                *_core.pair_votes(
                    gram, *model, first_wins_draws=bool(first_wins_draws), threads=threads
                )
            ),
            work_bytes_per_row=_BYTES_PER_TALLY * len(self.classes_),
            **output,
        )

    def _coefficients_by_problem(self) -> Any:
        return coefficients_by_pair(self._dense_dual_coef(), self.n_support_)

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


def _class_scores(votes: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.float64]:
    # Within (-1/3, 1/3), the sums order classes with equal votes and never outweigh a vote.
    scores: NDArray[np.float64] = votes + sums / (3 * (np.abs(sums) + 1))
    return scores


def _highest_score(votes: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.asarray(_class_scores(votes, sums).argmax(axis=1))


def _most_votes(votes: NDArray[np.float64], _sums: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.asarray(votes.argmax(axis=1))

"""The cross-validation behind ``probability=True``. Its folds share the fit's kernel matrix."""

from __future__ import annotations

import dataclasses
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gramian._operators.callables import take
from gramian._runtime import _core
from gramian.svm._classes import count_pairs
from gramian.svm._pairs import PairProblem, opponents, pair_numbers
from gramian.svm._platt import fit_sigmoids
from gramian.svm._stops import has_converged

if TYPE_CHECKING:
    from gramian.svm._classifier import BaseClassifier

_FOLDS = 5
_VALUES_AT_ONCE = 8_000_000

_OUT_OF_TIME = (
    "max_time={max_time} seconds ended the cross-validation behind the probabilities. They rest "
    "partly on rows that the model was trained on, so they may be overconfident. Raise max_time."
)
_STOPPED_SHORT = (
    "In the cross-validation behind the probabilities, the solver couldn't certify tol={tol:g}. "
    "Scale the features (for example with StandardScaler), or raise tol or max_iter."
)


def calibrate(model: BaseClassifier, X: Any, problem: PairProblem) -> None:
    """Set ``probA_`` and ``probB_`` of a model that has just been fitted to `problem`."""
    n_classes = len(model.classes_)
    rows = np.flatnonzero(problem.weights)
    labels = problem.labels[rows]
    folds = _deal_folds(labels, check_random_state(model.random_state))
    values = np.empty((n_classes - 1, len(rows)))
    # A fold without a class's only row would always be wrong about it, so the model judges that.
    is_alone = np.bincount(labels)[labels] == 1
    values[:, is_alone] = _values_in_own_pairs(model, X, rows[is_alone], problem.labels)
    trouble = None
    for fold in np.unique(folds[~is_alone]):
        is_held_out = (folds == fold) & ~is_alone
        stage = f" probabilities, fold {fold + 1} of {folds.max() + 1}"
        judge = _fit_without(rows[is_held_out], model._copy_with(_stage=stage), X, problem)
        if judge is None:
            judge, trouble = model, _OUT_OF_TIME
        elif judge.fit_status_ and not model.fit_status_:
            trouble = _STOPPED_SHORT
        values[:, is_held_out] = _values_in_own_pairs(judge, X, rows[is_held_out], problem.labels)
    model.probA_, model.probB_ = fit_sigmoids(
        values.ravel(),
        (opponents(labels, n_classes) > labels).ravel(),
        np.tile(problem.sample_weight[rows], n_classes - 1),
        pair_numbers(labels, n_classes).ravel(),
        count_pairs(n_classes),
    )
    if trouble:
        model.fit_status_ = 1
        message = trouble.format(max_time=model.max_time, tol=float(model.tol))
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _deal_folds(labels: NDArray[np.intp], random: np.random.RandomState) -> NDArray[np.intp]:
    """Shuffle each class and deal it round the folds, so that all get their share of it."""
    order = np.argsort(labels * len(labels) + random.permutation(len(labels)))
    folds = np.empty_like(labels)
    folds[order] = np.arange(len(labels)) % _FOLDS
    return folds


def _fit_without(
    held_out: NDArray[np.intp], model: BaseClassifier, X: Any, problem: PairProblem
) -> BaseClassifier | None:
    """Return a copy of the model, fitted to the other rows, or None if the time runs out."""
    if problem.seconds_left() == 0:
        return None
    sample_weight = problem.sample_weight.copy()
    sample_weight[held_out] = 0
    # The intercept follows the classes' shares, and at a small C it outweighs all else. A fold that
    # lacks one more row of a class would vote against those very rows, so the shares are restored.
    whole, kept = (np.bincount(problem.labels, w) for w in (problem.sample_weight, sample_weight))
    factors = np.divide(whole * (1 - 1 / _FOLDS), kept, out=np.zeros(len(kept)), where=kept > 0)
    sample_weight *= factors[problem.labels]
    # A start from the whole solution would have seen the held-out rows.
    fit = model._solve_pairs(dataclasses.replace(problem, sample_weight=sample_weight, start=None))
    if (fit.solutions.stop == _core.Stop.MAX_TIME.value).any():
        return None
    judge = model._copy_with(fit_status_=int(not has_converged(fit.solutions)))
    judge._store_pairs(X, problem, fit)
    return judge


def _values_in_own_pairs(
    model: BaseClassifier, X: Any, rows: NDArray[np.intp], labels: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the decision values of `rows` against each other class, laid out as coefficients."""
    n_classes = len(model.classes_)
    values = np.empty((n_classes - 1, len(rows)))
    width = X.shape[1] if isinstance(X, np.ndarray) and X.ndim == 2 else 0
    step = max(_VALUES_AT_ONCE // (count_pairs(n_classes) + width), 1)
    for begin in range(0, len(rows), step):
        chunk = rows[begin : begin + step]
        decisions = model._pair_decisions(take(X, chunk))
        own_pairs = pair_numbers(labels[chunk], n_classes)
        values[:, begin : begin + step] = decisions[np.arange(len(chunk)), own_pairs]
    return values

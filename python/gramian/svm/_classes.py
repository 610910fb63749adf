"""Class labels, class weights, and the layout of one-against-one models."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import column_or_1d

from gramian._validation import NON_NEGATIVE
from gramian.svm._pairs import pair_number

# Whole numbers may be measurements too. They look so when most values occur once.
_SUSPICIOUS_CLASSES = 20
_MOST_SINGLETON_CLASSES = 2_000
_MOST_CLASSES = 20_000
_USE_REGRESSION = "Use a regressor, or bin y into classes."


def encode_labels(y: ArrayLike | None, n_samples: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and each sample's position among them."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    targets = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    if len(targets) != n_samples:
        raise ValueError(
            f"X has {n_samples} samples but y has {len(targets)}. Give each one label."
        )
    try:
        classes, labels = np.unique(targets, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            "y mixes types or has missing labels. Make them all strings or all integers."
        ) from error
    _check_label_type(classes)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}. Pass at least two.")
    _check_not_continuous(len(classes), n_samples)
    return classes, labels


def _check_label_type(classes: NDArray[Any]) -> None:
    kind = classes.dtype.kind
    if kind == "f":
        if not np.isfinite(classes).all():
            raise ValueError("Input y contains NaN or infinity. Drop the rows that have no label.")
        if (classes != classes.round()).any():
            raise ValueError(f"Unknown label type: continuous. y has fractions. {_USE_REGRESSION}")
    elif kind == "c":
        raise ValueError("Complex data not supported in y. Convert it to integers or strings.")
    elif kind not in "biuU" and not all(isinstance(label, str) for label in classes):
        raise ValueError(f"Unknown label type: {classes.dtype}. Convert y to integers or strings.")


def _check_not_continuous(n_classes: int, n_samples: int) -> None:
    mostly_single = 2 * n_classes > n_samples
    message = (
        f"y has {n_classes:,} distinct values in {n_samples:,} rows, so it looks continuous, and "
        f"each pair of values is a binary problem. {_USE_REGRESSION}"
    )
    if n_classes > (_MOST_SINGLETON_CLASSES if mostly_single else _MOST_CLASSES):
        raise ValueError(message)
    if mostly_single and n_classes > _SUSPICIOUS_CLASSES:
        warnings.warn(message, UserWarning, stacklevel=5)


def weigh_classes(
    class_weight: Mapping[Any, float] | str | None,
    classes: NDArray[Any],
    labels: NDArray[np.intp],
    sample_weight: NDArray[np.float64],
) -> NDArray[np.float64]:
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
        raise ValueError(
            "sample_weight and class_weight leave fewer than two classes with a weight above "
            "zero. Give weight to rows of at least two classes."
        )
    return weights


def _look_up_weights(class_weight: Mapping[Any, float], classes: list[Any]) -> NDArray[np.float64]:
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


def count_pairs(n_classes: int) -> int:
    """Return the number of binary problems."""
    return n_classes * (n_classes - 1) // 2


def coefficients_by_pair(dual_coef: NDArray[np.float64], n_support: NDArray[np.integer]) -> Any:
    """Unfold libsvm's layout into a sparse matrix of shape (pairs, support vectors).

    There, a support vector's column holds its coefficient against each other class in turn.
    """
    n_classes = len(n_support)
    row, vector = np.nonzero(dual_coef)
    own = np.repeat(np.arange(n_classes), n_support)[vector]
    pair = pair_number(own, row + (row >= own), n_classes)
    return sparse.csr_array(
        (dual_coef[row, vector], (pair, vector)), shape=(count_pairs(n_classes), dual_coef.shape[1])
    )

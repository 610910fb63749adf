"""The weights of a classifier's classes, and the number of their pairs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.rules import NON_NEGATIVE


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

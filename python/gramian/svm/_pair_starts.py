"""The start that a classifier's last solution gives to its next fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramian.svm._pairs import opponents, pair_numbers
from gramian.svm._warm_start import match_support

if TYPE_CHECKING:
    from gramian.svm._classifier import BaseClassifier

# A bound that grows by more than this says little about who will reach it.
_FARTHEST_MOVE = 20
_ROUNDING = 1e-9


def previous_start(
    fitted: BaseClassifier,
    X: Any,
    classes: NDArray[Any],
    labels: NDArray[np.intp],
    upper: NDArray[np.float64],
) -> NDArray[np.float64] | None:
    """Carry the coefficients of `fitted` over to new rows, classes and bounds, where they match."""
    if not fitted._can_start_a_fit():
        return None
    n_old, n_new = len(fitted.classes_), len(classes)
    position = {label: index for index, label in enumerate(classes.tolist())}
    renumbered = np.array([position.get(label, n_new) for label in fitted.classes_.tolist()])
    old_labels = np.repeat(np.arange(n_old), fitted.n_support_)
    vectors, rows = match_support(fitted, X, renumbered[old_labels], labels)
    if not rows.size:
        return None

    alpha = np.abs(fitted._dense_dual_coef()[:, vectors])
    if fitted._pair_scales is not None:
        alpha *= fitted._pair_scales[pair_numbers(old_labels[vectors], n_old)]
    if fitted._support_upper is not None:
        alpha = follow_bounds(alpha, fitted._support_upper[vectors], upper[rows])

    other, own = renumbered[opponents(old_labels[vectors], n_old)], labels[rows]
    start = np.zeros((n_new, len(labels)))  # the last row takes the classes that have gone
    start[other - (other > own), rows] = np.where(other > own, alpha, -alpha)
    return start[:-1]


def follow_bounds(
    coefficients: NDArray[np.float64],
    old_upper: NDArray[np.float64],
    new_upper: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Move the coefficients that were at their bound to the new bound, and keep the free ones.

    Most rows that violate the margin go on doing so when C changes. This start takes fewer kernel
    values than keeping all coefficients, and fewer iterations than scaling them all.
    """
    is_near = new_upper / _FARTHEST_MOVE <= old_upper
    follows = is_near & (np.abs(coefficients) >= old_upper * (1 - _ROUNDING))
    return np.where(follows, np.copysign(new_upper, coefficients), coefficients)

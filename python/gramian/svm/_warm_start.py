"""The start that a fitted model gives to its next fit, by finding its vectors among the rows.

The solver makes any start feasible, so a wrong match costs time and never correctness.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import (
    canonical_csr,
    count_samples,
    is_sparse,
    row_chunks,
)
from gramian._runtime.types import Floats, Indices
from gramian.svm._machine import SupportVectorMachine

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
# Far more than a few roundings, and far less than the solver resolves.
_HAIR = 1e-13
# A bound that grows by more than this says little about who will reach it.
FARTHEST_MOVE = 20
_ROUNDING = 1e-9


def previous_coefficients(model: SupportVectorMachine, X: Any) -> Floats | None:
    """Spread a single problem's ``dual_coef_`` over the checked rows `X`, with 0 for new rows.

    Return None unless a warm start is asked for, and some of the support vectors are found.
    """
    if not can_start(model):
        return None
    vectors, rows = match_support(model, X)
    coefficients = np.zeros(count_samples(X))
    coefficients[rows] = model._dense_dual_coef()[0, vectors]
    return coefficients if rows.size else None


def can_start(model: SupportVectorMachine) -> bool:
    """Tell whether a warm start is asked for, and there is a whole solution to go on from."""
    return bool(model.warm_start) and model.__sklearn_is_fitted__() and not model._disagreements()


def follow_bounds(
    coefficients: Floats,
    old_upper: Floats,
    new_upper: Floats,
) -> Floats:
    """Move the coefficients that were at their bound to the new bound, and keep the free ones.

    Most rows that violate the margin go on doing so when C changes. This start takes fewer kernel
    values than keeping all coefficients, and fewer iterations than scaling them all.
    """
    is_near = new_upper / FARTHEST_MOVE <= old_upper
    follows = is_near & (np.abs(coefficients) >= old_upper * (1 - _ROUNDING))
    return np.where(follows, np.copysign(new_upper, coefficients), coefficients)


def snap_to_bounds(start: Floats, bounds: Floats) -> Floats:
    """Put back on its bound each value that a rescaling has rounded off it.

    A variable that is free by a hair would pin the intercept to one end of its interval.
    """
    return np.where(np.isclose(start, bounds, rtol=_HAIR, atol=0), bounds, start)


def match_support(
    model: SupportVectorMachine,
    X: Any,
    vector_labels: Indices | int = 0,
    row_labels: Indices | int = 0,
) -> tuple[Indices, Indices]:
    """Pair support vectors, one to one, with rows of `X` that have the same content and label."""
    keys = _comparable_keys(model, X)
    if keys is None:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    vector_keys = _scramble(keys[0]) + np.asarray(vector_labels).astype(np.uint64)
    row_keys = _scramble(keys[1]) + np.asarray(row_labels).astype(np.uint64)

    # Equal rows may differ in weight or target, so a vector keeps its old row if it can.
    support = np.asarray(model.support_, np.intp)
    stayed = np.flatnonzero(support < len(row_keys))
    stayed = stayed[vector_keys[stayed] == row_keys[support[stayed]]]
    moved = np.delete(np.arange(len(support)), stayed)
    vacant = np.delete(np.arange(len(row_keys)), support[stayed])
    _, vectors, rows = np.intersect1d(
        _number_repeats(vector_keys[moved]), _number_repeats(row_keys[vacant]), return_indices=True
    )
    return np.concatenate([stayed, moved[vectors]]), np.concatenate([support[stayed], vacant[rows]])


def _comparable_keys(
    model: SupportVectorMachine, X: Any
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]] | None:
    """Return keys for the support vectors and for `X`: their content, or else their positions."""
    if not isinstance((sums := model._expansion()).kernel, str):
        vector_keys = content_keys(sums.centres)
        if vector_keys is not None and (row_keys := content_keys(X)) is not None:
            return vector_keys, row_keys
    if count_samples(X) != model.shape_fit_[0]:
        return None
    return model.support_.astype(np.uint64), np.arange(count_samples(X), dtype=np.uint64)


def content_keys(samples: Any) -> NDArray[np.uint64] | None:
    """Hash each sample, or return None if they are of a kind that has no hash."""
    if is_sparse(samples):
        return _hash_rows(canonical_csr(samples))
    if hasattr(samples, "shape"):
        samples = np.asarray(samples)
        if samples.ndim == 2 and samples.dtype.kind in "biuf":
            return _hash_rows(samples)
    if not isinstance(next(iter(samples), None), Hashable):
        return None
    try:
        return np.fromiter(map(hash, samples), np.int64).view(np.uint64)
    except TypeError:  # such as a tuple that holds a list
        return None


def _hash_rows(X: Any) -> NDArray[np.uint64]:
    """Sum a hash of each entry and its column. Zeros add nothing, so the layout doesn't matter."""

    def entry_keys(values: NDArray[Any], columns: NDArray[np.integer]) -> NDArray[np.uint64]:
        bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding 0 turns -0 into 0
        return _scramble(bits) * (_scramble(columns.astype(np.uint64) + 1) | 1)

    keys = np.empty(X.shape[0], np.uint64)
    for rows in row_chunks(X):
        block = X[rows]
        if is_sparse(block):
            totals = np.insert(entry_keys(block.data, block.indices).cumsum(), 0, 0)
            keys[rows] = np.diff(totals[block.indptr])
        else:
            keys[rows] = entry_keys(block, np.arange(X.shape[1])).sum(axis=1)
    return keys


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Mix the bits by a one-to-one map that leaves 0 alone."""
    mixed: NDArray[np.uint64] = bits ^ (bits >> np.uint64(32))
    mixed *= _ODD_MULTIPLIER
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _number_repeats(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Make the keys distinct, by adding to each how often it has occurred before."""
    order = np.argsort(keys, kind="stable")
    earlier = np.empty(len(keys), np.uint64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return _scramble(keys) + earlier

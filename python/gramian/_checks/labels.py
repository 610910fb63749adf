"""The check of class labels, which every classifier shares."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d

from gramian._checks.errors import InputError, warn
from gramian._checks.frames import read_labels

# Whole numbers may be measurements too. They look so when most values occur once.
_SUSPICIOUS_CLASSES = 20
_MOST_SINGLETON_CLASSES = 2_000
_MOST_CLASSES = 20_000
_USE_REGRESSION = "Use a regressor, or bin y into classes."
# NumPy hears no Ctrl-C during a sort or a search, so each takes only this many labels.
_CHUNK_ROWS = 2**16


def encode_labels(y: ArrayLike | None, n_samples: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and each sample's position among them."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    y = read_labels(y, "y")
    targets = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    if len(targets) != n_samples:
        raise InputError(
            f"X has {n_samples} samples but y has {len(targets)}. Give each one label."
        )
    chunks = [targets[start : start + _CHUNK_ROWS] for start in range(0, n_samples, _CHUNK_ROWS)]
    try:
        classes = _sorted_classes(chunks)
    except TypeError as error:
        raise InputError(
            "y mixes types or has missing labels. Make them all strings or all integers."
        ) from error
    _check_label_type(classes)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}. Pass at least two.")
    _check_not_continuous(len(classes), n_samples)
    return classes, np.concatenate([classes.searchsorted(chunk) for chunk in chunks])


def _sorted_classes(chunks: list[NDArray[Any]]) -> NDArray[Any]:
    """Return the distinct labels, or enough of them to show that there are too many."""
    classes = chunks[0][:0]
    for chunk in chunks:
        classes = np.union1d(classes, chunk)
        if len(classes) > _MOST_CLASSES:
            break
    return classes


def _check_label_type(classes: NDArray[Any]) -> None:
    kind = classes.dtype.kind
    if kind == "f":
        if not np.isfinite(classes).all():
            raise InputError("Input y contains NaN or infinity. Drop the rows that have no label.")
        if (classes != classes.round()).any():
            raise InputError(f"Unknown label type: continuous. y has fractions. {_USE_REGRESSION}")
    elif kind == "c":
        raise InputError("Complex data not supported in y. Convert it to integers or strings.")
    elif kind not in "biuU" and not all(isinstance(label, str) for label in classes):
        raise InputError(f"Unknown label type: {classes.dtype}. Convert y to integers or strings.")


def _check_not_continuous(n_classes: int, n_samples: int) -> None:
    mostly_single = 2 * n_classes > n_samples
    count = f"over {_MOST_CLASSES:,}" if n_classes > _MOST_CLASSES else f"{n_classes:,}"
    message = (
        f"y has {count} distinct values in {n_samples:,} rows, so it looks continuous. "
        f"{_USE_REGRESSION}"
    )
    if n_classes > (_MOST_SINGLETON_CLASSES if mostly_single else _MOST_CLASSES):
        raise InputError(message)
    if mostly_single and n_classes > _SUSPICIOUS_CLASSES:
        warn(UserWarning, message)

"""The check of a regression's targets, of which there may be several."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._checks.frames import read_numbers
from gramian._checks.points import is_sparse
from gramian._runtime.types import Floats


def check_targets(y: ArrayLike | None, n_samples: int) -> Floats:
    """Return `y` as a finite vector, or a matrix with one column for each target."""
    if y is None:
        raise ValueError("A regressor requires y to be passed, but the target y is None.")
    targets = as_floats(y, "y")
    if targets.ndim == 1 and len(targets) != n_samples:
        raise ValueError(
            f"X has {n_samples} samples but y has {len(targets)}. Give each one target."
        )
    if targets.ndim not in (1, 2) or len(targets) != n_samples or targets.size == 0:
        raise ValueError(
            f"X has {n_samples} samples, so y must have shape ({n_samples},) or "
            f"({n_samples}, n_targets); got {targets.shape}."
        )
    if not np.isfinite(targets).all():
        raise ValueError("Input y contains NaN or infinity. Drop the rows that have no target.")
    return targets


def as_floats(values: Any, name: str) -> Floats:
    """Return real numbers as an array, or raise a ValueError that calls them `name`."""
    if is_sparse(values):
        raise ValueError(f"{name} must be dense. Pass {name}.toarray().")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Drop their rows.")
    values = read_numbers(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "mMc":
            return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        advice = " For labels, use a classifier." if name == "y" else ""
        raise ValueError(
            f"{name} must hold numbers, with none missing ({error}).{advice}"
        ) from error
    raise ValueError(
        f"{name} holds {array.dtype} values. Complex data not supported, nor are dates and "
        f"durations: convert {name} to real numbers."
    )

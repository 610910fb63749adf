"""The check of a regression's targets, of which there may be several."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._checks.arrays import as_reals, check_finite
from gramian._checks.errors import InputError
from gramian._runtime.types import Floats


def check_targets(y: ArrayLike | None, n_samples: int) -> Floats:
    """Return `y` as a finite vector, or a matrix with one column for each target."""
    if y is None:
        raise InputError("A regressor requires y to be passed, but the target y is None.")
    targets = as_floats(y, "y")
    if targets.ndim == 1 and len(targets) != n_samples:
        raise InputError(
            f"X has {n_samples} samples but y has {len(targets)}. Give each one target."
        )
    if targets.ndim not in (1, 2) or len(targets) != n_samples or targets.size == 0:
        raise InputError(
            f"X has {n_samples} samples, so y must have shape ({n_samples},) or "
            f"({n_samples}, n_targets); got {targets.shape}."
        )
    check_finite(targets, "y")
    return targets


def as_floats(values: Any, name: str) -> Floats:
    """Return real numbers as an array of float64."""
    return as_reals(values, name, accept_numerals=True).astype(np.float64, copy=False)

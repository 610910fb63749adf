"""The checks of an estimator's training samples, queries and weights."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from gramian._checks.arrays import as_reals, check_non_negative, check_numbers, check_points
from gramian._checks.errors import InputError
from gramian._checks.frames import as_frame
from gramian._runtime.types import Floats


def check_features(estimator: object, X: Any, *, reset: bool, accept_sparse: bool = True) -> Any:
    """Return `X` as `check_points` does, and keep scikit-learn's record of its features.

    With `reset`, the estimator records the number and names of the features. Without it, they must
    agree with that record.
    """
    if (frame := as_frame(X)) is not None:  # wrong names would explain any wrong values
        validate_data(estimator, frame.to_native(), reset=reset, skip_check_array=True)
        if hasattr(getattr(X, "sparse", None), "to_coo"):  # all its columns are pandas's sparse
            X = X.sparse.to_coo()
    points = check_points(X, "X", accept_sparse=accept_sparse, accept_numerals=True)
    if frame is None and (reset or not _matches_record(estimator, points)):
        validate_data(estimator, points, reset=reset, skip_check_array=True)
    return points


def record_columns(estimator: object, X: Any, n_columns: int, *, reset: bool) -> None:
    """Keep the record of `check_features` for a table, whatever its cells hold."""
    frame = as_frame(X)
    shaped = np.empty((1, n_columns)) if frame is None else frame.to_native()
    validate_data(estimator, shaped, reset=reset, skip_check_array=True)


def _matches_record(estimator: object, points: Any) -> bool:
    """Recognise the usual query, which scikit-learn takes longer to check than we to answer."""
    has_names = hasattr(estimator, "feature_names_in_")
    return not has_names and points.shape[1] == getattr(estimator, "n_features_in_", None)


def check_sample_weight(sample_weight: ArrayLike | None, n_samples: int) -> Floats:
    """Return one finite, non-negative weight for each sample. Callers must not write to it."""
    if sample_weight is None:
        return np.ones(n_samples)
    name = "sample_weight"
    weights = check_numbers(as_reals(sample_weight, name, accept_numerals=True), name, n_samples)
    if weights.max() <= 0:
        raise InputError(
            "Invalid input - all samples have zero or negative weights. sample_weight must be "
            "above 0 in some rows."
        )
    meaning = "A weight says how often a row counts; give 0 to leave it out."
    check_non_negative(weights, name, meaning)
    return weights

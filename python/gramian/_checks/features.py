"""The checks of an estimator's training samples, queries and weights."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, validate_data

from gramian._checks.frames import as_frame, read_numbers
from gramian._checks.points import (
    canonical_csr,
    check_compressed,
    is_sparse,
    refuse_other_than_numbers,
)

_SMALL_ENTRIES = 2**16


def check_features(estimator: object, X: Any, *, reset: bool, accept_sparse: bool = True) -> Any:
    """Return `X` as a finite array or canonical CSR matrix, copied only if it must be.

    With `reset`, the estimator records the number and names of the features. Without it, they must
    agree with that record.
    """
    if (frame := as_frame(X)) is not None:  # wrong names would explain any wrong values
        validate_data(estimator, frame.to_native(), reset=reset, skip_check_array=True)
    # scikit-learn reads a frame of pandas's sparse columns as a sparse matrix.
    if not hasattr(getattr(X, "sparse", None), "to_coo"):
        X = read_numbers(X, "X")
    if not _is_small_and_valid(X, accept_sparse):
        X = _as_finite_matrix(estimator, X, accept_sparse)
    if frame is None:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return canonical_csr(X) if is_sparse(X) else X


def _as_finite_matrix(estimator: object, X: Any, accept_sparse: bool) -> Any:
    refuse_other_than_numbers(X, "X")
    if is_sparse(X) and (X.format != "csr" or X.dtype not in (np.float64, np.float32)):
        check_compressed(X)  # before it is converted
    # Integers stay as they are, so that a prediction converts one chunk at a time.
    is_integer_array = isinstance(X, np.ndarray) and X.dtype.kind in "biu"
    try:
        return check_array(
            X,
            accept_sparse="csr" if accept_sparse else False,
            dtype=None if is_integer_array else [np.float64, np.float32],
            estimator=estimator,
            input_name="X",
        )
    except ValueError as error:
        # NumPy's message has no way out, and scikit-learn's buries it under the whole array.
        if str(error).startswith("could not convert string"):
            raise ValueError(
                f"X holds text ({error}). Drop that column, or encode it with OneHotEncoder."
            ) from None
        if str(error).startswith("Expected 2D array, got 1D"):
            raise ValueError(
                f"Expected 2D array, got 1D array of {np.asarray(X).size:,} values. Reshape "
                "your data: np.reshape(X, (-1, 1)) for one feature, or (1, -1) for one sample."
            ) from None
        raise


def _is_small_and_valid(X: Any, accept_sparse: bool) -> bool:
    """Recognise the usual small input, which scikit-learn takes longer to check than we to use."""
    if type(X) is np.ndarray:
        values = X
    elif accept_sparse and is_sparse(X) and X.format == "csr":
        values = X.data
    else:
        return False
    is_small_matrix = X.ndim == 2 and 0 < values.size <= _SMALL_ENTRIES
    is_float = values.dtype in (np.float64, np.float32)
    return bool(is_small_matrix and is_float and np.isfinite(values).all())


def check_sample_weight(sample_weight: ArrayLike | None, n_samples: int) -> NDArray[np.float64]:
    """Return one finite, non-negative weight for each sample. Callers must not write to it."""
    if sample_weight is None:
        return np.ones(n_samples)
    given = read_numbers(sample_weight, "sample_weight")
    refuse_other_than_numbers(given, "sample_weight")
    try:
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold one number for each row: {error}") from error
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight must have shape ({n_samples},), one weight for each row of X; "
            f"got {weights.shape}."
        )
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {weights[row]}. "
            "A weight says how often a row counts; give 0 to leave it out."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return weights

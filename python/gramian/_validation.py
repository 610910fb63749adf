"""Checks of parameters and data that every estimator shares."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from gramian._frames import as_frame, read_numbers
from gramian._points import canonical_csr, check_compressed, refuse_other_than_numbers

_Estimator = TypeVar("_Estimator")

_SMALL_ENTRIES = 2**16


@dataclass(frozen=True)
class Rule:
    """The values that a parameter may take, in words and as a test. ``a | b`` allows both."""

    expected: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.expected}, or {other.expected}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, name: str, value: object) -> None:
        """Raise a ValueError that names the parameter, unless `value` is allowed."""
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.expected}; got {value!r}.")


def one_of(*options: str) -> Rule:
    """Allow these strings."""
    return Rule(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options
    )


def integer(low: int, high: float = math.inf) -> Rule:
    """Allow the integers from `low` to `high`, both included."""
    return Rule(
        f"an integer of at least {low}" if high == math.inf else f"an integer from {low} to {high}",
        lambda value: isinstance(value, Integral) and low <= int(value) <= high,
    )


def _number(expected: str, accepts: Callable[[float], bool]) -> Rule:
    def is_allowed(value: Any) -> bool:
        too_large_for_a_float = isinstance(value, int) and abs(value) > sys.float_info.max
        return isinstance(value, Real) and not too_large_for_a_float and accepts(float(value))

    return Rule(expected, is_allowed)


NONE = Rule("None", lambda value: value is None)
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
FINITE = _number("a finite number", math.isfinite)
NON_NEGATIVE = _number("a finite number of at least 0", lambda value: 0 <= value < math.inf)
POSITIVE = _number("a finite number above 0", lambda value: 0 < value < math.inf)
POSITIVE_OR_INFINITE = _number("a number above 0 (inf is allowed)", lambda value: value > 0)
SHARE = _number("a number above 0 and at most 1, such as 0.1", lambda value: 0 < value <= 1)
PROPER_SHARE = _number("a number above 0 and below 1, such as 0.01", lambda value: 0 < value < 1)
RANDOM_STATE = (
    NONE
    | integer(0, 2**32 - 1)
    | Rule("a numpy RandomState", lambda value: isinstance(value, np.random.RandomState))
)


def check_parameters(estimator: object, rules: Mapping[str, Rule]) -> None:
    """Check each of the estimator's parameters against the rule of its name."""
    for name, rule in rules.items():
        rule.check(name, getattr(estimator, name))


@contextmanager
def staged(estimator: _Estimator) -> Iterator[_Estimator]:
    """Yield a draft to fit, whose attributes become the estimator's only if the block succeeds."""
    draft = object.__new__(type(estimator))
    vars(draft).update(vars(estimator))
    # A fit on samples that have no columns would not overwrite these.
    vars(draft).pop("n_features_in_", None)
    vars(draft).pop("feature_names_in_", None)
    yield draft
    estimator.__dict__ = vars(draft)  # one step, which Ctrl-C can't split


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


def is_sparse(X: Any) -> bool:
    """Call `sparse.issparse`, whose stub would narrow `X` to a type that has no attributes."""
    return sparse.issparse(X)


def count_samples(X: Any) -> int:
    """Return the number of rows of an array, sparse matrix, data frame or sequence."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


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

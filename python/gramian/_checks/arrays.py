"""The checks of points and other arrays of numbers, which kernels and estimators share.

Some phrases in the messages are those that scikit-learn's estimator checks look for.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from gramian._checks.errors import InputError, InputTypeError
from gramian._checks.frames import HOW_TO_ENCODE, HOW_TO_FILL, column_names, read_numbers
from gramian._checks.points import Matrix, canonical_csr, is_sparse, refuse_other_than_numbers
from gramian._runtime.types import Floats

MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

_CORE_TYPES = (np.float64, np.float32)


def check_points(
    X: Any, name: str, *, accept_sparse: bool = True, accept_numerals: bool = False
) -> Matrix:
    """Return `X` as an array or a canonical CSR matrix of finite numbers, copied if need be.

    The type is float64 or float32. Only a dense array of integers or booleans keeps its own, so
    that a prediction can convert one chunk at a time.
    """
    if accept_sparse and is_sparse(X):
        check_one_point_per_row(X.shape, name)
        _check_real(X.dtype, name)
        rows = canonical_csr(X)
        rows = rows if rows.dtype in _CORE_TYPES else _as_float64(rows)
        check_finite(rows.data, name)
        return rows
    points = as_reals(X, name, accept_numerals=accept_numerals)
    check_one_point_per_row(points.shape, name)
    is_list = isinstance(X, list | tuple)
    if is_list or (points.dtype.kind == "f" and points.dtype not in _CORE_TYPES):
        points = _as_float64(points)
    check_finite(points, name)
    return points


def check_pair(X: Any, Y: Any) -> "tuple[Matrix, Matrix | None]":
    """Check two sets of points, and that they have the same features. None stands for `X`."""
    rows = check_points(X, "X")
    if Y is None or Y is X:
        return rows, None
    columns = check_points(Y, "Y")
    if rows.shape[1] != columns.shape[1]:
        raise InputError(
            f"X and Y must have the same features, but X has {rows.shape[1]} "
            f"and Y has {columns.shape[1]}."
        )
    for ours, theirs in zip(column_names(X), column_names(Y), strict=False):
        if ours != theirs:
            raise InputError(
                f"X has the column {ours!r} where Y has {theirs!r}. Put them in the same order, "
                "or pass arrays to match columns by position."
            )
    return rows, columns


def check_vectors(v: Any, n_points: int) -> NDArray[Any]:
    """Return `v` as a finite vector or matrix with one row for each of `n_points`."""
    vectors = as_reals(v, "v")
    if vectors.ndim not in (1, 2) or len(vectors) != n_points or vectors.size == 0:
        raise InputError(
            f"v needs one row per point of Y, so a shape of ({n_points},) or "
            f"({n_points}, n_vectors); got {vectors.shape}."
        )
    check_finite(vectors, "v")
    return vectors


def check_numbers(
    values: Any, name: str, n: int, *, each: str = "row of X", or_one: bool = False
) -> Floats:
    """Return `n` finite numbers, which may be the caller's own and so must not be written to.

    With `or_one`, a single number stands for all of them.
    """
    numbers = as_reals(values, name).astype(np.float64, copy=False)
    if or_one and numbers.ndim == 0:
        numbers = np.full(n, numbers)
    if numbers.shape != (n,):
        raise InputError(
            f"{name} must have shape ({n},), that is {n} finite real numbers, one for each {each}"
            f"{', or be one number for all' if or_one else ''}; got shape {numbers.shape}."
        )
    advice = "Fill in NaN or infinity, or drop such rows."
    check_rows(numbers, np.isfinite(numbers), f"{name} must be finite", advice)
    return numbers


def check_column(values: ArrayLike, name: str, n: int, *, each: str = "row of X") -> NDArray[Any]:
    """Return a vector of `n` values of any type, which may have come as a column."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Fill them in, or drop their rows.")
    array = np.asarray(values)
    if array.shape not in ((n,), (n, 1)):
        raise InputError(
            f"{name} must have shape ({n},), one value for each {each}; got shape {array.shape}."
        )
    return array.ravel()


def check_non_negative(numbers: Floats, name: str, meaning: str) -> None:
    """Refuse a negative number, with a sentence on the numbers' `meaning`."""
    check_rows(numbers, numbers >= 0, f"{name} must be finite and not negative", meaning)


def as_reals(values: Any, name: str, *, accept_numerals: bool = False) -> NDArray[Any]:
    """Return a dense array of real numbers or booleans, of any shape.

    With `accept_numerals`, an array of text is read as numbers, as scikit-learn's estimators do.
    """
    array = _as_array(values, name)
    if array.dtype.kind in ("OUS" if accept_numerals else "O"):
        return _parse(array, name)
    _check_real(array.dtype, name)
    return array


def check_finite(values: NDArray[Any], name: str) -> None:
    """Refuse NaN and infinity, without a mask as large as the array."""
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind != "f" or math.isfinite(values.sum()):
            return
    extremes = values.min(), values.max()  # The sum may merely have overflowed.
    if not np.isfinite(extremes).all():
        found = "NaN or a missing value" if np.isnan(extremes).any() else "infinity"
        hint = HOW_TO_FILL if name == "X" and np.isnan(extremes).any() else ""
        raise InputError(f"{name} contains {found}. Fill in such values, or drop their rows.{hint}")


def _as_array(values: Any, name: str) -> NDArray[Any]:
    if is_sparse(values):
        raise InputTypeError(f"{name} must be dense, not sparse. Pass {name}.toarray().")
    refuse_other_than_numbers(values, name)
    values = read_numbers(values, name)
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from error


def _parse(array: NDArray[Any], name: str) -> Floats:
    try:
        return array.astype(object, copy=False).astype(np.float64)  # for Python's plainer errors
    except (TypeError, ValueError, OverflowError) as error:
        kind = InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(
            f"{name} must hold numbers, with none missing ({error}). Encode other values as real "
            f"numbers, or leave them out. {HOW_TO_ENCODE}"
        ) from None


def _as_float64(values: Any) -> Any:
    with np.errstate(over="ignore"):  # A long double may become infinity.
        return values.astype(np.float64, copy=False)


def _check_real(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in "biuf":
        parts = "Complex data not supported: pass the real and imaginary parts separately."
        advice = parts if dtype.kind == "c" else HOW_TO_ENCODE
        raise InputError(f"{name} must hold real numbers; got the type {dtype}. {advice}")


def check_one_point_per_row(shape: tuple[int, ...], name: str) -> None:
    """Refuse any shape but that of a matrix with some rows and columns."""
    if len(shape) != 2:
        raise InputError(
            f"Expected 2D array, got {len(shape)}D array of {math.prod(shape):,} values. Reshape "
            f"your data: {name} needs two dimensions, with one point per row, but has shape "
            f"{shape}. Use np.reshape({name}, (-1, 1)) for one feature, or (1, -1) for one point."
        )
    if 0 in shape:
        raise InputError(
            f"{name} needs at least one row and one column. It has 0 "
            f"{'feature' if shape[0] else 'sample'}(s) (shape={shape}) while a minimum of 1 is "
            "required."
        )


def check_rows(numbers: Floats, is_valid: NDArray[np.bool_], demand: str, advice: str) -> None:
    """Refuse the first entry that is not valid, and name its row."""
    if not is_valid.all():
        place = np.unravel_index(is_valid.argmin(), is_valid.shape)
        raise InputError(f"{demand}, but row {place[0]} has {numbers[place]}. {advice}")

"""Checks on the points and vectors that a kernel is called with, made without scikit-learn."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from gramian._checks.frames import column_names, read_numbers
from gramian._checks.points import Matrix, canonical_csr, refuse_other_than_numbers

MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix


def check_points(X: Any, name: str) -> Matrix:
    """Return `X` as an array or a canonical CSR matrix of finite numbers, copied if need be."""
    points: Any = X if sparse.issparse(X) else _as_array(X, name)
    if points.ndim != 2:
        raise ValueError(
            f"{name} must have two dimensions, with one point per row; got shape {points.shape}. "
            f"Use np.reshape({name}, (-1, 1)) for one feature, or (1, -1) for one point."
        )
    if 0 in points.shape:
        raise ValueError(f"{name} needs at least one row and one column; got shape {points.shape}.")
    if isinstance(points, np.ndarray):
        _check_values(points, name)
        return points
    rows = canonical_csr(points)
    _check_values(rows.data, name)
    return rows


def check_pair(X: Any, Y: Any) -> "tuple[Matrix, Matrix | None]":
    """Check two sets of points, and that they have the same features. None stands for `X`."""
    rows = check_points(X, "X")
    if Y is None or Y is X:
        return rows, None
    columns = check_points(Y, "Y")
    if rows.shape[1] != columns.shape[1]:
        raise ValueError(
            f"X and Y must have the same features, but X has {rows.shape[1]} "
            f"and Y has {columns.shape[1]}."
        )
    for ours, theirs in zip(column_names(X), column_names(Y), strict=False):
        if ours != theirs:
            raise ValueError(
                f"X has the column {ours!r} where Y has {theirs!r}. Put them in the same order, "
                "or pass arrays to match columns by position."
            )
    return rows, columns


def check_vectors(v: Any, n_points: int) -> NDArray[Any]:
    """Return `v` as a finite vector or matrix with one row for each of `n_points`."""
    if sparse.issparse(v):
        raise ValueError("v must be dense. Pass v.toarray().")
    vectors = _as_array(v, "v")
    if vectors.ndim not in (1, 2) or len(vectors) != n_points or vectors.size == 0:
        raise ValueError(
            f"v needs one row per point of Y, so a shape of ({n_points},) or "
            f"({n_points}, n_vectors); got {vectors.shape}."
        )
    _check_values(vectors, "v")
    return vectors


def _as_array(values: Any, name: str) -> NDArray[Any]:
    refuse_other_than_numbers(values, name)
    values = read_numbers(values, name)
    try:
        array = np.asarray(values)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from error


def _check_values(values: NDArray[Any], name: str) -> None:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got the type {values.dtype}.")
    # The extremes reveal any NaN or infinity without a mask as large as the input. They are taken
    # to float64, which a long double can overflow.
    extremes = float(values.min(initial=0)), float(values.max(initial=0))
    if not np.isfinite(extremes).all():
        found = "NaN or a missing value" if np.isnan(extremes).any() else "infinity"
        raise ValueError(f"{name} contains {found}. Fill in such values, or drop their rows.")

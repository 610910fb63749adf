"""How a Gaussian process reads `X`: as the numbers that it holds, or as the codes of a table."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError
from gramian._checks.features import check_features, record_columns
from gramian._runtime.types import Floats
from gramian._tables.cells import Cells, read_cells
from gramian._tables.encoding import Encoding
from gramian.kernels import Kernel
from gramian.kernels._base import check_column_order


def encoding_of(kernel: object) -> Encoding | None:
    """Return the encoding that a user's kernel carries, or that each target's does."""
    if isinstance(kernel, list | tuple):
        parts = [each for each in kernel if isinstance(each, Kernel)]
        kernel = sum(parts[1:], parts[0]) if parts else None
    return kernel._encoding() if isinstance(kernel, Kernel) else None


def read_training(
    estimator: object, X: Any, kernel: object
) -> tuple[NDArray[Any], Encoding | None]:
    """Return the points, and the encoding whose codes they are unless they were plain numbers.

    A kernel on a table brings its encoding. Any other that is given takes numbers and dates alone.
    """
    check_column_order(kernel, X)
    if encoding := encoding_of(kernel):
        points = encoding.encode(X)
        record_columns(estimator, X, points.shape[1], reset=True)
        return points, encoding
    try:
        return check_features(estimator, X, reset=True, accept_sparse=False), None
    except InputError:
        table = read_cells(X) if kernel is None else _measurements(X)
        if not table:
            raise
    record_columns(estimator, X, len(table), reset=True)
    encoding = Encoding.of(table)
    if kernel is None and not any(column.varies for column in encoding.columns):
        raise InputError(
            f"X has no column to learn from: each of {[cells.name for cells in table]} is "
            "constant, empty, or text that differs in every row. Add a column of numbers, dates "
            "or repeated levels."
        )
    return encoding.codes(table), encoding


def read_queries(estimator: object, X: Any, encoding: Encoding | None) -> NDArray[Any]:
    """Return queries as points like those of the fit."""
    if encoding is None:
        return np.asarray(check_features(estimator, X, reset=False, accept_sparse=False))
    table = read_cells(X)
    record_columns(estimator, X, len(table), reset=False)
    return encoding.codes(table)


def read_with_gaps(
    estimator: object, X: Any, training: Floats
) -> tuple[NDArray[Any], Floats | None]:
    """Return numeric queries and, if cells are missing, what stands for those in each column.

    That is the median of the `training` points, or the next number that no known cell equals.
    """
    try:
        return read_queries(estimator, X, None), None
    except InputError:
        table = read_cells(X)
        if any(cells.kind != "number" for cells in table):
            raise
    record_columns(estimator, X, len(table), reset=False)
    blanks, points = np.median(training, axis=0), np.empty((len(table[0].is_missing), len(table)))
    for column, cells in enumerate(table):
        while blanks[column] in cells.values:
            blanks[column] = np.nextafter(blanks[column], np.inf)
        points[:, column] = blanks[column]
        points[~cells.is_missing, column] = cells.values
    return points, blanks


def _measurements(X: Any) -> list[Cells]:
    """Return the columns if they have neither text nor gaps, and otherwise none."""
    with suppress(InputError):
        table = [cells.with_dates_parsed() for cells in read_cells(X)]
        if not any(cells.kind == "text" or cells.is_missing.any() for cells in table):
            return table
    return []

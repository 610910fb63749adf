"""Rows in each form that libsvm's module takes, read into one matrix whose column j is index j."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from gramian._checks.arrays import as_reals
from gramian._checks.points import canonical_csr, check_compressed, is_sparse
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian.cli._console import warn
from gramian.cli._ranges import find_ranges
from gramian.io._libsvm.text import CSR, Passage, data_blocks, join_blocks, parse_blocks, widened

_BYTES_PER_ENTRY = 48  # of a scaled matrix, with the two that add up to it
_BYTES_PER_ITEM = 150  # of a dict, with its key and its value


@public("gramian.svmutil")
class svm_problem:
    """Training rows and their labels, converted once for any number of trainings.

    Parameters
    ----------
    y : sequence of numbers
    x : list of rows, array or sparse matrix
        A row is a dict from indices to values, a sequence, or a pair of arrays of columns and
        values. Except in a dict, the first column has the index 1.
    isKernel : bool, default=False
        Whether the rows are those of a precomputed kernel, for ``-t 4``. The first column then has
        the index 0, and holds serial numbers.

    Attributes
    ----------
    l : int
        The number of rows.
    n : int
        The highest index that has a value other than 0, or a sparse matrix's number of columns.
    y : ndarray of shape (l,)
    """

    def __init__(self, y: Any, x: Any, isKernel: bool = False) -> None:
        self._X = X = as_matrix(x, is_kernel=isKernel)
        self.l: int = X.shape[0]
        self.y = as_labels(y, self.l)
        self.n = int(x.shape[1] if is_sparse(x) else X.indices[X.data != 0].max(initial=0))


def svm_read_problem(data_source: Any, return_scipy: bool = False) -> tuple[Any, Any]:
    """Read a data file.

    Parameters
    ----------
    data_source : path or open file
    return_scipy : bool, default=False

    Returns
    -------
    y : list of float, or an ndarray with `return_scipy`
    x : list of dict, or a csr_matrix with `return_scipy`
        The matrix has index j in column j − 1, or in column j if the file has an index 0.
    """
    if hasattr(data_source, "read"):
        text, name = data_source.read(), str(getattr(data_source, "name", "The file"))
        text = text if isinstance(text, str) else text.decode(errors="replace")
        rows = join_blocks(parse_blocks([Passage(text, 1)], name), name)
    else:
        rows = join_blocks(data_blocks(data_source), data_source)
    y, X = rows.leading[:, 0], rows.X
    if not return_scipy:
        return y.tolist(), as_dicts(X)
    first_index = int(X.indices.all())
    X.eliminate_zeros()
    columns = X.indices - first_index
    shape = len(y), int(columns.max(initial=0)) + 1
    return y, sparse.csr_matrix((X.data, columns, X.indptr), shape)


def csr_find_scale_param(x: Any, lower: float = -1, upper: float = 1) -> dict[str, Floats]:
    """Find the map that takes each column's least and greatest values to `lower` and `upper`.

    Parameters
    ----------
    x : sparse matrix
    lower, upper : float, default=-1, 1

    Returns
    -------
    dict
        Each column's ``coef`` and ``offset``, for `csr_scale`. Both are 0 for a constant column.
    """
    if not lower < upper:
        raise ValueError(f"lower must be below upper; got {lower} and {upper}.")
    X = _finite_csr(x)
    ranges, (coef, offset) = find_ranges(X, lower, upper), np.zeros((2, X.shape[1]))
    coef[ranges.indices] = slopes = (upper - lower) / (ranges.greatest - ranges.least)
    offset[ranges.indices] = lower - slopes * ranges.least
    return {"coef": coef, "offset": offset}


def csr_scale(x: Any, scale_param: Mapping[str, Floats]) -> sparse.csr_matrix[np.float64]:
    """Return ``x * coef + offset``, with the columns for which the map was found.

    Parameters
    ----------
    x : sparse matrix
        Columns that it lacks count as 0, and further ones are left out.
    scale_param : dict
        The result of `csr_find_scale_param`.

    Returns
    -------
    csr_matrix
    """
    X, coef, offset = _finite_csr(x), np.asarray(scale_param["coef"]), scale_param["offset"]
    X = widened(X, max(X.shape[1], len(coef)))[:, : len(coef)]
    advice = "If the features are sparse and not negative, find the map with lower=0."
    n_shifted = X.shape[0] * np.count_nonzero(offset)
    require_memory(_BYTES_PER_ENTRY * int(n_shifted + X.nnz), "The scaled matrix", advice)
    X.data = X.data * coef[X.indices]
    scaled = X + sparse.csr_array([offset])[np.zeros(X.shape[0], np.intp)]
    if scaled.nnz > 2 * X.nnz:
        warn(f"Scaling turns {X.nnz:,} values into {scaled.nnz:,}. {advice}")
    return sparse.csr_matrix(scaled)


def as_labels(y: Any, n_rows: int) -> Floats:
    """Return a copy of the labels or targets of so many rows."""
    labels = np.array(as_reals(y, "y"), np.float64)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"len(y) != len(x): x has {n_rows} rows, and y the shape {labels.shape}.")
    if not np.isfinite(labels).all():
        raise ValueError("y contains NaN or infinity. Leave those rows out.")
    return labels.ravel()


def as_matrix(x: Any, *, is_kernel: bool) -> CSR:
    """Return a copy of the rows, in which column j is index j."""
    first_index = 0 if is_kernel else 1
    if isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.ndim == 1):
        return _finite_csr(_from_rows(x, first_index))
    if not (is_sparse(x) or isinstance(x, np.ndarray)):
        raise TypeError(
            f"x must be a list of rows, an array or a sparse matrix; got a {type(x).__name__}."
        )
    X = _finite_csr(x)
    shape = X.shape[0], X.shape[1] + first_index
    return sparse.csr_array((X.data, X.indices + first_index, X.indptr), shape, copy=True)


def as_dicts(X: CSR) -> list[dict[int, float]]:
    """Return each row as a dict from its indices to its values."""
    require_memory(_BYTES_PER_ITEM * X.nnz, "A dict for each row", "Pass return_scipy=True.")
    items = zip(X.indices.tolist(), X.data.tolist(), strict=True)
    return [dict(itertools.islice(items, count)) for count in np.diff(X.indptr).tolist()]


def _finite_csr(x: Any) -> CSR:
    check_compressed(x)
    X = canonical_csr(sparse.csr_array(x if is_sparse(x) else as_reals(x, "x"), dtype=np.float64))
    if not np.isfinite(X.data).all():
        raise ValueError("x contains NaN or infinity. Fill those cells in, or leave the rows out.")
    return sparse.csr_array(X)


def _from_rows(rows: Iterable[Any], first_index: int) -> CSR:
    indices: list[Any] = []
    values: list[Any] = []
    starts = [0]
    for row in rows:
        own_indices, own_values = _entries(row, first_index)
        indices.extend(own_indices)
        values.extend(own_values)
        starts.append(len(values))
    columns = np.array(indices or np.empty(0, np.intp))
    most = _core.largest_feature_index
    if columns.dtype.kind not in "iu" or ((columns < 0) | (columns > most)).any():
        raise ValueError(f"The indices in x must be integers from 0 to {most:,}.")
    shape = len(starts) - 1, int(columns.max(initial=0)) + 1
    return sparse.csr_array((as_reals(values, "x"), columns, starts), shape, np.float64)


def _entries(row: Any, first_index: int) -> tuple[Iterable[Any], Iterable[Any]]:
    """Return the indices and the values of one row."""
    match row:
        case Mapping():
            return row.keys(), row.values()
        case tuple([np.ndarray() as columns, np.ndarray() as values]) if len(columns) == len(
            values
        ):
            return (columns + first_index).tolist(), values.tolist()
        case list() | tuple() | np.ndarray():
            return range(first_index, first_index + len(row)), row
    raise TypeError(
        "Each row of x must be a dict, a list, an array or a pair of arrays (columns, values); "
        f"got a {type(row).__name__}. For a single row, pass [row]."
    )

"""libsvm's data files."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._runtime import _core
from gramian.io._libsvm.text import (
    CSR,
    PathLike,
    Rows,
    data_blocks,
    fault_at,
    join_blocks,
    name_of,
    widened,
)


def read_libsvm(
    path: PathLike, *, n_features: int | None = None, zero_based: bool = True
) -> tuple[sparse.csr_matrix[np.float64], NDArray[np.float64]]:
    r"""Read a data file whose lines are ``label index:value index:value ...``.

    Index j is column j in every file, so column 0 is empty if the indices start at 1. Indices may
    come in any order. Blank lines, ``#`` comments and ``qid:`` are skipped.

    Parameters
    ----------
    path : str or path-like
        The file, which is decompressed if it ends in .gz, .bz2 or .xz. ``"-"`` is standard input.
    n_features : int, optional
        The number of columns. By default, they end at the highest index. For a test file, pass
        the width of the training data.
    zero_based : bool, default=True
        If False, index j is column j − 1, and index 0 is an error.

    Returns
    -------
    X : scipy.sparse.csr_matrix of shape (n_samples, n_features)
        In float64, with sorted indices.
    y : ndarray of shape (n_samples,)
        The labels or targets, in float64.

    Raises
    ------
    ValueError
        If a line is malformed. The message gives the file, the line and the cause.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from gramian.io import read_libsvm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "train.txt")
    ...     _ = path.write_text("+1 1:0.5 3:2\n-1 2:4\n")
    ...     X, y = read_libsvm(path)
    >>> X.toarray().tolist(), y.tolist()
    ([[0.0, 0.5, 0.0, 2.0], [0.0, 0.0, 4.0, 0.0]], [1.0, -1.0])
    """
    most = _core.largest_feature_index + 1
    if not (n_features is None or (isinstance(n_features, Integral) and 1 <= n_features <= most)):
        raise ValueError(f"n_features must be None, or from 1 to {most:,}; got {n_features!r}.")
    first_index = first_index_of(zero_based)
    rows = join_some(data_blocks(path), path)
    X = rows.X if zero_based else without_column_0(rows, path)
    if n_features is not None and X.shape[1] > n_features:
        entry = int((X.indices >= n_features).argmax())
        raise fault_at(
            path,
            _line_of(entry, rows),
            f"index {rows.X.indices[entry]} doesn't fit n_features={n_features}. The file needs "
            f"{rows.X.shape[1] - first_index} columns: read all files with at least that many.",
        )
    return sparse.csr_matrix(widened(X, int(n_features or X.shape[1]))), rows.leading[:, 0]


def join_some(blocks: Iterable[Rows], path: PathLike) -> Rows:
    """Stack the blocks of a data file, which must have a row."""
    rows = join_blocks(blocks, path)
    if not len(rows.lines):
        raise ValueError(no_data_in(path))
    return rows


def no_data_in(path: PathLike) -> str:
    """Return the message about a file without rows."""
    return f"{name_of(path)} has no data: it is empty, or holds only comments."


def first_index_of(zero_based: bool) -> int:
    """Check the option, and return the index of column 0."""
    if not isinstance(zero_based, bool | np.bool_):
        raise ValueError(
            f"zero_based must be True or False; got {zero_based!r}. A guess could differ between "
            "the training file and the test file."
        )
    return 0 if zero_based else 1


def without_column_0(rows: Rows, path: PathLike) -> CSR:
    """Return the features with index j in column j − 1."""
    X = rows.X
    if not X.indices.all():
        line = _line_of(int(X.indices.argmin()), rows)
        raise fault_at(path, line, "index 0 has no column with zero_based=False. Pass True.")
    shape = X.shape[0], max(X.shape[1] - 1, 1)
    return sparse.csr_array((X.data, X.indices - 1, X.indptr), shape=shape)


def serial_numbers(rows: Rows, path: PathLike) -> NDArray[np.intp]:
    """Return each row's ``0:serial``, which under a precomputed kernel is its column's index."""
    serials = rows.X[:, :1].toarray()[:, 0]
    is_valid = (serials >= 1) & (serials <= _core.largest_feature_index) & (serials % 1 == 0)
    if not is_valid.all():
        raise fault_at(
            path,
            rows.lines[is_valid.argmin()],
            "with a precomputed kernel, each row must have 0:serial_number, counted from 1.",
        )
    return serials.astype(np.intp)


def _line_of(entry: int, rows: Rows) -> int:
    return int(rows.lines[np.searchsorted(rows.X.indptr, entry, side="right") - 1])

"""Points as the core reads them: what it refuses, and the hand-over, whole or in chunks.

The input is never changed. Kernels use this module, so it doesn't import scikit-learn.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.errors import InputError
from gramian._runtime import _core, memory

Sparse: TypeAlias = "sparse.csr_array[Any, tuple[int, int]] | sparse.csr_matrix[Any]"
# A validated matrix of finite numbers, with one point per row.
Matrix: TypeAlias = "NDArray[Any] | Sparse"

_DENSE_ENTRY_BYTES = 8
_SPARSE_ENTRY_BYTES = 12  # A float64 value and its column.


def as_points(X: Matrix) -> _core.Points:
    """View `X` as the core's points, or a copy of it if the core can't read it as it is."""
    if isinstance(X, np.ndarray):
        # float32 holds bytes and other small types exactly, in half the memory.
        dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
        values: NDArray[Any] = np.asarray(X, dtype=dtype)
        return _core.Points.dense(values if values.flags.aligned else values.copy())
    rows = canonical_csr(X)
    return _core.Points.csr(rows.data, rows.indices, rows.indptr, rows.shape[1])


def canonical_csr(X: Sparse) -> "sparse.csr_array[Any, tuple[int, int]]":
    """Return any sparse `X` as CSR with sorted indices and no duplicates, copied if need be."""
    check_compressed(X)
    # A new wrapper, since SciPy caches the answer below on the object, where it can be stale.
    rows = sparse.csr_array(X)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def refuse_other_than_numbers(X: Any, name: str) -> None:
    """Refuse an array of what would otherwise pass for numbers: dates, and masked entries."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise InputError(
            f"{name} holds dates or durations ({X.dtype}). Convert them to numbers, such as days."
        )
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise InputError(f"{name} has masked entries. Fill them in, or drop their rows.")


def check_compressed(X: Any) -> None:
    """Refuse a CSR or CSC matrix whose arrays disagree, which SciPy would follow out of bounds."""
    if is_malformed(X):
        raise InputError(
            "The sparse matrix is malformed: its indptr or its indices are out of order or out of "
            "range. Build it again from its entries."
        )


def is_malformed(X: Any) -> bool:
    """Tell whether `X` is a CSR or CSC matrix whose arrays disagree, or don't fit its shape."""
    if getattr(X, "format", None) not in ("csr", "csc") or X.ndim != 2:
        return False
    n_lines, length = X.shape if X.format == "csr" else X.shape[::-1]
    starts, indices = X.indptr, X.indices
    if not (
        starts.dtype.kind == indices.dtype.kind == "i"
        and starts.shape == (n_lines + 1,)
        and X.data.ndim == indices.ndim == 1
        and starts[0] == 0
        and starts[-1] <= len(indices) == len(X.data)
        and (starts[:-1] <= starts[1:]).all()
    ):
        return True
    used = indices[: starts[-1]]
    return bool(used.size and (used.min() < 0 or used.max() >= length))


def row_chunks(X: Matrix, extra_bytes_per_row: int = 0) -> Iterator[slice]:
    """Cut the rows of `X` into slices whose float64 working copy takes about 64 MB.

    `extra_bytes_per_row` counts what the caller allocates for each row. A slice is never empty.
    """
    n_rows, n_features = X.shape
    if isinstance(X, np.ndarray):
        step = max(memory.CHUNK_BYTES // (_DENSE_ENTRY_BYTES * n_features + extra_bytes_per_row), 1)
        for start in range(0, n_rows, step):
            yield slice(start, min(start + step, n_rows))
        return

    # Sparse rows differ in length, so count the bytes that precede each.
    offsets = _SPARSE_ENTRY_BYTES * X.tocsr().indptr.astype(np.int64)
    offsets += (offsets.itemsize + extra_bytes_per_row) * np.arange(n_rows + 1, dtype=np.int64)
    start = 0
    while start < n_rows:
        last_fitting = (
            np.searchsorted(offsets, offsets[start] + memory.CHUNK_BYTES, side="right") - 1
        )
        stop = max(int(last_fitting), start + 1)
        yield slice(start, stop)
        start = stop


def is_sparse(X: Any) -> bool:
    """Call `sparse.issparse`, whose stub would narrow `X` to a type that has no attributes."""
    return sparse.issparse(X)


def count_samples(X: Any) -> int:
    """Return the number of rows of an array, sparse matrix, data frame or sequence."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def as_dense(X: Any) -> NDArray[np.float64]:
    """Return a sparse matrix or an array as a float64 array, copied if need be."""
    return np.asarray(X.toarray() if is_sparse(X) else X, np.float64)

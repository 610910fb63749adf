"""A linear kernel measured from a point c amid the data, so that it keeps its digits.

x·y = (x − c)·(y − c) + c·(x − c) + c·(y − c) + c·c
"""

import dataclasses
import functools
from typing import Any

import numpy as np
from scipy import sparse

from gramian._checks.points import Matrix, canonical_csr
from gramian._runtime.types import Floats
from gramian.kernels._base import BoundKernel, Centring, Kernel
from gramian.kernels._elementary import ElementaryKernel

_SAMPLED_ROWS = 63
# Nearer than this many times the points' spread, the origin costs at most two digits.
_FAR = 10
_ROUNDING = 1e-10  # of a sum of weights, relative to their sizes


@dataclasses.dataclass(frozen=True, eq=False)
class _Shifted(Kernel):
    """`kernel`, once `origin` is taken from these `columns` of the points."""

    kernel: Kernel
    columns: Any
    origin: Floats

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        shift = functools.partial(_subtract, columns=self.columns, origin=self.origin)
        against = self.kernel._bind(shift(X), threads, amplitude)
        return lambda Y: against(None if Y is None else shift(Y))


def centre_linear(
    kernel: ElementaryKernel, slope: float, X: Matrix, weights: Floats | None
) -> Centring:
    """Centre a kernel that is `slope` times the dot product, plus a constant."""
    rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
    columns, origin = _far_median(kernel._active(X[rows[:: 1 + len(rows) // _SAMPLED_ROWS]]))
    with np.errstate(over="ignore"):
        height = slope * float(np.square(origin).sum())
    if not 0 < height < np.inf:
        return Centring(kernel)
    if kernel.active_dims is not None:
        columns = np.array(kernel.active_dims)[columns]
    values = X[:, columns] if isinstance(X, np.ndarray) else _dense_columns(X, columns)
    tilts = slope * np.einsum("ij,j->i", values - origin, origin)
    return Centring(_Shifted(kernel, columns, origin), tilts, height)


def weighted_sums(weights: Any, X: Any) -> Any:
    """Return ``weights @ X`` for CSR weights, taking a row's total as 0 if it is only rounding."""
    columns, origin = _far_median(X[:: 1 + X.shape[0] // _SAMPLED_ROWS])
    totals = weights.sum(axis=1)
    totals[np.abs(totals) <= _ROUNDING * abs(weights).sum(axis=1)] = 0
    offsets = _subtract(X, columns, origin) if columns.size else X
    if isinstance(X, np.ndarray):
        sums = weights @ offsets
        sums[:, columns] += np.outer(totals, origin)
        return sums
    # SciPy's product takes memory for every column, so it gets only those in use.
    used, renumbered = np.unique(np.r_[columns, offsets.indices], return_inverse=True)
    far, entries = np.split(renumbered, [len(columns)])
    narrow = sparse.csr_array((offsets.data, entries, offsets.indptr), (X.shape[0], len(used)))
    centre = sparse.csr_array((origin, far, [0, len(far)]), (1, len(used)))
    sums = (weights @ narrow + sparse.csr_array(totals[:, np.newaxis]) @ centre).sorted_indices()
    return sparse.csr_array(
        (sums.data, used[sums.indices], sums.indptr), (weights.shape[0], X.shape[1])
    )


def centred_points(X: Any) -> Any:
    """Return the points, measured from their median if that is far from 0."""
    columns, origin = _far_median(X[:: 1 + X.shape[0] // _SAMPLED_ROWS])
    return _subtract(X, columns, origin) if columns.size else X


def _subtract(X: Any, columns: Any, origin: Floats) -> Any:
    if isinstance(X, np.ndarray):
        point = np.zeros(X.shape[1])
        point[columns] = origin
        return X - point
    order = np.argsort(columns)
    row = sparse.csr_array((origin[order], columns[order], [0, len(columns)]), (1, X.shape[1]))
    return canonical_csr(X) - row[np.zeros(X.shape[0], np.intp)]


def _far_median(sample: Any) -> tuple[Any, Floats]:
    """Return the columns in which the sample's median is not 0, and its values, if it is far.

    Those columns are at least half full, so sparse points stay sparse when it is taken from them.
    """
    if not sample.shape[0]:
        return np.empty(0, np.intp), np.empty(0)
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(sample, np.ndarray):
            columns, values = np.arange(sample.shape[1]), sample.astype(np.float64)
            elsewhere: Any = 0
        else:
            columns, counts = np.unique(sample.indices, return_counts=True)
            columns = columns[2 * counts >= sample.shape[0]]
            values = _dense_columns(sample, columns)
            others = np.square(sample.data, dtype=np.float64) * ~np.isin(sample.indices, columns)
            elsewhere = np.bincount(sample.tocoo().row, others, len(values))
        median = np.sort(values, axis=0)[len(values) // 2]
        distances = np.sort(elsewhere + np.square(values - median).sum(axis=1))
        is_far = np.square(median).sum() > _FAR**2 * distances[len(values) // 2]
    moved = (median != 0) & is_far
    return columns[moved], median[moved]


def _dense_columns(X: Any, columns: Any) -> Floats:
    """Return some columns of a CSR matrix. SciPy's indexing takes memory for all the others."""
    order = np.argsort(columns)
    entries = np.flatnonzero(np.isin(X.indices, columns, kind="sort"))
    rows = np.searchsorted(X.indptr, entries, side="right") - 1
    values = np.zeros((X.shape[0], len(columns)))
    values[rows, order[np.searchsorted(columns[order], X.indices[entries])]] = X.data[entries]
    return values

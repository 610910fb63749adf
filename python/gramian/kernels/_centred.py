"""A linear kernel measured from a point c amid the data, so that it keeps its digits.

x·y = (x − c)·(y − c) + c·(x − c) + c·(y − c) + c·c
"""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse

from gramian._checks.points import Matrix, canonical_csr, is_sparse
from gramian._runtime.types import Floats, Indices
from gramian.kernels._base import Centring, ElementaryKernel
from gramian.kernels._warped import WarpedKernel

_SAMPLED_ROWS = 63
# Nearer than this many times the points' spread, the origin costs at most two digits.
_FAR = 10
_ROUNDING = 1e-10  # of a sum of weights, relative to their sizes


@dataclasses.dataclass(frozen=True, eq=False)
class _Origin:
    """The point c: some columns, and its values in them. It is 0 in the others."""

    columns: Indices
    values: Floats

    @classmethod
    def amid(cls, sample: Any) -> Self:
        """Return the sample's median if that is far from 0, and otherwise 0.

        Its columns are at least half full, so sparse points stay sparse when it is taken from them.
        """
        if not sample.shape[0]:
            return cls(np.empty(0, np.intp), np.empty(0))
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(sample, np.ndarray):
                columns, values = np.arange(sample.shape[1]), sample.astype(np.float64)
                elsewhere: Any = 0
            else:
                columns, counts = np.unique(sample.indices, return_counts=True)
                columns = columns[2 * counts >= sample.shape[0]]
                values = _dense_columns(sample, columns)
                others = np.square(sample.data, dtype=np.float64) * ~np.isin(
                    sample.indices, columns
                )
                elsewhere = np.bincount(sample.tocoo().row, others, len(values))
            median = np.sort(values, axis=0)[len(values) // 2]
            distances = np.sort(elsewhere + np.square(values - median).sum(axis=1))
            is_far = np.square(median).sum() > _FAR**2 * distances[len(values) // 2]
        moved = (median != 0) & is_far
        return cls(columns[moved], median[moved])

    def subtract_from(self, X: Any) -> Any:
        """Return the points, measured from this one."""
        if not self.columns.size:
            return X
        if not is_sparse(X):
            point = np.zeros(X.shape[1])
            point[self.columns] = self.values
            return X - point
        row = _sparse_row(self.values, self.columns, X.shape[1])
        return canonical_csr(X) - row[np.zeros(X.shape[0], np.intp)]


@dataclasses.dataclass(frozen=True, repr=False)
class _Shifted(WarpedKernel):
    origin: _Origin = dataclasses.field(kw_only=True)

    def _warp(self, X: Matrix) -> Any:
        return self.origin.subtract_from(X)

    def _pull_back(self, X: Floats, by_warped: Floats) -> Floats:
        del X
        return by_warped


def centre_linear(
    kernel: ElementaryKernel, slope: float, X: Matrix, weights: Floats | None
) -> Centring:
    """Centre a kernel that is `slope` times the dot product, plus a constant."""
    kernel._check_width(X.shape[1])
    rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
    origin = _Origin.amid(kernel._active(X[_sample(rows)]))
    with np.errstate(over="ignore"):
        height = slope * float(np.square(origin.values).sum())
    if not 0 < height < np.inf:
        return Centring(kernel)
    if kernel.active_dims is not None:
        origin = _Origin(np.array(kernel.active_dims)[origin.columns], origin.values)
    offsets = _dense_columns(X, origin.columns) - origin.values
    return Centring(_Shifted(kernel, origin=origin), ((offsets, slope * origin.values),), height)


def tilts(centring: Centring, n_points: int) -> Floats:
    """Return the tilt of each point."""
    each = (np.einsum("ij,j->i", offsets, origin) for offsets, origin in centring.terms)
    return sum(each, np.zeros(n_points))


def tilt_sums(centring: Centring, weights: Any) -> Floats:
    """Return ``weights @ tilts`` for CSR weights, as w·c with the very w of `weighted_sums`."""
    total = np.zeros(weights.shape[0])
    for offsets, origin in centring.terms:
        for sums, coordinate in zip(_column_sums(weights, offsets), origin, strict=True):
            total += sums * coordinate
    return total


def weighted_sums(weights: Any, X: Any) -> Any:
    """Return ``weights @ X`` for CSR weights, taking a row's total as 0 if it is only rounding."""
    origin, totals = _Origin.amid(_sample(X)), weights.sum(axis=1)
    totals[np.abs(totals) <= _ROUNDING * abs(weights).sum(axis=1)] = 0
    far = np.outer(totals, origin.values)
    offsets = _dense_columns(X, origin.columns) - origin.values
    for column, column_sums in enumerate(_column_sums(weights, offsets)):
        far[:, column] += column_sums
    if isinstance(X, np.ndarray):
        sums = weights @ X
        sums[:, origin.columns] = far
        return sums
    # SciPy's product takes memory for every column, so it gets only those in use.
    used, renumbered = np.unique(X.indices, return_inverse=True)
    narrow = sparse.csr_array((X.data, renumbered, X.indptr), (X.shape[0], len(used)))
    sums = weights @ narrow
    if far.size:
        places = np.searchsorted(used, origin.columns)
        sums.data[np.isin(sums.indices, places)] = 0
        starts = np.arange(0, far.size + 1, far.shape[1])
        sums += sparse.csr_array((far.ravel(), np.tile(places, len(far)), starts), sums.shape)
    sums.sort_indices()
    return sparse.csr_array((sums.data, used[sums.indices], sums.indptr), (len(far), X.shape[1]))


def _column_sums(weights: Any, offsets: Floats) -> Iterator[Floats]:
    """Yield the columns of ``weights @ offsets``, added in order, so that any machine rounds alike.

    They nearly cancel, and c magnifies their rounding, which a stored intercept must undo exactly.
    """
    rows = np.arange(weights.shape[0]).repeat(np.diff(weights.indptr))
    for column in offsets.T:
        terms = weights.data * column[weights.indices]
        yield np.bincount(rows, terms, weights.shape[0]).astype(np.float64, copy=False)


def _sample(rows: Any) -> Any:
    return rows[:: 1 + rows.shape[0] // _SAMPLED_ROWS]


def _sparse_row(values: Floats, columns: Indices, width: int) -> Any:
    return sparse.csr_array((values, columns, [0, len(columns)]), (1, width)).sorted_indices()


def _dense_columns(X: Any, columns: Any) -> Floats:
    """Return some columns. SciPy's indexing of a CSR matrix takes memory for all the others."""
    if isinstance(X, np.ndarray):
        return X[:, columns]
    order = np.argsort(columns)
    entries = np.flatnonzero(np.isin(X.indices, columns, kind="sort"))
    rows = np.searchsorted(X.indptr, entries, side="right") - 1
    values = np.zeros((X.shape[0], len(columns)))
    values[rows, order[np.searchsorted(columns[order], X.indices[entries])]] = X.data[entries]
    return values

"""Products with matrices that are kept in memory. Vectors are rows."""

from __future__ import annotations

import itertools

import numpy as np

from gramian._operators.pivoted_cholesky import Submatrix
from gramian._runtime import _core
from gramian._runtime.types import Floats

FEW_VECTORS = 3  # for which streaming the matrix once each beats gathering its tiles
_STRIPES = 16
_LEAST_HEIGHT = 512


def stored_product(matrix: Floats, vectors: Floats, threads: int) -> Floats:
    """Return the product of an array with each vector."""
    is_plain = matrix.dtype == np.float64 and matrix.flags.forc and matrix.flags.aligned
    if len(vectors) > FEW_VECTORS or not is_plain:
        return _core.combine(_core.stored_gram(matrix.T), vectors, threads=threads).T
    transposed = not matrix.flags.c_contiguous
    rows = matrix.T if transposed else matrix
    return np.array(
        [_core.matvec(rows, v, transposed=transposed, threads=threads) for v in vectors]
    )


def row_products(A: Floats, B: Floats, threads: int) -> Floats:
    """Return ABᵀ."""
    if not A.size or not B.size:
        return np.zeros((len(A), len(B)))
    right = None if B is A else _core.stored_gram(B.T)  # which halves the work
    return _core.cross_product(_core.stored_gram(A.T), right, threads=threads)


class StoredTriangle:
    """A symmetric matrix as L + Lᵀ. Each stripe of L's rows ends with half of a diagonal block."""

    def __init__(self, submatrix: Submatrix, size: int, threads: int) -> None:
        self._threads = threads
        self._stripes: list[tuple[slice, Floats]] = []
        for rows in _stripe_rows(size):
            columns = np.arange(rows.stop)
            stripe = _core.matrix(submatrix(columns[rows], columns), threads=threads)
            stripe[:, rows] /= 2
            self._stripes.append((rows, stripe))

    @staticmethod
    def n_bytes(size: int) -> int:
        """Return the memory for a matrix of so many rows, which is a little over 4 size²."""
        return sum(8 * (rows.stop - rows.start) * rows.stop for rows in _stripe_rows(size))

    def times(self, vectors: Floats) -> Floats:
        """Return the product with each vector."""
        sums = np.zeros(vectors.shape)
        for rows, stripe in self._stripes:
            sums[:, rows] += stored_product(stripe, vectors[:, : rows.stop], self._threads)
            sums[:, : rows.stop] += stored_product(stripe.T, vectors[:, rows], self._threads)
        return sums


def _stripe_rows(size: int) -> list[slice]:
    edges = [*range(0, size, max(_LEAST_HEIGHT, -(-size // _STRIPES))), size]
    return [slice(*ends) for ends in itertools.pairwise(edges)]

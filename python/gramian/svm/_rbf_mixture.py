"""The sum ``Σαᵢk(xᵢ, x)`` of an RBF model, taken apart by support vector and by feature.

Far from the data every kernel value underflows, so this works with the exponents. Points are
measured in length scales, which makes the exponent of a term ``−½‖x − xᵢ‖²``.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from gramian._checks.points import is_sparse, row_chunks
from gramian.kernels import RBF

# Vectors at least this full are made dense, since direct differences lose no digits.
_DENSE_SHARE = 1 / 8
_BYTES_PER_TERM = 48  # a float64 and its temporaries


class RBFMixture:
    """Support vectors and their coefficients. Queries come in the pieces that `chunks` cuts."""

    def __init__(self, kernel: RBF, vectors: Any, coefficients: NDArray[np.float64]) -> None:
        self._kernel, self._coefficients = kernel, coefficients
        entries = self._scaled_entries(vectors)
        # In any other column, a query is equally far from all of the vectors.
        self._columns, position = np.unique(entries.col, return_inverse=True)
        shape = len(coefficients), len(self._columns)
        self._vectors: Any = sparse.csr_array((entries.data, (entries.row, position)), shape=shape)
        if entries.nnz >= _DENSE_SHARE * shape[0] * shape[1]:
            self._vectors = self._vectors.toarray()

    def chunks(self, X: Any, *, by_feature: bool) -> Iterator[slice]:
        """Cut `X` into pieces that `negative_log`, or with `by_feature` `shares`, can hold."""
        n_vectors, n_columns = self._vectors.shape
        terms = n_vectors + (n_columns if is_sparse(X) else X.shape[1])
        if by_feature and not is_sparse(self._vectors):
            terms += n_vectors * n_columns
        return row_chunks(X, _BYTES_PER_TERM * terms)

    def negative_log(self, X: Any) -> NDArray[np.float64]:
        """Return ``−log Σαᵢk(xᵢ, x)``, or the largest float where the sum isn't positive."""
        shared, rest = self._split(X)
        distances = self._squared_distances(shared)
        nearest = distances.min(axis=1)
        sums = (np.exp((nearest[:, np.newaxis] - distances) / 2) * self._coefficients).sum(axis=1)
        scores = (nearest + _row_sums(rest)) / 2 - np.log(np.where(sums > 0, sums, 1))
        return np.where(sums > 0, scores, sys.float_info.max)

    def shares(self, X: Any, out: NDArray[np.float64]) -> None:
        """Fill the zeros `out` with each feature's share of ``Σαᵢk(xᵢ, x)‖x − xᵢ‖²``, for α > 0."""
        shared, rest = self._split(X)
        distances = self._squared_distances(shared)
        parts = np.exp((distances.min(axis=1, keepdims=True) - distances) / 2) * self._coefficients
        parts /= parts.sum(axis=1, keepdims=True)
        if is_sparse(self._vectors):
            means, mean_squares = parts @ self._vectors, parts @ self._vectors.power(2)
            squares = (shared - means) ** 2 + np.maximum(mean_squares - means**2, 0)
        else:
            differences = shared[:, np.newaxis, :] - self._vectors
            squares = np.einsum("iv,ivj->ij", parts, np.square(differences, out=differences))
        totals = squares.sum(axis=1) + _row_sums(rest)
        totals[totals == 0] = 1  # on a support vector that has no neighbour, nothing differs
        out[:, self._columns] = squares / totals[:, np.newaxis]
        out[rest.row, rest.col] = rest.data / totals[rest.row]

    def _scaled_entries(self, X: Any) -> Any:
        """Return the entries of `X` that the kernel reads, in length scales, as a COO matrix."""
        active = self._kernel.active_dims
        entries = sparse.coo_array(
            X if active is None else X[:, np.array(active)], dtype=np.float64
        )
        scale = self._kernel._scale()
        with np.errstate(over="ignore"):
            values = entries.data * (scale if scale.size == 1 else scale[entries.col])
            if not np.isfinite(4 * np.square(values).sum()):
                raise ValueError(
                    "The squared distances overflow, because X has entries of "
                    f"{np.abs(entries.data).max():.3g}. Scale or clip the features."
                )
        columns = entries.col if active is None else np.array(active)[entries.col]
        return sparse.coo_array((values, (entries.row, columns)), shape=X.shape)

    def _split(self, X: Any) -> tuple[NDArray[np.float64], Any]:
        """Return the scaled `X` on the vectors' columns, and the squares of its other entries."""
        entries = self._scaled_entries(X)
        rows, columns, values = entries.row, entries.col, entries.data
        is_shared = np.isin(columns, self._columns)
        shared = np.zeros((X.shape[0], len(self._columns)))
        position = np.searchsorted(self._columns, columns[is_shared])
        shared[rows[is_shared], position] = values[is_shared]
        rest = values[~is_shared] ** 2, (rows[~is_shared], columns[~is_shared])
        return shared, sparse.coo_array(rest, shape=X.shape)

    def _squared_distances(self, shared: NDArray[np.float64]) -> NDArray[np.float64]:
        if not is_sparse(self._vectors):
            return cdist(shared, self._vectors, "sqeuclidean")
        distances: NDArray[np.float64] = -2 * (shared @ self._vectors.T)
        distances += np.square(shared).sum(axis=1, keepdims=True)
        distances += _row_sums(self._vectors.power(2).tocoo())
        return np.maximum(distances, 0, out=distances)


def _row_sums(entries: Any) -> NDArray[Any]:
    """Sum a COO matrix's rows without SciPy's vector of ones, which is as long as a row."""
    return np.bincount(entries.row, entries.data, entries.shape[0])

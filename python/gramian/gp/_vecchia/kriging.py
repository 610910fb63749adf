"""Predictions from each query's own neighbours, and the joint distribution of their errors.

A query x whose neighbours have the covariance C and the covariances k with it gets the weights
b = C⁻¹k. Its error f(x) − bᵀy is a combination of the process and the noise, so the prior says how
the errors of any two queries covary, whether or not their neighbours are the same.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.gp._vecchia.formula import KernelFormula
from gramian.gp._vecchia.neighbours import Neighbours
from gramian.kernels import Kernel

# Queries that are close together share most of their neighbours.
_QUERIES_PER_GROUP = 48


class Kriged(NamedTuple):
    """Each query's neighbours, their weights, the variance they leave, and C⁻¹ of any values."""

    neighbours: Indices
    weights: Floats
    variances: Floats
    solutions: Floats

    def matrix(self, n_rows: int, weights: Floats | None = None) -> sparse.csr_array:
        """Return B, with a row for each query, and these weights or others for its neighbours."""
        n_queries, count = self.neighbours.shape
        values = (self.weights if weights is None else weights).ravel()
        starts = count * np.arange(n_queries + 1)
        return sparse.csr_array((values, self.neighbours.ravel(), starts), (n_queries, n_rows))


class Kriging:
    """The predictor from `count` of the points `X`, which have these variances of `noise`."""

    def __init__(self, kernel: Kernel, X: Floats, noise: Floats, count: int, threads: int) -> None:
        self.X, self.noise = X, noise
        self._kernel, self._count = kernel, count
        self._formula = KernelFormula(kernel, X[0])
        self._table = self._formula.table(X)
        self.neighbours = Neighbours(kernel, X, threads)

    def __call__(
        self,
        X: Floats,
        threads: int,
        *,
        values: Floats | None = None,
        excluded: Indices | None = None,
    ) -> Kriged:
        """Predict the noise-free function at `X`, each query without its `excluded` row."""
        neighbours = self.neighbours.around(X, self._count, threads, excluded)
        formula, no_noise = self._formula, np.zeros(len(X))
        blocks = _core.Neighbourhoods(
            formula.core, self._table, self.noise, formula.table(X), no_noise, neighbours
        )
        try:
            weights, variances, solutions = blocks.krige(
                self._table[:, :0] if values is None else values, threads=threads
            )
        except _core.NotPositiveDefiniteError:
            raise np.linalg.LinAlgError(
                "The kernel is not a valid covariance on the training points near a query, as "
                "happens with Sigmoid and with a negative coef0. Fit again with another kernel, "
                "such as Matern, or with more noise."
            ) from None
        return Kriged(neighbours, weights, variances, solutions)

    def groups(self, X: Floats, threads: int) -> Iterator[Indices]:
        """Cut the queries into small groups of close ones."""
        order = _core.NeighbourIndex(self.neighbours.metric(X), threads=threads).order
        yield from np.split(order, range(_QUERIES_PER_GROUP, len(X), _QUERIES_PER_GROUP))

    def error_covariance(self, X: Floats, B: sparse.csr_array, threads: int) -> Floats:
        """Return the covariance of the errors f(X) − By."""
        used = np.unique(B.indices)
        points, noise = np.vstack([self.X[used], X]), np.append(self.noise[used], np.zeros(len(X)))
        errors = sparse.csr_array(sparse.hstack([-B[:, used], sparse.identity(len(X))]))
        covariance = np.empty((len(X), len(X)))
        remaining = np.ones(len(X), dtype=np.bool_)
        for group in self.groups(X, threads):
            # By symmetry, a group need only meet the queries that no earlier one has.
            others = np.flatnonzero(remaining)
            (own_rows, own), (their_rows, theirs) = compact(errors[group]), compact(errors[others])
            gram = self._kernel._bind(points[own_rows], threads)(points[their_rows])
            weights = own.toarray()
            products = _core.combine(gram, weights, threads=threads)
            products[their_rows.searchsorted(own_rows)] += (weights * noise[own_rows]).T
            block = theirs @ products
            covariance[np.ix_(others, group)], covariance[np.ix_(group, others)] = block, block.T
            remaining[group] = False
        return covariance


def compact(matrix: sparse.csr_array) -> tuple[Indices, sparse.csr_array]:
    """Return the columns in which `matrix` has entries, and the matrix of those alone."""
    is_used = np.zeros(matrix.shape[1], dtype=np.bool_)
    is_used[matrix.indices] = True
    columns, places = np.flatnonzero(is_used), (is_used.cumsum() - 1)[matrix.indices]
    shape = (matrix.shape[0], len(columns))
    return columns, sparse.csr_array((matrix.data, places, matrix.indptr), shape)

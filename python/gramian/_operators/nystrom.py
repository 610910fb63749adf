"""A low-rank approximation FFᵀ of K, which tells an eigensolver where to start and where to turn.

Its eigenpairs (μ, u) are cheap. The leading ones are the start. The others precondition each
residual r of a Ritz value θ, to (θ − Σ μuuᵀ)⁻¹r (Davidson 1975), so that the error shrinks at each
step by about ‖K − FFᵀ‖/θ, rather than by a ratio of neighbouring eigenvalues.
"""

from __future__ import annotations

import math

import numpy as np

from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.lapack import projected_eigenpairs
from gramian._operators.pivoted_cholesky import pivoted_cholesky
from gramian._operators.stored import stored_product
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget
from gramian._runtime.types import Floats

_RANK_PER_VECTOR = 20
_MOST_FACTOR_BYTES = 600_000_000
# An eigenvector escapes the pivots with a probability of about e to the minus this.
_EXPECTED_HITS = 30
_LEAST_GAP = 0.02  # of θ, which bounds the preconditioner
_ROUNDING = 1e-12


class NystromGuide:
    """The approximation, for blocks of `width` vectors. Vectors are rows."""

    def __init__(
        self, matrix: KernelMatrix, width: int, centred: bool, random: np.random.RandomState
    ) -> None:
        n_rows, self._threads = matrix.size, matrix.threads
        rank = min(
            _RANK_PER_VECTOR * width,
            math.isqrt(int(n_rows * matrix.product_cost(width) / 2)),  # one product's cost
            min(_MOST_FACTOR_BYTES, memory_budget() // 4) // (8 * n_rows),
        )
        _, factor, residual = pivoted_cholesky(matrix.submatrix, rank, random, self._threads)
        if centred:
            factor -= factor.mean(axis=0)
        self._columns, self._width = factor.T, width
        self._trace_per_pivot = float(residual.sum()) / max(factor.shape[1], 1)
        self._values, self._mixtures = np.empty(0), np.empty((0, 0))
        if factor.size:
            inner = _core.cross_product(_core.stored_gram(factor), threads=self._threads)
            values, mixtures = projected_eigenpairs(inner)
            kept = np.flatnonzero(values > _ROUNDING * values[-1])[::-1]
            # Each row, times Fᵀ, is a u.
            self._values, self._mixtures = values[kept], (mixtures[:, kept] / values[kept] ** 0.5).T

    def covers(self, count: int) -> bool:
        """Tell whether the pivots can't have missed any of the `count` leading eigenvectors.

        A pivot falls on an eigenvector of K − FFᵀ in proportion to its eigenvalue.
        """
        if len(self._values) < count:
            return False
        return bool(self._values[count - 1] >= _EXPECTED_HITS * self._trace_per_pivot)

    def start(self) -> Floats:
        """Return the leading u."""
        return self._combine(self._mixtures[: self._width])

    def precondition(self, residuals: Floats, values: Floats) -> Floats:
        """Return θ(θ − Σ μuuᵀ)⁻¹r for each residual and its θ, summing over the other u."""
        mixtures, others = self._mixtures[self._width :], self._values[self._width :]
        if not len(others):
            return residuals
        along = stored_product(self._columns, residuals, self._threads)
        parts = stored_product(mixtures, along, self._threads)
        sizes = np.maximum(values, others[0])[:, np.newaxis]
        parts *= others / np.maximum(sizes - others, _LEAST_GAP * sizes)
        return residuals + self._combine(stored_product(mixtures.T, parts, self._threads))

    def _combine(self, weights: Floats) -> Floats:
        return stored_product(self._columns.T, weights, self._threads)

"""Averages weighted by a kernel, Σᵢ cᵢ k(xᵢ, q) vᵢ / Σᵢ cᵢ k(xᵢ, q), that never divide 0 by 0.

The core sums over the centres xᵢ without storing the weights. Far from every centre its kernel
values underflow, so such a query's weights come from their logarithms, less the largest of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.points import row_chunks
from gramian._operators.expansion import Expansion
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.kernels import Kernel

# The core flushes an exponential below 2⁻⁹⁶⁰ to 0. Beside a total above this, that loses nothing.
_LEAST_TOTAL = 2.0**-800
# Beside the largest weight, even 10⁹ weights below e⁻⁶⁰ are lost in rounding.
_NEGLIGIBLE_LOG = -60.0
_THINNED_SHARE = 1e-7  # below which an approximation leaves a weight out
WORK_BYTES_PER_WEIGHT = 64


def is_positive(kernel: object) -> bool:
    """Whether `kernel` is a kernel object whose values are all above 0, and so can be weights."""
    return isinstance(kernel, Kernel) and kernel._is_positive()


class KernelAverage:
    """The map from values at `centres` to their averages at `queries`, in linear memory.

    `kernel` must be positive. Centre i counts ``counts[i]`` times.
    """

    def __init__(
        self, kernel: Kernel, centres: Floats, counts: NDArray[Any], queries: Floats, threads: int
    ) -> None:
        self._kernel, self._centres, self._queries = kernel, centres, queries
        self._shares, self._threads = counts / counts.sum(), threads
        self._expansion = Expansion(kernel, centres, self._shares[np.newaxis])
        totals = self._expansion(queries, threads)[:, 0]
        amplitude = _core.diagonal(kernel._bind(centres[:1], 1)(None), threads=1)[0]
        is_near = totals >= _LEAST_TOTAL * max(amplitude, 1)
        self._near, self._far = np.flatnonzero(is_near), np.flatnonzero(~is_near)
        self._totals = totals[is_near]

    def __call__(self, values: Floats) -> Floats:
        """Return the average of `values` at each query."""
        averages = np.empty(len(self._queries))
        if self._near.size:
            unit = np.abs(values).max() or 1.0  # or small values times small weights would vanish
            weighted = replace(self._expansion, weights=values / unit * self._expansion.weights)
            sums = weighted(self._queries[self._near], self._threads)[:, 0]
            averages[self._near] = sums / self._totals * unit
        for rows in self._in_chunks(self._far):
            averages[rows] = self._far_weights(rows) @ values
        return averages

    def thinned(self, count: int) -> sparse.csr_array[np.float64, tuple[int, int]]:
        """Return a matrix that approximates this map by at most `count` weights for each query."""
        shape = (len(self._queries), min(count, len(self._centres)))
        columns, kept = np.zeros(shape, np.int32), np.zeros(shape)
        for queries, weigh in ((self._near, self._near_weights), (self._far, self._far_weights)):
            for rows in self._in_chunks(queries):
                weights = weigh(rows)
                # Sorted queries are near each other, so most centres matter to none in a chunk.
                matters = weights >= _THINNED_SHARE * weights.max(axis=1, keepdims=True)
                used = np.flatnonzero(matters.any(axis=0))
                chosen, values = _thin(weights.take(used, axis=1), count)
                width = values.shape[1]
                columns[rows, :width], kept[rows, :width] = used[chosen], values
        kept /= kept.sum(axis=1, keepdims=True)
        kept[kept < _THINNED_SHARE] = 0
        starts = np.arange(0, kept.size + 1, shape[1])
        matrix = sparse.csr_array(
            (kept.ravel(), columns.ravel(), starts), shape=(shape[0], len(self._centres))
        )
        matrix.eliminate_zeros()
        return matrix

    def _in_chunks(self, rows: Indices) -> Iterator[Indices]:
        chunks = row_chunks(rows[:, np.newaxis], WORK_BYTES_PER_WEIGHT * len(self._centres))
        return (rows[chunk] for chunk in chunks)

    def _near_weights(self, rows: Indices) -> Floats:
        """Return the weights of these queries, up to a factor for each."""
        gram = self._kernel._bind(self._queries[rows], self._threads)(self._centres)
        weights = _core.matrix(gram, threads=self._threads)
        weights *= self._shares
        return weights

    def _far_weights(self, rows: Indices) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            logs = self._kernel._log(self._queries[rows], self._centres)
        largest = logs.max(axis=1, keepdims=True)
        if not np.isfinite(largest).all():
            raise ValueError(
                f"The distances between the points overflow in the units of {self._kernel}. "
                "Scale the features, or use a larger length_scale."
            )
        logs -= largest
        weights: Floats = np.exp(logs, out=np.zeros_like(logs), where=logs > _NEGLIGIBLE_LOG)
        weights *= self._shares
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


def _thin(weights: Floats, count: int) -> tuple[Indices, Floats]:
    """Keep each row's largest weights, and let a systematic sample stand for all the others."""
    n_rows, n_columns = weights.shape
    if n_columns <= count:
        return np.arange(n_columns), weights
    n_drawn, row = count // 2, np.arange(n_rows)[:, np.newaxis]
    largest = np.argpartition(weights, n_drawn - count, axis=1)[:, n_drawn - count :]
    exact = weights[row, largest]
    weights[row, largest] = 0
    running = np.cumsum(weights, axis=1, out=weights)
    rest = running[:, -1:].copy()
    # Row i now rises from i to i + 1, so that one search serves all the rows.
    running /= np.where(rest > 0, rest, 1)
    running += row
    found = np.searchsorted(running.ravel(), row + (np.arange(n_drawn) + 0.5) / n_drawn)
    drawn = np.minimum(found - row * n_columns, n_columns - 1)  # a row with no rest finds nothing
    return np.hstack([largest, drawn]), np.hstack([exact, np.tile(rest / n_drawn, n_drawn)])

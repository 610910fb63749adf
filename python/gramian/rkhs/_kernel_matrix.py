"""The matrix of any kind of kernel on some samples: its parts, and its products with vectors."""

from __future__ import annotations

import functools
from typing import Any, Literal, TypeAlias

import numpy as np

from gramian import _core
from gramian._callable_kernel import KernelFunction, callable_gram, take
from gramian._memory import memory_budget, require_memory
from gramian._pivoting import Floats, Indices
from gramian._points import row_chunks
from gramian._progress import with_row_bar
from gramian._validation import count_samples
from gramian.kernels import Kernel
from gramian.kernels._base import BoundKernel

AnyKernel: TypeAlias = Kernel | KernelFunction | Literal["precomputed"]

# In multiply-adds: an entry that costs more is quicker to read from memory than to compute again.
_COST_OF_READING = 60
_MOST_STORED_BYTES = 10**9


def check_kernel(kernel: Any) -> Kernel | KernelFunction:
    """Return `kernel`, if it is a kernel object or a function."""
    if not callable(kernel) or isinstance(kernel, type):
        raise ValueError(
            f"kernel must be a kernel such as RBF(1.0), or a function k(A, B); got {kernel!r}."
        )
    return kernel  # type: ignore[no-any-return]


class KernelMatrix:
    """K[i, j] = k(X[i], X[j]) for checked samples. With "precomputed", `X` is the matrix."""

    def __init__(self, kernel: AnyKernel, X: Any, threads: int) -> None:
        self.kernel, self.X, self.threads = kernel, X, threads
        self.size = count_samples(X)

    @functools.cached_property
    def _against(self) -> BoundKernel:
        return self._bind(self.X)

    def _bind(self, X: Any) -> BoundKernel:
        kernel = self.kernel
        if isinstance(kernel, Kernel):
            return kernel._bind(X, self.threads)
        if callable(kernel):
            return lambda Y: callable_gram(kernel, X, X if Y is None else Y)
        return lambda values: _core.stored_gram(X if values is None else np.asarray(values).T)

    @property
    def gram(self) -> _core.Gram:
        """The whole matrix."""
        return self._against(None)

    def diagonal(self) -> Floats:
        """Return k(x, x) for each sample."""
        return _core.diagonal(self.gram, threads=self.threads)

    def submatrix(self, rows: Indices | None, columns: Indices | None) -> _core.Gram:
        """Return some rows and columns. None stands for all."""
        if isinstance(self.kernel, str):
            values = self.X if columns is None else self.X[:, columns]
            return _core.stored_gram(values if rows is None else values[rows])
        against = self._against if rows is None else self._bind(take(self.X, rows))
        if columns is rows:
            return against(None)
        return against(self.X if columns is None else take(self.X, columns))

    def restricted(self, rows: Indices) -> KernelMatrix:
        """Return the matrix on some of the samples, which are distinct and in order."""
        if len(rows) == self.size:
            return self
        if not isinstance(self.kernel, str):
            return KernelMatrix(self.kernel, take(self.X, rows), self.threads)
        require_memory(
            self.X.itemsize * len(rows) ** 2,
            f"A copy of {len(rows):,} rows of the precomputed matrix",
            "Leave out the rows of weight 0 beforehand.",
        )
        return KernelMatrix(self.kernel, self.X[np.ix_(rows, rows)], self.threads)

    def times(self, vectors: Floats) -> Floats:
        """Return the product with each row of `vectors`, as a row."""
        return _core.combine(self.gram, vectors, threads=self.threads).T

    def combine_at(self, queries: Any, weights: Floats, *, verbose: bool = False) -> Floats:
        """Return ``k(queries, X) @ weights.T`` for checked queries, a chunk at a time."""
        n_rows, width = count_samples(queries), len(weights)
        require_memory(
            8 * n_rows * width, f"{n_rows:,} x {width:,} values", "Pass fewer rows at a time."
        )
        result, weights = np.empty((n_rows, width)), np.ascontiguousarray(weights)
        # For a function, the core bounds the blocks that it asks for.
        sized = queries if isinstance(self.kernel, Kernel | str) else np.empty((n_rows, 0))
        chunks = row_chunks(sized, 8 * width + (self.size // 32 if verbose else 0))
        for rows in with_row_bar(chunks, "Evaluation", n_rows, verbose=verbose):
            gram = self._against(take(queries, rows))
            result[rows] = _core.combine(gram, weights, threads=self.threads)
        return result

    def dense(self, copies: int, what: str, alternative: str) -> Floats:
        """Return the matrix as a new array, if there is room for this many `copies` of it."""
        require_memory(8 * copies * self.size**2, f"{what} on {self.size:,} rows", alternative)
        return _core.matrix(self.gram, threads=self.threads)

    def stored_if_costly(self) -> KernelMatrix:
        """Prepare for many products: keep the entries, where that pays and they fit."""
        n_bytes, is_compiled = 8 * self.size**2, isinstance(self.kernel, Kernel)
        is_cheap = isinstance(self.kernel, str) or self.gram.cost_per_entry <= _COST_OF_READING
        if is_cheap or (is_compiled and n_bytes > _MOST_STORED_BYTES):
            return self
        if 4 * n_bytes > memory_budget():
            return self
        values = _core.matrix(self.gram, threads=self.threads)
        return KernelMatrix("precomputed", values, self.threads)

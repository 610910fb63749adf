"""The matrix of any kind of kernel on some samples: its parts, and its products with vectors."""

from __future__ import annotations

import copy
import functools
from typing import Any

import numpy as np

from gramian._checks.points import count_samples
from gramian._operators.callables import take
from gramian._operators.expansion import AnyKernel, bind
from gramian._operators.stored import FEW_VECTORS, StoredTriangle, stored_product
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget, require_memory
from gramian._runtime.types import Floats, Indices
from gramian.kernels import Kernel
from gramian.kernels._base import BoundKernel

# For each entry of a stored matrix, in the multiply-adds of Gram.cost_per_entry.
_COST_OF_STORING, _COST_OF_GATHERING, _COST_OF_STREAMING = 60, 20, 6
_MOST_STORED_BYTES = 1_400_000_000


class KernelMatrix:
    """K[i, j] = k(X[i], X[j]) for checked samples. With "precomputed", `X` is the matrix."""

    def __init__(self, kernel: AnyKernel, X: Any, threads: int) -> None:
        self.kernel, self.X, self.threads = kernel, X, threads
        self.size = count_samples(X)
        self.is_known_mercer = isinstance(kernel, Kernel) and kernel._is_mercer()
        self._triangle: StoredTriangle | None = None

    @functools.cached_property
    def _against(self) -> BoundKernel:
        return bind(self.kernel, self.X, self.threads)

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
        against = (
            self._against if rows is None else bind(self.kernel, take(self.X, rows), self.threads)
        )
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
        if self._triangle:
            return self._triangle.times(vectors)
        if isinstance(self.kernel, str):
            return stored_product(self.X, vectors, self.threads)
        return _core.combine(self.gram, vectors, threads=self.threads).T

    def packed_bytes(self) -> int:
        """Return the memory of the core's copy of the samples."""
        kernel = self.kernel
        return kernel._packed_bytes(self.X, self.threads) if isinstance(kernel, Kernel) else 0

    def dense(self, copies: int, what: str, alternative: str, *, beside: int = 0) -> Floats:
        """Return the matrix as a new array, if these `copies` of it fit `beside` other bytes."""
        n_bytes = 8 * copies * self.size**2 + self.packed_bytes() + beside
        require_memory(n_bytes, f"{what} on {self.size:,} rows", alternative)
        return _core.matrix(self.gram, threads=self.threads)

    def product_cost(self, width: int, *, stored: bool = False) -> float:
        """Return the multiply-adds for each entry, in a product with `width` vectors."""
        if stored or self._triangle or isinstance(self.kernel, str):
            return min(_COST_OF_STREAMING * width, _COST_OF_GATHERING + width)
        return self.gram.cost_per_entry + width

    def can_be_stored(self) -> bool:
        """Tell whether the entries may be kept in memory, just to save time."""
        if isinstance(self.kernel, Kernel):
            return StoredTriangle.n_bytes(self.size) <= _room_for_storing()
        return callable(self.kernel) and 8 * self.size**2 <= memory_budget() / 4

    def prepared_for(self, n_products: float, width: int) -> KernelMatrix:
        """Return the matrix with its entries kept, if that speeds these products and they fit."""
        saving = n_products * (self.product_cost(width) - self.product_cost(width, stored=True))
        if not (saving > self.gram.cost_per_entry + _COST_OF_STORING and self.can_be_stored()):
            return self
        # A function need not be symmetric, and many vectors multiply a whole matrix more quickly.
        prefers_whole = width > FEW_VECTORS and 8 * self.size**2 <= _room_for_storing()
        if isinstance(self.kernel, Kernel) and not prefers_whole:
            stored = copy.copy(self)
            stored._triangle = StoredTriangle(self.submatrix, self.size, self.threads)
        else:
            values = _core.matrix(self.gram, threads=self.threads)
            stored = KernelMatrix("precomputed", values, self.threads)
            stored.is_known_mercer = self.is_known_mercer
        return stored


def _room_for_storing() -> float:
    return min(_MOST_STORED_BYTES, memory_budget() / 4)

"""Sums Σᵢ aᵢ k(xᵢ, x), through which every model predicts. Free of scikit-learn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.points import count_samples, row_chunks
from gramian._operators.callables import KernelFunction, callable_gram, take
from gramian._runtime import _core
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats
from gramian.kernels import Kernel
from gramian.kernels._base import BoundKernel, Centring
from gramian.kernels._centred import tilt_sums

AnyKernel: TypeAlias = Kernel | KernelFunction | Literal["precomputed"]
_Value = TypeVar("_Value")

# Charging each row for the centres too cuts the work into about a second for each step of a bar.
_CENTRES_PER_BYTE = 32


def bind(kernel: AnyKernel, X: Any, threads: int) -> BoundKernel:
    """Return the function that gives the Gram matrix of the samples `X` against others, or None.

    With "precomputed", `X` is the square matrix, and the others are their rows of kernel values.
    """
    if isinstance(kernel, Kernel):
        return kernel._bind(X, threads)
    if callable(kernel):
        return lambda Y: callable_gram(kernel, X, X if Y is None else Y)
    return lambda values: _core.stored_gram(X if values is None else np.asarray(values).T)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The functions ``fⱼ(x) = Σᵢ weights[j, i] k(centres[i], x)``, for checked samples x.

    With "precomputed", a sample is a row of kernel values, and `centres` picks its columns. The
    centres are packed on first use, and must not change afterwards.

    If each function's weights add up to a known `total` of 0 or 1, a linear kernel is measured from
    amid the centres, which keeps its digits far from the origin. With 0 that serves the values, and
    with 1 the distances.
    """

    kernel: AnyKernel
    centres: Any
    weights: Floats
    total: Literal[0, 1] | None = None
    # What has been derived from the centres, which a copy with other weights shares.
    cache: dict[str, Any] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def __call__(self, X: Any, threads: int, *, bar: str | None = None) -> Floats:
        """Return a column for each function. A progress bar is shown if it is given a title."""
        weights = np.ascontiguousarray(self.weights)
        sums = self.reduce(
            X,
            lambda gram: _core.combine(gram, weights, threads=threads),
            threads,
            width=len(weights),
            bar=bar,
        )
        if self.total == 0 and self.centring.height:
            sums += self.left_out(sparse.csr_array)
        return sums

    def reduce(
        self,
        X: Any,
        summarise: Callable[[_core.Gram], NDArray[Any]],
        threads: int,
        *,
        width: int,
        work_bytes: int = 0,
        bar: str | None = None,
    ) -> Floats:
        """Return `width` numbers for each sample, from the Gram of the centres against each chunk.

        `work_bytes` is what `summarise` allocates for each sample besides.
        """
        n_rows, work_bytes = count_samples(X), work_bytes + 8 * width
        if width > 1:  # One column is no larger than the samples.
            require_memory(
                8 * n_rows * width + chunk_bytes(n_rows * work_bytes),
                f"{n_rows:,} x {width:,} values",
                "Pass fewer rows at a time.",
            )
        result, against = np.empty((n_rows, width)), self._bound(threads)
        work_bytes += self.weights.shape[1] // _CENTRES_PER_BYTE if bar else 0
        # For a function, the core bounds the blocks that it asks for.
        sized = X if isinstance(self.kernel, Kernel | str) else np.empty((n_rows, 0))
        chunks = row_chunks(sized, work_bytes)
        for rows in with_row_bar(chunks, bar or "", n_rows, verbose=bool(bar)):
            is_whole = rows.stop - rows.start == n_rows  # slicing a sparse matrix copies it
            result[rows] = summarise(against(X if is_whole else take(X, rows)))
        return result

    def gram(self, X: Any, threads: int) -> _core.Gram:
        """Return the kernel between the centres and the samples, or with None themselves."""
        return self._bound(threads)(X)

    def squared_distances(
        self,
        X: Any,
        squared_norm: float,
        threads: int,
        *,
        diagonal: Floats | float | None = None,
        bar: str | None = None,
    ) -> Floats:
        """Return ``‖φ(x) − f‖²`` for the one function, whose weights have the total 1.

        `squared_norm` is ‖f‖². A precomputed kernel needs each sample's k(x, x), as `diagonal`.
        """
        squared_norm = self.squared_norm(squared_norm, threads)
        if diagonal is None and isinstance(self.kernel, Kernel):
            diagonal = self.kernel._constant_diagonal()
        own = self._diagonal(X, threads) if diagonal is None else diagonal
        sums = self(X, threads, bar=bar)[:, 0]
        return np.maximum(-(2 * sums - own - squared_norm), 0)

    @property
    def centring(self) -> Centring:
        """The kernel whose Grams are evaluated, and what it leaves out."""
        kernel: Any = self.kernel
        if self.total is None or not isinstance(kernel, Kernel):
            return Centring(kernel)
        return self._cached("centring", lambda: kernel._centre(self.centres))

    def left_out(self, by_function: Callable[[Floats], Any]) -> Floats:
        """Return the constant that centring takes from each function, whose weights sum to 0.

        `by_function` lays the weights out as a CSR matrix with a row for each function.
        """
        weights, constants = self.cache.get("left_out", (None, None))
        if not np.array_equal(weights, self.weights):
            constants = tilt_sums(self.centring, by_function(self.weights))
            self.cache["left_out"] = self.weights.copy(), constants
        return np.asarray(constants)

    def squared_norm(self, uncentred: float, threads: int) -> float:
        """Return ‖f‖² under the kernel that is evaluated, given its value under the kernel."""
        if not self.centring.height:
            return uncentred
        return self._cached("squared_norm", lambda: self._squared_norm(threads))

    def _cached(self, name: str, compute: Callable[[], _Value]) -> _Value:
        if (value := self.cache.get(name)) is None:
            value = self.cache[name] = compute()
        return value

    def _bound(self, threads: int) -> BoundKernel:
        if isinstance(self.kernel, str):
            return lambda values: _core.stored_gram(np.asarray(values)[:, self.centres].T)
        return self._cached("packed", lambda: bind(self.centring.kernel, self.centres, threads))

    def _squared_norm(self, threads: int) -> float:
        sums = _core.combine(self._bound(threads)(None), self.weights, threads=threads)
        return float((self.weights.T * sums).sum())

    def _diagonal(self, X: Any, threads: int) -> Floats:
        kernel = self.centring.kernel
        chunks = (X[rows] for rows in row_chunks(X)) if isinstance(kernel, Kernel) else [X]
        grams = (bind(kernel, chunk, threads)(None) for chunk in chunks)
        return np.concatenate([_core.diagonal(gram, threads=threads) for gram in grams])

"""The features that inducing points give, and their stream over many rows.

For the inducing points Z, with k(Z, Z) = LLᵀ, a point has the features φ(x) = L⁻¹k(Z, x). The prior
is then f(x) = φ(x)ᵀv + e(x), where v is standard normal and the remainder e has the variance
r(x) = k(x, x) − φᵀφ. The data inform v alone, so e keeps its prior.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from gramian._operators.grams import squared_norms
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.pivoted_cholesky import pivoted_cholesky
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp._factorisation import factorise, prior_variances
from gramian.kernels import Kernel

# Of each inducing variance, since points chosen for one kernel can be redundant for the next.
# It makes the inducing values slightly noisy, under which the bounds still hold.
NUGGET = 1e-12
_CANDIDATES_PER_POINT, _LEAST_CANDIDATES = 10, 4000
_CHUNK_ENTRIES, _MOST_CHUNK_ROWS = 2_000_000, 8000
_KEPT_ROWS_PER_POINT, _MOST_KEPT_ENTRIES = 32, 32_000_000
_WORKING_SQUARES, _WORKING_CHUNKS = 12, 5
# A remainder below minus this share of the prior variance is not rounding.
_NEGATIVE_REMAINDER = 1e-2


def candidates(X: Floats, n_inducing: int, seed: int, order: Indices | None = None) -> Floats:
    """Return the rows from which inducing points are chosen: the first in `order`, or any."""
    size = max(_CANDIDATES_PER_POINT * n_inducing, _LEAST_CANDIDATES)
    if len(X) <= size:
        return X
    if order is not None:
        return X[order[:size]]
    return X[np.random.default_rng(seed).choice(len(X), size, replace=False)]


def choose_points(kernel: Kernel, pool: Floats, n_inducing: int, seed: int, threads: int) -> Floats:
    """Pick rows of `pool` by randomly pivoted Cholesky: fewer than asked, if they explain it."""
    _prior_variance(kernel, pool, threads)  # for the kind of error that it raises
    submatrix = KernelMatrix(kernel, pool, threads).submatrix
    pivots = pivoted_cholesky(submatrix, n_inducing, np.random.default_rng(seed), threads).pivots
    # Without a pivot the kernel has no variance, which the basis reports.
    return pool[pivots] if len(pivots) else pool[:1].copy()


def require_inducing_memory(
    n_rows: int, n_inducing: int, *, per_row: int, n_squares: int = 0
) -> None:
    """Raise a MemoryError unless a fit has room, with these further numbers and m × m matrices."""
    m = min(n_inducing, n_rows)
    choosing = m * min(max(_CANDIDATES_PER_POINT * m, _LEAST_CANDIDATES), n_rows)
    streaming = (min(n_rows, _kept_rows(m)) + _WORKING_CHUNKS * min(n_rows, _chunk_rows(m))) * m
    entries = max(choosing, streaming) + (_WORKING_SQUARES + n_squares) * m**2 + per_row * n_rows
    require_memory(
        8 * entries,
        f"A Gaussian process with {m:,} inducing points on {n_rows:,} rows",
        "Use a smaller n_inducing, or a subset of the rows.",
    )


def product(left: Floats, right: Floats, threads: int) -> Floats:
    """Return ``left @ right``, on the core's threads."""
    return _core.combine(_core.stored_gram(left.T), right.T, threads=threads)


class Basis:
    """A kernel and its inducing points."""

    def __init__(self, kernel: Kernel, points: Floats, threads: int) -> None:
        self.kernel, self.points, self.threads = kernel, points, threads
        self.against = kernel._bind(points, threads)
        nugget = NUGGET * np.abs(_prior_variance(kernel, points, threads))
        try:
            self._factor = factorise(self.against(None), nugget, threads)[0]
        except np.linalg.LinAlgError:  # whose row is a position among the points, not in X
            raise np.linalg.LinAlgError(
                "The kernel is not positive definite on the inducing points, as happens with "
                "Sigmoid, a negative coef0, and k(x, x) = 0. Use another kernel, such as Matern."
            ) from None

    @classmethod
    def chosen(cls, kernel: Kernel, X: Floats, n_inducing: int, seed: int, threads: int) -> Self:
        """Return the basis on at most `n_inducing` rows of `X`."""
        pool = candidates(X, n_inducing, seed)
        return cls(kernel, choose_points(kernel, pool, n_inducing, seed, threads), threads)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def whitener(self) -> Floats:
        """L⁻¹."""
        identity = _core.stored_gram(np.eye(len(self)))
        return self._factor.solve_lower(identity, threads=self.threads).T

    def expand(self, X: NDArray[Any]) -> tuple[Floats, Floats]:
        """Return each point's features φ, as a row, and its remainder r."""
        features = self._factor.solve_lower(self.against(X), threads=self.threads)
        prior = _prior_variance(self.kernel, X, self.threads)
        remainder = prior - squared_norms(features)
        if np.any(remainder < -_NEGATIVE_REMAINDER * np.abs(prior)):
            raise np.linalg.LinAlgError(
                "The kernel is not positive semi-definite on these points, as happens with Sigmoid "
                "and with a negative coef0. Use another kernel, such as Matern."
            )
        return features, np.maximum(remainder, 0)

    def kernel_weights(self, coefficients: Floats) -> Floats:
        """Turn columns of coefficients of φ(x) into those of k(Z, x)."""
        return product(self.whitener.T, coefficients, self.threads)


class Chunk(NamedTuple):
    """Some consecutive rows, with their φ and r. Readers must not write to them."""

    rows: slice
    features: Floats
    remainder: Floats


class Stream:
    """The features of `X`, chunk by chunk. If it will be `reread`, O(m) rows of them are kept."""

    def __init__(
        self, basis: Basis, X: NDArray[Any], *, reread: bool = False, verbose: bool = False
    ) -> None:
        self.basis, self.X = basis, X
        self._verbose = verbose
        self._kept: dict[int, Chunk] = {}
        self._n_kept_rows = _kept_rows(len(basis)) if reread else 0

    def __iter__(self) -> Iterator[Chunk]:
        n_rows = len(self.X)
        slices = gen_batches(n_rows, _chunk_rows(len(self.basis)))
        for rows in with_row_bar(slices, "Inducing features", n_rows, verbose=self._verbose):
            chunk = self._kept.get(rows.start) or Chunk(rows, *self.basis.expand(self.X[rows]))
            if rows.stop <= self._n_kept_rows:
                self._kept[rows.start] = chunk
            yield chunk

    def mean_remainder(self) -> float:
        """Return the prior variance that the inducing points leave unexplained."""
        return sum(float(chunk.remainder.sum()) for chunk in self) / len(self.X)


def _prior_variance(kernel: Kernel, X: NDArray[Any], threads: int) -> Floats:
    return prior_variances(kernel._bind(X, threads)(None), threads)


def _chunk_rows(n_points: int) -> int:
    # No fewer than m, since each chunk reads whole m × m matrices.
    return max(min(_CHUNK_ENTRIES // n_points, _MOST_CHUNK_ROWS), n_points)


def _kept_rows(n_points: int) -> int:
    return min(max(_KEPT_ROWS_PER_POINT * n_points, 32_000), _MOST_KEPT_ENTRIES // n_points)

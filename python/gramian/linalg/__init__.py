"""The Cholesky factorisation on which the Gaussian processes run, for a matrix of your own."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks.arrays import as_reals
from gramian._checks.errors import InputError
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count

__all__ = ["cholesky"]

_TILE = 192  # A tile, its mirror image and their difference fit in the cache.


def cholesky(A: ArrayLike, *, n_threads: int | None = None) -> NDArray[np.float64]:
    """Compute the lower triangular L with a positive diagonal for which ``L @ L.T`` is `A`.

    Parameters
    ----------
    A : array-like of shape (n, n)
        Real, symmetric and positive definite. It is not changed. The factor is that of the lower
        triangle. The upper may differ from it by rounding, up to ``sqrt(eps * A[i, i] * A[j, j])``
        with the machine epsilon of A's type.
    n_threads : int, optional
        By default, every available CPU. The result is the same for any number.

    Returns
    -------
    ndarray of shape (n, n)
        In float64, with zeros above the diagonal.

    Raises
    ------
    numpy.linalg.LinAlgError
        If `A` is not positive definite.
    gramian.InputError
        If `A` is not a square, finite and symmetric matrix of real numbers.
    MemoryError
        If the 12 n² bytes of the factor and the result would not fit in the available memory.

    Examples
    --------
    >>> from gramian.linalg import cholesky
    >>> cholesky([[4, 2], [2, 10]])
    array([[2., 0.],
           [1., 3.]])
    """
    threads = thread_count(n_threads)
    matrix = as_reals(A, "A")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"A must be a square matrix; got shape {matrix.shape}.")
    n = len(matrix)
    if n == 0:
        return np.empty((0, 0))
    is_viewed = matrix.dtype in (np.float32, np.float64) and matrix.flags.aligned
    require_memory(
        (12 if is_viewed else 20) * n**2,
        f"The Cholesky factor of a {n:,} x {n:,} matrix",
        "Use a smaller matrix, or factorise in place with scipy.linalg.lapack.dpotrf.",
    )
    values = matrix if is_viewed else matrix.astype(np.float64)
    _check_finite_and_symmetric(values)
    try:
        factor = _core.Cholesky(_core.stored_gram(values.T), np.zeros(n), threads=threads)
    except _core.NotPositiveDefiniteError as error:
        size = error.args[1] + 1
        raise np.linalg.LinAlgError(
            f"A is not positive definite: its leading {size} x {size} block is singular or "
            "indefinite. If only rounding is the cause, add a small number to the diagonal."
        ) from None
    return factor.lower(threads=threads)


def _check_finite_and_symmetric(A: NDArray[Any]) -> None:
    """Compare each tile with its mirror image. A difference reveals NaN and infinity as well."""
    slack = np.finfo(A.dtype).eps ** 0.25 * np.sqrt(np.abs(A.diagonal()))
    tiles = [slice(start, start + _TILE) for start in range(0, len(A), _TILE)]
    with np.errstate(invalid="ignore", over="ignore"):
        for columns, rows in itertools.combinations_with_replacement(tiles, 2):
            differences = A[rows, columns] - A[columns, rows].T
            if not differences.any():
                continue
            is_close = np.abs(differences) <= np.outer(slack[rows], slack[columns])
            if not is_close.all():
                row, column = np.argwhere(~is_close)[0]
                raise InputError(_explain_entry(A, rows.start + row, columns.start + column))


def _explain_entry(A: NDArray[Any], row: int, column: int) -> str:
    for i, j in itertools.product((row, column), repeat=2):
        if not np.isfinite(A[i, j]):
            return f"A must be finite, but A[{i}, {j}] is {A[i, j]}."
    return (
        f"A must be symmetric, but A[{row}, {column}] is {A[row, column]} and A[{column}, {row}] "
        f"is {A[column, row]}. For its symmetric part, pass (A + A.T) / 2."
    )

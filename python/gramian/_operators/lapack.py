"""LAPACK's cubic routines, called so that Ctrl-C ends the wait for them.

LAPACK can't be stopped, so a large job runs on a thread of its own. After Ctrl-C it finishes there,
and its result is dropped. These are NumPy's wrappers, because SciPy's keep the GIL.

Its rounding depends on the number of BLAS's threads. So it gets only one, unless the matrix is a
whole kernel matrix, and so large that the others would be missed.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from gramian._runtime.blas import one_blas_thread
from gramian._runtime.types import Floats
from gramian._runtime.workers import run_on_threads

_Result = TypeVar("_Result")

_QUICK_ROWS = 500  # which take well under a second


def eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """Decompose a symmetric matrix, given by its lower triangle, in four times its memory."""
    return _interruptibly(np.linalg.eigh, matrix)


@one_blas_thread()
def projected_eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """Do the same, always on one thread, for the projection of a far larger matrix."""
    return eigenpairs(matrix)


def eigenvalues(matrix: Floats) -> Floats:
    """Return a symmetric matrix's eigenvalues, in ascending order."""
    return np.asarray(_interruptibly(np.linalg.eigvalsh, matrix), np.float64)


def least_squares(matrix: Floats, targets: Floats) -> Floats:
    """Return the shortest solution. Singular values below n ε times the largest count as 0."""
    solutions = _interruptibly(lambda A: np.linalg.lstsq(A, targets, rcond=None)[0], matrix)
    return np.asarray(solutions, np.float64)


def _interruptibly(routine: Callable[[Any], _Result], matrix: Floats) -> _Result:
    if not np.isfinite(matrix).all():
        raise ValueError("The kernel matrix overflows. Scale the features or the kernel down.")
    if len(matrix) <= _QUICK_ROWS:
        with one_blas_thread():
            return routine(matrix)
    if threading.current_thread() is not threading.main_thread():
        return routine(matrix)
    return run_on_threads([lambda: routine(matrix)], 1)[0]

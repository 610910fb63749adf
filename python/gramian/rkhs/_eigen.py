"""The leading eigenpairs of a kernel matrix K, or of the centred HKH with H = I − 11ᵀ/n."""

from __future__ import annotations

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from gramian._pivoting import Floats
from gramian._progress import gap_bar
from gramian.rkhs._kernel_matrix import KernelMatrix
from gramian.rkhs._lanczos import basis_size, lanczos

_DEFAULT_TOL = 1e-8
_DEFAULT_MAX_ITER = 300
_FEW_ROWS = 500
_EPSILON = float(np.finfo(np.float64).eps)
# scikit-learn's limits, as shares of the largest eigenvalue.
_ZERO, _NEGATIVE = 1e-12, 1e-5
# Entries this close to a vector's largest tie with it, as they do on symmetric data.
_TIE = 1e-5


class Spectrum(NamedTuple):
    """Falling eigenvalues, which are 0 where they are rounding, and a unit column for each."""

    values: Floats
    vectors: Floats
    n_iter: int


def leading_eigenpairs(
    matrix: KernelMatrix,
    count: int,
    *,
    centred: bool,
    solver: str = "auto",
    tol: float = 0.0,
    max_iter: int | None = None,
    random: np.random.RandomState | None = None,
    verbose: bool = False,
) -> Spectrum:
    """Return the `count` largest. A `solver` other than "auto" or "dense" asks for iteration."""
    n_rows, noise = matrix.size, _rounding(matrix)
    is_roomy = 2 * basis_size(count) <= n_rows
    if solver == "dense" or not is_roomy or (solver == "auto" and n_rows <= _FEW_ROWS):
        values, vectors, n_iter = _decompose(matrix, count, centred)
    else:
        tol, max_iter = tol or _DEFAULT_TOL, max_iter or _DEFAULT_MAX_ITER
        with gap_bar("Eigenvectors", tol, verbose=verbose) as progress:
            steps = lanczos(matrix, count, centred, tol, noise, random or np.random.RandomState(0))
            for n_iter, step in enumerate(steps, start=1):
                values, vectors, residual = step
                if progress:
                    progress(min(max(math.log(residual + tol) / math.log(tol / 2), 0), 1), residual)
                if n_iter == max_iter:
                    break
        if residual > tol:
            warnings.warn(
                f"The eigenvectors have a relative residual of {residual:.2g} after {n_iter} "
                f"iterations, above {tol:g}. Raise max_iter or tol, or widen the kernel. If it is "
                "your own, test its symmetry with gramian.rkhs.check_mercer.",
                ConvergenceWarning,
                stacklevel=4,
            )
        vectors = vectors.T
    if values[-1] < -max(_NEGATIVE * values[0], noise):
        raise ValueError(
            f"The kernel matrix has significant negative eigenvalues ({values[-1]:.3g}, against a "
            f"largest of {values[0]:.3g}), so the kernel is not positive semi-definite. Ask for at "
            f"most {np.count_nonzero(values > noise)} components, or use another kernel."
        )
    values = np.where(values > max(_ZERO * values[0], noise), values, 0.0)
    return Spectrum(values, _with_stable_signs(vectors), n_iter)


def _rounding(matrix: KernelMatrix) -> float:
    """Estimate how far the rounding of the entries, and of sums of them, moves an eigenvalue."""
    share = 8 * _EPSILON
    if isinstance(matrix.kernel, str) and matrix.X.dtype == np.float32:
        share += float(np.finfo(np.float32).eps) / math.sqrt(matrix.size)
    return float(np.sum(share * np.abs(matrix.diagonal())))


def _decompose(matrix: KernelMatrix, count: int, centred: bool) -> Spectrum:
    values = matrix.dense(
        4,
        "A full eigendecomposition",
        "Ask for few components, which are found without the matrix.",
    )
    if centred:
        values -= values.mean(axis=1, keepdims=True)
        values -= values.mean(axis=0)
    # LAPACK's routines for a subset can return too few of a repeated eigenvalue.
    eigenvalues, vectors = linalg.eigh(values.T, overwrite_a=True, driver="evd")
    return Spectrum(eigenvalues[::-1][:count], vectors[:, ::-1][:, :count], 1)


def _with_stable_signs(vectors: Floats) -> Floats:
    """Make each column's largest entry positive, or the first of several that tie."""
    sizes = np.abs(vectors)
    leaders = (sizes >= (1 - _TIE) * sizes.max(axis=0)).argmax(axis=0)
    return np.ascontiguousarray(vectors * np.sign(vectors[leaders, np.arange(len(leaders))]))

"""The leading eigenpairs of a kernel matrix K, or of the centred HKH with H = I − 11ᵀ/n."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import warn
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.lanczos import Rounding, basis_size, lanczos
from gramian._operators.lapack import eigenpairs
from gramian._runtime.progress import gap_bar
from gramian._runtime.types import Floats

_DEFAULT_TOL = 1e-8
_DEFAULT_MAX_ITER = 300
_FEW_ROWS, _AFFORDABLE_ROWS = 500, 5000  # for a full decomposition
_PATIENCE = 60  # the iterations after which an affordable one is used instead
_USUAL_PRODUCTS = 6
_EPSILON = float(np.finfo(np.float64).eps)
# scikit-learn's limits, as shares of the largest eigenvalue.
_ZERO, _NEGATIVE = 1e-12, 1e-5
# Entries this close to a vector's largest tie with it, as they do on symmetric data.
_TIE = 1e-5


class Spectrum(NamedTuple):
    """Falling eigenvalues, which are 0 where they are rounding, and a unit column for each."""

    values: Floats
    vectors: Floats
    row_means: Floats  # of K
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
    n_rows, spectrum = matrix.size, None
    is_roomy = 2 * basis_size(count) <= n_rows
    if is_roomy and solver != "dense" and (solver != "auto" or n_rows > _FEW_ROWS):
        # Crowded eigenvalues slow the iteration down, and not a full decomposition.
        may_give_up = solver == "auto" and max_iter is None and n_rows <= _AFFORDABLE_ROWS
        limit = max_iter or (_PATIENCE if may_give_up else _DEFAULT_MAX_ITER)
        matrix, tol = matrix.prepared_for(_USUAL_PRODUCTS, count), tol or _DEFAULT_TOL
        rounding, random = _rounding(matrix, matrix.diagonal()), random or np.random.RandomState(0)
        with gap_bar("Eigenvectors", tol, verbose=verbose) as progress:
            values, vectors, residual, n_iter = lanczos(
                matrix, count, centred, tol, rounding, random, max_iter=limit, progress=progress
            )
        if residual <= tol or not may_give_up:
            _warn_unless_converged(residual, tol, n_iter)
            row_means = matrix.times(np.full((1, n_rows), 1 / n_rows))[0]
            spectrum = Spectrum(values, vectors.T, row_means, n_iter)
    if spectrum is None:
        spectrum, rounding = _decompose(matrix, count, centred)
    values, noise = spectrum.values, rounding.of_entries
    if values[-1] < -max(_NEGATIVE * values[0], noise):
        raise ValueError(
            f"The kernel matrix has significant negative eigenvalues ({values[-1]:.3g}, against a "
            f"largest of {values[0]:.3g}), so the kernel is not positive semi-definite. Ask for at "
            f"most {np.count_nonzero(values > noise)} components, or use another kernel."
        )
    values = np.where(values > max(_ZERO * values[0], noise), values, 0.0)
    return spectrum._replace(values=values, vectors=_with_stable_signs(spectrum.vectors))


def _warn_unless_converged(residual: float, tol: float, n_iter: int) -> None:
    if residual > tol:
        warn(
            ConvergenceWarning,
            f"The eigenvectors have a relative residual of {residual:.2g} after {n_iter} "
            f"iterations, above {tol:g}. Raise max_iter or tol, or widen the kernel. If it is "
            "your own, test its symmetry with gramian.rkhs.check_mercer.",
        )


def _rounding(matrix: KernelMatrix, diagonal: Floats) -> Rounding:
    of_products = float(np.sum(8 * _EPSILON * np.abs(diagonal)))
    if not isinstance(matrix.kernel, str) or matrix.X.dtype != np.float32:
        return Rounding(of_products, of_products)
    # Independent errors add up to a norm of about √n times one of them.
    error = float(np.finfo(np.float32).eps) * float(np.abs(diagonal).mean())
    return Rounding(of_products, of_products + math.sqrt(matrix.size) * error)


def _decompose(matrix: KernelMatrix, count: int, centred: bool) -> tuple[Spectrum, Rounding]:
    """Return the spectrum from LAPACK, and its rounding."""
    K = matrix.dense(
        5,
        "A full eigendecomposition",
        "Ask for few components, which are found without the matrix.",
    )
    row_means, rounding = K.mean(axis=1), _rounding(matrix, np.diagonal(K))
    if centred:
        K -= row_means[:, np.newaxis]
        K -= K.mean(axis=0)
    # LAPACK's routines for a subset can return too few of a repeated eigenvalue.
    values, vectors = eigenpairs(K.T)
    return Spectrum(values[::-1][:count], vectors[:, ::-1][:, :count], row_means, 1), rounding


def _with_stable_signs(vectors: Floats) -> Floats:
    """Make each column's largest entry positive, or the first of several that tie."""
    sizes = np.abs(vectors)
    leaders = (sizes >= (1 - _TIE) * sizes.max(axis=0)).argmax(axis=0)
    return np.ascontiguousarray(vectors * np.sign(vectors[leaders, np.arange(len(leaders))]))

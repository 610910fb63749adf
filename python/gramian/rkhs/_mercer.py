"""Mercer's condition, and Mercer's expansion, on a set of points."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from gramian._checks import rules
from gramian._checks.arrays import check_points
from gramian._checks.points import count_samples, is_sparse
from gramian._operators.callables import KERNEL_OR_FUNCTION, KernelFunction, check_samples, take
from gramian._operators.eigen import leading_eigenpairs
from gramian._operators.expansion import Expansion
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.lapack import eigenvalues
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.migrations import VERSION, check_version
from gramian._state.records import Fields
from gramian.kernels import Kernel
from gramian.rkhs._function import Functions, functions
from gramian.rkhs._pairwise_kernels import matrix_function

# The error that an entry may have, as a share of the largest. A float64 one comes from a chain of
# operations, and a float32 one is allowed few, or real faults would pass.
_FLOAT64_ERROR = 256 * float(np.finfo(np.float64).eps)
_FLOAT32_ERROR = 4 * float(np.finfo(np.float32).eps)
_COPIES = 3
_INVERSE_ITERATIONS = 8


@public("gramian.rkhs")
@dataclasses.dataclass(frozen=True, eq=False)
class MercerCheck:
    """The result of `check_mercer`. It is true if the kernel passed.

    Attributes
    ----------
    is_symmetric : bool
        Whether K equals its transpose, to rounding.
    is_positive_semidefinite : bool
        Whether `min_eigenvalue` is at least ``-tolerance``.
    min_eigenvalue : float
        The smallest eigenvalue of (K + Kᵀ)/2, which is the least zᵀKz of any unit vector.
    tolerance : float
        How far rounding may have moved it: n times the error allowed in an entry.
    asymmetry : float
        The largest ``|K[i, j] − K[j, i]|``.
    witness : ndarray of shape (n_samples,) or None
        If K is not positive semi-definite, a unit vector z with ``zᵀKz = min_eigenvalue < 0``.
    """

    is_symmetric: bool
    is_positive_semidefinite: bool
    min_eigenvalue: float
    tolerance: float
    asymmetry: float
    witness: Floats | None = dataclasses.field(repr=False)

    def __bool__(self) -> bool:
        return self.is_symmetric and self.is_positive_semidefinite

    def __getstate__(self) -> Fields:
        return {"version": VERSION} | vars(self)

    def __setstate__(self, state: Fields) -> None:
        check_version(state.pop("version", 1))
        vars(self).update(state)


@public("gramian.rkhs")
class MercerExpansion(NamedTuple):
    """The result of `mercer_expansion`: ``k(x, y) ≈ Σ λᵢ eᵢ(x) eᵢ(y)``.

    Attributes
    ----------
    eigenvalues : ndarray of shape (n_terms,)
        The λᵢ, which are positive and falling.
    eigenfunctions : tuple of Function
        The eᵢ. The tuple can be called too, and gives an array with a column for each.
    """

    eigenvalues: Floats
    eigenfunctions: Functions


def check_mercer(kernel: Kernel | KernelFunction | ArrayLike, X: Any = None) -> MercerCheck:
    """Test whether a kernel is symmetric and positive semi-definite on some points.

    A failure proves that the kernel is no inner product of features. A pass speaks only for these
    points. It takes O(n³) operations.

    Parameters
    ----------
    kernel : Kernel, callable or array-like of shape (n_samples, n_samples)
        A kernel object, a function of two samples or of two sets of them, or the matrix itself.
    X : array-like or sparse matrix of shape (n_samples, n_features), optional
        The points. A matrix doesn't need them.

    Returns
    -------
    MercerCheck

    Examples
    --------
    >>> from gramian.kernels import RBF, Sigmoid
    >>> from gramian.rkhs import check_mercer
    >>> X = [[1.0], [2.0]]
    >>> bool(check_mercer(RBF(), X))
    True
    >>> check = check_mercer(Sigmoid(), X)
    >>> bool(check), bool(check.witness @ Sigmoid()(X) @ check.witness < 0)
    (False, True)
    """
    is_matrix = not (callable(kernel) or isinstance(kernel, str))
    matrix = _given_matrix(kernel, X) if is_matrix else _kernel_matrix(kernel, X)
    K = matrix.dense(_COPIES, "Mercer's test", "Test a subset of the rows.")
    entry_error = _entry_error(matrix) * max(float(K.max()), -float(K.min()))
    K /= 2
    asymmetry = 2 * float((K - K.T).max())
    K = K + K.T
    # By Weyl's inequality, errors E move an eigenvalue by at most ‖E‖ ≤ n max|Eᵢⱼ|.
    smallest, tolerance = float(eigenvalues(K)[0]), len(K) * entry_error
    return MercerCheck(
        is_symmetric=asymmetry <= 2 * entry_error,
        is_positive_semidefinite=smallest >= -tolerance,
        min_eigenvalue=smallest,
        tolerance=tolerance,
        asymmetry=asymmetry,
        witness=None if smallest >= -tolerance else _witness(K, smallest, matrix.threads),
    )


def mercer_expansion(kernel: Kernel | KernelFunction, X: Any, n_terms: int) -> MercerExpansion:
    """Find a kernel's leading eigenvalues and eigenfunctions, under the distribution of `X`.

    They solve ``(1/n) Σⱼ k(x, xⱼ) e(xⱼ) = λ e(x)``, which also defines e away from the points
    (Nyström's method). Their mean squares over `X` are 1, and they are orthogonal both there and in
    the Hilbert space, so ``f = Σ fᵢ eᵢ`` has ``‖f‖² = Σ fᵢ²/λᵢ``.

    Parameters
    ----------
    kernel : Kernel or callable
        A symmetric, positive semi-definite kernel, as `check_mercer` takes it.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        A sample from the measure.
    n_terms : int
        The number of terms. There are fewer if the other eigenvalues are 0 to rounding. A few terms
        take memory in proportion to the rows.

    Returns
    -------
    MercerExpansion

    Examples
    --------
    >>> from gramian.kernels import Linear
    >>> from gramian.rkhs import mercer_expansion
    >>> X = [[2, 0], [-2, 0], [0, 1], [0, -1]]
    >>> eigenvalues, eigenfunctions = mercer_expansion(Linear(), X, 2)
    >>> eigenvalues.round(6), eigenfunctions[0]([[1, 5]]).round(4)
    (array([2. , 0.5]), array([0.7071]))
    """
    rules.integer(1).check("n_terms", n_terms)
    matrix = _kernel_matrix(kernel, X)
    count = min(int(n_terms), matrix.size)
    values, vectors, *_ = leading_eigenpairs(matrix, count, centred=False)
    if not values.any():
        raise ValueError("The kernel is 0 on these points, so its expansion has no terms.")
    coefficients = math.sqrt(matrix.size) * vectors[:, values > 0] / values[values > 0]
    eigenfunctions = functions(Expansion(matrix.kernel, matrix.X, coefficients.T), as_tuple=True)
    return MercerExpansion(values[values > 0] / matrix.size, cast("Functions", eigenfunctions))


def _witness(K: Floats, smallest: float, threads: int) -> Floats:
    """Find the eigenvector of the `smallest` eigenvalue by inverse iteration. K is overwritten."""
    n_rows, unit = len(K), max(float(K.max()), -float(K.min()))
    K /= unit
    # Just enough that rounding leaves the matrix positive definite.
    shift = np.full(n_rows, n_rows * _FLOAT64_ERROR / 4 - (1 + 1e-8) * smallest / unit)
    factor = _core.Cholesky(_core.stored_gram(K), shift, threads=threads)
    vector = np.random.default_rng(0).standard_normal(n_rows)
    for _ in range(_INVERSE_ITERATIONS):
        vector = factor.solve(_core.stored_gram(vector[:, np.newaxis]), threads=threads)[0]
        vector /= np.linalg.norm(vector)
    return vector


def _kernel_matrix(kernel: Any, X: Any) -> KernelMatrix:
    KERNEL_OR_FUNCTION.check("kernel", kernel)
    if X is None:
        raise ValueError("X is needed, unless the kernel is given as a matrix. Pass some points.")
    if isinstance(kernel, Kernel):
        return KernelMatrix(kernel, check_points(kernel._encoded(X), "X"), thread_count())
    X = check_samples(X)
    return KernelMatrix(matrix_function(kernel, X), X, thread_count())


def _given_matrix(values: Any, X: Any) -> KernelMatrix:
    K: Any = check_points(values, "kernel")
    n_rows = K.shape[0] if X is None else count_samples(X)
    if K.shape != (n_rows, n_rows):
        raise ValueError(f"The kernel matrix must have shape {n_rows, n_rows}; got {K.shape}.")
    if is_sparse(K):
        require_memory(8 * n_rows**2, f"Mercer's test on {n_rows:,} rows", "Test a subset of them.")
        K = K.toarray()
    return KernelMatrix("precomputed", K, thread_count())


def _entry_error(matrix: KernelMatrix) -> float:
    values = matrix.X
    if callable(matrix.kernel):
        sample = take(matrix.X, slice(2))
        values = matrix.kernel(sample, sample)
    return _FLOAT32_ERROR if getattr(values, "dtype", None) == np.float32 else _FLOAT64_ERROR

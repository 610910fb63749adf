"""Finite combinations of a kernel's sections, which is what every fitted model predicts with."""

from __future__ import annotations

import copy
import math
from numbers import Real
from typing import Any, SupportsIndex, overload

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from gramian._checks.arrays import check_points
from gramian._checks.frames import as_tabular, read_numbers
from gramian._checks.points import count_samples, is_sparse
from gramian._operators.callables import KernelFunction, check_samples
from gramian._operators.kernel_matrix import KernelMatrix, check_kernel
from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.kernels import Kernel

# A squared norm may fall this far below 0, as a share of its bound, by a kernel's rounding alone.
_ROUNDING = 1e-7
# The way from a gamma to a length scale may change a kernel's parameter by this share.
_PARAMETER_ROUNDING = 1e-15


class Function:
    """The function ``f = Σ coefficients[i] k(centres[i], ·)``, in the Hilbert space of a kernel.

    It is immutable. Functions of one kernel can be added and subtracted, and multiplied or divided
    by a number. The inner product is ``⟨f, g⟩ = ΣΣ aᵢ bⱼ k(xᵢ, yⱼ)``, so ``⟨f, k(x, ·)⟩ = f(x)``.

    Parameters
    ----------
    kernel : Kernel or callable
        A kernel object, or a function ``k(A, B)`` that returns the Gram matrix.
    centres : array-like or sparse matrix of shape (n_centres, n_features)
        They are copied. With a callable, any samples that it takes.
    coefficients : array-like of shape (n_centres,)

    Examples
    --------
    >>> from gramian.kernels import Linear
    >>> from gramian.rkhs import Function
    >>> f = Function(Linear(), [[1, 0], [0, 1]], [3, 4])
    >>> f([[1, 1]]), f.norm()
    (array([7.]), 5.0)
    >>> (2 * f).inner(Function(Linear(), [[1, 1]], [1]))
    14.0
    """

    # Without this, ``array * function`` would be an array of functions.
    __array_ufunc__ = None

    def __init__(
        self, kernel: Kernel | KernelFunction, centres: Any, coefficients: ArrayLike
    ) -> None:
        self._kernel = check_kernel(kernel)
        self._centres = _own_centres(kernel, centres)
        self._coefficients = _own_coefficients(coefficients, count_samples(self._centres))

    @property
    def kernel(self) -> Kernel | KernelFunction:
        """The kernel k."""
        return self._kernel

    @property
    def centres(self) -> Any:
        """The points xᵢ, one per row."""
        return self._centres

    @property
    def coefficients(self) -> Floats:
        """The numbers aᵢ."""
        return self._coefficients

    def __call__(self, X: Any) -> Floats:
        """Evaluate the function, without storing a Gram matrix.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._combine(X, self._coefficients[np.newaxis])[:, 0]

    def inner(self, other: Function) -> float:
        """Return the inner product ``⟨f, g⟩ = ΣΣ aᵢ bⱼ k(xᵢ, yⱼ)``.

        Parameters
        ----------
        other : Function
            A function of the same kernel.

        Returns
        -------
        float
        """
        if not isinstance(other, Function):
            raise TypeError(
                f"An inner product needs another Function; got {type(other).__name__}. "
                "For k(x, ·), pass Function(kernel, [x], [1])."
            )
        self._check_same_space(other)
        if not len(other._coefficients):
            return 0.0
        product = float(np.einsum("i,i", other._coefficients, self(other._centres)))
        if not math.isfinite(product):
            raise ValueError("The inner product overflows. Scale the functions down.")
        return product

    def norm(self) -> float:
        """Return ``‖f‖ = √⟨f, f⟩``, which bounds f: ``|f(x)| ≤ ‖f‖ √k(x, x)``.

        Returns
        -------
        float

        Raises
        ------
        ValueError
            If ⟨f, f⟩ is negative, which shows that the kernel is not positive semi-definite.
        """
        square = self.inner(self)
        if square < 0:
            threads = thread_count()
            gram = KernelMatrix(self._kernel, self._centres, threads).gram
            lengths = np.sqrt(np.abs(_core.diagonal(gram, threads=threads)))
            if -square > _ROUNDING * np.sum(np.abs(self._coefficients) * lengths) ** 2:
                raise ValueError(
                    f"⟨f, f⟩ is {square:.3g}, so the kernel is not positive semi-definite on the "
                    "centres and gives no norm. Test a kernel with check_mercer."
                )
        return math.sqrt(max(square, 0.0))

    def __add__(self, other: Function) -> Function:
        if not isinstance(other, Function):
            return NotImplemented
        self._check_same_space(other)
        if _are_equal(self._centres, other._centres):  # so that a small difference keeps its digits
            return self._with(self._coefficients + other._coefficients)
        coefficients = np.concatenate([self._coefficients, other._coefficients])
        return Function(self._kernel, _stack(self._centres, other._centres), coefficients)

    def __radd__(self, other: int) -> Function:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # sum's start

    def __sub__(self, other: Function) -> Function:
        return self + -other if isinstance(other, Function) else NotImplemented

    def __neg__(self) -> Function:
        return self._with(-self._coefficients)

    def __mul__(self, factor: float) -> Function:
        if not isinstance(factor, Real):
            return NotImplemented
        return self._with(float(factor) * self._coefficients)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Function:
        if not isinstance(divisor, Real):
            return NotImplemented
        return self * (1 / float(divisor))

    def __repr__(self) -> str:
        return f"<Function of {self._kernel} with {len(self._coefficients):,} centres>"

    def _with(self, coefficients: ArrayLike) -> Function:
        """Return another function on these very centres."""
        twin = copy.copy(self)
        twin._coefficients = _own_coefficients(coefficients, len(self._coefficients))
        return twin

    def _combine(self, X: Any, weights: Floats) -> Floats:
        """Evaluate one function on these centres for each row of `weights`."""
        if isinstance(self._kernel, Kernel):
            X = check_points(X, "X")
            self._check_width(X)
        else:
            X = check_samples(X)
        if not weights.size:
            return np.zeros((count_samples(X), len(weights)))
        return KernelMatrix(self._kernel, self._centres, thread_count()).combine_at(X, weights)

    def _check_width(self, X: Any) -> None:
        if X.shape[1] != self._centres.shape[1]:
            raise ValueError(
                f"The function takes points of {self._centres.shape[1]} features; got {X.shape[1]}."
            )

    def _check_same_space(self, other: Function) -> None:
        if not _are_alike(self._kernel, other._kernel):
            raise ValueError(
                f"The functions lie in different spaces: their kernels are {self._kernel!r} and "
                f"{other._kernel!r}. Use one kernel for both, with a number for any gamma."
            )
        if isinstance(self._kernel, Kernel):
            self._check_width(other._centres)


class Functions(tuple[Function, ...]):
    """A tuple of functions, which can be called too, and then gives a column for each."""

    __slots__ = ()

    @overload
    def __getitem__(self, index: SupportsIndex) -> Function: ...
    @overload
    def __getitem__(self, index: slice) -> Functions: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Function | Functions:
        part = super().__getitem__(index)
        return part if isinstance(part, Function) else Functions(part)

    def __call__(self, X: Any) -> Floats:
        """Evaluate every function on the rows of `X`."""
        if not self:
            return np.empty((count_samples(X), 0))
        if all(f.centres is self[0].centres for f in self):
            return self[0]._combine(X, np.array([f.coefficients for f in self]))
        return np.column_stack([f(X) for f in self])


def functions(
    kernel: Kernel | KernelFunction, centres: Any, coefficients: Floats
) -> Function | Functions:
    """Return the function of a vector of coefficients, or one for each column of a matrix."""
    if coefficients.ndim == 1:
        return Function(kernel, centres, coefficients)
    return Functions(map(Function(kernel, centres, coefficients[:, 0])._with, coefficients.T))


def _own_centres(kernel: Kernel | KernelFunction, centres: Any) -> Any:
    # A model may have no support vector, and its function is then 0.
    shape: tuple[int, ...] = getattr(centres, "shape", ())
    is_empty = len(shape) == 2 and shape[0] == 0
    if not isinstance(kernel, Kernel):
        is_empty = is_empty or (isinstance(centres, list) and not centres)
        samples = centres if is_empty else check_samples(centres)
        return samples.copy() if hasattr(samples, "copy") else samples
    points: Any = np.empty(shape) if is_empty else check_points(centres, "centres")
    points = points.astype(np.float64)
    (points.data if is_sparse(points) else points).flags.writeable = False
    return points


def _own_coefficients(coefficients: ArrayLike, n_centres: int) -> Floats:
    expected = f"coefficients must be {n_centres} finite real numbers, one for each centre"
    values = np.asarray(read_numbers(coefficients, "coefficients"))
    if values.shape != (n_centres,) or values.dtype.kind not in "biuf":
        raise ValueError(f"{expected}; got shape {values.shape} and type {values.dtype}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{expected}; got NaN or infinity.")
    owned = values.astype(np.float64)
    owned.flags.writeable = False
    return owned


def _are_alike(a: Any, b: Any) -> bool:
    """Tell whether two kernels, or two of their parameters, are equal to rounding."""
    if isinstance(a, Kernel) and type(a) is type(b):
        ours, theirs = a.get_params(deep=False), b.get_params(deep=False)
        return all(_are_alike(ours[name], theirs[name]) for name in ours)
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=_PARAMETER_ROUNDING)
    return bool(a == b)


def _are_equal(A: Any, B: Any) -> bool:
    if is_sparse(A) and is_sparse(B):
        return bool(A.shape == B.shape and (A != B).nnz == 0)
    are_arrays = isinstance(A, np.ndarray) and isinstance(B, np.ndarray)
    return A is B or (are_arrays and A.dtype != object and np.array_equal(A, B))


def _stack(A: Any, B: Any) -> Any:
    """Join two sets of samples, in the kind of container that they came in."""
    if is_sparse(A) or is_sparse(B):
        return sparse.vstack([sparse.csr_array(A), sparse.csr_array(B)], format="csr")
    first, second = as_tabular(A), as_tabular(B)
    if isinstance(first, nw.Series) and isinstance(second, nw.Series):
        parts = [each.alias("samples").to_frame() for each in (first, second)]
        return nw.concat(parts)["samples"].alias(first.name).to_native()
    if isinstance(first, nw.DataFrame) and isinstance(second, nw.DataFrame):
        return nw.concat([first, second], how="diagonal").to_native()  # matches columns by name
    return np.concatenate([A, B]) if hasattr(A, "shape") else [*A, *B]

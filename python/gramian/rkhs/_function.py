"""Finite combinations of a kernel's sections, which is what every fitted model predicts with."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real
from typing import Any, SupportsIndex, cast, overload

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from gramian._checks.arrays import check_numbers, check_points
from gramian._checks.frames import as_tabular
from gramian._checks.points import count_samples, is_sparse
from gramian._operators.callables import KERNEL_OR_FUNCTION, KernelFunction, check_samples
from gramian._operators.expansion import Expansion
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.migrations import VERSION, check_version
from gramian._state.records import Fields
from gramian._state.released_pickles.documents import function_state
from gramian.kernels import Kernel
from gramian.rkhs._pairwise_kernels import PairwiseFunction

# A squared norm may fall this far below 0, as a share of its bound, by a kernel's rounding alone.
_ROUNDING = 1e-7
# The way from a gamma to a length scale may change a kernel's parameter by this share.
_PARAMETER_ROUNDING = 1e-15


@public("gramian.rkhs")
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
        KERNEL_OR_FUNCTION.check("kernel", kernel)
        centres = _own_centres(kernel, centres)
        self._expansion = Expansion(kernel, centres, _as_weights(coefficients, centres))

    @property
    def kernel(self) -> Kernel | KernelFunction:
        """The kernel k."""
        return cast("Kernel | KernelFunction", self._expansion.kernel)

    @property
    def centres(self) -> Any:
        """The points xᵢ, one per row."""
        return self._expansion.centres

    @property
    def coefficients(self) -> Floats:
        """The numbers aᵢ."""
        return cast("Floats", self._expansion.weights[0])

    def __call__(self, X: Any) -> Floats:
        """Evaluate the function, without storing a Gram matrix.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return _evaluate(self._expansion, X)[:, 0]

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
        if not len(other.coefficients):
            return 0.0
        product = float(np.einsum("i,i", other.coefficients, self(other.centres)))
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
            lengths = np.sqrt(
                np.abs(KernelMatrix(self.kernel, self.centres, thread_count()).diagonal())
            )
            if -square > _ROUNDING * np.sum(np.abs(self.coefficients) * lengths) ** 2:
                raise ValueError(
                    f"⟨f, f⟩ is {square:.3g}, so the kernel is not positive semi-definite on the "
                    "centres and gives no norm. Test a kernel with check_mercer."
                )
        return math.sqrt(max(square, 0.0))

    def __add__(self, other: Function) -> Function:
        if not isinstance(other, Function):
            return NotImplemented
        self._check_same_space(other)
        # The sum has a known total only if both terms do.
        base = self._expansion if self._expansion.total is None else other._expansion
        if _are_equal(self.centres, other.centres):  # so that a small difference keeps its digits
            return _with(base, self.coefficients + other.coefficients)
        weights = np.hstack([self._expansion.weights, other._expansion.weights])
        both = Expansion(self.kernel, _stack(self.centres, other.centres), weights, base.total)
        return cast("Function", functions(both))

    def __radd__(self, other: int) -> Function:
        return self if isinstance(other, int) and other == 0 else NotImplemented  # sum's start

    def __sub__(self, other: Function) -> Function:
        return self + -other if isinstance(other, Function) else NotImplemented

    def __neg__(self) -> Function:
        return self * -1

    def __mul__(self, factor: float) -> Function:
        if not isinstance(factor, Real):
            return NotImplemented
        return _with(self._expansion, float(factor) * self.coefficients)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Function:
        if not isinstance(divisor, Real):
            return NotImplemented
        return self * (1 / float(divisor))

    def __repr__(self) -> str:
        return f"<Function of {self.kernel} with {len(self.coefficients):,} centres>"

    def __getstate__(self) -> Fields:
        kernel: Any = self.kernel
        if isinstance(kernel, PairwiseFunction):
            kernel = {name: getattr(kernel, name) for name in ("formula", "params", "takes_rows")}
        return {
            "version": VERSION,
            "kernel": kernel,
            "centres": self.centres,
            "coefficients": self.coefficients,
            "total": self._expansion.total,
        }

    def __setstate__(self, state: Fields) -> None:
        state = state if "version" in state else function_state(state)
        check_version(state["version"])
        kernel, centres = state["kernel"], state["centres"]
        kernel = PairwiseFunction(**kernel) if isinstance(kernel, dict) else kernel
        if isinstance(kernel, Kernel):
            _freeze(centres)  # and not copied, so that functions go on sharing them
        weights = _as_weights(state["coefficients"], centres)
        self._expansion = Expansion(kernel, centres, weights, state["total"])

    def _check_same_space(self, other: Function) -> None:
        if not _are_alike(self.kernel, other.kernel):
            raise ValueError(
                f"The functions lie in different spaces: their kernels are {self.kernel!r} and "
                f"{other.kernel!r}. Use one kernel for both, with a number for any gamma."
            )
        if isinstance(self.kernel, Kernel):
            _check_width(self.centres, other.centres)


@public("gramian.rkhs")
class Functions(tuple[Function, ...]):
    """A tuple of functions, which can be called too, and then gives a column for each.

    A model's `function_` is one, if it has several targets or pairs of classes. So is a slice.
    """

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
        first = self[0]._expansion
        if all(f.centres is first.centres and f._expansion.total == first.total for f in self):
            return _evaluate(replace(first, weights=np.array([f.coefficients for f in self])), X)
        return np.column_stack([f(X) for f in self])


def functions(expansion: Expansion, *, as_tuple: bool = False) -> Function | Functions:
    """Return the functions of an expansion, on a copy of its centres. One alone is in no tuple."""
    centres = _own_centres(expansion.kernel, expansion.centres)
    # A total of 1 serves only distances, and would not survive scaling.
    own = replace(expansion, centres=centres, total=0 if expansion.total == 0 else None, cache={})
    several = Functions(_with(own, coefficients) for coefficients in expansion.weights)
    return several if as_tuple or len(several) != 1 else several[0]


def _with(expansion: Expansion, coefficients: ArrayLike) -> Function:
    """Return the function of these coefficients, on the very centres of a function's expansion."""
    function = object.__new__(Function)
    function._expansion = replace(expansion, weights=_as_weights(coefficients, expansion.centres))
    return function


def _evaluate(expansion: Expansion, X: Any) -> Floats:
    if isinstance(expansion.kernel, Kernel):
        X = check_points(expansion.kernel._encoded(X), "X")
        _check_width(expansion.centres, X)
    else:
        X = check_samples(X)
    if not expansion.weights.size:
        return np.zeros((count_samples(X), len(expansion.weights)))
    return expansion(X, thread_count())


def _check_width(centres: Any, X: Any) -> None:
    if X.shape[1] != centres.shape[1]:
        raise ValueError(
            f"The function takes points of {centres.shape[1]} features; got {X.shape[1]}."
        )


def _own_centres(kernel: object, centres: Any) -> Any:
    # A model may have no support vector, and its function is then 0.
    shape: tuple[int, ...] = getattr(centres, "shape", ())
    is_empty = len(shape) == 2 and shape[0] == 0
    if not isinstance(kernel, Kernel):
        is_empty = is_empty or (isinstance(centres, list) and not centres)
        samples = centres if is_empty else check_samples(centres)
        return samples.copy() if hasattr(samples, "copy") else samples
    points: Any = np.empty(shape) if is_empty else check_points(kernel._encoded(centres), "centres")
    return _freeze(points.astype(np.float64))


def _as_weights(coefficients: ArrayLike, centres: Any) -> Floats:
    """Return a checked copy, as the one row of an expansion's weights."""
    values = check_numbers(coefficients, "coefficients", count_samples(centres), each="centre")
    return cast("Floats", _freeze(values.copy())[np.newaxis])


def _freeze(values: Any) -> Any:
    (values.data if is_sparse(values) else values).flags.writeable = False
    return values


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

"""Sums and products of kernels, and the constant kernel that a scalar factor stands for."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator

from gramian._checks.points import Matrix
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._base import BoundKernel, Centring, Kernel
from gramian.kernels._elementary import ElementaryKernel


@dataclasses.dataclass(frozen=True, repr=False)
class Constant(ElementaryKernel):
    """The constant kernel, ``k(x, y) = value``.

    As a factor it sets another kernel's amplitude, at no cost: ``2 * k`` is ``Constant(2) * k``.
    As a term it adds an offset.

    Parameters
    ----------
    value : float, default=1.0
        Positive. It is a variance, not a standard deviation.
    active_dims : sequence of int, optional
        Has no effect, as this kernel reads no column.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Constant, Linear
    >>> (Linear() + Constant(10))([[1, 2]], [[3, 4]])
    array([[21.]])
    """

    value: float = 1.0

    _hyperparameters = ("value",)

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        del threads  # There is nothing to pack.
        value, n_rows = amplitude * self.value, X.shape[0]
        return lambda Y: _core.constant_gram(value, n_rows, n_rows if Y is None else Y.shape[0])

    def _packed_copies(self) -> int:
        return 0


@dataclasses.dataclass(frozen=True, repr=False)
class _Pair(Kernel):
    k1: Kernel
    k2: Kernel

    def __post_init__(self) -> None:
        for name, part in self.get_params(deep=False).items():
            if not isinstance(part, Kernel):
                raise ValueError(
                    f"{name} must be a kernel from gramian.kernels; got {part!r}. "
                    "For a number, use Constant(value)."
                )


@dataclasses.dataclass(frozen=True, repr=False)
class Sum(_Pair):
    """The kernel ``k1 + k2``."""

    def __repr__(self) -> str:
        return f"{self.k1!r} + {_bracket(self.k2, Sum)}"

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        terms = [term._bind(X, threads, amplitude) for term in (self.k1, self.k2)]
        return _join(_core.sum_gram, terms)

    def _centre(self, X: Matrix, weights: Floats | None = None) -> Centring:
        a, b = self.k1._centre(X, weights), self.k2._centre(X, weights)
        return Centring(Sum(a.kernel, b.kernel), a.tilts + b.tilts, a.height + b.height)


@dataclasses.dataclass(frozen=True, repr=False)
class Product(_Pair):
    """The kernel ``k1 * k2``."""

    def __repr__(self) -> str:
        return f"{_bracket(self.k1, Sum)} * {_bracket(self.k2, _Pair)}"

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        # Constants become another factor's amplitude, so that a scaled kernel is no product to the
        # core, and keeps the fused path and tile skipping.
        factors = list(self._factors())
        amplitude *= math.prod(k.value for k in factors if isinstance(k, Constant))
        if math.isinf(amplitude):
            raise ValueError(f"The constant factors of {self!r} overflow. Use smaller ones.")
        first, *rest = [k for k in factors if not isinstance(k, Constant)] or [Constant()]
        bound = [first._bind(X, threads, amplitude), *(k._bind(X, threads) for k in rest)]
        return _join(_core.product_gram, bound)

    def _centre(self, X: Matrix, weights: Floats | None = None) -> Centring:
        factors = list(self._factors())
        varying = [k for k in factors if not isinstance(k, Constant)]
        if len(varying) != 1 or not (centring := varying[0]._centre(X, weights)).height:
            return Centring(self)
        amplitude = math.prod(k.value for k in factors if isinstance(k, Constant))
        kernel, tilts, height = centring
        return Centring(amplitude * kernel, amplitude * tilts, amplitude * height)

    def _factors(self) -> Iterator[Kernel]:
        for part in (self.k1, self.k2):
            yield from part._factors() if isinstance(part, Product) else [part]


def multiply(left: Kernel | float, right: Kernel | float) -> Kernel:
    """Return the product of two kernels, a number standing for a constant kernel."""
    return Product(*(k if isinstance(k, Kernel) else Constant(k) for k in (left, right)))


def _join(
    operation: Callable[[_core.Gram, _core.Gram], _core.Gram], parts: list[BoundKernel]
) -> BoundKernel:
    return lambda Y: functools.reduce(operation, [part(Y) for part in parts])


def _bracket(kernel: Kernel, needs_brackets: type) -> str:
    return f"({kernel!r})" if isinstance(kernel, needs_brackets) else repr(kernel)

"""The kernels that are not sums or products: their shared options, and their way to the core."""

import abc
import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import Matrix, as_points
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._base import BoundKernel, Kernel
from gramian.kernels._parameters import check_kernel_parameters, check_scale_counts


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class ElementaryKernel(Kernel):
    """A kernel with a formula of its own. Subclasses declare its parameters as fields."""

    active_dims: Sequence[int] | None = None
    fixed: Sequence[str] = ()
    bounds: Mapping[str, tuple[float, float]] | None = None

    # The (low, high) that a fit took from its data, by parameter. No part of the kernel's value.
    _limits: Mapping[str, tuple[Any, Any]] | None = dataclasses.field(
        default=None, init=False, compare=False
    )

    # The parameters that can be learned, and so can be named in `fixed` and `bounds`.
    _hyperparameters: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, value in check_kernel_parameters(
            self.get_params(), self._hyperparameters
        ).items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        given = {name: v for name, v in self.get_params().items() if v not in (None, ())}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in given.items())})"

    def _with_limits(self, limits: Mapping[str, tuple[Any, Any]] | None) -> Self:
        limited = copy.copy(self)
        object.__setattr__(limited, "_limits", limits)
        return limited

    def _columns(self) -> slice | NDArray[np.intp]:
        return slice(None) if self.active_dims is None else np.array(self.active_dims)

    def _active(self, X: Any) -> Any:
        return X if self.active_dims is None else X[:, self._columns()]


@dataclasses.dataclass(frozen=True, repr=False)
class FamilyKernel(ElementaryKernel):
    """A kernel that is one of the core's families, applied to features of the active columns."""

    @abc.abstractmethod
    def _family(self) -> dict[str, Any]:
        """Return the arguments of `_core.KernelGram` that state the formula."""

    def _features(self, X: Matrix) -> Matrix:
        """Map the active columns to the points that the core sees."""
        return X

    def _pull_back(self, X: Floats, by_features: Floats) -> Floats:
        """Turn derivatives by ``_features(X)`` into derivatives by the active columns `X`."""
        del X
        return by_features

    @abc.abstractmethod
    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        """Differentiate Σᵢⱼ Wᵢⱼ k(xᵢ, xⱼ), W symmetric, by each hyperparameter's logarithms."""

    @abc.abstractmethod
    def _diagonal_gradient(self, X: Floats) -> Floats:
        """Differentiate k(x, x) by x, for each row of the active columns `X`."""

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        gram = self._pack(X, threads, amplitude)
        return lambda Y: gram if Y is None else gram.against(self._points(Y))

    def _pack(self, X: Matrix, threads: int, amplitude: float) -> _core.KernelGram:
        self._check_width(X.shape[1])
        return _core.KernelGram(
            self._points(X), amplitude=amplitude, threads=threads, **self._family()
        )

    def _points(self, X: Matrix) -> _core.Points:
        return as_points(self._features(self._active(X)))

    def _check_width(self, n_features: int) -> None:
        if self.active_dims is None:
            check_scale_counts(self.get_params(), n_features, f"the points have {n_features}")
        elif max(self.active_dims) >= n_features:
            raise ValueError(
                f"active_dims names column {max(self.active_dims)}, but the points have only "
                f"columns 0 to {n_features - 1}."
            )

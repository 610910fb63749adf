"""The kernels that are not sums or products: their shared options, and their way to the core."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from gramian import _core
from gramian._points import Matrix, as_points
from gramian.kernels._base import BoundKernel, Kernel
from gramian.kernels._parameters import check_parameters, check_scale_counts


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class ElementaryKernel(Kernel):
    """A kernel with a formula of its own. Subclasses declare its parameters as fields."""

    active_dims: Sequence[int] | None = None
    fixed: Sequence[str] = ()
    bounds: Mapping[str, tuple[float, float]] | None = None

    # The parameters that can be learned, and so can be named in `fixed` and `bounds`.
    _hyperparameters: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, value in check_parameters(self.get_params(), self._hyperparameters).items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        given = {name: v for name, v in self.get_params().items() if v not in (None, ())}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in given.items())})"


@dataclasses.dataclass(frozen=True, repr=False)
class FamilyKernel(ElementaryKernel):
    """A kernel that is one of the core's families, applied to features of the active columns."""

    @abc.abstractmethod
    def _family(self) -> dict[str, Any]:
        """Return the arguments of `_core.KernelGram` that state the formula."""

    def _features(self, X: Matrix) -> Matrix:
        """Map the active columns to the points that the core sees."""
        return X

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        self._check_width(X.shape[1])
        gram = _core.KernelGram(
            self._points(X), amplitude=amplitude, threads=threads, **self._family()
        )
        return lambda Y: gram if Y is None else gram.against(self._points(Y))

    def _points(self, X: Matrix) -> _core.Points:
        active = X if self.active_dims is None else X[:, np.array(self.active_dims)]
        return as_points(self._features(active))

    def _check_width(self, n_features: int) -> None:
        if self.active_dims is None:
            check_scale_counts(self.get_params(), n_features, f"the points have {n_features}")
        elif max(self.active_dims) >= n_features:
            raise ValueError(
                f"active_dims names column {max(self.active_dims)}, but the points have only "
                f"columns 0 to {n_features - 1}."
            )

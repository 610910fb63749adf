"""Kernels that are functions of a distance, measured in length scales."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._elementary import FamilyKernel
from gramian.kernels._parameters import PerFeature


@dataclasses.dataclass(frozen=True, repr=False)
class StationaryKernel(FamilyKernel):
    """A kernel that depends only on ``(x - y) / length_scale``."""

    # None acts as 1, but tells an optimiser that it may start from the data.
    length_scale: PerFeature | None = None

    _hyperparameters: ClassVar[tuple[str, ...]] = ("length_scale",)

    def _constant_diagonal(self) -> float | None:
        return 1.0

    def _scale(self) -> NDArray[np.float64]:
        lengths = 1.0 if self.length_scale is None else self.length_scale
        return 1 / np.array(lengths, dtype=np.float64, ndmin=1)

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        by_length = by_log_divisor(X, derivatives.by_columns)
        return {"length_scale": pool(by_length, self.length_scale)}

    def _diagonal_gradient(self, X: Floats) -> Floats:
        return np.zeros_like(X)


def by_log_divisor(X: Floats, by_columns: Floats) -> Floats:
    """Differentiate Σᵢⱼ Wᵢⱼ k(xᵢ/c, xⱼ/c) by each feature's log c, given its derivatives by xⱼ.

    W is symmetric, so the derivatives by xᵢ are the same again. A translation changes nothing, so
    the points may be centred, which keeps the digits of timestamps.
    """
    by_divisor: Floats = -2 * np.einsum("ij,ij->j", X - np.median(X, axis=0), by_columns)
    return by_divisor


def pool(by_feature: Floats, parameter: PerFeature | None) -> Floats:
    """Sum the features' derivatives if they share one value of `parameter`."""
    return by_feature if isinstance(parameter, tuple) else by_feature.sum(keepdims=True)


@dataclasses.dataclass(frozen=True, repr=False)
class RBF(StationaryKernel):
    """The Gaussian kernel, ``k(x, y) = exp(-r²/2)`` with ``r = ‖(x - y) / length_scale‖``.

    An SVM's ``gamma`` is ``1 / (2 length_scale²)``.

    Parameters
    ----------
    length_scale : float or sequence of float, optional
        Positive: one for all active columns, or one for each. If omitted, it acts as 1.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import RBF
    >>> RBF(length_scale=5)([[0, 0]], [[0, 0], [3, 4]]).round(4)
    array([[1.    , 0.6065]])
    """

    def _family(self) -> dict[str, Any]:
        return {"family": "rbf", "scale": self._scale()}


@dataclasses.dataclass(frozen=True, repr=False)
class Laplacian(StationaryKernel):
    """The Laplacian kernel, ``k(x, y) = exp(-‖(x - y) / length_scale‖₁)``.

    It uses the L1 distance, as scikit-learn's ``laplacian_kernel`` does, whose ``gamma`` is
    ``1 / length_scale``. For the Euclidean distance, use ``Matern(nu=0.5)``.

    Parameters
    ----------
    length_scale : float or sequence of float, optional
        Positive: one for all active columns, or one for each. If omitted, it acts as 1.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Laplacian
    >>> Laplacian(length_scale=7)([[0, 0]], [[0, 0], [3, 4]]).round(4)
    array([[1.    , 0.3679]])
    """

    def _family(self) -> dict[str, Any]:
        return {"family": "laplacian", "scale": self._scale()}


@dataclasses.dataclass(frozen=True, repr=False)
class Matern(StationaryKernel):
    """The Matérn kernel, whose functions are rougher than the RBF kernel's.

    With ``s = √(2 nu) ‖(x - y) / length_scale‖``, it is::

        exp(-s)                   for nu = 0.5
        exp(-s) (1 + s)           for nu = 1.5
        exp(-s) (1 + s + s²/3)    for nu = 2.5

    Parameters
    ----------
    length_scale : float or sequence of float, optional
        Positive: one for all active columns, or one for each. If omitted, it acts as 1.
    nu : {0.5, 1.5, 2.5}, default=1.5
        The smoothness. It is not a hyperparameter: an optimiser never changes it.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Matern
    >>> Matern(length_scale=5, nu=2.5)([[0, 0]], [[0, 0], [3, 4]]).round(4)
    array([[1.   , 0.524]])
    """

    nu: float = 1.5

    def _family(self) -> dict[str, Any]:
        family = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52"}[self.nu]
        return {"family": family, "scale": self._scale()}


@dataclasses.dataclass(frozen=True, repr=False)
class RationalQuadratic(StationaryKernel):
    """The rational quadratic kernel, a mixture of RBF kernels of many length scales.

    With ``r = ‖(x - y) / length_scale‖``, it is ``k(x, y) = (1 + r² / (2 alpha))^-alpha``.

    Parameters
    ----------
    length_scale : float or sequence of float, optional
        Positive: one for all active columns, or one for each. If omitted, it acts as 1.
    alpha : float, default=1.0
        Positive. As it grows, the kernel tends to ``RBF(length_scale)``.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import RationalQuadratic
    >>> RationalQuadratic(length_scale=5, alpha=2)([[0, 0]], [[0, 0], [3, 4]]).round(4)
    array([[1.  , 0.64]])
    """

    alpha: float = 1.0

    _hyperparameters = ("length_scale", "alpha")

    def _family(self) -> dict[str, Any]:
        return {"family": "rational_quadratic", "scale": self._scale(), "alpha": self.alpha}

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        by_alpha = np.array([self.alpha * derivatives.by_alpha])
        return super()._log_gradients(X, derivatives) | {"alpha": by_alpha}

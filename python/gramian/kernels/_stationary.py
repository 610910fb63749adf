"""Kernels that are functions of a distance, measured in length scales."""

import abc
import dataclasses
import math
import sys
from typing import Any, ClassVar

import numpy as np

from gramian._checks import rules
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._base import Kernel, published
from gramian.kernels._family import FamilyKernel
from gramian.kernels._parameters import PerFeature, hyperparameter, parameter
from gramian.kernels._ranges import Range, length_range, other_lengths

# The core multiplies by the reciprocal, which overflows for a subnormal number.
_LENGTH = rules.Rule(
    "a positive number, at least 2.3e-308",
    lambda length: rules.POSITIVE_OR_INFINITE.accepts(length) and length >= sys.float_info.min,
)
_SMOOTHNESS = rules.Rule(
    "0.5, 1.5 or 2.5 (for infinity, use RBF)", lambda nu: nu in (0.5, 1.5, 2.5)
)


@dataclasses.dataclass(frozen=True, repr=False)
class StationaryKernel(FamilyKernel):
    """A kernel that falls from 1 with the length of ``(x - y) / length_scale``."""

    length_scale: PerFeature | None = hyperparameter(None, _LENGTH, per_feature=True)

    _tangents: ClassVar[dict[str, tuple[int, float]]] = {"length_scale": (0, -1.0)}
    _is_l1: ClassVar[bool] = False  # or else the length is Euclidean

    @abc.abstractmethod
    def _log_profile(self, s: Floats) -> Floats:
        """Return the kernel's logarithm, from the squared Euclidean distance or the L1 distance."""

    def _scale(self) -> Floats:
        """Return the factor of all the features, or of each."""
        return 1 / self._values("length_scale")

    def _narrowed(self, by: float) -> PerFeature:
        """Return the length scale whose square is this one's times `by`."""
        lengths = math.sqrt(by) / self._scale()
        return lengths if isinstance(self.length_scale, tuple) else lengths.item()

    def _is_mercer(self) -> bool:
        return True

    def _is_positive(self) -> bool:
        return True

    def _is_isotropic(self) -> bool:
        return not (self._is_l1 or self.active_dims or isinstance(self.length_scale, tuple))

    def _constant_diagonal(self) -> float | None:
        return 1.0

    def _log(self, X: Floats, Y: Floats) -> Floats:
        from scipy.spatial.distance import cdist  # noqa: PLC0415 (slow to load, and seldom used)

        left, right = (np.asarray(self._features(self._active(points))) for points in (X, Y))
        # Differences are taken before they are scaled, so that equally near points stay tied.
        scale = np.broadcast_to(self._scale(), left.shape[1]).copy()
        if self._is_l1:
            return self._log_profile(np.asarray(cdist(left, right, "cityblock", w=scale)))
        return self._log_profile(np.asarray(cdist(left, right, "sqeuclidean", w=scale**2)))

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        by_length = by_log_divisor(X, derivatives.by_columns)
        return {"length_scale": pool(by_length, self.length_scale)}

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        del variance
        per_feature = isinstance(self.length_scale, tuple)
        lengths = length_range(self._active(X), per_feature=per_feature, is_l1=self._is_l1)
        return {"length_scale": lengths}

    def _other_lengths(self, X: Floats) -> list[Any]:
        per_feature = isinstance(self.length_scale, tuple)
        return other_lengths(self._active(X), per_feature=per_feature, is_l1=self._is_l1)


def by_log_divisor(X: Floats, by_columns: Floats) -> Floats:
    """Differentiate Σᵢⱼ Wᵢⱼ k(xᵢ/c, xⱼ/c) by each feature's log c, given its derivatives by xⱼ.

    W is symmetric, so the derivatives by xᵢ are the same again. A translation changes nothing, so
    the points may be centred, which keeps the digits of timestamps.
    """
    by_divisor: Floats = -2 * np.einsum("ij,ij->j", X - np.median(X, axis=0), by_columns)
    return by_divisor


def pool(by_feature: Floats, value: PerFeature | None) -> Floats:
    """Sum the features' derivatives if they share one `value` of a parameter."""
    return by_feature if isinstance(value, tuple) else by_feature.sum(keepdims=True)


@published("rbf")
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

    def _log_profile(self, s: Floats) -> Floats:
        return -s / 2

    def _slope(self) -> Kernel | None:
        return self


@published("laplacian")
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

    _is_l1 = True

    def _family(self) -> dict[str, Any]:
        return {"family": "laplacian", "scale": self._scale()}

    def _log_profile(self, s: Floats) -> Floats:
        return -s


@published("matern")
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

    nu: float = parameter(1.5, _SMOOTHNESS)

    def _family(self) -> dict[str, Any]:
        family = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52"}[self.nu]
        return {"family": family, "scale": self._scale()}

    def _log_profile(self, s: Floats) -> Floats:
        linear, quadratic = {0.5: (0, 0), 1.5: (1, 0), 2.5: (1, 1 / 3)}[self.nu]
        root = np.sqrt(2 * self.nu * s)
        return np.log1p(root * (linear + quadratic * root)) - root

    def _slope(self) -> Kernel | None:
        if (nu := self.nu - 1) < 0:
            return None
        return Matern(self._narrowed(nu / self.nu), nu, active_dims=self.active_dims)


@published("rational_quadratic")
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

    alpha: float = hyperparameter(1.0, rules.POSITIVE)

    def _family(self) -> dict[str, Any]:
        return {"family": "rational_quadratic", "scale": self._scale(), "alpha": self.alpha}

    def _log_profile(self, s: Floats) -> Floats:
        return -self.alpha * np.log1p(s / (2 * self.alpha))

    def _slope(self) -> Kernel | None:
        length_scale = self._narrowed(self.alpha / (self.alpha + 1))
        return RationalQuadratic(length_scale, self.alpha + 1, active_dims=self.active_dims)

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        by_alpha = np.array([self.alpha * derivatives.by_alpha])
        return super()._log_gradients(X, derivatives) | {"alpha": by_alpha}

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        return super()._ranges(X, variance) | {"alpha": Range(1.0, 1e-3, 1e5)}

"""Kernels that are functions of the dot product."""

import abc
import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks import rules
from gramian._checks.arrays import MatrixLike, check_points
from gramian._checks.points import Matrix
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._base import Centring, Constant, Kernel, published
from gramian.kernels._centred import centre_linear
from gramian.kernels._family import FamilyKernel
from gramian.kernels._monomials import weighted_monomials
from gramian.kernels._parameters import hyperparameter, parameter


@dataclasses.dataclass(frozen=True, repr=False)
class _DotProductKernel(FamilyKernel):
    @abc.abstractmethod
    def _derivative(self, products: Floats) -> Floats:
        """Differentiate the kernel by the dot product."""

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        del X
        by_value = {"gamma": derivatives.by_gamma, "coef0": derivatives.by_coef0}
        return {n: np.array([getattr(self, n) * by_value[n]]) for n in self._hyperparameters()}

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        active, gradient = self._active(Y), np.zeros(Y.shape)
        squares = np.sum(active * active, axis=1, keepdims=True)
        gradient[:, self._columns()] = 2 * active * self._derivative(squares)
        return gradient


@published("linear")
@dataclasses.dataclass(frozen=True, repr=False)
class Linear(_DotProductKernel):
    """The linear kernel, ``k(x, y) = x·y``.

    Parameters
    ----------
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed, bounds
        Must be empty, as this kernel has no hyperparameter.

    Examples
    --------
    >>> from gramian.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    def _family(self) -> dict[str, Any]:
        return {"family": "linear", "scale": [1.0]}

    def _derivative(self, products: Floats) -> Floats:
        return np.ones_like(products)

    def _is_mercer(self) -> bool:
        return True

    def _slope(self) -> Kernel | None:
        return Constant()

    def _centre(self, X: Matrix, weights: Floats | None = None) -> Centring:
        return centre_linear(self, 1.0, X, weights)


@published("polynomial")
@dataclasses.dataclass(frozen=True, repr=False)
class Polynomial(_DotProductKernel):
    """The polynomial kernel, ``k(x, y) = (gamma x·y + coef0)^degree``.

    Parameters
    ----------
    degree : int, default=3
        Not negative. It is not a hyperparameter: an optimiser never changes it.
    gamma : float, default=1.0
        Not negative.
    coef0 : float, default=1.0
        The kernel is positive semi-definite if this is not negative.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Polynomial
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    degree: int = parameter(3, rules.integer(0, 2**31 - 1), int)
    gamma: float = hyperparameter(1.0, rules.NON_NEGATIVE)
    coef0: float = hyperparameter(1.0, rules.FINITE)

    def feature_map(self, X: MatrixLike) -> NDArray[np.float64]:
        """Compute the explicit features φ, for which ``φ(x)·φ(y) = k(x, y)``.

        There is one for each monomial of the n active columns, weighted by the root of its
        coefficient in the multinomial theorem: C(n + degree, degree) of them. If `coef0` is 0, only
        the C(n + degree − 1, degree) of full degree remain. Their order is that of scikit-learn's
        ``PolynomialFeatures``: 1, a, b, a², ab, b².

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_monomials)

        Raises
        ------
        MemoryError
            If the features would not fit in the available memory.

        Examples
        --------
        >>> from gramian.kernels import Polynomial
        >>> Polynomial(degree=2, coef0=0).feature_map([[1, 2]]).round(4)
        array([[1.    , 2.8284, 4.    ]])
        """
        if self.coef0 < 0:
            raise ValueError(
                f"With coef0={self.coef0} the kernel is not positive semi-definite, so it has no "
                "real features. Use a coef0 of at least 0."
            )
        points = check_points(X, "X")
        self._check_width(points.shape[1])
        return weighted_monomials(self._active(points), self.degree, self.gamma, self.coef0)

    def _family(self) -> dict[str, Any]:
        shape = {"degree": self.degree, "gamma": self.gamma, "coef0": self.coef0}
        return {"family": "polynomial", "scale": [1.0], **shape}

    def _derivative(self, products: Floats) -> Floats:
        base = self.gamma * products + self.coef0
        return self.degree * self.gamma * base ** max(self.degree - 1, 0)

    def _is_mercer(self) -> bool:
        return self.coef0 >= 0

    def _slope(self) -> Kernel | None:
        return self._replace(degree=self.degree - 1) if self.degree else None

    def _centre(self, X: Matrix, weights: Floats | None = None) -> Centring:
        return centre_linear(self, self.gamma, X, weights) if self.degree == 1 else Centring(self)


@published("sigmoid")
@dataclasses.dataclass(frozen=True, repr=False)
class Sigmoid(_DotProductKernel):
    """The sigmoid kernel, ``k(x, y) = tanh(gamma x·y + coef0)``.

    It is not positive semi-definite in general.

    Parameters
    ----------
    gamma : float, default=1.0
        Not negative.
    coef0 : float, default=1.0
        Any finite number.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Sigmoid
    >>> Sigmoid(gamma=0.1, coef0=-0.1)([[1, 2]], [[3, 4]]).round(4)
    array([[0.7616]])
    """

    gamma: float = hyperparameter(1.0, rules.NON_NEGATIVE)
    coef0: float = hyperparameter(1.0, rules.FINITE)

    def _family(self) -> dict[str, Any]:
        return {"family": "sigmoid", "scale": [1.0], "gamma": self.gamma, "coef0": self.coef0}

    def _derivative(self, products: Floats) -> Floats:
        values: Floats = np.tanh(self.gamma * products + self.coef0)
        return self.gamma * (1 - values**2)

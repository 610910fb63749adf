"""Kernels that are functions of the dot product."""

import dataclasses
from typing import Any

from gramian.kernels._elementary import FamilyKernel


@dataclasses.dataclass(frozen=True, repr=False)
class Linear(FamilyKernel):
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


@dataclasses.dataclass(frozen=True, repr=False)
class Polynomial(FamilyKernel):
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

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    _hyperparameters = ("gamma", "coef0")

    def _family(self) -> dict[str, Any]:
        shape = {"degree": self.degree, "gamma": self.gamma, "coef0": self.coef0}
        return {"family": "polynomial", "scale": [1.0], **shape}


@dataclasses.dataclass(frozen=True, repr=False)
class Sigmoid(FamilyKernel):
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

    gamma: float = 1.0
    coef0: float = 1.0

    _hyperparameters = ("gamma", "coef0")

    def _family(self) -> dict[str, Any]:
        return {"family": "sigmoid", "scale": [1.0], "gamma": self.gamma, "coef0": self.coef0}

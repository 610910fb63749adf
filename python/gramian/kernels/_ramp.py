"""The ramp, which as a factor lets another kernel's amplitude grow or fade along one column."""

import dataclasses
from typing import Any

import numpy as np
from scipy.special import expit

from gramian._checks import rules
from gramian._checks.points import is_sparse
from gramian._runtime.types import Floats, Indices
from gramian.kernels._base import published
from gramian.kernels._family import FamilyKernel
from gramian.kernels._parameters import parameter

_WIDTH = rules.Rule(
    "a finite number other than 0", lambda width: rules.FINITE.accepts(width) and width != 0
)


@published("ramp")
@dataclasses.dataclass(frozen=True, repr=False)
class Ramp(FamilyKernel):
    """The kernel ``k(x, y) = w(x) w(y)``, with ``w(x) = 1 / (1 + exp((midpoint - x) / width))``.

    ``Ramp() * k`` describes the functions of ``k`` times w. Well before the midpoint they grow by a
    factor e in each width, and well after it they have their full size. It reads one column.

    Parameters
    ----------
    midpoint : float, default=0.0
        Where w is ½. It is not a hyperparameter: an optimiser never changes it.
    width : float, default=1.0
        In the units of the column, and negative for a w that falls. Nor is it a hyperparameter.
    active_dims : sequence of one int, optional
        The column that the kernel reads. By default, the points must have just one.
    fixed, bounds
        Must be empty, as this kernel has no hyperparameter.

    Examples
    --------
    >>> from gramian.kernels import Ramp
    >>> Ramp(midpoint=2000, width=10).diag([[1900], [2000], [2100]]).round(3)
    array([0.  , 0.25, 1.  ])
    """

    midpoint: float = parameter(0.0, rules.FINITE)
    width: float = parameter(1.0, _WIDTH)

    def _family(self) -> dict[str, Any]:
        return {"family": "linear", "scale": [1.0]}

    def _is_mercer(self) -> bool:
        return True

    def _check_width(self, n_features: int) -> None:
        super()._check_width(n_features)
        if (n_read := len(self.active_dims or range(n_features))) != 1:
            raise ValueError(
                f"Ramp reads one column, but was given {n_read}. Name it, as in active_dims=[0]."
            )

    def _features(self, X: Any) -> Floats:
        column = X.toarray() if is_sparse(X) else X
        with np.errstate(over="ignore"):
            heights: Floats = expit((column.astype(np.float64) - self.midpoint) / self.width)
        return heights

    def _pull_back(self, X: Floats, by_features: Floats) -> Floats:
        heights = self._features(X)
        return by_features * heights * (1 - heights) / self.width

    def _tabulate(self, X: Floats, origin: Floats) -> tuple[Floats, Indices]:
        del origin
        return self._features(self._active(X)), np.arange(1)

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        active, gradient = self._active(Y), np.zeros(Y.shape)
        gradient[:, self._columns()] = self._pull_back(active, 2 * self._features(active))
        return gradient

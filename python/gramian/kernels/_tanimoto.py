"""The Tanimoto kernel, for molecular fingerprints and other sets."""

import dataclasses
import math
from typing import Any

import numpy as np

from gramian._runtime.types import Floats, Indices
from gramian.kernels._base import published
from gramian.kernels._family import FamilyKernel


@published("tanimoto")
@dataclasses.dataclass(frozen=True, repr=False)
class Tanimoto(FamilyKernel):
    """The Tanimoto kernel, ``k(x, y) = x·y / (‖x‖² + ‖y‖² - x·y)``, and 1 between two zero points.

    On bits it is Jaccard's index: the number that both have, over the number that either has. It
    is positive semi-definite on counts and on any other real numbers too.

    Parameters
    ----------
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed, bounds
        Must be empty, as this kernel has no hyperparameter.

    Examples
    --------
    >>> from gramian.kernels import Tanimoto
    >>> Tanimoto()([[1, 1, 1, 0]], [[1, 1, 0, 1], [0, 0, 0, 1]])
    array([[0.5, 0. ]])
    """

    def _family(self) -> dict[str, Any]:
        return {"family": "tanimoto", "scale": [1.0]}

    def _is_mercer(self) -> bool:
        return True

    def _constant_diagonal(self) -> float | None:
        return 1.0

    def _coordinates(self, X: Floats, origin: Floats) -> tuple[Floats, Indices]:
        # To second order, 1 - k is the squared distance between the points' directions, plus that
        # between the logarithms of their lengths. Zero points lie far from all the others.
        del origin
        points = self._active(X)
        lengths = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny)
        coordinates = math.sqrt(2) * np.hstack([points / lengths, np.log(lengths)])
        return coordinates, np.arange(coordinates.shape[1])

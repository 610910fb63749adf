"""Kernels on latitude and longitude, by the straight line through the Earth.

A kernel of the chord is a kernel in three dimensions, so it stays positive semi-definite. Of the
distance along the surface, the RBF kernel and the smoother Matérn kernels would not.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from gramian._checks.points import Matrix, canonical_csr, is_sparse
from gramian._runtime.types import Floats
from gramian.kernels._base import published
from gramian.kernels._parameters import COLUMNS, check_columns, parameter, positions
from gramian.kernels._warped import WarpedKernel

_RADIUS = 6371.0088  # the Earth's mean, in kilometres


@published("chordal")
@dataclasses.dataclass(frozen=True, repr=False)
class Chordal(WarpedKernel):
    """A kernel of the distance in kilometres between places, given by latitude and longitude.

    The distance is the chord, ``2 R sin(angle / 2)``, on a sphere of radius R = 6,371.0088 km. At
    1,000 km it is 0.1% shorter than the way along the surface.

    Parameters
    ----------
    kernel : Kernel
        `RBF`, `Matern` or `RationalQuadratic`, or their sums, products and multiples. Each has one
        length scale, in kilometres, and no ``active_dims``.
    active_dims : sequence of two int, optional
        The columns of the latitude and the longitude, in that order and in degrees. By default,
        the points must have just those two. Longitudes may run from -180, or from 0.

    Examples
    --------
    >>> from gramian.kernels import Chordal, Matern
    >>> paris, london, auckland = [48.86, 2.35], [51.51, -0.13], [-36.85, 174.76]
    >>> Chordal(Matern(length_scale=500))([paris], [london, auckland]).round(3)
    array([[0.666, 0.   ]])
    """

    active_dims: Sequence[int] | None = parameter(None, COLUMNS, positions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.kernel._is_isotropic():
            raise ValueError(
                f"Chordal needs a kernel of the Euclidean distance alone; got {self.kernel}. Use "
                "RBF, Matern (with nu=0.5 for an exponential) or RationalQuadratic, with a single "
                "length_scale. Give active_dims to Chordal, and other kernels a place beside it."
            )
        if len(self._columns()) != 2:
            raise ValueError(
                "active_dims must be two columns, the latitude's and the longitude's; "
                f"got {self.active_dims}."
            )

    def _columns(self) -> list[int]:
        return list(self.active_dims or (0, 1))

    def _check_width(self, n_features: int) -> None:
        check_columns(self.active_dims, n_features)
        if self.active_dims is None and n_features != 2:
            raise ValueError(
                f"Chordal reads a latitude and a longitude, but the points have {n_features} "
                "column(s). Name those two, as in active_dims=[0, 1]."
            )

    def _warp(self, X: Matrix) -> Floats:
        sin_lat, cos_lat, sin_lon, cos_lon = self._sines_and_cosines(X)
        directions: Floats = np.column_stack([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat])
        return _RADIUS * directions

    def _pull_back(self, X: Floats, by_warped: Floats) -> Floats:
        sin_lat, cos_lat, sin_lon, cos_lon = self._sines_and_cosines(X)
        by_x, by_y, by_z = np.radians(_RADIUS) * by_warped.T
        gradient, (latitude, longitude) = np.zeros(X.shape), self._columns()
        gradient[:, latitude] = cos_lat * by_z - sin_lat * (cos_lon * by_x + sin_lon * by_y)
        gradient[:, longitude] = cos_lat * (cos_lon * by_y - sin_lon * by_x)
        return gradient

    def _sines_and_cosines(self, X: Any) -> tuple[Floats, Floats, Floats, Floats]:
        """Return those of the latitudes and the longitudes, alike for all names of one place."""
        columns = self._columns()
        pairs = canonical_csr(X)[:, columns].toarray() if is_sparse(X) else X[:, columns]
        latitudes, longitudes = pairs.astype(np.float64).T
        is_known = isinstance(latitudes, np.ndarray)  # In a graph for export, there are no values.
        if is_known and (outside := latitudes[np.abs(latitudes) > 90]).size:
            raise ValueError(
                f"A latitude lies between -90 and 90 degrees, but column {columns[0]} holds "
                f"{outside[0]}. The columns may be swapped: for longitude first, give Chordal "
                f"active_dims={columns[::-1]}."
            )
        # Whole turns are taken off exactly, and the cosine is exactly 0 at the poles.
        longitudes = np.fmod(longitudes, 360)
        east = np.radians(longitudes - 360 * (longitudes >= 180) + 360 * (longitudes < -180))
        from_pole = np.radians(90 - np.abs(latitudes))
        return np.sin(np.radians(latitudes)), np.sin(from_pole), np.sin(east), np.cos(east)

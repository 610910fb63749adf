"""The periodic kernel, which is the RBF kernel on features wrapped around circles.

Map a feature x to the point (cos t - 1, sin t), with t = 2πx/p. The chord between two such points
has the squared length 4 sin²(π(x - y)/p), so exp(-r²/2) of the chords is the periodic kernel. The
circle passes through the origin, so zeros stay zero and sparse points stay sparse.
"""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks import rules
from gramian._checks.points import Matrix, canonical_csr, is_sparse
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.kernels._base import published
from gramian.kernels._parameters import PerFeature, hyperparameter
from gramian.kernels._ranges import Range
from gramian.kernels._stationary import StationaryKernel, by_log_divisor, pool


@published("periodic")
@dataclasses.dataclass(frozen=True, repr=False)
class Periodic(StationaryKernel):
    """The periodic kernel, ``k(x, y) = exp(-2 Σᵢ sin²(π (xᵢ - yᵢ) / periodᵢ) / length_scaleᵢ²)``.

    The sum over features keeps it positive semi-definite in any dimension. On one feature it is
    scikit-learn's ``ExpSineSquared``.

    Parameters
    ----------
    length_scale : float or sequence of float, optional
        Positive: one for all active columns, or one for each. If omitted, it acts as 1.
        It has no unit, as it divides a sine.
    period : float or sequence of float, default=1.0
        Positive, in the units of the points: one for all active columns, or one for each.
    active_dims : sequence of int, optional
        The columns that the kernel reads. By default, all.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Periodic
    >>> Periodic(period=24)([[0]], [[6], [12], [24]]).round(4)
    array([[0.3679, 0.1353, 1.    ]])
    """

    period: PerFeature = hyperparameter(1.0, rules.POSITIVE, per_feature=True)

    _tangents: ClassVar[dict[str, tuple[int, float]]] = {
        "length_scale": (0, -1.0),
        "period": (1, 1.0),
    }

    def _family(self) -> dict[str, Any]:
        return {"family": "rbf", "scale": self._scale()}

    def _log_profile(self, s: Floats) -> Floats:
        return -s / 2

    def _scale(self) -> Floats:
        scale = super()._scale()
        return scale if scale.size == 1 else scale.repeat(2)

    def _is_isotropic(self) -> bool:
        return False

    def _features(self, X: Any) -> Matrix:
        n_rows, n_features = X.shape
        periods = np.broadcast_to(self.period, n_features)
        if not is_sparse(X):
            return _wrap(X, periods).reshape(n_rows, 2 * n_features)

        rows = canonical_csr(X)  # Duplicates must be summed before the sine is taken.
        values = _wrap(rows.data, periods[rows.indices])
        columns = 2 * rows.indices.astype(np.int64)[:, np.newaxis] + [0, 1]
        starts = 2 * rows.indptr.astype(np.int64)
        return sparse.csr_array(
            (values.ravel(), columns.ravel(), starts), shape=(n_rows, 2 * n_features)
        )

    def _packed_copies(self) -> int:
        return 4  # twice the features, as an array and packed

    def _pull_back(self, X: Floats, by_features: Floats) -> Floats:
        periods = np.broadcast_to(self.period, X.shape[1])
        circle = _wrap(X, periods)
        cosine, sine = circle[..., 0] + 1, circle[..., 1]
        by_angle = cosine * by_features[:, 1::2] - sine * by_features[:, ::2]
        by_column: Floats = by_angle * (2 * np.pi / periods)
        return by_column

    def _tabulate(self, X: Floats, origin: Floats) -> tuple[Floats, Indices]:
        circles = np.asarray(self._features(self._active(X)))
        # Turning a whole circle changes no distance, so any origin serves, and a near one is exact.
        turn = (self._active(origin) - self._active(X)) * (2 * np.pi) / self.period
        by_period = np.stack([-circles[:, 1::2] * turn, (circles[:, ::2] + 1) * turn], axis=-1)
        return np.hstack([circles, by_period.reshape(circles.shape)]), np.arange(circles.shape[1])

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        by_features = derivatives.by_columns
        circles = _wrap(X, np.broadcast_to(self.period, X.shape[1])).reshape(by_features.shape)
        by_length = by_log_divisor(circles, by_features).reshape(-1, 2).sum(axis=1)
        by_period = by_log_divisor(X, self._pull_back(X, by_features))
        return {
            "length_scale": pool(by_length, self.length_scale),
            "period": pool(by_period, self.period),
        }

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        del X, variance  # A sine has no unit, and the period's is the user's.
        period = self._values("period")
        return {
            "length_scale": Range(1.0, 1e-2, 1e3),
            "period": Range(period, period / 100, period * 100),
        }

    def _other_lengths(self, X: Floats) -> list[Any]:
        del X
        return []

    def _safe_steps(self, X: Floats) -> dict[str, Floats]:
        # A step of this size turns the points at either end by about a radian.
        low, high = np.quantile(self._active(X), [0.05, 0.95], axis=0)
        periods = self._values("period")
        spans = high - low if isinstance(self.period, tuple) else np.max(high - low)
        return {"period": periods / np.maximum(np.pi * spans, periods)}


def _wrap(values: Any, periods: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each value's point on its circle, along a new last axis."""
    # fmod is exact, so a timestamp keeps every digit of its phase.
    angle = np.fmod(values.astype(np.float64, copy=False), periods) / periods * (2 * np.pi)
    # -2 sin²(t/2) is cos t - 1 without the cancellation.
    return np.stack([-2 * np.sin(angle / 2) ** 2, np.sin(angle)], axis=-1)

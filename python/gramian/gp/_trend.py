"""The prior mean of a regression: a combination h(x)ᵀβ of basis functions, with β unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._operators.grams import squared_norms
from gramian._runtime.types import Floats, Indices
from gramian._state.records import Fields, Record, integers
from gramian._tables.encoding import Encoding
from gramian.gp._observations import Observations

# Standardised columns that are closer than this to dependence leave a slope without digits.
_RANK_TOLERANCE = 1e-8
# A spread this small beside the values themselves is rounding.
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
# A row whose leverage is this close to 1 is the only one to determine a part of the trend.
_SOLE_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True, eq=False)
class Trend:
    """The basis: a constant if `has_intercept`, then the columns `dims` of X, standardised.

    Standardising, and taking `level` off the targets, save digits and change no result.
    """

    has_intercept: bool
    dims: Indices
    centre: Floats
    spread: Floats
    level: Floats

    @classmethod
    def of(
        cls,
        mean: str,
        mean_dims: Sequence[int] | None,
        X: Floats,
        encoding: Encoding | None = None,
    ) -> Trend:
        """Return the basis that `mean` names, or raise a ValueError if the points leave β open."""
        dims = _check_dims(mean, mean_dims, X.shape[1])
        if encoding and mean_dims is None:  # Text has no slope, and nor has a constant column.
            dims = dims[np.array([encoding.columns[dim].has_slope for dim in dims], bool)]
        columns = X[:, dims]
        if len(X) <= len(dims):
            raise ValueError(
                f"A linear mean over {len(dims)} column(s) needs at least {len(dims) + 1} samples; "
                f"got {len(X)} sample(s). Name fewer in mean_dims, or use mean='constant'."
            )
        spread = np.ptp(columns, axis=0)
        level = np.zeros(1)  # until it is `levelled`
        trend = cls(mean != "zero", dims, columns.mean(axis=0), np.where(spread, spread, 1), level)
        if len(dims):
            _refuse_dependent_columns(trend.basis(X), dims)
        return trend

    @classmethod
    def from_state(cls, state: Record, data: Observations) -> Trend:
        """Return the basis whose `get_state` gave these fields."""
        dims = state.positions("columns", None, among=data.X.shape[1]).astype(np.intp)
        state.require(len(dims) < len(data), "columns", "fewer than the points")
        has_intercept = state.boolean("has_constant")
        state.require(has_intercept or not len(dims), "has_constant", "true if there are columns")
        centre, spread = state.floats("centres", dims.shape), state.floats("spreads", dims.shape)
        state.require((spread > 0).all(), "spreads", "above 0")
        return cls(has_intercept, dims, centre, spread, state.floats("levels", data.Y.shape[1:]))

    def get_state(self) -> Fields:
        """Return the fields that are stored."""
        return {
            "has_constant": self.has_intercept,
            "columns": integers(self.dims),
            "centres": self.centre,
            "spreads": self.spread,
            "levels": self.level,
        }

    @property
    def n_terms(self) -> int:
        return self.has_intercept + len(self.dims)

    def basis(self, X: NDArray[Any]) -> Floats:
        """Return H, whose rows are h(x)."""
        ones = np.ones((len(X), int(self.has_intercept)))
        return np.hstack([ones, (X[:, self.dims] - self.centre) / self.spread])

    def basis_gradient(self, n_features: int) -> Floats:
        """Return ∂h/∂x, with one row for each basis function. It is the same everywhere."""
        gradient = np.zeros((self.n_terms, n_features))
        gradient[1 + np.arange(len(self.dims)), self.dims] = 1 / self.spread
        return gradient

    def levelled(self, data: Observations) -> Trend:
        """Return the same basis, for other targets."""
        level = np.median(data.Y, axis=0) if self.has_intercept else np.zeros(data.Y.shape[1])
        return replace(self, level=level)

    def within(self, X: Floats) -> Trend:
        """Return the basis without the functions that a subset of the rows leaves undetermined."""
        if not len(self.dims):
            return self
        kept = ~_is_dependent(self.basis(X))[1:]
        return Trend(True, self.dims[kept], self.centre[kept], self.spread[kept], self.level)

    def require_no_sole_row(self, X: Floats) -> None:
        """Raise a ValueError if β is open without one of the rows, which so can't be left out."""
        leverage = squared_norms(np.linalg.qr(self.basis(X)).Q)
        if leverage.max() > _SOLE_LEVERAGE:
            raise ValueError(
                f"Without row {leverage.argmax()}, the other rows don't determine the mean, so it "
                "can't be left out. Add rows, or use a simpler mean."
            )

    def residual_variance(self, data: Observations) -> float:
        """Return the mean square of the least-squares residuals, or 0 if they are rounding."""
        residuals = data.Y - self.level
        if self.has_intercept:
            directions = np.linalg.qr(self.basis(data.X)).Q
            residuals -= directions @ (directions.T @ residuals)
        variance = float(np.mean(residuals**2))
        return variance if variance > _ROUNDING**2 * np.mean(data.Y**2) else 0.0

    def unexplained_variance(self, data: Observations) -> float:
        """Return the scale of a fit: the residuals' variance, else the targets' size, else 1."""
        return self.residual_variance(data) or float(np.mean(data.Y**2)) or 1.0


def _check_dims(mean: str, mean_dims: Any, n_features: int) -> Indices:
    if mean_dims is None:
        return np.arange(n_features if mean == "linear" else 0, dtype=np.intp)
    if mean != "linear":
        raise ValueError(
            f"mean_dims chooses the columns of a linear mean, but mean={mean!r}. "
            "Use mean='linear', or leave mean_dims out."
        )
    dims = mean_dims.tolist() if hasattr(mean_dims, "tolist") else mean_dims

    def is_column(dim: Any) -> bool:
        return (
            not isinstance(dim, bool) and isinstance(dim, Integral) and 0 <= int(dim) < n_features
        )

    is_list = isinstance(dims, Sequence) and len(dims) > 0 and all(map(is_column, dims))
    if not is_list or len(set(dims)) < len(dims):
        raise ValueError(
            f"mean_dims must list different column positions from 0 to {n_features - 1}, "
            f"such as [0]; got {mean_dims!r}."
        )
    return np.array(dims, dtype=np.intp)


def _is_dependent(basis: Floats) -> NDArray[np.bool_]:
    """Mark the columns that are combinations of earlier ones."""
    pivots = np.zeros(basis.shape[1])
    pivots[: min(basis.shape)] = np.abs(np.linalg.qr(basis).R.diagonal())
    return np.asarray(pivots <= _RANK_TOLERANCE * np.linalg.norm(basis, axis=0))


def _refuse_dependent_columns(basis: Floats, dims: Indices) -> None:
    is_dependent = _is_dependent(basis)[1:]
    if is_dependent.any():
        raise ValueError(
            f"Column {dims[is_dependent.argmax()]} of X is constant, or a combination of earlier "
            "columns, so the data don't determine its slope in a linear mean. Leave it out of "
            "mean_dims."
        )

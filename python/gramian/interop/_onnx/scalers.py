"""scikit-learn's scalers, with their own rounding, on tensors and on arrays alike.

Far from the origin, how a scaler rounds in float32 decides which side of a boundary a row is on.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from gramian._runtime.types import Floats
from gramian.interop._onnx.tensor import Array

SCALERS = (MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)
_INVERSES = {
    np.add: np.subtract,
    np.subtract: np.add,
    np.multiply: np.divide,
    np.divide: np.multiply,
}


def scale(scaler: Any, X: Array) -> Array:
    """Return what ``scaler.transform`` does."""
    for operation, operand in _operations(scaler, X.dtype):
        X = operation(X, operand).astype(X.dtype)
    if getattr(scaler, "clip", False):
        return np.clip(X, *getattr(scaler, "feature_range", (-1, 1)))
    return X


def unscale(scaler: Any, X: Floats) -> Floats:
    """Return the rows that scale to `X` in float64."""
    for operation, operand in reversed(_operations(scaler, X.dtype)):
        X = _INVERSES[operation](X, operand)
    return X


def _operations(scaler: Any, dtype: np.dtype[Any]) -> list[tuple[Any, Any]]:
    match scaler:
        case MinMaxScaler():
            return [(np.multiply, scaler.scale_), (np.add, scaler.min_)]
        case MaxAbsScaler():
            return [(np.divide, scaler.scale_)]
        case RobustScaler():
            centre = scaler.center_
        case _:
            centre = scaler.mean_ if scaler.with_mean else None
    given = [(np.subtract, centre), (np.divide, scaler.scale_)]
    rounded = dtype if isinstance(scaler, StandardScaler) and _rounds_its_mean() else None
    return [(each, np.asarray(operand, rounded)) for each, operand in given if operand is not None]


def _rounds_its_mean() -> bool:
    """Tell whether StandardScaler casts its statistics to the rows' type, as later releases do."""
    scaler = StandardScaler().set_output(transform="default").fit([[0.1]])
    return not scaler.transform(np.array([[0.1]], np.float32)).any()

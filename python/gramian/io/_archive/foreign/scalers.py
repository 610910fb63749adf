"""The scalers, whose whole state is a few public vectors with an entry for each feature."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import preprocessing

from gramian._state.records import Fields, Record
from gramian.io._archive.foreign.layout import Layout
from gramian.io._archive.values import describe_value, restore_value


def _scaler(parameters: str, vectors: Mapping[str, str | None], *, counts: bool = False) -> Layout:
    """Lay out a class with these `vectors`, each with the parameter that can do without it, if any.

    One that `counts` its rows has ``n_samples_seen_``, by which ``partial_fit`` goes on.
    """

    def get_state(model: Any) -> Fields | None:
        if not hasattr(model, "n_features_in_"):
            return None
        state = {"n_features": int(model.n_features_in_)}
        if counts:
            state["n_samples_seen"] = describe_value(model.n_samples_seen_, "n_samples_seen_")
        return state | {name: getattr(model, f"{name}_") for name in vectors}

    def set_state(model: Any, state: Record, _names: object) -> None:
        model.n_features_in_ = n_features = state.n_features()
        for name, switch in vectors.items():
            is_needed = switch is None or getattr(model, switch)
            vector = _vector(state, name, n_features) if is_needed or state.has(name) else None
            setattr(model, f"{name}_", vector)
        if counts:
            model.n_samples_seen_ = seen = restore_value(state, "n_samples_seen")
            is_numeric = isinstance(seen, int | float | np.number | np.ndarray)
            is_valid = is_numeric and np.asarray(seen).dtype.kind in "iuf"
            is_valid = is_valid and np.shape(seen) in ((), (n_features,))
            state.require(is_valid, "n_samples_seen", "a number, or one for each feature")

    return Layout(parameters, get_state, set_state)


def _vector(state: Record, name: str, n_features: int) -> Any:
    """Return floats in the precision of the fit. A feature that was always missing has NaN."""
    vector = state.array(name, (n_features,))
    state.require(vector.dtype.kind == "f", name, "of floats")
    return vector


LAYOUTS = {
    preprocessing.StandardScaler: _scaler(
        "copy with_mean with_std",
        {"mean": "with_mean", "var": "with_std", "scale": "with_std"},
        counts=True,
    ),
    preprocessing.MinMaxScaler: _scaler(
        "feature_range copy clip",
        dict.fromkeys(["min", "scale", "data_min", "data_max", "data_range"]),
        counts=True,
    ),
    preprocessing.MaxAbsScaler: _scaler(
        "copy clip", dict.fromkeys(["max_abs", "scale"]), counts=True
    ),
    preprocessing.RobustScaler: _scaler(
        "with_centering with_scaling quantile_range copy unit_variance",
        {"center": "with_centering", "scale": "with_scaling"},
    ),
    preprocessing.Normalizer: _scaler("norm copy", {}),
    # A ColumnTransformer turns "passthrough" into one. Any function in it is refused, as code.
    preprocessing.FunctionTransformer: _scaler(
        "func inverse_func validate accept_sparse check_inverse feature_names_out kw_args "
        "inv_kw_args",
        {},
    ),
}

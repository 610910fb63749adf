"""``SimpleImputer``, which is fitted again to two rows that have the gaps of its training rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer

from gramian._state.records import Fields, Record, integers
from gramian.io._archive.foreign.layout import Layout, standing_in
from gramian.io._archive.values import describe_value, restore_value, restore_vector

_DROPS_EMPTY_CONSTANTS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)


def _get_state(model: Any) -> Fields | None:
    if not hasattr(model, "statistics_"):
        return None
    indicator = model.indicator_
    return {
        "n_features": int(model.n_features_in_),
        # Queries are read as this type, which no public attribute shows.
        "dtype": describe_value(model._fit_dtype, "dtype"),
        "statistics": describe_value(model.statistics_, "statistics_"),
        "indicated": None if indicator is None else integers(indicator.features_),
    }


def _set_state(model: Any, state: Record, _names: object) -> None:
    n_features, dtype = state.n_features(), restore_value(state, "dtype")
    statistics = restore_vector(state, "statistics", n_features)
    state.require(isinstance(dtype, np.dtype) and dtype.kind in "iufO", "dtype", "a number's or O")
    state.require(statistics.dtype.kind in "iufO", "statistics", "numbers or objects")
    state.require(state.has("indicated") or not model.add_indicator, "indicated", "an array")

    rows = np.ones((2, n_features), dtype)
    if state.has("indicated"):
        rows[1, state.positions("indicated", None, n_features)] = 0
    gaps = {"missing_values": 0, "add_indicator": state.has("indicated")}
    with standing_in(model, strategy="constant", fill_value=rows[0, 0], **gaps):
        model.fit(rows)
    if model.indicator_ is not None:
        model.indicator_.set_params(missing_values=model.missing_values)
    is_constant = model.strategy == "constant"
    model.statistics_ = _constants(model, statistics) if is_constant else statistics


def _constants(model: Any, statistics: NDArray[Any]) -> NDArray[Any]:
    """Return the constants as this release of scikit-learn takes them."""
    if _DROPS_EMPTY_CONSTANTS:
        return statistics
    if any(isinstance(each, float) and np.isnan(each) for each in statistics.tolist()):
        raise ValueError(
            "Its SimpleImputer(strategy='constant') drops a column that was empty, which "
            "scikit-learn does from 1.8 on. Upgrade that, or fit with keep_empty_features=True."
        )
    return statistics.astype(model.statistics_.dtype)


LAYOUTS = {
    SimpleImputer: Layout(
        "missing_values strategy fill_value copy add_indicator keep_empty_features",
        _get_state,
        _set_state,
    )
}

"""``ColumnTransformer``, which is fitted again without its parts, and then gets them."""

from __future__ import annotations

from collections import UserList
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer

from gramian._checks.frames import as_tabular
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Indices
from gramian._state.records import Fields, Record
from gramian.io._archive.foreign.layout import Layout, standing_in
from gramian.io._archive.foreign.pipeline import check_parts, is_fitted
from gramian.io._archive.values import describe_value, restore_value

_WORDS = ("drop", "passthrough")
_BYTES_PER_COLUMN = 200  # scikit-learn lists them, as Python's integers, in sets and lists


def plain_selection(columns: Any) -> Any:
    """Return a selection of columns, with a pandas ``Index`` or any series as a list."""
    if isinstance(columns, UserList):  # the remainder, in scikit-learn 1.6
        return columns.data
    series: Any = as_tabular(columns)
    return columns if series is None else series.to_list()


def check_transformers(model: Any) -> None:
    """Refuse parts that make no column transformer."""
    check_parts(model.transformers, "transformers", 3, _WORDS)


def _get_state(model: Any) -> Fields | None:
    if not hasattr(model, "transformers_"):
        return None
    outputs = getattr(model, "output_indices_", {})  # absent if every column is dropped
    parts = [
        {
            "name": name,
            "transformer": transformer,
            "columns": describe_value(plain_selection(columns), "transformers"),
            "n_outputs": outputs[name].stop - outputs[name].start if outputs else 0,
        }
        for name, transformer, columns in model.transformers_
    ]
    return {
        "n_features": int(model.n_features_in_),
        "parts": parts,
        "sparse_output": bool(getattr(model, "sparse_output_", False)),
    }


def _set_state(model: Any, state: Record, names: list[str] | None) -> None:
    n_features, parts = state.n_features(), state.records("parts")
    require_memory(
        _BYTES_PER_COLUMN * n_features, "Loading this ColumnTransformer", "Free some memory."
    )
    fitted = [(p.text("name"), p.take("transformer"), restore_value(p, "columns")) for p in parts]
    check_parts(fitted, f"{state.place}parts", 3, _WORDS)

    dropping, outputs, end = [], {"remainder": slice(0, 0)}, 0
    for part, (name, transformer, columns) in zip(parts, fitted, strict=True):
        positions = _positions(part, columns, n_features, names)
        if len(positions) and transformer != "drop":
            is_ready = is_fitted(transformer) and hasattr(transformer, "transform")
            width = getattr(transformer, "n_features_in_", len(positions)) if is_ready else None
            part.require(width == len(positions), "transformer", "fitted to its columns")
        if name != "remainder":
            dropping.append((name, "drop", positions.tolist()))
        start, end = end, end + part.integer("n_outputs")
        outputs[name] = slice(start, end) if end > start else slice(0, 0)

    plainly = {"n_jobs": None, "verbose": False, "transformer_weights": None}
    with standing_in(model, transformers=dropping, remainder="passthrough", **plainly):
        model.fit(np.zeros((1, n_features), bool))
    model.transformers_, model.output_indices_ = fitted, outputs
    model.sparse_output_ = state.boolean("sparse_output")


def _positions(part: Record, columns: Any, n_features: int, names: list[str] | None) -> Indices:
    """Return the columns that a name, a position, a list of either, a slice or a mask selects."""
    position_of = {name: position for position, name in enumerate(names or ())}
    try:
        if columns is None:
            key: Any = []
        elif not isinstance(columns, slice):
            given = np.atleast_1d(np.array(columns, object)).tolist()
            key = [position_of[each] if isinstance(each, str) else each for each in given]
        elif isinstance(columns.start, str) or isinstance(columns.stop, str):
            first, last = (
                e if e is None else position_of[e] for e in (columns.start, columns.stop)
            )
            key = slice(first, None if last is None else last + 1)  # by name, the end is included
        else:
            key = columns
        return np.ravel(np.arange(n_features)[key])
    except (LookupError, TypeError, ValueError):
        part.require(False, "columns", f"a selection among the {n_features} columns")
        raise


LAYOUTS = {
    ColumnTransformer: Layout(
        "transformers remainder sparse_threshold n_jobs transformer_weights verbose "
        "verbose_feature_names_out",
        _get_state,
        _set_state,
    )
}

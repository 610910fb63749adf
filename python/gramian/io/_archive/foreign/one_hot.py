"""``OneHotEncoder``, which is fitted again to the positions of its categories."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import OneHotEncoder

from gramian._runtime.memory import require_memory
from gramian._runtime.types import Indices
from gramian._state.records import Fields, Record, integers
from gramian.io._archive.foreign.layout import Layout, standing_in
from gramian.io._archive.values import describe_value, restore_vector

_UNKNOWN = -1


def _get_state(model: Any) -> Fields | None:
    if not hasattr(model, "categories_"):
        return None
    blanks = [None] * len(model.categories_)
    infrequent = getattr(model, "infrequent_categories_", blanks)
    columns = [
        {
            "categories": describe_value(categories, "categories_"),
            "infrequent": _positions(rare, categories),
            "dropped": dropped,
        }
        for categories, rare, dropped in zip(
            model.categories_, infrequent, _dropped(model), strict=True
        )
    ]
    return {"columns": columns}


def _positions(some: NDArray[Any] | None, categories: NDArray[Any]) -> Indices:
    wanted = set() if some is None else set(map(repr, some))  # NaN doesn't equal itself
    return integers([i for i, each in enumerate(categories) if repr(each) in wanted])


def _dropped(model: Any) -> list[int | None]:
    positions = [None] * len(model.categories_) if model.drop_idx_ is None else model.drop_idx_
    return [None if each is None else int(each) for each in positions]


def _set_state(model: Any, state: Record, _names: object) -> None:
    columns = state.records("columns")
    state.require(columns, "columns", "not empty")
    categories = [_categories(column) for column in columns]
    frequent, dropped = [], []
    for column, n in zip(columns, map(len, categories), strict=True):
        frequent.append(np.setdiff1d(np.arange(n), column.positions("infrequent", None, n)))
        dropped.append(column.integer("dropped", high=n - 1) if column.has("dropped") else None)

    has_limit = model.min_frequency is not None or model.max_categories is not None
    groups = has_limit or sum(map(len, frequent)) < sum(map(len, categories))
    with standing_in(
        model,
        categories=[np.arange(len(each)) for each in categories],
        drop=model.drop if isinstance(model.drop, str | None) else dropped,
        handle_unknown="ignore",
        min_frequency=1 if groups else None,
        max_categories=None,
    ):
        model.fit(_rows_of(frequent) if groups else np.zeros((1, len(columns)), np.int64))
    state.require(_dropped(model) == dropped, "columns", "dropped as the parameter drop says")
    model.categories_ = categories


def _categories(column: Record) -> NDArray[Any]:
    categories = restore_vector(column, "categories")
    is_distinct = 0 < len(set(map(repr, categories))) == len(categories)
    column.require(is_distinct, "categories", "one or more different values")
    if categories.dtype.kind in "biuf":  # which are found by bisection
        is_sorted = np.array_equal(np.sort(categories), categories, equal_nan=True)
        column.require(is_sorted, "categories", "in rising order")
    return categories


def _rows_of(frequent: list[Indices]) -> Indices:
    """Return rows in which these positions occur once in their columns, and no others do."""
    shape = max(1, *map(len, frequent)), len(frequent)
    require_memory(16 * shape[0] * shape[1], "Loading this OneHotEncoder", "Free some memory.")
    rows = np.full(shape, _UNKNOWN, np.int64)
    for column, positions in zip(rows.T, frequent, strict=True):
        column[: len(positions)] = positions
    return rows


LAYOUTS = {
    OneHotEncoder: Layout(
        "categories drop sparse_output dtype handle_unknown min_frequency max_categories "
        "feature_name_combiner",
        _get_state,
        _set_state,
    )
}

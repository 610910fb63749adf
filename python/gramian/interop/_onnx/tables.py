"""Rows as the steps of a pipeline hand them on, and the codes of a raw table's cells."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from gramian._tables.cells import is_missing_cell, label_of
from gramian._tables.columns import Category, Column
from gramian._tables.encoding import Encoding
from gramian.interop._onnx.graph import ML_DOMAIN, refusal
from gramian.interop._onnx.tensor import Array

MISSING_TEXT = ""  # since a tensor of strings has no null


class Table(NamedTuple):
    """Matrices of numbers or of text, side by side, and the `steps` that made them."""

    blocks: list[Array]
    steps: tuple[Any, ...] = ()

    @property
    def width(self) -> int:
        return sum(block.shape[1] for block in self.blocks)

    def columns(self) -> list[Array]:
        return [block[:, j] for block in self.blocks for j in range(block.shape[1])]

    def select(self, positions: Sequence[int]) -> Table:
        """Return the table of some columns."""
        places = [(block, j) for block in self.blocks for j in range(block.shape[1])]
        chosen = (places[position] for position in positions)
        return self._replace(blocks=[block[:, [j]] for block, j in chosen])

    def numbers(self) -> Array:
        """Return one matrix of floats, which is float32 if every block is."""
        return np.hstack([as_floats(block) for block in self.blocks])


def is_text(cells: Array) -> bool:
    return bool(cells.dtype == object)


def as_floats(cells: Array) -> Array:
    """Return float32 as it is, and other numbers as float64."""
    if is_text(cells):
        raise ValueError("X has text where the model takes numbers. Pass rows like those of fit.")
    return cells if cells.dtype == np.float32 else cells.astype(np.float64)


def codes(encoding: Encoding, table: Table) -> Array:
    """Return what `Encoding.codes` does."""
    return np.column_stack(list(map(_codes, encoding.columns, table.columns())))


def positions(cells: Array, levels: Sequence[Any], column: str) -> Array:
    """Return each cell's position among `levels`, or their number. None or NaN is a missing one."""
    levels = [None if is_missing_cell(level) else level for level in levels]
    if not is_text(cells):
        return _positions_of_numbers(as_floats(cells).astype(np.float64), levels)
    keys = [MISSING_TEXT if level is None else label_of(level) for level in levels]
    if len(set(keys)) < len(keys):
        raise refusal(
            f"both empty and missing text, which column {column!r} has as two levels",
            "Make them one before the fit.",
        )
    if not keys:
        return np.zeros_like(cells, np.float64)
    found = cells.node(
        "LabelEncoder",
        like=np.empty(0, np.int64),
        domain=ML_DOMAIN,
        keys_strings=keys,
        values_int64s=range(len(keys)),
        default_int64=len(keys),
    )
    return found.astype(np.float64)


def _positions_of_numbers(cells: Array, levels: list[Any]) -> Array:
    values = np.full(len(levels) + 1, np.nan)  # The last matches nothing, and fills an empty list.
    for position, level in enumerate(levels):
        with suppress(TypeError, ValueError):
            values[position] = float(level)
    from_end = (np.equal.outer(cells, values) * np.arange(len(levels), -1.0, -1)).sum(axis=1)
    missing = levels.index(None) if None in levels else len(levels)
    return np.where(np.isnan(cells), missing, len(levels) - from_end)


def is_blank(level: Any) -> bool:
    """Tell whether a graph gets this level of text as a missing cell."""
    return is_missing_cell(level) or label_of(level) == MISSING_TEXT


def _codes(column: Column, cells: Array) -> Array:
    if isinstance(column, Category):
        return positions(cells, column.levels, column.name)
    if column.kind == "empty":
        return np.zeros_like(cells, np.float64) + column.blank
    if is_text(cells):
        raise refusal(
            f"column {column.name!r} as text, since it held {column.kind} values in the fit",
            "Convert it in the example X.",
        )
    values = cells.astype(np.float64)
    return np.where(np.isnan(values), column.blank, values)

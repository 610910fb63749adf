"""What is learned of a whole table: its columns, side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from gramian._checks.errors import InputError
from gramian._checks.frames import column_names
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats, Indices
from gramian._state.records import Fields, Record
from gramian._tables.cells import Cells, read_cells
from gramian._tables.columns import Aspect, Category, Column, Quantity


@dataclass(frozen=True)
class Encoding:
    """Turns cells into codes, and codes into features."""

    columns: tuple[Column, ...]

    @classmethod
    def of(cls, table: list[Cells]) -> Self:
        """Learn from the training cells."""
        columns = (
            Category.of(cells) if cells.kind == "text" else Quantity.of(cells, len(table))
            for cells in map(Cells.with_dates_parsed, table)
        )
        return cls(tuple(columns))

    @classmethod
    def from_state(cls, state: Record) -> Self:
        columns = state.records("columns")
        state.require(columns, "columns", "not empty")
        kinds = [Category if each.text("kind") == "text" else Quantity for each in columns]
        return cls(tuple(k.from_state(each) for k, each in zip(kinds, columns, strict=True)))

    def get_state(self) -> Fields:
        return {"columns": [column.get_state() for column in self.columns]}

    @cached_property
    def aspects(self) -> list[Aspect]:
        """The columns, each followed by its cycles."""
        return [aspect for column in self.columns for aspect in column.aspects()]

    @cached_property
    def sources(self) -> Indices:
        """The position of each aspect's column."""
        counts = [len(column.aspects()) for column in self.columns]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def owners(self) -> Indices:
        """The position of each basis function's aspect."""
        widths = [aspect.basis(np.zeros(1)).shape[0] for aspect in self.aspects]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def units(self) -> Floats:
        """The step in each aspect's code that moves its features by about 1."""
        return np.array([aspect.unit for aspect in self.aspects])

    def blanks(self, *, seen: bool) -> Floats:
        """Return the code of a missing number in the columns that had some, or else had none.

        The other columns get NaN, which equals no code.
        """
        return np.array(
            [
                each.blank
                if isinstance(each, Quantity) and each.kind != "empty" and each.has_blanks == seen
                else np.nan
                for each in self.columns
            ]
        )

    def encode(self, X: Any) -> Floats:
        """Return the codes of a table that has these columns."""
        table, expected = read_cells(X), [column.name for column in self.columns]
        names = [cells.name for cells in table]
        are_named = isinstance(next(iter(column_names(X)), None), str) and expected[0] not in (
            "x0",
            "0",
        )
        if len(names) != len(expected) or (are_named and names != expected):
            raise InputError(f"X must have the columns {expected}, in that order; got {names}.")
        return self.codes(table)

    def codes(self, table: list[Cells]) -> Floats:
        """Return the codes of these cells."""
        pairs = zip(self.columns, table, strict=True)
        return np.column_stack([column.codes(cells) for column, cells in pairs])

    def coordinates(self, codes: Floats) -> Floats:
        """Return every aspect's coordinates, side by side."""
        n_rows, width = codes.shape[0], len(self.coordinate_names())
        require_memory(
            16 * n_rows * width,
            f"Encoding {n_rows:,} rows as {width:,} features",
            "Pass fewer rows at a time, or leave out the columns of many levels.",
        )
        return np.vstack([aspect.coordinates(own) for aspect, own in self._each_with(codes)]).T

    def coordinate_names(self) -> list[str]:
        return [name for aspect in self.aspects for name in aspect.coordinate_names()]

    def basis(self, codes: Floats) -> Floats:
        """Return every aspect's basis, side by side."""
        return np.vstack([aspect.basis(own) for aspect, own in self._each_with(codes)]).T

    def pull_back(self, codes: Floats, by_basis: Floats) -> Floats:
        """Turn derivatives by the basis into derivatives by the codes, which are 0 for text."""
        slopes = np.vstack([aspect.basis_slopes(own) for aspect, own in self._each_with(codes)]).T
        starts = np.searchsorted(self.sources[self.owners], np.arange(len(self.columns)))
        return np.add.reduceat(slopes * by_basis, starts, axis=1)

    def _each_with(self, codes: Floats) -> Iterator[tuple[Aspect, Floats]]:
        return zip(self.aspects, codes.T[self.sources], strict=True)

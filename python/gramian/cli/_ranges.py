"""The linear maps of ``gramian scale``, and svm-scale's file of them.

The file has an optional section for the targets (``y``, the limits, their range) and then one for
the features (``x``, the limits, and ``index least greatest`` for each feature that varies).
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.io._libsvm.faults import NOT_TEXT, is_binary
from gramian.io._libsvm.text import CSR, as_passages, fault_at, name_of, open_bytes, parse_numbers

_Line = tuple[int, str]  # its number and its words


@dataclass(frozen=True)
class Ranges:
    """For some sorted indices, the values that become `lower` and `upper`."""

    lower: float
    upper: float
    indices: NDArray[np.intp]
    least: Floats
    greatest: Floats

    def apply(self, values: Floats, which: Any) -> Floats:
        """Map each value by the range at its position in `which`."""
        least, greatest = self.least[which], self.greatest[which]
        with np.errstate(all="ignore"):
            span = greatest - least
            mapped = self.lower + (self.upper - self.lower) * (values - least) / span
        mapped = np.select([values == least, values == greatest], [self.lower, self.upper], mapped)
        if not (np.isfinite(mapped).all() and np.isfinite(span).all()):
            raise ValueError(
                "Scaling gives a value that is not finite: a range is too wide for a float64, or "
                "the targets had only one value when it was saved. Check the extreme values."
            )
        return mapped


class Scaling(NamedTuple):
    """The ranges of the features and, if it is scaled, of the target."""

    features: Ranges
    target: Ranges | None


def find_ranges(X: CSR, lower: float, upper: float) -> Ranges:
    """Return the ranges of the columns that vary. An entry that is left out counts as 0."""
    indices = np.unique(X.indices).astype(np.intp)
    which = np.searchsorted(indices, X.indices)
    has_zero = np.bincount(which, minlength=len(indices)) < X.shape[0]
    least, greatest = np.where(has_zero, 0, np.inf), np.where(has_zero, 0, -np.inf)
    np.minimum.at(least, which, X.data)
    np.maximum.at(greatest, which, X.data)
    return _varying(lower, upper, indices, least, greatest)


def target_range(y: Floats, lower: float, upper: float) -> Ranges:
    """Return the range of the targets, even if they are all the same."""
    ends = y if len(y) else np.zeros(1)
    return Ranges(
        lower, upper, np.zeros(1, np.intp), np.array([ends.min()]), np.array([ends.max()])
    )


def _varying(
    lower: float, upper: float, indices: NDArray[np.intp], least: Floats, greatest: Floats
) -> Ranges:
    varies = least != greatest
    return Ranges(lower, upper, indices[varies], least[varies], greatest[varies])


def format_scaling(scaling: Scaling) -> Iterator[str]:
    """Yield the text of a range file."""
    x, y = scaling
    if y:
        yield f"y\n{y.lower:.17g} {y.upper:.17g}\n{y.least[0]:.17g} {y.greatest[0]:.17g}\n"
    yield f"x\n{x.lower:.17g} {x.upper:.17g}\n"
    table = np.column_stack([x.indices, x.least, x.greatest])
    yield "%d %.17g %.17g\n" * len(table) % tuple(table.ravel().tolist())


def read_scaling(path: str) -> Scaling:
    """Read a range file."""
    with open_bytes(path) as file, as_passages(file, path) as passages:
        return _parse_scaling((line for passage in passages for line in passage.lines()), path)


def _parse_scaling(lines: Iterator[_Line], path: str) -> Scaling:
    def next_line() -> _Line:
        if (line := next(lines, None)) is None:
            raise ValueError(f"{name_of(path)} is cut short. Write it again with gramian scale -s.")
        return line

    target = None
    number, section = next_line()
    if section == "y":
        limits = _numbers(next_line(), "lower upper", path)
        target = target_range(np.array(_numbers(next_line(), "least greatest", path)), *limits)
        number, section = next_line()
    if section != "x":
        cause = "a range file, as -s writes it, must have x here."
        raise fault_at(path, number, NOT_TEXT if is_binary(section) else cause)
    lower, upper = _numbers(next_line(), "lower upper", path)
    indices, least, greatest = _feature_table(lines, path).T
    return Scaling(_varying(lower, upper, indices.astype(np.intp), least, greatest), target)


def _feature_table(lines: Iterator[_Line], path: str) -> Floats:
    table, last = array("d"), -1.0
    for line in lines:
        index, *ends = _numbers(line, "index least greatest", path)
        if index % 1 or not last < index <= _core.largest_feature_index:
            raise fault_at(path, line[0], "the indices must be whole numbers, each above the last.")
        table.extend([last := index, *ends])
    return np.reshape(table, (-1, 3))


def _numbers(line: _Line, layout: str, path: str) -> list[float]:
    number, text = line
    values = parse_numbers(text, len(layout.split()))
    if values is None or values[-2] > values[-1]:
        raise fault_at(path, number, f"a range file must have these numbers here: {layout}.")
    return list(values.tolist())

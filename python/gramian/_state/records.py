"""The fields of a saved model, each checked as it is read. Free of scikit-learn."""

from __future__ import annotations

import math
import reprlib
import sys
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.points import Matrix, canonical_csr

Fields: TypeAlias = dict[str, Any]
# None stands for any length.
Shape: TypeAlias = tuple[int | None, ...]

INT32_MAX = 2**31 - 1
_LARGEST_COUNT = 2**63 - 1


class Record:
    """An object of the document. A getter raises a ValueError unless its field is as it asks.

    A pickle can run any code, so its fields are trusted as they are. They may hold any object.
    """

    def __init__(self, fields: Fields, place: str = "", *, is_trusted: bool = False) -> None:
        self.is_trusted = is_trusted
        self._fields = fields
        self.place = place
        self._unread = set(fields)
        self._children: list[Record] = []

    def names(self) -> list[str]:
        """Return the names of all the fields."""
        return list(self._fields)

    def take(self, name: str) -> Any:
        """Return a field, whatever it holds."""
        if name not in self._fields:
            raise ValueError(f"The field {self.place}{name} is missing.")
        self._unread.discard(name)
        return self._fields[name]

    def has(self, name: str) -> bool:
        """Whether a field is other than null. It must be there either way."""
        return self.take(name) is not None

    def require(self, holds: object, name: str, expected: str) -> None:
        """Refuse a field unless a condition holds."""
        if not (holds or self.is_trusted):
            found = _summary(self._fields[name])
            raise ValueError(f"The field {self.place}{name} must be {expected}; got {found}.")

    def check_all_read(self) -> None:
        """Refuse fields that nothing has asked for, since they might have changed the meaning."""
        if self._unread:
            raise ValueError(f"The field {self.place}{min(self._unread)} is not in the format.")
        for child in self._children:
            child.check_all_read()

    def record(self, name: str) -> Record:
        """Return an object."""
        self.require(isinstance(self.take(name), dict), name, "an object")
        return self._child(self._fields[name], name)

    def sequence(self, name: str, length: int | None = None) -> Record:
        """Return a list, as a record whose names are the positions."""
        items = self.take(name)
        is_list = isinstance(items, list) and length in (None, len(items))
        self.require(is_list, name, "a list" if length is None else f"a list of {length}")
        return self._child({str(position): item for position, item in enumerate(items)}, name)

    def records(self, name: str, length: int | None = None) -> list[Record]:
        """Return a list of objects."""
        items = self.sequence(name, length)
        return [items.record(position) for position in items.names()]

    def text(self, name: str, options: Collection[str] | None = None) -> str:
        """Return a string, which is one of `options` if there are any."""
        value = self.take(name)
        is_valid = isinstance(value, str) and (options is None or value in options)
        self.require(is_valid, name, "text" if options is None else f"one of {list(options)}")
        return str(value)

    def texts(self, name: str, length: int | None = None) -> list[str]:
        """Return a list of strings."""
        items = self.sequence(name, length)
        return [items.text(position) for position in items.names()]

    def boolean(self, name: str) -> bool:
        """Return true or false."""
        self.require(isinstance(self.take(name), bool), name, "true or false")
        return bool(self._fields[name])

    def integer(self, name: str, low: int = 0, high: int = _LARGEST_COUNT) -> int:
        """Return an integer from `low` to `high`, both included."""
        value = self.take(name)
        is_valid = type(value) is int and low <= value <= high
        self.require(is_valid, name, f"an integer from {low} to {high}")
        return int(value)

    def number(self, name: str, low: float = -math.inf, *, finite: bool = True) -> float:
        """Return a number of at least `low`. Unless `finite`, it may be infinite or NaN."""
        value = self.take(name)
        fits = isinstance(value, float) or (type(value) is int and abs(value) <= sys.float_info.max)
        self.require(fits, name, "a number")
        self._check_range(name, np.asarray(float(value)), low, finite)
        return float(value)

    def interval(self, name: str) -> tuple[float, float] | None:
        """Return the bounds that `describe_interval` gave."""
        if not self.has(name):
            return None
        ends = self.sequence(name, 2)
        low = ends.number("0", low=0)
        return low, ends.number("1", low=low, finite=False)

    def floats(
        self, name: str, shape: Shape, low: float = -math.inf, *, finite: bool = True
    ) -> NDArray[np.float64]:
        """Return a float64 array, whose entries are as in `number`."""
        array = self.array(name, shape, np.float64)
        self._check_range(name, array, low, finite)
        return array

    def rows(self, name: str, n_features: int) -> NDArray[np.float64]:
        """Return a finite, dense matrix of at least one point."""
        array = self.floats(name, (None, n_features))
        self.require(array.size, name, "not empty")
        return array

    def n_features(self) -> int:
        """Return the field of this name, which the core must be able to count."""
        return self.integer("n_features", low=1, high=INT32_MAX)

    def target_axis(self) -> tuple[int, ...]:
        """Return the shape of one row's targets, from ``n_targets``: null if `y` was a vector."""
        return (self.integer("n_targets", low=1),) if self.has("n_targets") else ()

    def integers(self, name: str, shape: Shape, high: int = _LARGEST_COUNT) -> NDArray[np.int64]:
        """Return an int64 array with entries from 0 to `high`, both included."""
        array = self.array(name, shape, np.int64)
        is_valid = not array.size or 0 <= array.min() <= array.max() <= high
        self.require(is_valid, name, f"within 0 to {high}")
        return array

    def positions(self, name: str, length: int | None, among: int) -> NDArray[np.int64]:
        """Return a vector of different indices into `among` things."""
        array = self.integers(name, (length,), among - 1)
        self.require(len(np.unique(array)) == len(array), name, "free of repeats")
        return array

    def array(self, name: str, shape: Shape, dtype: type | None = None) -> NDArray[Any]:
        """Return an array of this shape and, if it is given, this type."""
        array = self.take(name)
        is_valid = (
            isinstance(array, np.ndarray)
            and (dtype is None or array.dtype == dtype)
            and array.ndim == len(shape)
            and all(length in (None, n) for length, n in zip(shape, array.shape, strict=True))
        )
        kind = "an array" if dtype is None else f"an array of {np.dtype(dtype)}"
        self.require(is_valid, name, f"{kind} with shape {str(shape).replace('None', 'any')}")
        return np.asarray(array)

    def points(self, name: str, n_rows: int | None, n_features: int) -> Matrix:
        """Return a finite matrix that `describe_points` gave: dense, or canonical CSR."""
        if not isinstance(self.take(name), dict):
            return self._coordinates(name, (n_rows, n_features))
        rows = self.record(name)
        values = rows._coordinates("values", (None,))
        columns = rows.integers("columns", values.shape, n_features - 1)
        starts = rows.integers("row_starts", (None if n_rows is None else n_rows + 1,), len(values))
        is_partition = starts.size and starts[0] == 0 and starts[-1] == len(values)
        is_partition = is_partition and (np.diff(starts) >= 0).all()
        rows.require(is_partition, "row_starts", f"rising from 0 to {len(values)}")
        index = np.int32 if len(values) <= INT32_MAX else np.int64
        matrix = sparse.csr_array(
            (values, columns.astype(index), starts.astype(index)), (len(starts) - 1, n_features)
        )
        rows.require(matrix.has_canonical_format, "columns", "rising along each row")
        return matrix

    def labels(self, name: str, least: int = 2) -> NDArray[Any]:
        """Return the sorted labels that `describe_labels` gave."""
        if isinstance(self.take(name), list):
            self.texts(name)
            labels = np.array(self.take(name), object)  # a pickle's may be of a subclass of str
        else:
            labels = self.array(name, (None,))
        is_valid = len(labels) >= least and (labels[:-1] < labels[1:]).all()
        self.require(is_valid, name, f"{least} or more labels in rising order")
        return labels

    def _coordinates(self, name: str, shape: Shape) -> NDArray[Any]:
        array = self.array(name, shape)
        self.require(array.dtype in (np.float32, np.float64), name, "of float32 or float64")
        self._check_range(name, array, -math.inf, finite=True)
        return array

    def _child(self, fields: Fields, name: str) -> Record:
        self._children.append(Record(fields, f"{self.place}{name}.", is_trusted=self.is_trusted))
        return self._children[-1]

    def _check_range(self, name: str, values: NDArray[Any], low: float, finite: bool) -> None:
        self.require(not finite or np.isfinite(values).all(), name, "finite")
        self.require(low == -math.inf or (values >= low).all(), name, f"at least {low:g}")


def describe_points(X: Matrix) -> Any:
    """Return the field for a dense or sparse matrix of float32 or float64."""
    if isinstance(X, np.ndarray):
        return X
    rows = canonical_csr(X)
    return {
        "values": rows.data,
        "columns": integers(rows.indices),
        "row_starts": integers(rows.indptr),
    }


def describe_interval(interval: tuple[float, float] | None) -> list[float] | None:
    """Return the field for the bounds of a positive number, if it has any."""
    return None if interval is None else [float(end) for end in interval]


def describe_labels(labels: NDArray[Any]) -> Any:
    """Return the field for classes: their array, or a list if they are Python strings."""
    return labels.tolist() if labels.dtype.kind == "O" else labels


def floats(values: Any) -> NDArray[np.float64]:
    """Return the field for an array of real numbers."""
    return np.asarray(values, np.float64)


def integers(values: Any) -> NDArray[np.int64]:
    """Return the field for an array of counts or indices."""
    return np.asarray(values, np.int64)


def _summary(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return reprlib.repr(value)
    start = reprlib.repr(value.flat[:7].tolist())
    return f"an array of {value.dtype} with shape {value.shape}, {start}"

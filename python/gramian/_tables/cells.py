"""The columns of a data frame or an array, whatever they hold, in one form."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from gramian._checks.arrays import as_reals, check_one_point_per_row
from gramian._checks.errors import InputError, InputTypeError
from gramian._checks.frames import as_frame
from gramian._checks.points import is_sparse

_DAY = dt.timedelta(days=1)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d|$)")


class Cells(NamedTuple):
    """One column. `values` are those of the rows that are not missing.

    Text is an array of objects. The other kinds are floats: a "number" itself, a "date" in days
    since 1970, a "duration" in days, and a "time" in hours since midnight. Text `is_categorical`
    if its type says so.
    """

    name: str
    kind: str
    values: NDArray[Any]
    is_missing: NDArray[np.bool_]
    is_categorical: bool = False

    def with_dates_parsed(self) -> Cells:
        """Read text as dates if all of it is in ISO 8601, which is how a CSV file leaves them."""
        if self.kind == "text" and all(map(_ISO_DATE.match, self.values)):
            with suppress(ValueError):
                days = [_measure(parse_date(text))[1] for text in self.values]
                return self._replace(kind="date", values=np.array(days, np.float64))
        return self

    def labels(self) -> list[str]:
        """Return the values as text."""
        return list(map(label_of, self.values.tolist()))


def read_cells(X: Any) -> list[Cells]:
    """Return the columns of a frame, or those of an array, which are named x0, x1 and so on."""
    if (frame := as_frame(X)) is not None:
        check_one_point_per_row(frame.shape, "X")
        return [_of_series(str(name), frame.get_column(name)) for name in frame.columns]
    array = _as_array(X)
    check_one_point_per_row(array.shape, "X")
    return [_of_vector(f"x{position}", column) for position, column in enumerate(array.T)]


def parse_date(text: str) -> dt.datetime:
    """Read ISO 8601, or raise a ValueError. A month stands for its first day."""
    return dt.datetime.fromisoformat(f"{text}-01" if len(text) == len("yyyy-mm") else text)


def as_dates(days: NDArray[Any]) -> NDArray[Any]:
    """Return days since 1970 as NumPy's dates."""
    return np.asarray(np.rint(86_400_000 * days).astype("datetime64[ms]"))


def _as_array(X: Any) -> NDArray[Any]:
    if is_sparse(X) or np.ma.is_masked(X):
        return as_reals(X, "X")  # which refuses them
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.dtype.kind in "mM":  # whose finer units would become integers
        return array.astype(f"{array.dtype.kind}8[us]").astype(object)
    return array.astype(object) if array.dtype.kind in "OUST" else as_reals(array, "X")


def _of_series(name: str, series: nw.Series[Any]) -> Cells:
    is_missing, present = series.is_null().to_numpy(), series.drop_nulls()
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        cells = _of_vector(name, present.to_numpy())
    elif series.dtype in (nw.Categorical, nw.Enum):  # even if its levels are numbers
        labels = np.array(list(map(label_of, present.to_list())), object)
        return Cells(name, "text", labels, is_missing, is_categorical=True)
    else:
        cells = _of_vector(name, np.fromiter(present.to_list(), object, len(present)))
    is_missing = is_missing.copy()
    is_missing[~is_missing] = cells.is_missing  # To polars and pyarrow, NaN is not null.
    return cells._replace(is_missing=is_missing)


def _of_vector(name: str, vector: NDArray[Any]) -> Cells:
    if vector.dtype != object:
        is_missing = np.isnan(vector)
        return _of_quantities(name, "number", vector[~is_missing], is_missing)
    is_missing = np.fromiter(map(is_missing_cell, vector), bool, len(vector))
    present = vector[~is_missing]
    try:
        measured = list(map(_measure, present))
    except TypeError as error:
        raise InputTypeError(f"Column {name!r} of X can't be encoded: {error}") from None
    kinds = {kind for kind, _ in measured} or {"number"}
    if "text" in kinds or len(kinds) > 1:
        return Cells(name, "text", np.array(list(map(label_of, present)), object), is_missing)
    return _of_quantities(name, kinds.pop(), [value for _, value in measured], is_missing)


def _of_quantities(name: str, kind: str, values: Any, is_missing: NDArray[np.bool_]) -> Cells:
    numbers = np.asarray(values, np.float64)
    if np.isinf(numbers).any():
        raise InputError(
            f"Column {name!r} of X contains infinity. Mark such cells as missing, with NaN."
        )
    return Cells(name, kind, numbers, is_missing)


def is_missing_cell(value: Any) -> bool:
    if isinstance(value, Real | Decimal | dt.datetime | np.generic):
        return bool(value != value)  # noqa: PLR0124 (as only NaN and NaT are)
    return value is None or type(value).__name__ == "NAType"  # pandas's


def _measure(value: Any) -> tuple[str, float]:  # noqa: PLR0911 (one for each type)
    """Return the kind of a cell, and its size."""
    match value:
        case str() | bytes():
            return "text", np.nan
        case np.datetime64() | np.timedelta64():
            return _measure(value.astype(f"{value.dtype.kind}8[us]").item())
        case Real() | Decimal() | np.bool_():
            return "number", float(value)
        case dt.datetime():
            return "date", (value.replace(tzinfo=value.tzinfo or dt.UTC) - _EPOCH) / _DAY
        case dt.date():
            return "date", (value - _EPOCH.date()).days
        case dt.timedelta():
            return "duration", value / _DAY
        case dt.time():
            return "time", value.hour + value.minute / 60 + value.second / 3600
        case _ if hasattr(value, "to_timestamp"):  # pandas's Period
            return _measure(value.to_timestamp())
    raise TypeError(
        f"each argument must be a string, a date, a duration or a number, not a "
        f"{type(value).__name__}. Split it into columns of those, or leave it out."
    )


def label_of(value: Any) -> str:
    """Give 1, 1.0 and True one name, since a missing cell changes the type of a whole column."""
    is_whole = isinstance(value, Integral | np.bool_) or (
        isinstance(value, float) and value.is_integer()
    )
    return str(int(value) if is_whole else value)

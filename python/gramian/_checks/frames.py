"""Data frames and series of any library, such as pandas, polars or pyarrow, read through narwhals.

Kernels use this module, so it doesn't import scikit-learn.
"""

from __future__ import annotations

from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.errors import InputError

HOW_TO_ENCODE = (
    "As features, text, categories, dates and durations suit gramian.TableEncoder, as in "
    "make_pipeline(TableEncoder(), SVC()). As y, text and categories suit a classifier."
)
HOW_TO_FILL = " gramian.TableEncoder fills them in, as in make_pipeline(TableEncoder(), SVC())."
_NUMBER = Real | Decimal | np.bool_


def as_tabular(values: Any) -> nw.DataFrame[Any] | nw.Series[Any] | None:
    """View a data frame or a series as narwhals's. Anything else gives None."""
    if isinstance(values, np.ndarray | list | tuple) or sparse.issparse(values):
        return None  # narwhals would take longer to say so than a small prediction does
    if (pyarrow := get_pyarrow()) is not None:  # narwhals knows only its chunked containers
        if isinstance(values, pyarrow.Array):
            values = pyarrow.chunked_array([values])
        elif isinstance(values, pyarrow.RecordBatch):
            values = pyarrow.Table.from_batches([values])
    pandas = get_pandas()
    if pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values)
    tabular = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(tabular, nw.LazyFrame):
        raise InputError("A lazy frame has no rows yet. Pass the result of collect() or compute().")
    return tabular if isinstance(tabular, nw.DataFrame | nw.Series) else None


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """View a data frame as narwhals's. Anything else gives None."""
    tabular = as_tabular(X)
    return tabular if isinstance(tabular, nw.DataFrame) else None


def column_names(X: Any) -> list[Any]:
    """Return the names of a data frame's columns. Anything else has none."""
    frame = as_frame(X)
    return [] if frame is None else frame.columns


def labelled_like(X: Any, values: NDArray[Any]) -> Any:
    """Return a value for each cell of `X`, under its names and index if it is a data frame."""
    frame = as_frame(X)
    if frame is None:
        return values
    if frame.implementation.is_pandas_like():
        return nw.get_native_namespace(frame).DataFrame(values, X.index, X.columns)
    return nw.from_numpy(values, frame.columns, backend=frame.implementation).to_native()


def read_numbers(values: Any, name: str, *, allow_missing: bool = False) -> Any:
    """Return a data frame or a series as an array of real numbers, and anything else as it is.

    Dates, durations, categories and text are refused, since each library has its own way to pass
    them off as numbers. So are missing values, unless they are allowed, and become NaN.
    """
    tabular = as_tabular(values)
    if tabular is None:
        return values
    if isinstance(tabular, nw.Series):
        numbers = _column_numbers(tabular, name)
    else:
        numbers = _frame_numbers(tabular, name)
    if not allow_missing and numbers.dtype.kind == "f" and np.isnan(numbers.min(initial=0)):
        raise _missing_value(tabular, name, np.isnan(numbers))
    return numbers


def read_labels(values: Any, name: str) -> Any:
    """Return a data frame or a series as an array with none missing, and anything else as it is."""
    tabular = as_tabular(values)
    if tabular is None:
        return values
    columns = [tabular] if isinstance(tabular, nw.Series) else tabular.iter_columns()
    is_missing = np.transpose([column.is_null().to_numpy() for column in columns])
    if is_missing.any():
        raise _missing_value(tabular, name, is_missing)
    return tabular.to_numpy()


def _frame_numbers(frame: nw.DataFrame[Any], name: str) -> NDArray[Any]:
    dtypes = set(frame.schema.values())
    if len(dtypes) <= 1 and all(map(_is_plain, dtypes)):
        block = frame.to_numpy()  # a view, where the library can give one
        if block.dtype != object:  # as pandas gives for its nullable types
            return block
    columns = map(frame.get_column, frame.columns)
    return np.column_stack([_column_numbers(each, _title(each.name, name)) for each in columns])


def _is_plain(dtype: Any) -> bool:
    """Tell whether NumPy has this type of number."""
    return bool(dtype.is_float() or dtype.is_integer()) and dtype not in (nw.Int128, nw.UInt128)


def _column_numbers(column: nw.Series[Any], title: str) -> NDArray[Any]:
    """Return the values, with NaN for those that are missing."""
    if column.null_count():
        numbers = np.full(len(column), np.nan)
        numbers[~column.is_null().to_numpy()] = _column_numbers(column.drop_nulls(), title)
        return numbers
    dtype = column.dtype
    # Python's numbers count as Object, and pandas's sparse columns as Unknown.
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown):
        is_wide = dtype.is_integer() and not _is_plain(dtype)
        values = (column.cast(nw.Float64) if is_wide else column).to_numpy()
        if values.dtype.kind in "biuf":
            return values
        if values.dtype == object and all(isinstance(value, _NUMBER) for value in values):
            return values.astype(np.float64)
    raise InputError(
        f"{title} holds {dtype} values, not numbers. Encode it, or leave it out. {HOW_TO_ENCODE}"
    )


def _missing_value(
    tabular: nw.DataFrame[Any] | nw.Series[Any], name: str, is_missing: NDArray[np.bool_]
) -> InputError:
    row, position = divmod(int(is_missing.argmax()), is_missing[0].size)
    title = name if isinstance(tabular, nw.Series) else _title(tabular.columns[position], name)
    return InputError(
        f"{title} has missing values (null or NaN), first in row {row:,}. Fill them in, or drop "
        f"their rows.{HOW_TO_FILL if name == 'X' else ''}"
    )


def _title(column: object, name: str) -> str:
    return f"Column {column!r} of {name}"

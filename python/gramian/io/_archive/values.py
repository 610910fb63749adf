"""The values of an estimator's parameters, which come back with the type that they had.

Only the classes listed here are ever built, by name. A file can't ask for any other.
"""

from __future__ import annotations

import importlib
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas
from numpy.typing import NDArray
from sklearn import compose, model_selection
from sklearn.base import BaseEstimator
from sklearn.gaussian_process import kernels as sklearn_kernels

from gramian._state.records import Fields, Record
from gramian.io._archive.container import is_storable
from gramian.kernels import Kernel
from gramian.kernels._state import describe_kernel, restore_kernel

USE_JOBLIB = (
    "Use joblib.dump(model, path) and joblib.load(path), but load only files that you trust, since "
    "those run code."
)


def _bounded(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}_bounds" for name in names))


_SHUFFLED = ("n_splits", "shuffle", "random_state")
_REPEATED = ("n_splits", "n_repeats", "random_state")
_DRAWN = ("n_splits", "test_size", "train_size", "random_state")
# The arguments of each of scikit-learn's classes, by name.
SPLITTERS = {
    "KFold": _SHUFFLED,
    "StratifiedKFold": _SHUFFLED,
    "GroupKFold": _SHUFFLED,
    "StratifiedGroupKFold": _SHUFFLED,
    "RepeatedKFold": _REPEATED,
    "RepeatedStratifiedKFold": _REPEATED,
    "ShuffleSplit": _DRAWN,
    "StratifiedShuffleSplit": _DRAWN,
    "GroupShuffleSplit": _DRAWN,
    "TimeSeriesSplit": ("n_splits", "max_train_size", "test_size", "gap"),
    "LeaveOneOut": (),
    "LeaveOneGroupOut": (),
    "LeavePOut": ("p",),
    "LeavePGroupsOut": ("n_groups",),
    "PredefinedSplit": ("test_fold",),
}
SKLEARN_KERNELS = {
    "ConstantKernel": _bounded("constant_value"),
    "WhiteKernel": _bounded("noise_level"),
    "RBF": _bounded("length_scale"),
    "Matern": (*_bounded("length_scale"), "nu"),
    "RationalQuadratic": _bounded("length_scale", "alpha"),
    "ExpSineSquared": _bounded("length_scale", "periodicity"),
    "DotProduct": _bounded("sigma_0"),
    "PairwiseKernel": (*_bounded("gamma"), "metric", "pairwise_kernels_kwargs"),
    "Sum": ("k1", "k2"),
    "Product": ("k1", "k2"),
    "Exponentiation": ("kernel", "exponent"),
}
_FOREIGN: dict[str, tuple[Any, Mapping[str, tuple[str, ...]]]] = {
    "splitter": (model_selection, SPLITTERS),
    "sklearn_kernel": (sklearn_kernels, SKLEARN_KERNELS),
    "selector": (compose, {"make_column_selector": ("pattern", "dtype_include", "dtype_exclude")}),
}
# What stands for the type of a column, as in OneHotEncoder(dtype=int).
_NUMPY_TYPES = (
    "number integer signedinteger unsignedinteger inexact floating int8 int16 int32 int64 uint8 "
    "uint16 uint32 uint64 float16 float32 float64 bool_ object_ datetime64 timedelta64"
)
_TYPES: dict[str, type] = {kind.__name__: kind for kind in (bool, int, float, str, object)} | {
    f"numpy.{name}": getattr(np, name) for name in _NUMPY_TYPES.split()
}
_DTYPES = [np.dtype(code).name for code in "?bhiqBHIQefdO"]
_PLAIN = (type(None), bool, int, float, str)
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set}
_ENDS = ("start", "stop", "step")
_TWISTER_WORDS = 624
_ADVICE = {
    "kernel": "Or use a kernel from gramian.kernels.",
    "cv": "Or use a number, a list of (train, test) or one of scikit-learn's own splitters.",
    "scoring": "Or name the metrics, as in scoring='f1_macro', or save best_estimator_ alone.",
    "refit": "Or save best_estimator_ alone.",
    "func": "Or apply the function to the data beforehand.",
    "transformers": "Or select columns by name, position, slice, mask or make_column_selector.",
    "categories_": "Or turn that column into text or numbers, or use gramian.TableEncoder.",
}


def describe_value(value: Any, parameter: str) -> Any:
    """Return the field for a value of this parameter, or refuse the value.

    An estimator stands for itself, here and in `restore_value`.
    """
    kind = type(value)
    if kind in _PLAIN or isinstance(value, BaseEstimator):
        return value
    if kind is list:
        return [describe_value(each, parameter) for each in value]
    if kind in _COLLECTIONS.values():
        items = sorted(value, key=repr) if kind is set else list(value)
        return {"type": kind.__name__, "items": describe_value(items, parameter)}
    if isinstance(value, Mapping):
        items = [list(item) for item in value.items()]
        return {"type": "dict", "items": describe_value(items, parameter)}
    fields = (
        _describe_selection(value, parameter)
        or _describe_numpy(value, parameter)
        or _describe_object(value, parameter)
    )
    if fields is None:
        what = "code" if callable(value) else f"a {kind.__name__}"
        role = "attribute" if parameter.endswith("_") else "parameter"
        advice = _ADVICE.get(parameter, "Or set it to plain numbers, strings, lists or arrays.")
        raise ValueError(
            f"The {role} {parameter} holds {reprlib.repr(value)}, and the file has no place "
            f"for {what}. {USE_JOBLIB} {advice}"
        )
    return fields


def _describe_selection(value: Any, parameter: str) -> Fields | None:
    """Describe what picks out rows, columns or cells."""
    if type(value) in (range, slice):
        ends = {end: describe_value(getattr(value, end), parameter) for end in _ENDS}
        return {"type": type(value).__name__} | ends
    if isinstance(value, np.dtype) and value.name in _DTYPES:
        return {"type": "dtype", "name": value.name}
    if name := next((name for name, kind in _TYPES.items() if value is kind), None):
        return {"type": "class", "name": name}
    if (pandas := get_pandas()) and value is pandas.NA:
        return {"type": "pandas_na"}
    return None


def _describe_numpy(value: Any, parameter: str) -> Fields | None:
    if isinstance(value, np.generic) and is_storable(np.asarray(value).dtype):
        return {"type": "scalar", "value": np.array([value])}
    if type(value) is np.ndarray and is_storable(value.dtype):
        return {"type": "ndarray", "value": value}
    if type(value) is np.ndarray and value.dtype == object and value.ndim == 1:
        return {"type": "object_vector", "items": describe_value(value.tolist(), parameter)}
    if type(value) is np.random.RandomState:
        state = value.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            return {
                "type": "random_state",
                "words": state["state"]["key"],
                "position": int(state["state"]["pos"]),
                "spare_normal": float(state["gauss"]) if state["has_gauss"] else None,
            }
    return None


def _describe_object(value: Any, parameter: str) -> Fields | None:
    if isinstance(value, Kernel):
        return {"type": "kernel", "value": describe_kernel(value)}
    name = type(value).__name__
    for tag, (module, classes) in _FOREIGN.items():
        if name in classes and type(value) is getattr(module, name):
            held = vars(value) | getattr(value, "cvargs", {})  # where repeated folds keep n_splits
            arguments = {each: describe_value(held[each], parameter) for each in classes[name]}
            return {"type": tag, "name": name, "arguments": arguments}
    return None


def restore_value(parent: Record, name: str) -> Any:
    """Return the value that `describe_value` gave as this field."""
    field = parent.take(name)
    if isinstance(field, (*_PLAIN, BaseEstimator)):
        return field
    if isinstance(field, list):
        if all(isinstance(each, _PLAIN) for each in field):  # such as the many rows of a split
            return field
        items = parent.sequence(name)
        return [restore_value(items, position) for position in items.names()]
    record = parent.record(name)
    kind = record.text("type", _READERS)
    try:
        return _READERS[kind](record, kind)
    except (TypeError, OverflowError) as error:  # such as a list for a key
        parent.require(False, name, f"a valid {kind} ({error})")


def restore_vector(parent: Record, name: str, length: int | None = None) -> NDArray[Any]:
    """Return a value that is a vector of numbers, text or missing cells."""
    vector = restore_value(parent, name)
    is_valid = isinstance(vector, np.ndarray) and vector.ndim == 1 and length in (None, len(vector))
    parent.require(is_valid, name, "a vector" if length is None else f"a vector of {length}")
    return np.asarray(vector)


def _restore_collection(record: Record, kind: str) -> Any:
    record.require(isinstance(record.take("items"), list), "items", "a list")
    items = restore_value(record, "items")
    if kind == "object_vector":
        return np.fromiter(items, object, len(items))
    if kind != "dict":
        return _COLLECTIONS[kind](items)
    are_pairs = all(isinstance(item, list) and len(item) == 2 for item in items)
    record.require(are_pairs and len(dict(items)) == len(items), "items", "pairs, one for each key")
    return dict(items)


def _restore_range(record: Record, _kind: str) -> range:
    start, stop, step = (record.integer(end, low=-(2**63)) for end in _ENDS)
    record.require(step, "step", "other than 0")
    return range(start, stop, step)


def _restore_pandas_na(_record: Record, _kind: str) -> Any:
    try:
        return importlib.import_module("pandas").NA
    except ImportError as error:
        raise ValueError("It marks missing cells with pandas.NA. Install pandas.") from error


def _restore_array(record: Record, _kind: str) -> Any:
    record.require(isinstance(record.take("value"), np.ndarray), "value", "an array")
    return record.take("value")


def _restore_random_state(record: Record, _kind: str) -> np.random.RandomState:
    words = record.array("words", (_TWISTER_WORDS,), np.uint32)
    # From nothing but zeros, it would draw zeros for ever, and a normal draw would never end.
    record.require(words[1:].any(), "words", "not all 0")
    position = record.integer("position", high=_TWISTER_WORDS)  # NumPy takes it on trust
    spare = record.number("spare_normal") if record.has("spare_normal") else None
    random = np.random.RandomState(0)
    random.set_state(("MT19937", words, position, int(spare is not None), spare or 0.0))
    return random


def _restore_foreign(record: Record, kind: str) -> Any:
    module, classes = _FOREIGN[kind]
    name, arguments = record.text("name", classes), record.record("arguments")
    if name == "PredefinedSplit":  # which would spell out a range, however long
        folds = restore_value(arguments, "test_fold")
        arguments.require(isinstance(folds, np.ndarray), "test_fold", "an array")
        return model_selection.PredefinedSplit(folds)
    values = {each: restore_value(arguments, each) for each in classes[name]}
    for part in values.keys() & {"k1", "k2", "kernel"}:
        arguments.require(isinstance(values[part], module.Kernel), part, "a scikit-learn kernel")
    return getattr(module, name)(**values)


_READERS = {
    "tuple": _restore_collection,
    "set": _restore_collection,
    "dict": _restore_collection,
    "object_vector": _restore_collection,
    "range": _restore_range,
    "slice": lambda record, _kind: slice(*(restore_value(record, end) for end in _ENDS)),
    "dtype": lambda record, _kind: np.dtype(record.text("name", _DTYPES)),
    "class": lambda record, _kind: _TYPES[record.text("name", _TYPES)],
    "pandas_na": _restore_pandas_na,
    "scalar": lambda record, _kind: record.array("value", (1,))[0],
    "ndarray": _restore_array,
    "random_state": _restore_random_state,
    "kernel": lambda record, _kind: restore_kernel(record.record("value")),
    "splitter": _restore_foreign,
    "sklearn_kernel": _restore_foreign,
    "selector": _restore_foreign,
}

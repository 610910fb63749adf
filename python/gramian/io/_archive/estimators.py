"""An estimator's document as fields that a file can hold, and back.

A document holds live parameters and nested estimators. Here they become plain values, or are
refused if only a pickle could keep them.
"""

from __future__ import annotations

import functools
import importlib
import reprlib
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer

from gramian._checks.look_alikes import CONVERT_FIRST, is_sklearn_machine
from gramian._estimator import Estimator
from gramian._state.migrations import migrate
from gramian._state.records import Fields, Record
from gramian.io._archive import foreign
from gramian.io._archive.container import is_storable
from gramian.io._archive.values import USE_JOBLIB, describe_value, restore_value

_PUBLIC_MODULES = ("gramian", "gramian.rl", "gramian.io")
_ROUTED_METHODS = (
    "fit",
    "partial_fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "transform",
    "inverse_transform",
)


def describe_estimator(model: Any) -> Fields:
    """Return the fields of an estimator that a file can hold, fitted or not."""
    _check_classes(model)
    is_ours = isinstance(model, Estimator)
    document = model._get_document() if is_ours else foreign.get_document(model)
    parameters = {
        name: describe_value(value, name) for name, value in document["parameters"].items()
    }
    document |= {"parameters": parameters, "metadata_requests": _describe_requests(model)}
    # scikit-learn has no public way to read what `set_output` was told.
    output = vars(model).get("_sklearn_output_config", {}).get("transform")
    if output and "output" not in (document["state"] or ()):
        document["output"] = output
    return {name: _storable(value, name) for name, value in document.items()}


def restore_estimator(record: Record, version: int) -> Any:
    """Return the estimator that `describe_estimator` gave these fields for, in that `version`."""
    name, given = record.text("estimator", _classes()), record.record("parameters")
    place, kind = given.place, _classes()[name]
    live = {n: _with_estimators(given.take(n), f"{place}{n}.", version) for n in given.names()}
    values = Record(live, place)
    document = {
        "estimator": name,
        "parameters": {each: restore_value(values, each) for each in live},
        "feature_names": record.take("feature_names"),
        "state": _with_estimators(record.take("state"), f"{record.place}state.", version),
    }
    current = Record(migrate(document, version), record.place)
    current.take("estimator")
    if issubclass(kind, Estimator):
        (model := kind())._set_document(current)
    else:
        model = foreign.from_document(kind, current)
    _restore_requests(model, record.record("metadata_requests"))
    if "output" in record.names():
        _restore_output(model, record)
    for each in (record, values, current):
        each.check_all_read()
    return model


@functools.cache
def _classes() -> dict[str, type]:
    """Return every class by its name in a file. That is all that a file can ask for."""
    modules = map(importlib.import_module, _PUBLIC_MODULES)
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    return {
        name: kind
        for name, kind in public.items()
        if isinstance(kind, type) and issubclass(kind, Estimator)
    } | foreign.CLASSES


def _strangers(model: Any) -> dict[str, Any]:
    """Return the outermost parts of other classes, by their paths as in ``set_params``."""
    kinds, found = _classes().values(), dict[str, Any]()
    if type(model) not in kinds:
        return {"": model}
    for path, part in sorted(model.get_params().items()):
        is_inside = path.startswith(tuple(f"{outer}__" for outer in found))
        if isinstance(part, BaseEstimator) and type(part) not in kinds and not is_inside:
            found[path] = part
    return found


def _check_classes(model: Any) -> None:
    if strangers := _strangers(model):
        others = ", ".join(kind.__name__ for kind in foreign.CLASSES.values())
        named = " or ".join(
            f"a {type(part).__module__}.{type(part).__qualname__}{path and f' (at {path})'}"
            for path, part in strangers.items()
        )
        ways = "".join(dict.fromkeys(map(_other_way, strangers.values())))
        raise ValueError(
            f"The file can hold gramian's own estimators and scikit-learn's {others}, but not "
            f"{named}. {USE_JOBLIB}{ways}"
        )


def _storable(value: Any, name: str) -> Any:
    """Return the field of this name with its estimators described, or refuse what it holds."""
    match value:
        case _ if name == "scorer" and value is not None:
            raise ValueError(
                "scoring has been changed since the search was fitted, so its scorer_ can't be "
                f"made again. Set it back, fit again, or save best_estimator_ alone. {USE_JOBLIB}"
            )
        case None | int() | float() | str():
            return value
        case np.ndarray() if is_storable(value.dtype):
            return value
        case np.ndarray() if value.dtype.kind == "T":  # labels of StringDType
            return value.tolist()
        case dict():
            return {key: _storable(each, key) for key, each in value.items()}
        case list():
            return [_storable(each, name) for each in value]
        case BaseEstimator():
            return describe_estimator(value)
        case _ if callable(value):
            raise ValueError(
                f"The kernel {value!r} is a Python callable, and the file holds no code. "
                f"{USE_JOBLIB} Or fit with a kernel from gramian.kernels, or with "
                "kernel='precomputed'."
            )
    raise ValueError(f"The file has no place for its {name}, {reprlib.repr(value)}. {USE_JOBLIB}")


def _is_estimator(field: object) -> bool:
    return isinstance(field, dict) and "estimator" in field


def _with_estimators(field: Any, place: str, version: int) -> Any:
    """Return a parameter or a part of a state, with its nested estimators restored."""
    if _is_estimator(field):
        return restore_estimator(Record(field, place), version)
    if isinstance(field, list) and any(isinstance(each, dict | list) for each in field):
        return [_with_estimators(each, f"{place}{i}.", version) for i, each in enumerate(field)]
    if not isinstance(field, dict):
        return field
    return {key: _with_estimators(each, f"{place}{key}.", version) for key, each in field.items()}


def _other_way(model: Any) -> str:
    """Return a further sentence, if what the model does could be had in a class that is saved."""
    kinds = _classes().values()
    name, inner = type(model).__name__, getattr(model, "estimator", None)
    if not _strangers(getattr(model, "best_estimator_", None)):
        return " Or save its best_estimator_, which makes the same predictions."
    if name == "CalibratedClassifierCV" and type(inner) in kinds and hasattr(inner, "probability"):
        return f" Or fit {type(inner).__name__}(probability=True), which has its own probabilities."
    if is_sklearn_machine(model):
        return f" {CONVERT_FIRST}"
    if name in _classes():
        return f" Or fit gramian.{name} in its place."
    return ""


def _restore_output(model: Any, record: Record) -> None:
    record.require(isinstance(model, TransformerMixin), "output", "absent, but for a transformer")
    # Its own method would tell its parts too, each of which has a field of its own.
    kind = TransformerMixin if isinstance(model, ColumnTransformer) else type(model)
    kind.set_output(model, transform=record.text("output", ["default", "pandas", "polars"]))


def _own_requests(model: Any) -> Any:
    """Return the model's requests without those of its parts, which a search would add."""
    return BaseEstimator.get_metadata_routing(model)


def _describe_requests(model: Any) -> Fields:
    """List what ``set_fit_request`` and its like have been told."""
    untold = type(model)(**model.get_params(deep=False))
    routing, defaults = _own_requests(model), _own_requests(untold)
    return {
        method: [[name, alias] for name, alias in sorted(requests.items())]
        for method in _ROUTED_METHODS
        if (
            requests := {
                name: alias
                for name, alias in getattr(routing, method).requests.items()
                if alias not in (None, getattr(defaults, method).requests[name])
            }
        )
    }


def _restore_requests(model: Any, record: Record) -> None:
    for method in set(record.names()).intersection(_ROUTED_METHODS):
        known, pairs = getattr(_own_requests(model), method).requests, record.sequence(method)
        for position in pairs.names():
            pair = pairs.sequence(position, 2)
            name, alias = pair.text("0", known), pair.take("1")
            pair.require(isinstance(alias, bool | str), "1", "true, false or a name")
            with config_context(enable_metadata_routing=True):
                getattr(model, f"set_{method}_request")(**{name: alias})

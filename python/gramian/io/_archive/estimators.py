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
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from gramian._estimator import Estimator
from gramian._state.migrations import migrate
from gramian._state.records import Fields, Record
from gramian.io._archive.container import is_storable
from gramian.io._archive.values import USE_JOBLIB, describe_value, restore_value

_PUBLIC_MODULES = ("gramian", "gramian.rl", "gramian.io")
_ROUTED_METHODS = (
    "fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "transform",
    "inverse_transform",
)


def describe_estimator(model: Any) -> Fields:
    """Return the fields of one of gramian's estimators, fitted or not."""
    if (kind := type(model)) not in _classes().values():
        raise ValueError(
            "The file can hold gramian's own estimators, but not a "
            f"{kind.__module__}.{kind.__qualname__}. {USE_JOBLIB}{_other_way(model)}"
        )
    document = model._get_document()
    parameters = {
        name: value if isinstance(value, BaseEstimator) else describe_value(value, name)
        for name, value in document["parameters"].items()
    }
    document |= {"parameters": parameters, "metadata_requests": _describe_requests(model)}
    return {name: _storable(value, name) for name, value in document.items()}


def restore_estimator(record: Record, version: int) -> Estimator:
    """Return the estimator that `describe_estimator` gave these fields for, in that `version`."""
    name, given = record.text("estimator", _classes()), record.record("parameters")
    document = {
        "estimator": name,
        "parameters": {each: _restore_parameter(given, each, version) for each in given.names()},
        "feature_names": record.take("feature_names"),
        "state": _with_estimators(record.take("state"), f"{record.place}state.", version),
    }
    model, current = _classes()[name](), Record(migrate(document, version), record.place)
    current.take("estimator")
    model._set_document(current)
    _restore_requests(model, record.record("metadata_requests"))
    record.check_all_read()
    current.check_all_read()
    return model


@functools.cache
def _classes() -> dict[str, type[Estimator]]:
    """Return every public estimator by its name, which is all that a file can ask for."""
    modules = map(importlib.import_module, _PUBLIC_MODULES)
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    return {
        name: kind
        for name, kind in public.items()
        if isinstance(kind, type) and issubclass(kind, Estimator)
    }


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
        case Pipeline():
            raise ValueError(
                f"Its estimator is a Pipeline, which the file can't hold. {USE_JOBLIB} Or tune a "
                "plain SVC on features that are already prepared."
            )
        case BaseEstimator():
            return describe_estimator(value)
        case _ if callable(value):
            raise ValueError(
                f"The kernel {value!r} is a Python callable, and the file holds no code. "
                f"{USE_JOBLIB} Or fit with a kernel from gramian.kernels, or with "
                "kernel='precomputed'."
            )
    raise ValueError(f"The file has no place for its {name}, {reprlib.repr(value)}. {USE_JOBLIB}")


def _restore_parameter(given: Record, name: str, version: int) -> Any:
    if _is_estimator(given.take(name)):
        return restore_estimator(given.record(name), version)
    return restore_value(given, name)


def _is_estimator(field: object) -> bool:
    return isinstance(field, dict) and "estimator" in field


def _with_estimators(field: Any, place: str, version: int) -> Any:
    """Return a part of a state, in which the estimators that are nested have been restored."""
    if _is_estimator(field):
        return restore_estimator(Record(field, place), version)
    if not isinstance(field, dict):
        return field
    return {key: _with_estimators(each, f"{place}{key}.", version) for key, each in field.items()}


def _other_way(model: Any) -> str:
    """Return a further sentence, if what the model does could be had in a class that is saved."""
    kinds = _classes().values()
    name, inner = type(model).__name__, getattr(model, "estimator", None)
    if type(getattr(model, "best_estimator_", None)) in kinds:
        return " Or save its best_estimator_, which makes the same predictions."
    if name == "CalibratedClassifierCV" and type(inner) in kinds and hasattr(inner, "probability"):
        return f" Or fit {type(inner).__name__}(probability=True), which has its own probabilities."
    if name in _classes():
        return f" Or fit gramian.{name} in its place."
    return ""


def _own_requests(model: Any) -> Any:
    """Return the model's requests without those of its parts, which a search would add."""
    return BaseEstimator.get_metadata_routing(model)


def _describe_requests(model: Any) -> Fields:
    """List what ``set_fit_request`` and its like have been told."""
    routing, defaults = _own_requests(model), _own_requests(type(model)())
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

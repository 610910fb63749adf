"""What the fields of all estimators share: a name, parameters, feature names, and a state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from gramian._checks.rules import Rule, check_parameters
from gramian._runtime.threads import thread_count
from gramian._state.records import Fields, Record
from gramian.io._archive.values import USE_JOBLIB, describe_value, restore_value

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


class Schema(NamedTuple):
    """How one class of estimator is saved.

    `describe` returns a fitted one's state, and `restore` gives it to a new one. `rules` are those
    by which its ``fit`` checks parameters.
    """

    kind: type
    describe: Callable[[Any], Fields]
    restore: Callable[[Any, Record], None]
    rules: Mapping[str, Rule]


Schemas = Mapping[str, Schema]


def describe_estimator(model: Any, schemas: Schemas) -> Fields:
    """Return the fields of an estimator of one of these classes, fitted or not."""
    name = next((name for name, each in schemas.items() if type(model) is each.kind), None)
    if name is None:
        kind = type(model)
        raise ValueError(
            "The file can hold gramian's own estimators, but not a "
            f"{kind.__module__}.{kind.__qualname__}. {USE_JOBLIB}{_other_way(model, schemas)}"
        )
    parameters = {
        parameter: _describe_parameter(parameter, value, schemas)
        for parameter, value in model.get_params(deep=False).items()
    }
    names = vars(model).get("feature_names_in_")
    return {
        "estimator": name,
        "parameters": parameters,
        "metadata_requests": _describe_requests(model),
        "feature_names": None if names is None else list(names),
        "state": schemas[name].describe(model) if _is_fitted(model) else None,
    }


def restore_estimator(record: Record, schemas: Schemas) -> Any:
    """Return the estimator that `describe_estimator` gave these fields for."""
    schema = schemas[record.text("estimator", schemas)]
    fields = record.record("parameters")
    # A release that adds a parameter must say here what it is in the files that came before.
    parameters = {
        name: _restore_parameter(fields, name, schemas) for name in schema.kind().get_params()
    }
    model = schema.kind(**parameters)
    check_parameters(model, schema.rules)
    if "n_threads" in parameters:
        thread_count(model.n_threads)  # which checks it
    _restore_requests(model, record.record("metadata_requests"))
    if record.has("state"):
        schema.restore(model, record.record("state"))
    if record.has("feature_names"):
        n_features = vars(model).get("n_features_in_")
        record.require(n_features, "feature_names", "null")
        model.feature_names_in_ = np.array(record.texts("feature_names", n_features), object)
    return model


def _is_fitted(model: Any) -> bool:
    """Ask scikit-learn, which answers with an exception."""
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _other_way(model: Any, schemas: Schemas) -> str:
    """Return a further sentence, if what the model does could be had in a class that is saved."""
    kinds = {each.kind for each in schemas.values()}
    name, inner = type(model).__name__, getattr(model, "estimator", None)
    if type(getattr(model, "best_estimator_", None)) in kinds:
        return " Or save its best_estimator_, which makes the same predictions."
    if name == "CalibratedClassifierCV" and type(inner) in kinds and hasattr(inner, "probability"):
        return f" Or fit {type(inner).__name__}(probability=True), which calibrates itself."
    if name in schemas:
        return f" Or fit gramian.{name} in its place."
    return ""


def _describe_parameter(name: str, value: Any, schemas: Schemas) -> Any:
    if name == "estimator" and isinstance(value, Pipeline):
        raise ValueError(
            f"Its estimator is a Pipeline, which the file can't hold. {USE_JOBLIB} Or tune a plain "
            "SVC on features that are already prepared."
        )
    if name == "estimator" and value is not None:
        return describe_estimator(value, schemas)
    return describe_value(value, name)


def _restore_parameter(fields: Record, name: str, schemas: Schemas) -> Any:
    if name == "estimator" and fields.has(name):
        return restore_estimator(fields.record(name), {"SVC": schemas["SVC"]})
    return restore_value(fields, name)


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
        known, pairs = (
            getattr(_own_requests(model), method).requests,
            record.sequence(method),
        )
        for position in pairs.names():
            pair = pairs.sequence(position, 2)
            name, alias = pair.text("0", known), pair.take("1")
            pair.require(isinstance(alias, bool | str), "1", "true, false or a name")
            with config_context(enable_metadata_routing=True):
                getattr(model, f"set_{method}_request")(**{name: alias})

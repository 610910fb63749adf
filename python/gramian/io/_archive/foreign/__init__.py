"""The documents of the few classes of scikit-learn that a file can hold beside gramian's own.

A document must open under any release of scikit-learn, whose private attributes change. So none is
stored. A class that needs some is fitted to a few stand-in rows, which makes them as the installed
release wants them, and then it gets the public attributes of the real fit.
"""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import sklearn
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from gramian._state.records import Fields, Record
from gramian.io._archive.foreign import (
    columns,
    imputer,
    one_against_rest,
    one_hot,
    pipeline,
    scalers,
)
from gramian.io._archive.values import USE_JOBLIB

_LAYOUTS = {
    kind: layout
    for module in (pipeline, columns, one_against_rest, scalers, imputer, one_hot)
    for kind, layout in module.LAYOUTS.items()
}
CLASSES: dict[str, type] = {f"sklearn.{kind.__name__}": kind for kind in _LAYOUTS}
# These change no result, and are not stored.
_INCIDENTAL = ("memory", "force_int_remainder_cols")


def get_document(model: Any) -> Fields:
    """Return what is stored of a model of one of the `CLASSES`, as ``Estimator`` does for ours."""
    kind, parameters = type(model), _stored_parameters(model)
    if kind is ColumnTransformer:
        columns.check_transformers(model)
        parameters["transformers"] = [
            (name, transformer, columns.plain_selection(selection))
            for name, transformer, selection in model.transformers
        ]
    names = vars(model).get("feature_names_in_")
    return {
        "estimator": f"sklearn.{kind.__name__}",
        "parameters": parameters,
        "feature_names": None if names is None else list(names),
        "state": _LAYOUTS[kind].get_state(model),
    }


def from_document(kind: type, document: Record) -> Any:
    """Return the model of a document."""
    names = document.texts("feature_names") if document.has("feature_names") else None
    try:
        model = _construct(kind, document.record("parameters"))
        if document.has("state"):
            _LAYOUTS[kind].set_state(model, document.record("state"), names)
    except (TypeError, OverflowError) as error:  # from scikit-learn's own checks
        raise ValueError(f"Its {kind.__name__} is not valid: {error}") from error
    if names is not None:
        is_valid = len(names) == vars(model).get("n_features_in_")
        document.require(is_valid, "feature_names", "a name for each feature, or null")
        model.feature_names_in_ = np.array(names, object)
    return model


def _stored_parameters(model: Any) -> Fields:
    kind, stored = type(model), {}
    for name, declared in inspect.signature(kind).parameters.items():
        value, default = getattr(model, name), declared.default
        is_default = type(value) is type(default) and repr(value) == repr(default)
        # The default transform_input of scikit-learn 1.10 is an error in earlier releases.
        if name in _INCIDENTAL or (name == "transform_input" and is_default):
            continue
        if name in _LAYOUTS[kind].parameters.split():
            stored[name] = value
        elif not is_default:
            raise ValueError(
                f"The file has no place for the parameter {name} of {kind.__name__}, which is new "
                f"in scikit-learn. Leave it at its default. {USE_JOBLIB}"
            )
    return stored


def _construct(kind: type, given: Record) -> Any:
    names = set(_LAYOUTS[kind].parameters.split()).intersection(given.names())
    known = inspect.signature(kind).parameters
    # Such as MaxAbsScaler's clip. Switched off, it is what an earlier release does anyway.
    for name in names.difference(known):
        if given.take(name) is not False:
            raise ValueError(
                f"Its {kind.__name__} uses {name}, which scikit-learn {sklearn.__version__} "
                "lacks. Upgrade scikit-learn."
            )
    model = kind(**{name: given.take(name) for name in names.intersection(known)})
    if kind is Pipeline:
        pipeline.check_steps(model)
    elif kind is ColumnTransformer:
        columns.check_transformers(model)
    model._validate_params()
    return model

"""``OneVsRestClassifier``: a model for each class or label, or a constant where it never varied."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import multiclass
from sklearn.preprocessing import LabelBinarizer

from gramian._state.records import Fields, Record, describe_labels
from gramian.io._archive.foreign.layout import Layout
from gramian.io._archive.foreign.pipeline import is_fitted

_TARGETS = ("binary", "multiclass", "multilabel-indicator")


def _get_state(model: Any) -> Fields | None:
    if not hasattr(model, "estimators_"):
        return None
    return {
        "n_features": getattr(model, "n_features_in_", None),
        "classes": describe_labels(model.classes_),
        "target": model.label_binarizer_.y_type_,
        "sparse_target": bool(model.label_binarizer_.sparse_input_),
        "models": [
            int(each.y_[0]) if isinstance(each, multiclass._ConstantPredictor) else each
            for each in model.estimators_
        ],
    }


def _set_state(model: Any, state: Record, names: list[str] | None) -> None:
    if state.has("n_features"):
        model.n_features_in_ = state.n_features()
    model.label_binarizer_ = binarizer = LabelBinarizer(sparse_output=True)
    model.classes_ = binarizer.classes_ = classes = state.labels("classes", least=1)
    binarizer.y_type_ = target = state.text("target", _TARGETS)
    binarizer.sparse_input_ = state.boolean("sparse_target")
    state.require(target != "binary" or len(classes) <= 2, "classes", "two, for a binary target")
    models = state.sequence("models", 1 if target == "binary" else len(classes))
    model.estimators_ = [_judge(models, position, model, names) for position in models.names()]


def _judge(models: Record, position: str, whole: Any, names: list[str] | None) -> Any:
    """Return the model of one class."""
    if not isinstance(judge := models.take(position), int):
        is_ready = is_fitted(judge) and hasattr(judge, "predict")
        models.require(is_ready, position, "a fitted predictor, 0 or 1")
        return judge
    constant = multiclass._ConstantPredictor()
    constant.y_ = np.array([models.integer(position, high=1)])
    if hasattr(whole, "n_features_in_"):
        constant.n_features_in_ = whole.n_features_in_
    if names is not None:
        constant.feature_names_in_ = np.array(names, object)
    return constant


LAYOUTS = {
    multiclass.OneVsRestClassifier: Layout("estimator n_jobs verbose", _get_state, _set_state)
}

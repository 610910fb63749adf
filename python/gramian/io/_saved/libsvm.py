"""The state of the estimators that were read from libsvm's files, which remember part of those."""

from __future__ import annotations

from typing import Any

import numpy as np

from gramian._state.records import Fields, Record, floats
from gramian.io._libsvm.model import N_DENSITY_MARKS
from gramian.io._saved.estimators import Schema


def read_from_libsvm(kind: type, usual: Schema) -> Schema:
    """Extend the schema of an estimator to its subclass for libsvm's files."""

    def describe(model: Any) -> Fields:
        return usual.describe(model) | {"libsvm": _describe_header(model._libsvm_header)}

    def restore(model: Any, state: Record) -> None:
        usual.restore(model, state)
        if state.has("libsvm"):
            model._libsvm_header = _restore_header(model, state.record("libsvm"))

    return Schema(kind, describe, restore, usual.rules)


def _describe_header(header: dict[str, list[float]]) -> Fields | None:
    if not header:  # it has been fitted again
        return None
    if "label" in header:
        return {"label_order": floats(header["label"])}
    marks = header.get("prob_density_marks")
    return {
        "laplace_scale": header.get("probA", [None])[0],
        "density_marks": None if marks is None else floats(marks),
    }


def _restore_header(model: Any, fields: Record) -> dict[str, list[float]]:
    if hasattr(model, "classes_"):
        order = fields.floats("label_order", model.classes_.shape)
        fields.require(np.array_equal(np.sort(order), model.classes_), "label_order", "the classes")
        return {"label": order.tolist()}
    header = {"nr_class": [2.0]}
    if fields.has("laplace_scale"):
        header["probA"] = [fields.number("laplace_scale")]
    if fields.has("density_marks"):
        header["prob_density_marks"] = fields.floats("density_marks", (N_DENSITY_MARKS,)).tolist()
    return header

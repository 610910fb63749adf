"""A whole ONNX model: inputs like an example's, the prediction, and its outputs."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper
from sklearn.pipeline import Pipeline

from gramian._checks.arrays import check_one_point_per_row
from gramian._checks.errors import InputError
from gramian._checks.frames import as_frame
from gramian._checks.points import is_sparse
from gramian._runtime.version import __version__
from gramian._tables.cells import read_cells
from gramian.interop._onnx.graph import ML_DOMAIN, ML_OPSET, OPSET, Graph, declaration, refusal
from gramian.interop._onnx.models import best_of, predict
from gramian.interop._onnx.tables import Table
from gramian.interop._onnx.tensor import Tensor

_IR_VERSION = 8  # that of the opset. The default is the newest, which runtimes may not read yet.


def export(model: Any, X: Any) -> ModelProto:
    """Do the work of `to_onnx`."""
    if not hasattr(model, "fit"):
        raise ValueError("The model comes first, then an example of its input: to_onnx(model, X).")
    if isinstance(X, str | os.PathLike):
        raise ValueError(
            "X is an example of the input, not a path. To write a file, use "
            "Path(name).write_bytes(to_onnx(model, X).SerializeToString())."
        )
    graph, examples = Graph(), _examples(model, X)
    inputs = [Tensor(graph, name, example) for name, example in examples.items()]
    are_float32 = [each.dtype == np.float32 for each in inputs if each.dtype != object]
    precision = np.float32 if are_float32 and all(are_float32) else np.float64
    outputs = []
    for name, value in predict(model, Table(inputs), is_float32=any(are_float32)).items():
        result = value if name == "label" else value.astype(precision)
        # A column may have the name of an output.
        final = graph.add("Identity", result.name, output=_distinct(name, examples))
        outputs.append(Tensor(graph, final, result.example))
    declared = (list(map(_declared, tensors)) for tensors in (inputs, outputs))
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(ML_DOMAIN, ML_OPSET)]
    return helper.make_model(
        helper.make_graph(graph.nodes, type(model).__name__, *declared),
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name="gramian",
        producer_version=__version__,
    )


def _examples(model: Any, X: Any) -> dict[str, Any]:
    """Return an array without rows for each input: a matrix of numbers, or a table's columns."""
    frame = as_frame(X)
    if frame is None and (array := X if is_sparse(X) else np.asarray(X)).dtype.kind in "biuf":
        check_one_point_per_row(array.shape, "X")
        return {"X": np.empty((0, array.shape[1]), array.dtype)}
    if frame is None and array.ndim == 1 and isinstance(model, Pipeline):
        raise refusal(
            f"the documents that {type(model[0]).__name__} reads, through to_onnx",
            "Use skl2onnx.to_onnx, which takes our estimators. For a table, pass rows of cells.",
        )
    table, examples = read_cells(X), {}
    fitted = getattr(model, "feature_names_in_", None)
    if frame is not None and fitted is not None and frame.columns != list(fitted):
        raise InputError(f"X must have the columns {list(fitted)}, in that order.")
    # One row can't show the kind of a missing cell, and dates may come as text.
    known = _fitted_kinds(model)
    for j, cells in enumerate(table):
        dtype = None if frame is None else str(frame.schema.dtypes()[j])
        shown = "text" if dtype in ("String", "Object") and not len(cells.values) else cells.kind
        is_text, is_float32 = (known[j] if j < len(known) else shown) == "text", dtype == "Float32"
        examples[cells.name] = np.empty((0, 1), "O" if is_text else "f" if is_float32 else "d")
    return examples


def _fitted_kinds(model: Any) -> list[str]:
    """Return the kind of each column, if the first step has learned them."""
    if isinstance(model := best_of(model), Pipeline):
        return _fitted_kinds(model[0])
    encoding = getattr(model, "_encoding", None)
    return [column.kind for column in encoding.columns] if encoding else []


def _distinct(name: str, taken: dict[str, Any]) -> str:
    return _distinct(f"{name}_", taken) if name in taken else name


def _declared(tensor: Tensor) -> ValueInfoProto:
    return declaration(tensor.name, tensor.dtype, ["n", *tensor.shape[1:]])

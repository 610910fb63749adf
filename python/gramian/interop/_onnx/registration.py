"""The estimators as operators of skl2onnx, whose outputs follow its conventions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper
from skl2onnx import update_registered_converter
from skl2onnx.common import data_types

from gramian.interop._onnx.classifiers import Outputs, label_values
from gramian.interop._onnx.graph import ML_DOMAIN, ML_OPSET, Graph, refusal
from gramian.interop._onnx.models import predict
from gramian.interop._onnx.tables import Table
from gramian.interop._onnx.tensor import Tensor

_LEAST_OPSET = 12
_OPTIONS = {"zipmap": [True, False], "raw_scores": [True, False]}
_TENSOR_TYPES = {
    np.dtype(np.bool_): data_types.BooleanTensorType,
    np.dtype(np.float32): data_types.FloatTensorType,
    np.dtype(np.float64): data_types.DoubleTensorType,
    np.dtype(np.int64): data_types.Int64TensorType,
    np.dtype(np.object_): data_types.StringTensorType,
}


def register(model: Any) -> Callable[..., list[Any]]:
    """Register the class of a model that skl2onnx has just met, and finish parsing it."""
    alias = f"Gramian{type(model).__name__}"
    # The parser gives the outputs their shapes, so none are left to calculate.
    update_registered_converter(
        type(model), alias, lambda _operator: None, _convert, parser=_parse, options=_OPTIONS
    )

    def finish(scope: Any, inputs: list[Any]) -> list[Any]:
        *_, operator = scope.operators.values()  # which was declared before it had an alias
        operator.type = alias
        return _declare_outputs(scope, model, inputs)

    return finish


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    del custom_parsers
    operator = scope.declare_local_operator(f"Gramian{type(model).__name__}", model)
    operator.inputs = inputs
    operator.outputs.extend(_declare_outputs(scope, model, inputs))
    return list(operator.outputs)


def _declare_outputs(scope: Any, model: Any, inputs: list[Any]) -> list[Any]:
    options = scope.get_options(model, {})
    outputs = _outputs(Graph(), model, inputs, options)
    kinds = {name: _TENSOR_TYPES[v.dtype]([None, *v.shape[1:]]) for name, v in outputs.items()}
    if _is_zipped(outputs, options):
        keys = _TENSOR_TYPES[np.dtype(object if outputs["label"].dtype == object else np.int64)]
        rows = data_types.DictionaryType(keys([None]), data_types.FloatTensorType())
        kinds = {
            "output_label": kinds["label"],
            "output_probability": data_types.SequenceType(rows),
        }
    return [scope.declare_local_variable(name, kind) for name, kind in kinds.items()]


def _convert(scope: Any, operator: Any, container: Any) -> None:
    if (opset := container.target_opset) < _LEAST_OPSET:
        raise refusal(f"a kernel at target_opset={opset}", f"Ask for {_LEAST_OPSET} or later.")
    model, graph = operator.raw_operator, Graph(scope.get_unique_variable_name("gramian"), opset)
    options = container.get_options(model, {})
    outputs = _outputs(graph, model, operator.inputs, options)
    names = [each.name for each in outputs.values()]
    if _is_zipped(outputs, options):
        classes = label_values(model.classes_)
        labels = (
            {"classlabels_int64s": classes.astype(np.int64).tolist()}
            if classes.dtype != object
            else {"classlabels_strings": classes.tolist()}
        )
        shares = outputs["probabilities"].astype(np.float32)
        graph.add(
            "ZipMap", shares.name, output=operator.outputs[1].full_name, domain=ML_DOMAIN, **labels
        )
        names.pop()
    for name, variable in zip(names, operator.outputs, strict=False):
        graph.add("Identity", name, output=variable.full_name)
    for node in graph.nodes:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        version = ML_OPSET if node.domain else opset
        container.add_node(
            node.op_type,
            [*node.input],
            [*node.output],
            node.domain,
            version,
            node.name,
            **attributes,
        )


def _is_zipped(outputs: Outputs, options: dict[str, Any]) -> bool:
    """Tell whether the probabilities come as a dict for each row, which is skl2onnx's default."""
    return "probabilities" in outputs and options.get("zipmap", True)


def _outputs(graph: Graph, model: Any, inputs: list[Any], options: dict[str, Any]) -> Outputs:
    """Return a label and one matrix for a classifier, and matrices alone for any other model."""
    blocks = [Tensor(graph, each.full_name, _example(each, model, len(inputs))) for each in inputs]
    is_float32 = any(block.dtype == np.float32 for block in blocks)
    steps = () if all(each.is_root for each in inputs) else ("converted by skl2onnx",)
    outputs = predict(model, Table(blocks, steps), is_float32=is_float32)
    precision = np.float64 if any(block.dtype == np.float64 for block in blocks) else np.float32
    if not hasattr(model, "classes_"):
        return {
            name if name in ("label", "scores") else "variable": (
                v if v.ndim == 2 else v[:, np.newaxis]
            ).astype(np.int64 if name == "label" else precision)
            for name, v in outputs.items()
        }
    name = "scores" if options.get("raw_scores") or len(outputs) == 2 else "probabilities"
    matrix = outputs[name]
    matrix = np.column_stack([-matrix, matrix]) if matrix.ndim == 1 else matrix
    return {"label": outputs["label"], name: matrix.astype(precision)}


def _example(variable: Any, model: Any, n_inputs: int) -> Any:
    code = variable.type.to_onnx_type().tensor_type.elem_type
    width = model.n_features_in_ if n_inputs == 1 else variable.type.shape[1]
    return np.empty((0, width), helper.tensor_dtype_to_np_dtype(code))

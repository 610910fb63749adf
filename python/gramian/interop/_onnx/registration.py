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
    # The parser gives the outputs their shapes, so none are left to calculate.
    update_registered_converter(
        type(model), _alias(model), lambda _: None, _convert, parser=_parse, options=_OPTIONS
    )

    def finish(scope: Any, inputs: list[Any]) -> list[Any]:
        *_, operator = scope.operators.values()
        # With an alias already, it is inside another parser, which makes any dicts itself.
        is_alone, operator.type = operator.type is None, _alias(model)
        return _declare_outputs(scope, model, inputs, may_zip=is_alone)

    return finish


def _alias(model: Any) -> str:
    return f"Gramian{type(model).__name__}"


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    del custom_parsers
    operator = scope.declare_local_operator(_alias(model), model)
    operator.inputs = inputs
    operator.outputs.extend(_declare_outputs(scope, model, inputs, may_zip=True))
    return list(operator.outputs)


def _declare_outputs(scope: Any, model: Any, inputs: list[Any], *, may_zip: bool) -> list[Any]:
    """Declare them. By skl2onnx's default, probabilities are zipped into a dict for each row."""
    options = scope.get_options(model, {})
    outputs = _outputs(Graph(), model, inputs, options)
    kinds = {name: _TENSOR_TYPES[v.dtype]([None, *v.shape[1:]]) for name, v in outputs.items()}
    if may_zip and "probabilities" in outputs and options.get("zipmap", True):
        keys = _TENSOR_TYPES[np.dtype(object if outputs["label"].dtype == object else np.int64)]
        row = data_types.DictionaryType(keys([None]), data_types.FloatTensorType())
        kinds = {"output_label": kinds["label"], "output_probability": data_types.SequenceType(row)}
    return [scope.declare_local_variable(name, kind) for name, kind in kinds.items()]


def _convert(scope: Any, operator: Any, container: Any) -> None:
    if (opset := container.target_opset) < _LEAST_OPSET:
        raise refusal(f"a kernel at target_opset={opset}", f"Ask for {_LEAST_OPSET} or later.")
    model, graph = operator.raw_operator, Graph(scope.get_unique_variable_name("gramian"), opset)
    outputs = _outputs(graph, model, operator.inputs, container.get_options(model, {}))
    for value, variable in zip(outputs.values(), operator.outputs, strict=True):
        if isinstance(variable.type, data_types.SequenceType):
            _zip(value, model.classes_, variable.full_name)
        else:
            graph.add("Identity", value.name, output=variable.full_name)
    for node in graph.nodes:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        ends, version = ([*node.input], [*node.output]), ML_OPSET if node.domain else opset
        container.add_node(node.op_type, *ends, node.domain, version, node.name, **attributes)


def _zip(probabilities: Tensor, classes: Any, output: str) -> None:
    labels = label_values(classes)
    keys = (
        {"classlabels_strings": labels.tolist()}
        if labels.dtype == object
        else {"classlabels_int64s": labels.astype(np.int64).tolist()}
    )
    shares = probabilities.astype(np.float32)
    shares.graph.add("ZipMap", shares.name, output=output, domain=ML_DOMAIN, **keys)


def _outputs(graph: Graph, model: Any, inputs: list[Any], options: dict[str, Any]) -> Outputs:
    """Return a label and one matrix for a classifier, and matrices alone for any other model."""
    blocks = [Tensor(graph, each.full_name, _example(each, model, len(inputs))) for each in inputs]
    is_float32 = any(block.dtype == np.float32 for block in blocks)
    steps = () if all(each.is_root for each in inputs) else ("converted by skl2onnx",)
    outputs = predict(model, Table(blocks, steps), is_float32=is_float32)
    precision = np.float64 if any(block.dtype == np.float64 for block in blocks) else np.float32
    outputs = {name: v if name == "label" else v.astype(precision) for name, v in outputs.items()}
    if not hasattr(model, "classes_"):
        matrices = [v if v.ndim == 2 else v[:, np.newaxis] for v in outputs.values()]
        return dict(zip(outputs if "label" in outputs else ["variable"], matrices, strict=True))
    name = "scores" if options.get("raw_scores") or len(outputs) == 2 else "probabilities"
    matrix = outputs[name]
    matrix = np.column_stack([-matrix, matrix]) if matrix.ndim == 1 else matrix
    return {"label": outputs["label"], name: matrix}


def _example(variable: Any, model: Any, n_inputs: int) -> Any:
    code = variable.type.to_onnx_type().tensor_type.elem_type
    width = model.n_features_in_ if n_inputs == 1 else variable.type.shape[1]
    return np.empty((0, width), helper.tensor_dtype_to_np_dtype(code))

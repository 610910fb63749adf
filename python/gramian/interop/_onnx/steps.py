"""The transformers of a pipeline, as graphs. Those that aren't written here are skl2onnx's."""

from __future__ import annotations

from typing import Any

import numpy as np
import skl2onnx
from onnx import ModelProto, checker, compose, helper
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.validation import check_is_fitted

from gramian._estimator import Estimator
from gramian._estimator.table_encoder import TableEncoder
from gramian._tables.cells import label_of
from gramian.interop._onnx.graph import ML_DOMAIN, ML_OPSET, refusal
from gramian.interop._onnx.scalers import SCALERS, scale
from gramian.interop._onnx.tables import Table, as_floats, codes, is_text, positions
from gramian.interop._onnx.tensor import Array, Tensor, UntraceableError

_METHODS = ("predict", "predict_proba", "decision_function", "transform")


def transform(step: Any, table: Table) -> Table:
    """Return what ``step.transform`` does."""
    if step in (None, "passthrough"):
        return table
    if isinstance(step, Pipeline):
        for _, each in step.steps:
            table = transform(each, table)
        return table
    check_step(step, table)
    return Table(_blocks(step, table), (*table.steps, step))


def check_step(step: Any, table: Table) -> None:
    """Refuse an estimator that isn't fitted, doesn't suit the table, or may do something else."""
    name = type(step).__name__
    check_is_fitted(step)
    if (width := getattr(step, "n_features_in_", table.width)) != table.width:
        raise ValueError(
            f"X has {table.width} features, but {name} is expecting {width} features as input."
        )
    for method in _METHODS:
        owners = (kind.__module__ for kind in type(step).__mro__ if method in vars(kind))
        are_known = [owner.partition(".")[0] in ("gramian", "sklearn") for owner in owners]
        if any(are_known) and not are_known[0]:
            raise refusal(f"{name}, whose methods are its own", "Export the other steps.")


def _blocks(step: Any, table: Table) -> list[Array]:  # noqa: PLR0911 (one for each kind)
    match step:
        case TableEncoder():
            return [step._encoding.coordinates(codes(step._encoding, table))]
        case ColumnTransformer():
            return _side_by_side(step, table)
        case SimpleImputer():
            return _imputed(step, table)
        case OneHotEncoder():
            return _indicators(step, table)
        case FunctionTransformer(func=None):
            return table.blocks
        case FunctionTransformer():
            return [_applied(step, table.numbers())]
        case _ if isinstance(step, SCALERS):
            return [scale(step, table.numbers())]
    return [_by_skl2onnx(step, table.numbers())]


def _side_by_side(step: ColumnTransformer, table: Table) -> list[Array]:
    blocks = []
    for name, part, _ in step.transformers_:
        # scikit-learn has no public record of the columns that a name, a mask or a function chose.
        if part != "drop" and (chosen := step._transformer_to_input_indices[name]):
            weight = (step.transformer_weights or {}).get(name)
            own = transform(part, table.select(chosen))
            blocks += own.blocks if weight is None else [weight * own.numbers()]
    return blocks


def _imputed(step: SimpleImputer, table: Table) -> list[Array]:
    filled, gaps = [], []
    for cells, fill in zip(table.columns(), step.statistics_, strict=True):
        gaps.append(positions(cells, [step.missing_values], "") == 0)
        if is_text(cells):
            filled.append(np.where(gaps[-1], np.array(label_of(fill), object), cells))
        elif not np.isnan(value := float(fill)):  # A column that was empty in the fit is dropped.
            filled.append(np.where(gaps[-1], value, as_floats(cells)))
    flagged = step.indicator_.features_ if step.add_indicator else []
    flags = [gaps[j].astype(np.float32) for j in flagged]
    return [column[:, np.newaxis] for column in filled + flags]


def _indicators(step: OneHotEncoder, table: Table) -> list[Array]:
    """Set none for an unknown level, since a graph can't raise an error."""
    if step.min_frequency or step.max_categories:
        raise refusal("a OneHotEncoder that groups infrequent levels", "Use TableEncoder.")
    blocks = []
    for j, (cells, levels) in enumerate(zip(table.columns(), step.categories_, strict=True)):
        dropped = None if step.drop_idx_ is None else step.drop_idx_[j]
        kept = np.array([i for i in range(len(levels)) if i != dropped])
        name = str(getattr(step, "feature_names_in_", range(table.width))[j])
        blocks.append(np.equal.outer(positions(cells, levels, name), kept).astype(step.dtype))
    return blocks


def _applied(step: FunctionTransformer, X: Array) -> Array:
    what = f"a FunctionTransformer of {getattr(step.func, '__name__', step.func)!r}"
    if not isinstance(step.func, np.ufunc):
        raise refusal(what, "It takes NumPy's elementwise functions, such as np.log1p.")
    try:
        return step.func(X)
    except UntraceableError:
        raise refusal(what, "Apply it to the rows beforehand.") from None


def _by_skl2onnx(step: Any, X: Array) -> Array:
    if isinstance(step, Estimator):
        raise refusal(f"{type(step).__name__} as a step of a pipeline")
    try:
        model, width = _converted(step, X), len(step.get_feature_names_out())
    except Exception as error:  # of whatever type a converter raises
        if X.dtype != np.float32:  # Some converters have no float64.
            return _by_skl2onnx(step, X.astype(np.float32))
        what = f"the step {type(step).__name__}, which skl2onnx doesn't convert"
        raise refusal(what, "Leave it out, or use gramian.save.") from error
    graph = X.graph
    part = compose.add_prefix(model, f"{graph.new_name()}/").graph
    graph.add("Identity", X.name, output=part.input[0].name)
    for constant in part.initializer:
        graph.add("Constant", output=constant.name, value=constant)
    graph.nodes += part.node
    dtype = helper.tensor_dtype_to_np_dtype(part.output[0].type.tensor_type.elem_type)
    return Tensor(graph, part.output[0].name, np.empty((0, width), dtype))


def _converted(step: Any, X: Array) -> ModelProto:
    opsets = {"": X.graph.opset, ML_DOMAIN: ML_OPSET}
    model = skl2onnx.to_onnx(step, np.ones((1, X.shape[1]), X.dtype), target_opset=opsets)
    checker.check_model(model, full_check=True)
    special = {node.op_type for node in model.graph.node if node.domain == ML_DOMAIN}
    if X.dtype != np.float32 and special - {"ArrayFeatureExtractor"}:
        raise TypeError(f"onnxruntime has no float64 for some of {special}.")
    return model

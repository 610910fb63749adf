"""The transformers of a pipeline, as graphs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.utils.validation import check_is_fitted

from gramian._estimator import Estimator
from gramian._estimator.table_encoder import TableEncoder
from gramian._tables.cells import label_of
from gramian.interop._onnx.formulas import FORMULAS, keeping_nan
from gramian.interop._onnx.graph import refusal
from gramian.interop._onnx.scalers import SCALERS, scale
from gramian.interop._onnx.tables import Table, as_floats, codes, is_blank, is_text, positions
from gramian.interop._onnx.tensor import Array, UntraceableError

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


def _blocks(step: Any, table: Table) -> list[Array]:  # noqa: C901, PLR0911 (one for each kind)
    match step:
        case TableEncoder():
            return [step._encoding.coordinates(codes(step._encoding, table))]
        case ColumnTransformer() | FeatureUnion():
            return _side_by_side(step, table)
        case SelectorMixin():
            return table.select(step.get_support(indices=True)).blocks
        case SimpleImputer():
            return _imputed(step, table)
        case OneHotEncoder():
            return _indicators(step, table)
        case OrdinalEncoder():
            return _ordinals(step, table)
        case Binarizer():
            X = table.numbers()
            return [keeping_nan(step.threshold < X, X)]
        case FunctionTransformer(func=None):
            return table.blocks
        case FunctionTransformer():
            return [_applied(step, table.numbers())]
        case _ if isinstance(step, SCALERS):
            return [scale(step, table.numbers())]
    return [_by_formula(step, table)]


def _side_by_side(step: ColumnTransformer | FeatureUnion, table: Table) -> list[Array]:
    if isinstance(step, FeatureUnion):
        parts = [(name, part, table) for name, part in step.transformer_list]
    else:
        # scikit-learn has no public record of the columns that a name, a mask or a function chose.
        chosen = step._transformer_to_input_indices
        parts = [(name, part, table.select(chosen[name])) for name, part, _ in step.transformers_]
    blocks = []
    for name, part, columns in parts:
        if part != "drop" and columns.width:
            weight, own = (step.transformer_weights or {}).get(name), transform(part, columns)
            blocks += own.blocks if weight is None else [weight * own.numbers()]
    return blocks


def _imputed(step: SimpleImputer, table: Table) -> list[Array]:
    filled, gaps = [], []
    for cells, fill, name in zip(table.columns(), step.statistics_, _names(step), strict=True):
        _check_kind(cells, [fill], name)
        marker = step.missing_values
        if cells.dtype == np.float32 and isinstance(marker, float):  # as NumPy would compare them
            marker = np.float32(marker)
        gaps.append(positions(cells, [marker], "") == 0)
        if is_text(cells):
            filled.append(np.where(gaps[-1], np.array(label_of(fill), object), cells))
        elif not np.isnan(value := float(fill)):  # A column that was empty in the fit is dropped.
            filled.append(np.where(gaps[-1], value, as_floats(cells)))
    flagged = step.indicator_.features_ if step.add_indicator else []
    flags = [gaps[j].astype(np.float32) for j in flagged]
    return [column[:, np.newaxis] for column in filled + flags]


def _indicators(step: OneHotEncoder, table: Table) -> list[Array]:
    """Set none for an unknown level, since a graph can't raise an error."""
    blocks = []
    for j, (found, levels) in enumerate(_levels(step, table)):
        dropped = None if step.drop_idx_ is None else step.drop_idx_[j]
        if kept := [i for i in range(len(levels)) if i != dropped]:
            blocks.append(np.equal.outer(found, np.array(kept)).astype(step.dtype))
    return blocks


def _ordinals(step: OrdinalEncoder, table: Table) -> list[Array]:
    blocks, unknown = [], np.nan if step.unknown_value is None else step.unknown_value
    for found, levels in _levels(step, table):
        own = np.where(levels != levels, step.encoded_missing_value, range(len(levels)))  # noqa: PLR0124
        numbers = found.beside(np.append(own, unknown).astype(np.float64))
        blocks.append(numbers[found.astype(np.int64)][:, np.newaxis])
    return blocks


def _levels(step: Any, table: Table) -> Iterator[tuple[Array, Any]]:
    """Yield each column's positions among an encoder's levels, and those levels."""
    if step.min_frequency or step.max_categories:
        what = f"the grouping of infrequent levels by {type(step).__name__}"
        raise refusal(what, "Use TableEncoder.")
    for cells, levels, name in zip(table.columns(), step.categories_, _names(step), strict=True):
        _check_kind(cells, levels, name)
        _check_imputed(cells, levels, name, table)
        yield positions(cells, levels, name), levels


def _names(step: Any) -> list[str]:
    return list(map(str, getattr(step, "feature_names_in_", range(step.n_features_in_))))


def _check_kind(cells: Array, levels: Any, name: str) -> None:
    """Refuse an input of numbers, which no level of text would ever match."""
    if not is_text(cells) and any(isinstance(level, str) for level in levels):
        raise ValueError(
            f"Column {name!r} held text in the fit, but has none in X. Pass rows like those of fit."
        )


def _check_imputed(cells: Array, levels: Any, name: str, table: Table) -> None:
    """Refuse text whose gaps an imputer has left, since in a graph it would fill them."""
    markers = [step.missing_values for step in table.steps if isinstance(step, SimpleImputer)]
    if is_text(cells) and any(map(is_blank, markers)) and (left := [*filter(is_blank, levels)]):
        raise refusal(
            f"two kinds of missing text: SimpleImputer fills {markers[-1]!r}, but left {left[0]!r} "
            f"in column {name!r}",
            "Make them one before the fit, or give the imputer those as its missing_values.",
        )


def _applied(step: FunctionTransformer, X: Array) -> Array:
    what = f"a FunctionTransformer of {getattr(step.func, '__name__', step.func)!r}"
    if not isinstance(step.func, np.ufunc):
        raise refusal(what, "It takes NumPy's elementwise functions, such as np.log1p.")
    try:
        return step.func(X)
    except UntraceableError:
        raise refusal(what, "Apply it to the rows beforehand.") from None


def _by_formula(step: Any, table: Table) -> Array:
    for kind, formula in FORMULAS.items():
        if isinstance(step, kind):
            return formula(step, table.numbers().astype(np.float64))
    what = f"the step {type(step).__name__}"
    if isinstance(step, Estimator):
        raise refusal(what)
    raise refusal(
        f"{what} through to_onnx",
        "Leave it out, or try skl2onnx.to_onnx, which takes our estimators, and check its answers.",
    )

"""What each kind of model predicts, as the named outputs of a graph."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline

from gramian._checks.look_alikes import CONVERT_FIRST, is_sklearn_machine
from gramian._checks.points import as_dense
from gramian._estimator.table_encoder import TableEncoder
from gramian._operators.expansion import Expansion
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.gp import GaussianProcessRegressor
from gramian.gp._conjugate import ExpandedPosterior
from gramian.interop._onnx.classifiers import Outputs, one_against_one, one_against_rest
from gramian.interop._onnx.expansion import squared_distances, sums
from gramian.interop._onnx.graph import refusal
from gramian.interop._onnx.scalers import SCALERS, scale, unscale
from gramian.interop._onnx.steps import check_step, transform
from gramian.interop._onnx.tables import Table, codes
from gramian.interop._onnx.tensor import Array
from gramian.rkhs._ridge import KernelRidge
from gramian.svm import SVCCV, SVDD, OneClassSVM
from gramian.svm._classifier import Classifier
from gramian.svm._machine import SupportVectorMachine
from gramian.svm._regressors import Regressor

_STEP_ROUNDING = 8 * float(np.finfo(np.float32).eps)  # of a feature's size, in an unknown step
_N_DRAWS = 4


def predict(model: Any, table: Table, *, is_float32: bool) -> Outputs:
    """Return the outputs, in float64. `is_float32` says whether any input of the graph is."""
    model = best_of(model)
    if isinstance(model, Pipeline):
        if model[-1] in (None, "passthrough"):
            raise refusal("a pipeline that ends in 'passthrough'", "End it with a model.")
        return predict(model[-1], transform(model[:-1], table), is_float32=is_float32)
    check_step(model, table)
    if isinstance(model, SupportVectorMachine | KernelRidge):
        model._check_agreement()
    match model:
        case Classifier():
            return one_against_one(model, table.numbers())
        case OneVsRestClassifier(multilabel_=True):
            raise refusal("a OneVsRestClassifier of several labels", "Export its estimators_.")
        case OneVsRestClassifier() if not is_classifier(model.estimator):
            raise refusal(f"a OneVsRestClassifier of {model.estimator}", "Give it a classifier.")
        case OneVsRestClassifier():
            each = [predict(part, table, is_float32=is_float32) for part in model.estimators_]
            return one_against_rest(model, each)
        case SVDD() | OneClassSVM():
            return _detection(model, table, is_float32=is_float32)
        case TableEncoder():
            return {"features": transform(model, table).numbers()}
    return {"prediction": _regression(model, table)}


def best_of(model: Any) -> Any:
    """Return the model that a search has refitted, and any other as it is."""
    return model._best() if isinstance(model, SVCCV) else getattr(model, "best_estimator_", model)


def _regression(model: Any, table: Table) -> Array:
    match model:
        case Regressor():
            return sums(model._expansion(), table.numbers())[:, 0] + model.intercept_
        case KernelRidge():
            expansion = model._expansion(model.X_fit_, np.atleast_2d(model.dual_coef_.T))
            values = sums(expansion, table.numbers())
            return values[:, 0] if model.dual_coef_.ndim == 1 else values
        case GaussianProcessRegressor():
            means = _means(model, table)
            return means if model._target_shape else means[:, 0]
    kind = type(model)
    raise refusal(
        f"{kind.__module__.partition('.')[0]}'s {kind.__name__} through to_onnx",
        CONVERT_FIRST
        if is_sklearn_machine(model)
        else "It takes gramian's SVMs, SVDD, SVCCV, KernelRidge and GaussianProcessRegressor.",
    )


def _means(model: GaussianProcessRegressor, table: Table) -> Array:
    if (kind := model._regression.kind).has_log_link:
        raise refusal(
            f"likelihood={kind.name!r}, whose mean depends on the latent deviation too",
            "Serve the model itself, or export a Gaussian one of log y.",
        )
    if encoding := model._encoding:
        # `predict` averages over a gap in a column that had none. Here, the mean is NaN.
        X = codes(encoding, table)
        X = np.where(np.equal(X, encoding.blanks(seen=False)), np.nan, X)
    else:
        X = table.numbers().astype(np.float64)
    means, columns = [], []
    for group in model._targets.groups:
        if not isinstance(posterior := group.posterior, ExpandedPosterior):
            raise refusal(
                f"method={posterior.method!r}, in which each prediction has its own neighbours",
                "Fit with method='exact' or 'inducing'.",
            )
        trend, mean = posterior.trend, sums(posterior.expansion, X)
        constant, slopes = np.split(posterior.beta, [int(trend.has_intercept)])
        if len(slopes):
            mean = mean + (X[:, trend.dims] - trend.centre) / trend.spread @ slopes
        means.append((mean + constant.sum(axis=0) + trend.level) * group.scales)
        columns.append(group.columns)
    return np.hstack(means)[:, np.argsort(np.concatenate(columns))]


def _detection(model: SVDD | OneClassSVM, table: Table, *, is_float32: bool) -> Outputs:
    X, expansion = table.numbers(), model._expansion()
    if isinstance(model, SVDD):
        scores = -squared_distances(expansion, X, model._squared_centre_norm) - model.offset_
    else:
        scores = sums(expansion, X)[:, 0] + model.intercept_
    if is_float32 or X.dtype == np.float32:
        scores = scores + _rounding_allowance(model, expansion, table.steps)
    is_inside = scores >= 0 if isinstance(model, SVDD) else scores > 0
    return {"label": np.where(is_inside, np.int64(1), np.int64(-1)), "scores": scores}


def _rounding_allowance(model: Any, expansion: Expansion, steps: tuple[Any, ...]) -> float:
    """Return the most by which arriving as float32 changes the score of a support vector.

    Rows on the boundary may be most of the data, if they repeat, and this keeps them inside.
    """
    threads = thread_count(model.n_threads)

    def scores(rows: Any) -> Floats:
        if isinstance(model, SVDD):
            return expansion.squared_distances(rows, model._squared_centre_norm, threads)
        return expansion(rows, threads)

    vectors = expansion.centres
    exact, served = scores(vectors), _as_served(vectors, steps)
    return max(float(np.abs(scores(rows) - exact).max()) for rows in served)


def _as_served(rows: Any, steps: tuple[Any, ...]) -> list[Any]:
    """Return what the detector gets in place of `rows`, or some guesses behind unknown steps."""
    if not steps:
        return [rows.astype(np.float32).astype(np.float64)]
    rows = as_dense(rows)
    if not all(isinstance(step, SCALERS) for step in steps):
        signs = np.random.default_rng(0).choice([-1, 1], (_N_DRAWS, rows.shape[1]))
        return [rows + each * _STEP_ROUNDING * np.abs(rows).max(axis=0) for each in signs]
    for step in reversed(steps):
        rows = unscale(step, rows)
    rows = rows.astype(np.float32)
    for step in steps:
        rows = scale(step, rows)
    return [rows]

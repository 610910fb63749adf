"""The fitted state of GaussianProcessRegressor. The factor is left out, and rebuilt on need."""

from __future__ import annotations

from typing import Any

import numpy as np

from gramian._state.records import Fields, Record, integers
from gramian.gp import GaussianProcessRegressor
from gramian.gp._conjugate import Hyperparameters
from gramian.gp._observations import Observations
from gramian.gp._sklearn_kernels import WhiteNoise
from gramian.gp._trend import Trend
from gramian.io._saved.gp_posteriors import METHODS, Shared
from gramian.kernels._state import describe_kernel, restore_kernel


def describe_regressor(model: GaussianProcessRegressor) -> Fields:
    """Return the state of a regressor."""
    posterior = model._posterior
    data, trend, learned = posterior.data, posterior.trend, posterior.hyperparameters
    return {
        "n_features": int(model.n_features_in_),
        "n_targets": data.Y.shape[1] if model._target_shape else None,
        "points": data.X,
        "targets": data.Y.reshape(len(data), *model._target_shape),
        "row_noise": data.row_noise,
        "kernel": describe_kernel(learned.kernel),
        "noise": float(learned.noise),
        "noise_bounds": _describe_interval(learned.noise_bounds),
        "mean": {
            "has_constant": bool(trend.has_intercept),
            "columns": integers(trend.dims),
            "centres": trend.centre,
            "spreads": trend.spread,
            "levels": trend.level,
        },
        "request": _describe_request(*model._layout),
        "method": model.method_,
        "log_marginal_likelihood": float(posterior.log_likelihood),
        "jitter": float(posterior.jitter),
        "posterior": METHODS[model.method_].describe(posterior),
    }


def restore_regressor(model: GaussianProcessRegressor, state: Record) -> None:
    """Give a new regressor its state."""
    model.n_features_in_ = n_features = state.n_features()
    X = state.rows("points", n_features)
    y = state.floats("targets", (len(X), *state.target_axis()))
    data = Observations(X, y.reshape(len(X), -1), state.floats("row_noise", (len(X),), low=0))
    learned = Hyperparameters(
        restore_kernel(state.record("kernel"), n_features),
        state.number("noise", low=0),
        _restore_interval(state, "noise_bounds"),
    )
    state.require(learned.noise or not learned.noise_bounds, "noise", "above 0 if it has bounds")
    trend = _restore_trend(state.record("mean"), data)
    log_likelihood = state.number("log_marginal_likelihood", finite=False)
    shared = Shared(data, trend, learned, log_likelihood, state.number("jitter", low=0))
    model._target_shape = y.shape[1:]
    model._layout = (*_restore_request(state.record("request")), n_features)
    model._adopt(METHODS[state.text("method", METHODS)].restore(state.record("posterior"), shared))


def _restore_trend(mean: Record, data: Observations) -> Trend:
    columns = mean.positions("columns", None, among=data.X.shape[1])
    mean.require(len(columns) < len(data), "columns", "fewer than the points")
    has_constant = mean.boolean("has_constant")
    mean.require(has_constant or not len(columns), "has_constant", "true if there are columns")
    spreads = mean.floats("spreads", columns.shape)
    mean.require((spreads > 0).all(), "spreads", "above 0")
    centres, levels = mean.floats("centres", columns.shape), mean.floats("levels", data.Y.shape[1:])
    return Trend(has_constant, columns.astype(np.intp), centres, spreads, levels)


def _describe_request(kernel: Any, noise: float | None, optimize: bool, _width: int) -> Fields:
    """Return what the fit was asked for, by which a warm start knows that θ means the same."""
    signal, white = kernel
    return {
        "kernel": signal and describe_kernel(signal),
        "white_noise": white
        and {"level": float(white.level), "bounds": _describe_interval(white.bounds)},
        "noise": None if noise is None else float(noise),
        "optimize": optimize,
    }


def _restore_request(request: Record) -> tuple[Any, float | None, bool]:
    signal = restore_kernel(request.record("kernel")) if request.has("kernel") else None
    white = None
    if request.has("white_noise"):
        fields = request.record("white_noise")
        white = WhiteNoise(fields.number("level", low=0), _restore_interval(fields, "bounds"))
    noise = request.number("noise", low=0) if request.has("noise") else None
    return (signal, white), noise, request.boolean("optimize")


def _describe_interval(interval: tuple[float, float] | None) -> list[float] | None:
    return None if interval is None else [float(end) for end in interval]


def _restore_interval(record: Record, name: str) -> tuple[float, float] | None:
    if not record.has(name):
        return None
    ends = record.sequence(name, 2)
    low = ends.number("0", low=0)
    return low, ends.number("1", low=low, finite=False)

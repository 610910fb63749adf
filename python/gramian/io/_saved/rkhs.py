"""The fitted state of KernelRidge and KernelPCA."""

from __future__ import annotations

import numpy as np

from gramian._state.records import Fields, Record, describe_points, floats
from gramian.kernels import Linear
from gramian.kernels._state import describe_kernel, restore_kernel
from gramian.rkhs._estimator import PairwiseEstimator
from gramian.rkhs._pairwise import PAIRWISE_NAMES
from gramian.rkhs._pca import KernelPCA
from gramian.rkhs._ridge import KernelRidge


def describe_ridge(model: KernelRidge) -> Fields:
    """Return the state of a KernelRidge."""
    return _describe(model) | {
        "n_targets": model.dual_coef_.shape[1] if model.dual_coef_.ndim == 2 else None,
        "coefficients": floats(model.dual_coef_),
        "solver": model.solver_,
        "residual": float(model.residual_),
    }


def restore_ridge(model: KernelRidge, state: Record) -> None:
    """Give a new KernelRidge its state."""
    model.dual_coef_ = state.floats("coefficients", (_restore(model, state), *state.target_axis()))
    model.solver_ = state.text("solver", ["cholesky", "cg", "lstsq"])
    model.residual_ = state.number("residual", finite=False)


def describe_pca(model: KernelPCA) -> Fields:
    """Return the state of a KernelPCA."""
    inverse_map = None
    if hasattr(model, "dual_coef_"):
        inverse_map = {
            "centres": floats(model.X_transformed_fit_),
            "coefficients": floats(model.dual_coef_),
        }
    return _describe(model) | {
        "eigenvalues": floats(model.eigenvalues_),
        "eigenvectors": floats(model.eigenvectors_),
        "row_means": model._row_means,
        "origin": model._origin,
        "inverse_map": inverse_map,
        # scikit-learn has no public way to read what `set_output` was told.
        "output": vars(model).get("_sklearn_output_config", {}).get("transform"),
    }


def restore_pca(model: KernelPCA, state: Record) -> None:
    """Give a new KernelPCA its state."""
    n_rows, n_features = _restore(model, state), model.n_features_in_
    model.gamma_ = model._kernel_settings["gamma"]
    model.eigenvalues_ = state.floats("eigenvalues", (None,), low=0)
    by_component = (n_rows, len(model.eigenvalues_))
    model.eigenvectors_ = state.floats("eigenvectors", by_component)
    model._row_means = state.floats("row_means", (n_rows,))
    model._origin = state.floats("origin", (n_features,)) if state.has("origin") else None
    is_linear = model._kernel_on(model.X_fit_) == Linear() and isinstance(model.X_fit_, np.ndarray)
    state.require(is_linear or model._origin is None, "origin", "null with this kernel")
    if state.has("inverse_map"):
        inverse_map = state.record("inverse_map")
        state.require(model._kernel_settings["kernel"] != "precomputed", "inverse_map", "null")
        model.X_transformed_fit_ = inverse_map.floats("centres", by_component)
        model.dual_coef_ = inverse_map.floats("coefficients", (n_rows, n_features))
    if state.has("output"):
        model.set_output(transform=state.text("output", ["default", "pandas", "polars"]))


def _describe(model: PairwiseEstimator) -> Fields:
    model._check_agreement()
    settings = model._kernel_settings
    kernel = settings["kernel"]
    return {
        "n_features": int(model.n_features_in_),
        "kernel": str(kernel) if isinstance(kernel, str) else describe_kernel(kernel),
        "gamma": settings["gamma"],
        "degree": settings["degree"],
        "coef0": settings["coef0"],
        "points": describe_points(model.X_fit_),
        "iterations": int(model.n_iter_),
    }


def _restore(model: PairwiseEstimator, state: Record) -> int:
    """Set the kernel and the training rows, and return their number."""
    model.n_features_in_ = n_features = state.n_features()
    is_named = isinstance(state.take("kernel"), str)
    model._kernel_settings = {
        "kernel": state.text("kernel", [*PAIRWISE_NAMES, "precomputed"])
        if is_named
        else restore_kernel(state.record("kernel"), n_features),
        "gamma": state.number("gamma", low=0),
        "degree": state.number("degree", low=0),
        "coef0": state.number("coef0"),
        "params": {},
    }
    model.X_fit_ = X = state.points("points", None, n_features)
    state.require(X.shape[0], "points", "not empty")
    if model._kernel_on(X) == "precomputed":
        is_square = isinstance(X, np.ndarray) and len(X) == n_features
        state.require(is_square, "points", "dense and square with a precomputed kernel")
    model.n_iter_ = state.integer("iterations")
    return int(X.shape[0])

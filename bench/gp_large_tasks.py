"""The tasks of the approximate Gaussian processes. Each times a fit and its predictions."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bench.datasets import Rows
from bench.job import Job


def _describe_forecast(forecast: tuple[float, Any, Any]) -> dict[str, Any]:
    likelihood, means, deviations = forecast
    return {
        "log_likelihood": float(likelihood),
        "outputs": means.tolist(),
        "deviations": deviations.tolist(),
    }


def _forecast_job(build: Callable[[], Any], train: Rows, test: Rows) -> Job:
    def run() -> tuple[Any, Any, Any]:
        model = build().fit(train.X, train.y)
        process = model[-1] if isinstance(model, Pipeline) else model
        return process, *model.predict(test.X, return_std=True)

    def describe(value: tuple[Any, Any, Any]) -> dict[str, Any]:
        process, *forecast = value
        findings = _describe_forecast((process.log_marginal_likelihood_value_, *forecast))
        return findings | {"method": process.method_}

    return Job(run, describe)


def _our_regression(train: Rows, test: Rows, **params: Any) -> Job:
    from gramian import GaussianProcessRegressor

    return _forecast_job(lambda: GaussianProcessRegressor(**params), train, test)


def _our_vecchia(train: Rows, test: Rows, nu: float, per_feature: bool, **params: Any) -> Job:
    from gramian.kernels import Matern

    if per_feature and nu != 2.5:
        raise ValueError("Only the default kernel, with nu=2.5, starts each scale from the data.")
    kernel = None if per_feature else Matern(nu=nu)
    return _our_regression(train, test, kernel=kernel, method="vecchia", **params)


def _our_best_for_modis(train: Rows, test: Rows) -> Job:
    """Fit the model that was chosen for the satellite temperatures, without their test rows."""
    from gramian import GaussianProcessRegressor
    from gramian.kernels import Matern

    # Longitude, latitude and the two diagonals, so that a kernel can stretch in any direction.
    half = np.sqrt(0.5)
    axes = FunctionTransformer(lambda X: X @ [[1, 0, half, half], [0, 1, half, -half]])
    kernel = Matern([1.0] * 4, nu=1.5) + Matern([0.2] * 4, nu=0.5) + Matern([0.03] * 4, nu=2.5)
    settings = {"mean": "constant", "method": "vecchia"}
    return _forecast_job(
        lambda: make_pipeline(axes, GaussianProcessRegressor(kernel, **settings)), train, test
    )


def _probability_job(build: Callable[[], Any], train: Rows, test: Rows) -> Job:
    def run() -> tuple[Any, Any]:
        model = build().fit(train.X, train.y)
        return model, model.predict_proba(test.X)

    def describe(value: tuple[Any, Any]) -> dict[str, Any]:
        model, probabilities = value
        return {
            "outputs": model.predict(test.X).tolist(),
            "log_loss": float(log_loss(test.y, probabilities, labels=model.classes_)),
            "method": getattr(model, "method_", None),
        }

    return Job(run, describe)


def _our_classifier(train: Rows, test: Rows, link: str, gamma: float | None = None) -> Job:
    from gramian import GaussianProcessClassifier
    from gramian.kernels import RBF

    kernel = None if gamma is None else RBF((2 * gamma) ** -0.5, fixed=("length_scale",))
    return _probability_job(lambda: GaussianProcessClassifier(kernel, link=link), train, test)


def _our_calibrated_svc(train: Rows, test: Rows, **params: Any) -> Job:
    from gramian import SVC

    return _probability_job(lambda: SVC(probability=True, random_state=0, **params), train, test)


def _gpboost_vecchia(
    train: Rows, test: Rows, nu: float, per_feature: bool, mean: str, n_neighbors: int
) -> Job:
    import gpboost

    def basis(X: Any) -> Any:
        ones = np.ones((len(X), 1))
        return np.hstack([ones, X]) if mean == "linear" else ones

    def run() -> tuple[float, Any, Any]:
        model = gpboost.GPModel(
            gp_coords=train.X,
            cov_function="matern_ard" if per_feature else "matern",
            cov_fct_shape=nu,
            gp_approx="vecchia",
            num_neighbors=n_neighbors,
        )
        model.fit(train.y, basis(train.X))
        forecast = model.predict(gp_coords_pred=test.X, X_pred=basis(test.X), predict_var=True)
        return -model.get_current_neg_log_likelihood(), forecast["mu"], np.sqrt(forecast["var"])

    return Job(run, _describe_forecast)


TASKS: dict[tuple[str, str], Callable[..., Job]] = {
    ("vecchia", "GPBoost"): _gpboost_vecchia,
    ("vecchia", "gramian"): _our_vecchia,
    ("regression", "gramian"): _our_regression,
    ("best_for_modis", "gramian"): _our_best_for_modis,
    ("classifier", "gramian"): _our_classifier,
    ("calibrated_svc", "gramian"): _our_calibrated_svc,
}

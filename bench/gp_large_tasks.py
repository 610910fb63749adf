"""The tasks of the approximate Gaussian processes. Each times a fit and its predictions."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.datasets import Rows
from bench.gp_job import Job


def _describe_forecast(forecast: tuple[float, Any, Any]) -> dict[str, Any]:
    likelihood, means, deviations = forecast
    return {
        "log_likelihood": float(likelihood),
        "outputs": means.tolist(),
        "deviations": deviations.tolist(),
    }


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
}

"""The approximate Gaussian processes. Each job times a fit and its predictions."""

# ruff: noqa: PLC0415
from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bench.cases import svm
from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.markdown import MEMORY, UNKNOWN, comparison_table, memory_cells
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload


def _describe_prediction(prediction: tuple[float, Any, Any]) -> dict[str, Any]:
    likelihood, means, deviations = prediction
    return {
        "log_likelihood": float(likelihood),
        "outputs": means.tolist(),
        "deviations": deviations.tolist(),
    }


def _regression_job(build: Callable[[], Any], train: Rows, test: Rows) -> Job:
    def run() -> tuple[Any, Any, Any]:
        model = build().fit(train.X, train.y)
        process = model[-1] if isinstance(model, Pipeline) else model
        return process, *model.predict(test.X, return_std=True)

    def describe(value: tuple[Any, Any, Any]) -> dict[str, Any]:
        process, *prediction = value
        findings = _describe_prediction((process.log_marginal_likelihood_value_, *prediction))
        return findings | {"method": process.method_}

    return Job(run, describe)


def _our_regression(train: Rows, test: Rows, **params: Any) -> Job:
    from gramian import GaussianProcessRegressor

    return _regression_job(lambda: GaussianProcessRegressor(**params), train, test)


def _our_vecchia(train: Rows, test: Rows, nu: float, per_feature: bool, **params: Any) -> Job:
    from gramian.kernels import Matern

    lengths = np.sqrt(train.X.shape[1]) * train.X.std(axis=0)
    kernel = Matern(lengths if per_feature else None, nu)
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
    return _regression_job(
        lambda: make_pipeline(axes, GaussianProcessRegressor(kernel, **settings)), train, test
    )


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
        prediction = model.predict(gp_coords_pred=test.X, X_pred=basis(test.X), predict_var=True)
        return -model.get_current_neg_log_likelihood(), prediction["mu"], np.sqrt(prediction["var"])

    return Job(run, _describe_prediction)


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


def _our_platt_scaled_svc(train: Rows, test: Rows, **params: Any) -> Job:
    from gramian import SVC

    return _probability_job(lambda: SVC(probability=True, random_state=0, **params), train, test)


def _modis(**params: Any) -> Recipe:
    estimator = "GaussianProcessRegressor"
    return Recipe("heaton_satellite", params, estimator, keep_target_units=True, max_test_rows=None)


def _vecchia_on_10_000(dataset: str) -> Recipe:
    params = {"nu": 2.5, "per_feature": True, "mean": "constant", "n_neighbors": 30}
    estimator = "GaussianProcessRegressor"
    return Recipe(dataset, params, estimator, scaling="standard", max_train_rows=10_000)


def _elevation_from_terrain(rows: Rows) -> Rows:
    """Covertype's first ten columns are continuous, and the first of them is the elevation."""
    return Rows(rows.X[:, 1:10].copy(), rows.X[:, 0].copy())


def _elevation(n_rows: int, **params: Any) -> Workload:
    steps = {"derive": _elevation_from_terrain, "keep_target_units": True, "max_train_rows": n_rows}
    recipe = Recipe("covtype", params, "GaussianProcessRegressor", **steps)
    return Workload(recipe, {"gramian": _our_regression})


def _by_default(dataset: str, **steps: Any) -> Workload:
    steps |= {"keep_target_units": True, "max_test_rows": None}
    recipe = Recipe(dataset, {}, "GaussianProcessRegressor", **steps)
    return Workload(recipe, {"gramian": _our_regression})


_VECCHIA = {"gramian": _our_vecchia, "GPBoost": _gpboost_vecchia}
_EXPONENTIAL = {"nu": 0.5, "per_feature": False, "mean": "linear", "n_neighbors": 30}
_GROWTH_ROWS = {"30k": 30_000, "100k": 100_000, "300k": 300_000}
# Each method's workloads, from the smallest to the largest.
GROWTH = {
    method: [f"{method}_{size}" for size in _GROWTH_ROWS] for method in ("vecchia", "inducing")
}
REGRESSION = {
    "vecchia_modis": Workload(_modis(**_EXPONENTIAL), _VECCHIA),
    "vecchia_protein": Workload(_vecchia_on_10_000("protein"), _VECCHIA),
    "vecchia_kin40k": Workload(_vecchia_on_10_000("kin40k"), _VECCHIA),
    "modis_best": Workload(_modis(), {"gramian": _our_best_for_modis}),
    "default_mauna_loa": _by_default("mauna_loa", test_from=1996),
    "default_modis": _by_default("heaton_satellite"),
    "default_bcef": _by_default("bcef"),
    "elevation": _elevation(450_000),
    **{
        name: _elevation(n_rows, method=method)
        for method, names in GROWTH.items()
        for name, n_rows in zip(names, _GROWTH_ROWS.values(), strict=True)
    },
}

_COD_RNA = replace(svm.SVC["cod_rna"], max_test_rows=None)


def _gp_on_cod_rna(**params: Any) -> Workload:
    recipe = replace(_COD_RNA, params=params, estimator="GaussianProcessClassifier")
    return Workload(recipe, {"gramian": _our_classifier})


PROBABILITIES = {
    "gp_cod_rna": _gp_on_cod_rna(link="logistic", gamma=_COD_RNA.params["gamma"]),
    "gp_cod_rna_default": _gp_on_cod_rna(link="probit"),
    "svc_cod_rna": Workload(_COD_RNA, {"gramian": _our_platt_scaled_svc}),
}
WORKLOADS = REGRESSION | PROBABILITIES


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield the regressors' table, how their costs grow, and the classifiers' table."""
    headings = [*MEMORY, "Method", "RMSE", "CRPS", "NLPD", "95% coverage"]
    yield from comparison_table(
        comparisons, REGRESSION, "Large GP workload", headings, _regression_cells
    )
    yield from _growth(comparisons)
    headings = [*MEMORY, "Method", "Accuracy", "Log loss"]
    yield from comparison_table(
        comparisons, PROBABILITIES, "Probability workload", headings, _probability_cells
    )


def _regression_cells(_name: str, comparison: Comparison, result: Result) -> list[str]:
    *losses, coverage = scores.predictive(
        result.outputs, result.deviations, comparison.test_targets
    )
    figures = [f"{loss:.4f}" for loss in losses]
    return [*memory_cells(result), result.method or UNKNOWN, *figures, f"{coverage:.3f}"]


def _probability_cells(_name: str, comparison: Comparison, result: Result) -> list[str]:
    accuracy = f"{scores.accuracy(result.outputs, comparison.test_targets):.2f}%"
    return [*memory_cells(result), result.method or UNKNOWN, accuracy, f"{result.log_loss:.4f}"]


def _growth(comparisons: Comparisons) -> Iterator[str]:
    for method, (first, *_, last) in GROWTH.items():
        if first not in comparisons or last not in comparisons:
            continue
        few, many = (comparisons[name].train_shape[0] for name in (first, last))
        small, large = (comparisons[name].results["gramian"] for name in (first, last))
        if many > few:
            time, memory = (
                math.log(ratio) / math.log(many / few)
                for ratio in (
                    large.fit_seconds / small.fit_seconds,
                    large.added_mb / small.added_mb,
                )
            )
            yield (
                f'From {few:,} to {many:,} rows, with method="{method}", time grows as '
                f"n^{time:.2f} and added memory as n^{memory:.2f}."
            )

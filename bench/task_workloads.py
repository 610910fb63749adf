"""The workloads other than an SVM's fit: the rows, the task that is timed, and who takes part."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from bench import engine_workloads, workloads
from bench.datasets import Rows
from bench.workloads import TaskWorkload, Workload

# Each library's distribution. GPyTorch is measured only where the user has installed it.
LIBRARIES = {
    "gramian": "gramian",
    "NumPy": "numpy",
    "SciPy": "scipy",
    "scikit-learn": "scikit-learn",
    "sklearn-arpack": "scikit-learn",
    "sklearn-randomized": "scikit-learn",
    "GPyTorch": "gpytorch",
    "GPBoost": "gpboost",
}


@dataclass(frozen=True)
class Published:
    """The figures of Rasmussen and Williams (2006), with the evidence to the nearest unit."""

    log_evidence: float
    errors: int


def _kin40k(n_rows: int | None, **params: Any) -> Workload:
    estimator = "GaussianProcessRegressor"
    return Workload("kin40k", params, estimator, scaling="standard", max_train_rows=n_rows)


def _usps(inference: str, log_length: float, log_deviation: float) -> Workload:
    kernel = {"length_scale": math.exp(log_length), "amplitude": math.exp(2 * log_deviation)}
    return Workload("usps_3v5", {"inference": inference, **kernel}, "GaussianProcessClassifier")


def _modis(**params: Any) -> Workload:
    estimator = "GaussianProcessRegressor"
    return Workload(
        "heaton_satellite", params, estimator, keep_target_units=True, max_test_rows=None
    )


def _vecchia_on_10_000(dataset: str) -> Workload:
    params = {"nu": 2.5, "per_feature": True, "mean": "constant", "n_neighbors": 30}
    estimator = "GaussianProcessRegressor"
    return Workload(dataset, params, estimator, scaling="standard", max_train_rows=10_000)


def _elevation_from_terrain(rows: Rows) -> Rows:
    """Covertype's first ten columns are continuous, and the first of them is the elevation."""
    return Rows(rows.X[:, 1:10].copy(), rows.X[:, 0].copy())


def _elevation(n_rows: int, **params: Any) -> TaskWorkload:
    steps = {"derive": _elevation_from_terrain, "keep_target_units": True, "max_train_rows": n_rows}
    return TaskWorkload(
        "regression", Workload("covtype", params, "GaussianProcessRegressor", **steps)
    )


def _rbf(estimator: str, dataset: str, n_rows: int, **params: Any) -> Workload:
    params = {"kernel": "rbf", **params}
    return Workload(dataset, params, estimator, scaling="standard", max_train_rows=n_rows)


def _file_of(name: str) -> TaskWorkload:
    return TaskWorkload("reading", replace(workloads.SVC[name], params={}), ("scikit-learn",))


_EXPONENTIAL = {"nu": 0.5, "per_feature": False, "mean": "linear", "n_neighbors": 30}
_FIXED = {"length_scale": 1.5, "noise": 0.01}

EXACT = {
    "factorisation": TaskWorkload("factorisation", _kin40k(10_000, **_FIXED), ("SciPy",)),
    "cholesky": TaskWorkload("cholesky", _kin40k(10_000, **_FIXED), ("SciPy",)),
    "gp_fixed": TaskWorkload("fixed_fit", _kin40k(10_000, **_FIXED), ("scikit-learn",)),
    "gp_gradient": TaskWorkload("gradient", _kin40k(5_000, **_FIXED), ("scikit-learn", "GPyTorch")),
    "gp_learning": TaskWorkload("learning", _kin40k(3_000), ("scikit-learn",)),
    "gp_full": TaskWorkload("subset_then_all", _kin40k(None, subset_rows=3_000)),
    "usps_laplace": TaskWorkload("classification", _usps("laplace", 2.75, 2.27)),
    "usps_ep": TaskWorkload("classification", _usps("ep", 2.55, 3.96)),
}
PUBLISHED = {"usps_laplace": Published(-99, 22), "usps_ep": Published(-90, 19)}

_GROWTH_ROWS = {"30k": 30_000, "100k": 100_000, "300k": 300_000}
# Each method's workloads, from the smallest to the largest.
GROWTH = {
    method: [f"{method}_{size}" for size in _GROWTH_ROWS] for method in ("vecchia", "inducing")
}
FORECASTS = {
    "vecchia_modis": TaskWorkload("vecchia", _modis(**_EXPONENTIAL), ("GPBoost",)),
    "vecchia_protein": TaskWorkload("vecchia", _vecchia_on_10_000("protein"), ("GPBoost",)),
    "vecchia_kin40k": TaskWorkload("vecchia", _vecchia_on_10_000("kin40k"), ("GPBoost",)),
    "modis_best": TaskWorkload("best_for_modis", _modis()),
    "elevation": _elevation(450_000),
    **{
        name: _elevation(n_rows, method=method)
        for method, names in GROWTH.items()
        for name, n_rows in zip(names, _GROWTH_ROWS.values(), strict=True)
    },
}

_COD_RNA = replace(workloads.SVC["cod_rna"], max_test_rows=None)


def _gp_on_cod_rna(**params: Any) -> TaskWorkload:
    recipe = replace(_COD_RNA, params=params, estimator="GaussianProcessClassifier")
    return TaskWorkload("classifier", recipe)


PROBABILITIES = {
    "gp_cod_rna": _gp_on_cod_rna(link="logistic", gamma=_COD_RNA.params["gamma"]),
    "gp_cod_rna_learned": _gp_on_cod_rna(link="logistic"),
    "svc_cod_rna": TaskWorkload("calibrated_svc", _COD_RNA),
}

# The settings of Mika et al. (1999), and how many times linear PCA's squared error they report.
_DENOISING = {"gamma": 1 / (256 * 0.5), "deviation": 0.5, "per_class": (300, 50)}
PUBLISHED_DENOISING = 1.6
RKHS = {
    "ridge_kin40k": TaskWorkload(
        "ridge",
        _rbf("KernelRidge", "kin40k", 15_000, gamma=0.5 / 1.5**2, alpha=0.01),
        ("scikit-learn",),
    ),
    "ridge_modis": TaskWorkload(
        "ridge", _rbf("KernelRidge", "heaton_satellite", 100_000, gamma=10, alpha=0.1)
    ),
    "pca_kin40k": TaskWorkload(
        "pca",
        _rbf("KernelPCA", "kin40k", 10_000, n_components=20),
        ("sklearn-arpack", "sklearn-randomized"),
    ),
    "pca_modis": TaskWorkload(
        "pca", _rbf("KernelPCA", "heaton_satellite", 100_000, n_components=20)
    ),
    "denoise_usps": TaskWorkload("denoising", Workload("usps", _DENOISING, "KernelPCA")),
}

READING = {"read_dense": _file_of("cod_rna"), "read_sparse": _file_of("reuters")}

ALL = EXACT | FORECASTS | PROBABILITIES | RKHS | READING | engine_workloads.ALL

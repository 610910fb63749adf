"""The Gaussian-process workloads: the rows, the task that is timed, and who takes part."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from bench.workloads import Workload

# Each library's distribution. GPyTorch is measured only where the user has installed it.
LIBRARIES = {
    "gramian": "gramian",
    "SciPy": "scipy",
    "scikit-learn": "scikit-learn",
    "GPyTorch": "gpytorch",
    "GPBoost": "gpboost",
}


@dataclass(frozen=True)
class GPWorkload:
    """A task of `bench.gp_tasks`, which is given the rows of `recipe` and its params."""

    task: str
    recipe: Workload
    peers: tuple[str, ...] = ()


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


_EXPONENTIAL = {"nu": 0.5, "per_feature": False, "mean": "linear", "n_neighbors": 30}
_FIXED = {"length_scale": 1.5, "noise": 0.01}

ALL = {
    "factorisation": GPWorkload("factorisation", _kin40k(10_000, **_FIXED), ("SciPy",)),
    "cholesky": GPWorkload("cholesky", _kin40k(10_000, **_FIXED), ("SciPy",)),
    "gp_fixed": GPWorkload("fixed_fit", _kin40k(10_000, **_FIXED), ("scikit-learn",)),
    "gp_gradient": GPWorkload("gradient", _kin40k(5_000, **_FIXED), ("scikit-learn", "GPyTorch")),
    "gp_learning": GPWorkload("learning", _kin40k(3_000), ("scikit-learn",)),
    "gp_full": GPWorkload("subset_then_all", _kin40k(None, subset_rows=3_000)),
    "usps_laplace": GPWorkload("classification", _usps("laplace", 2.75, 2.27)),
    "usps_ep": GPWorkload("classification", _usps("ep", 2.55, 3.96)),
    "vecchia_modis": GPWorkload("vecchia", _modis(**_EXPONENTIAL), ("GPBoost",)),
    "vecchia_protein": GPWorkload("vecchia", _vecchia_on_10_000("protein"), ("GPBoost",)),
    "vecchia_kin40k": GPWorkload("vecchia", _vecchia_on_10_000("kin40k"), ("GPBoost",)),
}

PUBLISHED = {"usps_laplace": Published(-99, 22), "usps_ep": Published(-90, 19)}

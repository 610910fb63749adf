"""SVCCV beside scikit-learn's GridSearchCV, both over gramian's SVC."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV

from bench.harness.markdown import rounded, table, times
from bench.harness.workload import Recipe

FOLDS = 5
CS = [0.1, 1, 10, 100, 1000]
MULTIPLES_OF_SCALE = [1 / 16, 1 / 4, 1, 4, 16]
# Each search runs as it does by default, and on one of joblib's processes for each core.
N_JOBS = (None, -1)

# The grid of libsvm's practical guide, which reaches the slow corners.
GUIDE = {"Cs": [2.0**k for k in range(-5, 16, 2)], "gammas": [2.0**k for k in range(-15, 4, 2)]}

# Without a grid, a search takes the default one of SVCCV.
RECIPES = {
    "ijcnn1_search": Recipe("ijcnn1", {}, max_train_rows=10_000),
    "fashion_search": Recipe("fashion", {}, max_train_rows=4_000),
    "search_cod_rna": Recipe("cod_rna", GUIDE, scaling="range", max_train_rows=10_000),
    "search_a9a": Recipe("a9a", GUIDE, max_train_rows=5_000),
}


@dataclass
class SearchComparison:
    """The two searches on one workload, with one value of n_jobs."""

    workload: str
    train_shape: tuple[int, int]
    n_jobs: int | None
    svccv_seconds: float
    grid_search_seconds: float
    points_apart: float


def build(name: str, workload: str, X: Any, n_jobs: int | None) -> Any:
    """Return an unfitted "SVCCV" or "GridSearchCV" over the workload's grid."""
    import gramian  # noqa: PLC0415 (the peers can be measured without it)

    grid = RECIPES[workload].params or {
        "Cs": CS,
        "gammas": [multiple / (X.shape[1] * X.var()) for multiple in MULTIPLES_OF_SCALE],
    }
    if name == "SVCCV":
        return gramian.SVCCV(**grid, cv=FOLDS, n_jobs=n_jobs)
    values = {"C": grid["Cs"], "gamma": grid["gammas"]}
    return GridSearchCV(gramian.SVC(), values, cv=FOLDS, n_jobs=n_jobs)


def points_apart(one: Any, other: Any) -> float:
    """Return the most that a candidate's mean accuracy differs between two fitted searches."""
    scores = [search.cv_results_["mean_test_score"] for search in (one, other)]
    return 100 * float(np.abs(np.subtract(*scores)).max())


def tables(searches: Sequence[SearchComparison]) -> Iterator[str]:
    """Yield the searches' table, if any ran."""
    headings = ["Search workload", "Rows × features", "n_jobs", "SVCCV", "GridSearchCV", "Ratio"]
    rows = [
        [
            each.workload,
            "{:,} × {:,}".format(*each.train_shape),
            str(each.n_jobs),
            f"{rounded(each.svccv_seconds)} s",
            f"{rounded(each.grid_search_seconds)} s",
            times(each.grid_search_seconds / each.svccv_seconds),
            f"{each.points_apart:.2f} points",
        ]
        for each in searches
    ]
    if rows:
        yield table([*headings, "Scores differ by"], rows)

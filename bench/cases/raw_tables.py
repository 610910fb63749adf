"""The Gaussian processes on raw tables, beside CatBoost. Both keep their defaults."""

# ruff: noqa: PLC0415
from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import log_loss

from bench.harness import scores
from bench.harness.datasets import MissingDataError, Rows
from bench.harness.markdown import table
from bench.harness.results import Comparisons
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload

_TABLES = ("ames", "churn", "credit", "hotel_rates", "hpc_jobs", "lending", "vote", "wages")
_MOST_CLASSES = 10


@dataclass(frozen=True)
class TableRecipe(Recipe):
    """A CSV file whose last column is the target. A fixed quarter of its rows are for testing."""

    subfolder: str = "tables"

    def load(self, folder: Path) -> tuple[Rows, Rows]:
        """Return the training and the test rows, as they are in the file."""
        import pandas as pd

        path = folder / self.subfolder / f"{self.dataset}.csv.gz"
        if not path.exists():
            raise MissingDataError(f"{folder} holds no {self.subfolder}/{path.name}")
        frame = pd.read_csv(path)
        frame = frame.iloc[np.random.RandomState(0).permutation(len(frame))]
        y = frame.pop(frame.columns[-1]).to_numpy()
        rows = Rows(frame, np.unique(y, return_inverse=True)[1] if _are_classes(y) else y)
        rows = self.derive(rows) if self.derive else rows
        return rows[len(rows) // 4 :][: self.max_train_rows], rows[: len(rows) // 4]


def _are_classes(y: Any) -> bool:
    return len(np.unique(y)) <= _MOST_CLASSES


def _job(build: Callable[[], Any], train: Rows, test: Rows) -> Job:
    def fit() -> tuple[Any, float]:
        start = time.process_time()
        return build().fit(train.X, train.y), time.process_time() - start

    def describe(fitted: tuple[Any, float]) -> dict[str, Any]:
        model, seconds = fitted
        if _are_classes(train.y):
            loss = log_loss(test.y, model.predict_proba(test.X), labels=model.classes_)
        else:
            loss = scores.rmse(model.predict(test.X), test.y)
        return {"loss": float(loss), "processor_seconds": seconds}

    return Job(fit, describe, repeat_within=0)


def _ours(train: Rows, test: Rows) -> Job:
    from gramian import GaussianProcessClassifier, GaussianProcessRegressor

    kind = GaussianProcessClassifier if _are_classes(train.y) else GaussianProcessRegressor
    return _job(kind, train, test)


def _catboost(train: Rows, test: Rows) -> Job:
    from catboost import CatBoostClassifier, CatBoostRegressor

    # It must be told which columns are text, and takes no missing cell in those.
    text = list(train.X.select_dtypes(exclude=["number", "bool"]))
    train, test = (Rows(r.X.fillna(dict.fromkeys(text, "missing")), r.y) for r in (train, test))
    kind = CatBoostClassifier if _are_classes(train.y) else CatBoostRegressor
    return _job(lambda: kind(cat_features=text, verbose=0, allow_writing_files=False), train, test)


def _workloads(suffix: str, n_rows: int | None) -> dict[str, Workload]:
    jobs = {"gramian": _ours, "CatBoost": _catboost}
    return {
        f"table_{name}{suffix}": Workload(TableRecipe(name, {}, "", max_train_rows=n_rows), jobs)
        for name in _TABLES
    }


_SMALL, _WHOLE = _workloads("_1k", 1000), _workloads("", None)
WORKLOADS = _SMALL | _WHOLE
GROUPS = {"tables_1k": list(_SMALL), "tables": list(_WHOLE)}


def ratios(comparisons: Comparisons, group: str) -> dict[str, tuple[float, float]]:
    """Return gramian's loss and processor time over CatBoost's, wherever both have finished."""
    found = {}
    for name in filter(comparisons.__contains__, GROUPS[group]):
        ours, theirs = map(comparisons[name].results.get, ("gramian", "CatBoost"))
        if ours and theirs and not theirs.stopped:
            found[name] = ours.loss / theirs.loss, ours.processor_seconds / theirs.processor_seconds
    return found


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield a table for each size that ran."""
    for group in GROUPS:
        if found := ratios(comparisons, group):
            found["Geometric mean"] = np.exp(np.log(list(found.values())).mean(axis=0))
            rows = [[name, f"{loss:.3f}", f"{cost:.2f}"] for name, (loss, cost) in found.items()]
            yield table(["Raw table", "Loss / CatBoost's", "Processor time / CatBoost's"], rows)

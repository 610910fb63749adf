"""The benchmark's workloads: which rows, how they are prepared, and the estimator's settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bench import datasets
from bench.datasets import Rows

_REGRESSORS = ("SVR", "GaussianProcessRegressor", "KernelRidge")


@dataclass(frozen=True)
class Workload:
    """A recipe for one problem. Its steps apply in the order of the fields."""

    dataset: str
    params: dict[str, Any]
    estimator: str = "SVC"
    train_on_test_file: bool = False
    derive: Callable[[Rows], Rows] | None = None
    positive_label: int | None = None
    keep_target_units: bool = False
    scaling: Literal["range", "standard"] | None = None
    max_train_rows: int | None = None
    max_test_rows: int | None = 5000

    def load(self, folder: Path) -> tuple[Rows, Rows]:
        """Return the training and the test rows."""
        train, test = self._split(datasets.read(self.dataset, folder))
        if self.derive:
            train, test = self.derive(train), self.derive(test)
        if self.positive_label is not None:
            train, test = (
                Rows(rows.X, np.where(rows.y == self.positive_label, 1, -1))
                for rows in (train, test)
            )
        if self.estimator == "SVDD":
            train = train[train.y == 0]
        if self.estimator in _REGRESSORS and not self.keep_target_units:
            mean, std = train.y.mean(), train.y.std()
            train, test = (Rows(r.X, (r.y.astype(float) - mean) / std) for r in (train, test))
        if self.scaling:
            shift, spread = _SCALINGS[self.scaling](train.X)
            spread[spread == 0] = 1
            train, test = (Rows((rows.X - shift) / spread, rows.y) for rows in (train, test))
        return train[: self.max_train_rows], test[: self.max_test_rows]

    def _split(self, parts: list[Rows]) -> tuple[Rows, Rows]:
        if len(parts) == 1:
            rows = _shuffled(parts[0])
            cut = int(0.8 * len(rows))
            return rows[:cut], rows[cut:]
        train, test = parts
        if self.dataset in ("fashion", "reuters_csr"):  # published in random order
            return train, test
        if self.train_on_test_file:
            return _shuffled(test), _shuffled(train)
        return _shuffled(train), test


@dataclass(frozen=True)
class TaskWorkload:
    """A task of `bench.tasks`, which is given the rows of `recipe` and its params."""

    task: str
    recipe: Workload
    peers: tuple[str, ...] = ()


def _shuffled(rows: Rows) -> Rows:
    return rows[np.random.RandomState(0).permutation(len(rows))]


_SCALINGS = {
    "range": lambda X: (X.min(axis=0), np.ptp(X, axis=0)),
    "standard": lambda X: (X.mean(axis=0), X.std(axis=0)),
}


def _covtype(params: dict[str, Any], **steps: Any) -> Workload:
    return Workload("covtype", params, positive_label=2, **steps)


SVC = {
    "ijcnn1": Workload("ijcnn1", {"C": 32, "gamma": 2}),
    "a9a": Workload("a9a", {"C": 32, "gamma": 2**-7}),
    "w8a": Workload("w8a", {"C": 8, "gamma": 2**-5}),
    "skin": Workload("skin", {"C": 1, "gamma": 8}, scaling="range"),
    "cod_rna": Workload("cod_rna", {"C": 32, "gamma": 2}, train_on_test_file=True, scaling="range"),
    "covtype_100k": _covtype({"C": 32, "gamma": 32}, scaling="range", max_train_rows=100_000),
    "covtype_wide": _covtype({"C": 1, "gamma": 1 / 54}, scaling="standard", max_train_rows=100_000),
    "letter": Workload("letter", {"C": 16, "gamma": 16}, scaling="range"),
    "fashion": Workload("fashion", {"C": 10, "gamma": 0.01}),
    "reuters": Workload("reuters_csr", {"C": 10, "gamma": 1}),
}
HEADLINE = {"covtype": _covtype({"C": 32, "gamma": 32}, scaling="range", max_test_rows=None)}
SVDD = {
    name: Workload(f"anomaly_{dataset}", params, "SVDD", scaling="standard", max_test_rows=20_000)
    for name, dataset, params in [
        ("shuttle_anomaly", "shuttle", {"nu": 0.1, "gamma": 1 / 9}),
        ("creditcard", "creditcard", {"nu": 0.02, "gamma": 1 / 30}),
        ("http", "http", {"nu": 0.02, "gamma": 1 / 3}),
    ]
}
SVR = {
    name: Workload(name, {"C": 10, "gamma": "scale"}, "SVR", scaling="standard")
    for name in ("protein", "kin40k")
}
ALL = SVC | HEADLINE | SVDD | SVR

# For the grid searches, which set C and γ themselves.
SEARCH = {
    "ijcnn1_search": Workload("ijcnn1", {}, max_train_rows=10_000),
    "fashion_search": Workload("fashion", {}, max_train_rows=4_000),
}

# No peer is given the headline's 464,809 rows. It is set beside this smaller case instead.
HEADLINE_YARDSTICK = ("covtype_100k", "oneDAL")

# Those on which every peer ends within about a minute.
QUICK = ("ijcnn1", "w8a", "skin", "letter", "reuters", "shuttle_anomaly")

"""A workload: which rows, how they are prepared, and what each library does with them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bench.harness import datasets
from bench.harness.datasets import Rows

_REGRESSORS = ("SVR", "GaussianProcessRegressor", "KernelRidge")
_SCALINGS = {
    "range": lambda X: (X.min(axis=0), np.ptp(X, axis=0)),
    "standard": lambda X: (X.mean(axis=0), X.std(axis=0)),
}


@dataclass(frozen=True)
class Recipe:
    """One problem's rows and settings. The steps apply in the order of the fields."""

    dataset: str
    params: dict[str, Any]
    estimator: str = "SVC"
    train_on_test_file: bool = False
    test_from: float | None = None  # the value of the first column at which a forecast begins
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
        if self.test_from is not None:
            is_past = parts[0].X[:, 0] < self.test_from
            return parts[0][is_past], parts[0][~is_past]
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
class Workload:
    """A recipe, and for each library a function of its rows and params that returns a job."""

    recipe: Recipe
    jobs: dict[str, Callable[..., Any]]

    @property
    def peers(self) -> list[str]:
        """The libraries that run it beside gramian."""
        return [library for library in self.jobs if library != "gramian"]

    def prepare(self, library: str, train: Rows, test: Rows) -> Any:
        """Do all that is not timed, and return the job. It may write in the working folder."""
        return self.jobs[library](train, test, **self.recipe.params)


def _shuffled(rows: Rows) -> Rows:
    return rows[np.random.RandomState(0).permutation(len(rows))]

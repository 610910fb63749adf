"""One run of the benchmark: each case is measured at most once, or skipped for a stated reason."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pytest

from bench import search, task_workloads, workloads
from bench.contenders import CONTENDERS, installed_version
from bench.datasets import MissingDataError, Rows
from bench.measure import Result, measure, measure_peer
from bench.search import SearchComparison
from bench.task_measure import TaskResult, measure_task, measure_task_peer


@dataclass
class Comparison:
    """The libraries' results on one workload."""

    train_shape: tuple[int, int]
    test_targets: Any
    results: dict[str, Result | TaskResult] = field(default_factory=dict)


@dataclass
class Runner:
    """The user's choices, and what has been measured under them."""

    folder: Path
    libraries: list[str]
    time_limit: float
    store: Path
    reuse: bool
    keep: Path | None = None
    replay: bool = False
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    searches: list[SearchComparison] = field(default_factory=list)
    task_comparisons: dict[str, Comparison] = field(default_factory=dict)
    _loaded: tuple[Any, Any] = field(default=(None, None), init=False)

    def __post_init__(self) -> None:
        if not self.replay:
            return
        for names, libraries, kind, comparisons in [
            (workloads.ALL, CONTENDERS, Result, self.comparisons),
            (task_workloads.ALL, task_workloads.LIBRARIES, TaskResult, self.task_comparisons),
        ]:
            for name, library, (shape, targets, fields) in self._kept(names, libraries):
                comparison = comparisons.setdefault(name, Comparison(tuple(shape), targets))
                comparison.results[library] = kind(**fields)
        for *_, fields in self._kept(workloads.SEARCH, search.N_JOBS):
            self.searches.append(SearchComparison(**fields))

    def result(self, name: str, library: str) -> Result:
        """Return a library's result on a workload, or skip the test that asks for it."""
        if name not in self.comparisons or library not in self.comparisons[name].results:
            self._skip_if_unavailable(library, CONTENDERS[library].distribution)
            self._measure(name, library)
        return self.comparisons[name].results[library]

    def task_result(self, name: str, library: str) -> TaskResult:
        """Return the same for a task."""
        if name not in self.task_comparisons or library not in self.task_comparisons[name].results:
            self._skip_if_unavailable(library, task_workloads.LIBRARIES[library])
            self._measure_task(name, library)
        return self.task_comparisons[name].results[library]

    def search_rows(self, name: str) -> Rows:
        """Return the rows of a search's workload, or skip the test that asks for them."""
        if self.replay:
            pytest.skip("a search is checked only when it is measured")
        pytest.importorskip("gramian")
        return self._rows(workloads.SEARCH[name])[0]

    def add_search(self, comparison: SearchComparison) -> None:
        """Take a search's result into the report."""
        self.searches.append(comparison)
        self._keep(comparison.workload, comparison.n_jobs, asdict(comparison))

    def _keep(self, name: str, variant: object, contents: Any) -> None:
        if self.keep:
            self.keep.mkdir(parents=True, exist_ok=True)
            (self.keep / f"{name}-{variant}.json").write_text(json.dumps(contents))

    def _kept(self, names: Iterable[str], variants: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
        for name, variant in itertools.product(names, variants):
            if (path := self.keep / f"{name}-{variant}.json").exists():
                yield name, variant, json.loads(path.read_text())

    def _skip_if_unavailable(self, library: str, distribution: str) -> None:
        if self.replay:
            pytest.skip(f"{self.keep} holds no result of this case")
        if library not in self.libraries:
            pytest.skip(f"{library} is not among --libraries")
        if not installed_version(distribution):
            pytest.skip(f"{distribution} is not installed")

    def _measure(self, name: str, library: str) -> None:
        workload = workloads.ALL[name]
        train, test = self._rows(workload)
        case = (library, workload, train, test)
        if library == "gramian":
            result = measure(*case, limit=None)
        else:
            result = measure_peer(*case, self.time_limit, self.store, self.reuse)
        self._record(self.comparisons, name, library, train, test, result)

    def _measure_task(self, name: str, library: str) -> None:
        workload = task_workloads.ALL[name]
        train, test = self._rows(workload.recipe)
        case = (library, workload, train, test)
        if library == "gramian":
            result = measure_task(*case, limit=None)
        else:
            result = measure_task_peer(*case, self.time_limit, self.store, self.reuse)
        self._record(self.task_comparisons, name, library, train, test, result)

    def _rows(self, recipe: workloads.Workload) -> tuple[Rows, Rows]:
        if recipe is not self._loaded[0]:  # a workload's cases are consecutive
            try:
                self._loaded = recipe, recipe.load(self.folder)
            except MissingDataError as error:
                pytest.skip(str(error))
        return self._loaded[1]

    def _record(
        self,
        comparisons: dict[str, Comparison],
        name: str,
        library: str,
        train: Rows,
        test: Rows,
        result: Result | TaskResult,
    ) -> None:
        comparisons.setdefault(name, Comparison(train.X.shape, test.y)).results[library] = result
        self._keep(name, library, [train.X.shape, test.y.tolist(), asdict(result)])

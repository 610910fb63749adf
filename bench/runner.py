"""One run of the benchmark: each case is measured at most once, or skipped for a stated reason."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pytest

from bench.cases import (
    corners,
    engine,
    exact_gp,
    forecasts,
    large_gp,
    likelihoods,
    raw_tables,
    reading,
    rkhs,
    search,
    series,
    svm,
)
from bench.cases.search import SearchComparison
from bench.harness.datasets import MissingDataError, Rows
from bench.harness.libraries import LIBRARIES
from bench.harness.measure import Store, measure
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.workload import Recipe

SUBJECTS = (
    *(svm, corners, series, engine),
    *(exact_gp, forecasts, large_gp, likelihoods, raw_tables),
    *(rkhs, reading),
)
WORKLOADS = {name: each for subject in SUBJECTS for name, each in subject.WORKLOADS.items()}
# Each of these names selects all of its workloads.
GROUPS = corners.GROUPS | series.GROUPS | engine.GROUPS | likelihoods.GROUPS | raw_tables.GROUPS


def beside_peers(*names: str) -> pytest.MarkDecorator:
    """Run a check for each `workload` of these names, and each `peer` that it has."""
    cases = [(name, peer) for name in names for peer in WORKLOADS[name].peers]
    return pytest.mark.parametrize(("workload", "peer"), cases)


@dataclass
class Runner:
    """The user's choices, and what has been measured under them."""

    folder: Path
    libraries: list[str]
    time_limit: float
    store: Store
    keep: Path | None = None
    replay: bool = False
    comparisons: Comparisons = field(default_factory=dict)
    searches: list[SearchComparison] = field(default_factory=list)
    _loaded: tuple[Any, Any] = field(default=(None, None), init=False)

    def __post_init__(self) -> None:
        if not self.replay:
            return
        for name, library, (shape, targets, fields) in self._kept(WORKLOADS, LIBRARIES):
            comparison = self.comparisons.setdefault(name, Comparison(tuple(shape), targets))
            comparison.results[library] = Result(**fields)
        for *_, fields in self._kept(search.RECIPES, search.N_JOBS):
            self.searches.append(SearchComparison(**fields))

    def result(self, name: str, library: str = "gramian") -> Result:
        """Return a library's result on a workload, or skip the test that asks for it."""
        if name not in self.comparisons or library not in self.comparisons[name].results:
            self._skip_if_unavailable(library)
            self._measure(name, library)
        return self.comparisons[name].results[library]

    def both(self, name: str, peer: str) -> tuple[Result, Result]:
        """Return gramian's result and the peer's, or skip the test if the peer was stopped."""
        ours, theirs = self.result(name), self.result(name, peer)
        if theirs.stopped:
            pytest.skip(f"{peer} was stopped after {theirs.fit_seconds:g} s on {name}")
        return ours, theirs

    def targets(self, name: str) -> Any:
        """Return the test targets of a workload that has a result."""
        return self.comparisons[name].test_targets

    def n_rows(self, name: str) -> int:
        """Return the number of training rows of a workload that has a result."""
        return self.comparisons[name].train_shape[0]

    def search_rows(self, name: str) -> Rows:
        """Return the rows of a search's workload, or skip the test that asks for them."""
        if self.replay:
            pytest.skip("a search is checked only when it is measured")
        pytest.importorskip("gramian")
        return self._rows(search.RECIPES[name])[0]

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

    def _skip_if_unavailable(self, library: str) -> None:
        if self.replay:
            pytest.skip(f"{self.keep} holds no result of this case")
        if library not in self.libraries:
            pytest.skip(f"{library} is not among --libraries")
        if not LIBRARIES[library].version():
            pytest.skip(f"{LIBRARIES[library].distribution} is not installed")

    def _measure(self, name: str, library: str) -> None:
        workload = WORKLOADS[name]
        train, test = self._rows(workload.recipe)
        if library == "gramian":
            result = measure(workload, library, train, test, limit=None)
        else:
            result = self.store.result(name, workload, library, train, test, self.time_limit)
        comparison = self.comparisons.setdefault(name, Comparison(train.X.shape, test.y))
        comparison.results[library] = result
        self._keep(name, library, [train.X.shape, test.y.tolist(), asdict(result)])

    def _rows(self, recipe: Recipe) -> tuple[Rows, Rows]:
        if recipe is not self._loaded[0]:  # a workload's cases are consecutive
            try:
                self._loaded = recipe, recipe.load(self.folder)
            except MissingDataError as error:
                pytest.skip(str(error))
        return self._loaded[1]

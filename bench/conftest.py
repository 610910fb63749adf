"""The benchmark's command line, the cases that it selects, and the closing report."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import pytest

from bench import plot
from bench.cases import search, svm
from bench.harness.libraries import LIBRARIES, installed_version
from bench.harness.measure import Store
from bench.report import report
from bench.runner import GROUPS, WORKLOADS, Runner

RUNNER = pytest.StashKey[Runner]()


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare the options."""
    add = parser.getgroup("gramian's benchmark").addoption
    add("--data", type=Path, metavar="FOLDER", help="the folder that holds the data sets")
    add("--quick", action="store_true", help=f"run only {', '.join(svm.QUICK)}")
    every_workload = WORKLOADS | search.RECIPES | GROUPS
    for option, names in [("--workloads", every_workload), ("--libraries", LIBRARIES)]:
        choices = list(names)
        description = f"any of {', '.join(choices)} (default: all)"
        add(option, nargs="+", choices=choices, default=choices, metavar="NAME", help=description)
    add(
        "--time-limit",
        type=float,
        default=600,
        metavar="SECONDS",
        help="stop a peer's fit after this long (default: %(default)s)",
    )
    add(
        "--store",
        type=Path,
        default=Path(".benchmarks/peers"),
        metavar="FOLDER",
        help="where the peers' results are kept (default: %(default)s)",
    )
    add("--reuse", action="store_true", help="use peers' kept results from this machine")
    add("--keep", type=Path, metavar="FOLDER", help="write every result there, gramian's too")
    add("--replay", action="store_true", help="measure nothing, and report all that --keep holds")
    add("--plot", type=Path, metavar="FILE", help="draw the report's ratios in this image")


def pytest_configure(config: pytest.Config) -> None:
    """Check the options, and set up the run."""
    options = config.option
    if options.help:
        return
    if options.data is None or not options.data.is_dir():
        raise pytest.UsageError("--data must name the data's folder; see docs/benchmark-method.md")
    if not options.time_limit > 0:
        raise pytest.UsageError("--time-limit must be positive")
    if options.replay and not (options.keep and options.keep.is_dir()):
        raise pytest.UsageError("--replay needs --keep, with the folder that earlier runs wrote")
    if "gramian" in options.libraries and not (options.replay or installed_version("gramian")):
        # Every check would be skipped, and the run would pass.
        raise pytest.UsageError("gramian is not installed; use make bench, or --libraries")
    if options.plot and not installed_version("matplotlib"):
        raise pytest.UsageError("--plot needs matplotlib")
    config.stash[RUNNER] = Runner(
        options.data,
        options.libraries,
        options.time_limit,
        Store(options.store, options.reuse),
        options.keep,
        options.replay,
    )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    """Keep the cases of the chosen workloads and libraries."""
    options = config.option
    asked = [name for each in options.workloads for name in GROUPS.get(each, [each])]
    names = {name for name in asked if name in svm.QUICK or not options.quick}

    def is_chosen(workload: str, library: str = "gramian", **_settings: object) -> bool:
        is_baseline = (workload, library) == svm.HEADLINE_BASELINE
        is_needed = workload in names or (is_baseline and not names.isdisjoint(svm.HEADLINE))
        return is_needed and library in options.libraries

    items[:] = [item for item in items if is_chosen(**item.callspec.params)]


@pytest.fixture
def runner(pytestconfig: pytest.Config) -> Runner:
    """Return the runner that all tests share."""
    return pytestconfig.stash[RUNNER]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, config: pytest.Config
) -> Generator[None]:
    """Print the report last, below pytest-benchmark's own tables."""
    yield
    runner = config.stash[RUNNER]
    if runner.comparisons or runner.searches:
        terminalreporter.section("report")
        terminalreporter.line(report(runner.comparisons, runner.searches))
    if path := config.option.plot:
        if bars := plot.panels(runner.comparisons):
            plot.draw(bars, path)
        else:
            terminalreporter.line(f"{path} was not drawn: no case has both gramian and a peer.")

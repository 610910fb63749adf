"""Lay out the results as Markdown. Every ratio is a peer's time over gramian's."""

from __future__ import annotations

import platform
import statistics
from collections.abc import Iterator, Sequence

from bench import quality, task_workloads, workloads
from bench.contenders import CONTENDERS, installed_version
from bench.engine_report import engine_tables
from bench.markdown import UNKNOWN, fit_time, rounded, table, times, timing_cells
from bench.measure import Result, hardware
from bench.runner import Comparison
from bench.search import SearchComparison
from bench.task_report import task_tables

QUALITY_HEADINGS = {"SVC": "Accuracy", "SVDD": "Labels as libsvm's", "SVR": "RMSE"}


def report(
    comparisons: dict[str, Comparison],
    searches: Sequence[SearchComparison] = (),
    task_comparisons: dict[str, Comparison] | None = None,
) -> str:
    """Return a table for each estimator, the summary ratios, and what they were measured on."""
    every = comparisons | (task_comparisons or {})
    paragraphs = [
        *_result_tables(comparisons),
        *_geometric_means(comparisons, "Fit", "fit_seconds"),
        *_geometric_means(comparisons, "Batch prediction", "predict_seconds"),
        *_headline(comparisons),
        *([_search_table(searches)] if searches else []),
        *engine_tables(comparisons, task_comparisons or {}),
        *task_tables(task_comparisons or {}),
        *([_library_table(every)] if every else []),
        f"Measured on {hardware()}, {platform.system()}, Python {platform.python_version()}.",
    ]
    return "\n\n".join(paragraphs)


def _result_tables(comparisons: dict[str, Comparison]) -> Iterator[str]:
    for estimator, quality_heading in QUALITY_HEADINGS.items():
        headings = [f"{estimator} workload", "Rows × features", "Library", "Fit", "Ratio"]
        headings += ["Predict", "Ratio", "Peak memory", quality_heading, "True KKT gap"]
        rows = [
            _row(name, comparison, library)
            for name, comparison in comparisons.items()
            if workloads.ALL[name].estimator == estimator
            for library in comparison.results
        ]
        if rows:
            yield table(headings, rows)


def _row(name: str, comparison: Comparison, library: str) -> list[str]:
    result, cells = comparison.results[library], timing_cells(name, comparison, library)
    ours = comparison.results.get("gramian") if library != "gramian" else None
    if result.stopped:
        return cells + [UNKNOWN] * 5
    return [
        *cells,
        f"{rounded(result.predict_seconds)} s",
        times(result.predict_seconds / ours.predict_seconds) if ours else UNKNOWN,
        f"{result.peak_mb:,.0f} MB",
        _quality(workloads.ALL[name].estimator, comparison, result),
        UNKNOWN if result.kkt_gap is None else f"{result.kkt_gap:.6f}",
    ]


def _quality(estimator: str, comparison: Comparison, result: Result) -> str:
    if estimator == "SVC":
        return f"{quality.accuracy(result.outputs, comparison.test_targets):.2f}%"
    if estimator == "SVR":
        return f"{quality.rmse(result.outputs, comparison.test_targets):.4f}"
    libsvm = comparison.results.get("libsvm")
    if libsvm is None or libsvm is result or libsvm.stopped:
        return UNKNOWN
    return f"{quality.agreement(result.outputs, libsvm.outputs):.2f}%"


def _geometric_means(comparisons: dict[str, Comparison], title: str, field: str) -> Iterator[str]:
    svc = {name: each.results for name, each in comparisons.items() if name in workloads.SVC}
    for peer in ("libsvm", "oneDAL"):
        ratios = {
            name: getattr(results[peer], field) / getattr(results["gramian"], field)
            for name, results in svc.items()
            if peer in results and "gramian" in results and getattr(results[peer], field)
        }
        if ratios:
            stopped = {name for name in ratios if svc[name][peer].stopped}
            mean = times(statistics.geometric_mean(ratios.values()), bool(stopped))
            lowest = min(ratios, key=ratios.get)
            yield (
                f"{title} against {peer}: {mean}, the geometric mean over {len(ratios)} of the "
                f"{len(workloads.SVC)} SVC workloads. The lowest ratio is "
                f"{times(ratios[lowest], lowest in stopped)}, on {lowest}."
            )


def _headline(comparisons: dict[str, Comparison]) -> Iterator[str]:
    yardstick, peer = workloads.HEADLINE_YARDSTICK
    if yardstick not in comparisons or peer not in comparisons[yardstick].results:
        return
    theirs = comparisons[yardstick].results[peer]
    for name in workloads.HEADLINE.keys() & comparisons:
        ours = comparisons[name].results["gramian"]
        yield (
            f"gramian fits {name} ({comparisons[name].train_shape[0]:,} rows) in "
            f"{fit_time(ours)}, and {peer} fits {yardstick} in {fit_time(theirs)}: "
            f"{times(theirs.fit_seconds / ours.fit_seconds, theirs.stopped)}."
        )


def _search_table(searches: Sequence[SearchComparison]) -> str:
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
    return table([*headings, "Scores differ by"], rows)


def _library_table(comparisons: dict[str, Comparison]) -> str:
    threads = {
        library: result.threads
        for comparison in comparisons.values()
        for library, result in comparison.results.items()
    }
    packages = {name: each.distribution for name, each in CONTENDERS.items()}
    rows = [
        [library, package, installed_version(package) or UNKNOWN, str(threads[library])]
        for library, package in (packages | task_workloads.LIBRARIES).items()
        if library in threads
    ]
    return table(["Library", "Package", "Version", "Threads"], rows)

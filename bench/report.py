"""Lay out the results as Markdown. Every ratio is a peer's time over gramian's."""

from __future__ import annotations

import platform
import statistics
from collections.abc import Iterator, Sequence

from bench import gp_workloads, quality, workloads
from bench.contenders import CONTENDERS, installed_version
from bench.gp_measure import GPResult
from bench.measure import Result, hardware
from bench.runner import Comparison
from bench.search import SearchComparison

QUALITY_HEADINGS = {"SVC": "Accuracy", "SVDD": "Labels as libsvm's", "SVR": "RMSE"}
UNKNOWN = "–"


def report(
    comparisons: dict[str, Comparison],
    searches: Sequence[SearchComparison] = (),
    gp_comparisons: dict[str, Comparison] | None = None,
) -> str:
    """Return a table for each estimator, the summary ratios, and what they were measured on."""
    every = comparisons | (gp_comparisons or {})
    paragraphs = [
        *_result_tables(comparisons),
        *_geometric_means(comparisons),
        *_headline(comparisons),
        *([_search_table(searches)] if searches else []),
        *([_gp_table(gp_comparisons)] if gp_comparisons else []),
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
            yield _table(headings, rows)


def _timing_cells(name: str, comparison: Comparison, library: str) -> list[str]:
    result = comparison.results[library]
    ours = comparison.results.get("gramian") if library != "gramian" else None
    ratio = _ratio(result.fit_seconds / ours.fit_seconds, result.stopped) if ours else UNKNOWN
    return [name, "{:,} × {:,}".format(*comparison.train_shape), library, _fit_time(result), ratio]


def _row(name: str, comparison: Comparison, library: str) -> list[str]:
    result, cells = comparison.results[library], _timing_cells(name, comparison, library)
    ours = comparison.results.get("gramian") if library != "gramian" else None
    if result.stopped:
        return cells + [UNKNOWN] * 5
    return [
        *cells,
        f"{_rounded(result.predict_seconds)} s",
        _ratio(result.predict_seconds / ours.predict_seconds) if ours else UNKNOWN,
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


def _geometric_means(comparisons: dict[str, Comparison]) -> Iterator[str]:
    svc = {name: each.results for name, each in comparisons.items() if name in workloads.SVC}
    for peer in ("libsvm", "oneDAL"):
        ratios = {
            name: results[peer].fit_seconds / results["gramian"].fit_seconds
            for name, results in svc.items()
            if peer in results and "gramian" in results
        }
        if ratios:
            stopped = {name for name in ratios if svc[name][peer].stopped}
            mean = _ratio(statistics.geometric_mean(ratios.values()), bool(stopped))
            lowest = min(ratios, key=ratios.get)
            yield (
                f"Fit against {peer}: {mean}, the geometric mean over {len(ratios)} of the "
                f"{len(workloads.SVC)} SVC workloads. The lowest ratio is "
                f"{_ratio(ratios[lowest], lowest in stopped)}, on {lowest}."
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
            f"{_fit_time(ours)}, and {peer} fits {yardstick} in {_fit_time(theirs)}: "
            f"{_ratio(theirs.fit_seconds / ours.fit_seconds, theirs.stopped)}."
        )


def _search_table(searches: Sequence[SearchComparison]) -> str:
    headings = ["Search workload", "Rows × features", "n_jobs", "SVCCV", "GridSearchCV", "Ratio"]
    rows = [
        [
            each.workload,
            "{:,} × {:,}".format(*each.train_shape),
            str(each.n_jobs),
            f"{_rounded(each.svccv_seconds)} s",
            f"{_rounded(each.grid_search_seconds)} s",
            _ratio(each.grid_search_seconds / each.svccv_seconds),
            f"{each.points_apart:.2f} points",
        ]
        for each in searches
    ]
    return _table([*headings, "Scores differ by"], rows)


def _gp_table(comparisons: dict[str, Comparison]) -> str:
    headings = ["GP workload", "Rows × features", "Library", "Time", "Ratio", "Peak memory"]
    rows = [
        _gp_row(name, comparison, library)
        for name, comparison in comparisons.items()
        for library in comparison.results
    ]
    return _table([*headings, "Added memory", "Result"], rows)


def _gp_row(name: str, comparison: Comparison, library: str) -> list[str]:
    result, cells = comparison.results[library], _timing_cells(name, comparison, library)
    if result.stopped:
        return cells + [UNKNOWN] * 3
    per_entry = 1e6 * result.added_mb / comparison.train_shape[0] ** 2
    memory = [f"{result.peak_mb:,.0f} MB", f"{result.added_mb:,.0f} MB = {per_entry:.2f} n² bytes"]
    return [*cells, *memory, _gp_findings(name, comparison, result)]


def _gp_findings(name: str, comparison: Comparison, result: GPResult) -> str:
    if result.log_likelihood is None:
        return f"log determinant {result.log_determinant:,.2f}"
    if published := gp_workloads.PUBLISHED.get(name):
        errors = quality.errors(result.outputs, comparison.test_targets)
        return (
            f"log evidence {result.log_likelihood:.2f}, {errors} errors "
            f"(published: {published.log_evidence}, {published.errors})"
        )
    likelihood = f"log likelihood {result.log_likelihood:,.2f}"
    if result.outputs is None:
        return likelihood
    return f"{likelihood}, RMSE {quality.rmse(result.outputs, comparison.test_targets):.4f}"


def _library_table(comparisons: dict[str, Comparison]) -> str:
    threads = {
        library: result.threads
        for comparison in comparisons.values()
        for library, result in comparison.results.items()
    }
    packages = {name: each.distribution for name, each in CONTENDERS.items()}
    rows = [
        [library, package, installed_version(package) or UNKNOWN, str(threads[library])]
        for library, package in (packages | gp_workloads.LIBRARIES).items()
        if library in threads
    ]
    return _table(["Library", "Package", "Version", "Threads"], rows)


def _fit_time(result: Result | GPResult) -> str:
    if result.stopped:
        return f"over {result.fit_seconds:,g} s"
    return f"{_rounded(result.fit_seconds)} s"


def _ratio(value: float, is_lower_bound: bool = False) -> str:
    return f"{'over ' if is_lower_bound else ''}{_rounded(value)}×"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

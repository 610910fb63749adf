"""The report's tables of tasks: Gaussian processes, kernel ridge and PCA, and reading files."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from bench import quality, task_workloads
from bench.markdown import UNKNOWN, table, timing_cells
from bench.runner import Comparison
from bench.task_measure import TaskResult

_Cells = Callable[[str, Comparison, TaskResult], list[str]]


def task_tables(comparisons: dict[str, Comparison]) -> Iterator[str]:
    """Yield a table for each kind of task that ran, and how the large processes' costs grow."""
    for title, names, headings, cells in _TABLES:
        rows = [
            timing_cells(name, comparison, library)
            + ([UNKNOWN] * len(headings) if result.stopped else cells(name, comparison, result))
            for name, comparison in comparisons.items()
            if name in names
            for library, result in comparison.results.items()
        ]
        if rows:
            yield table([title, "Rows × features", "Library", "Time", "Ratio", *headings], rows)
    yield from _growth(comparisons)


def _memory(result: TaskResult) -> list[str]:
    return [f"{result.peak_mb:,.0f} MB", f"{result.added_mb:,.0f} MB"]


def _exact_cells(name: str, comparison: Comparison, result: TaskResult) -> list[str]:
    peak, added = _memory(result)
    per_entry = 1e6 * result.added_mb / comparison.train_shape[0] ** 2
    return [peak, f"{added} = {per_entry:.2f} n² bytes", _exact_findings(name, comparison, result)]


def _exact_findings(name: str, comparison: Comparison, result: TaskResult) -> str:
    if result.log_likelihood is None:
        return f"log determinant {result.log_determinant:,.2f}"
    if published := task_workloads.PUBLISHED.get(name):
        errors = quality.errors(result.outputs, comparison.test_targets)
        return (
            f"log evidence {result.log_likelihood:.2f}, {errors} errors "
            f"(published: {published.log_evidence}, {published.errors})"
        )
    likelihood = f"log likelihood {result.log_likelihood:,.2f}"
    if result.outputs is None:
        return likelihood
    return f"{likelihood}, RMSE {quality.rmse(result.outputs, comparison.test_targets):.4f}"


def _forecast_cells(_name: str, comparison: Comparison, result: TaskResult) -> list[str]:
    *scores, coverage = quality.forecast(result.outputs, result.deviations, comparison.test_targets)
    figures = [f"{score:.4f}" for score in scores]
    return [*_memory(result), result.method or UNKNOWN, *figures, f"{coverage:.3f}"]


def _probability_cells(_name: str, comparison: Comparison, result: TaskResult) -> list[str]:
    accuracy = f"{quality.accuracy(result.outputs, comparison.test_targets):.2f}%"
    return [*_memory(result), result.method or UNKNOWN, accuracy, f"{result.log_loss:.4f}"]


def _rkhs_cells(_name: str, comparison: Comparison, result: TaskResult) -> list[str]:
    if result.eigenvalues:
        findings = f"sum of eigenvalues {sum(result.eigenvalues):,.4f}"
    elif result.best_kernel:
        (ours, n_ours), (linear, n_linear) = result.best_kernel, result.best_linear
        findings = (
            f"squared error {ours:.2f} with {n_ours} components; linear PCA {linear:.2f} with "
            f"{n_linear}: {linear / ours:.2f}× (published: {task_workloads.PUBLISHED_DENOISING}×)"
        )
    else:
        findings = f"RMSE {quality.rmse(result.outputs, comparison.test_targets):.4f}"
        if result.method:
            findings += f", {result.method}, residual {result.residual:.1e}"
    return [*_memory(result), findings]


def _reading_cells(_name: str, _comparison: Comparison, result: TaskResult) -> list[str]:
    return [f"{result.file_mb:,.1f} MB", f"{result.file_mb / result.fit_seconds:,.0f} MB/s"]


def _growth(comparisons: dict[str, Comparison]) -> Iterator[str]:
    for method, (first, *_, last) in task_workloads.GROWTH.items():
        if first not in comparisons or last not in comparisons:
            continue
        few, many = (comparisons[name].train_shape[0] for name in (first, last))
        small, large = (comparisons[name].results["gramian"] for name in (first, last))
        if many > few:
            time, memory = (
                math.log(ratio) / math.log(many / few)
                for ratio in (
                    large.fit_seconds / small.fit_seconds,
                    large.added_mb / small.added_mb,
                )
            )
            yield (
                f'From {few:,} to {many:,} rows, with method="{method}", time grows as '
                f"n^{time:.2f} and added memory as n^{memory:.2f}."
            )


_MEMORY = ["Peak memory", "Added memory"]
_TABLES: list[tuple[str, dict[str, object], list[str], _Cells]] = [
    ("GP workload", task_workloads.EXACT, [*_MEMORY, "Result"], _exact_cells),
    (
        "Large GP workload",
        task_workloads.FORECASTS,
        [*_MEMORY, "Method", "RMSE", "CRPS", "NLPD", "95% coverage"],
        _forecast_cells,
    ),
    (
        "Probability workload",
        task_workloads.PROBABILITIES,
        [*_MEMORY, "Method", "Accuracy", "Log loss"],
        _probability_cells,
    ),
    ("RKHS workload", task_workloads.RKHS, [*_MEMORY, "Result"], _rkhs_cells),
    ("Reading workload", task_workloads.READING, ["File", "Speed"], _reading_cells),
]

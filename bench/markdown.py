"""The pieces of the report's tables."""

from __future__ import annotations

from bench.measure import Result
from bench.runner import Comparison
from bench.task_measure import TaskResult

UNKNOWN = "–"


def timing_cells(name: str, comparison: Comparison, library: str) -> list[str]:
    """Return the cells with which every row of results starts."""
    result = comparison.results[library]
    ours = comparison.results.get("gramian") if library != "gramian" else None
    ratio = times(result.fit_seconds / ours.fit_seconds, result.stopped) if ours else UNKNOWN
    return [name, "{:,} × {:,}".format(*comparison.train_shape), library, fit_time(result), ratio]


def fit_time(result: Result | TaskResult) -> str:
    """Return a result's time, which is a lower bound if it was stopped."""
    if result.stopped:
        return f"over {result.fit_seconds:,g} s"
    return f"{rounded(result.fit_seconds)} s"


def times(value: float, is_lower_bound: bool = False) -> str:
    """Return a ratio."""
    return f"{'over ' if is_lower_bound else ''}{rounded(value)}×"


def rounded(value: float) -> str:
    """Return a number to three digits, or to the unit."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(headings: list[str], rows: list[list[str]]) -> str:
    """Return a table whose columns line up."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

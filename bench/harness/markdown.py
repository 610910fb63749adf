"""The pieces of the report's tables. Every ratio is a peer's time over gramian's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from bench.harness.results import Comparison, Comparisons, Result

UNKNOWN = "–"
MEMORY = ["Peak memory", "Added memory"]


def comparison_table(
    comparisons: Comparisons,
    names: Collection[str],
    title: str,
    headings: list[str],
    cells: Callable[[str, Comparison, Result], list[str]],
    time_heading: str = "Time",
) -> Iterator[str]:
    """Yield the table of the named workloads, if any ran: each library's time, then its `cells`."""
    rows = [
        _timing_cells(name, comparison, library)
        + ([UNKNOWN] * len(headings) if result.stopped else cells(name, comparison, result))
        for name, comparison in comparisons.items()
        if name in names
        for library, result in comparison.results.items()
    ]
    if rows:
        yield table([title, "Rows × features", "Library", time_heading, "Ratio", *headings], rows)


def _timing_cells(name: str, comparison: Comparison, library: str) -> list[str]:
    result = comparison.results[library]
    ours = comparison.results.get("gramian") if library != "gramian" else None
    ratio = times(result.fit_seconds / ours.fit_seconds, result.stopped) if ours else UNKNOWN
    return [name, "{:,} × {:,}".format(*comparison.train_shape), library, fit_time(result), ratio]


def memory_cells(result: Result) -> list[str]:
    """Return the cells under the headings `MEMORY`."""
    return [f"{result.peak_mb:,.0f} MB", f"{result.added_mb:,.0f} MB"]


def fit_time(result: Result) -> str:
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

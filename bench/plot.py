"""Draw a run's ratios on one logarithmic scale, with each panel's worst workload at its top."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from bench.cases import engine, series, svm
from bench.harness.libraries import LIBRARIES
from bench.harness.markdown import times
from bench.harness.results import Comparisons

_FASTER, _SLOWER = "#3b75af", "#c8432f"


class Bar(NamedTuple):
    """A peer's time divided by gramian's."""

    ratio: float
    label: str
    text: str


def panels(comparisons: Comparisons) -> dict[str, list[Bar]]:
    """Return the bars under each title, from the worst to the best."""
    fits = {name: each for name, each in comparisons.items() if name in svm.WORKLOADS}
    bars = {
        f"{title} against {peer}": _bars(fits, field, peer)
        for title, field in [("SVM fit", "fit_seconds"), ("Batch prediction", "predict_seconds")]
        for peer in ("libsvm", "oneDAL")
    }
    # NumPy's product and a linear model do other jobs, and a series' total time means nothing.
    excluded = {*svm.WORKLOADS, *engine.WORKLOADS, *series.WORKLOADS, "visits"}
    others = {name: each for name, each in comparisons.items() if name not in excluded}
    bars["Other tasks"] = [
        bar._replace(label=f"{bar.label} ({peer})")
        for peer in LIBRARIES
        if peer != "gramian"
        for bar in _bars(others, "fit_seconds", peer)
    ]
    bars["Worst cases against scikit-learn"] = [
        min(cases) for name in series.WORKLOADS if (cases := _case_bars(comparisons, name))
    ]
    return {title: sorted(each) for title, each in bars.items() if each}


def _bars(comparisons: Comparisons, field: str, peer: str) -> list[Bar]:
    bars = []
    for name, comparison in comparisons.items():
        ours, theirs = (comparison.results.get(library) for library in ("gramian", peer))
        if ours and theirs and (seconds := getattr(theirs, field)):
            ratio = seconds / getattr(ours, field)
            bars.append(Bar(ratio, name, times(ratio, theirs.stopped)))
    return bars


def _case_bars(comparisons: Comparisons, name: str) -> list[Bar]:
    return [
        Bar(theirs["seconds"] / ours["seconds"], name, series.case_ratio(ours, theirs))
        for _, _, ours, theirs in series.paired_cases(comparisons, [name])
        if not (ours["stopped"] and theirs["stopped"])
    ]


def draw(bars: dict[str, list[Bar]], path: Path) -> None:
    """Save the panels, two in a row."""
    from matplotlib.figure import Figure  # noqa: PLC0415 (only --plot needs it)

    titles, n_columns = list(bars), min(len(bars), 2)
    heights = [max(len(bars[each]) for each in titles[i : i + 2]) for i in range(0, len(bars), 2)]
    size = (6 * n_columns, 0.4 + sum(0.2 * height + 0.7 for height in heights))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(len(heights), n_columns, height_ratios=heights)
    ratios = [1, *(bar.ratio for each in bars.values() for bar in each)]
    for i, title in enumerate(titles):
        axes = figure.add_subplot(grid[i])
        axes.set(xscale="log", xlim=(min(ratios) / 1.5, 4 * max(ratios)))
        axes.set_ylim(heights[i // 2] - 0.4, -0.6)
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        _draw_panel(axes, bars[title])
    figure.supxlabel("The peer's time divided by gramian's. Red is slower.", fontsize=10)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def _draw_panel(axes: Any, bars: list[Bar]) -> None:
    for row, bar in enumerate(bars):
        colour = _FASTER if bar.ratio >= 1 else _SLOWER
        axes.barh(row, bar.ratio - 1, left=1, height=0.7, color=colour)
        style = {"va": "center", "fontsize": 9, "color": colour}
        axes.text(1.08 * max(bar.ratio, 1), row, bar.text, **style)
    axes.set_yticks(range(len(bars)), [bar.label for bar in bars], fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.tick_params(which="minor", labelbottom=False)
    axes.tick_params(left=False)
    axes.spines[["left", "top", "right"]].set_visible(False)

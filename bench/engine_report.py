"""The report's tables of the workloads that probe the SVM engine."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from bench import engine_workloads
from bench.job import Case
from bench.markdown import UNKNOWN, fit_time, rounded, table, times
from bench.runner import Comparison

# A fit of the grid that is quicker than this is no fault, even if libsvm's is quicker still.
NOTICEABLE_SECONDS = 0.1

_Comparisons = dict[str, Comparison]


def engine_tables(fits: _Comparisons, tasks: _Comparisons) -> Iterator[str]:
    """Yield a table for each group of workloads that ran. `fits` are the main workloads'."""
    yield from _series(tasks, "One row", engine_workloads.ONE_ROW, 0)
    yield from _series(tasks, "Small fits", engine_workloads.SMALL_FITS, 0)
    yield from _gram(tasks)
    yield from _threads(fits, tasks)
    yield from _series(tasks, "Grid", engine_workloads.GRID, NOTICEABLE_SECONDS)
    yield from _growth(tasks)


def paired_cases(
    tasks: _Comparisons, names: Collection[str]
) -> Iterator[tuple[str, str, Case, Case]]:
    """Yield the workload, the case, and gramian's and scikit-learn's results, if both have one."""
    for name in names:
        results = tasks[name].results if name in tasks else {}
        ours, theirs = (results.get(library) for library in ("gramian", "scikit-learn"))
        if ours and theirs and not theirs.stopped:
            for label, case in ours.cases.items():
                yield name, label, case, theirs.cases[label]


def case_ratio(ours: Case, theirs: Case) -> str:
    """Return the ratio of two times, or what is known of it if a fit was stopped."""
    ratio = times(theirs["seconds"] / ours["seconds"], theirs["stopped"])
    if ours["stopped"]:
        return UNKNOWN if theirs["stopped"] else f"under {ratio}"
    return ratio


def _case_time(case: Case) -> str:
    if case["stopped"]:
        return f"over {case['seconds']:g} s"
    return f"{rounded(1e3 * case['seconds'])} ms"


def _case_accuracy(case: Case) -> str:
    return UNKNOWN if case["stopped"] else f"{case['accuracy']:.2f}%"


def _series(tasks: _Comparisons, title: str, names: Collection[str], floor: float) -> Iterator[str]:
    rows, slower, undecided, unconverged = [], [], [], []
    for name, label, ours, theirs in paired_cases(tasks, names):
        pair, case = (ours, theirs), f"{name} ({label})"
        cells = [*map(_case_time, pair), case_ratio(*pair), *map(_case_accuracy, pair)]
        rows.append([name, label, *cells])
        if ours["seconds"] > max(floor, theirs["seconds"]):
            (undecided if theirs["stopped"] else slower).append(case)
        if not ours["converged"]:
            unconverged.append(case)
    if not rows:
        return
    headings = [title, "Case", "gramian", "scikit-learn", "Ratio", "Accuracy", "scikit-learn's"]
    yield table(headings, rows)
    fault = f"Over {floor:g} s and slower" if floor else "Slower"
    yield f"{fault} than scikit-learn: {'; '.join(slower) or 'none'}."
    if undecided:
        yield f"Undecided, since gramian ran past scikit-learn's limit: {'; '.join(undecided)}."
    if unconverged:
        yield f"gramian did not converge on: {'; '.join(unconverged)}."


def _gram(tasks: _Comparisons) -> Iterator[str]:
    rates = {}
    for name in engine_workloads.GRAM:
        results = tasks[name].results if name in tasks else {}
        if len(results) == 2 and not results["NumPy"].stopped:
            n_rows, n_features = tasks[name].train_shape
            gflop = 2 * n_rows * len(tasks[name].test_targets) * n_features / 1e9
            rates[name] = [gflop / results[each].fit_seconds for each in ("gramian", "NumPy")]
    if rates:
        best = max(theirs for _, theirs in rates.values())
        rows = [
            [
                name,
                tasks[name].results["NumPy"].method,
                *(f"{rounded(rate)} Gflop/s" for rate in (ours, theirs)),
                *(f"{ours / rate:.0%}" for rate in (theirs, best)),
            ]
            for name, (ours, theirs) in rates.items()
        ]
        headings = ["Gram product", "BLAS", "gramian", "Matrix product", "Share"]
        yield table([*headings, "Share of its best rate"], rows)


def _threads(fits: _Comparisons, tasks: _Comparisons) -> Iterator[str]:
    rows = []
    for name in filter(tasks.__contains__, engine_workloads.SERIAL):
        workload, one = name.removeprefix("serial_"), tasks[name].results["gramian"]
        cells = [UNKNOWN] * 3
        if workload in fits and (every := fits[workload].results.get("gramian")):
            gain = times(one.fit_seconds / every.fit_seconds)
            cells = [str(every.threads), fit_time(every), gain]
        rows.append([workload, fit_time(one), *cells, f"{one.serial_share:.1%}"])
    if rows:
        yield table(["Workload", "Fit on one", "Threads", "Fit", "Gain", "Serial share"], rows)


def _growth(tasks: _Comparisons) -> Iterator[str]:
    rows, first = [], None
    for name in filter(tasks.__contains__, engine_workloads.GROWTH):
        n_rows, result = tasks[name].train_shape[0], tasks[name].results["gramian"]
        costs = (n_rows * result.n_support, result.fit_seconds)
        first = first or costs
        rows.append(
            [
                f"{n_rows:,}",
                f"{result.n_support:,}",
                fit_time(result),
                *(times(cost / least) for cost, least in zip(costs, first, strict=True)),
                f"{result.peak_mb:,.0f} MB",
                f"{result.added_mb:,.0f} MB = {1e6 * result.added_mb / n_rows:,.0f} bytes a row",
            ]
        )
    if rows:
        headings = ["Rows of covtype", "Support vectors", "Fit", "Growth of rows × vectors"]
        yield table([*headings, "Growth of time", "Peak memory", "Added memory"], rows)

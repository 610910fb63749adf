"""Series of short cases of SVC, one process for each library: one row, small fits and a grid."""

from __future__ import annotations

import importlib
import multiprocessing
import signal
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from bench.cases import svm
from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.markdown import UNKNOWN, rounded, table, times
from bench.harness.results import Case, Comparisons
from bench.harness.timing import Job, fastest, timed
from bench.harness.workload import Recipe, Workload

# A fit of the grid that is quicker than this is no fault, even if libsvm's is quicker still.
NOTICEABLE_SECONDS = 0.1

_MODULES = {"gramian": "gramian", "scikit-learn": "sklearn.svm"}
_Series = Iterator[tuple[str, Case]]


def _svc(library: str, **params: Any) -> Any:
    return importlib.import_module(_MODULES[library]).SVC(**params)


def _best_of_many(call: Callable[[], Any], first: float) -> float:
    return fastest(call, first, within=0.3, most=20)


def _outcome(seconds: float, model: Any, test: Rows) -> Case:
    accuracy = scores.accuracy(model.predict(test.X), test.y)
    return Case(seconds=seconds, stopped=False, converged=model.fit_status_ == 0, accuracy=accuracy)


def _one_row(library: str, train: Rows, test: Rows, **params: Any) -> _Series:
    model = _svc(library, **params).fit(train.X, train.y)
    rows = [test.X[i : i + 1] for i in range(len(test))]

    def predict_each() -> list[Any]:
        return [model.predict(row) for row in rows]

    seconds = fastest(predict_each, timed(predict_each)[0]) / len(rows)
    yield "predict", _outcome(seconds, model, test)


def _small_fits(
    library: str, train: Rows, test: Rows, gamma: float, sizes: list[int], Cs: list[float]
) -> _Series:
    for size in sizes:
        rows = train[:size]
        for C in Cs:
            fit = partial(_svc(library, C=C, gamma=gamma).fit, rows.X, rows.y)
            first, model = timed(fit)
            yield f"{len(rows):,} rows, C = {C:,}", _outcome(_best_of_many(fit, first), model, test)


def _grid(
    library: str, train: Rows, test: Rows, settings: dict[str, Any], limits: dict[str, float]
) -> _Series:
    scaler = (MaxAbsScaler if sparse.issparse(train.X) else StandardScaler)().fit(train.X)
    rescaled = [Rows(scaler.transform(rows.X), rows.y) for rows in (train, test)]
    defaults = {} if library == "gramian" else {"cache_size": svm.PEER_CACHE_MB}

    def case(scaled: bool = True, gamma_factor: float = 1, **params: Any) -> Case:
        parts = rescaled if scaled else (train, test)
        model = _svc(library, gamma=gamma_factor * _scale(parts[0].X), **defaults | params)
        return fit_or_stop(model, *parts, limits[library])

    for name, each in settings.items():
        yield name, case(**each)


def _scale(X: Any) -> float:
    """Return the γ that "scale" stands for."""
    variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return float(1 / (X.shape[1] * variance))


def fit_or_stop(model: Any, train: Rows, test: Rows, limit: float) -> Case:
    """Time a fit in a fork, which costs milliseconds and ends itself after `limit` seconds."""

    def work(parent: Connection) -> None:
        fit = partial(model.fit, train.X, train.y)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends even a process busy in C
        signal.setitimer(signal.ITIMER_REAL, limit)
        first, _ = timed(fit)
        signal.setitimer(signal.ITIMER_REAL, 0)
        parent.send(_outcome(_best_of_many(fit, first), model, test))

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=work, args=(theirs,))
    worker.start()
    worker.join()
    if worker.exitcode == -signal.SIGALRM:
        return Case(seconds=limit, stopped=True, converged=False, accuracy=None)
    if worker.exitcode:
        raise RuntimeError(f"The fit of {model} ended with exit code {worker.exitcode}.")
    return ours.recv()


def _job(series: Callable[..., _Series], library: str, *parts: Rows, **params: Any) -> Job:
    few = parts[0][:200]
    _svc(library).fit(few.X, few.y)  # no case should pay for the imports of a first fit
    return Job(
        lambda: dict(series(library, *parts, **params)),
        lambda cases: {"cases": cases},
        repeat_within=0,
    )


def _workload(series: Callable[..., _Series], recipe: Recipe) -> Workload:
    return Workload(recipe, {library: partial(_job, series, library) for library in _MODULES})


ONE_ROW = {
    f"row_{name}": _workload(
        _one_row, replace(svm.SVC[name], max_train_rows=5_000, max_test_rows=200)
    )
    for name in ("ijcnn1", "letter", "reuters")
}


def _small(recipe: Recipe) -> Workload:
    params = {"gamma": recipe.params["gamma"], "sizes": (200, 500, 1_000, 2_000), "Cs": (1, 1_000)}
    recipe = replace(recipe, params=params, max_train_rows=2_000, max_test_rows=500)
    return _workload(_small_fits, recipe)


SMALL_FITS = {
    **{f"small_{name}": _small(svm.SVC[name]) for name in ("ijcnn1", "letter", "reuters")},
    "small_sector": _small(Recipe("sector_csr", {"gamma": 1})),
}
# Every value is visited, but not every combination. γ is a multiple of "scale".
GRID_SETTINGS = {
    "C = 0.01": {"C": 0.01},
    "C = 0.1, γ / 10": {"C": 0.1, "gamma_factor": 0.1},
    "C = 1, γ × 100": {"C": 1, "gamma_factor": 100},
    "C = 10, γ × 10": {"C": 10, "gamma_factor": 10},
    "C = 100, cache 100": {"C": 100, "cache_size": 100},
    "C = 1,000, γ / 10, cache 200": {"C": 1_000, "gamma_factor": 0.1, "cache_size": 200},
    "C = 10,000, γ / 100": {"C": 10_000, "gamma_factor": 0.01},
    "C = 10,000": {"C": 10_000},
    "linear, C = 1": {"kernel": "linear", "C": 1},
    "linear, C = 100": {"kernel": "linear", "C": 100},
    "cubic, C = 10": {"kernel": "poly", "coef0": 1, "C": 10},
    "unscaled, C = 100": {"scaled": False, "C": 100},
    "unscaled, linear, C = 1": {"scaled": False, "kernel": "linear", "C": 1},
}
GRID = {
    f"grid_{name.removesuffix('_csr')}": _workload(
        _grid,
        Recipe(
            name,
            {"settings": GRID_SETTINGS, "limits": {"gramian": 10, "scikit-learn": 4}},
            max_train_rows=n_rows,
            max_test_rows=min(n_rows, 2_000),
        ),
    )
    # libsvm would be stopped on nearly every case with more rows of the last two.
    for name, n_rows in [
        ("connect4", 6_000),
        ("sleep", 6_000),
        ("shuttle", 6_000),
        ("usps", 3_000),
        ("sector_csr", 1_000),
    ]
}


GROUPS = {"one_row": ONE_ROW, "small_fits": SMALL_FITS, "grid": GRID}
WORKLOADS = ONE_ROW | SMALL_FITS | GRID


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield a table for each group that ran, and the cases in which gramian lost."""
    yield from _table(comparisons, "One row", ONE_ROW, 0)
    yield from _table(comparisons, "Small fits", SMALL_FITS, 0)
    yield from _table(comparisons, "Grid", GRID, NOTICEABLE_SECONDS)


def _table(
    comparisons: Comparisons, title: str, names: Collection[str], floor: float
) -> Iterator[str]:
    rows, slower, undecided, unconverged = [], [], [], []
    for name, label, ours, theirs in paired_cases(comparisons, names):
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


def paired_cases(
    comparisons: Comparisons, names: Collection[str]
) -> Iterator[tuple[str, str, Case, Case]]:
    """Yield the workload, the case, and gramian's and scikit-learn's results, if both have one."""
    for name in names:
        results = comparisons[name].results if name in comparisons else {}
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

"""The SVM engine's flop rate, its gain from threads, and its growth with the rows."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bench.cases import internals, svm
from bench.harness.datasets import Rows
from bench.harness.markdown import UNKNOWN, fit_time, rounded, table, times
from bench.harness.results import Comparisons
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload

_REPEAT_FITS_WITHIN_SECONDS = 2


def _length_scale(rows: Rows) -> float:
    """Return one at which no kernel value between standard normal rows is negligible."""
    return float(np.sqrt(rows.X.shape[1]))


def _our_gram(train: Rows, test: Rows) -> Job:
    from gramian.kernels import RBF

    kernel = RBF(_length_scale(train))
    return Job(
        lambda: kernel.matvec(test.X, train.X, train.y),
        lambda product: {"outputs": product[:10].tolist()},
    )


def _matrix_product(train: Rows, test: Rows) -> Job:
    out = np.ones((len(test), len(train)))  # written, so that no page fault is timed

    def run() -> Any:
        return np.matmul(test.X, train.X.T, out=out)

    def describe(dots: Any) -> dict[str, Any]:
        squares = (test.X[:10] ** 2).sum(axis=1)[:, None] + (train.X**2).sum(axis=1) - 2 * dots[:10]
        product = np.exp(-squares / (2 * _length_scale(train) ** 2)) @ train.y
        blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
        return {"outputs": product.tolist(), "method": f"{blas['name']} {blas['version']}"}

    return Job(run, describe)


def _warmed_up(train: Rows, estimator: str, **params: Any) -> Any:
    import gramian

    return getattr(gramian, estimator)(**params).fit(train.X[:200], train.y[:200])


def _threaded_fit(train: Rows, _test: Rows, **params: Any) -> Job:
    model = _warmed_up(train, **params)
    return Job(
        lambda: model.fit(train.X, train.y),
        lambda fitted: {"n_support": len(fitted.support_)},
        repeat_within=_REPEAT_FITS_WITHIN_SECONDS,
    )


def _serial_fit(train: Rows, _test: Rows, **params: Any) -> Job:
    model = _warmed_up(train, **params, n_threads=1)
    return Job(
        lambda: internals.solutions_of_fit(model, train.X, train.y),
        lambda solutions: {"serial_share": solutions.serial_share},
        repeat_within=_REPEAT_FITS_WITHIN_SECONDS,
    )


def _fit(job: Callable[..., Job], recipe: Recipe, **steps: Any) -> Workload:
    params = {"estimator": recipe.estimator, **recipe.params}
    return Workload(replace(recipe, params=params, max_test_rows=1, **steps), {"gramian": job})


GRAM = {
    f"gram_{d}": Workload(
        Recipe(f"gaussian_{d}", {}, max_test_rows=None),
        {"gramian": _our_gram, "NumPy": _matrix_product},
    )
    for d in (54, 784)
}
SERIAL = {f"serial_{name}": _fit(_serial_fit, each.recipe) for name, each in svm.WORKLOADS.items()}
GROWTH = {
    f"growth_{n}k": _fit(_threaded_fit, svm.SVC["covtype_100k"], max_train_rows=1_000 * n)
    for n in (30, 100, 300)
}
GROUPS = {"gram": GRAM, "serial": SERIAL, "growth": GROWTH}
WORKLOADS = GRAM | SERIAL | GROWTH


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield a table for each group that ran."""
    yield from _gram(comparisons)
    yield from _threads(comparisons)
    yield from _growth(comparisons)


def _gram(comparisons: Comparisons) -> Iterator[str]:
    rates = {}
    for name in GRAM:
        results = comparisons[name].results if name in comparisons else {}
        if len(results) == 2 and not results["NumPy"].stopped:
            n_rows, n_features = comparisons[name].train_shape
            gflop = 2 * n_rows * len(comparisons[name].test_targets) * n_features / 1e9
            rates[name] = [gflop / results[each].fit_seconds for each in ("gramian", "NumPy")]
    if rates:
        best = max(theirs for _, theirs in rates.values())
        rows = [
            [
                name,
                comparisons[name].results["NumPy"].method,
                *(f"{rounded(rate)} Gflop/s" for rate in (ours, theirs)),
                *(f"{ours / rate:.0%}" for rate in (theirs, best)),
            ]
            for name, (ours, theirs) in rates.items()
        ]
        headings = ["Gram product", "BLAS", "gramian", "Matrix product", "Share"]
        yield table([*headings, "Share of its best rate"], rows)


def _threads(comparisons: Comparisons) -> Iterator[str]:
    rows = []
    for name in filter(comparisons.__contains__, SERIAL):
        workload, one = name.removeprefix("serial_"), comparisons[name].results["gramian"]
        cells = [UNKNOWN] * 3
        if workload in comparisons and (every := comparisons[workload].results.get("gramian")):
            gain = times(one.fit_seconds / every.fit_seconds)
            cells = [str(every.threads), fit_time(every), gain]
        rows.append([workload, fit_time(one), *cells, f"{one.serial_share:.1%}"])
    if rows:
        yield table(["Workload", "Fit on one", "Threads", "Fit", "Gain", "Serial share"], rows)


def _growth(comparisons: Comparisons) -> Iterator[str]:
    rows, first = [], None
    for name in filter(comparisons.__contains__, GROWTH):
        n_rows, result = comparisons[name].train_shape[0], comparisons[name].results["gramian"]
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

"""The tasks that time a series of short cases of SVC, all in one process for each library."""

from __future__ import annotations

import importlib
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from bench import quality
from bench.contenders import PEER_CACHE_MB
from bench.datasets import Rows
from bench.job import Case, Job
from bench.measure import fastest, timed

_MODULES = {"gramian": "gramian", "scikit-learn": "sklearn.svm"}
_Series = Iterator[tuple[str, Case]]


def _svc(library: str, **params: Any) -> Any:
    return importlib.import_module(_MODULES[library]).SVC(**params)


def _best_of_many(call: Callable[[], Any], first: float) -> float:
    return fastest(call, first, within=0.3, most=20)


def _outcome(seconds: float, model: Any, test: Rows) -> Case:
    accuracy = quality.accuracy(model.predict(test.X), test.y)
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
    defaults = {} if library == "gramian" else {"cache_size": PEER_CACHE_MB}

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


TASKS: dict[tuple[str, str], Callable[..., Job]] = {
    (task, library): partial(_job, series, library)
    for task, series in [("one_row", _one_row), ("small_fits", _small_fits), ("grid", _grid)]
    for library in _MODULES
}

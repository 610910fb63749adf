"""Measure one library on one workload, in a process of its own, and remember the peers' results."""

from __future__ import annotations

import functools
import hashlib
import json
import multiprocessing
import os
import platform
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cpuinfo
import joblib
import numpy as np

from bench.contenders import CONTENDERS
from bench.datasets import Rows
from bench.job import REPEAT_WITHIN_SECONDS
from bench.optimality import true_gap
from bench.workloads import Workload

MAX_REPEATS = 3
# Three quick fits can all fall in one slow spell of a shared machine.
QUICK_SECONDS = 2.0
MAX_QUICK_REPEATS = 10


@dataclass
class Result:
    """What one measurement found. A fit stopped at the limit has that limit as its time.

    `outputs` are the test rows' predictions, or a detector's decision values.
    """

    fit_seconds: float
    threads: int
    stopped: bool = False
    predict_seconds: float | None = None
    peak_mb: float | None = None
    n_support: int | None = None
    kkt_gap: float | None = None
    outputs: list[float] | None = None


def measure(name: str, workload: Workload, train: Rows, test: Rows, limit: float | None) -> Result:
    """Fit and predict in a new process, which is killed if a fit takes over `limit` seconds."""
    result = in_child(_work, (name, workload, train, test), limit)
    return result or Result(limit, _threads(name), stopped=True)


def measure_peer(
    name: str, workload: Workload, train: Rows, test: Rows, limit: float, store: Path, reuse: bool
) -> Result:
    """Like `measure`, but keep the result, and reuse one from this machine, version and data."""
    path = stored_path(store, name, CONTENDERS[name].version(), workload.params, train, test)
    return kept(lambda: measure(name, workload, train, test, limit), Result, path, limit, reuse)


def in_child(work: Callable[..., None], args: tuple[Any, ...], limit: float | None) -> Any:
    """Run ``work(parent, *args)`` in a new process. Return its result, or None at the `limit`.

    It sends three messages: when its first timed call starts, when that ends, and the result.
    """
    # A child of the fork server inherits neither this process's memory nor its high-water mark.
    context = multiprocessing.get_context("forkserver")
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=work, args=(theirs, *args))
    worker.start()
    theirs.close()
    try:
        ours.recv()
        if limit is not None and not ours.poll(limit):
            return None
        ours.recv()
        return ours.recv()
    finally:
        worker.kill()
        worker.join()


def stored_path(store: Path, name: str, version: str | None, settings: Any, *parts: Rows) -> Path:
    """Name the file of a peer's result on this machine."""
    identity = (machine(), version, settings, _digest(*parts))
    return store / f"{name}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.json"


def kept(measurement: Callable[[], Any], kind: type, path: Path, limit: float, reuse: bool) -> Any:
    """Return the result at `path` if it may be reused, or else measure and keep a new one."""
    stored = kind(**json.loads(path.read_text())) if path.exists() else None
    says_more_than_a_stop = stored and (not stored.stopped or stored.fit_seconds >= limit)
    if reuse and says_more_than_a_stop:
        return stored
    result = measurement()
    if not (result.stopped and says_more_than_a_stop):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(result)))
    return result


def machine() -> str:
    """Identify this machine."""
    return f"{platform.node()}: {hardware()}"


@functools.cache
def hardware() -> str:
    """Describe the processor, and how many of its cores this process may use."""
    return f"{cpuinfo.get_cpu_info()['brand_raw']}, {joblib.cpu_count()} cores"


def _digest(*parts: Rows) -> str:
    return joblib.hash([(rows.X, rows.y) for rows in parts])


def _threads(name: str) -> int:
    return joblib.cpu_count() if CONTENDERS[name].threaded else 1


def _work(parent: Connection, name: str, workload: Workload, train: Rows, test: Rows) -> None:
    # gramian and upstream libsvm obey this, so the count that is reported is the count in use.
    os.environ["OMP_NUM_THREADS"] = str(_threads(name))
    contender = CONTENDERS[name]
    X, X_test = (rows.X.astype(contender.dtype, copy=False) for rows in (train, test))
    model = contender.build(workload)
    predict = model.decision_function if workload.estimator == "SVDD" else model.predict
    parent.send(None)
    first_fit, _ = timed(lambda: model.fit(X, train.y))
    parent.send(None)
    first_predict, outputs = timed(lambda: predict(X_test))
    result = Result(first_fit, _threads(name), peak_mb=peak_mb(), outputs=outputs.tolist())
    result.predict_seconds = fastest(lambda: predict(X_test), first_predict)
    most = MAX_QUICK_REPEATS if first_fit < QUICK_SECONDS else MAX_REPEATS
    result.fit_seconds = fastest(lambda: model.fit(X, train.y), first_fit, most=most)
    result.n_support = len(model.support_)
    if name == "gramian" and workload.estimator == "SVC":
        result.kkt_gap = true_gap(model, X, train.y)
    parent.send(result)


def timed(call: Any) -> tuple[float, Any]:
    """Return the seconds that a call takes, and its value."""
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def fastest(
    call: Any,
    first: float,
    reset: Callable[[], object] = lambda: None,
    within: float = REPEAT_WITHIN_SECONDS,
    most: int = MAX_REPEATS,
) -> float:
    """Repeat a call that took `first` seconds while time allows, and return the best time."""
    times = [first]
    while len(times) < most and sum(times) < within:
        reset()
        times.append(timed(call)[0])
    return float(np.min(times))


def peak_mb() -> float:
    """Return the most memory that this process has held."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6

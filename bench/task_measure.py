"""Measure one library on one task, in a process of its own."""

from __future__ import annotations

import os
import resource
import tempfile
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import joblib
from threadpoolctl import threadpool_limits

from bench import measure, tasks
from bench.contenders import installed_version
from bench.datasets import Rows
from bench.job import Case
from bench.task_workloads import LIBRARIES
from bench.workloads import TaskWorkload


@dataclass
class TaskResult:
    """What one measurement found. A task stopped at the limit has that limit as its time.

    `added_mb` is how far the timed call raised the memory above what the process held before it.
    The fields after it are findings, of which each task sets a few.
    """

    fit_seconds: float
    threads: int
    stopped: bool = False
    peak_mb: float | None = None
    added_mb: float | None = None
    log_determinant: float | None = None
    log_likelihood: float | None = None
    gradient: list[float] | None = None
    outputs: list[float] | None = None
    deviations: list[float] | None = None
    method: str | None = None
    log_loss: float | None = None
    residual: float | None = None
    eigenvalues: list[float] | None = None
    # The least squared error of de-noising, and the number of components that gave it.
    best_kernel: tuple[float, int] | None = None
    best_linear: tuple[float, int] | None = None
    file_mb: float | None = None
    digest: str | None = None
    n_support: int | None = None
    serial_share: float | None = None
    cases: dict[str, Case] | None = None


def measure_task(
    library: str, workload: TaskWorkload, train: Rows, test: Rows, limit: float | None
) -> TaskResult:
    """Run the task in a new process, which is killed if one run takes over `limit` seconds."""
    with tempfile.TemporaryDirectory() as folder:
        result = measure.in_child(_work, (folder, library, workload, train, test), limit)
    return result or TaskResult(limit, joblib.cpu_count(), stopped=True)


def measure_task_peer(
    library: str,
    workload: TaskWorkload,
    train: Rows,
    test: Rows,
    limit: float,
    store: Path,
    reuse: bool,
) -> TaskResult:
    """Like `measure_task`, but keep the result, and reuse one of this machine, version and data."""
    version, settings = installed_version(LIBRARIES[library]), workload.recipe.params
    path = measure.stored_path(store, library, version, (workload.task, settings), train, test)
    return measure.kept(
        lambda: measure_task(library, workload, train, test, limit), TaskResult, path, limit, reuse
    )


def _work(
    parent: Connection, folder: str, library: str, workload: TaskWorkload, train: Rows, test: Rows
) -> None:
    os.chdir(folder)
    threads = joblib.cpu_count()
    os.environ["OMP_NUM_THREADS"] = str(threads)
    job = tasks.prepare(workload.task, library, train, test, workload.recipe.params)
    # BLAS and OpenMP have read the caller's environment, which must not hold a peer back.
    threadpool_limits(threads)
    before = _resident_mb()
    parent.send(None)
    first, value = measure.timed(job.run)
    parent.send(None)
    added = measure.peak_mb() - before
    result = TaskResult(first, threads, added_mb=added, **job.describe(value))
    result.peak_mb = measure.peak_mb()
    del value  # or a repeat would need room for two factors
    result.fit_seconds = measure.fastest(job.run, first, job.reset, job.repeat_within)
    parent.send(result)


def _resident_mb() -> float:
    """Return the present resident size or, where the system doesn't tell, the peak so far."""
    pages = Path("/proc/self/statm")
    if not pages.exists():
        return measure.peak_mb()
    return int(pages.read_text().split()[1]) * resource.getpagesize() / 1e6

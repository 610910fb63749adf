"""Measure one library on one Gaussian-process workload, in a process of its own."""

from __future__ import annotations

import os
import resource
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import joblib

from bench import gp_tasks, measure
from bench.contenders import installed_version
from bench.datasets import Rows
from bench.gp_workloads import LIBRARIES, GPWorkload


@dataclass
class GPResult:
    """What one measurement found. A task stopped at the limit has that limit as its time.

    `added_mb` is how far the timed call raised the memory above what the process held before it.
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


def measure_gp(
    library: str, workload: GPWorkload, train: Rows, test: Rows, limit: float | None
) -> GPResult:
    """Run the task in a new process, which is killed if one run takes over `limit` seconds."""
    result = measure.in_child(_work, (library, workload, train, test), limit)
    return result or GPResult(limit, joblib.cpu_count(), stopped=True)


def measure_gp_peer(
    library: str,
    workload: GPWorkload,
    train: Rows,
    test: Rows,
    limit: float,
    store: Path,
    reuse: bool,
) -> GPResult:
    """Like `measure_gp`, but keep the result, and reuse one from this machine, version and data."""
    version, settings = installed_version(LIBRARIES[library]), workload.recipe.params
    path = measure.stored_path(store, library, version, (workload.task, settings), train, test)
    return measure.kept(
        lambda: measure_gp(library, workload, train, test, limit), GPResult, path, limit, reuse
    )


def _work(parent: Connection, library: str, workload: GPWorkload, train: Rows, test: Rows) -> None:
    threads = joblib.cpu_count()
    os.environ["OMP_NUM_THREADS"] = str(threads)
    job = gp_tasks.prepare(workload.task, library, train, test, workload.recipe.params)
    before = _resident_mb()
    parent.send(None)
    first, value = measure.timed(job.run)
    parent.send(None)
    added = measure.peak_mb() - before
    result = GPResult(first, threads, added_mb=added, **job.describe(value))
    result.peak_mb = measure.peak_mb()
    del value  # or a repeat would need room for two factors
    result.fit_seconds = measure.fastest(job.run, first, job.reset)
    parent.send(result)


def _resident_mb() -> float:
    """Return the present resident size or, where the system doesn't tell, the peak so far."""
    pages = Path("/proc/self/statm")
    if not pages.exists():
        return measure.peak_mb()
    return int(pages.read_text().split()[1]) * resource.getpagesize() / 1e6

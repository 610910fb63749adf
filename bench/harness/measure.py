"""Measure one library on one workload, in a process of its own, and remember the peers' results."""

from __future__ import annotations

import functools
import hashlib
import json
import multiprocessing
import os
import platform
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cpuinfo
import joblib

from bench.harness.datasets import Rows
from bench.harness.libraries import LIBRARIES
from bench.harness.results import Result
from bench.harness.timing import timed
from bench.harness.workload import Workload


def measure(
    workload: Workload, library: str, train: Rows, test: Rows, limit: float | None
) -> Result:
    """Run the job in a new process, which is killed if its first run takes over `limit` seconds."""
    # A child of the fork server inherits neither this process's memory nor its high-water mark.
    context = multiprocessing.get_context("forkserver")
    ours, theirs = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        worker = context.Process(
            target=_work, args=(theirs, folder, workload, library, train, test)
        )
        worker.start()
        theirs.close()
        try:
            ours.recv()
            if limit is not None and not ours.poll(limit):
                return Result(limit, LIBRARIES[library].threads(), stopped=True)
            ours.recv()
            return ours.recv()
        finally:
            worker.kill()
            worker.join()


def _work(
    parent: Connection, folder: str, workload: Workload, library: str, train: Rows, test: Rows
) -> None:
    """Send three messages: when the first timed call starts, when it ends, and the result."""

    def time_first(call: Callable[[], Any]) -> tuple[float, Any]:
        parent.send(None)
        seconds_and_value = timed(call)
        parent.send(None)
        return seconds_and_value

    os.chdir(folder)
    threads = LIBRARIES[library].threads()
    # gramian and upstream libsvm obey this, so the count that is reported is the count in use.
    os.environ["OMP_NUM_THREADS"] = str(threads)
    parent.send(workload.prepare(library, train, test).measure(time_first, threads))


@dataclass(frozen=True)
class Store:
    """The peers' results, each under its machine, version, settings and rows."""

    folder: Path
    reuse: bool

    def result(
        self, name: str, workload: Workload, library: str, train: Rows, test: Rows, limit: float
    ) -> Result:
        """Return the stored result if it may be reused, or else measure and store a new one."""
        machine, version = f"{platform.node()}: {hardware()}", LIBRARIES[library].version()
        rows = joblib.hash([(each.X, each.y) for each in (train, test)])
        digest = hashlib.sha256(repr((machine, version, workload.recipe.params, rows)).encode())
        path = self.folder / f"{name}-{library}-{digest.hexdigest()[:16]}.json"

        stored = Result(**json.loads(path.read_text())) if path.exists() else None
        says_more_than_a_stop = stored and (not stored.stopped or stored.fit_seconds >= limit)
        if self.reuse and says_more_than_a_stop:
            return stored
        result = measure(workload, library, train, test, limit)
        if not (result.stopped and says_more_than_a_stop):
            self.folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(asdict(result)))
        return result


@functools.cache
def hardware() -> str:
    """Describe the processor, and how many of its cores this process may use."""
    return f"{cpuinfo.get_cpu_info()['brand_raw']}, {joblib.cpu_count()} cores"

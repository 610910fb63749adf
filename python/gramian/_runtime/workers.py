"""Python threads whose caller stays awake to Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

_Result = TypeVar("_Result")

_POLL_SECONDS = 0.1  # a wait without a limit may not notice Ctrl-C


def run_on_threads(jobs: Iterable[Callable[[], _Result]], n_workers: int) -> list[_Result]:
    """Return the jobs' results, or raise the first error without waiting for the running jobs."""
    pool, has_finished = ThreadPoolExecutor(n_workers), False
    try:
        futures = [pool.submit(job) for job in jobs]
        pending = set(futures)
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
        has_finished = True
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=has_finished, cancel_futures=True)

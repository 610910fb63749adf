"""Time a job, and measure its memory, in the process that runs it."""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bench.harness.results import Result

MAX_REPEATS = 3
REPEAT_WITHIN_SECONDS = 20

# Like `timed`. A job gives it the one call that the time limit applies to.
Timer = Callable[[Callable[[], Any]], tuple[float, Any]]


@dataclass(frozen=True)
class Job:
    """``run`` is timed, after an untimed ``reset``. ``describe`` turns its value into findings."""

    run: Callable[[], Any]
    describe: Callable[[Any], dict[str, Any]]
    reset: Callable[[], object] = lambda: None
    repeat_within: float = REPEAT_WITHIN_SECONDS

    def measure(self, time_first: Timer, threads: int) -> Result:
        """Return the best time, with the memory and the findings of the first run."""
        # BLAS and OpenMP have read the caller's environment, which must not hold a peer back.
        threadpool_limits(threads)
        before = _resident_mb()
        first, value = time_first(self.run)
        added = peak_mb() - before
        result = Result(first, threads, added_mb=added, **self.describe(value))
        result.peak_mb = peak_mb()
        del value  # or a repeat would need room for two factors
        result.fit_seconds = fastest(self.run, first, self.reset, self.repeat_within)
        return result


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """Return the seconds that a call takes, and its value."""
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def fastest(
    call: Callable[[], Any],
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
    return min(times)


def peak_mb() -> float:
    """Return the most memory that this process has held."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


def _resident_mb() -> float:
    """Return the present resident size or, where the system doesn't tell, the peak so far."""
    pages = Path("/proc/self/statm")
    if not pages.exists():
        return peak_mb()
    return int(pages.read_text().split()[1]) * resource.getpagesize() / 1e6

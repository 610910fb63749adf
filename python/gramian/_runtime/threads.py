"""How many threads a call into the core uses."""

import functools
import numbers
import os
import re
import sys
import threading
import time
from contextlib import suppress
from typing import Any, ClassVar

import threadpoolctl

from gramian._runtime import _core
from gramian._runtime.version import __version__

# No job has more tasks than this, and the core counts threads in 32 bits.
_MOST = 2**20
ALLOWED_COUNTS = "a positive integer, or None or -1 for every available CPU"


def is_allowed_count(n_threads: Any) -> bool:
    """Tell whether a user may pass this as `n_threads`."""
    if n_threads is None:
        return True
    is_integer = isinstance(n_threads, numbers.Integral) and not isinstance(n_threads, bool)
    return is_integer and (n_threads >= 1 or n_threads == -1)


def thread_count(n_threads: int | None = None) -> int:
    """Resolve a user's `n_threads`, in microseconds.

    A positive number is taken as it is. None and -1 mean every CPU that the affinity mask and the
    cgroups allow, up to threadpoolctl's limit or, when it has set none, ``OMP_NUM_THREADS``. The
    workers of joblib's threading and multiprocessing back ends divide those CPUs among them.
    """
    if not is_allowed_count(n_threads):
        raise ValueError(f"n_threads must be {ALLOWED_COUNTS}; got {n_threads!r}.")
    if n_threads is None or n_threads == -1:
        return _default_count(_Controller.limit, _fellow_threads() * _fellow_processes())
    return min(int(n_threads), _MOST)


def _default_count(limit: int | None, sharers: int = 1) -> int:
    cpus = _usable_cpus(len(os.sched_getaffinity(0)) if sys.platform == "linux" else None)
    return min(max(cpus // sharers, 1), limit or _openmp_limit() or cpus)


def _fellow_threads() -> int:
    """Count the workers of the kind of thread pool that joblib uses, if this thread is one.

    joblib gives a limit to the workers of its default back end, loky, but tells the others nothing.
    """
    kind = type(threading.current_thread())
    if kind.__module__ != "multiprocessing.dummy":
        return 1
    return sum(type(thread) is kind for thread in threading.enumerate())


def _fellow_processes() -> int:
    """Count the workers of a ``multiprocessing.Pool``, if this process is one."""
    multiprocessing = sys.modules.get("multiprocessing.process")
    if multiprocessing is None or "PoolWorker" not in multiprocessing.current_process().name:
        return 1
    return _count_siblings(os.getpid(), int(time.monotonic()))


@functools.lru_cache(maxsize=1)
def _count_siblings(pid: int, _second: int) -> int:
    """Count the parent's children that run this one's command. It is slow, so once a second."""
    import psutil  # noqa: PLC0415 (slow, and this module is imported with the package)

    def command(process: psutil.Process) -> str:
        return re.sub(r"\d+", "", " ".join(process.cmdline()))  # each has its own pipe's number

    worker, count = psutil.Process(pid), 0
    parent = worker.parent()
    for sibling in parent.children() if parent else []:
        with suppress(psutil.Error):  # It has just ended, or belongs to another user.
            count += command(sibling) == command(worker)
    return max(count, 1)


@functools.cache
def _usable_cpus(_affinity_size: int | None) -> int:
    """Count the CPUs, which takes reading files, once for each size of the affinity mask."""
    import joblib  # noqa: PLC0415 (slow, and this module is imported with the package)

    from gramian._runtime.cgroups import cpu_quotas  # noqa: PLC0415

    return min([int(joblib.cpu_count()), *cpu_quotas()])  # joblib reads only the topmost quota


def _openmp_limit() -> int:
    """Read OMP_NUM_THREADS, or return 0 if it is unset or malformed, which OpenMP ignores too."""
    outermost_level = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost_level) if outermost_level.isdecimal() else 0


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]  # threadpoolctl is untyped
    """Shows the core to ``threadpool_info`` and puts it under ``threadpool_limits``."""

    user_api = "gramian"
    internal_api = "gramian"
    filename_prefixes = ("_gramian_",)
    check_symbols = ("gramian_instruction_set",)

    # The core starts its threads per call, so it has no limit of its own to set.
    limit: ClassVar[int | None] = None

    def get_num_threads(self) -> int:
        return _default_count(_Controller.limit)

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl lifts a limit by setting the old count, which must not become a new limit.
        is_default = num_threads == _default_count(None)
        _Controller.limit = None if is_default else max(int(num_threads), 1)

    def get_version(self) -> str:
        return __version__

    def set_additional_attributes(self) -> None:
        self.architecture = _core.instruction_set


threadpoolctl.register(_Controller)

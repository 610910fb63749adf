"""How many threads a call into the core uses."""

import functools
import numbers
import os
import sys

import threadpoolctl

from gramian import _core

# Set through threadpoolctl. The core starts its threads per call, so it has no limit of its own.
_limit: int | None = None


def thread_count(n_threads: int | None = None) -> int:
    """Resolve a user's `n_threads`, in microseconds.

    A positive number is taken as it is. None and -1 mean every CPU that the affinity mask and the
    cgroup allow, up to threadpoolctl's limit or, when it has set none, ``OMP_NUM_THREADS``.
    """
    if n_threads is None:
        return _default_count(_limit)
    is_integer = isinstance(n_threads, numbers.Integral) and not isinstance(n_threads, bool)
    if not is_integer or (n_threads < 1 and n_threads != -1):
        raise ValueError(
            "n_threads must be a positive integer, or None or -1 for every available CPU; "
            f"got {n_threads!r}."
        )
    return _default_count(_limit) if n_threads == -1 else int(n_threads)


def _default_count(limit: int | None) -> int:
    cpus = _usable_cpus(len(os.sched_getaffinity(0)) if sys.platform == "linux" else None)
    return min(cpus, limit or _openmp_limit() or cpus)


@functools.cache
def _usable_cpus(affinity_size: int | None) -> int:
    """Ask joblib, which reads files, once for each size of the affinity mask."""
    import joblib  # Slow to import, and this module is loaded with the package.

    return int(joblib.cpu_count())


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

    def get_num_threads(self) -> int:
        return thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        global _limit
        # threadpoolctl lifts a limit by setting the old count, which must not become a new limit.
        _limit = None if num_threads == _default_count(None) else max(int(num_threads), 1)

    def get_version(self) -> str:
        from gramian import __version__  # Defined after the package has imported this module.

        return __version__

    def set_additional_attributes(self) -> None:
        self.architecture = _core.instruction_set


threadpoolctl.register(_Controller)

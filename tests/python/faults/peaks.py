"""The resident memory that a job takes, beside what its checks of the budget asked for."""

import ctypes
import gc
import re
import sys
from pathlib import Path
from typing import NamedTuple

from gramian._runtime import memory as _memory

_M_MMAP_THRESHOLD, _PR_SET_THP_DISABLE = -3, 41


class Check(NamedTuple):
    """A call of ``require_memory``, and the most that was taken from then until the next."""

    place: str
    estimate: int
    granted: int  # the highest level that this check, or an earlier one, found room for
    peak: int


def can_measure():
    is_glibc = sys.platform == "linux" and hasattr(ctypes.CDLL(None), "gnu_get_libc_version")
    return is_glibc and Path("/proc/self/clear_refs").exists()


def make_memory_exact():
    """Have the process count small pages, and give back at once what it frees."""
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    libc.mallopt(_M_MMAP_THRESHOLD, 2**16)
    gc.freeze()


def _take_peak():
    """Return the highest resident memory since the last call."""
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(kilobytes)


def measure(job):
    """Run `job`, and return its checks, with levels counted from where it started."""
    checks, require_memory = [], _memory.require_memory

    def end_stage():
        peak = _take_peak() - start
        if checks:
            checks[-1] = checks[-1]._replace(peak=peak)

    def record(n_bytes, _what, _alternative):
        end_stage()
        caller, level = sys._getframe(1), _take_peak() - start
        granted = max(level + n_bytes, checks[-1].granted if checks else 0)
        place = f"{Path(caller.f_code.co_filename).resolve()}:{caller.f_lineno}"
        checks.append(Check(place, int(n_bytes), int(granted), level))

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    _replace(require_memory, record)
    try:
        _take_peak()
        start = _take_peak()
        job()
        end_stage()
    finally:
        _replace(record, require_memory)
    return checks


def _replace(old, new):
    for name, module in list(sys.modules.items()):
        if name.startswith("gramian.") and vars(module).get("require_memory") is old:
            module.require_memory = new

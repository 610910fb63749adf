"""The memory budget, against which anything quadratic is checked before it is allocated."""

import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# Reading the budget costs about as much as filling this many bytes.
_UNCHECKED_BYTES = 16_000_000


def memory_budget() -> int:
    """Return the bytes that this process can still take without swapping or being killed.

    That is the least of the machine's available memory, and the room that is left under the limits
    of the process's cgroups and of its address space.
    """
    return min([_available_memory(), *_cgroup_headrooms(Path("/")), *_address_headroom()])


def require_memory(n_bytes: int, what: str, alternative: str) -> None:
    """Raise a MemoryError unless `n_bytes` fit the budget.

    The message reads "`what` would take 8.0 GB of memory, but only 2.0 GB is available", followed
    by `alternative`, which is a whole sentence.
    """
    if n_bytes > _UNCHECKED_BYTES and n_bytes > (budget := memory_budget()):
        raise MemoryError(
            f"{what} would take {_format_size(n_bytes)} of memory, but only "
            f"{_format_size(budget)} is available. {alternative}"
        )


def _format_size(n_bytes: int) -> str:
    for unit, size in (("TB", 10**12), ("GB", 10**9)):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes / 10**6:.1f} MB"


def _read_counters(path: Path) -> dict[str, int]:
    """Parse a file whose lines start with a name and a number."""
    return {name: int(count) for name, count, *_ in map(str.split, path.read_text().splitlines())}


if sys.platform == "win32":

    class _MemoryStatus(ctypes.Structure):
        """Windows' MEMORYSTATUSEX."""

        _fields_ = (
            ("length", ctypes.c_uint32),
            ("load", ctypes.c_uint32),
            ("total_physical", ctypes.c_uint64),
            ("available_physical", ctypes.c_uint64),
            ("page_file_and_virtual", ctypes.c_uint64 * 5),
        )

    def _available_memory() -> int:
        status = _MemoryStatus(length=ctypes.sizeof(_MemoryStatus))
        if not ctypes.windll.kernel32.GlobalMemoryStatusEx(ctypes.byref(status)):
            raise ctypes.WinError()
        return int(status.available_physical)

elif sys.platform == "darwin":

    def _available_memory() -> int:
        # macOS keeps few pages free. This is the share that it can hand out without pressure.
        percent = ctypes.c_int(100)
        size = ctypes.c_size_t(ctypes.sizeof(percent))
        ctypes.CDLL(None).sysctlbyname(
            b"kern.memorystatus_level", ctypes.byref(percent), ctypes.byref(size), None, 0
        )
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * percent.value // 100

else:

    def _available_memory() -> int:
        return 1024 * _read_counters(Path("/proc/meminfo"))["MemAvailable:"]


def _address_headroom() -> Iterator[int]:
    """Yield the room left under ``ulimit -v``, which batch schedulers set and Linux enforces."""
    if sys.platform == "linux":
        import resource  # noqa: PLC0415 (Windows has none)

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY:
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            yield max(limit - pages * resource.getpagesize(), 0)


class _CgroupFiles(NamedTuple):
    """Where one version of cgroups keeps its memory accounts."""

    mount: str
    limit: str
    usage: str
    page_cache: tuple[str, str]  # Counters in memory.stat. Shared memory is in neither.


# Keyed by the controller that /proc/self/cgroup names: "memory" in version 1, and none in 2.
_CGROUP_FILES = {
    "memory": _CgroupFiles(
        "sys/fs/cgroup/memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
    "": _CgroupFiles(
        "sys/fs/cgroup", "memory.max", "memory.current", ("active_file", "inactive_file")
    ),
}


def _cgroup_headrooms(root: Path) -> Iterator[int]:
    """Yield the room left under each memory limit, on the process's cgroup or on an ancestor."""
    memberships = root / "proc/self/cgroup"
    if not memberships.exists():
        return
    for line in memberships.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for controller in _CGROUP_FILES.keys() & controllers.split(","):
            files = _CGROUP_FILES[controller]
            # A container may see its own group at the mount point, and no folder at `path`.
            group = PurePosixPath(path.lstrip("/"))
            for ancestor in (group, *group.parents):
                folder = root / files.mount / ancestor
                if (folder / files.limit).exists():
                    yield from _headroom(folder, files)


def _headroom(folder: Path, files: _CgroupFiles) -> Iterator[int]:
    """Yield the room left in one cgroup, if it has a limit."""
    limit = (folder / files.limit).read_text().strip()
    if limit != "max":
        # Sandboxes such as gVisor give the limit and the usage, but no statistics.
        statistics = folder / "memory.stat"
        counters = _read_counters(statistics) if statistics.exists() else {}
        reclaimable = sum(counters.get(name, 0) for name in files.page_cache)
        used = int((folder / files.usage).read_text()) - reclaimable
        yield max(int(limit) - used, 0)

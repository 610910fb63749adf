"""The limits that Linux's control groups, of version 1 or 2, put on this process.

A limit binds every group below its own, so each is looked for in the process's group and in all the
ancestors that are mounted. `root` stands for the file system's.
"""

import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# What the kernel frees before it kills. Shared memory is in none of these counters of memory.stat.
# Version 1 doesn't say how much of its slab is reclaimable, so there all of it counts as used.
_RECLAIMABLE_V1 = ("total_active_file", "total_inactive_file")
_RECLAIMABLE_V2 = ("active_file", "inactive_file", "slab_reclaimable")


class _Mount(NamedTuple):
    """A place where one group of a hierarchy, `top`, appears with those below it."""

    controllers: list[str]  # as /proc/self/cgroup names them, which in version 2 is ""
    top: str
    point: Path


def memory_headrooms(root: Path = Path("/")) -> Iterator[int]:
    """Yield the bytes that are left under each limit on memory."""
    for group in _groups("memory", root):
        # Past memory.high a process is not killed, but slowed almost to a halt.
        limits = _numbers(group / "memory.max") + _numbers(group / "memory.high")
        if limits:
            used = _numbers(group / "memory.current")
            yield _headroom(min(limits), sum(used), _statistics(group), _RECLAIMABLE_V2)
        elif limits := _numbers(group / "memory.limit_in_bytes"):
            counters, used = _statistics(group), _numbers(group / "memory.usage_in_bytes")
            # This one also knows of the ancestors that a container can't see.
            inherited = counters.get("hierarchical_memory_limit", limits[0])
            yield _headroom(min(*limits, inherited), sum(used), counters, _RECLAIMABLE_V1)


def cpu_quotas(root: Path = Path("/")) -> Iterator[int]:
    """Yield the number of CPUs that each quota of time would keep busy, rounded up."""
    for group in _groups("cpu", root):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in files for number in _numbers(group / name)]:
            case [quota, period]:
                yield math.ceil(quota / period)


def _headroom(limit: int, used: int, counters: dict[str, int], reclaimable: tuple[str, ...]) -> int:
    return max(limit - used + sum(counters.get(name, 0) for name in reclaimable), 0)


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """Yield the folders of the process's group and of its ancestors, under one controller."""
    memberships = (line.split(":", 2) for line in _read(root / "proc/self/cgroup").splitlines())
    paths = {name: path for _, names, path in memberships for name in names.split(",")}
    name = controller if controller in paths else ""  # Version 2 has those that version 1 leaves.
    for mount in _mounts(root):
        if name in paths and name in mount.controllers:
            yield from _lineage(PurePosixPath(paths[name]), mount)


def _lineage(path: PurePosixPath, mount: _Mount) -> Iterator[Path]:
    # A mount may show only other groups. A cgroup namespace writes ".." for those outside it.
    if not path.is_relative_to(mount.top) or ".." in (below := path.relative_to(mount.top)).parts:
        return
    yield mount.point / below
    for ancestor in below.parents:
        # In older kernels, a group of version 1 may keep its accounts apart from its children's.
        if _numbers(mount.point / ancestor / "memory.use_hierarchy") != [0]:
            yield mount.point / ancestor


@functools.cache
def _mounts(root: Path) -> list[_Mount]:
    mounts = []
    for line in _read(root / "proc/self/mountinfo").splitlines():
        place, _, file_system = line.partition(" - ")
        if file_system.startswith(("cgroup ", "cgroup2 ")):
            top, point = map(_unescape, place.split(" ")[3:5])
            kind, *_, options = file_system.split(" ")
            controllers = options.split(",") if kind == "cgroup" else [""]
            mounts.append(_Mount(controllers, top, root / point.lstrip("/")))
    return mounts


def _unescape(path: str) -> str:
    """Decode the octal codes that mountinfo has for spaces and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _statistics(group: Path) -> dict[str, int]:
    lines = map(str.split, _read(group / "memory.stat").splitlines())
    return {name: int(count) for name, count, *_ in lines}


def _numbers(path: Path) -> list[int]:
    """Return a file's numbers, without the "max" or -1 that stands for no limit."""
    return [int(word) for word in _read(path).split() if word.isdecimal()]


def _read(path: Path) -> str:
    """Return a file's text, or "" if this system, version or sandbox doesn't show it."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""

"""The memory budget, against which anything quadratic is checked before it is allocated."""

import sys
from collections.abc import Iterator

from gramian._runtime.cgroups import memory_headrooms

# Reading the budget costs about as much as filling this many bytes.
_UNCHECKED_BYTES = 16_000_000
# The working space of a job that goes through its rows a chunk at a time.
CHUNK_BYTES = 64_000_000


def memory_budget() -> int:
    """Return the bytes that this process can still take without swapping or being killed.

    That is the least of the machine's available memory, and the room that is left under the limits
    of the process's cgroups and of its address space.
    """
    return min([_available_memory(), *memory_headrooms(), *_address_headroom()])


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


def chunk_bytes(n_bytes: int) -> int:
    """Return the working space of a job of `n_bytes`, once `row_chunks` has cut it up."""
    return min(n_bytes, CHUNK_BYTES)


def _format_size(n_bytes: int) -> str:
    for unit, size in (("TB", 10**12), ("GB", 10**9)):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes / 10**6:.1f} MB"


def _available_memory() -> int:
    import psutil  # noqa: PLC0415 (slow, and small jobs never ask)

    return int(psutil.virtual_memory().available)


def _address_headroom() -> Iterator[int]:
    """Yield the room left under ``ulimit -v``, which batch schedulers set and Linux enforces."""
    if sys.platform == "linux":
        import resource  # noqa: PLC0415 (Windows has none)

        import psutil  # noqa: PLC0415

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY:
            yield max(limit - psutil.Process().memory_info().vms, 0)

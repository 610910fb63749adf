"""A limit on time, which every search inside it obeys, however deeply it is nested."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic


@dataclass
class Deadline:
    """When the time ends, and whether that has cut any work short."""

    end: float
    was_reached: bool = False


_CURRENT: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[Deadline]:
    """Give the block so many seconds, or with None whatever is left of an outer limit."""
    outer = _CURRENT.get()
    deadline = Deadline(
        monotonic() + min(_seconds_left(), math.inf if seconds is None else seconds)
    )
    token = _CURRENT.set(deadline)
    try:
        yield deadline
    finally:
        _CURRENT.reset(token)
        if outer:
            outer.was_reached |= deadline.was_reached


def share_of_time(share: float) -> AbstractContextManager[Deadline]:
    """Give the block this share of the time that is left, and keep the rest for later work."""
    return time_limit(share * _seconds_left())


def is_time_up(seconds_needed: float = 0.0) -> bool:
    """Tell whether further work must be left undone."""
    deadline = _CURRENT.get()
    if deadline is None or _seconds_left() > seconds_needed:
        return False
    deadline.was_reached = True
    return True


def _seconds_left() -> float:
    deadline = _CURRENT.get()
    return deadline.end - monotonic() if deadline else math.inf

"""What a library does in a task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict

REPEAT_WITHIN_SECONDS = 20


@dataclass(frozen=True)
class Job:
    """``run`` is timed, after an untimed ``reset``. ``describe`` turns its value into findings."""

    run: Callable[[], Any]
    describe: Callable[[Any], dict[str, Any]]
    reset: Callable[[], object] = lambda: None
    repeat_within: float = REPEAT_WITHIN_SECONDS


class Case(TypedDict):
    """One short case of a series. A fit stopped at the limit has that limit as its time."""

    seconds: float
    stopped: bool
    converged: bool
    accuracy: float | None

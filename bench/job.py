"""What a library does in a task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Job:
    """``run`` is timed, after an untimed ``reset``. ``describe`` turns its value into findings."""

    run: Callable[[], Any]
    describe: Callable[[Any], dict[str, Any]]
    reset: Callable[[], object] = lambda: None

"""What each library does in each task. A task imports its own library, and no other."""

from __future__ import annotations

from typing import Any

from bench import engine_tasks, gp_large_tasks, gp_tasks, reading_tasks, rkhs_tasks, series_tasks
from bench.datasets import Rows
from bench.job import Job

_TASKS = gp_tasks.TASKS | gp_large_tasks.TASKS | rkhs_tasks.TASKS | reading_tasks.TASKS
_TASKS |= engine_tasks.TASKS | series_tasks.TASKS


def prepare(task: str, library: str, train: Rows, test: Rows, params: dict[str, Any]) -> Job:
    """Do all of a task that is not timed. It may write files in the working folder."""
    return _TASKS[task, library](train, test, **params)

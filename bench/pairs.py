"""For the checks that set gramian's result on a task beside a peer's."""

from __future__ import annotations

import pytest

from bench import task_workloads
from bench.runner import Runner
from bench.task_measure import TaskResult


def beside_peers(*names: str) -> pytest.MarkDecorator:
    """Run a check for each `workload` of these names, and each `peer` that it has."""
    cases = [(name, peer) for name in names for peer in task_workloads.ALL[name].peers]
    return pytest.mark.parametrize(("workload", "peer"), cases)


def both(runner: Runner, workload: str, peer: str) -> tuple[TaskResult, TaskResult]:
    """Return gramian's result and the peer's, or skip the check if the peer was stopped."""
    ours, theirs = (runner.task_result(workload, library) for library in ("gramian", peer))
    if theirs.stopped:
        pytest.skip(f"{peer} was stopped after {theirs.fit_seconds:g} s on {workload}")
    return ours, theirs

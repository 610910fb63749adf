"""Time each library on each of its tasks."""

import numpy as np
import pytest

from bench import task_workloads
from bench.clock import CLOCK

CASES = [
    (name, library)
    for name, workload in task_workloads.ALL.items()
    for library in ("gramian", *workload.peers)
]


@pytest.mark.benchmark(timer=CLOCK.read)
@pytest.mark.parametrize(("workload", "library"), CASES)
def test_task(benchmark, runner, workload, library):
    result = runner.task_result(workload, library)
    benchmark.group = workload
    per_row = ("outputs", "deviations")
    benchmark.extra_info = {key: value for key, value in vars(result).items() if key not in per_row}
    benchmark.pedantic(CLOCK.advance, args=(result.fit_seconds,))
    for key, value in vars(result).items():
        assert value is None or isinstance(value, str | dict) or np.isfinite(value).all(), key

"""Time each library on each of its workloads. The other checks then reuse these results."""

import numpy as np
import pytest

from bench.cases import svm
from bench.runner import WORKLOADS


class ChildClock:
    """pytest-benchmark's timer. Cases run in child processes, so it moves by what they report."""

    seconds = 0.0

    def read(self):
        return self.seconds

    def advance(self, seconds):
        self.seconds += seconds


CLOCK = ChildClock()
CASES = [(name, library) for name, workload in WORKLOADS.items() for library in workload.jobs]


@pytest.mark.benchmark(timer=CLOCK.read)
@pytest.mark.parametrize(("workload", "library"), CASES)
def test_case(benchmark, runner, workload, library):
    result = runner.result(workload, library)
    benchmark.group = workload
    per_row = ("outputs", "deviations")
    benchmark.extra_info = {key: value for key, value in vars(result).items() if key not in per_row}
    benchmark.pedantic(CLOCK.advance, args=(result.fit_seconds,))
    if workload in svm.WORKLOADS:
        assert result.stopped or len(result.outputs) == len(runner.targets(workload))
    else:
        for key, value in vars(result).items():
            assert value is None or isinstance(value, str | dict) or np.isfinite(value).all(), key

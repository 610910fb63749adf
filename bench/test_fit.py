"""Time each library on each of its workloads."""

import pytest

from bench import workloads
from bench.clock import CLOCK
from bench.contenders import contenders_for

CASES = [(name, library) for name in workloads.ALL for library in contenders_for(name)]


@pytest.mark.benchmark(timer=CLOCK.read)
@pytest.mark.parametrize(("workload", "library"), CASES)
def test_fit(benchmark, runner, workload, library):
    result = runner.result(workload, library)
    benchmark.group = workload
    benchmark.extra_info = {key: value for key, value in vars(result).items() if key != "outputs"}
    benchmark.pedantic(CLOCK.advance, args=(result.fit_seconds,))
    assert result.stopped or len(result.outputs) == len(runner.comparisons[workload].test_targets)

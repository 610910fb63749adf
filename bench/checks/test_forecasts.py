"""What must hold of the default Gaussian process's forecasts, whatever their speed."""

import pytest

from bench.cases.forecasts import WORKLOADS, overall


@pytest.mark.parametrize("workload", WORKLOADS)
def test_they_rival_repeating_the_last_year_and_have_honest_intervals(runner, workload):
    ratio, coverage = overall(runner.result(workload))
    assert ratio <= 1.1
    assert coverage >= 0.85

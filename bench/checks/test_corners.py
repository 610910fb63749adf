"""What must hold in the slow corners, whatever their speed."""

import pytest

from bench.cases import corners
from bench.harness.scores import TOL


@pytest.mark.parametrize("workload", corners.WORKLOADS)
def test_true_gap_is_within_tol(runner, workload):
    assert runner.result(workload).kkt_gap <= TOL

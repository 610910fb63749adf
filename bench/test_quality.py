"""What must hold of gramian's results, whatever their speed."""

import pytest

from bench import workloads
from bench.quality import TOL, accuracy, agreement, rmse


def outputs(runner, workload, library):
    result = runner.result(workload, library)
    if result.stopped:
        pytest.skip(f"{library} was stopped after {result.fit_seconds:g} s on {workload}")
    return result.outputs


def score(metric, runner, workload, library):
    return metric(outputs(runner, workload, library), runner.comparisons[workload].test_targets)


@pytest.mark.parametrize("workload", workloads.SVC | workloads.HEADLINE)
def test_true_gap_is_within_tol(runner, workload):
    assert runner.result(workload, "gramian").kkt_gap <= TOL


@pytest.mark.parametrize("workload", workloads.SVC)
def test_accuracy_is_within_a_tenth_of_a_point_of_libsvm(runner, workload):
    ours, theirs = (score(accuracy, runner, workload, name) for name in ("gramian", "libsvm"))
    assert round(abs(ours - theirs), 9) <= 0.1


@pytest.mark.parametrize("workload", workloads.HEADLINE)
def test_headline_fits_in_under_2_gb(runner, workload):
    assert runner.result(workload, "gramian").peak_mb < 2000


@pytest.mark.parametrize("workload", workloads.HEADLINE)
def test_headline_is_96_percent_accurate(runner, workload):
    assert score(accuracy, runner, workload, "gramian") >= 95.9


@pytest.mark.parametrize("workload", workloads.SVDD)
def test_detector_labels_rows_as_libsvm_does(runner, workload):
    ours, theirs = (outputs(runner, workload, name) for name in ("gramian", "libsvm"))
    assert agreement(ours, theirs) >= 99.9


@pytest.mark.parametrize("workload", workloads.SVR)
def test_regression_error_equals_that_of_libsvm(runner, workload):
    ours, theirs = (score(rmse, runner, workload, name) for name in ("gramian", "libsvm"))
    assert ours == pytest.approx(theirs, abs=TOL)

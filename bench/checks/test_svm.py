"""What must hold of the SVMs, whatever their speed."""

import pytest

from bench.cases import svm
from bench.harness.scores import TOL, accuracy, agreement, rmse


def scores_beside_libsvm(metric, runner, workload):
    results = runner.both(workload, "libsvm")
    return [metric(result.outputs, runner.targets(workload)) for result in results]


@pytest.mark.parametrize("workload", svm.SVC | svm.HEADLINE)
def test_true_gap_is_within_tol(runner, workload):
    assert runner.result(workload).kkt_gap <= TOL


@pytest.mark.parametrize("workload", svm.SVC)
def test_accuracy_is_within_a_tenth_of_a_point_of_libsvm(runner, workload):
    ours, theirs = scores_beside_libsvm(accuracy, runner, workload)
    assert round(abs(ours - theirs), 9) <= 0.1


@pytest.mark.parametrize("workload", svm.HEADLINE)
def test_headline_fits_in_under_2_gb(runner, workload):
    assert runner.result(workload).peak_mb < 2000


@pytest.mark.parametrize("workload", svm.HEADLINE)
def test_headline_is_96_percent_accurate(runner, workload):
    assert accuracy(runner.result(workload).outputs, runner.targets(workload)) >= 95.9


@pytest.mark.parametrize("workload", svm.SVDD)
def test_detector_labels_rows_as_libsvm_does(runner, workload):
    ours, theirs = runner.both(workload, "libsvm")
    assert agreement(ours.outputs, theirs.outputs) >= 99.9


@pytest.mark.parametrize("workload", svm.SVR)
def test_regression_error_equals_that_of_libsvm(runner, workload):
    ours, theirs = scores_beside_libsvm(rmse, runner, workload)
    assert ours == pytest.approx(theirs, abs=TOL)

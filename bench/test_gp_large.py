"""What must hold of the approximate Gaussian processes, whatever their speed."""

import pytest

from bench import task_workloads
from bench.pairs import beside_peers, both
from bench.quality import accuracy, forecast

VECCHIA = ("vecchia_modis", "vecchia_protein", "vecchia_kin40k")


def scores(runner, workload, library="gramian"):
    result = runner.task_result(workload, library)
    targets = runner.task_comparisons[workload].test_targets
    return forecast(result.outputs, result.deviations, targets)


@pytest.mark.parametrize("score", ["rmse", "nlpd"])
@beside_peers(*VECCHIA)
def test_forecasts_are_no_worse_than_the_peers(runner, workload, peer, score):
    both(runner, workload, peer)
    ours, theirs = (scores(runner, workload, library) for library in ("gramian", peer))
    assert getattr(ours, score) <= getattr(theirs, score)


@pytest.mark.parametrize("workload", ["vecchia_modis", "modis_best"])
def test_modis_is_accurate(runner, workload):
    ours = scores(runner, workload)
    assert ours.rmse <= 1.69
    assert ours.crps <= 0.87


@pytest.mark.parametrize("workload", ["vecchia_modis", "modis_best", "elevation"])
def test_intervals_are_calibrated(runner, workload):
    assert 0.92 <= scores(runner, workload).coverage <= 0.97


@pytest.mark.parametrize("workload", ["elevation"])
def test_default_settings_take_under_2_gb(runner, workload):
    assert runner.task_result(workload, "gramian").peak_mb < 2000


@pytest.mark.parametrize(
    ("smallest", "workload"), [(names[0], names[-1]) for names in task_workloads.GROWTH.values()]
)
def test_memory_grows_about_linearly(runner, smallest, workload):
    small, large = (
        runner.task_result(name, "gramian").added_mb / runner.task_comparisons[name].train_shape[0]
        for name in (smallest, workload)
    )
    assert large <= 1.5 * small


@pytest.mark.parametrize("workload", ["gp_cod_rna"])
def test_the_classifier_is_as_good_as_a_calibrated_svc(runner, workload):
    process, svc = (runner.task_result(name, "gramian") for name in (workload, "svc_cod_rna"))
    targets = runner.task_comparisons[workload].test_targets
    assert round(accuracy(svc.outputs, targets) - accuracy(process.outputs, targets), 9) <= 0.5
    assert process.log_loss <= svc.log_loss

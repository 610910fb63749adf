"""What must hold of the approximate Gaussian processes, whatever their speed."""

import pytest

from bench.cases import large_gp
from bench.harness.scores import accuracy, predictive
from bench.runner import beside_peers

VECCHIA = ("vecchia_modis", "vecchia_protein", "vecchia_kin40k")


def scores(runner, workload, library="gramian"):
    result = runner.result(workload, library)
    return predictive(result.outputs, result.deviations, runner.targets(workload))


@pytest.mark.parametrize("score", ["rmse", "nlpd"])
@beside_peers(*VECCHIA)
def test_predictions_are_no_worse_than_the_peers(runner, workload, peer, score):
    runner.both(workload, peer)
    ours, theirs = (scores(runner, workload, library) for library in ("gramian", peer))
    assert getattr(ours, score) <= getattr(theirs, score)


@pytest.mark.parametrize("workload", ["vecchia_modis", "modis_best"])
def test_modis_is_accurate(runner, workload):
    ours = scores(runner, workload)
    assert ours.rmse <= 1.69
    assert ours.crps <= 0.87


@pytest.mark.parametrize("workload", ["vecchia_modis", "modis_best", "elevation"])
def test_intervals_have_their_coverage(runner, workload):
    assert 0.92 <= scores(runner, workload).coverage <= 0.97


@pytest.mark.parametrize(
    ("workload", "most"),
    [("default_mauna_loa", 2.7), ("default_modis", 1.69), ("default_bcef", 7.85)],
)
def test_default_settings_forecast_and_fill_gaps(runner, workload, most):
    ours = scores(runner, workload)
    assert ours.rmse <= most
    assert ours.coverage >= 0.85


@pytest.mark.parametrize("workload", ["elevation"])
def test_default_settings_take_under_2_gb(runner, workload):
    assert runner.result(workload).peak_mb < 2000


@pytest.mark.parametrize(
    ("smallest", "workload"), [(names[0], names[-1]) for names in large_gp.GROWTH.values()]
)
def test_memory_grows_about_linearly(runner, smallest, workload):
    small, large = (
        runner.result(name).added_mb / runner.n_rows(name) for name in (smallest, workload)
    )
    assert large <= 1.5 * small


@pytest.mark.parametrize("workload", ["gp_cod_rna", "gp_cod_rna_default"])
def test_the_classifier_is_as_good_as_a_platt_scaled_svc(runner, workload):
    process, svc = (runner.result(name) for name in (workload, "svc_cod_rna"))
    targets = runner.targets(workload)
    assert round(accuracy(svc.outputs, targets) - accuracy(process.outputs, targets), 9) <= 0.5
    assert process.log_loss <= svc.log_loss

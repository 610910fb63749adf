"""What must hold of the likelihoods, whatever their speed."""

import pytest

from bench.cases.likelihoods import KINDS
from bench.harness.scores import rmse
from bench.runner import beside_peers


@pytest.mark.parametrize("workload", ["spikes"])
def test_outliers_do_not_bend_the_function(runner, workload):
    assert rmse(runner.result(workload).outputs, runner.targets(workload)) < 0.15


@pytest.mark.parametrize("workload", ["mcycle", "incomes"])
def test_the_likelihood_beats_the_gaussian(runner, workload):
    assert runner.result(workload).log_loss <= runner.result(f"{workload}_gaussian").log_loss - 0.15


@beside_peers("visits")
def test_counts_beat_a_linear_model(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.log_loss < theirs.log_loss
    assert ours.least_quantile >= 0


@beside_peers(*(f"map_{kind}" for kind in KINDS))
def test_a_map_is_predicted_as_well_as_by_the_peer(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.log_loss <= theirs.log_loss + 0.01


@pytest.mark.parametrize("workload", [f"map_{kind}_1m" for kind in KINDS])
def test_ten_times_the_rows_take_at_most_twelve_times_the_memory(runner, workload):
    small, large = (runner.result(name) for name in (workload.removesuffix("_1m"), workload))
    assert large.added_mb <= 12 * small.added_mb

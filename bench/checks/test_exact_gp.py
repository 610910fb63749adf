"""What must hold of the factorisation and the exact Gaussian processes, whatever their speed."""

import pytest

from bench.cases import exact_gp
from bench.harness.scores import errors, rmse
from bench.runner import beside_peers


@beside_peers("factorisation", "cholesky")
def test_log_determinant_equals_the_peers(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.log_determinant == pytest.approx(theirs.log_determinant, rel=1e-10)


@beside_peers("gp_fixed")
def test_posterior_equals_the_peers(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-5)
    assert ours.outputs == pytest.approx(theirs.outputs, abs=1e-8)


@beside_peers("gp_gradient")
def test_gradient_equals_the_peers(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-5)
    assert ours.gradient == pytest.approx(theirs.gradient, abs=1e-5)


@beside_peers("gp_learning")
def test_learned_likelihood_is_as_good_as_the_peers(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.log_likelihood >= theirs.log_likelihood - 0.1


@pytest.mark.parametrize("workload", ["gp_fixed"])
def test_a_fit_adds_at_most_5_n_squared_bytes(runner, workload):
    added_bytes = 1e6 * runner.result(workload).added_mb
    assert added_bytes <= 5 * runner.n_rows(workload) ** 2


@pytest.mark.parametrize("workload", ["gp_full"])
def test_all_of_kin40k_is_accurate_in_under_6_gb(runner, workload):
    result = runner.result(workload)
    assert rmse(result.outputs, runner.targets(workload)) <= 0.09
    assert result.peak_mb < 6000


@pytest.mark.parametrize("workload", exact_gp.PUBLISHED)
def test_published_figures_are_reproduced(runner, workload):
    result, published = runner.result(workload), exact_gp.PUBLISHED[workload]
    assert result.log_likelihood == pytest.approx(published.log_evidence, abs=0.5)
    assert errors(result.outputs, runner.targets(workload)) == published.errors

"""Time each library on the Gaussian-process workloads, and check what gramian computes."""

import numpy as np
import pytest

from bench import gp_workloads
from bench.clock import CLOCK
from bench.quality import errors, rmse

CASES = [
    (name, library)
    for name, workload in gp_workloads.ALL.items()
    for library in ("gramian", *workload.peers)
]


def beside_peers(*names):
    cases = [(name, peer) for name in names for peer in gp_workloads.ALL[name].peers]
    return pytest.mark.parametrize(("workload", "peer"), cases)


def both(runner, workload, peer):
    ours, theirs = (runner.gp_result(workload, library) for library in ("gramian", peer))
    if theirs.stopped:
        pytest.skip(f"{peer} was stopped after {theirs.fit_seconds:g} s on {workload}")
    return ours, theirs


@pytest.mark.benchmark(timer=CLOCK.read)
@pytest.mark.parametrize(("workload", "library"), CASES)
def test_task(benchmark, runner, workload, library):
    result = runner.gp_result(workload, library)
    benchmark.group = workload
    per_row = ("outputs", "deviations")
    benchmark.extra_info = {key: value for key, value in vars(result).items() if key not in per_row}
    benchmark.pedantic(CLOCK.advance, args=(result.fit_seconds,))
    assert result.stopped or np.isfinite(result.log_likelihood or result.log_determinant)


@beside_peers("factorisation", "cholesky")
def test_log_determinant_equals_the_peers(runner, workload, peer):
    ours, theirs = both(runner, workload, peer)
    assert ours.log_determinant == pytest.approx(theirs.log_determinant, rel=1e-10)


@beside_peers("gp_fixed")
def test_posterior_equals_the_peers(runner, workload, peer):
    ours, theirs = both(runner, workload, peer)
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-5)
    assert ours.outputs == pytest.approx(theirs.outputs, abs=1e-8)


@beside_peers("gp_gradient")
def test_gradient_equals_the_peers(runner, workload, peer):
    ours, theirs = both(runner, workload, peer)
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-5)
    assert ours.gradient == pytest.approx(theirs.gradient, abs=1e-5)


@beside_peers("gp_learning")
def test_learned_likelihood_is_as_good_as_the_peers(runner, workload, peer):
    ours, theirs = both(runner, workload, peer)
    assert ours.log_likelihood >= theirs.log_likelihood - 0.1


@pytest.mark.parametrize("workload", ["gp_fixed"])
def test_a_fit_adds_at_most_5_n_squared_bytes(runner, workload):
    added_bytes = 1e6 * runner.gp_result(workload, "gramian").added_mb
    assert added_bytes <= 5 * runner.gp_comparisons[workload].train_shape[0] ** 2


@pytest.mark.parametrize("workload", ["gp_full"])
def test_all_of_kin40k_is_accurate_in_under_6_gb(runner, workload):
    result = runner.gp_result(workload, "gramian")
    assert rmse(result.outputs, runner.gp_comparisons[workload].test_targets) <= 0.09
    assert result.peak_mb < 6000


@pytest.mark.parametrize("workload", gp_workloads.PUBLISHED)
def test_published_figures_are_reproduced(runner, workload):
    result, published = runner.gp_result(workload, "gramian"), gp_workloads.PUBLISHED[workload]
    assert result.log_likelihood == pytest.approx(published.log_evidence, abs=0.5)
    assert errors(result.outputs, runner.gp_comparisons[workload].test_targets) == published.errors

"""What must hold of kernel ridge regression and kernel PCA, whatever their speed."""

import pytest

from bench.harness.scores import rmse
from bench.runner import beside_peers


@beside_peers("ridge_kin40k")
def test_ridge_predicts_as_the_peer_does(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert rmse(ours.outputs, theirs.outputs) <= 1e-4


@pytest.mark.parametrize("workload", ["ridge_kin40k", "ridge_modis"])
def test_ridge_reaches_its_residual(runner, workload):
    default_tol = pytest.importorskip("gramian").KernelRidge().tol
    assert runner.result(workload).residual <= default_tol


@pytest.mark.parametrize("workload", ["pca_kin40k"])
def test_eigenvalues_equal_arpacks(runner, workload):
    ours, theirs = runner.both(workload, "sklearn-arpack")
    assert ours.eigenvalues == pytest.approx(theirs.eigenvalues, rel=1e-6)


@pytest.mark.parametrize("workload", ["ridge_modis", "pca_modis"])
def test_100_000_rows_take_under_2_gb(runner, workload):
    assert runner.result(workload).peak_mb < 2000


@pytest.mark.parametrize("workload", ["denoise_usps"])
def test_kernel_pca_denoises_better_than_linear_pca(runner, workload):
    result = runner.result(workload)
    assert result.best_kernel[0] < result.best_linear[0]

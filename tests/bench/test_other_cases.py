"""The large Gaussian processes, kernel ridge and PCA, and the readers, on a few generated rows."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, sparse, stats

from bench.cases import large_gp
from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.results import Comparison, Result
from bench.report import report
from bench.runner import WORKLOADS


@pytest.fixture
def smooth():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(200, 2))
    return Rows(X, np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, len(X)))


def findings(name, library, rows):
    job = WORKLOADS[name].prepare(library, rows[:150], rows[150:])
    return Result(1, 1, **job.describe(job.run()))


def lines_of(**cases):
    comparisons = {
        name: Comparison((n_rows, 9), [1] * 4, results) for name, (n_rows, results) in cases.items()
    }
    return [" ".join(line.split()) for line in report(comparisons).splitlines()]


def test_predictive_scores_follow_their_definitions():
    means, deviations, truth = [1, 0], [2, 0.5], [2, -1]

    def crps(mean, deviation, value):
        cdf = stats.norm(mean, deviation).cdf
        below = integrate.quad(lambda x: cdf(x) ** 2, -30, value)[0]
        return below + integrate.quad(lambda x: (1 - cdf(x)) ** 2, value, 30)[0]

    nlpd = -stats.norm(means, deviations).logpdf(truth).mean()
    expected = (1, np.mean(list(map(crps, means, deviations, truth))), nlpd, 0.5)
    assert scores.predictive(means, deviations, truth) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("vecchia_modis", "vecchia"),
        ("vecchia_protein", "vecchia"),
        ("modis_best", "vecchia"),
        ("default_bcef", "exact"),
        ("elevation", "exact"),
        ("vecchia_30k", "vecchia"),
        ("inducing_30k", "inducing"),
    ],
)
def test_the_large_processes_predict(name, method, smooth):
    result = findings(name, "gramian", smooth)
    found = scores.predictive(result.outputs, result.deviations, smooth.y[150:])
    assert result.method == method
    assert found.rmse < 0.2
    assert found.coverage > 0.85


def test_elevation_is_predicted_from_the_nine_raw_columns_after_it(tmp_path):
    np.savez(tmp_path / "covtype.npz", X=np.tile(np.arange(100, 154), (10, 1)), y=np.ones(10))
    for rows in WORKLOADS["elevation"].recipe.load(tmp_path):
        assert (rows.y == 100).all()
        assert np.array_equal(rows.X[0], np.arange(101, 110))


@pytest.mark.parametrize("name", large_gp.PROBABILITIES)
def test_the_classifiers_give_probabilities(name, smooth):
    rows = Rows(smooth.X, np.sign(smooth.y))
    result = findings(name, "gramian", rows)
    assert scores.accuracy(result.outputs, rows.y[150:]) > 85
    assert 0 < result.log_loss < 0.3


def test_both_libraries_solve_the_same_ridge(smooth):
    ours, theirs = (findings("ridge_kin40k", name, smooth) for name in ("gramian", "scikit-learn"))
    assert ours.outputs == pytest.approx(theirs.outputs, abs=1e-8)
    assert ours.residual < 1e-9


@pytest.mark.parametrize("peer", WORKLOADS["pca_kin40k"].peers)
def test_every_library_extracts_the_same_components(peer, smooth):
    ours, theirs = (findings("pca_kin40k", name, smooth) for name in ("gramian", peer))
    assert ours.eigenvalues == pytest.approx(theirs.eigenvalues, abs=1e-7)


def test_denoising_finds_the_best_number_of_components():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 3
    result = findings(
        "denoise_usps", "gramian", Rows(rng.choice([-1.0, 1], (3, 64))[labels], labels)
    )
    # Three patterns span a plane, and a projection keeps only the noise that lies in it.
    assert result.best_linear == pytest.approx((2 * 0.5**2, 2), abs=0.15)
    assert result.best_kernel[0] < result.best_linear[0]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_the_readers_agree_and_a_changed_number_shows(layout, smooth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = Rows(layout(np.maximum(smooth.X, 0)), smooth.y)
    ours, theirs = (findings("read_dense", name, rows) for name in ("gramian", "scikit-learn"))
    assert (ours.digest, ours.file_mb) == (theirs.digest, theirs.file_mb)
    assert findings("read_dense", "gramian", Rows(rows.X * 1.000001, rows.y)).digest != ours.digest


def test_the_report_scores_predictions_and_their_growth():
    def finished(seconds, added_mb):
        prediction = {"outputs": [1] * 4, "deviations": [1] * 4, "method": "vecchia"}
        return {"gramian": Result(seconds, 2, False, 900, added_mb, **prediction)}

    lines = lines_of(
        vecchia_modis=(500, finished(2, 9) | {"GPBoost": Result(60, 2, stopped=True)}),
        vecchia_30k=(100, finished(2, 9)),
        vecchia_300k=(1000, finished(200, 90)),
    )
    assert lines[2].endswith("| 900 MB | 9 MB | vecchia | 0.0000 | 0.2337 | 0.9189 | 1.000 |")
    assert lines[3].endswith("| GPBoost | over 60 s | over 30.0× |" + " – |" * 7)
    assert lines[7].endswith("time grows as n^2.00 and added memory as n^1.00.")


@pytest.mark.parametrize(
    ("name", "found", "ending"),
    [
        ("svc_cod_rna", {"outputs": [1, 1, 1, 0], "log_loss": 0.25}, "| – | 75.00% | 0.2500 |"),
        (
            "ridge_modis",
            {"outputs": [1, 1, 1, 4], "method": "cg", "residual": 2e-7},
            "| RMSE 1.5000, cg, residual 2.0e-07 |",
        ),
        ("pca_modis", {"eigenvalues": [3, 2]}, "| sum of eigenvalues 5.0000 |"),
        (
            "denoise_usps",
            {"best_kernel": (10, 512), "best_linear": (15, 64)},
            "linear PCA 15.00 with 64: 1.50× (published: 1.6×) |",
        ),
        ("read_dense", {"file_mb": 50}, "| 50.0 MB | 25 MB/s |"),
    ],
)
def test_each_kind_of_task_reports_its_findings(name, found, ending):
    result = Result(2, 2, False, 900, 9, **found)
    assert lines_of(**{name: (500, {"gramian": result})})[2].endswith(ending)


def test_the_command_reads_a_file_that_it_does_not_leave_behind(tmp_path, pytestconfig, rows):
    np.savez(tmp_path / "cod_rna.npz", X=rows.X, y=rows.y)
    command = [sys.executable, "-m", "pytest", "bench", f"--data={tmp_path}"]
    command += [f"--store={tmp_path / 'store'}", "--workloads", "read_dense"]
    run = subprocess.run(
        command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False
    )
    assert "3 passed" in run.stdout, run.stdout + run.stderr
    assert "| Reading workload |" in run.stdout
    assert not (pytestconfig.rootpath / "rows.libsvm").exists()

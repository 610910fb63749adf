import subprocess
import sys

import numpy as np
import pytest

from bench.cases import exact_gp
from bench.harness import measure
from bench.harness.datasets import Rows
from bench.harness.results import Comparison, Result
from bench.report import report
from bench.runner import WORKLOADS


@pytest.fixture
def smooth():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    return Rows(X, np.sin(2 * X[:, 0]) * X[:, 1] + rng.normal(0, 0.1, len(X)))


def findings(name, library, rows):
    job = WORKLOADS[name].prepare(library, rows[:120], rows[120:])
    job.run()
    job.reset()
    return job.describe(job.run())


@pytest.mark.parametrize("name", ["factorisation", "cholesky", "gp_fixed", "gp_gradient"])
def test_a_repeated_task_finds_what_its_peer_finds(name, smooth):
    ours = findings(name, "gramian", smooth)
    theirs = findings(name, WORKLOADS[name].peers[0], smooth)
    assert ours.keys() == theirs.keys()
    for key, value in ours.items():
        assert value == pytest.approx(theirs[key], abs=1e-8)


def test_both_libraries_learn_the_same_model(smooth):
    ours, theirs = (findings("gp_learning", name, smooth) for name in ("gramian", "scikit-learn"))
    assert ours["log_likelihood"] == pytest.approx(theirs["log_likelihood"], abs=1e-3)


def test_the_full_posterior_predicts(smooth):
    outputs = findings("gp_full", "gramian", smooth)["outputs"]
    assert np.corrcoef(outputs, smooth.y[120:])[0, 1] > 0.9


@pytest.mark.parametrize("name", exact_gp.PUBLISHED)
def test_the_classifiers_predict(name, smooth):
    rows = Rows(10 * smooth.X, np.sign(smooth.X[:, 0]))
    assert np.mean(findings(name, "gramian", rows)["outputs"] == rows.y[120:]) > 0.9


def test_a_kept_result_serves_only_its_own_workload(tmp_path, monkeypatch, smooth):
    times = iter([1, 2])
    monkeypatch.setattr(measure, "measure", lambda *_: Result(next(times), 2))
    store = measure.Store(tmp_path, reuse=True)
    seconds = [
        store.result(name, WORKLOADS[name], "SciPy", smooth, smooth, 60).fit_seconds
        for name in ("factorisation", "cholesky", "factorisation")
    ]
    assert seconds == [1, 2, 1]


def test_the_report_shows_ratios_memory_and_findings():
    def finished(seconds):
        return Result(seconds, 2, False, 150, 4.5, log_likelihood=-98.871, outputs=[1, 1, 1, 4])

    results = {
        "gp_learning": {"gramian": finished(2), "scikit-learn": Result(60, 2, stopped=True)},
        "usps_laplace": {"gramian": finished(1)},
    }
    comparisons = {name: Comparison((1000, 8), [1] * 4, each) for name, each in results.items()}
    lines = [" ".join(line.split()) for line in report(comparisons).splitlines()]
    assert lines[2].endswith("| 4 MB = 4.50 n² bytes | log likelihood -98.87, RMSE 1.5000 |")
    assert lines[3].endswith("| scikit-learn | over 60 s | over 30.0× | – | – | – |")
    assert lines[4].endswith("| log evidence -98.87, 1 errors (published: -99, 22) |")


def test_the_command_measures_checks_and_reports(tmp_path, pytestconfig, smooth):
    np.savez(tmp_path / "kin40k.npz", X=smooth.X, y=smooth.y)
    command = [sys.executable, "-m", "pytest", "bench", f"--data={tmp_path}"]
    command += [f"--store={tmp_path / 'store'}", "--workloads", "factorisation", "usps_ep"]
    run = subprocess.run(
        command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False
    )
    assert "3 passed, 2 skipped" in run.stdout, run.stdout + run.stderr
    assert "holds no usps_3v5.npz" in run.stdout
    assert "| factorisation | 120 × 2         | SciPy   |" in run.stdout

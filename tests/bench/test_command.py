import json
import subprocess
import sys

import numpy as np

from tests.oracles import blobs


def test_the_command_measures_checks_skips_and_reports(tmp_path, pytestconfig, rows):
    np.savez(tmp_path / "w8a.npz", X=rows.X, y=rows.y)
    store, timings = tmp_path / "store", tmp_path / "timings.json"
    command = [sys.executable, "-m", "pytest", "bench", f"--data={tmp_path}", f"--store={store}"]
    command += [f"--benchmark-json={timings}", "--workloads", "a9a", "w8a", "skin", "--quick"]
    command += ["--libraries", "gramian", "libsvm"]
    run = subprocess.run(
        command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False
    )
    assert "4 passed, 4 skipped" in run.stdout, run.stdout + run.stderr
    assert "holds no skin.npz or skin_nonskin" in run.stdout
    assert "the geometric mean over 1 of the 10 SVC workloads" in run.stdout
    assert run.returncode == 0

    _, libsvm = json.loads(timings.read_text())["benchmarks"]
    (stored,) = store.iterdir()
    child_seconds = json.loads(stored.read_text())["fit_seconds"]
    np.testing.assert_allclose(libsvm["stats"]["min"], child_seconds)


def test_the_command_compares_the_searches(tmp_path, pytestconfig):
    # Here one row is worth over 0.1 point, so none may lie within tol of a boundary.
    X, y = blobs(200, n_features=3, spread=0.1)
    np.savez(tmp_path / "ijcnn1.npz", X=X + 5 * y[:, np.newaxis], y=y)
    command = [sys.executable, "-m", "pytest", "bench", f"--data={tmp_path}", "-k", "None"]
    command += ["--workloads", "ijcnn1_search"]
    run = subprocess.run(
        command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False
    )
    assert "1 passed" in run.stdout, run.stdout + run.stderr
    assert "| ijcnn1_search   | 160 × 3         | None   |" in run.stdout

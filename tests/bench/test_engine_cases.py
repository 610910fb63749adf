"""The workloads that probe the SVM engine, and the plot, on a few generated rows."""

import subprocess
import sys
import time

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from bench import plot
from bench.cases import series
from bench.harness.datasets import Rows
from bench.harness.results import Case, Comparison, Result
from bench.report import report
from bench.runner import WORKLOADS

# OpenBLAS's idle threads make Python 3.12 warn of a fork.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def _no_repeats(monkeypatch):
    monkeypatch.setattr(series, "_best_of_many", lambda _call, first: first)


def findings(name, library, rows, **changes):
    workload = WORKLOADS[name]
    job = workload.jobs[library](rows[:150], rows[150:], **workload.recipe.params | changes)
    return Result(1, 1, **job.describe(job.run()))


def case(seconds, stopped=False):
    return Case(seconds=seconds, stopped=stopped, converged=not stopped, accuracy=90)


def series_of(**pairs):
    results = {
        library: Result(1, 2, cases={name: pair[i] for name, pair in pairs.items()})
        for i, library in enumerate(("gramian", "scikit-learn"))
    }
    return Comparison((1000, 5), [1], results)


def fit(**seconds):
    fields = {"peak_mb": 1, "outputs": [1]}
    results = {k: Result(s, 2, predict_seconds=s**2, **fields) for k, s in seconds.items()}
    return Comparison((1000, 5), [1], results)


def lines_of(fits, **others):
    return [" ".join(line.split()) for line in report(fits | others).splitlines()]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("name", "changes", "count"),
    [("row_ijcnn1", {}, 1), ("small_ijcnn1", {"sizes": (50, 100)}, 4), ("grid_usps", {}, 13)],
)
def test_both_libraries_solve_the_same_series(name, changes, count, layout, rows):
    # On the fixture's lattice, many test rows would lie exactly on a linear boundary.
    rows = Rows(layout(rows.X + np.random.default_rng(0).normal(0, 0.05, rows.X.shape)), rows.y)
    ours, theirs = (findings(name, k, rows, **changes).cases for k in ("gramian", "scikit-learn"))
    assert len(ours) == count
    for label, each in ours.items():
        assert each["converged"]
        assert each["accuracy"] == pytest.approx(theirs[label]["accuracy"], abs=2)  # one row


def test_an_endless_fit_is_stopped_and_a_failed_one_is_not_taken_for_it(rows):
    class Endless:
        def fit(self, _X, _y):
            time.sleep(600)

    stopped = series.fit_or_stop(Endless(), rows, rows, 0.05)
    assert stopped == {"seconds": 0.05, "stopped": True, "converged": False, "accuracy": None}
    with pytest.raises(RuntimeError, match="exit code 1"):
        series.fit_or_stop(SVC(C=-1), rows, rows, 60)


def test_the_gram_product_equals_numpys(rows):
    ours, theirs = (findings("gram_54", library, rows) for library in ("gramian", "NumPy"))
    assert ours.outputs == pytest.approx(theirs.outputs, abs=1e-11)


@pytest.mark.parametrize("name", ["serial_ijcnn1", "serial_http", "serial_kin40k"])
def test_the_serial_share_is_read_from_the_solver(name, rows):
    assert 0 < findings(name, "gramian", rows).serial_share <= 1


def test_growth_counts_the_support_vectors(rows):
    X = np.random.default_rng(0).normal(size=(200, 30))  # so far apart that each row is one
    assert findings("growth_30k", "gramian", Rows(X, rows.y)).n_support == 150


def test_the_grid_lists_faults_and_what_is_undecided():
    grid = series_of(
        brief=(case(0.05), case(0.01)),
        slow=(case(2), case(1)),
        fast=(case(1), case(4, stopped=True)),
        endless=(case(10, stopped=True), case(4, stopped=True)),
    )
    lines = lines_of({}, grid_usps=grid)
    assert "| grid_usps | fast | 1,000 ms | over 4 s | over 4.00× | 90.00% | – |" in lines
    assert "| grid_usps | endless | over 10 s | over 4 s | – | – | – |" in lines
    assert "Over 0.1 s and slower than scikit-learn: grid_usps (slow)." in lines
    assert "Undecided, since gramian ran past scikit-learn's limit: grid_usps (endless)." in lines
    assert "gramian did not converge on: grid_usps (endless)." in lines


def test_rates_gains_growth_and_prediction_means():
    def ours(n_rows, seconds, **fields):
        return Comparison((n_rows, 54), [1], {"gramian": Result(seconds, 2, **fields)})

    def gram(n_features, *seconds):
        results = [Result(each, 2, method="blas") for each in seconds]
        libraries = dict(zip(("gramian", "NumPy"), results, strict=True))
        return Comparison((10**6, n_features), [1] * 1000, libraries)

    lines = lines_of(
        {"a9a": fit(gramian=2, libsvm=4), "w8a": fit(gramian=1, libsvm=8)},
        gram_54=gram(54, 4, 2),
        gram_784=gram(784, 20, 14.52),
        serial_a9a=ours(1000, 3, serial_share=0.125),
        growth_30k=ours(1000, 1, n_support=100, peak_mb=9, added_mb=1),
        growth_300k=ours(10_000, 30, n_support=500, peak_mb=20, added_mb=5),
    )
    assert "| gram_54 | blas | 27.0 Gflop/s | 54.0 Gflop/s | 50% | 25% |" in lines
    assert "| a9a | 3.00 s | 2 | 2.00 s | 1.50× | 12.5% |" in lines
    assert "| 10,000 | 500 | 30.0 s | 50.0× | 30.0× | 20 MB | 5 MB = 500 bytes a row |" in lines
    assert any(line.startswith("Batch prediction against libsvm: 16.0×,") for line in lines)


def test_the_plot_puts_the_worst_first():
    fits = {"a9a": fit(gramian=1, libsvm=4), "w8a": fit(gramian=2, libsvm=1)}
    others = {"grid_usps": series_of(good=(case(1), case(3)), bad=(case(4), case(1)))}
    fitting, _, worst = plot.panels(fits | others).values()
    assert fitting == [(0.5, "w8a", "0.500×"), (4, "a9a", "4.00×")]
    assert worst == [(0.25, "grid_usps", "0.250×")]


def test_separate_runs_are_replayed_as_one_without_their_data(tmp_path, pytestconfig, rows):
    def run(*options):
        command = [sys.executable, "-m", "pytest", "bench", f"--data={tmp_path}"]
        command += [f"--store={tmp_path / 'store'}", f"--keep={tmp_path / 'kept'}", *options]
        done = subprocess.run(
            command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return {line for line in done.stdout.splitlines() if "ijcnn1 " in line and line[0] == "|"}

    np.savez(tmp_path / "ijcnn1.npz", X=rows.X, y=rows.y)
    first = run("--workloads", "ijcnn1", "--libraries", "gramian", "libsvm")
    second = run("--workloads", "one_row")
    (tmp_path / "ijcnn1.npz").unlink()
    assert first
    assert second
    assert run("--replay", f"--plot={tmp_path / 'ratios.png'}") == first | second
    assert (tmp_path / "ratios.png").read_bytes().startswith(b"\x89PNG")

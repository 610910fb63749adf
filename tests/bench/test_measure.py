import multiprocessing
from unittest import mock

import numpy as np
import pytest
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

from bench.cases import svm
from bench.harness import measure
from bench.harness.datasets import Rows
from bench.harness.results import Result
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload

WORKLOAD = svm.fits(Recipe("generated", {"C": 1, "gamma": 2}), "libsvm")


def test_a_child_returns_what_the_library_gives(rows):
    train, test = rows[:150], rows[150:]
    result = measure.measure(WORKLOAD, "libsvm", train, test, limit=60)
    model = SVC(**WORKLOAD.recipe.params).fit(train.X, train.y)
    assert result.outputs == model.predict(test.X).tolist()
    assert (result.n_support, result.threads, result.stopped) == (len(model.support_), 1, False)
    assert 0 < result.fit_seconds < 60
    assert 10 < result.peak_mb < 1000


def test_a_slow_fit_is_killed_at_the_limit():
    rng = np.random.default_rng(0)
    noise = Rows(rng.normal(size=(20_000, 5)), rng.integers(0, 2, 20_000))
    children = multiprocessing.active_children()
    result = measure.measure(WORKLOAD, "libsvm", noise, noise, limit=0.1)
    assert result == Result(0.1, threads=1, stopped=True)
    assert set(multiprocessing.active_children()) <= set(children)


def test_a_task_has_every_core_whatever_the_environment_says(monkeypatch, tmp_path, rows):
    def describe(_):
        return {"outputs": [pool["num_threads"] for pool in threadpool_info()]}

    workload = Workload(Recipe("generated", {}), {"SciPy": lambda *_: Job(lambda: None, describe)})
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # The task changes that variable, so gramian would keep the old count as a limit.
    monkeypatch.setattr("gramian._runtime.threads._Controller.limit", None)
    monkeypatch.chdir(tmp_path)
    parent = mock.Mock()
    with threadpool_limits(1):
        measure._work(parent, str(tmp_path), workload, "SciPy", rows, rows)
    result = parent.send.call_args.args[0]
    assert set(result.outputs) == {result.threads}


class TestStore:
    @pytest.fixture
    def peer(self, monkeypatch, tmp_path, rows):
        """Measure a peer whose fit would take the given time."""

        def run(seconds, *, limit=100, reuse=True, workload=WORKLOAD, train=rows):
            result = Result(min(seconds, limit), threads=1, stopped=seconds > limit)
            monkeypatch.setattr(measure, "measure", lambda *_: result)
            store = measure.Store(tmp_path / "store", reuse)
            return store.result("generated", workload, "libsvm", train, rows, limit).fit_seconds

        return run

    def test_a_result_is_reused_only_on_request(self, peer):
        assert [peer(1), peer(2), peer(3, reuse=False), peer(4)] == [1, 1, 3, 3]

    def test_other_rows_settings_machines_and_versions_start_afresh(self, peer, rows, monkeypatch):
        peer(1)
        assert peer(2, train=rows[1:]) == 2
        assert peer(3, workload=svm.fits(Recipe("generated", {"C": 2}), "libsvm")) == 3
        monkeypatch.setattr("platform.node", lambda: "another")
        assert peer(4) == 4
        monkeypatch.setattr("importlib.metadata.version", lambda _: "0")
        assert peer(5) == 5

    def test_a_stopped_fit_is_tried_again_under_a_longer_limit(self, peer):
        assert [peer(50, limit=10), peer(50, limit=5), peer(50, limit=60)] == [10, 10, 50]

    def test_a_stopped_fit_does_not_replace_a_finished_one(self, peer):
        assert [peer(50), peer(50, limit=10, reuse=False), peer(60)] == [50, 10, 50]

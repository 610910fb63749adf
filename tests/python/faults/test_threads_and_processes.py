"""Python threads, fork and parallel searches change no result, and share the CPUs."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.dummy import DummyProcess
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from gramian import SVC
from gramian._runtime import _core
from gramian._runtime import threads as _threads
from gramian.gp import _search
from gramian.gp._exact import search
from gramian.kernels import RBF, Linear
from tests.python.faults.catalogue import (
    NAMES,
    answers,
    assert_answers,
    each_estimator,
    fitted,
    make,
    points,
    run_apart,
    training,
)


def at_once(jobs):
    """Run each job on its own thread, with the GIL changing hands as often as it can."""
    barrier, interval = threading.Barrier(len(jobs)), sys.getswitchinterval()

    def run(job):
        barrier.wait()
        return job()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(run, jobs))
    finally:
        sys.setswitchinterval(interval)


@each_estimator
def test_fits_at_once_equal_fits_in_turn(name):
    def fit_and_answer(seed):
        return answers(make(name, n_threads=2).fit(*training(name, seed=seed)), points(name, 7))

    in_turn = [fit_and_answer(seed) for seed in (0, 1)]
    assert_equal(
        at_once([partial(fit_and_answer, seed) for seed in (0, 1, 0)]), [*in_turn, in_turn[0]]
    )


def test_fits_at_once_leave_the_filters_of_warnings_alone(monkeypatch):
    monkeypatch.setattr(search, "_ROWS_WORTH_A_SUBSET", 40)
    filters, seen, maximise = list(warnings.filters), [], _search.maximise

    def watched_maximise(*arguments, **options):
        seen.append(warnings.filters == filters)
        return maximise(*arguments, **options)

    monkeypatch.setattr(_search, "maximise", watched_maximise)
    fitted("GPR-exact")
    assert len(seen) > 1
    assert all(seen)


@each_estimator
def test_threads_may_share_a_model(name):
    model = fitted(name, quick=True)
    queries = [points(name, 5 + seed, seed=seed) for seed in range(4)]
    expected = [answers(model, X) for X in queries]
    # An unpickled model has none of its packings and factors, so the threads race to build them.
    for shared in (model, pickle.loads(pickle.dumps(model))):
        assert_equal(at_once([partial(answers, shared, X) for X in queries]), expected)


@pytest.mark.parametrize("kernel", [RBF(3.0), RBF(3.0) * Linear()], ids=str)
def test_threads_may_share_a_wide_sparse_model(kernel):
    X = sparse.random(800, 5000, 0.002, "csr", random_state=np.random.default_rng(0))
    model = SVC(kernel=kernel, n_threads=2).fit(X, np.arange(800) % 3)
    jobs = [partial(model.decision_function, X[start:]) for start in range(0, 400, 100)]
    assert_equal(at_once(jobs), [job() for job in jobs])


def fit_fork_and_fit():
    sizes = dict.fromkeys(NAMES, 40) | dict.fromkeys(["SVC", "SVCCV", "GPR-exact"], 1000)
    sizes["KernelPCA-dense"] = 501  # which LAPACK gets on a thread of its own
    models = {
        name: fitted(name, sizes[name], quick=sizes[name] > 40, n_threads=2) for name in NAMES
    }
    expected = {name: answers(model, points(name, 7)) for name, model in models.items()}
    assert threading.enumerate() == [threading.main_thread()]
    if os.fork() == 0:
        signal.alarm(600)
        try:
            for name, model in models.items():
                assert_answers(model, points(name, 7), expected[name])
                model.fit(*training(name, sizes[name]))
                assert_answers(model, points(name, 7), expected[name])
        except BaseException:  # noqa: BLE001 (the child must not return)
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.wait()[1] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's libraries all survive a fork")
def test_no_thread_outlives_a_fit_and_a_forked_child_can_predict_and_fit():
    run_apart(fit_fork_and_fit)


class SlowToFree:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)


def exit_during_fits():
    X, y = training("SVC", 3000)
    warnings.simplefilter("ignore", ConvergenceWarning)

    def fit_without_end(model):  # One fit may reach the limit of float64 before the exit.
        while True:
            model.fit(X, y)

    for kernel in ("linear", lambda A, B: A @ B.T):
        model = SVC(kernel=kernel, C=1e12, tol=1e-12, max_time=1e4, n_threads=2)
        threading.Thread(target=fit_without_end, args=[model], daemon=True).start()
    time.sleep(0.3)
    sys.modules["slow_to_free"] = SlowToFree()  # so that the threads wake up during the exit


def test_the_interpreter_may_exit_while_daemon_threads_fit():
    run_apart(exit_during_fits)


def threads_of_a_worker(model, _X, _y):
    return _threads.thread_count(model.n_threads)


def threads_in_a_search(backend, scoring, **params):
    search = GridSearchCV(
        SVC(**params), {"C": [1, 2]}, scoring=scoring, cv=2, n_jobs=2, refit=False
    )
    with joblib.parallel_config(backend=backend):
        results = search.fit(*training("SVC")).cv_results_
    return {*results["split0_test_score"], *results["split1_test_score"]}


@pytest.fixture
def six_cpus(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(_threads, "_usable_cpus", lambda _: 6)
    # The workers of an earlier search end a moment after it, and would be counted until then.
    for thread in threading.enumerate():
        if isinstance(thread, DummyProcess):
            thread.join()


@pytest.mark.usefixtures("six_cpus")
@pytest.mark.parametrize(
    ("n_threads", "limit", "expected"), [(None, None, 3), (-1, None, 3), (5, None, 5), (None, 2, 2)]
)
def test_a_search_on_threads_divides_the_cpus(n_threads, limit, expected):
    with threadpool_limits(limit, user_api="gramian" if limit else None):
        found = threads_in_a_search("threading", threads_of_a_worker, n_threads=n_threads)
    assert found == {expected}
    assert _threads.thread_count() == 6


def test_a_search_on_processes_divides_the_cpus(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads_in_a_search("loky", threads_of_a_worker) == {max(joblib.cpu_count() // 2, 1)}


@each_estimator
def test_every_call_into_the_core_keeps_to_n_threads(name, monkeypatch):
    counts = set()

    def counted(call, *arguments, **options):
        counts.add(options["threads"])
        return call(*arguments, **options)

    monkeypatch.setattr(_threads, "_default_count", lambda *_: 99)
    for call in ("KernelGram", "Cholesky", "combine", "matrix", "solve", "solve_pairs"):
        monkeypatch.setattr(_core, call, partial(counted, getattr(_core, call)))
    answers(fitted(name, quick=True, n_threads=3), points(name, 7))
    assert max(counts) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
@pytest.mark.parametrize("threads", [1, 3])
def test_the_core_starts_no_more_threads_than_it_is_given(threads):
    def running():
        return set(Path("/proc/self/task").iterdir())

    def count(_share_done, _gap):
        raise InterruptedError(len(running() - before))

    X, before = points("SVC", 20_000), running()
    gram = RBF(0.1)._bind(X, threads)(None)
    problem = {"labels": np.arange(len(X)) % 2, "n_classes": 2, "upper": np.full(len(X), 1e9)}
    with pytest.raises(InterruptedError, match=f"^{threads - 1}$"):
        _core.solve_pairs(
            gram, **problem, settings=_core.Settings(), threads=threads, progress=count
        )

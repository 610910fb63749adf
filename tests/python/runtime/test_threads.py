import multiprocessing
import os
import subprocess
import sys

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import gramian
from gramian._runtime import _core
from gramian._runtime import cgroups as _cgroups
from gramian._runtime import threads as _threads
from gramian._runtime.threads import thread_count


@pytest.fixture(autouse=True)
def forget_the_environment(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(_cgroups, "cpu_quotas", list)
    _threads._usable_cpus.cache_clear()
    yield
    _threads._usable_cpus.cache_clear()


@pytest.fixture
def eight_cpus(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)


def test_the_default_is_every_usable_cpu():
    assert thread_count() == thread_count(-1) == joblib.cpu_count()


@pytest.mark.usefixtures("eight_cpus")
@pytest.mark.parametrize(("quotas", "expected"), [([6, 3], 3), ([16], 8)])
def test_the_least_quota_of_the_cgroups_applies(monkeypatch, quotas, expected):
    monkeypatch.setattr(_cgroups, "cpu_quotas", lambda: quotas)
    assert thread_count() == expected


POOL_OF_THREE = """
import multiprocessing, subprocess, sys
import joblib
from gramian._runtime import threads as _threads

_threads._usable_cpus = lambda _: 12

def count():
    return _threads.thread_count()

if __name__ == "__main__":
    with subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE) as other:
        parallel = joblib.Parallel(3, backend=multiprocessing.get_context(sys.argv[1]))
        print(count(), *set(parallel(joblib.delayed(count)() for _ in range(6))))
        other.kill()
"""


# Newer Pythons also list the start methods that joblib has registered for its other back end.
START_METHODS = [name for name in multiprocessing.get_all_start_methods() if "loky" not in name]


@pytest.mark.parametrize("start_method", START_METHODS)
def test_the_workers_of_the_multiprocessing_back_end_divide_the_cpus(tmp_path, start_method):
    (tmp_path / "pool.py").write_text(POOL_OF_THREE)
    command = [sys.executable, tmp_path / "pool.py", start_method]
    assert subprocess.run(command, check=True, capture_output=True).stdout.split() == [b"12", b"4"]


def test_joblib_is_asked_once(monkeypatch):
    answers = iter([8, 4])
    monkeypatch.setattr(joblib, "cpu_count", lambda: next(answers))
    assert [thread_count(), thread_count()] == [8, 8]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets Python set the affinity")
def test_a_change_of_affinity_is_noticed():
    cpus, before = os.sched_getaffinity(0), thread_count()
    os.sched_setaffinity(0, {min(cpus)})
    try:
        assert thread_count() == 1
    finally:
        os.sched_setaffinity(0, cpus)
    assert thread_count() == before


@pytest.mark.usefixtures("eight_cpus")
@pytest.mark.parametrize(
    ("setting", "expected"),
    [("3", 3), (" 2 ", 2), ("4,2", 4), ("64", 8), ("", 8), ("0", 8), ("-2", 8), ("many", 8)],
)
def test_omp_num_threads(monkeypatch, setting, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert thread_count() == expected


def test_an_explicit_count_beats_every_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threadpool_limits(1):
        assert thread_count(5) == thread_count(np.int32(5)) == 5


@pytest.mark.parametrize("n_threads", [0, -2, 1.0, -1.0, True, "2"])
def test_a_bad_count_is_refused(n_threads):
    with pytest.raises(ValueError, match="n_threads must be a positive integer"):
        thread_count(n_threads)


@pytest.mark.usefixtures("eight_cpus")
def test_threadpoolctl_lists_the_core():
    [info] = [info for info in threadpool_info() if info["user_api"] == "gramian"]
    assert info["num_threads"] == 8
    assert info["version"] == gramian.__version__
    assert info["architecture"] == gramian.build_info()["instruction_set"]


@pytest.mark.usefixtures("eight_cpus")
def test_threadpoolctl_limits_nest_and_leave_no_trace(monkeypatch):
    with threadpool_limits(4):
        with threadpool_limits(1, user_api="gramian"):
            assert thread_count() == 1
        assert thread_count() == 4
    assert thread_count() == 8
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert thread_count() == 2


def test_a_limit_applies_before_anything_but_the_package_is_imported():
    code = (
        "import gramian, threadpoolctl\n"
        "gramian._runtime.threads._usable_cpus = lambda _: 8\n"
        "with threadpoolctl.threadpool_limits(3):\n"
        "    from gramian._runtime.threads import thread_count\n"
        "    print(thread_count())"
    )
    result = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert int(result.stdout) == 3


def test_a_count_beyond_32_bits_still_reaches_the_core():
    gram = _core.constant_gram(2.0, 3, 3)
    assert _core.diagonal(gram, threads=thread_count(10**12)).tolist() == [2, 2, 2]

"""When the system refuses memory or a thread, the caller gets an exception that says what to do."""

import ctypes
import gc
import os
import sys
import traceback
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from gramian._runtime import _core
from gramian._runtime import memory as _memory
from gramian.kernels import RBF
from tests.python.faults.catalogue import fitted, make, points, run_apart, training

resource = pytest.importorskip("resource", reason="this system has no limits on resources")
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS"),
    pytest.mark.allocator,
]

SWEPT = ["SVC", "SVC-sparse", "GPR-exact", "GPR-vecchia", "GPR-inducing", "KernelRidge-cg"]
SUCCEEDED, NO_MEMORY, NO_THREAD = 0, 10, 11
MEGABYTE = 2**20


@pytest.fixture(autouse=True)
def default_allocator(monkeypatch):
    """Each test has an interpreter of its own, which must not inherit a tuning of malloc."""
    for name in list(os.environ):
        if name.startswith(("MALLOC_", "GLIBC_TUNABLES")):
            monkeypatch.delenv(name)


def set_stack_size(n_bytes):
    """Give the core's threads this much, and not what ``ulimit -s`` says."""
    libc, attributes = ctypes.CDLL(None), (ctypes.c_long * 16)()
    assert libc.pthread_attr_init(attributes) == 0
    assert libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(n_bytes)) == 0
    assert libc.pthread_setattr_default_np(attributes) == 0


@contextmanager
def headroom(n_bytes):
    """Leave this much memory, to which neither garbage nor large gaps in the heap can add."""
    gc.freeze()
    limits, ballast = resource.getrlimit(resource.RLIMIT_AS), []
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used, limits[1]))
    with suppress(MemoryError):
        while True:
            ballast.append(bytes(MEGABYTE // 2))
    resource.setrlimit(resource.RLIMIT_AS, (used + n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def outcome_of_a_refit(model, data, X, n_bytes):
    ask = getattr(model, "transform", None) or model.predict
    old = ask(X)
    try:
        with headroom(n_bytes):
            model.set_params(n_threads=2).fit(*data)
    except (MemoryError, RuntimeError) as error:
        failure = error
    else:
        return SUCCEEDED
    np.testing.assert_array_equal(ask(X), old)
    if isinstance(failure, MemoryError):
        assert "bad_alloc" not in str(failure)
        return NO_MEMORY
    assert "could not start a thread" in str(failure), failure
    return NO_THREAD


def in_a_child(function, *arguments):
    """Return the function's result as an exit code. Each child starts from the same heap."""
    if os.fork() == 0:
        try:
            os._exit(function(*arguments))
        except BaseException:  # noqa: BLE001 (the child must not return)
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.wait()[1])


def sweep_the_limit():
    # BLAS takes its memory here, since it would abort without it.
    np.ones((300, 300)) @ np.ones((300, 300))
    set_stack_size(MEGABYTE)
    outcomes = set()
    for name in SWEPT:
        # On one thread, so that no stack is left over.
        model, data = fitted(name, quick=True, n_threads=1), training(name, 900, n_features=30)
        refit = partial(in_a_child, outcome_of_a_refit, model, data, points(name, 5))
        outcomes |= {refit(megabytes * MEGABYTE) for megabytes in (0, 1, 2, 3, 4, 6, 9, 12, 14)}
        assert refit(2000 * MEGABYTE) == SUCCEEDED
    assert outcomes == {SUCCEEDED, NO_MEMORY, NO_THREAD}, outcomes


def test_a_refit_under_any_limit_succeeds_or_raises_and_keeps_the_old_model():
    run_apart(sweep_the_limit)


def start_too_many_threads(n_threads, stack_bytes, headrooms):
    set_stack_size(stack_bytes)
    X = points("", 60_000)
    gram, weights = RBF()._bind(X[:100], 1)(X), np.ones((1, 100))
    expected = _core.combine(gram, weights, threads=1)

    def outcome(n_bytes):
        with headroom(n_bytes), pytest.raises(RuntimeError, match="Lower n_threads"):
            _core.combine(gram, weights, threads=n_threads)
        np.testing.assert_array_equal(_core.combine(gram, weights, threads=4), expected)
        return NO_THREAD

    assert {in_a_child(outcome, n_bytes) for n_bytes in headrooms} == {NO_THREAD}


@pytest.mark.parametrize("stack_bytes", [MEGABYTE // 4, 8 * MEGABYTE])
def test_a_thread_that_cannot_start_is_an_error(stack_bytes):
    run_apart(start_too_many_threads, 1000, stack_bytes, [12 * MEGABYTE])


def test_the_last_thread_to_start_has_room_for_its_storage():
    # Page by page over two stacks, so that some limits fall just after one.
    run_apart(start_too_many_threads, 16, MEGABYTE // 2, range(6 * MEGABYTE, 7 * MEGABYTE, 4096))


def fit_under_a_limit():
    model, data = make("SVC", n_threads=1, cache_size=4000), training("SVC", 3000, n_features=50)
    with headroom(100 * MEGABYTE):
        assert _memory.memory_budget() < 110 * MEGABYTE
        assert model.fit(*data).fit_status_ == 0
        with pytest.raises(MemoryError, match=r"Gram matrix would take 8\d\d\.\d MB"):
            RBF()(points("", 10_000))


def test_the_budget_and_so_the_cache_keep_within_the_limit():
    run_apart(fit_under_a_limit)

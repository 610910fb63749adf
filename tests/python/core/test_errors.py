"""Malformed arguments are refused, and exceptions from Python code come back out."""

import gc
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gramian._runtime import _core
from tests.python.core.programmes import classification, gram_of, matrix_of, points_of, waves

X, Y = waves(600)
K = matrix_of(X, "rbf", 4)
EYE = _core.stored_gram(np.eye(2))
OBLONG = _core.stored_gram(np.ones((2, 3)))


class PlantedError(Exception):
    pass


@pytest.mark.parametrize("threads", [1, 3])
def test_an_exception_from_any_call_of_a_callback_is_raised(threads):
    callers = []
    failing_call = None

    def block(rows, columns):
        callers.append(threading.get_ident())
        if len(callers) == failing_call:
            raise PlantedError
        return K[np.ix_(rows, columns)]

    gram, programme = _core.callback_gram(block, *K.shape), classification(Y)
    before = programme.solve(gram, threads=threads)
    assert set(callers) == {threading.get_ident()}
    for failing_call in range(1, len(callers) + 1):
        callers.clear()
        with pytest.raises(PlantedError):
            programme.solve(gram, threads=threads)
        assert len(callers) == failing_call
    failing_call = None
    assert_array_equal(programme.solve(gram, threads=threads).coefficients, before.coefficients)


@pytest.mark.parametrize("error", [PlantedError, KeyboardInterrupt])
@pytest.mark.parametrize("threads", [1, 3])
def test_an_exception_from_the_observer_cancels_pairs_on_every_thread(threads, error):
    reports = []

    def observer(share, _gap):
        reports.append((share, threading.get_ident()))
        raise error

    # Unscaled noise under a linear kernel would keep pair updates busy until max_time.
    noise = np.random.default_rng(0).normal(scale=1e3, size=(900, 10))
    with pytest.raises(error):
        _core.solve_pairs(
            gram_of(noise, "linear"),
            labels=np.arange(900) % 3,
            n_classes=3,
            upper=np.full(900, 1e3),
            settings=_core.Settings(max_time=20, newton="off", pivoting="off"),
            threads=threads,
            progress=observer,
        )
    [(share, thread)] = reports
    assert 0 <= share <= 1
    assert thread == threading.get_ident()


def test_an_exception_from_the_observer_cancels_a_single_solve():
    def slow_block(rows, columns):
        time.sleep(0.06)
        return K[np.ix_(rows, columns)]

    def observer(_share, _gap):
        raise PlantedError

    with pytest.raises(PlantedError):
        classification(Y).solve(_core.callback_gram(slow_block, *K.shape), progress=observer)


def test_a_gram_matrix_keeps_its_arrays_alive():
    gram = _core.sum_gram(gram_of(X.copy(), "rbf", 4), _core.constant_gram(0, *K.shape))
    stored = _core.stored_gram(K.copy())
    gc.collect()
    _reusing_freed_memory = [np.full_like(array, np.nan) for array in (X, K) * 4]
    programme = classification(Y)
    programme.check_optimal(programme.solve(gram), K)
    assert_array_equal(_core.matrix(stored, threads=1), K)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"low": [0]}, "one entry per variable"),
        ({"high": [1, 1, 1]}, "one entry per variable"),
        ({"start": [0]}, "one entry per variable"),
        ({"point": [0]}, "one entry per variable"),
        ({"group": [0]}, "one entry per variable"),
        ({"sums": [0, 0, 0]}, "at most two sums"),
        ({"sums": [np.nan]}, "finite"),
        ({"sums": []}, "out of range"),
        ({"point": [0, 2]}, "out of range"),
        ({"point": [-1, 0]}, "out of range"),
        ({"group": [0, 1]}, "out of range"),
        ({"group": [0, -1]}, "out of range"),
        ({"linear": [0, np.inf]}, "finite"),
        ({"start": [0, np.nan]}, "finite"),
        ({"low": [0, 2]}, "low <= high"),
        ({"high": [1, np.nan]}, "low <= high"),
        ({"low": [0, np.inf], "high": [1, np.inf]}, "low <= high"),
        ({"gram": OBLONG}, "square"),
        ({"threads": 0}, "threads"),
    ],
)
def test_malformed_programmes(change, message):
    arguments = {"gram": EYE, "linear": [0, 0], "low": [0, 0], "high": [1, 1], "sums": [1]}
    with pytest.raises(ValueError, match=message):
        _core.solve(**arguments | {"settings": _core.Settings(), "threads": 1} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_classes": 1}, "two or more classes"),
        ({"labels": [0]}, "for each row"),
        ({"upper": [1]}, "for each row"),
        ({"start": [0, 0]}, "for each row"),
        ({"labels": [0, 2]}, "out of range"),
        ({"labels": [-1, 1]}, "out of range"),
        ({"upper": [1, -1]}, "out of range"),
        ({"upper": [1, np.nan]}, "out of range"),
        ({"start": [[0, np.inf]]}, "out of range"),
        ({"nu": 0.5, "upper": [1, np.inf]}, "out of range"),
        ({"nu": 0.9, "upper": [1, 3]}, "infeasible"),
        ({"gram": OBLONG}, "square"),
    ],
)
def test_malformed_classifications(change, message):
    arguments = {"gram": EYE, "labels": [0, 1], "n_classes": 2, "upper": [1, 1]}
    with pytest.raises(ValueError, match=message):
        _core.solve_pairs(**arguments | {"settings": _core.Settings(), "threads": 1} | change)


@pytest.mark.parametrize(
    ("indices", "indptr"),
    [
        ([0, 3], [0, 2]),
        ([-1, 0], [0, 2]),
        ([1, 0], [0, 2]),
        ([1, 1], [0, 2]),
        ([0, 2**32 + 1], [0, 2]),
        ([0], [0, 2]),
        ([0, 1, 2], [0, 3]),
        ([0, 1], [0, 2, 1]),
        ([0, 1], [-1, 2]),
        ([0, 1], []),
    ],
)
def test_malformed_sparse_matrices(indices, indptr):
    with pytest.raises(ValueError, match="malformed"):
        _core.Points.csr([1.0, 2.0], np.array(indices, dtype=np.int64), indptr, 3)


def kernel_gram(**options):
    return _core.KernelGram(points_of(X), "rbf", scale=[1], threads=1, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: _core.Settings(tol=0), "tol"),
        (lambda: _core.Settings(tol=np.nan), "tol"),
        (lambda: _core.Settings(cache_bytes=-1), "cache_bytes"),
        (lambda: _core.Settings(cache="yes"), "auto, on or off"),
        (lambda: _core.Points.dense(np.zeros(3)), "two dimensions"),
        (lambda: _core.Points.csr([], np.zeros(0, int), [0], 2**31), "columns"),
        (lambda: _core.stored_gram(np.zeros(3)), "two dimensions"),
        (lambda: _core.constant_gram(1, -1, 1), "negative"),
        (lambda: _core.callback_gram(np.outer, 1, -1), "negative"),
        (lambda: _core.sum_gram(EYE, OBLONG), "one shape"),
        (lambda: _core.product_gram(EYE, OBLONG), "one shape"),
        (lambda: gram_of(X, "gaussian"), "no kernel family"),
        (lambda: gram_of(X, "rbf", [1, 1, 1]), "one per feature"),
        (lambda: gram_of(X, "rbf", -1), "length scale"),
        (lambda: gram_of(X, "rbf", np.inf), "length scale"),
        (lambda: kernel_gram(degree=-1), "degree"),
        (lambda: kernel_gram(alpha=0), "alpha"),
        (lambda: kernel_gram().against(points_of(np.ones((1, 3)))), "number of features"),
        (lambda: _core.diagonal(OBLONG, threads=1), "square"),
        (lambda: _core.combine(OBLONG, np.ones((1, 3)), threads=1), "one weight"),
        (lambda: _core.combine(OBLONG, np.ones(2), threads=1), "one weight"),
        (lambda: _core.pair_decisions(EYE, [[1, -1]], [1, 2], [0], threads=1), "disagree"),
        (lambda: _core.pair_decisions(EYE, [[1, -1]], [3, -1], [0], threads=1), "disagree"),
        (lambda: _core.pair_votes(EYE, [[1]], [1, 1], [0], threads=1), "disagree"),
        (lambda: _core.pair_votes(EYE, [[1, -1]], [1, 1], [0, 0], threads=1), "disagree"),
        (lambda: _core.matrix(_core.callback_gram(np.add, 2, 2), threads=1), "must return"),
        (lambda: _core.matrix(gram_of(1e60 * X, "polynomial"), threads=1), "overflow"),
        (lambda: classification(Y).solve(gram_of(1e60 * X, "polynomial")), "overflow"),
    ],
)
def test_other_malformed_calls(call, message):
    with pytest.raises(ValueError, match=message):
        call()

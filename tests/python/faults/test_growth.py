"""Fitting and predicting again and again takes no more memory, in Python or in the core."""

import ctypes
import gc
import sys

import numpy as np
import pytest

from tests.python.faults.catalogue import NAMES, answers, make, points, training


class HeapStatistics(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("allocated", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


def memory_in_use():
    """Return the bytes of the C heap, which NumPy and the core use, and Python's small blocks."""
    gc.collect()
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()  # which holds on to names
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapStatistics
    heap = mallinfo2()
    return heap.mapped + heap.allocated, sys.getallocatedblocks()


pytestmark = [
    pytest.mark.allocator,
    pytest.mark.skipif(
        sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "mallinfo2"),
        reason="only glibc, from 2.33 on, counts the bytes in use",
    ),
]


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    gc.freeze()
    yield
    gc.unfreeze()


def least_growth(job, repeats):
    """Return the growth over the best of four stretches. A cache fills up, but a leak goes on."""
    readings = np.zeros((5, 2), np.int64)
    for reading in readings:
        for _ in range(repeats):
            job()
        reading[:] = memory_in_use()
    return np.diff(readings, axis=0).min(axis=0)


@pytest.mark.parametrize(("name", "repeats"), [("SVC", 200), *((name, 3) for name in NAMES[1:])])
def test_fits_and_predictions(name, repeats):
    data, X = training(name, 20), points(name, 3)
    n_bytes, n_blocks = least_growth(lambda: answers(make(name, quick=True).fit(*data), X), repeats)
    assert n_bytes < 16 * repeats  # the least that malloc gives
    assert n_blocks < repeats


def test_refits_on_threads_and_failed_ones():
    model, data = make("SVC", warm_start=True, n_threads=3), training("SVC", 600, n_features=30)

    def job():
        model.set_params(kernel="rbf").fit(*data).predict(data[0])
        with pytest.raises(ZeroDivisionError):
            model.set_params(kernel=lambda _A, _B: 1 / 0).fit(*data)

    n_bytes, n_blocks = least_growth(job, 10)
    assert n_bytes < 16 * 10
    assert n_blocks < 10

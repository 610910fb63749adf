import gc
import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gramian._checks.points import as_points, row_chunks
from gramian._runtime import _core

VALUES = np.array([[1, 0, 2, 0], [0, 0, 0, 0], [3, 4, 0, 5]])
CHUNK_BYTES = 64_000_000


def read_back(points):
    """Return the coordinates that the core sees, as dot products with the axes."""
    gram = _core.KernelGram(points, "linear", scale=[1.0], threads=1)
    return _core.matrix(gram.against(_core.Points.dense(np.eye(4))), threads=1)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "u8", "f2", "f4", ">f4", ">f8", "g"])
def test_any_real_type(dtype):
    X = VALUES.astype(dtype)
    assert_array_equal(read_back(as_points(X)), X)


def test_integers_too_long_for_float32_keep_their_digits():
    X = VALUES.astype(np.int32) * (2**24 + 1)
    assert_array_equal(read_back(as_points(X)), X)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_unaligned_values(dtype):
    records = np.zeros(3, dtype=[("flag", "u1"), ("values", dtype, 4)])
    records["values"] = VALUES
    assert not records["values"].flags.aligned
    assert_array_equal(read_back(as_points(records["values"])), VALUES)


def test_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", VALUES.astype(np.float32))
    assert_array_equal(read_back(as_points(np.load(tmp_path / "X.npy", mmap_mode="r"))), VALUES)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_are_not_copied_whatever_their_strides(dtype):
    X = np.ones((1000, 400), dtype=dtype, order="F")[::-2, ::2]
    tracemalloc.start()
    try:
        as_points(X)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("container", [np.array, sparse.coo_array])
def test_points_keep_a_temporary_copy_alive(container):
    points = as_points(container(VALUES))
    gc.collect()
    _reuse_freed_memory = [np.full(size, 7.0) for size in range(1, 13) for _ in range(8)]
    assert_array_equal(read_back(points), VALUES)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csr_matrix])
def test_any_sparse_format(container, layout):
    assert_array_equal(read_back(as_points(container(VALUES).asformat(layout))), VALUES)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_read_only_csr_with_unsorted_and_duplicate_indices(index_type):
    data, indices, indptr = [2.0, 1, 5, 1, 3, 3], [2, 0, 3, 1, 0, 1], [0, 2, 2, 6]
    X = sparse.csr_array((data, np.array(indices, index_type), np.array(indptr, index_type)))
    for array in (X.data, X.indices, X.indptr):
        array.flags.writeable = False
    assert_array_equal(read_back(as_points(X)), VALUES)
    assert (X.data.tolist(), X.indices.tolist(), X.indptr.tolist()) == (data, indices, indptr)


def test_a_stale_claim_of_sorted_indices_is_ignored():
    X = sparse.csr_array(VALUES)
    assert X.has_canonical_format
    X.indices[:] = 3 - X.indices
    assert_array_equal(read_back(as_points(X)), VALUES[:, ::-1])


def chunk_sizes(X, extra_bytes_per_row=0):
    chunks = list(row_chunks(X, extra_bytes_per_row))
    assert (chunks[0].start, chunks[-1].stop) == (0, X.shape[0])
    assert all(a.stop == b.start for a, b in itertools.pairwise(chunks))
    return [chunk.stop - chunk.start for chunk in chunks]


def test_dense_chunks_are_sized_by_their_float64_copy():
    X = np.broadcast_to(np.uint8(1), (20_000, 1000))
    assert chunk_sizes(X) == [8000, 8000, 4000]
    assert chunk_sizes(X, extra_bytes_per_row=4800) == [5000] * 4


def test_sparse_chunks_are_sized_by_their_entries_and_not_their_width(monkeypatch):
    lengths = [1] * 100 + [100] * 3
    indices = np.concatenate([np.arange(length) for length in lengths])
    X = sparse.csr_array((np.ones(400), indices, np.cumsum([0, *lengths])), shape=(103, 10**9))
    assert chunk_sizes(X) == [103]
    monkeypatch.setattr("gramian._runtime.memory.CHUNK_BYTES", 1000)
    assert chunk_sizes(X) == [50, 50, 1, 1, 1]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_row_larger_than_a_chunk_is_a_chunk(container):
    assert chunk_sizes(container(VALUES), extra_bytes_per_row=100 * CHUNK_BYTES) == [1, 1, 1]

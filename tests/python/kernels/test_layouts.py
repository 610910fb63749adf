"""A kernel's values depend on the points, and not on how they are stored."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gramian.kernels import RBF, Linear, Periodic
from tests.python.kernels.formulas import KERNELS, assert_close, formula, points

every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)


def snapshot(*inputs):
    # A DataFrame's pickle holds caches that merely reading it fills.
    return [x.to_dict() if isinstance(x, pd.DataFrame) else pickle.dumps(x) for x in inputs]


def assert_evaluates(kernel, X, Y, values_of_X, values_of_Y):
    """Check all three ways to evaluate a kernel, and that they leave the input as it was."""
    v = points(len(values_of_Y), 2)
    before = snapshot(X, Y, v)
    square, cross = formula(kernel, values_of_X), formula(kernel, values_of_X, values_of_Y)
    gram = kernel(X)
    assert_close(gram, square)
    assert_array_equal(kernel.diag(X), gram.diagonal())
    assert_close(kernel(X, Y), cross)
    assert_close(kernel.matvec(X, Y, v), cross @ v)
    assert snapshot(X, Y, v) == before


@every_kernel
@pytest.mark.parametrize(("n_features", "density"), [(5, 1.0), (5, 0.3), (200, 0.02), (4, 0.0)])
@pytest.mark.parametrize("store_X", [np.array, sparse.csr_array])
@pytest.mark.parametrize("store_Y", [np.array, sparse.csr_matrix])
def test_dense_sparse_and_mixed(kernel, n_features, density, store_X, store_Y):
    X, Y = points(45, n_features, density=density), points(31, n_features, density=density)
    assert_evaluates(kernel, store_X(X), store_Y(Y), X, Y)


@every_kernel
@pytest.mark.parametrize(("density_of_X", "density_of_Y"), [(0.01, 1.0), (1.0, 0.01)])
def test_mostly_zero_points_against_full_ones(kernel, density_of_X, density_of_Y):
    X, Y = points(45, 150, density=density_of_X) / 8, points(31, 150, density=density_of_Y) / 8
    assert_evaluates(kernel, X, Y, X, Y)


@every_kernel
def test_very_wide_sparse_points(kernel):
    X, Y = points(45, 60, density=0.1), points(31, 60, density=0.1)
    X[:, :10] = Y[:, -10:] = 0  # Each has columns that the other lacks.

    def widen(values):
        rows = sparse.csr_array(values)
        return sparse.csr_array(
            (rows.data, rows.indices * 30_000, rows.indptr), shape=(len(values), 2_000_000)
        )

    assert_evaluates(kernel, widen(X), widen(Y), X, Y)


def untidy_csr(X):
    """Store each entry as two halves, in descending order of column, read-only, as int64."""
    n_rows, n_features = X.shape
    indices = np.tile(np.arange(n_features, dtype=np.int64)[::-1], 2 * n_rows)
    indptr = 2 * n_features * np.arange(n_rows + 1, dtype=np.int64)
    rows = sparse.csr_array((np.tile(X[:, ::-1] / 2, 2).ravel(), indices, indptr), shape=X.shape)
    for array in (rows.data, rows.indices, rows.indptr):
        array.flags.writeable = False
    return rows


STORES = {
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "long double": lambda X: X.astype(np.longdouble),
    "int8": lambda X: X.astype(np.int8),
    "int64": lambda X: X.astype(np.int64),
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: X.astype(object),
    "lists": lambda X: X.tolist(),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed float32": lambda X: X[::-1, ::-1].astype(np.float32)[::-1, ::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "DataFrame": pd.DataFrame,
    "nullable DataFrame": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: object}),
    "CSC of int8": lambda X: sparse.csc_array(X.astype(np.int8)),
    "COO of float32": lambda X: sparse.coo_matrix(X.astype(np.float32)),
    "untidy CSR": untidy_csr,
}


@every_kernel
@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
def test_types_orders_and_strides(kernel, store):
    X, Y = points(19).round(), points(13).round()  # Exact in every type.
    assert_evaluates(kernel, store(X), store(Y), X, Y)


@every_kernel
def test_float32_points_are_evaluated_in_float64(kernel):
    X, Y = points(19).astype(np.float32), points(13)
    assert_evaluates(kernel, X, Y, X, Y)


@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
def test_active_dims_of_any_store(store):
    kernel = Periodic(period=3, active_dims=[4, 0]) + RBF([1, 2], active_dims=[1, 2])
    X, Y = points(19).round(), points(13).round()
    assert_evaluates(kernel, store(X), store(Y), X, Y)


@every_kernel
def test_a_repeated_row_with_a_stride_of_zero(kernel):
    X, Y = np.broadcast_to(points(1), (9, 5)), points(13)
    assert_evaluates(kernel, X, Y, X, Y)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame])
def test_booleans_count_as_zero_and_one(container):
    X = container(np.array([[True, True, False], [False, True, False]]))
    assert_array_equal(Linear()(X), [[2, 1], [1, 1]])

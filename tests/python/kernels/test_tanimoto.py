"""The Tanimoto kernel against its formula, alone and in every model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from gramian import SVC, GaussianProcessRegressor, KernelPCA
from gramian.gp._vecchia.neighbours import Metric, Neighbours
from gramian.io import write_libsvm_model
from gramian.kernels import RBF, Tanimoto
from gramian.rl import KernelQIteration
from tests.python.kernels import everywhere
from tests.python.kernels.formulas import as_dense, assert_close, formula

RANDOM = np.random.default_rng(0)
EFFECTS = RANDOM.normal(size=12) / 3


def counts(n_rows, seed):
    return np.random.default_rng(seed).poisson(0.7, (n_rows, 12)).astype(np.float64)


def tanimoto(X, Y):
    X, Y = as_dense(X), as_dense(Y)
    unions = np.sum(X**2, axis=1)[:, np.newaxis] + np.sum(Y**2, axis=1) - X @ Y.T
    return np.divide(X @ Y.T, unions, out=np.ones_like(unions), where=unions > 0)


X, QUERIES = counts(60, 1), counts(9, 2)
Y = X @ EFFECTS + RANDOM.normal(0, 0.1, len(X))
LAYOUTS = [np.asarray, sparse.csr_array]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("store_X", LAYOUTS)
@pytest.mark.parametrize("store_Y", LAYOUTS)
def test_it_equals_its_formula(store_X, store_Y, dtype):
    rows = (40 * np.vstack([X, 0 * X[:2]])).astype(dtype)  # whose squares overflow a byte
    expected = tanimoto(rows, rows[::-1])
    assert_close(Tanimoto()(store_X(rows), store_Y(rows[::-1])), expected)
    assert_close(Tanimoto().matvec(store_X(rows), store_Y(rows[::-1]), np.eye(62)), expected)
    assert_array_equal(Tanimoto().diag(store_X(rows)), np.ones(62))


def test_on_bits_it_is_jaccards_index():
    bits = np.random.default_rng(0).random((50, 2048)) < 0.03
    assert_close(Tanimoto()(sparse.csr_array(bits)), 1 - cdist(bits, bits, "jaccard"))


def test_it_is_positive_semi_definite_on_signed_numbers():
    assert np.linalg.eigvalsh(Tanimoto()(counts(300, 3)[:, :3] - 1.3)).min() > -1e-12


def test_it_combines_with_a_kernel_on_other_columns():
    other = RBF(2.0, active_dims=[10, 11])
    kernel = 3 * Tanimoto(active_dims=range(10)) * other + Tanimoto()
    expected = 3 * tanimoto(X[:, :10], X[:, :10]) * formula(other, X) + tanimoto(X, X)
    assert_close(kernel(X), expected)


@pytest.mark.parametrize("store", LAYOUTS)
@pytest.mark.parametrize("kind", everywhere.MACHINES)
def test_support_vector_machines(kind, store, tmp_path):
    model = everywhere.check_machine(kind, Tanimoto(), tanimoto, store(X), Y, store(QUERIES))
    everywhere.check_storing(model, store(QUERIES), tmp_path / "model")


@pytest.mark.parametrize("store", LAYOUTS)
def test_kernel_ridge(store, tmp_path):
    model = everywhere.check_ridge(Tanimoto(), tanimoto, store(X), Y, store(QUERIES))
    everywhere.check_storing(model, store(QUERIES), tmp_path / "model")


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_regression(method, tmp_path):
    model = everywhere.check_regression(
        method, 2 * Tanimoto(), lambda A, B: 2 * tanimoto(A, B), X, Y, QUERIES, step=1e-5
    )
    everywhere.check_storing(model, QUERIES, tmp_path / "model")


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_learning(method):
    kernel = Tanimoto(active_dims=range(10)) * RBF(active_dims=[10, 11])
    model = everywhere.regressor(kernel, method, len(X)).fit(X, Y)
    everywhere.check_gradient_of_the_evidence(model)
    exact = everywhere.regressor(kernel, "exact", len(X)).fit(X, Y)
    assert_allclose(model.predict(QUERIES), exact.predict(QUERIES), atol=0.02)
    assert model.score(counts(100, 4), counts(100, 4) @ EFFECTS) > 0.7


@pytest.mark.parametrize("method", ["exact", "inducing"])
def test_classification(method, tmp_path):
    rows, queries = counts(150, 5), counts(100, 6)
    model = everywhere.check_classification(
        method, Tanimoto(), rows, rows @ EFFECTS, queries, queries @ EFFECTS
    )
    everywhere.check_storing(model, queries, tmp_path / "model")


def test_vecchias_distance_is_how_the_kernel_falls():
    rows = X * np.geomspace(1, 1000, len(X))[:, np.newaxis]
    near = rows * np.random.default_rng(0).normal(1, 1e-3, rows.shape)
    metric = Metric(Tanimoto(), rows)
    squares = np.sum((metric(rows) - metric(near)) ** 2, axis=1)
    ratios = squares / (1 - tanimoto(rows, near).diagonal())
    assert_allclose(ratios, ratios[0], rtol=1e-4)


def test_vecchias_nearest_is_the_most_similar_and_not_the_fewest_bits_away():
    query, small, large = np.arange(12) < 4, np.arange(12) < 1, np.arange(12) < 9
    rows = np.array([small, 0 * small, large], dtype=np.float64)
    assert Neighbours(Tanimoto(), rows, 1).around(1.0 * query[np.newaxis], 1, 1) == [[2]]
    assert Neighbours(Tanimoto(), rows, 1).around(np.zeros((1, 12)), 1, 1) == [[1]]


def test_what_cannot_use_it_says_so(tmp_path):
    with pytest.raises(ValueError, match=r"values are all positive.*got Tanimoto\(\)"):
        KernelQIteration(kernel=Tanimoto()).fit(X, Y > 0, Y, X)
    with pytest.raises(ValueError, match=r"the kernel Tanimoto\(\)"):
        write_libsvm_model(SVC(kernel=Tanimoto()).fit(X, Y > 0), tmp_path / "model")
    with pytest.raises(ValueError, match="fit_inverse_transform=True"):
        KernelPCA(2, kernel=Tanimoto()).fit(X).denoise(QUERIES)
    with pytest.raises(TypeError, match="dense"):
        GaussianProcessRegressor(Tanimoto()).fit(sparse.csr_array(X), Y)

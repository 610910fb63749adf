"""Every kernel equals its formula, at every size and with every kind of parameter."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.gaussian_process import kernels as theirs
from sklearn.metrics import pairwise

from gramian._runtime import _core
from gramian.kernels import (
    RBF,
    Constant,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
    Sigmoid,
)
from tests.python.kernels.formulas import KERNELS, STATIONARY, assert_close, formula, points

SCALES = [0.5, 1.0, 2.0, 4.0, 8.0]
containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


@pytest.mark.parametrize(
    ("kernel", "oracle"),
    [
        (Linear(), pairwise.linear_kernel),
        (Polynomial(4, 0.3, 2), lambda X, Y: pairwise.polynomial_kernel(X, Y, 4, 0.3, 2)),
        (Sigmoid(0.3), lambda X, Y: pairwise.sigmoid_kernel(X, Y, gamma=0.3)),
        (Laplacian(4), lambda X, Y: pairwise.laplacian_kernel(X, Y, gamma=0.25)),
        (RBF(), theirs.RBF()),
        (RBF(SCALES), theirs.RBF(SCALES)),
        (Matern(), theirs.Matern()),
        *[(Matern(SCALES, nu), theirs.Matern(SCALES, nu=nu)) for nu in (0.5, 1.5, 2.5)],
        (RationalQuadratic(2, 0.4), theirs.RationalQuadratic(2, 0.4)),
        (2 * RBF(3) * Linear() + Constant(4), 2 * theirs.RBF(3) * theirs.DotProduct(0) + 4),
    ],
)
def test_against_scikit_learn(kernel, oracle):
    X, Y = points(40), points(23)
    assert_close(kernel(X, Y), oracle(X, Y))


def test_periodic_on_one_feature_is_scikit_learns():
    X = 10 * points(40, 1)
    assert_close(Periodic(0.8, period=2.5)(X), theirs.ExpSineSquared(0.8, 2.5)(X))


def test_periodic_is_positive_semi_definite_on_a_grid_in_the_plane():
    grid = np.indices((4, 4)).reshape(2, -1).T
    assert np.linalg.eigvalsh(Periodic(period=2.7)(grid)).min() > -1e-13


@containers
@pytest.mark.parametrize("kernel", [RBF(1.7), Laplacian(4.0), Polynomial(2)], ids=repr)
def test_every_size_around_the_tile_edges(kernel, container):
    X, Y, v = points(130, density=0.6), points(130, density=0.6, seed=1), points(130, 1)[:, 0]
    expected = formula(kernel, X, Y)
    for n in range(1, 131):
        for m in (n, 131 - n):
            block, rows, columns = expected[:n, :m], container(X[:n]), container(Y[:m])
            assert_close(kernel(rows, columns), block)
            assert_close(kernel.matvec(rows, columns, np.abs(v[:m])), block @ np.abs(v[:m]))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_any_number_of_features(kernel):
    for n_features in [1, 2, 3, 4, 7, 8, 9, 16, 17, 33, 255, 256, 257, 600]:
        X = points(29, n_features) / np.sqrt(n_features)
        assert_close(kernel(X, X[:11] / 2), formula(kernel, X, X[:11] / 2))


@pytest.mark.parametrize("kernel", [RBF(1.7), Matern(2.0), Linear() + Laplacian()], ids=repr)
@pytest.mark.parametrize("n_rows", [512, 513, 1100])
def test_many_tiles(kernel, n_rows):
    X, v = points(n_rows, 3), points(n_rows, 2)
    expected = formula(kernel, X)
    assert_close(kernel(X), expected)
    assert_close(kernel.matvec(X, None, v), expected @ v)


@containers
@pytest.mark.parametrize("kernel", STATIONARY, ids=repr)
@pytest.mark.parametrize("length_scale", [None, SCALES, [np.inf, 1, 2, np.inf, 3], np.inf])
def test_length_scales(kernel, length_scale, container):
    kernel = kernel._replace(length_scale=length_scale)
    X, Y = points(30, density=0.6), points(17, density=0.6)
    assert_close(kernel(container(X), container(Y)), formula(kernel, X, Y))


@containers
@pytest.mark.parametrize(
    "kernel",
    [
        Periodic(SCALES, period=[1, 2, 3, 0.4, 50]),
        Polynomial(0),
        Polynomial(1, coef0=0),
        Polynomial(7, gamma=0.5, coef0=-1),
        Polynomial(2, gamma=0),
        Sigmoid(gamma=1e-9, coef0=0),
        Sigmoid(gamma=1e3),
        RationalQuadratic(alpha=1e-3),
        RationalQuadratic(alpha=1e9),
        RBF([1, 3], active_dims=[4, 1]),
        Periodic([1, 2], [3, 4], active_dims=[3, 0]) * Linear(active_dims=[2]),
        Constant(2) * Constant(3),
        1e-200 * RBF(),
        1e200 * RBF(),
        2 * (3 * RBF() + Constant(4) + Laplacian() * 5) * 6,
    ],
    ids=repr,
)
def test_special_parameters(kernel, container):
    X, Y, v = points(30, density=0.6), points(17, density=0.6), np.abs(points(17, 1))
    assert_close(kernel(container(X), container(Y)), formula(kernel, X, Y))
    assert_close(kernel.matvec(container(X), container(Y), v), formula(kernel, X, Y) @ v)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("shape", [(17,), (17, 1), (17, 2), (17, 9)])
def test_matvec_keeps_the_shape_of_v_across_chunks(kernel, shape, monkeypatch):
    monkeypatch.setattr("gramian._runtime.memory.CHUNK_BYTES", 1000)
    X, Y, v = points(50), points(17), np.random.default_rng(0).normal(size=shape)
    assert_close(kernel.matvec(X, Y, v), formula(kernel, X, Y) @ v)


@pytest.mark.parametrize("kernel", [2 * RBF(), RBF() * 2, Constant(2) * 3 * (RBF() * 4)], ids=repr)
def test_a_scaled_kernel_is_no_product_to_the_core(kernel):
    assert isinstance(kernel._bind(points(3), 1)(None), _core.KernelGram)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_the_thread_count_changes_no_bit(kernel, monkeypatch):
    X, v = points(700), points(700, 2)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr("gramian.kernels._base.thread_count", lambda n=threads: n)
        results.append(np.hstack([kernel(X), kernel.matvec(X, None, v)]))
    assert_array_equal(*results)

"""Inputs on which the expansion ‖x‖² + ‖y‖² - 2x·y, or float64's range, runs out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian.kernels import RBF, Linear, Matern, Periodic, Polynomial
from tests.python.kernels.formulas import STATIONARY, assert_close, formula, points

stationary = pytest.mark.parametrize("kernel", STATIONARY, ids=repr)
radial = pytest.mark.parametrize(
    "kernel", [kernel for kernel in STATIONARY if not isinstance(kernel, Periodic)], ids=repr
)
containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
widths = pytest.mark.parametrize("n_features", [1, 3, 40])


def assert_exact(kernel, X, Y, container):
    v = np.abs(points(len(Y), 1))
    assert_close(kernel(container(X)), formula(kernel, X))
    assert_close(kernel(container(X), container(Y)), formula(kernel, X, Y))
    assert_close(kernel.matvec(container(X), container(Y), v), formula(kernel, X, Y) @ v)


@stationary
@containers
@widths
@pytest.mark.parametrize("offset", [1e3, 1e9, 1e13])
def test_points_far_from_the_origin(kernel, container, n_features, offset):
    X, Y = (points(n, n_features) / np.sqrt(n_features) + offset for n in (40, 21))
    assert_exact(kernel, X, Y, container)


@stationary
def test_two_timestamps(kernel):
    kernel = kernel._replace(length_scale=70)
    assert_close(kernel([[1e13], [1e13 + 100]]), formula(kernel, [[0], [100]]))


@radial
@containers
@widths
@pytest.mark.parametrize("gap", [1e2, 1e4, 1e9])
def test_two_distant_clusters_that_no_centre_serves(kernel, container, n_features, gap):
    X, Y = (points(n, n_features) / np.sqrt(n_features) for n in (40, 21))
    X[::2] += gap
    Y[::2] += gap
    assert_exact(kernel, X, Y, container)


@radial
@containers
@widths
@pytest.mark.parametrize("length_scale", [1e-2, 1e-5, 1e-9])
def test_narrow_kernels(kernel, container, n_features, length_scale):
    X = points(40, n_features)
    Y = X + length_scale * points(40, n_features, seed=1) / np.sqrt(n_features)
    assert_exact(kernel._replace(length_scale=length_scale), X, Y, container)


@containers
@widths
@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
@pytest.mark.parametrize("distance", [0, 1e-12, 1e-8, 1e-5, 1e-3])
def test_matern_on_near_identical_points(container, n_features, nu, distance):
    X = points(40, n_features)
    assert_exact(Matern(nu=nu), X, X + distance * points(40, n_features, seed=1), container)


@stationary
@containers
def test_a_stationary_diagonal_is_exactly_the_amplitude(kernel, container):
    for spread in (1, 100):
        assert_array_equal((3 * kernel).diag(container(spread * points(40))), 3.0)


def test_periodic_keeps_the_phase_of_nanosecond_timestamps():
    day, start = 86_400 * 10**9, 20_000 * 86_400 * 10**9
    X = np.array([[start], [start + day // 2], [start + 365 * day]])
    assert_allclose(Periodic(period=day)(X)[0], [1, np.exp(-2), 1], rtol=1e-14)


@containers
@pytest.mark.parametrize("kernel", [RBF(), Matern(nu=2.5)], ids=repr)
@pytest.mark.parametrize("spread", [1e4, 1e100])
def test_distant_points_are_unrelated(kernel, container, spread):
    assert_allclose(kernel(container(spread * points(20))), np.eye(20), rtol=0, atol=1e-300)


@containers
@pytest.mark.parametrize(
    ("kernel", "size"),
    [
        (Polynomial(30), 1e6),
        (Linear(), 1e160),
        (Linear() * Linear(), 1e100),
        (1e308 * RBF(1e9) + 1e308 * RBF(1e9), 1),
        (1e200 * RBF() * 1e200, 1),
    ],
    ids=repr,
)
def test_overflow_is_an_error(kernel, size, container):
    X = container(size * points(10))
    for evaluate in (kernel, kernel.diag, lambda X: kernel.matvec(X, None, np.ones(10))):
        with pytest.raises(ValueError, match="overflow"):
            evaluate(X)

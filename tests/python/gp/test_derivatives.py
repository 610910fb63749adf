"""Analytic derivatives of every kernel, against central differences of its NumPy formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
)
from gramian.kernels._theta import get_theta, with_theta
from tests.python.kernels import formulas
from tests.python.kernels.formulas import STATIONARY, formula, points

LENGTHS = [0.8, 1.3, 2.0, 3.1, 1.1]
KERNELS = [
    *formulas.KERNELS,
    *(kernel._replace(length_scale=LENGTHS) for kernel in STATIONARY),
    *(kernel._replace(length_scale=[1.2, 2.5], active_dims=[3, 1]) for kernel in STATIONARY),
    Periodic(2.0, period=LENGTHS),
    Periodic([1.0, 2.0], period=[3.0, 1.5], active_dims=[4, 0]),
    RBF(),
    RBF([1.0, np.inf, 2.0, np.inf, 3.0]),
    RationalQuadratic(LENGTHS, alpha=2.0, fixed="length_scale"),
    Polynomial(2, gamma=0.3, coef0=0.0, active_dims=[2]),
    Polynomial(0),
    Constant(2.0) * Constant(3.0),
    Constant(2.0, fixed="value") * RBF(2.0) * 3 * Matern(3.0) * Linear(active_dims=[1, 2]),
    (RBF(2.0) + Constant(0.5)) * (2 * Linear() + 3 * (Laplacian(5.0) + Constant(0.1))),
    RBF(2.0) * RBF(2.0),
]
STEP = 1e-6


def symmetric(n):
    W = np.random.default_rng(n).normal(size=(n, n))
    return W + W.T


def by_theta(kernel, X, W, threads=1):
    return kernel._contract(X, _core.stored_gram(W), threads).by_theta


def differences(function, n_directions):
    return np.array([function(e) - function(-e) for e in STEP * np.eye(n_directions)]) / (2 * STEP)


def assert_near(actual, expected, tolerance=1e-7):
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=1))


def assert_gradient_by_theta(kernel, X):
    W, theta = symmetric(len(X)), get_theta(kernel)
    expected = differences(
        lambda step: np.sum(W * formula(with_theta(kernel, theta + step), X)), len(theta)
    )
    assert_near(by_theta(kernel, X, W), expected)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_gradient_by_theta(kernel):
    assert_gradient_by_theta(kernel, points(37))


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_gradient_by_the_queries(kernel):
    X, Y, W = points(37), points(11), points(37, 11)
    expected = differences(lambda step: np.sum(W * formula(kernel, X, Y + step), axis=0), 5)
    assert_near(kernel._query_gradient(X, Y, _core.stored_gram(W), 1), expected.T)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_gradient_of_the_diagonal(kernel):
    Y = points(11)
    expected = differences(lambda step: formula(kernel, Y + step).diagonal(), 5)
    assert_near(kernel._diagonal_gradient(Y), expected.T)


@pytest.mark.parametrize(("n_rows", "n_features"), [(1, 1), (2, 1), (193, 2), (513, 1), (40, 70)])
def test_any_shape(n_rows, n_features):
    kernel = 2 * Matern(np.full(n_features, np.sqrt(n_features)), nu=2.5)
    assert_gradient_by_theta(kernel, points(n_rows, n_features))


@pytest.mark.parametrize("apart", [0, 1e-8])
@pytest.mark.parametrize("kernel", STATIONARY, ids=str)
def test_points_that_coincide_or_nearly(kernel, apart):
    X = points(15)
    assert_gradient_by_theta(kernel._replace(length_scale=LENGTHS), np.vstack([X, X + apart]))


@pytest.mark.parametrize("apart", [0, 1e-8])
@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_matern_has_its_analytic_limit_near_distance_zero(nu, apart):
    X, W = np.array([[0.0], [3.0]]), _core.stored_gram(np.array([[1.0], [0.0]]))
    slope = {0.5: -np.sign(apart), 1.5: -3 * apart, 2.5: -5 / 3 * apart}[nu]
    actual = Matern(1.0, nu=nu)._query_gradient(X, np.array([[apart]]), W, 1)
    assert_allclose(actual, [[slope]], rtol=1e-6, atol=1e-15)


@pytest.mark.parametrize("offset", [1e9, 1e13])
@pytest.mark.parametrize("kernel", STATIONARY, ids=str)
def test_timestamps_keep_their_digits(kernel, offset):
    X, Y = ((64 * points(n)).round() / 64 for n in (37, 11))  # exact after the shift
    W, V = symmetric(37), _core.stored_gram(points(37, 11))
    kernel = kernel._replace(length_scale=LENGTHS)
    assert_near(by_theta(kernel, X + offset, W), by_theta(kernel, X, W), 1e-11)
    moved = kernel._query_gradient(X + offset, Y + offset, V, 1)
    assert_near(moved, kernel._query_gradient(X, Y, V, 1), 1e-11)


def test_column_major_points_give_the_same_gradients():
    kernel = 2 * RBF(LENGTHS) * Periodic(period=7.0) + Polynomial(2, gamma=0.1)
    X, W = (2 * points(37, density=0.5)).round(), symmetric(37)
    assert_near(by_theta(kernel, np.asfortranarray(X), W), by_theta(kernel, X, W), 1e-12)
    V = _core.stored_gram(W)
    given = kernel._query_gradient(np.asfortranarray(X), np.asfortranarray(X), V, 1)
    assert_near(given, kernel._query_gradient(X, X, V, 1), 1e-12)


def test_the_gradient_is_the_same_for_any_number_of_threads():
    kernel, X, W = 2 * Matern(LENGTHS) * RBF(3.0), points(700), symmetric(700)
    assert_array_equal(by_theta(kernel, X, W, 3), by_theta(kernel, X, W, 1))

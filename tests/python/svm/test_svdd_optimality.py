"""SVDD finds the right ball, and OneClassSVM the same boundary where the two coincide."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm

from gramian import SVDD, OneClassSVM
from gramian.kernels import Laplacian, Linear, Matern, Periodic, Polynomial, RationalQuadratic
from tests.oracles import blobs, coefficients_by_row, gap_of, kernel_matrix, svdd_by_slsqp

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1},
    {"kernel": "rbf", "gamma": 0.2},
]
KNOWN_BALLS = {
    "two points": ([[1, 1], [7, 9]], [4, 5], 5),
    "an obtuse triangle": ([[0, 0], [10, 0], [4, 1]], [5, 0], 5),
    "an acute triangle": ([[-3, 0], [3, 0], [0, 9], [0, 1]], [0, 4], 5),
    "a cube": (list(itertools.product([2, 4], repeat=3)), [3, 3, 3], np.sqrt(3)),
    "a simplex": (np.eye(10), np.full(10, 0.1), np.sqrt(0.9)),
    "one point thrice": ([[2, 3]] * 3, [2, 3], 0),
}


def squared_distances(K, alpha):
    return np.diag(K) - 2 * K @ alpha + alpha @ K @ alpha


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("C", [1, 50, 1e300, np.inf])
@pytest.mark.parametrize("name", KNOWN_BALLS)
def test_a_large_C_gives_the_smallest_enclosing_ball(name, C, convert):
    points, centre, radius = KNOWN_BALLS[name]
    model = SVDD(C=C, kernel="linear", tol=1e-10).fit(convert(np.array(points, float)))
    assert_allclose(model.center_, centre, atol=1e-8)
    assert model.radius_ == pytest.approx(radius, abs=1e-7)
    assert model.offset_ == pytest.approx(-(radius**2), abs=1e-8)


def test_the_linear_ball_moves_with_the_points():
    X = np.round(1024 * blobs()[0]) / 1024
    near, far = (SVDD(kernel="linear", tol=1e-8).fit(X + shift) for shift in (0, 1e9))
    assert far.radius_ == pytest.approx(near.radius_)
    assert_allclose(far.center_ - 1e9, near.center_, atol=1e-6)
    assert_allclose(far.decision_function(X + 1e9), near.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("factor", [1e-3, 1e-12])
def test_the_linear_ball_shrinks_with_the_points(factor):
    X, _ = blobs()
    large, small = (SVDD(kernel="linear").fit(points) for points in (X, factor * X))
    assert small.radius_ / factor == pytest.approx(large.radius_, rel=1e-4)


@pytest.mark.parametrize("n_anomalies", [0, 6])
@pytest.mark.parametrize("C", [0.07, 0.3, 2])
@pytest.mark.parametrize("params", KERNELS, ids=lambda params: params["kernel"])
def test_a_generic_solver_finds_the_same_ball(params, C, n_anomalies):
    X = blobs(30, 3)[0] + 0.5
    K, is_anomaly = kernel_matrix(X, X, **params), np.arange(30) < n_anomalies
    weights = np.random.default_rng(0).uniform(0.5, 2, 30)
    alpha, optimum = svdd_by_slsqp(K, -C * weights * is_anomaly, C * weights * ~is_anomaly)
    model = SVDD(C=C, tol=1e-10, **params).fit(X, sample_weight=weights, anomalies=is_anomaly)
    distances = squared_distances(K, alpha)
    assert model.dual_coef_.sum() == pytest.approx(1)
    assert_allclose(-model.score_samples(X), distances, atol=1e-5 * K.max())
    assert_allclose(model.dual_objective_ * 2 * C**2, [optimum], rtol=1e-9)

    # Only the right radius brings the primal down to the dual.
    excess = (-model.score_samples(X) - model.radius_**2) * np.where(is_anomaly, -1, 1)
    assert model.radius_**2 + C * weights @ np.maximum(excess, 0) == pytest.approx(optimum)


@pytest.mark.parametrize(
    "kernel",
    [
        Laplacian(9.0),
        Matern(4.0),
        RationalQuadratic(4.0),
        Periodic(9.0),
        3 * Polynomial(2) + Linear(),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_objects_functions_and_matrices_give_one_ball(kernel):
    X, _ = blobs(90)
    train, K = X[:60], kernel(X, X[:60])
    expected = SVDD(kernel=kernel, tol=1e-10).fit(train).decision_function(X)
    function = SVDD(kernel=lambda A, B: kernel(A, B), tol=1e-10).fit(train)  # noqa: PLW0108
    matrix = SVDD(kernel="precomputed", tol=1e-10).fit(K[:60])
    assert_allclose(function.decision_function(X), expected, atol=1e-6)
    assert_allclose(matrix.decision_function(K, diagonal=kernel.diag(X)), expected, atol=1e-6)


@pytest.mark.parametrize("nu", [0.013, 0.1, 0.77])
def test_with_rbf_it_is_libsvms_one_class_svm(nu):
    X, _ = blobs(400)
    params = {"nu": nu, "gamma": 0.05, "tol": 1e-7}
    ours, theirs = SVDD(**params).fit(X[:300]), svm.OneClassSVM(**params).fit(X[:300])
    expected = 2 / (nu * 300) * theirs.decision_function(X)
    assert_allclose(ours.radius_**2 + ours.score_samples(X), expected, atol=1e-6)


@pytest.mark.parametrize("nu", [1e-4, 0.2])
def test_tol_means_what_it_does_in_the_one_class_svm(nu):
    X, _ = blobs(300)
    ball, plane = (kind(nu=nu, gamma=0.05).fit(X) for kind in (SVDD, OneClassSVM))
    alpha, K = coefficients_by_row(plane), kernel_matrix(X, X, gamma=0.05)
    gap = gap_of(K @ alpha, alpha, 0, 1)
    assert gap <= 1e-3 * min(1, nu * 300)
    assert_allclose(plane.kkt_gap_, [gap], rtol=1e-6)
    assert_allclose(plane.dual_objective_, [-alpha @ K @ alpha / 2], rtol=1e-10)
    alpha = coefficients_by_row(ball) * nu * 300
    assert_allclose(ball.kkt_gap_, [gap_of(K @ alpha, alpha, 0, 1)], rtol=1e-6)
    assert ball.kkt_gap_ <= 1e-3 * min(1, nu * 300)


@pytest.mark.parametrize("nu", [1e-6, 1e-300])
def test_a_tiny_nu_encloses_every_point(nu):
    X, _ = blobs(2000)
    ball, plane = (kind(nu=nu, gamma=0.1).fit(X) for kind in (SVDD, OneClassSVM))
    exact = SVDD(C=1, gamma=0.1, tol=1e-10).fit(X)
    assert ball.radius_**2 == pytest.approx(exact.radius_**2, abs=2e-3)
    assert ball.decision_function(X).min() >= -2e-3
    assert plane.decision_function(X).min() >= -1e-3 * nu * 2000
    for model in (ball, plane):
        assert (model.predict(X) == 1).mean() > 0.98


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(nu=st.floats(0.001, 0.999), params=st.sampled_from(KERNELS), seed=st.integers(0, 1000))
def test_nu_lies_between_the_shares_of_outliers_and_support_vectors(nu, params, seed):
    X, _ = blobs(60, 2, seed=seed)
    weights = np.random.default_rng(seed).integers(4, size=60)
    model = SVDD(nu=nu, tol=1e-9, **params).fit(X, sample_weight=weights)
    outside = weights[model.decision_function(X) < -1e-8].sum()
    assert outside - 1e-9 <= nu * weights.sum() <= weights[model.support_].sum() + 1e-9


@pytest.mark.parametrize("params", [{"C": 1 / 49}, {"C": 1e-5}, {"C": 5e-324}, {"nu": 1}], ids=str)
def test_a_small_C_gives_the_mean_and_no_radius(params):
    X, _ = blobs(49)
    with pytest.warns(UserWarning, match="centre is the mean") as caught:
        model = SVDD(kernel="linear", **params).fit(X)
    assert caught[0].filename == __file__
    assert model.radius_ == 0
    assert (model.predict(X) == -1).all()
    assert model.predict([X.mean(axis=0)]) == 1
    assert_allclose(model.center_, X.mean(axis=0))
    assert_allclose(model.dual_coef_, np.full((1, 49), 1 / 49))


def test_the_one_class_svm_with_nu_of_one_puts_only_the_best_row_inside():
    X, _ = blobs()
    values = np.sort(OneClassSVM(nu=1).fit(X).decision_function(X))
    assert values[-2] < 0 < values[-1] < 1e-8


@pytest.mark.parametrize("params", [{"C": 1 / 2}, {"nu": 2 / 6}], ids=str)
def test_without_a_free_vector_the_squared_radius_is_the_midpoint(params):
    X = np.array([[0.0], [-1], [2], [-5], [1], [5]])
    model = SVDD(kernel="linear", tol=1e-10, warm_start=True, **params)
    for _ in range(2):
        assert_array_equal(model.fit(X).support_, [3, 5])
        assert model.radius_**2 == pytest.approx((2**2 + 5**2) / 2)


def test_known_anomalies_are_pushed_out_of_the_ball():
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 200)
    ring = np.c_[np.cos(angles), np.sin(angles)] * random.uniform(1, 2, (200, 1))
    X, is_anomaly = np.r_[ring, random.normal(scale=0.1, size=(10, 2))], np.arange(210) >= 200
    assert SVDD(gamma=0.3).fit(ring).predict([[0, 0]]) == 1
    model = SVDD(gamma=0.3, C=10, tol=1e-8).fit(X, anomalies=is_anomaly)
    assert model.predict([[0, 0]]) == -1
    assert model.decision_function(X[200:]).max() < 1e-7 > -model.decision_function(ring).min()
    assert_array_equal(model.dual_coef_[0] < 0, is_anomaly[model.support_])


@pytest.mark.parametrize("gamma", ["scale", "modified_mean"])
def test_anomalies_that_are_outside_already_change_nothing(gamma):
    X, _ = blobs(300, 2)
    plain = SVDD(gamma=gamma, tol=1e-10).fit(X)
    told = SVDD(gamma=gamma, tol=1e-10).fit(np.r_[X, X + 50], anomalies=np.arange(600) >= 300)
    assert_allclose(told.decision_function(X), plain.decision_function(X), atol=1e-8)


def test_a_kernel_that_gives_no_distances_is_refused():
    with pytest.raises(ValueError, match="not positive semi-definite"):
        SVDD(kernel="precomputed", C=0.5).fit(np.array([[0.0, 1, 1], [1, 0, 1], [1, 1, 0]]))

"""The solver on general programmes whose solutions are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from gramian._runtime import _core
from tests.python.core.programmes import (
    Programme,
    classification,
    gram_of,
    matrix_of,
    planted,
    waves,
)

INF = np.inf


def identity(size):
    return _core.stored_gram(np.eye(size))


@pytest.mark.parametrize(
    ("least_x2", "expected", "multiplier"), [(-INF, [0.5, 0.5], 0.5), (0.75, [0.25, 0.75], 0.25)]
)
def test_the_nearest_point_of_a_line(least_x2, expected, multiplier):
    programme = Programme(np.zeros(2), np.array([-INF, least_x2]), np.full(2, INF), (1.0,))
    solved = programme.solve(identity(2), tol=1e-12)
    assert solved.stop[0] == _core.Stop.CONVERGED
    assert_allclose(solved.coefficients, expected, rtol=1e-15)
    assert_allclose(solved.multipliers[0, 0], multiplier, rtol=1e-15)
    assert_allclose(solved.objective, np.dot(expected, expected) / 2, rtol=1e-15)


@pytest.mark.parametrize("size", [30, 700])
@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("start_scale", [0, 1, 100])
def test_a_planted_solution_is_found_from_any_start(size, n_groups, start_scale):
    programme, K, beta, multipliers = planted(size, n_groups, seed=size + n_groups)
    start = start_scale * np.random.default_rng(0).normal(size=size)
    solved = programme.solve(_core.stored_gram(K), start=start, tol=1e-9)
    programme.check_optimal(solved, K, tol=1e-9)
    assert_allclose(solved.coefficients, beta, rtol=0, atol=1e-8)
    assert_allclose(solved.multipliers[0, :n_groups], multipliers, rtol=0, atol=1e-8)


def test_a_start_at_the_solution_takes_no_update():
    programme, K, beta, _ = planted(50, 2, seed=0)
    solved = programme.solve(_core.stored_gram(K), start=beta, tol=1e-9)
    assert solved.iterations[0] == 0
    assert_array_equal(solved.coefficients, beta)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", ["rbf", "linear"])
def test_variables_that_share_points_agree_with_a_generic_solver(family, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(15, 3))
    point = random.permutation(np.tile(np.arange(12), 2))  # three points have no variable
    group = random.permutation(np.arange(24) % 2)
    low, high = -random.random(24), random.random(24)
    programme = Programme(random.normal(size=24), low, high, (0.7, -0.4), point, group)
    K = matrix_of(X, family)
    Q = K[np.ix_(point, point)]
    generic = optimize.minimize(
        lambda beta: beta @ (Q @ beta / 2 + programme.linear),
        np.zeros(24),
        jac=lambda beta: Q @ beta + programme.linear,
        bounds=optimize.Bounds(low, high),
        constraints=optimize.LinearConstraint(programme.groups(), programme.sums, programme.sums),
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    solved = programme.solve(gram_of(X, family), tol=1e-9)
    programme.check_optimal(solved, K, tol=1e-9)
    assert_allclose(solved.objective, generic.fun, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("low", "high", "sums"),
    [(0, 1, (2.5, 1)), (0, 1, (1, 2.001)), (0, INF, (-1e-6, 1)), (-INF, -1, (-2, 0))],
)
def test_sums_that_the_bounds_forbid_are_refused(low, high, sums):
    group = np.array([0, 1, 0, 1])
    programme = Programme(np.zeros(4), np.full(4, low), np.full(4, high), sums, group=group)
    with pytest.raises(ValueError, match="infeasible"):
        programme.solve(identity(4))


def test_a_sum_that_needs_every_bound_is_feasible_despite_rounding():
    programme = Programme(np.arange(10.0), np.zeros(10), np.full(10, 0.1), (1.0,))
    solved = programme.solve(identity(10))
    assert_array_equal(solved.coefficients, 0.1)
    assert_allclose(solved.multipliers[0, 0], 9.1, rtol=1e-15)  # the interval's one finite end


@pytest.mark.parametrize("float32_descent", [True, False])
@pytest.mark.parametrize(("small", "count", "large"), [(0.1, 3, 0.3), (0.1, 7, 0.7), (0.1, 10, 1)])
def test_a_variable_free_by_rounding_alone_leaves_the_multiplier_at_the_midpoint(
    small, count, large, float32_descent
):
    X = np.append(np.linspace(0.1, 0.3, count), -0.2)[:, np.newaxis]
    y = np.arange(count + 1) < count
    upper = np.where(y, small, large)
    programme = classification(y, upper)
    solved = programme.solve(gram_of(X, "linear"), float32_descent=float32_descent)
    beta = np.where(y, upper, -upper)
    gradient = X @ X.T @ beta + programme.linear
    assert_array_equal(solved.coefficients, beta)
    assert_allclose(solved.multipliers[0, 0], (gradient[y].max() + gradient[-1]) / 2, atol=1e-14)


@pytest.mark.parametrize("amplitude", [1e-200, 1e-40, 1e40])
def test_the_size_of_the_kernel_does_not_matter(amplitude):
    X, y = waves(400)
    programme = classification(y, C=1 / amplitude)
    solved = programme.solve(gram_of(X, "rbf", 3, amplitude=amplitude))
    programme.check_optimal(solved, amplitude * matrix_of(X, "rbf", 3))


def test_tiny_features_converge_with_the_linear_kernel():
    X, y = waves(400)
    X = (X - 0.5) * 1e-20
    programme = classification(y, C=1e40)
    programme.check_optimal(programme.solve(gram_of(X, "linear")), X @ X.T)


def test_a_programme_without_a_minimum_ends_without_claiming_one():
    programme = Programme(np.array([1.0, 0, -1]), np.full(3, -INF), np.full(3, INF))
    solved = programme.solve(_core.stored_gram(np.ones((3, 3))))
    assert solved.stop[0] != _core.Stop.CONVERGED
    assert solved.gap[0] >= 1

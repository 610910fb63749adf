"""What the solver reports is true in float64, whichever points the certificate recomputed."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian._runtime import _core
from tests.python.core.programmes import classification, gram_of, matrix_of, nu_regression, waves

ROWS = 2000


def uniform():
    return waves(ROWS)


def near_duplicates():
    """Rounding errors within a cluster are alike, and so add up instead of cancelling."""
    X, y = waves(40)
    random = np.random.default_rng(1)
    cluster = random.integers(len(X), size=ROWS)
    is_flipped = (cluster < 8) & (random.random(ROWS) < 0.4)
    return X[cluster] + random.normal(scale=1e-7, size=(ROWS, 2)), y[cluster] ^ is_flipped


def outliers():
    X, y = waves(ROWS)
    X[:12] = X[:12] / 4 + [9, -4]
    return X, y


def far_from_the_origin():
    X, y = waves(ROWS)
    return X + 1e6, y


CASES = [
    (uniform, "rbf", 4),
    (uniform, "laplacian", 2),
    (uniform, "matern12", 2),
    (uniform, "matern52", 4),
    (uniform, "rational_quadratic", 4),
    (uniform, "linear", 2),
    (uniform, "polynomial", 2),
    (near_duplicates, "rbf", 4),
    (near_duplicates, "matern12", 2),
    (near_duplicates, "linear", 2),
    (outliers, "rbf", 4),
    (outliers, "linear", 2),
    (far_from_the_origin, "rbf", 4),
]


@pytest.mark.parametrize(("data", "family", "scale"), CASES)
def test_the_fast_certificate_agrees_with_the_full_one_and_with_numpy(data, family, scale):
    X, y = data()
    programme, gram, K = classification(y), gram_of(X, family, scale), matrix_of(X, family, scale)
    fast, full = (programme.solve(gram, full_certificate=flag) for flag in (False, True))
    assert fast.counters["certified_points"] < ROWS * fast.counters["certificates"]
    assert full.counters["certified_points"] == ROWS * full.counters["certificates"]
    programme.check_optimal(fast, K)
    programme.check_optimal(full, K)
    assert_allclose(fast.objective, full.objective, rtol=1e-6)


def test_the_fast_certificate_with_two_groups_and_two_variables_per_point():
    X, _ = waves(ROWS)
    noise = np.random.default_rng(1).normal(scale=0.1, size=ROWS)
    programme = nu_regression(np.sin(6 * X[:, 0]) + noise, nu=0.1)
    solved = programme.solve(gram_of(X, "rbf", 4))
    assert solved.counters["certified_points"] < ROWS * solved.counters["certificates"]
    programme.check_optimal(solved, matrix_of(X, "rbf", 4))


@pytest.mark.parametrize("family", ["rbf", "linear"])
def test_thousands_of_copies_of_a_few_points(family):
    """Copies repeat each rounding error, which the fast bound takes to be independent."""
    random = np.random.default_rng(1)
    X = 3 * random.random((6, 2))
    point = np.sort(random.integers(len(X), size=6000))
    programme = classification(random.random(len(point)) < np.linspace(0.1, 0.9, len(X))[point])
    solved = programme.solve(gram_of(X[point], family))
    assert solved.counters["float32_rounds"] > 0
    dataclasses.replace(programme, point=point).check_optimal(solved, matrix_of(X, family))


@pytest.mark.parametrize(("error", "needs_float64"), [(1e-3, False), (1e-1, True)])
def test_a_descent_that_breaks_the_fast_bound_is_caught(error, needs_float64):
    X, y = waves(ROWS)
    programme, gram, K = classification(y), gram_of(X, "rbf", 4), matrix_of(X, "rbf", 4)
    # The float32 copy of the points is made on first need, so this misleads the descent alone.
    X += np.random.default_rng(1).normal(scale=error, size=X.shape)
    solved = programme.solve(gram)
    programme.check_optimal(solved, K)
    counters = solved.counters
    assert counters["certified_points"] > ROWS
    assert (counters["float32_rounds"] < counters["rounds"]) == needs_float64


@pytest.mark.parametrize(("C", "tol"), [(1e5, 1e-7), (1e6, 1e-6)])
def test_digits_lost_between_outliers_are_not_certified(C, tol):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    y = X[:, 1] > 0
    X[:8, 0] += 150
    X[8:, 1] += np.where(y[8:], 2, -2)
    X, y = np.vstack([X, X[:8] + random.normal(scale=1e-4, size=(8, 2))]), np.append(y, ~y[:8])
    programme = classification(y, C)
    solved = programme.solve(gram_of(X), tol=tol)
    true_gap = programme.check_report(solved, matrix_of(X), atol=1e-10 * C)
    assert solved.stop[0] == _core.Stop.PRECISION or true_gap <= tol


@pytest.mark.parametrize(
    ("limit", "stop"),
    [
        ({"max_iter": 0}, _core.Stop.MAX_ITER),
        ({"max_iter": 100}, _core.Stop.MAX_ITER),
        ({"max_time": 0.0}, _core.Stop.MAX_TIME),
        ({"tol": 1e-18}, _core.Stop.PRECISION),
    ],
)
def test_a_solve_that_stops_short_says_why_and_reports_the_truth(limit, stop):
    X, y = waves(1000)
    programme = classification(y)
    solved = programme.solve(gram_of(X, "laplacian", 4), **limit)
    assert solved.stop[0] == stop
    programme.check_report(solved, matrix_of(X, "laplacian", 4), atol=1e-11)
    if "max_iter" in limit:
        assert solved.iterations[0] == limit["max_iter"]

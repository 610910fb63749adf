"""Pivoting solves what pair updates do, and takes over only where they crawl."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

from gramian._runtime import _core
from tests.python.core.programmes import (
    FAMILIES,
    Programme,
    classification,
    gram_of,
    matrix_of,
    nu_regression,
    planted,
    waves,
)


def only_pivoted(solved):
    return solved.counters["pivoting_rounds"] == solved.counters["rounds"] > 0


def noisy_classes(n_rows, n_features=4):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    return X, np.sin(2 * X).sum(axis=1) + random.normal(size=n_rows) > 0


def formulation(name, X, y, C):
    n, target = len(y), np.sin(3 * X[:, 0]) + y
    weights = np.random.default_rng(0).choice([0, 0.1, 1, 3], n)
    signs, tube = np.where(y, 1.0, -1.0), nu_regression(target, C)
    low, high = np.minimum(signs * C, 0), np.maximum(signs * C, 0)
    return {
        "weighted classes": classification(y, C * weights),
        "nu classes": Programme(0 * low, low, high, (-C * n / 5, C * n / 5), group=1 * y),
        "regression": Programme(
            tube.linear + 0.1 - 0.2 * tube.group, tube.low, tube.high, point=tube.point
        ),
        "nu regression": tube,
        "one class": Programme(np.zeros(n), np.zeros(n), np.full(n, C), (C * n / 3,)),
    }[name]


@pytest.mark.parametrize("size", [30, 700])
@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("start_scale", [0, 100])
def test_a_planted_solution_is_found(size, n_groups, start_scale):
    programme, K, beta, multipliers = planted(size, n_groups, seed=size + n_groups)
    start = start_scale * np.random.default_rng(0).normal(size=size)
    solved = programme.solve(_core.stored_gram(K), start=start, tol=1e-9, pivoting="on")
    assert only_pivoted(solved)
    programme.check_optimal(solved, K, tol=1e-9)
    assert_allclose(solved.coefficients, beta, rtol=0, atol=1e-8)
    assert_allclose(solved.multipliers[0, :n_groups], multipliers, rtol=0, atol=1e-8)


@pytest.mark.parametrize("C", [0.01, 1e4])
@pytest.mark.parametrize("family", ["rbf", "linear"])
@pytest.mark.parametrize(
    "name", ["weighted classes", "nu classes", "regression", "nu regression", "one class"]
)
def test_every_formulation_is_solved(name, family, C):
    X, y = noisy_classes(600)
    programme = formulation(name, X, y, C)
    solved = programme.solve(gram_of(X, family, 0.5), pivoting="on", newton="off")
    # At a low rank, one group's basis may leave the other's without a pivot.
    assert only_pivoted(solved) or (family, len(programme.sums)) == ("linear", 2)
    assert solved.stop[0] == _core.Stop.CONVERGED
    assert programme.check_report(solved, matrix_of(X, family, 0.5), atol=1e-7) <= 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_every_kernel_is_solved_on_points_that_repeat(family):
    X, y = noisy_classes(500)
    X[250:] = X[:250]
    K, programme = matrix_of(X, family, 0.5), classification(y, C=100.0)
    solved = programme.solve(_core.stored_gram(K), pivoting="on")  # which merges no copies
    assert solved.counters["pivoting_rounds"] > 0
    programme.check_optimal(solved, K)


def test_a_nearly_singular_face_is_solved_by_pivots_alone():
    X, y = noisy_classes(500)
    programme = classification(y, C=1e9)
    solved = programme.solve(gram_of(X, "rbf", 0.1), tol=0.01, pivoting="on")
    assert only_pivoted(solved)
    assert solved.stop[0] == _core.Stop.CONVERGED
    assert programme.check_report(solved, matrix_of(X, "rbf", 0.1), atol=1e-4) <= 0.01


def test_pair_updates_take_over_where_no_pivot_is_possible():
    X, y = waves(300)
    K = -np.abs(X[:, :1] - X[:, 0])  # with zeros on its diagonal
    programme = classification(y, C=10.0)
    solved = programme.solve(_core.stored_gram(K), pivoting="on")
    assert 0 < solved.counters["pivoting_rounds"] < solved.counters["rounds"]
    programme.check_optimal(solved, K)


def test_a_programme_without_a_minimum_ends_without_claiming_one():
    programme = Programme(np.array([1.0, 0, -1]), np.full(3, -np.inf), np.full(3, np.inf))
    solved = programme.solve(_core.stored_gram(np.ones((3, 3))), pivoting="on")
    assert solved.stop[0] != _core.Stop.CONVERGED


def test_the_solution_is_libsvms():
    X, y = noisy_classes(400)
    K = matrix_of(X)
    solved = classification(y, C=30.0).solve(gram_of(X), tol=1e-6, pivoting="on")
    theirs = SVC(kernel="precomputed", C=30, tol=1e-6).fit(K, y)
    assert_array_equal(np.flatnonzero(solved.coefficients), np.sort(theirs.support_))
    decisions = K @ solved.coefficients - solved.multipliers[0, 0]
    assert_allclose(decisions, theirs.decision_function(K), atol=1e-3)  # libsvm's K is float32


def test_a_large_c_turns_to_pivoting_and_a_small_one_does_not():
    X, y = noisy_classes(1000)
    gram = gram_of(X, "rbf", 0.7)
    assert classification(y, C=1.0).solve(gram).counters["pivoting_rounds"] == 0
    programme = classification(y, C=1e4)
    chosen, plain = (programme.solve(gram, pivoting=each) for each in ("auto", "off"))
    assert chosen.counters["pivoting_rounds"] > plain.counters["pivoting_rounds"] == 0
    assert 10 * chosen.iterations[0] < plain.iterations[0]
    assert programme.check_report(chosen, matrix_of(X, "rbf", 0.7), atol=1e-7) <= 1e-3


def test_the_bits_do_not_depend_on_the_threads():
    X, y = noisy_classes(1500, 6)
    programme, gram = classification(y, C=1e3), gram_of(X, "rbf", 0.6)
    alone, shared = (programme.solve(gram, threads=n, pivoting="on") for n in (1, 3))
    assert np.sum(np.abs(alone.coefficients) % 1e3 > 0) > 500  # a tableau worth sharing
    assert_array_equal(alone.coefficients, shared.coefficients)


def test_each_step_lowers_the_objective_and_a_limit_leaves_a_feasible_point():
    X, y = noisy_classes(400)
    programme, K = formulation("nu regression", X, y, 100.0), matrix_of(X)
    objectives = []
    for limit in (1, 2, 10, 50, 51, 200, 400):
        solved = programme.solve(gram_of(X), max_iter=limit, pivoting="on")
        assert (solved.stop[0], solved.iterations[0]) == (_core.Stop.MAX_ITER, limit)
        programme.check_report(solved, K, atol=1e-8)
        objectives.append(solved.objective[0])
    assert np.all(np.diff(objectives) < 0)

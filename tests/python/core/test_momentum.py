"""Momentum steps among many free variables keep the iterate feasible and its Kβ true."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gramian._runtime import _core
from tests.python.core.programmes import (
    PLAIN,
    classification,
    gram_of,
    matrix_of,
    nu_regression,
)

SCALE = 1.2


@pytest.fixture(scope="module")
def noise():
    """Return points, a target that most of them must support, and their Gram matrix."""
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 6))
    return X, np.sin(2 * X).sum(axis=1) + random.normal(size=3000), matrix_of(X, "rbf", SCALE)


@pytest.fixture(params=["classes", "hard margin", "two groups"])
def programme(request, noise):
    _, target, _ = noise
    return {
        "classes": classification(target > 0, C=3.0),
        "hard margin": classification(target > 0, C=np.inf),
        "two groups": nu_regression(target, C=3.0, nu=0.5),
    }[request.param]


def test_a_descent_with_momentum_is_certified_and_repeatable(programme, noise):
    X, _, K = noise
    solved, alone = (programme.solve(gram_of(X, "rbf", SCALE), threads=n) for n in (2, 1))
    assert solved.counters["momentum_steps"] > 0
    programme.check_optimal(solved, K)
    assert_array_equal(solved.coefficients, alone.coefficients)


def test_the_gradient_follows_the_steps_so_that_one_certificate_suffices(programme, noise):
    X, _, K = noise
    solved = programme.solve(gram_of(X, "rbf", SCALE), tol=1e-7, **PLAIN)
    assert solved.counters["momentum_steps"] > 5
    assert solved.counters["certificates"] == 1
    programme.check_optimal(solved, K, tol=1e-7)


def test_a_limit_between_momentum_steps_leaves_a_feasible_point(programme, noise):
    X, _, K = noise
    gram = gram_of(X, "rbf", SCALE)
    updates = programme.solve(gram).iterations[0]
    for share in (0.7, 0.8, 0.9):
        solved = programme.solve(gram, max_iter=int(share * updates))
        assert solved.counters["momentum_steps"] > 0
        assert solved.stop[0] == _core.Stop.MAX_ITER
        programme.check_report(solved, K, atol=1e-8)


def test_a_limit_never_ends_the_descent_on_a_momentum_step(noise):
    X, target, _ = noise
    programme, gram = classification(target > 0, C=100.0), gram_of(X, "rbf", 0.8)
    solutions = [programme.solve(gram, max_iter=limit) for limit in range(4000, 7000, 150)]
    assert solutions[-1].counters["momentum_steps"] > solutions[0].counters["momentum_steps"]
    # The gap stays under 10 without momentum, and one such step throws it open to as much as 80.
    assert max(solved.gap[0] for solved in solutions) < 15

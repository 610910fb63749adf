"""The proximal-point method and coordinate descent, and when they take over from pair updates."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from gramian._runtime import _core
from tests.oracles import dense
from tests.python.core.programmes import (
    Programme,
    classification,
    gram_of,
    matrix_of,
    nu_regression,
    points_of,
)
from tests.python.core.test_determinism import check_solves

PAIRS = {"newton": "off", "coordinate_descent": "off"}
NEWTON = PAIRS | {"newton": "on"}
COORDINATES = PAIRS | {"coordinate_descent": "on"}


def table(n_rows, n_features, *, noise=1.0):
    """Return rows, and a linear target with noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    return X, X.sum(axis=1) / n_features**0.5 + noise * random.normal(size=n_rows)


def text(n_rows, n_features, words=12):
    """Return sparse rows of unit length, and a linear target with noise."""
    random = np.random.default_rng(0)
    cells = np.repeat(np.arange(n_rows), words), random.integers(n_features, size=n_rows * words)
    X = normalize(sparse.csr_array((random.random(n_rows * words), cells)))
    return X, X @ random.normal(size=X.shape[1]) + 0.2 * random.normal(size=n_rows)


def programme_of(formulation, X, target):
    n, target = len(target), target - np.median(target)
    weights = np.random.default_rng(1).choice([0, 0.1, 1, 5], n)
    signs, total = np.where(target > 0, 1, -1), 0.35 * weights.sum()
    weighted = classification(target > 0, weights)
    nu_svr = nu_regression(target)
    return {
        "C-SVC": classification(target > 0, 3.0),
        "weighted": weighted,
        "nu-SVC": replace(weighted, linear=np.zeros(n), sums=(total, -total), group=signs < 0),
        "SVR": replace(
            nu_svr, linear=nu_svr.linear + np.repeat([0.2, -0.2], n), sums=(0.0,), group=None
        ),
        "nu-SVR": nu_svr,
        "one class": Programme(np.zeros(n), np.zeros(n), weights, (total,)),
        "SVDD": Programme(-total * (dense(X) ** 2).sum(axis=1) / 2, np.zeros(n), weights, (total,)),
    }[formulation]


FORMULATIONS = ["C-SVC", "weighted", "nu-SVC", "SVR", "nu-SVR", "one class", "SVDD"]


def check_alone(programme, solved, K, counter="newton_steps", tol=1e-3):
    """Check that the method reached the optimum, and left nothing to the pair updates."""
    assert solved.counters[counter] > 0
    assert solved.counters["rounds"] == 0
    assert solved.stop[0] == _core.Stop.CONVERGED
    terms = np.abs(K).sum(axis=1).max() * np.abs(solved.coefficients).max()
    rounding = 1e-15 * terms + 1e-14 * np.abs(programme.linear).max()
    assert programme.check_report(solved, K, atol=rounding) <= tol


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_newton_solves_every_formulation(formulation, layout):
    X, target = table(900, 7) if layout == "dense" else text(900, 60, words=4)
    X = X + 1 if layout == "dense" else X
    programme = programme_of(formulation, X, target)
    solved = programme.solve(gram_of(X, "linear", amplitude=0.5), tol=1e-6, **NEWTON)
    check_alone(programme, solved, 0.5 * matrix_of(X, "linear"), tol=1e-6)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_coordinate_descent_solves_every_formulation(formulation):
    X, target = text(600, 3000)
    programme = programme_of(formulation, X, target)
    solved = programme.solve(gram_of(X, "linear", amplitude=0.5), **COORDINATES)
    programme.check_optimal(solved, 0.5 * matrix_of(X, "linear"))
    assert solved.counters["sweeps"] > 0
    assert solved.counters["rounds"] <= 1


# Strips have 4, 8 or 16 features, and bands 192. Two more are the multipliers'.
@pytest.mark.parametrize("n_features", [1, 2, 6, 14, 15, 31, 191])
def test_newton_recovers_a_planted_solution(n_features):
    random = np.random.default_rng(n_features)
    X, n_free = random.normal(size=(1200, n_features)), n_features + 1
    beta = np.r_[random.uniform(10, 90, n_free), random.choice([0.0, 100.0], len(X) - n_free)]
    slack = np.where(beta == 0, 1, -1) * random.uniform(0.01, 1, len(X))
    slack[:n_free] = 0
    linear = slack + 0.5 - X @ (X.T @ beta)
    programme = Programme(linear, np.zeros(len(X)), np.full(len(X), 100.0), (beta.sum(),))
    solved = programme.solve(gram_of(X, "linear"), tol=1e-7, **NEWTON)
    assert solved.counters["rounds"] == 0
    assert_array_equal(solved.coefficients[n_free:], beta[n_free:])
    assert_allclose(solved.coefficients[:n_free], beta[:n_free], atol=1e-3)
    assert_allclose(solved.multipliers[0, 0], 0.5, atol=1e-3)


@pytest.mark.parametrize("settings", [NEWTON, COORDINATES])
def test_the_plane_is_libsvms(settings):
    X, target = text(500, 200)
    solved = classification(target > 0).solve(gram_of(X, "linear"), tol=1e-7, **settings)
    oracle = SVC(kernel="linear", tol=1e-7).fit(dense(X), target > 0)
    assert_allclose(solved.coefficients @ X, oracle.coef_[0], atol=1e-5)
    assert_allclose(-solved.multipliers[0, 0], oracle.intercept_[0], atol=1e-5)


@pytest.mark.parametrize("C", [1e-4, 1, 1e3, 1e6])
def test_the_number_of_steps_hardly_depends_on_C(C):
    X, target = table(1500, 10)
    programme = classification(target > 0, C)
    solved = programme.solve(gram_of(X, "linear"), **NEWTON)
    check_alone(programme, solved, matrix_of(X, "linear"))
    assert solved.counters["newton_steps"] < 80


@pytest.mark.parametrize("flaw", ["scales", "repeated columns", "no signal", "few values"])
def test_newton_takes_badly_scaled_and_degenerate_problems(flaw):
    X, target = table(1500, 8)
    X, y = {
        "scales": (X * np.logspace(-3, 3, 8), target > 0),
        "repeated columns": (np.c_[X, X, np.zeros(len(X)), np.ones(len(X))], target > 0),
        "no signal": (X, np.arange(len(X)) % 10 == 0),  # w = 0, with a whole class on the margin
        "few values": (np.sign(X), target > 0),
    }[flaw]
    programme = classification(y, 100.0)
    check_alone(programme, programme.solve(gram_of(X, "linear"), **NEWTON), matrix_of(X, "linear"))


@pytest.mark.parametrize("settings", [NEWTON, COORDINATES])
@pytest.mark.parametrize(("flips", "stop"), [(0, "CONVERGED"), (100, "UNBOUNDED")])
def test_a_hard_margin(settings, flips, stop):
    X, _ = text(800, 40, words=3)
    y = X @ np.resize([1, -1], 40) > 0.1
    y[:flips] ^= True
    solved = _core.solve_pairs(
        gram_of(X, "linear"),
        labels=np.where(y, 0, 1),
        n_classes=2,
        upper=np.full(len(y), np.inf),
        settings=_core.Settings(**settings | {"newton": "on"}),
        threads=1,
    )
    assert solved.stop[0] == _core.Stop[stop]
    assert solved.counters["rounds"] == 0
    if not flips:
        margins = np.where(y, 1, -1) * (X @ (solved.coefficients[0] @ X) - solved.multipliers[0, 0])
        assert_allclose(margins.min(), 1, atol=1e-3)


@pytest.mark.parametrize(("degree", "coef0"), [(1, 0), (2, 0), (3, 0.5), (4, 2)])
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_polynomial_kernel_goes_through_its_monomials(degree, coef0, layout):
    X, target = table(500, 3)
    if layout == "sparse":
        X = np.c_[X, np.zeros((len(X), 6))] * (np.arange(len(X))[:, None] % 3 == np.arange(9))
        degree = min(degree, 3)
    gram = _core.KernelGram(
        points_of(X),
        "polynomial",
        scale=np.ones(1),
        amplitude=2,
        gamma=0.3,
        coef0=coef0,
        degree=degree,
        threads=1,
    )
    programme = nu_regression(target**2, C=10)
    check_alone(programme, programme.solve(gram, **NEWTON), 2 * (0.3 * X @ X.T + coef0) ** degree)


def test_monomials_must_fit_the_cache():
    X, target = table(500, 3)
    gram = gram_of(X, "polynomial")
    solved = classification(target > 0).solve(gram, cache_bytes=100_000, **NEWTON)
    assert solved.counters["newton_steps"] == 0


def test_pair_updates_keep_an_easy_problem():
    X, target = table(400, 200, noise=0)
    programme, gram = classification(target > 0), gram_of(X, "linear")
    chosen, by_pairs = programme.solve(gram), programme.solve(gram, **PAIRS)
    assert chosen.counters == by_pairs.counters
    assert_array_equal(chosen.coefficients, by_pairs.coefficients)


@pytest.mark.parametrize(
    ("data", "counter"),
    [
        (lambda: table(3000, 20), "newton_steps"),
        (lambda: table(40_000, 8), "newton_steps"),  # whose coarse copy takes the trial
        (lambda: text(17_000, 40_000), "sweeps"),
    ],
)
def test_a_hard_problem_leaves_the_pair_updates_with_the_same_bits_on_any_threads(data, counter):
    X, target = data()
    programme, gram = classification(target > 0, 100.0), gram_of(X, "linear")
    counters = check_solves(lambda threads: programme.solve(gram, threads=threads))
    assert counters[counter] > 0


def test_coordinate_descent_gives_way_where_it_stalls():
    X, target = text(1500, 100, words=4)
    programme = classification(target > 0, 1e4)
    solved = programme.solve(gram_of(X, "linear"), coordinate_descent="on", newton="on")
    assert solved.counters["sweeps"] > 0
    check_alone(programme, solved, matrix_of(X, "linear"))


def test_an_exception_from_the_observer_cancels_newton_steps():
    def observer(_share, _gap):
        raise KeyboardInterrupt

    X, target = table(4000, 1000)  # which would take some seconds
    with pytest.raises(KeyboardInterrupt):
        classification(target > 0).solve(gram_of(X, "linear"), progress=observer, **NEWTON)


@pytest.mark.parametrize("nu", [None, 0.5])
def test_each_pair_of_classes_is_solved(nu):
    X, target = table(900, 5)
    labels = np.digitize(target, [-0.6, 0.6])
    task = {"labels": labels, "n_classes": 3, "upper": np.ones(len(X)), "nu": nu, "threads": 2}
    by_newton, by_pairs = (
        _core.solve_pairs(gram_of(X, "linear"), **task, settings=_core.Settings(tol=1e-8, **each))
        for each in (NEWTON, PAIRS)
    )
    assert by_newton.counters["rounds"] == 0
    assert_allclose(by_newton.objective, by_pairs.objective, rtol=0, atol=1e-6)
    assert_allclose(by_newton.multipliers, by_pairs.multipliers, rtol=0, atol=1e-5)


def test_a_start_at_the_solution_stays_there():
    X, target = table(3000, 10)
    programme, gram = classification(target > 0, 100.0), gram_of(X, "linear")
    cold = programme.solve(gram, tol=1e-8)
    warm = programme.solve(gram, start=cold.coefficients)
    assert warm.iterations[0] < cold.iterations[0] / 4
    assert_allclose(warm.coefficients, cold.coefficients, atol=1e-3)


@pytest.mark.parametrize("settings", [{}, NEWTON, COORDINATES])
@pytest.mark.parametrize(
    ("limit", "stop"), [({"max_iter": 20}, "MAX_ITER"), ({"max_time": 0}, "MAX_TIME")]
)
def test_limits_leave_a_feasible_point_and_a_true_report(settings, limit, stop):
    X, target = text(600, 100, words=4)
    programme = nu_regression(target, C=100)
    solved = programme.solve(gram_of(X, "linear"), **settings, **limit)
    assert solved.stop[0] == _core.Stop[stop]
    assert solved.iterations[0] == limit.get("max_iter", 0)
    programme.check_report(solved, matrix_of(X, "linear"), atol=1e-8)

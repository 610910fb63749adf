"""Solves that inherit kernel sums: the same certificate, for fewer kernel values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian._runtime import _core
from tests.python.core.programmes import classification, gram_of, matrix_of, waves

PATHS = [
    {},
    {"float32_descent": False},
    {"skipping": "on"},
    {"full_certificate": True},
    {"pivoting": "on"},
]


class Problem:
    """Two classes in five folds, with some rows repeated across folds and classes."""

    def __init__(self, n_rows=1500, family="rbf", scale=3.0, threads=1, **settings):
        X, self.y = waves(n_rows)
        X[-100:] = X[:100]
        self.gram, self.K = gram_of(X, family, scale), matrix_of(X, family, scale)
        self.folds = np.arange(n_rows) % 7 % 5
        self.tol = settings.get("tol", 1e-3)
        self.shared = {
            "labels": 1 - self.y,
            "n_classes": 2,
            "settings": _core.Settings(**settings),
            "threads": threads,
        }

    def precedent(self, coefficients=None):
        return _core.Precedent(
            self.gram, folds=self.folds, coefficients=coefficients, **self.shared
        )

    def solve(self, upper, **given):
        upper = np.broadcast_to(upper, len(self.y))
        return _core.solve_pairs(self.gram, upper=upper, **given, **self.shared)

    def check(self, solved, upper, held_out_error):
        """Judge the solution and its held-out sums by the kernel's formula."""
        beta, kept = solved.coefficients[0], upper > 0
        programme, sums = classification(self.y, upper), self.K @ beta
        assert solved.stop[0] == _core.Stop.CONVERGED
        assert np.all((programme.low <= beta) & (beta <= programme.high))
        assert abs(beta.sum()) <= 1e-12 * np.abs(beta).sum()
        gradient = sums + programme.linear
        gap = gradient[beta > programme.low].max() - gradient[beta < programme.high].min()
        assert gap <= self.tol
        assert abs(max(gap, 0) - solved.gap[0]) <= solved.gap_error[0] + 1e-12 * (1 + upper.max())
        held_out = solved.precedent.kernel_sums[0, ~kept]
        assert_allclose(held_out, sums[~kept], rtol=0, atol=held_out_error)


def walk(problem, Cs):
    """Yield each C's bounds and solution without the first fold, from a multiple of the last."""
    start, precedent = np.zeros((1, len(problem.y))), problem.precedent()
    for last, C in zip([1, *Cs], Cs, strict=False):
        upper = C * (problem.folds > 0)
        solved = problem.solve(upper, start=start * (C / last), precedent=precedent)
        start, precedent = solved.coefficients, solved.precedent
        yield upper, solved


@pytest.mark.parametrize("settings", [*PATHS, {"tol": 1e-9}], ids=str)
@pytest.mark.parametrize(
    ("family", "scale"), [("rbf", 3.0), ("rbf", 40.0), ("polynomial", 1.0), ("linear", 1.0)]
)
def test_every_solve_of_a_path_is_certified(family, scale, settings):
    problem = Problem(600, family, scale, **settings)
    for upper, solved in walk(problem, [1e-3, 1e-2, 0.03, 0.2, 1, 3, 30, 200]):
        problem.check(solved, upper, 1e-12 * (1 + upper.max()))


def test_a_path_takes_up_pivoting_sooner_than_its_solves_would_and_keeps_its_basis():
    problem = Problem(scale=30.0)
    problem.y ^= np.random.default_rng(0).random(len(problem.y)) < 0.1
    problem.shared["labels"] = 1 - problem.y
    path = list(walk(problem, [1, 4, 16, 64, 256, 1024, 1025]))
    for upper, solved in path:
        problem.check(solved, upper, 1e-12 * (1 + upper.max()))
    first, *_, last = (solved for _, solved in path if solved.counters["pivoting_rounds"])
    assert first.counters["pivoting_rounds"] == first.counters["rounds"]
    # Bringing a variable into the basis would have taken a step.
    is_free = (last.coefficients != 0) & (np.abs(last.coefficients) < 1025)
    assert last.iterations[0] < is_free.sum() / 10


def test_a_basis_whose_rows_have_gone_is_dropped():
    problem = Problem(pivoting="on")
    ((_, solved),) = walk(problem, [1000])
    upper = 1000.0 * (problem.folds != 1)
    fold = problem.solve(upper, start=solved.coefficients, precedent=solved.precedent)
    problem.check(fold, upper, 1e-2)


def test_a_solution_that_only_scales_needs_few_kernel_values():
    first, second = (each.counters for _, each in walk(Problem(), [1e-4, 3e-4]))
    assert second["computed_entries"] < first["computed_entries"] / 5


@pytest.mark.parametrize("settings", [*PATHS, {"tol": 1e-9}], ids=str)
@pytest.mark.parametrize("C", [1e-4, 1, 1000])
def test_every_fold_is_certified_on_its_own_rows(C, settings):
    problem = Problem(**settings)
    whole = problem.solve(C).coefficients
    precedent = problem.precedent(whole)
    for fold in (0, 4):
        factors = (problem.folds != fold) * np.where(problem.y, 1.01, 0.98)
        solved = problem.solve(C * factors, start=whole * factors, precedent=precedent)
        problem.check(solved, C * factors, problem.tol * (problem.K @ whole[0]).std())


def test_a_fold_needs_a_fraction_of_a_cold_solves_kernel_values():
    problem = Problem(3000, scale=1.0)
    whole, kept = problem.solve(1.0).coefficients, problem.folds > 0
    seeded = problem.solve(1.0 * kept, start=whole * kept, precedent=problem.precedent(whole))
    cold = problem.solve(1.0 * kept)
    assert seeded.counters["computed_entries"] < cold.counters["computed_entries"] / 3


def test_a_precedent_that_has_nothing_to_do_with_the_problem_only_costs_time():
    problem, random = Problem(), np.random.default_rng(0)
    upper = 2.0 * (problem.folds != 2)
    wrong = random.normal(size=(1, len(upper)))
    for start in (None, wrong, wrong * (upper > 0), np.where(problem.y, upper, -upper)[None]):
        solved = problem.solve(upper, start=start, precedent=problem.precedent(wrong))
        problem.check(solved, upper, 1e-3)


def test_threads_do_not_change_the_bits():
    def held_out_sums(threads):
        problem = Problem(2500, threads=threads)
        whole, kept = problem.solve(1.0).coefficients, problem.folds > 0
        fold = problem.solve(1.0 * kept, start=whole * kept, precedent=problem.precedent(whole))
        *_, (_, last) = walk(problem, [1, 30, 1000, 3000])
        return fold.precedent.kernel_sums, last.precedent.kernel_sums

    assert_array_equal(held_out_sums(1), held_out_sums(3))


def test_a_precedent_of_other_rows_is_refused():
    problem, other = Problem(200), Problem(200)
    with pytest.raises(ValueError, match="same Gram"):
        problem.solve(1.0, precedent=other.precedent())
    problem.folds[0] = -1
    with pytest.raises(ValueError, match="cover every row"):
        problem.solve(1.0, precedent=problem.precedent())
    problem.folds = problem.folds[1:]
    with pytest.raises(ValueError, match="needs a fold"):
        problem.precedent()

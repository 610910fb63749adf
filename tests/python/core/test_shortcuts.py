"""Merged copies, the coarse start, the primal form and the panel cache keep the optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian._runtime import _core
from tests.python.core.programmes import (
    Programme,
    classification,
    gram_of,
    matrix_of,
    nu_regression,
    waves,
)


class LargeMatrix:
    """A Gram matrix from the formula, of which a product computes only the columns that count."""

    def __init__(self, X, family, scale):
        self.X, self.kernel = X, (family, scale)

    def __len__(self):
        return len(self.X)

    def __matmul__(self, weights):
        chunks = np.array_split(np.flatnonzero(weights), 20)
        return sum(matrix_of(self.X, *self.kernel, against=self.X[c]) @ weights[c] for c in chunks)


def one_class(n, nu):
    return Programme(np.zeros(n), np.zeros(n), np.ones(n), (nu * n,))


def with_copies(n_rows, n_distinct):
    X, y = waves(n_distinct)
    rows = np.random.default_rng(1).integers(n_distinct, size=n_rows)
    return X[rows], y[rows] ^ (np.arange(n_rows) % 11 == 0)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("formulation", ["classes", "weights", "one class", "regression", "hard"])
def test_copies_are_solved_once_and_shared_out(formulation, layout):
    X, y = with_copies(1500, 100)
    X = np.hstack([X, np.zeros((1500, 30))])
    programme = {
        "classes": classification(y, C=0.3),
        "weights": classification(y, C=np.arange(1500) % 4 / 7),
        "one class": one_class(1500, 0.23),
        "regression": nu_regression(np.round(X[:, 0] + y, 1)),
        "hard": classification(X[:, 0] > 0.5, C=np.inf),
    }[formulation]
    K = matrix_of(X, "rbf", 6)
    merged = programme.solve(gram_of(layout(X), "rbf", 6))
    programme.check_optimal(merged, K)
    apart = programme.solve(_core.stored_gram(K))  # which knows of no copies
    assert_allclose(merged.objective, apart.objective, rtol=1e-4)
    assert merged.counters["computed_entries"] < apart.counters["computed_entries"] / 4


def test_points_that_differ_in_one_bit_or_one_column_are_no_copies():
    X = np.zeros((4, 40))
    X[[0, 1, 2, 3], [0, 0, 1, 0]] = 1, np.nextafter(1, 2), 1, 1
    solved = one_class(4, 0.5).solve(gram_of(sparse.csr_array(X), "linear"), shrinking=False)
    assert solved.counters["certified_points"] == 3


def test_rounding_in_a_merged_value_makes_no_support_vector():
    is_first = np.arange(8) < 5
    solved = classification(is_first, C=0.1).solve(gram_of(np.c_[is_first] * 1.0))
    assert solved.coefficients.tolist() == [0.1, 0.1, 0.1, 0, 0, -0.1, -0.1, -0.1]


def large_programme(formulation, X, y):
    noise = np.random.default_rng(2).normal(scale=0.1, size=len(X))
    return {
        "classes": classification(y, C=5.0),
        "rare class": classification(y & (X[:, 0] < 0.02), C=5.0),
        "weights": classification(y, C=np.exp(10 * noise)),
        "one class": one_class(len(X), 0.05),
        "regression": nu_regression(np.sin(6 * X[:, 0]) + noise, nu=0.05),
    }[formulation]


@pytest.mark.parametrize(
    "formulation", ["classes", "rare class", "weights", "one class", "regression"]
)
def test_a_coarse_start_reaches_the_same_optimum(formulation):
    X, y = waves(17_000)
    programme, gram = large_programme(formulation, X, y), gram_of(X, "rbf", 4)
    solved = programme.solve(gram, threads=2)
    programme.check_optimal(solved, LargeMatrix(X, "rbf", 4))
    assert_array_equal(solved.coefficients, programme.solve(gram, threads=1).coefficients)
    cold = programme.solve(gram, max_iter=10**9)  # a limit rules the coarse start out
    assert solved.counters["computed_entries"] < cold.counters["computed_entries"]
    assert_allclose(solved.objective, cold.objective, rtol=1e-5)


@pytest.mark.parametrize("settings", [{"float32_descent": False}, {"full_certificate": True}])
def test_a_misleading_coarse_start_is_put_right(settings):
    X, y = waves(17_000)
    # Islands of a few points, which a copy with an eighth of the points mostly misses.
    islands = np.linalg.norm(X % 0.2 - 0.1, axis=1) < 0.006
    programme = classification(y ^ islands, C=30.0)
    solved = programme.solve(gram_of(X, "rbf", 25), threads=2, **settings)
    programme.check_optimal(solved, LargeMatrix(X, "rbf", 25))


def test_a_coarse_start_never_begins_at_bounds_far_beyond_the_solution():
    X = waves(18_000)[0]
    y = X[:, 0] > np.median(X[:, 0])
    X[:, 0] += y
    programme = classification(y, C=1e12)
    solved = programme.solve(gram_of(X), tol=0.1)  # at which the coarse copy stops at once
    programme.check_optimal(solved, LargeMatrix(X, "rbf", 1.0), tol=0.1)
    assert solved.counters["computed_entries"] < len(X) ** 2 / 20


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_linear_kernel_works_through_its_weight_vector(layout):
    X, y = waves(3000, 4)
    X = np.hstack([X, np.eye(50)[np.arange(3000) % 50]])
    programme, gram = classification(y, C=3.0), gram_of(layout(X), "linear", amplitude=2.0)
    solved = programme.solve(gram)
    programme.check_optimal(solved, 2 * X @ X.T)
    assert solved.counters["skipped_entries"] == 0
    assert solved.counters["computed_entries"] < 10 * 3000 * solved.counters["rounds"]


@pytest.mark.parametrize("cache_bytes", [10**9, 10**6, 10**5])
def test_the_panel_cache_serves_a_narrow_kernel_at_any_size(cache_bytes):
    X, y = waves(5000, 3)
    X[:, 2] = 30 * (np.arange(5000) % 12)
    programme, gram = classification(y, C=10.0), gram_of(X, "rbf", 12)
    solved = programme.solve(gram, cache="on", cache_bytes=cache_bytes, threads=2)
    programme.check_optimal(solved, LargeMatrix(X, "rbf", 12))
    assert solved.counters["float32_rounds"] == solved.counters["rounds"]
    assert solved.counters["cached_entries"] > 0 or cache_bytes < 10**6
    alone = programme.solve(gram, cache="on", cache_bytes=cache_bytes, threads=1)
    assert_array_equal(solved.coefficients, alone.coefficients)


def test_the_serial_share_tells_a_small_solve_from_a_large_one():
    shares = []
    for n_rows in (20, 8000):
        X, y = waves(n_rows, 60)
        shares.append(classification(y).solve(gram_of(X)).serial_share)
    assert shares[0] == 1
    assert 0 < shares[1] < 1


def test_many_small_classes_share_one_stored_matrix():
    X = np.random.default_rng(0).normal(size=(300, 120))
    task = {"labels": np.arange(300) % 20, "n_classes": 20, "upper": np.full(300, 2.0)}
    stored, computed = (
        _core.solve_pairs(
            gram_of(X, "rbf", 0.1),
            **task,
            settings=_core.Settings(tol=1e-6, cache_bytes=cap),
            threads=2,
        )
        for cap in (10**6, 10**5)
    )
    assert stored.counters["float32_rounds"] == 0 < computed.counters["float32_rounds"]
    assert stored.gap.max() <= 1e-6
    assert_allclose(stored.coefficients, computed.coefficients, atol=1e-5)

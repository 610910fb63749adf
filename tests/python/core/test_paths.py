"""Each way to save work leaves the solution as it is, and the counters show that it ran."""

import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian._runtime import _core
from tests.python.core.programmes import (
    DISTANCE_FAMILIES,
    PLAIN,
    classification,
    gram_of,
    matrix_of,
    nu_regression,
    waves,
)

TOL = 1e-4
COUNTER_OF = {
    "cache": "cached_entries",
    "skipping": "skipped_entries",
    "shrinking": "shrinks",
    "float32_descent": "float32_rounds",
}
EVERY_PATH = {"cache": "on", "skipping": "on", "shrinking": True, "float32_descent": True}
COMBINATIONS = [
    names for count in range(1, 5) for names in itertools.combinations(COUNTER_OF, count)
]


@functools.cache
def problem(layout, family):
    """Return a problem in far-apart clusters, its Gram matrix twice, and the plainest solution."""
    X, y = waves(1200)
    cluster = np.arange(len(X)) % 4
    X = 2 * X
    X[:, 0] += (60 if family == "rational_quadratic" else 40 if family != "rbf" else 9) * cluster
    if layout != "dense":
        X = np.hstack([X, np.eye(60)[cluster]])
    gram = gram_of(sparse.csr_array(X) if layout == "csr" else X, family)
    programme = classification(y, C=2.0)
    return programme, gram, matrix_of(X, family), programme.solve(gram, tol=TOL, **PLAIN)


def check_paths(layout, family, names):
    programme, gram, K, plain = problem(layout, family)
    settings = PLAIN | {name: EVERY_PATH[name] for name in names}
    solved = programme.solve(gram, tol=TOL, **settings)
    assert {name for name, counter in COUNTER_OF.items() if solved.counters[counter]} == set(names)
    programme.check_optimal(solved, K, TOL)
    assert_allclose(solved.objective, plain.objective, rtol=1e-7)
    assert_allclose(K @ solved.coefficients, K @ plain.coefficients, rtol=0, atol=10 * TOL)


@pytest.mark.parametrize("names", [(), *COMBINATIONS], ids="+".join)
@pytest.mark.parametrize("layout", ["dense", "mostly zero", "csr"])
def test_every_combination_of_paths(layout, names):
    check_paths(layout, "rbf", names)


@pytest.mark.parametrize("names", [("skipping",), tuple(COUNTER_OF)], ids="+".join)
@pytest.mark.parametrize("layout", ["dense", "csr"])
@pytest.mark.parametrize("family", DISTANCE_FAMILIES[1:])
def test_narrow_kernels_of_each_family(family, layout, names):
    check_paths(layout, family, names)


def test_a_dense_array_of_mostly_zeros_takes_the_sparse_path():
    full = gram_of(np.random.default_rng(0).random((100, 62)))
    assert problem("mostly zero", "rbf")[1].cost_per_entry < full.cost_per_entry / 2


@pytest.mark.parametrize("family", DISTANCE_FAMILIES)
def test_skipping_is_exact_where_the_kernel_fades_gradually(family):
    X, y = waves(1200)
    X[:, 0] *= 10
    programme = classification(y)
    solved = programme.solve(gram_of(X, family, 8), skipping="on", cache="off")
    assert solved.counters["skipped_entries"] > solved.counters["computed_entries"] / 4
    programme.check_optimal(solved, matrix_of(X, family, 8))


@pytest.mark.parametrize("cache_bytes", [0, 1, 1000])
def test_a_cache_too_small_for_one_row_is_no_cache(cache_bytes):
    programme, gram, _, plain = problem("dense", "rbf")
    solved = programme.solve(gram, tol=TOL, cache_bytes=cache_bytes, **PLAIN | {"cache": "on"})
    assert solved.counters["cached_entries"] == 0
    assert_array_equal(solved.coefficients, plain.coefficients)


@pytest.mark.parametrize("shrinking", [False, True])
@pytest.mark.parametrize("rows", [1, 20])
def test_a_cache_too_small_for_one_working_set(rows, shrinking):
    programme, gram, K, _ = problem("dense", "rbf")
    settings = PLAIN | {"cache": "on", "shrinking": shrinking}
    cache_bytes = rows * 8 * (len(K) + 64)
    solved = programme.solve(gram, tol=TOL, cache_bytes=cache_bytes, **settings)
    counters = solved.counters
    assert 0 < 8 * counters["cached_entries"] <= cache_bytes * counters["rounds"]
    programme.check_optimal(solved, K, TOL)


@pytest.mark.parametrize("seed", range(2))
def test_a_small_cache_serves_two_free_variables_of_one_point(seed):
    X, _ = waves(1500, 3, seed=seed)
    noise = np.random.default_rng(seed).normal(scale=0.1, size=len(X))
    programme = nu_regression(np.sin(6 * X[:, 0]) + X[:, 1] + noise, C=3.0, nu=0.95)
    solved = programme.solve(gram_of(X, "rbf", 8), cache="on", cache_bytes=600_000)
    assert solved.counters["cached_entries"] > 0
    assert solved.counters["shrinks"] > 0
    programme.check_optimal(solved, matrix_of(X, "rbf", 8))
    # A wrong row in the cache would fail the float32 descent, and float64 would hide the fault.
    assert solved.counters["float32_rounds"] == solved.counters["rounds"]


@pytest.mark.parametrize("source", ["stored", "callback", "composed"])
def test_every_kind_of_gram_matrix_is_solved(source):
    X, y = waves(700)
    K = (matrix_of(X, "rbf", 3) + 0.5) * matrix_of(X, "matern32") + X @ X.T
    shifted = _core.sum_gram(gram_of(X, "rbf", 3), _core.constant_gram(0.5, *K.shape))
    gram = {
        "stored": _core.stored_gram(K),
        "callback": _core.callback_gram(lambda rows, columns: K[np.ix_(rows, columns)], *K.shape),
        "composed": _core.sum_gram(
            _core.product_gram(shifted, gram_of(X, "matern32")), gram_of(X, "linear")
        ),
    }[source]
    programme = classification(y)
    solved = programme.solve(gram, cache="on")
    assert (solved.counters["float32_rounds"] > 0) == (source == "composed")
    programme.check_optimal(solved, K)

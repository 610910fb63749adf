"""Split points and points on a grid take fewer operations, and give the same matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian._runtime import _core
from tests.oracles import dense
from tests.python.core.programmes import classification, gram_of, matrix_of, points_of

ROWS = 300
SQUARED_FAMILIES = ("rbf", "matern32", "matern52", "rational_quadratic")

# Each takes a generator and a shape. Scales are powers of 2, so that the oracle loses no digits.
COLUMNS = {
    "year": lambda random, shape: random.integers(1987, 1989, shape),
    "timestamp": lambda random, shape: (
        random.choice([1e9, 1.3e9, 1.7e9], shape) + random.random(shape)
    ),
    "price": lambda random, shape: np.exp(random.normal(0, 4, shape)),
    "count": lambda random, shape: random.poisson(0.2, shape) * 300,
    "outlier": lambda _, shape: (np.arange(shape[0])[:, None] == 7) * np.full(shape, 1e12),
}


def text(seed, width=600):
    random = np.random.default_rng(seed)
    is_used = random.random((ROWS, width)) < 5 / (np.arange(width) + 5)
    return random.random((ROWS, width)) * is_used / 4


def text_with(kind, seed=0, count=2):
    columns = COLUMNS[kind](np.random.default_rng(seed), (ROWS, count))
    return np.hstack([columns[:, :1], text(seed), columns[:, 1:]])


def pixels(seed=0):
    levels = np.random.default_rng(seed).integers(-20, 276, (ROWS, 99))
    return levels.clip(0, 255) / 255


def indicators(seed=0):
    shares = np.linspace(0.95, 0, 99) ** 8 + 0.03
    return (np.random.default_rng(seed).random((ROWS, 99)) < shares).astype(float)


GRIDS = {
    "pixels": pixels,
    "shifted pixels": lambda seed: pixels(seed) - np.arange(99) / 128,
    "indicators": indicators,
    "signs": lambda seed: 2 * indicators(seed) - 1,
    "sparse indicators": lambda seed: sparse.csr_array(indicators(seed)),
}


def check_matrix(X, family="rbf", scale=1.0, against=None):
    gram = gram_of(X, family, scale)
    gram = gram if against is None else gram.against(points_of(against))
    expected = matrix_of(X, family, scale, against=against)
    assert_allclose(_core.matrix(gram, threads=1), expected, rtol=0, atol=1e-13)
    weights = np.random.default_rng(0).normal(size=(1, X.shape[0]))
    assert_allclose(_core.combine(gram, weights, threads=1).T, weights @ expected, atol=1e-12)


def check_solution(X, scale=1.0):
    programme = classification(np.random.default_rng(0).random(X.shape[0]) < 0.5)
    gram = gram_of(X, scale=scale)
    solved = programme.solve(gram)
    programme.check_optimal(solved, matrix_of(X, scale=scale))
    return solved


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", COLUMNS)
def test_large_columns_among_sparse_ones_cost_little_and_keep_their_digits(kind, container):
    X = container(text_with(kind))
    assert gram_of(X).cost_per_entry < 1.3 * gram_of(container(text(0))).cost_per_entry
    check_matrix(X, against=container(text_with(kind, seed=1)))
    check_solution(X)


@pytest.mark.parametrize("family", SQUARED_FAMILIES)
def test_split_points_with_a_scale_for_each_feature_against_another_container(family):
    X, queries = (text_with("price", seed, count=20)[:70] for seed in (0, 1))
    scale = 2.0 ** -(np.arange(X.shape[1]) % 3)
    check_matrix(sparse.csr_array(X), family, scale, against=queries)
    check_matrix(X, family, scale, against=sparse.csr_array(queries[:1]))


def test_large_columns_of_points_too_wide_to_have_a_place_for_each_feature():
    X = sparse.csr_array(text_with("timestamp"))
    wide = sparse.csr_array((X.data, X.indices * 10**6, X.indptr), shape=(ROWS, 2**31 - 1))
    assert gram_of(wide).cost_per_entry == gram_of(X).cost_per_entry
    assert_allclose(_core.matrix(gram_of(wide), threads=1), matrix_of(X), rtol=0, atol=1e-13)


def test_points_that_differ_in_one_part_alone_are_not_merged():
    X = np.tile(text_with("year")[:100], (3, 1))
    X[100:200, 0] += 1
    X[200:, 500] += 1
    check_solution(sparse.csr_array(X))


@pytest.mark.parametrize("family", [*SQUARED_FAMILIES, "matern12"])
@pytest.mark.parametrize("kind", GRIDS)
def test_a_grid_serves_prediction(kind, family):
    check_matrix(GRIDS[kind](0), family, 0.25, against=GRIDS[kind](1))


@pytest.mark.parametrize("kind", GRIDS)
def test_a_grid_serves_the_descent_and_the_certificate(kind):
    X = GRIDS[kind](0)
    off_grid = dense(X) * np.random.default_rng(0).uniform(1, 2, 99)
    if "pixels" not in kind or _core.instruction_set != "baseline":  # which may be any processor
        assert gram_of(X).cost_per_entry < 0.9 * gram_of(off_grid).cost_per_entry
    counters = check_solution(X, 0.25).counters
    assert counters["float32_rounds"] == counters["rounds"]


@pytest.mark.parametrize("change", [1e-10, 1e-6, 0.3, 1, -1, -2, 1e300])
@pytest.mark.parametrize("make", [pixels, indicators])
def test_one_value_off_the_grid_is_not_rounded_onto_it(make, change):
    X, changed = make(), make()
    changed[1, 50] += change  # in a row that is not sampled
    check_matrix(changed, scale=0.25)
    check_matrix(X, scale=0.25, against=changed)


def test_float32_pixels_are_certified_as_they_are_and_not_on_their_grid():
    X = pixels().astype(np.float32)
    gram = gram_of(X, scale=0.25)
    assert gram.cost_per_entry == gram_of(pixels(), scale=0.25).cost_per_entry
    K = matrix_of(X.astype(float), scale=0.25)
    assert_allclose(_core.matrix(gram, threads=1), K, rtol=0, atol=1e-14)
    programme = classification(X[:, 0] > 0.5)
    programme.check_optimal(programme.solve(gram), K)


def test_the_widest_distance_on_a_grid_does_not_overflow():
    X = np.zeros((64, 32768))
    X[::2], X[1, 0] = 255, 1
    K = _core.matrix(gram_of(X, scale=2.0**-15), threads=1)
    assert_allclose(K[0, 3], np.exp(-(255**2) / 2**16), rtol=1e-12)


@pytest.mark.parametrize("make", [pixels, indicators, lambda: text_with("price")])
def test_the_bits_do_not_depend_on_the_threads(make):
    X = np.vstack([make(), make()[::-1, ::-1], make()[:, ::-1]])
    programme = classification(np.arange(len(X)) % 3 == 0)
    one, three = (
        programme.solve(gram_of(X, scale=0.25, threads=n), threads=n).coefficients for n in (1, 3)
    )
    assert_array_equal(one, three)

"""The Tanimoto family against NumPy, on bits, counts and signed numbers, in every layout."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from gramian._runtime import _core
from tests.python.core.programmes import classification, gram_of, matrix_of, points_of

KINDS = ("bits", "counts", "signed")
LAYOUTS = ("dense", "mostly zero", "csr")
everywhere = pytest.mark.parametrize(
    ("kind", "layout"), [(kind, layout) for kind in KINDS for layout in LAYOUTS]
)


def fingerprints(n_rows, kind="counts", layout="dense", *, seed=0):
    """Return points of which the first two are zero, and the next two equal."""
    random = np.random.default_rng(seed)
    shape = (n_rows, 90)
    values = {
        "bits": np.ones(shape),
        "counts": random.integers(1, 9, shape).astype(float),
        "signed": random.normal(size=shape) * 10 ** random.uniform(-1, 1, (n_rows, 1)),
    }[kind]
    X = values * (random.random(shape) < (0.6 if layout == "dense" else 0.1))
    X[:2], X[3] = 0, X[2]
    return sparse.csr_array(X) if layout == "csr" else X


@everywhere
def test_the_matrix_its_diagonal_and_its_sums(kind, layout):
    X = fingerprints(203, kind, layout)
    gram, K = gram_of(X, "tanimoto", amplitude=2.5), 2.5 * matrix_of(X, "tanimoto")
    assert (gram.cost_per_entry > X.shape[1]) == (layout == "dense")
    assert_allclose(_core.matrix(gram, threads=1), K, rtol=0, atol=1e-14)
    assert_array_equal(_core.diagonal(gram, threads=1), 2.5)
    weights = np.random.default_rng(1).normal(size=(3, 203))
    for some in (weights, weights[:1]):
        assert_allclose(_core.combine(gram, some, threads=1), K @ some.T, rtol=0, atol=1e-12)


@everywhere
@pytest.mark.parametrize("other_layout", LAYOUTS)
def test_against_other_points_with_a_scale_for_each_feature(kind, layout, other_layout):
    X, Y = fingerprints(101, kind, layout), fingerprints(77, kind, other_layout, seed=1)
    scale = np.linspace(0, 3, X.shape[1])
    gram = gram_of(X, "tanimoto", scale).against(points_of(Y))
    K = matrix_of(X, "tanimoto", scale, against=Y)
    assert_allclose(_core.matrix(gram, threads=1), K, rtol=0, atol=1e-14)
    sums = _core.combine(gram, np.ones((1, 101)), threads=1)
    assert_allclose(sums[:, 0], K.sum(axis=0), rtol=0, atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_on_bits_it_is_jaccards_index(layout):
    X = fingerprints(60, "bits", layout)
    K = _core.matrix(gram_of(X, "tanimoto"), threads=1)
    assert_allclose(K, 1 - cdist(X > 0, X > 0, "jaccard"), rtol=0, atol=2e-16)
    assert_array_equal(K[:2, :4], [[1, 1, 0, 0]] * 2)
    assert K[2, 3] == 1


@everywhere
@pytest.mark.parametrize("float32", [True, False])
def test_a_solve_is_certified(kind, layout, float32):
    X = fingerprints(900, kind, layout)
    programme = classification(X @ np.random.default_rng(1).normal(size=90) > 0, C=3.0)
    gram = gram_of(X, "tanimoto")
    solved = programme.solve(gram, float32_descent=float32, skipping="on")
    programme.check_optimal(solved, matrix_of(X, "tanimoto"))
    assert solved.counters["float32_rounds"] == float32 * solved.counters["rounds"]
    threaded = programme.solve(gram, float32_descent=float32, skipping="on", threads=3)
    assert_array_equal(threaded.coefficients, solved.coefficients)


@everywhere
def test_the_float32_bound_holds_so_that_few_points_are_recomputed(kind, layout):
    X = fingerprints(1500, kind, layout)
    y = np.arange(1500) % 2 == 1
    X = sparse.hstack([sparse.csr_array(X), np.outer(abs(X).sum(axis=1), [1, 1]) * np.c_[y, ~y]])
    X = sparse.csr_array(X) if layout == "csr" else X.toarray()
    programme = classification(y, C=10.0)
    solved = programme.solve(gram_of(X, "tanimoto"))
    programme.check_optimal(solved, matrix_of(X, "tanimoto"))
    assert solved.counters["float32_rounds"] > 0
    assert solved.counters["certified_points"] < len(y) / 2


@pytest.mark.parametrize("factor", [1e-100, 1e-25, 1e25, 1e100])
def test_points_beyond_the_range_of_float32_are_solved_in_float64(factor):
    X = fingerprints(200)
    X[100:] *= factor
    programme = classification(np.arange(200) % 2 == 0)
    solved = programme.solve(gram_of(X, "tanimoto"))
    assert solved.counters["float32_rounds"] == 0
    programme.check_optimal(solved, matrix_of(X, "tanimoto"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_points_whose_norms_leave_float64_are_refused(factor, layout):
    X = fingerprints(20, layout=layout)
    with pytest.raises(ValueError, match="too large or too small for the Tanimoto"):
        gram_of(X * factor, "tanimoto")
    with pytest.raises(ValueError, match="too large or too small for the Tanimoto"):
        gram_of(X, "tanimoto").against(points_of(X * factor))


@everywhere
def test_derivatives_match_finite_differences(kind, layout):
    X, Y = fingerprints(50, kind, layout), fingerprints(70, kind, layout, seed=1)
    scale = np.linspace(0.5, 2, 90)
    weights = np.random.default_rng(2).normal(size=(50, 70))
    gram = gram_of(X, "tanimoto", scale, amplitude=2.5)
    found = gram.differentiate(points_of(Y), _core.stored_gram(weights), threads=1)

    def column_sums(shift):
        K = 2.5 * matrix_of(X, "tanimoto", scale, against=Y + shift * np.ones(Y.shape))
        return (weights * K).sum(axis=0)

    assert_allclose(found.total, column_sums(0).sum(), rtol=1e-12)
    weights[:2, :2] = 0  # the kernel jumps where both points are zero, and the slope counts as 0
    slopes = [(column_sums(step) - column_sums(-step)) / 2e-6 for step in 1e-6 * np.eye(90)]
    assert_allclose(found.by_columns, np.transpose(slopes), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_neighbourhoods_give_the_exact_weights_and_variances(kind):
    X, targets = fingerprints(13, kind), fingerprints(11, kind, seed=1)
    formula = _core.KernelFormula(90, 0)
    formula.add_factor("tanimoto", columns=list(range(90)), scale=[1.0] * 90, tangents=[])
    formula.add_term(2.5, [0], [])
    neighbours = np.tile([*range(13), -1], (11, 1))
    blocks = _core.Neighbourhoods(formula, X, np.full(13, 0.1), targets, np.zeros(11), neighbours)
    weights, variances, _ = blocks.krige(np.empty((13, 0)), threads=1)
    cross = 2.5 * matrix_of(X, "tanimoto", against=targets)
    expected = np.linalg.solve(2.5 * matrix_of(X, "tanimoto") + 0.1 * np.eye(13), cross)
    assert_allclose(weights[:, :13], expected.T, rtol=0, atol=1e-12)
    assert_allclose(variances, 2.5 - (cross * expected).sum(axis=0), rtol=0, atol=1e-12)


def test_vecchias_sums_on_all_predecessors_are_the_exact_ones():
    X, y = fingerprints(14), np.random.default_rng(1).normal(size=(14, 1))
    formula = _core.KernelFormula(90, 1)
    formula.add_factor("tanimoto", columns=list(range(90)), scale=[1.0] * 90, tangents=[])
    formula.add_term(2.5, [0], [0])
    neighbours = np.where(np.tri(14, k=-1, dtype=bool), np.arange(14), -1)
    noise = np.full(14, 0.1)
    log_determinant, moments, _ = _core.Neighbourhoods(
        formula, X, noise, X, noise, neighbours
    ).vecchia_sums(y, y, n_basis=0, weights=np.ones(14), differentiate=True, threads=1)
    K = 2.5 * matrix_of(X, "tanimoto")
    C = K + np.diag(noise)
    alpha = np.linalg.solve(C, y[:, 0])
    expected = [np.linalg.slogdet(C)[1], np.trace(np.linalg.solve(C, K))]
    assert_allclose(log_determinant[:2], expected, rtol=1e-11)
    assert_allclose(moments[:2, 0, 0], [alpha @ y[:, 0], -alpha @ K @ alpha], rtol=1e-11)

"""SVC reaches the optimum, and says so truthfully."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian import SVC
from gramian._runtime import _core
from tests.oracles import blobs, dense, dual_objectives, kernel_matrix, kkt_gaps

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("tol", [1e-1, 1e-3, 1e-9])
@pytest.mark.parametrize(("n_rows", "n_classes"), [(150, 3), (2000, 2)])
def test_the_reported_gap_is_the_true_one(n_rows, n_classes, tol):
    X, y = blobs(n_rows, n_classes=n_classes)
    model = SVC(C=3, gamma=0.5, tol=tol).fit(X, y)
    gaps = kkt_gaps(model, kernel_matrix(X, X, gamma=0.5), y)
    assert gaps.max() <= tol
    assert_allclose(np.maximum(model.kkt_gap_, 0), gaps, atol=1e-10, rtol=0)


def test_hard_margin_solved_on_paper():
    # The closest points are (1, 1) and (4, 5), 5 apart. So w = 2 (3, 4) / 5², and α = 2 / 5².
    X, y = [[1, 1], [0, -1], [-2, 2], [4, 5], [6, 5], [3, 8]], [0, 0, 0, 1, 1, 1]
    model = SVC(kernel="linear", C=np.inf, tol=1e-12).fit(X, y)
    assert_array_equal(model.support_, [0, 3])
    assert_allclose(model.coef_, [[0.24, 0.32]], rtol=1e-11)
    assert_allclose(model.intercept_, [-1.56], rtol=1e-11)
    assert_allclose(model.dual_coef_, [[-0.08, 0.08]], rtol=1e-11)
    assert_allclose(model.margin_, [2.5], rtol=1e-11)
    assert_allclose(model.dual_objective_, [0.08], rtol=1e-11)


def test_hard_margin_leaves_out_rows_without_weight():
    X, y = [[0], [4], [5]], [0, 1, 0]
    model = SVC(kernel="linear", C=np.inf, tol=1e-12).fit(X, y, sample_weight=[1, 3, 0])
    assert_allclose(model.margin_, [2], rtol=1e-11)


def test_hard_margin_with_a_flexible_kernel_makes_no_mistake():
    X, y = blobs(100, 10)
    model = SVC(C=np.inf, gamma=0.5).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() >= 1 - model.tol


@pytest.mark.parametrize(
    ("kernel", "X", "y"),
    [
        ("linear", [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]),
        ("linear", *blobs(500)),
        ("rbf", [[0], [1], [1], [2]], [0, 0, 1, 1]),
        ("rbf", [[1], [1]], [0, 1]),
    ],
    ids=["xor", "overlap", "shared point", "one point"],
)
def test_hard_margin_refuses_inseparable_data(kernel, X, y):
    with pytest.raises(ValueError, match=f"can't be separated.*{_core.min_relative_margin:g}"):
        SVC(kernel=kernel, C=np.inf).fit(X, y)


def test_hard_margin_names_the_inseparable_pair():
    with pytest.raises(ValueError, match="'b' and 'c'"):
        SVC(kernel="linear", C=np.inf).fit([[-5], [1], [2], [3]], ["a", "b", "c", "b"])


def test_margin_is_the_reciprocal_norm_of_each_plane():
    model = SVC(kernel="linear").fit(*blobs(n_classes=4))
    assert_allclose(model.margin_, 1 / np.linalg.norm(model.coef_, axis=1), rtol=1e-9)


def test_margin_of_a_constant_model_is_infinite():
    assert SVC(kernel="linear").fit(np.zeros((4, 1)), [0, 1, 0, 1]).margin_ == np.inf


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_results_are_bit_identical_for_any_thread_count(n_classes, layout):
    X, y = blobs(3000, 24, n_classes, spread=2)

    def results(n_threads):
        model = SVC(n_threads=n_threads).fit(layout(X), y)
        fitted = [dense(model.dual_coef_), model.intercept_, model.n_iter_, model.kkt_gap_]
        return [*fitted, model.dual_objective_, model.decision_function(layout(X[:700]))]

    expected = results(1)
    for n_threads in (2, 5):
        for actual, wanted in zip(results(n_threads), expected, strict=True):
            assert_array_equal(actual, wanted)


@pytest.mark.parametrize("cache_size", [1e-3, 3000, 1e30])
def test_any_cache_size_reaches_the_optimum(cache_size):
    X, y = blobs(1500, 40, spread=4)
    model = SVC(gamma=0.002, cache_size=cache_size).fit(X, y)
    assert kkt_gaps(model, kernel_matrix(X, X, gamma=0.002), y).max() <= model.tol


@st.composite
def problems(draw):
    n_classes = draw(st.integers(2, 4))
    shape = draw(st.integers(2 * n_classes, 50)), draw(st.integers(1, 20))
    X, y = blobs(*shape, n_classes, seed=draw(st.integers(0, 1000)))
    return X.round(draw(st.sampled_from([0, 8]))), y  # whole numbers bring duplicates and ties


@seeded
@given(
    problem=problems(),
    kernel=st.sampled_from(["linear", "rbf", "poly", "sigmoid"]),
    C=st.floats(1e-3, 1e2),
    gamma=st.floats(1e-3, 0.5),
    layout=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
    data=st.data(),
)
def test_every_fit_is_feasible_and_optimal(problem, kernel, C, gamma, layout, data):
    X, y = problem
    weights = np.array(data.draw(st.lists(st.floats(0.1, 4), min_size=len(y), max_size=len(y))))
    model = SVC(kernel=kernel, C=C, gamma=gamma).fit(layout(X), y, weights)
    K = kernel_matrix(X, X, kernel, gamma=gamma)
    assert kkt_gaps(model, K, y, weights).max() <= model.tol
    assert_allclose(model.dual_objective_, dual_objectives(model, K, y), rtol=1e-8)


@seeded
@given(problem=problems(), shift=st.floats(-1e6, 1e6), power=st.integers(-200, 200))
def test_default_model_ignores_row_order_origin_and_units(problem, shift, power):
    X, y = problem
    moved = (X + shift) * 10.0**power
    model = SVC(tol=1e-9, decision_function_shape="ovo")
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(moved[::-1], y[::-1]).decision_function(moved), expected, atol=1e-6)

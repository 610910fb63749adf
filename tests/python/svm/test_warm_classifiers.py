"""warm_start=True on the classifiers, and the matching of support vectors that it rests on."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from gramian import SVC, NuSVC
from gramian.svm._warm_start import follow_bounds, match_support, previous_coefficients
from tests.oracles import blobs, kernel_matrix

both = pytest.mark.parametrize("kind", [SVC, NuSVC])
WARM = {"gamma": 0.3, "warm_start": True, "decision_function_shape": "ovo"}


def refit_both_ways(model, X, y):
    """Refit warm, check that it reaches a cold fit's optimum, and return the two."""
    cold = clone(model).fit(X, y)
    model.fit(X, y)
    assert_allclose(model.decision_function(X), cold.decision_function(X), atol=1e-5)
    assert_allclose(model.dual_objective_, cold.dual_objective_, rtol=1e-7)
    return model, cold


def converged(kind, X, y, **params):
    """Return a model so exact that a refit from its own solution has nothing to do."""
    return kind(tol=1e-10, **WARM | params).fit(X, y).set_params(tol=1e-8)


@pytest.mark.parametrize("after", [np.asarray, sparse.csr_array, np.asfortranarray, np.float32])
@pytest.mark.parametrize("before", [np.asarray, sparse.csr_array])
def test_coefficients_follow_their_rows_in_any_layout(before, after):
    X, y = blobs(n_features=12)
    X = X.astype(np.float32).astype(np.float64)
    X[0] = 0
    model = SVC().fit(before(X), y)
    expected = np.zeros((1, len(X)))
    expected[:, model.support_] = sparse.csr_array(model.dual_coef_).toarray()
    order = np.random.default_rng(0).permutation(len(X))[10:]
    window = np.vstack([X[order] + 0.0, X[:5] + 1])
    assert_array_equal(
        previous_coefficients(model.set_params(warm_start=True), after(window)),
        np.pad(expected[0, order], (0, 5)),
    )


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1000), st.integers(1, 80))
def test_repeated_rows_are_matched_one_to_one(seed, n_rows):
    random = np.random.default_rng(seed)
    X, window = (random.integers(-1, 2, (n, 2)) for n in (40, n_rows))
    model = SVC().fit(X, np.arange(40) % 2)
    vectors, rows = match_support(model, window)
    assert_array_equal(model.support_vectors_[vectors], window[rows])
    before, after = (
        np.bincount((Z + 1) @ [3, 1], minlength=9) for Z in (X[model.support_], window)
    )
    assert len(set(vectors)) == len(set(rows)) == len(rows) == np.minimum(before, after).sum()


def test_nothing_to_match_gives_none():
    X, y = blobs(n_features=12)
    assert previous_coefficients(SVC(warm_start=True), X) is None
    assert previous_coefficients(SVC(warm_start=True).fit(X, y), X + 1) is None
    model = SVC(kernel="precomputed", warm_start=True).fit(X @ X.T, y)
    assert previous_coefficients(model, np.eye(5)) is None


@both
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_same_rows_in_another_order_need_no_work(kind, n_classes):
    X, y = blobs(n_classes=n_classes)
    X[:20] = X[20:40]  # repeated, with equal and with different labels
    model, _ = refit_both_ways(converged(kind, X, y), sparse.csr_array(X[::-1]), y[::-1])
    assert not model.n_iter_.any()


@both
def test_pairs_survive_a_change_of_classes(kind):
    X, y = blobs(200, n_classes=4)
    names = np.array(["a", "b", "c", "d"])[y]
    model = converged(kind, X[y % 2 == 1], names[y % 2 == 1])
    for classes, is_new in [([0, 1, 3], [1, 1, 0]), ([1, 2, 3], [1, 0, 1]), ([2, 3], [0])]:
        rows = np.isin(y, classes)
        refit_both_ways(model, X[rows], names[rows])
        assert_array_equal(model.n_iter_ > 0, is_new)
        model.set_params(tol=1e-10).fit(X[rows], names[rows]).set_params(tol=1e-8)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        *[(SVC, {"C": C}) for C in (1e-3, 0.5, 4, 1e9, np.inf)],
        *[(NuSVC, {"nu": nu}) for nu in (0.2, 0.9)],
        *[
            (kind, change)
            for kind in (SVC, NuSVC)
            for change in ({"gamma": 1}, {"kernel": "poly"}, {"class_weight": {0: 0, 1: 2}})
        ],
    ],
)
def test_other_parameters_reach_their_own_optimum(kind, change):
    X, y = blobs(n_features=10, n_classes=3)
    model, cold = refit_both_ways(converged(kind, X, y).set_params(**change), X, y)
    assert_array_equal(model.support_, cold.support_)


@both
def test_a_sliding_window_takes_fewer_iterations(kind):
    X, y = blobs(605, n_features=10)
    model = kind(**WARM).fit(X[:600], y[:600]).fit(X[5:], y[5:])
    cold = clone(model).fit(X[5:], y[5:])
    assert model.n_iter_ < 0.8 * cold.n_iter_
    assert_allclose(model.dual_objective_, cold.dual_objective_, rtol=1e-5)


@both
def test_unrelated_data_is_a_cold_fit(kind):
    X, y = blobs(n_features=12)
    for rows, labels in [(X[:, :6] + 1, y), (X, np.array(["u", "v"])[y]), (X, 1 - y)]:
        model, cold = refit_both_ways(converged(kind, X, y), rows, labels)
        assert_array_equal(model.dual_coef_, cold.dual_coef_)


def shared_letters(A, B):
    return np.array([[len(set(str(a)) & set(str(b))) + (a == b) for b in B] for a in A])


def test_samples_without_features_are_matched_by_content_or_position():
    X, y = blobs(20)
    words = [str(7919 * i) for i in range(20)]
    backwards, forwards = slice(None, None, -1), slice(None)
    for kernel, rows, order in [
        (kernel_matrix, X, backwards),
        (kernel_matrix, pd.DataFrame(X), backwards),
        (shared_letters, words, backwards),
        (shared_letters, [list(word) for word in words], forwards),
        (shared_letters, [(word, [0]) for word in words], forwards),
        ("precomputed", kernel_matrix(X, X), forwards),
    ]:
        model, _ = refit_both_ways(converged(SVC, rows, y, kernel=kernel), rows[order], y[order])
        assert not model.n_iter_.any()


def test_bounded_coefficients_follow_a_bound_that_stays_near():
    coefficients, old = np.array([[0, 0.5, 1, -1, 1, 1]]), np.ones(6)
    moved = follow_bounds(coefficients, old, np.array([4, 4, 4, 4, 1e6, np.inf]))
    assert_array_equal(moved, [[0, 0.5, 4, -4, 1, 1]])

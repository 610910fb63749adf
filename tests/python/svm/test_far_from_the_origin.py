"""A shift of the points changes only a linear model's intercept, so it costs no digits."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from gramian import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM
from gramian.io import read_libsvm_model, write_libsvm_model
from gramian.kernels import RBF, Linear, Polynomial

SHIFT = np.array([1.7e9, 0, -1e8, 0, 0])
KERNELS = [
    "linear",
    2 * Linear(active_dims=[3, 2, 0]),
    Polynomial(degree=1, gamma=0.5),
    RBF(2.0, active_dims=[1, 3]) + Linear(),
]


def problem(n_classes=2):
    random = np.random.default_rng(0)
    X = (random.normal(size=(200, 5)) + SHIFT) - SHIFT  # so that the shift is exact
    y = X.sum(axis=1) + random.normal(size=200)
    return X, np.digitize(y, np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1]))


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, SVDD])
def test_the_values_are_those_near_the_origin(kind, kernel, layout):
    X, y = problem()
    settings = {"kernel": kernel, "tol": 1e-7} | ({"nu": 0.8} if kind is NuSVC else {})
    near, far = kind(**settings).fit(X, y), kind(**settings).fit(layout(X + SHIFT), y)
    assert_allclose(values(far, layout(X + SHIFT)), values(near, X), atol=1e-4)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_several_classes_their_weights_and_their_probabilities(layout):
    X, y = problem(n_classes=3)
    settings = {"kernel": "linear", "tol": 1e-7, "probability": True, "random_state": 0}
    near, far = SVC(**settings).fit(X, y), SVC(**settings).fit(layout(X + SHIFT), y)
    assert_allclose(far.predict_proba(X + SHIFT), near.predict_proba(X), atol=1e-4)
    assert_allclose(sparse.csr_array(far.coef_).toarray(), near.coef_, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_functions_keep_their_digits(n_classes):
    X, y = problem(n_classes)
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X + SHIFT, y)
    expected = model.decision_function(X + SHIFT)
    assert_allclose(model.function_(X + SHIFT) + model.intercept_, expected, atol=1e-4)


def test_rows_without_weight_have_no_say_in_the_centre():
    X, y = problem()
    rows, weights = np.vstack([X, X + SHIFT, X + SHIFT]), np.repeat([1, 0, 0], 200)
    model = SVC(kernel="linear", tol=1e-7)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(
        model.fit(rows, np.tile(y, 3), weights).decision_function(X), expected, atol=1e-5
    )


def test_a_search_scores_alike():
    X, y = problem()
    near, far = (
        SVCCV(SVC(kernel="linear", tol=1e-7), Cs=[0.1, 1]).fit(A, y) for A in (X, X + SHIFT)
    )
    assert_allclose(far.cv_results_["mean_test_score"], near.cv_results_["mean_test_score"])


def test_a_one_class_plane_cuts_off_the_rows_nearest_to_the_origin():
    X = problem()[0] + SHIFT
    model = OneClassSVM(kernel="linear", nu=0.1025).fit(X)
    nearest = np.argsort((X - SHIFT) @ SHIFT)[:20]
    assert set(np.flatnonzero(model.predict(X) == -1)) == set(nearest)


def test_the_centre_of_a_ball_moves_with_the_points():
    X, _ = problem()
    near, far = (SVDD(kernel="linear", tol=1e-9).fit(A) for A in (X, X + SHIFT))
    assert_allclose(far.center_ - SHIFT, near.center_, atol=1e-5)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("epoch", "spread"), [(1.7e9, 86_400), (1.7e12, 1000), (1.7e12, 60_000)])
@pytest.mark.parametrize(("kind", "n_classes"), [(SVR, 20), (SVC, 2), (SVC, 3)])
def test_widely_spread_timestamps_keep_their_intercept(
    kind, n_classes, epoch, spread, layout, tmp_path
):
    X, y = problem(n_classes)
    X = np.column_stack([np.round(spread * X[:100, 0]), X[:100, 1]])
    y, far = y[:100] / (10 if kind is SVR else 1), X + np.array([epoch, 0])
    settings = {"kernel": "linear"} | ({} if kind is SVR else {"decision_function_shape": "ovo"})
    model = kind(**settings).fit(layout(far), y)
    expected = values(kind(**settings).fit(X, y), X).reshape(100, -1)
    write_libsvm_model(model, tmp_path / "model", zero_based=True)
    exported = read_libsvm_model(tmp_path / "model", zero_based=True)
    exported.decision_function_shape = "ovo"
    by_weights = far @ sparse.csr_array(model.coef_).toarray().T + model.intercept_
    for found in (values(model, far), values(exported, far), by_weights):
        assert_allclose(found.reshape(100, -1), expected, atol=0.02)


@pytest.mark.allocator
def test_sparse_weights_take_no_memory_for_unused_columns():
    X, y = problem()
    rows, last = sparse.csr_array(X), 2**31 - 2
    wide = sparse.csr_array((rows.data, last - rows.indices, rows.indptr), (200, last + 1))
    model = SVC(kernel="linear").fit(wide, y)
    tracemalloc.start()
    coef, peak = model.coef_, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert coef.indices.tolist() == list(range(last - 4, last + 1))
    assert_allclose(coef.data[::-1], SVC(kernel="linear").fit(X, y).coef_[0], atol=1e-2)

"""SVC gives libsvm's models, in scikit-learn's layout."""

import inspect

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm

from gramian import SVC, NuSVC
from tests.oracles import blobs, dense, dual_objectives, kernel_matrix, kkt_gaps

# libsvm rounds kernel values to float32, which limits how closely the two can agree.
TOL, AGREEMENT = 1e-8, 1e-4

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "poly", "gamma": 0.2, "degree": 3, "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
]
layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix], ids=["dense", "csr"])


def fit_both(X, y, sample_weight=None, **params):
    params = {"tol": TOL, "decision_function_shape": "ovo"} | params
    return [kind(**params).fit(X, y, sample_weight) for kind in (SVC, svm.SVC)]


def assert_same_decisions(ours, theirs, X):
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=AGREEMENT, rtol=0)


@layouts
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_decisions_and_objective_agree(kernel, n_classes, weighted, layout):
    X, y = blobs(200, n_classes=n_classes)
    X, y, queries = layout(X[:150]), y[:150], layout(X[150:])
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    class_weight = {0: 2.5, 1: 0.5} if weighted else None
    ours, theirs = fit_both(X, y, weights, C=2, class_weight=class_weight, **kernel)

    assert_same_decisions(ours, theirs, queries)
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    K = kernel_matrix(X, X, **kernel)
    assert_allclose(ours.dual_objective_, dual_objectives(theirs, K, y), rtol=1e-7)
    assert_allclose(ours.dual_objective_, dual_objectives(ours, K, y), rtol=1e-10)
    assert kkt_gaps(ours, K, y, weights).max() <= TOL


@layouts
@pytest.mark.parametrize("n_classes", [2, 4])
def test_fitted_attributes_have_the_same_types_shapes_and_values(n_classes, layout):
    X, y = blobs(60, 12, n_classes, spread=2)
    ours, theirs = fit_both(layout(X.astype(np.float32)), y, kernel="linear", C=0.1)
    names = (
        "class_weight_ classes_ coef_ dual_coef_ intercept_ n_support_ support_ support_vectors_"
    )
    for name in [*names.split(), "n_iter_"]:
        mine, expected = getattr(ours, name), getattr(theirs, name)
        assert (type(mine), mine.dtype, mine.shape) == (
            type(expected),
            expected.dtype,
            expected.shape,
        )
        if name != "n_iter_":
            assert_allclose(dense(mine), dense(expected), atol=AGREEMENT, err_msg=name)
    assert ours.dual_coef_.size == theirs.dual_coef_.size
    assert (ours.shape_fit_, ours.n_features_in_, ours.fit_status_) == ((60, 12), 12, 0)


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="older scikit-learn")
def test_sparse_attributes_follow_the_configured_interface():
    X, y = blobs()
    with sklearn.config_context(sparse_interface="sparray"):
        model = SVC(kernel="linear").fit(sparse.csr_matrix(X), y)
        kinds = {type(model.coef_), type(model.dual_coef_), type(model.support_vectors_)}
    assert kinds == {sparse.csr_array}


@pytest.mark.parametrize("kinds", [(SVC, svm.SVC), (NuSVC, svm.NuSVC)])
def test_defaults_are_scikit_learns(kinds):
    ours, theirs = (inspect.signature(kind).parameters for kind in kinds)
    assert ours["probability"].default is False
    for name in theirs.keys() - {"probability", "cache_size"}:
        assert ours[name].default == theirs[name].default, name


@layouts
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"gamma": "auto"},
        {"class_weight": "balanced"},
        {"shrinking": False},
        {"decision_function_shape": "ovr"},
        {"kernel": "poly"},
        {"gamma": 0},
        {"kernel": "poly", "degree": 0},
        {"kernel": "poly", "gamma": 0.0, "coef0": -2},
        {"kernel": "sigmoid", "gamma": 0.0},
    ],
    ids=str,
)
def test_parameters_mean_the_same(params, layout):
    X, y = blobs(n_classes=3)
    keep = np.arange(len(y)) >= 30 * y  # classes of unequal size
    X, y = layout(3 * X[keep]), y[keep]
    assert_same_decisions(*fit_both(X, y, **params), X)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_precomputed_kernel(n_classes):
    X, y = blobs(n_classes=n_classes)
    K = kernel_matrix(X, X[:90], gamma=0.3)
    ours, theirs = fit_both(K[:90], y[:90], kernel="precomputed")
    assert_same_decisions(ours, theirs, K[90:])
    assert_array_equal(ours.support_, theirs.support_)
    assert ours.support_vectors_.shape == theirs.support_vectors_.shape


def test_three_classes_with_very_unequal_weights():
    X, y = blobs(n_classes=3)
    weights = np.array([1e-3, 1, 30])[y] * np.random.default_rng(0).uniform(0.5, 2, len(y))
    assert_same_decisions(*fit_both(X, y, weights, gamma=0.5), X)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("opposite", [False, True])
def test_duplicate_rows(kernel, opposite):
    X, y = blobs(80)
    X, y = np.vstack([X, X[:30]]), np.concatenate([y, 1 - y[:30] if opposite else y[:30]])
    assert_same_decisions(*fit_both(X, y, kernel=kernel), X)


def test_large_C_with_a_wide_kernel_needs_float64():
    X, y = blobs(2400)
    ours, theirs = fit_both(X[:400], y[:400], C=1e5, gamma=1e-3, tol=1e-3)
    assert kkt_gaps(ours, kernel_matrix(X[:400], X[:400], gamma=1e-3), y[:400]).max() <= 1e-3
    assert ours.score(X[400:], y[400:]) >= theirs.score(X[400:], y[400:]) - 0.005


def test_tied_votes():
    X, y = blobs(n_classes=5, spread=2)
    queries = 3 * np.random.default_rng(0).normal(size=(500, 4))
    params = {"kernel": "linear", "decision_function_shape": "ovr"}
    voted, voted_by_libsvm = fit_both(X, y, **params)
    ranked, ranked_by_libsvm = fit_both(X, y, break_ties=True, **params)

    assert (voted.predict(queries) != ranked.predict(queries)).any()
    assert_array_equal(voted.predict(queries), voted_by_libsvm.predict(queries))
    assert_array_equal(ranked.predict(queries), ranked_by_libsvm.predict(queries))
    assert_array_equal(ranked.predict(queries), ranked.decision_function(queries).argmax(axis=1))


def test_a_decision_value_of_zero_goes_to_the_second_class():
    ours, theirs = fit_both([[-1.0], [1.0]], ["a", "b"], kernel="linear")
    assert ours.decision_function([[0.0]]) == 0
    assert ours.predict([[0.0]]) == theirs.predict([[0.0]]) == "b"


@pytest.mark.parametrize(
    "names", [["pear", "apple", "fig"], [7, -3, 2], [2.0, 0.0, -1.0], [True, False]], ids=str
)
def test_labels_of_any_type_and_order(names):
    X, y = blobs(n_classes=len(names))
    ours, theirs = fit_both(X, np.array(names)[y], class_weight={names[0]: 2})
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_same_decisions(ours, theirs, X)


@pytest.mark.parametrize("break_ties", [False, True])
def test_a_pair_value_of_exactly_zero_counts_as_in_scikit_learn(break_ties):
    X, y = np.arange(20.0)[:, None], np.arange(20) % 3
    ours, theirs = (k(gamma=1e6, break_ties=break_ties).fit(X, y) for k in (SVC, svm.SVC))
    assert ours.intercept_[0] == 0
    assert_allclose(ours.decision_function(X + 0.5), theirs.decision_function(X + 0.5), atol=1e-6)
    assert (ours.predict(X + 0.5) == theirs.predict(X + 0.5)).all()

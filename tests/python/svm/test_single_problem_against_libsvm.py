"""OneClassSVM, SVR and NuSVR give libsvm's models, in scikit-learn's layout."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm

import gramian
from tests.oracles import assert_close_and_alike, dense, kernel_matrix, noisy_surface

pytestmark = pytest.mark.parametrize("name", ["OneClassSVM", "SVR", "NuSVR"])

# libsvm keeps kernel values in float32, which limits the agreement.
LIBSVM_ERROR = 2e-4


def fit_both(name, X, y, sample_weight=None, **params):
    models = (getattr(library, name)(tol=1e-7, **params) for library in (gramian, svm))
    return [model.fit(X, y, sample_weight=sample_weight) for model in models]


def assert_same_function(ours, theirs, X):
    method = "decision_function" if hasattr(theirs, "decision_function") else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=LIBSVM_ERROR, rtol=0)


def test_parameters_have_the_same_names_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(lib, name)).parameters for lib in (gramian, svm))
    own = {"false_alarm_rate"} if name == "OneClassSVM" else set()
    assert ours.keys() == {*theirs, *own, "n_threads", "max_time", "warm_start"}
    assert all(each.kind is each.KEYWORD_ONLY for each in [*ours.values(), *theirs.values()])
    for parameter in theirs.keys() - {"cache_size"}:
        assert ours[parameter].default == theirs[parameter].default


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"gamma": "auto", "shrinking": False},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2, "gamma": 0.2, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.02},
    ],
    ids=str,
)
def test_every_kernel_gives_the_same_function(name, params, convert):
    X, y = noisy_surface(150)
    X = convert(X + 1)  # round the origin, the linear one-class SVM has w = 0
    assert_same_function(*fit_both(name, X[:101], y[:101], **params), X)


@pytest.mark.parametrize("setting", [0.03, 0.47, 0.9])
def test_every_setting_gives_the_same_function(name, setting):
    X, y = noisy_surface()
    params = {"epsilon" if name == "SVR" else "nu": setting}
    if name != "OneClassSVM":
        params["C"] = 1 / setting
    assert_same_function(*fit_both(name, X, y, **params), X)


def test_weights_give_the_same_function(name):
    X, y = noisy_surface()
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    assert_same_function(*fit_both(name, X, y, weights, gamma=0.3), X)


def test_duplicate_rows_give_the_same_function(name):
    X, y = noisy_surface(41)
    assert_same_function(*fit_both(name, np.tile(X, (3, 1)), np.r_[y, y, -y]), X)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_attributes_have_the_same_types_shapes_and_values(name, kernel, convert):
    X, y = noisy_surface(61, 8)
    ours, theirs = fit_both(name, convert(X + 1), y, kernel=kernel)
    attributes = [a for a in dir(theirs) if a[-1] == "_" != a[0] and hasattr(theirs, a)]
    assert hasattr(ours, "coef_") == (kernel == "linear")
    for attribute in attributes:
        actual, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert type(actual) is type(expected), attribute
        if attribute == "n_support_":  # scikit-learn 1.6 miscounts them on sparse input
            expected = np.full_like(expected, len(theirs.support_))
        if attribute != "n_iter_":
            assert_close_and_alike(dense(actual), dense(expected), atol=1e-3)


def test_precomputed_and_callable_kernels_agree(name):
    X, y = noisy_surface(150)
    K = kernel_matrix(X, X[:100])
    assert_same_function(*fit_both(name, K[:100], y[:100], kernel="precomputed"), K)
    assert_same_function(*fit_both(name, X[:100], y[:100], kernel=kernel_matrix), X)


def test_predictions_have_the_same_type_and_values(name):
    X, y = noisy_surface(200)
    ours, theirs = fit_both(name, X[:100], y[:100])
    assert_close_and_alike(ours.predict(X[100:]), theirs.predict(X[100:]), atol=LIBSVM_ERROR)
    if name == "OneClassSVM":
        assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=LIBSVM_ERROR)
        assert_array_equal(ours.offset_, -ours.intercept_)

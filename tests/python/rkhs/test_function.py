import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import SVC, SVCCV, SVDD, SVR, KernelRidge, NuSVC, NuSVR, OneClassSVM
from gramian._operators.expansion import Expansion
from gramian.kernels import RBF, Linear, Matern, Polynomial, Sigmoid
from gramian.rkhs import Function, Functions, check_mercer, mercer_expansion
from gramian.rkhs._function import functions

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.normal(size=(60, 3)), RANDOM.normal(size=(9, 3))
BINARY = (X[:, 0] + X[:, 1] ** 2 > 1).astype(int)


def dot(A, B):
    return A @ B.T


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([RBF(), Polynomial(2), 2 * Matern() + Linear(), dot]))
def test_the_laws_of_a_reproducing_kernel_hilbert_space(seed, kernel):
    random = np.random.default_rng(seed)
    f, g = (Function(kernel, random.normal(size=(n, 3)), random.normal(size=n)) for n in (7, 4))
    x = random.normal(size=(1, 3))
    np.testing.assert_allclose(f(X), kernel(X, f.centres) @ f.coefficients, atol=1e-11)
    assert f.inner(Function(kernel, x, [1])) == pytest.approx(f(x)[0])
    assert f.inner(g) == pytest.approx(g.inner(f))
    h = sum([np.float64(2) * f, -g / 4]) - f * 3
    np.testing.assert_allclose(h(X), -f(X) - g(X) / 4, atol=1e-11)
    assert (f + g).norm() ** 2 == pytest.approx(f.norm() ** 2 + 2 * f.inner(g) + g.norm() ** 2)
    assert (f - pickle.loads(pickle.dumps(f))).norm() == 0


def test_it_owns_its_arrays():
    centres, coefficients = X.copy(), np.ones(60)
    f = Function(RBF(), centres, coefficients)
    before = f(QUERIES)
    centres[:], coefficients[:] = 0, 0
    np.testing.assert_array_equal(f(QUERIES), before)
    with pytest.raises(ValueError, match="read-only"):
        f.centres[0] = 0


def test_sums_across_containers():
    f, g = Function(RBF(), sparse.csr_array(X), X[:, 0]), Function(RBF(), QUERIES, np.ones(9))
    np.testing.assert_allclose((f + g)(X), f(X) + g(X), atol=1e-12)
    assert len((f + f).coefficients) == 60

    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    words = Function(shared_letters, ["ab"], [1]) + Function(shared_letters, ["bc"], [2])
    assert words(["b", "c"]).tolist() == [3, 2]

    def by_name(A, B):
        return np.outer(A["a"], B["a"])

    one, two = (Function(by_name, pd.DataFrame({"a": [value]}), [1]) for value in (1, 2))
    assert (one + two).norm() == 3


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Function("rbf", X, X[:, 0]), "kernel must be"),
        (lambda: Function(RBF(), X, [1.0]), "60 finite real numbers"),
        (lambda: Function(RBF(), X, X[:, 0]) * np.inf, "NaN or infinity"),
        (lambda: Function(RBF(), X, X[:, 0])(X[:, :2]), "3 features; got 2"),
        (lambda: Function(RBF(), X, X[:, 0]) + Function(RBF(2), X, X[:, 0]), "different spaces"),
        (lambda: Function(Sigmoid(), [[1], [2]], [1, -1]).norm(), "not positive semi-definite"),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises(ValueError, match=message):
        action()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", dot])
@pytest.mark.parametrize("estimator", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_an_svm_predicts_its_function_plus_its_intercept(estimator, kernel, layout):
    model, queries = estimator(kernel=kernel).fit(layout(X), BINARY), layout(QUERIES)
    expected = getattr(model, "decision_function", model.predict)(queries)
    np.testing.assert_allclose(model.function_(queries) + model.intercept_, expected, atol=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", dot])
def test_each_pair_of_classes_has_its_function(kernel, layout):
    labels = np.digitize(X[:, 0], [-0.6, 0, 0.6])
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(layout(X), labels)
    values = model.function_(layout(QUERIES)) + model.intercept_
    np.testing.assert_allclose(values, model.decision_function(layout(QUERIES)), atol=1e-12)
    np.testing.assert_allclose([1 / f.norm() for f in model.function_], model.margin_)


def test_the_margin_is_one_over_the_norm():
    model = SVC(kernel="linear", C=np.inf).fit([[0, 0], [3, 4], [9, 9]], [0, 1, 1])
    assert 1 / model.function_.norm() == pytest.approx(2.5)


def test_the_function_of_svdd_is_the_centre_of_its_ball():
    model = SVDD(kernel=RBF(3.0)).fit(X)
    distance = (Function(RBF(3.0), QUERIES[:1], [1]) - model.function_).norm()
    assert -(distance**2) == pytest.approx(model.score_samples(QUERIES)[0])


def test_a_search_gives_the_function_of_its_best_model():
    search = SVCCV(make_pipeline(StandardScaler(), SVC()), Cs=[1], gammas=[1], cv=2).fit(X, BINARY)
    scaler, svc = search.best_estimator_
    values = search.function_(scaler.transform(QUERIES)) + svc.intercept_
    np.testing.assert_allclose(values, search.decision_function(QUERIES))


@pytest.mark.parametrize("kernel", ["rbf", dot])
def test_a_model_without_support_vectors_has_the_zero_function(kernel):
    f = SVR(kernel=kernel, epsilon=10).fit(X, BINARY).function_
    assert f.norm() == 0
    assert f(QUERIES).tolist() == [0] * 9
    assert (f + Function(f.kernel, X, X[:, 0])).norm() > 0


@pytest.mark.parametrize("estimator", [SVC, SVDD, KernelRidge])
def test_there_is_no_function_without_a_kernel_or_a_fit(estimator):
    with pytest.raises(NotFittedError):
        _ = estimator().function_
    with pytest.raises(AttributeError, match="precomputed"):
        _ = estimator(kernel="precomputed").fit(RBF(3.0)(X), BINARY).function_


@pytest.mark.parametrize("gamma", [0.1, 0.5, 0.7, 2.0])
def test_one_gamma_is_one_space_for_every_model(gamma):
    f = SVC(gamma=gamma).fit(X, BINARY).function_
    g = KernelRidge(kernel="rbf", gamma=gamma).fit(X, BINARY).function_
    section = Function(RBF((2 * gamma) ** -0.5), QUERIES[:1], [1])
    assert (f + g).inner(section) == pytest.approx((f(QUERIES) + g(QUERIES))[0])
    with pytest.raises(ValueError, match="different spaces"):
        f.inner(Function(RBF((2 * gamma) ** -0.5 + 1e-12), QUERIES[:1], [1]))


@pytest.mark.parametrize("part", [slice(2), slice(None, None, -1), slice(0)])
def test_a_slice_of_several_functions_can_be_called(part):
    several = KernelRidge().fit(X, X).function_
    assert several[part](QUERIES) == pytest.approx(several(QUERIES)[:, part])


def weighted_dot(a, b, weight):
    return weight * float(np.dot(a, b))


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf"},
        {"kernel": "cosine"},
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": "additive_chi2"},
        {"kernel": "poly", "degree": 1.5},
        {"kernel": weighted_dot, "kernel_params": {"weight": 3}},
    ],
)
@pytest.mark.filterwarnings("ignore:K . alpha I is singular")
def test_pickles_keep_every_kind_of_kernel_under_public_names(options):
    rows, queries = np.abs(X), np.abs(QUERIES)
    model = KernelRidge(**options).fit(rows, X).set_params(kernel_params=None)
    stream = pickle.dumps((model, model.function_))
    assert not re.search(rb"gramian\.(rkhs\.)?_", stream)
    twin, several = pickle.loads(stream)
    np.testing.assert_array_equal(twin.predict(queries), model.predict(queries))
    np.testing.assert_array_equal(several(queries), model.function_(queries))
    assert several[0].centres is several[1].centres
    assert (several[0] - model.function_[0]).norm() == 0


def test_mercers_results_are_pickled_under_public_names():
    check, expansion = check_mercer(Sigmoid(), X), mercer_expansion(dot, X, 2)
    stream = pickle.dumps((check, expansion))
    assert not re.search(rb"gramian\.(rkhs\.)?_", stream)
    same_check, same_expansion = pickle.loads(stream)
    np.testing.assert_equal(vars(same_check), vars(check))
    np.testing.assert_array_equal(same_expansion.eigenfunctions(X), expansion.eigenfunctions(X))


def test_weights_that_add_up_to_zero_keep_their_digits_far_from_the_origin():
    centres, x = 1e9 + np.array([[0.0], [1.0], [3.0]]), [[1e9 + 0.25]]
    f = functions(Expansion(Linear(), centres, np.array([[1.0, -2.0, 1.0]]), total=0))
    g = functions(Expansion(Linear(), centres[:2], np.array([[-1.0, 1.0]]), total=0))
    for each in (f, -f / -1, 2 * f - f, (f + g) / 2, pickle.loads(pickle.dumps(f))):
        assert each(x)[0] == pytest.approx(x[0][0], abs=1e-6)
        assert each.norm() == pytest.approx(1)
    ordinary = Function(Linear(), centres, [1, 0, 0])
    assert (f + ordinary)(x)[0] == pytest.approx(1e9 * x[0][0])
    assert Functions([f, f + ordinary])(x)[0, 1] == pytest.approx(1e9 * x[0][0])

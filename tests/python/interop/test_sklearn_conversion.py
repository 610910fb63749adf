"""to_sklearn and from_sklearn, judged by the predictions of scikit-learn's own libsvm."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, InputError, from_sklearn, to_sklearn
from gramian.io import read_libsvm_model, write_libsvm_model
from gramian.kernels import RBF, Linear, Matern, Polynomial

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.normal(size=(2, 80, 4)) * (RANDOM.random((2, 80, 4)) < 0.8)
TARGETS = X[:, 0] + X[:, 1] ** 2 + RANDOM.normal(0, 0.2, 80)
RANKS = TARGETS.argsort().argsort()
TWO, FOUR = np.where(RANKS < 40, "low", "high"), np.array([7, -1, 3, 5])[RANKS // 20]
PROBLEMS = [
    pytest.param("SVC", TWO, id="SVC-2"),
    pytest.param("SVC", FOUR, id="SVC-4"),
    pytest.param("NuSVC", TWO, id="NuSVC-2"),
    pytest.param("NuSVC", FOUR, id="NuSVC-4"),
    pytest.param("SVR", TARGETS, id="SVR"),
    pytest.param("NuSVR", TARGETS, id="NuSVR"),
    pytest.param("OneClassSVM", None, id="OneClassSVM"),
]


def quadratic(A, B):
    return (np.asarray(A) @ np.asarray(B).T + 1) ** 2


FORMS = {
    "rbf": ({}, np.asarray),
    "linear": ({"kernel": "linear"}, np.asarray),
    "poly": ({"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": "auto"}, np.asarray),
    "sparse": ({"gamma": 0.3}, sparse.csr_matrix),
    "sparse linear": ({"kernel": "linear"}, sparse.csr_array),
    "float32": ({}, lambda rows: rows.astype(np.float32)),
    "frame": ({}, lambda rows: pd.DataFrame(rows, columns=list("abcd"))),
    "precomputed": ({"kernel": "precomputed"}, lambda rows: quadratic(rows, X)),
    "function": ({"kernel": quadratic}, np.asarray),
    "function on lists": ({"kernel": quadratic}, np.ndarray.tolist),
}
both_ways = pytest.mark.parametrize(
    ("library", "convert"), [(gramian, to_sklearn), (svm, from_sklearn)], ids=["to", "from"]
)


def assert_alike(converted, original, queries=QUERIES, atol=1e-10):
    for method in ("decision_function", "score_samples", "predict"):
        assert hasattr(converted, method) == hasattr(original, method)
        if hasattr(original, method):
            found, expected = (getattr(each, method)(queries) for each in (converted, original))
            assert found.shape == expected.shape
            if expected.dtype.kind == "f":
                assert_allclose(found, expected, rtol=0, atol=atol)
            else:
                assert_array_equal(found, expected)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@both_ways
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("name", "y"), PROBLEMS)
def test_a_machine_keeps_its_decisions_and_attributes(library, convert, name, y, form):
    parameters, prepare = FORMS[form]
    if name == "NuSVC":
        parameters = parameters | {"nu": 0.95}  # so that even a plane has a margin
    model = getattr(library, name)(**parameters).fit(prepare(X), y)
    before, converted = pickle.dumps(model), convert(model)
    assert pickle.dumps(model) == before
    assert type(converted) is getattr(svm if library is gramian else gramian, name)
    assert_alike(pickle.loads(pickle.dumps(converted)), model, prepare(QUERIES))
    assert_alike(converted, model, prepare(QUERIES))
    assert parameters.items() <= converted.get_params().items()
    # After a sparse fit without classes, scikit-learn's own count may be uninitialised.
    counts = model.n_support_ if hasattr(model, "classes_") else [len(model.support_)]
    assert_array_equal(converted.n_support_, counts)
    attributes = (
        "support_ support_vectors_ dual_coef_ intercept_ offset_ classes_ class_weight_ "
        "n_iter_ fit_status_ shape_fit_ n_features_in_ feature_names_in_"
    )
    for each in attributes.split():
        assert hasattr(converted, each) == hasattr(model, each), each
        if hasattr(model, each):
            found, expected = dense(getattr(converted, each)), dense(getattr(model, each))
            assert_array_equal(found, expected, each)
            assert not np.shares_memory(found, expected), each
    if "linear" in form:
        assert_allclose(dense(converted.coef_), dense(model.coef_), atol=1e-10)


@pytest.mark.parametrize("form", ["rbf", "sparse", "function"])
@pytest.mark.parametrize(("name", "y"), PROBLEMS)
def test_a_converted_model_has_every_attribute_of_a_fit(name, y, form):
    parameters, prepare = FORMS[form]
    theirs = getattr(svm, name)(**parameters).fit(prepare(X), y)
    again = vars(to_sklearn(from_sklearn(theirs)))
    for key, expected in vars(theirs).items():
        if sparse.issparse(expected):
            assert type(again[key]) is type(expected)
        elif isinstance(expected, np.ndarray):
            assert (again[key].dtype, again[key].shape) == (expected.dtype, expected.shape), key
        else:
            is_number = isinstance(expected, float)
            assert again[key] == (pytest.approx(expected) if is_number else expected), key


@both_ways
@pytest.mark.parametrize("form", ["rbf", "sparse", "function"])
@pytest.mark.parametrize("y", [TWO, FOUR], ids=["2", "4"])
def test_probabilities_agree_as_far_as_libsvm_iterates(library, convert, y, form):
    parameters, prepare = FORMS[form]
    model = library.SVC(probability=True, random_state=0, **parameters).fit(prepare(X), y)
    converted, queries = convert(model), prepare(QUERIES)
    # libsvm stops coupling the pairs at a residual of 0.005 / n_classes.
    assert_allclose(converted.predict_proba(queries), model.predict_proba(queries), atol=0.01)
    back = (from_sklearn if library is gramian else to_sklearn)(converted)
    assert_allclose(back.predict_proba(queries), model.predict_proba(queries), atol=1e-12)


@both_ways
@pytest.mark.parametrize(
    "parameters",
    [
        {"class_weight": {7: 3.0, -1: 0.2}},
        {"class_weight": "balanced", "break_ties": True},
        {"decision_function_shape": "ovo", "kernel": "sigmoid", "gamma": 0.1, "coef0": -0.5},
        {"gamma": 0.0, "C": 0.5, "decision_function_shape": "ovo"},
    ],
    ids=str,
)
def test_other_parameters_and_weights(library, convert, parameters):
    model = library.SVC(**parameters).fit(X, FOUR, sample_weight=1.0 + RANKS % 3)
    converted = convert(model)
    assert parameters.items() <= converted.get_params().items()
    assert_array_equal(converted.class_weight_, model.class_weight_)
    assert_allclose(
        converted.decision_function(QUERIES), model.decision_function(QUERIES), atol=1e-10
    )


@pytest.mark.parametrize("form", ["rbf", "sparse", "precomputed", "function"])
def test_rows_and_a_class_without_weight(form):
    parameters, prepare = FORMS[form]
    model = SVC(**parameters).fit(prepare(X), FOUR, sample_weight=(FOUR != 3) * (RANKS % 5))
    assert_alike(to_sklearn(model), model, prepare(QUERIES))


@both_ways
@pytest.mark.parametrize("prepare", [np.asarray, sparse.csr_array])
def test_a_regression_without_support_vectors(library, convert, prepare):
    model = library.SVR(epsilon=100).fit(prepare(X), TARGETS)
    assert not len(model.support_)
    assert_alike(convert(model), model, prepare(QUERIES))


@pytest.mark.parametrize("kernel", [3 * RBF(1.5), Linear(), 0.5 * Polynomial(2, 0.3, 1.0)], ids=str)
def test_a_kernel_object_gets_its_name_and_the_same_fit_again(kernel):
    model = SVR(kernel=kernel, tol=1e-8).fit(X, TARGETS)
    converted = to_sklearn(model)
    assert_alike(converted, model)
    assert_alike(clone(converted).fit(X, TARGETS), model, atol=1e-4)


def test_a_kernel_object_that_scikit_learn_called_is_native_again():
    model = svm.SVC(kernel=Matern(2.0)).fit(X, FOUR)
    converted = from_sklearn(model)
    assert_alike(converted, model)
    assert_array_equal(converted.support_vectors_, X[model.support_])


def test_the_fitted_kernel_counts_and_not_a_later_parameter():
    model = SVC(kernel="poly", gamma=0.2).fit(X, TWO).set_params(kernel="rbf", degree=9, gamma=5)
    assert_alike(to_sklearn(model), model)


@pytest.mark.parametrize(("name", "y"), [("SVC", TWO), ("SVC", FOUR), ("SVR", TARGETS)])
def test_a_linear_model_far_from_the_origin_keeps_its_digits(name, y):
    model = getattr(gramian, name)(kernel="linear").fit(X + 1e6, y)
    converted = to_sklearn(model)
    assert_alike(converted, model, QUERIES + 1e6, atol=1e-8)
    assert_allclose(converted.coef_, model.coef_, atol=1e-10)


@pytest.mark.parametrize(
    "parameters",
    [{"nu": 0.4, "gamma": "modified_mean"}, {"C": 0.05}, {"kernel": 2 * RBF(2.0)}],
    ids=str,
)
def test_a_ball_becomes_the_one_class_machine_of_the_same_boundary(parameters):
    ball = SVDD(tol=1e-8, **{"gamma": 0.1} | parameters).fit(X)
    converted = to_sklearn(ball)
    assert type(converted) is svm.OneClassSVM
    assert_alike(converted, ball)
    assert_array_equal(clone(converted).fit(X).predict(QUERIES), ball.predict(QUERIES))
    ball.calibrate(QUERIES[:50], 0.3)
    assert_alike(to_sklearn(ball), ball, QUERIES[50:])


def test_a_ball_with_known_anomalies():
    ball = SVDD(gamma=0.1).fit(X, anomalies=RANKS < 4)
    assert ball.dual_coef_.min() < 0
    assert_alike(to_sklearn(ball), ball)


def test_a_model_from_a_libsvm_file(tmp_path):
    write_libsvm_model(SVC().fit(X, FOUR), tmp_path / "model", zero_based=True)
    model = read_libsvm_model(tmp_path / "model", zero_based=True)
    assert_alike(to_sklearn(model), model)


WRAPPERS = {
    "pipeline": lambda svc: make_pipeline(FunctionTransformer(lambda X: X), StandardScaler(), svc),
    "one against the rest": OneVsRestClassifier,
    "both": lambda svc: OneVsRestClassifier(make_pipeline(StandardScaler(), svc)),
    "grid search": lambda svc: GridSearchCV(svc, {"C": [1, 10]}, cv=2),
    "calibration": lambda svc: CalibratedClassifierCV(svc, cv=2),
}


@both_ways
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_machines_inside_other_estimators(library, convert, wrapper):
    model = WRAPPERS[wrapper](library.SVC()).fit(X, FOUR)
    converted = convert(model)
    assert type(converted) is type(model)
    assert_alike(converted, model)
    with pytest.raises(InputError, match=r"holds no"):  # none was left behind
        convert(converted)
    assert_alike(convert(model), model)  # and the original still has its own


def test_a_search_becomes_its_best_model():
    search = SVCCV(make_pipeline(StandardScaler(), SVC()), Cs=[1, 10], gammas=[0.1], cv=2)
    converted = to_sklearn(search.fit(X, FOUR))
    assert type(converted[-1]) is svm.SVC
    assert search.best_estimator_[-1].C == converted[-1].C
    assert_alike(converted, search)


def test_converted_models_run_without_gramian(tmp_path):
    search = SVCCV(SVC(kernel="rbf"), Cs=[1, 10], gammas=[0.1], cv=2)
    models = [
        make_pipeline(StandardScaler(), SVC(kernel=2 * RBF(2.0), probability=True)).fit(X, TWO),
        OneVsRestClassifier(search).fit(X, FOUR),
        SVDD(gamma=0.1).fit(sparse.csr_array(X)),
    ]
    cases = [(to_sklearn(each), each.decision_function(QUERIES)) for each in models]
    (tmp_path / "cases").write_bytes(pickle.dumps((QUERIES, cases)))
    program = (
        "import pickle, sys; sys.modules['gramian'] = None\n"
        "X, cases = pickle.load(open('cases', 'rb'))\n"
        "print(max(abs(model.decision_function(X) - values).max() for model, values in cases))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert float(printed) < 1e-10


def test_a_model_from_scikit_learn_can_be_saved_and_fitted_again(tmp_path):
    theirs = svm.SVC(probability=True, tol=1e-8).fit(X, FOUR)
    gramian.save(from_sklearn(theirs), tmp_path / "model")
    ours = gramian.load(tmp_path / "model")
    assert_alike(ours, theirs)
    assert np.isnan(ours.kkt_gap_).all()
    assert_alike(ours.set_params(warm_start=True).fit(X, FOUR), theirs, atol=1e-4)


@both_ways
def test_requests_for_metadata_carry_over(library, convert):
    with config_context(enable_metadata_routing=True):
        model = library.SVC().set_fit_request(sample_weight="exposure").fit(X, TWO)
        assert convert(model).get_metadata_routing().fit.requests["sample_weight"] == "exposure"


class OwnSVC(SVC):
    pass


class TheirOwnSVC(svm.SVC):
    pass


@pytest.mark.parametrize(
    ("convert", "model", "message"),
    [
        (to_sklearn, SVC(kernel=Matern(1.0)), "SVC can't be converted.*kernel Matern"),
        (to_sklearn, SVC(kernel=RBF([1, 2, 3, 4])), "a scale for each"),
        (to_sklearn, SVDD(kernel="linear"), "SVDD with a linear kernel"),
        (to_sklearn, SVR(kernel=quadratic, epsilon=100), "no support vector"),
        (to_sklearn, gramian.KernelRidge(), "KernelRidge can't be converted"),
        (to_sklearn, make_pipeline(gramian.TableEncoder(), SVC()), "TableEncoder can't be"),
        (to_sklearn, SVCCV(Cs=[1], gammas=[1], cv=2, refit=False), "refit=True"),
        (to_sklearn, OwnSVC(), "OwnSVC can't be converted. It is a subclass"),
        (to_sklearn, svm.SVC(), "holds nothing of gramian's"),
        (from_sklearn, TheirOwnSVC(), "TheirOwnSVC can't be converted. It is a subclass"),
        (from_sklearn, svm.LinearSVC(), "LinearSVC is not scikit-learn's SVC"),
    ],
)
def test_what_has_no_equivalent_is_refused_by_name(convert, model, message):
    model.fit(X, RANKS // 40)
    with pytest.raises(InputError, match=message):
        convert(model)


@both_ways
def test_only_a_fitted_estimator_is_taken(library, convert):
    with pytest.raises(NotFittedError):
        convert(library.SVC())
    with pytest.raises(InputError, match="takes a fitted estimator; got a str"):
        convert("model.pickle")
    with pytest.raises(InputError, match="got the class SVC"):
        convert(library.SVC)


def test_models_that_no_fit_would_give_are_refused():
    lacking = svm.SVC().fit(X, FOUR)
    lacking.classes_ = np.arange(5)
    with pytest.raises(InputError, match="don't match its classes"):
        from_sklearn(lacking)
    unbalanced = svm.SVR(kernel="linear").fit(X + 100, TARGETS)
    unbalanced.dual_coef_[0, 0] += 1
    with pytest.raises(InputError, match="don't add up to 0"):
        from_sklearn(unbalanced)

"""NuSVC against libsvm, against SVC, and against the meaning of ν."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

from gramian import SVC, NuSVC
from gramian.kernels import RBF
from gramian.svm._solver import Solver
from tests.oracles import binary_problems, blobs, dense, kernel_matrix

TIGHT = {"tol": 1e-9, "decision_function_shape": "ovo"}
WEIGHT_CHECKS = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
]


def expected_failures(_estimator):
    reason = "it compares decision values to 1e-7, and the default tol is 1e-3"
    return dict.fromkeys(WEIGHT_CHECKS, reason) | {
        "check_class_weight_classifiers": "its weights of 1000 and 0.0001 make nu infeasible"
    }


@pytest.mark.filterwarnings("ignore:No margin")  # some checks draw their labels at random
@estimator_checks.parametrize_with_checks([NuSVC(nu=0.3)], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", WEIGHT_CHECKS)
def test_weight_checks_pass_at_a_tight_tolerance(name):
    getattr(estimator_checks, name)("NuSVC", NuSVC(nu=0.3, tol=1e-11))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "params", [{}, {"nu": 0.3}, {"nu": 0.87, "kernel": "linear"}, {"kernel": "poly"}]
)
def test_the_model_is_libsvms(params, n_classes, convert):
    X, y = blobs(n_features=8, n_classes=n_classes)
    X = convert(X)
    ours, theirs = (kind(**params, **TIGHT).fit(X, y) for kind in (NuSVC, svm.NuSVC))
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_allclose(dense(ours.dual_coef_), dense(theirs.dual_coef_), rtol=1e-4, atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_every_kind_of_kernel_gives_the_same_model():
    X, y = blobs(n_classes=3)
    expected = NuSVC(gamma=1, **TIGHT).fit(X, y).decision_function(X)
    K = kernel_matrix(X, X)
    for kernel, rows in [(RBF(0.5**0.5), X), (kernel_matrix, X), ("precomputed", K)]:
        model = NuSVC(kernel=kernel, **TIGHT).fit(rows, y)
        assert_allclose(model.decision_function(rows), expected, atol=1e-6)


def test_it_is_svc_with_C_at_the_largest_coefficient():
    X, y = blobs()
    model = NuSVC(nu=0.6, **TIGHT).fit(X, y)
    twin = SVC(C=np.abs(model.dual_coef_).max(), **TIGHT).fit(X, y)
    assert_allclose(model.decision_function(X), twin.decision_function(X), atol=1e-6)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.floats(0.3, 1), st.integers(2, 4), st.integers(0, 1000))
def test_nu_bounds_the_violators_and_the_support_and_the_certificate_is_true(nu, n_classes, seed):
    X, y = blobs(60, n_features=12, n_classes=n_classes, seed=seed)
    model, K = NuSVC(nu=nu, gamma=0.2, tol=1e-7).fit(X, y), kernel_matrix(X, X, gamma=0.2)
    intercepts = model.intercept_ * (-1 if n_classes == 2 else 1)
    for pair, (rows, signs, beta) in enumerate(binary_problems(model, y)):
        block = K[np.ix_(rows, rows)]
        margins = signs * (block @ beta + intercepts[pair])
        assert np.mean(margins < 1 - 1e-4) <= nu + 1e-12
        assert np.mean(beta != 0) >= nu - 1e-12
        unscaled = beta * nu * len(rows) / np.abs(beta).sum()
        assert np.abs(unscaled).max() <= 1 + 1e-9
        assert_allclose(model.dual_objective_[pair], -unscaled @ block @ unscaled / 2)
    assert (model.kkt_gap_ <= 1e-7).all()


def test_weights_mean_repetition_and_their_scale_is_nothing():
    X, y = blobs(n_classes=3)
    counts = np.random.default_rng(0).integers(5, size=len(y))
    model = NuSVC(class_weight="balanced", **TIGHT)
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).decision_function(X)
    for unit in (1, 1e-9, 1e3):
        assert_allclose(model.fit(X, y, unit * counts).decision_function(X), expected, atol=1e-6)
        assert counts[model.support_].all()


def test_a_class_weight_is_a_weight_on_its_rows():
    X, y = blobs()
    ours = NuSVC(gamma=1, class_weight={1: 2}, **TIGHT).fit(X, y)
    theirs = svm.NuSVC(gamma=1, **TIGHT).fit(X, y, 1 + y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_a_class_without_weight_keeps_its_column_and_is_never_predicted():
    X, y = blobs(n_classes=3)
    model = NuSVC(class_weight={1: 0}).fit(X, y)
    assert model.decision_function(X).shape == (len(X), 3)
    assert set(model.predict(X)) == {0, 2}


@pytest.mark.parametrize("nu", [0, -0.1, 1.01, np.nan, "0.5", None])
def test_nu_outside_its_range_is_refused(nu):
    with pytest.raises(ValueError, match=r"^nu must be a number above 0 and at most 1"):
        NuSVC(nu=nu).fit(*blobs())


def test_an_infeasible_nu_is_refused_with_ways_out_that_work():
    X, _ = blobs(70)
    y = np.repeat(["common", "fair", "rare"], [40, 21, 9])
    with pytest.raises(
        ValueError, match=r"specified nu is infeasible. nu=0.5.*'rare'.*'common'"
    ) as caught:
        NuSVC().fit(X, y)
    suggested = float(re.search(r"Lower nu to (\S+)", str(caught.value))[1])
    assert suggested == 0.3673
    for params in ({"nu": suggested}, {"nu": 18 / 49}, {"nu": 1, "class_weight": "balanced"}):
        model = NuSVC(gamma=1, probability=True, **params).fit(X, y)
        assert np.isfinite(model.predict_proba(X)).all()


def test_a_single_class_and_nan_are_refused():
    with pytest.raises(ValueError, match="only one class"):
        NuSVC().fit(np.eye(2), [1, 1])
    with pytest.raises(ValueError, match="NaN"):
        NuSVC().fit([[0], [np.nan]], [0, 1])


def test_a_margin_narrower_than_tol_is_resolved():
    X, y = blobs()
    expected = NuSVC(nu=0.8, kernel="linear", **TIGHT).fit(X, y).decision_function(X)
    model = NuSVC(nu=0.8, kernel="linear").fit(X / 1000, y)
    assert_allclose(model.decision_function(X / 1000), expected, atol=0.1)


@pytest.mark.parametrize("X", [blobs(spread=5)[0], np.ones((120, 2)), np.zeros((120, 2))])
def test_a_nu_that_leaves_no_margin_is_reported(X):
    with pytest.warns(ConvergenceWarning, match="No margin.*0 and 1.*raise nu") as caught:
        model = NuSVC(nu=0.05, kernel="linear").fit(X, np.arange(120) % 2)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.fit_status_ == 1
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("limit", [0, 5])
def test_max_iter_gives_a_finite_model(limit):
    X, y = blobs()
    with pytest.warns(ConvergenceWarning, match=f"max_iter={limit}.*raise nu"):
        model = NuSVC(max_iter=limit).fit(X, y)
    assert model.n_iter_ == limit
    assert np.isfinite(model.decision_function(X)).all()


def test_a_very_narrow_margin_is_found_when_that_is_cheap():
    random = np.random.default_rng(5)
    X = random.normal(size=(300, 2))
    y = X[:, 0] + 1.8 * random.normal(size=300) > 0
    model, exact = NuSVC().fit(X, y), NuSVC(tol=1e-12).fit(X, y)
    assert model.fit_status_ == 0
    assert np.mean(model.predict(X) == exact.predict(X)) > 0.98


@pytest.mark.filterwarnings("ignore:No margin")
def test_pivots_that_cannot_find_a_margin_give_up_soon(monkeypatch):
    rounds, run = [], Solver.run

    def counted(*args, **programme):
        solutions = run(*args, **programme)
        rounds.append(solutions.counters["pivoting_rounds"])
        return solutions

    monkeypatch.setattr(Solver, "run", counted)
    random = np.random.default_rng(2)
    X = random.normal(size=(1000, 6)) * np.logspace(-2, 1, 6)
    NuSVC(nu=0.02).fit(X, random.random(1000) < 0.5)
    assert 0 < sum(rounds) < 6000

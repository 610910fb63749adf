"""probability=True: its two algorithms alone, and the classifiers beside libsvm."""

import inspect
import warnings
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn import datasets, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale
from sklearn.utils import estimator_checks

from gramian import SVC, NuSVC
from gramian.svm import _held_out
from gramian.svm._platt import class_probabilities, fit_sigmoids
from gramian.svm._solver import Solver
from tests.oracles import blobs, kernel_matrix

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
both = pytest.mark.parametrize("kind", [SVC, NuSVC])
needs_libsvms = pytest.mark.skipif(
    "probability" not in inspect.signature(svm.SVC).parameters,
    reason="this scikit-learn has dropped probability",
)


def expected_failures(_estimator):
    reason = "the folds can split the copies of a repeated row, but not a weighted one"
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@estimator_checks.parametrize_with_checks(
    [SVC(probability=True)], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@quick
@given(st.integers(0, 1000), st.floats(0, 30), st.sampled_from([1e-6, 1, 1e6]))
def test_each_sigmoid_is_the_best_that_slopes_the_right_way(seed, separation, unit):
    random = np.random.default_rng(seed)
    pairs, is_first = np.arange(240) % 3, random.random(240) < 0.3
    values = unit * (random.normal(size=240) + separation * pairs * is_first)
    weights = random.uniform(0.1, 3, 240)
    A, B = fit_sigmoids(values, is_first, weights, pairs, 3)
    for pair in range(3):
        f, first, w = (each[pairs == pair] for each in (values, is_first, weights))
        targets = np.where(first, 1 - 1 / (w[first].sum() + 2), 1 / (w[~first].sum() + 2))
        residuals = w * (targets - expit(-A[pair] * f - B[pair])) / w.sum()
        by_offset, by_slope = residuals.sum(), residuals @ (f - f.mean()) / f.std()
        assert A[pair] < 0
        assert abs(by_offset) <= 1e-6
        is_flat = A[pair] * f.std() > -2e-3
        assert abs(by_slope) <= 1e-6 or (is_flat and by_slope < 0)


def test_a_sigmoids_weights_mean_repetition():
    random = np.random.default_rng(0)
    values, counts = random.normal(size=50), random.integers(1, 5, 50)
    is_first, pairs = values + random.normal(size=50) > 0, np.zeros(50, int)
    f, first, repeated_pairs = (each.repeat(counts) for each in (values, is_first, pairs))
    assert_allclose(
        fit_sigmoids(values, is_first, counts, pairs, 1),
        fit_sigmoids(f, first, np.ones(len(f)), repeated_pairs, 1),
    )


@pytest.mark.parametrize("value", [0, 0.1])
def test_constant_values_give_the_mean_target(value):
    A, B = fit_sigmoids(np.full(10, value), np.arange(10) < 2, np.ones(10), np.zeros(10, int), 1)
    assert A < 0
    assert_allclose(expit(-A * value - B), (2 * 3 / 4 + 8 / 10) / 10, rtol=1e-6)


@quick
@given(st.integers(0, 1000), st.integers(2, 7))
def test_coupling_recovers_consistent_pairs_and_minimises_otherwise(seed, n_classes):
    random = np.random.default_rng(seed)
    i, j = np.triu_indices(n_classes, 1)
    planted = random.dirichlet(np.full(n_classes, 2), size=4)
    log_odds = np.log(planted[:, i] / planted[:, j])
    assert_allclose(class_probabilities(log_odds, -1, 0, n_classes), planted)

    log_odds = 3 * random.normal(size=(1, len(i)))
    (p,), (r,) = class_probabilities(log_odds, -1, 0, n_classes), expit(log_odds)
    misfit = (1 - r) * p[i] - r * p[j]
    gradient = np.bincount(i, misfit * (1 - r), n_classes) - np.bincount(j, misfit * r, n_classes)
    assert np.ptp(gradient) < 1e-12
    assert p.min() > 0
    assert_allclose(p.sum(), 1)


def fit_libsvm(name, X, y, **params):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it is deprecated
        model = getattr(svm, name)(probability=True, **params).fit(X, y)
        return model, model.probA_, model.probB_


def breast_cancer():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return scale(X), y


@needs_libsvms
@both
@pytest.mark.parametrize(
    "load",
    [
        breast_cancer,
        lambda: datasets.load_digits(n_class=6, return_X_y=True),
        lambda: blobs(900, n_features=10, n_classes=3, spread=1.5),
    ],
    ids=["breast_cancer", "digits", "blobs"],
)
def test_log_loss_is_within_2_percent_of_libsvms(kind, load):
    X, y = load()
    train, test, losses = (X[::2], y[::2]), X[1::2], []
    for seed in range(8):  # each library draws its own folds
        ours = kind(probability=True, random_state=seed).fit(*train)
        theirs, _, _ = fit_libsvm(kind.__name__, *train, random_state=seed)
        losses.append([log_loss(y[1::2], model.predict_proba(test)) for model in (ours, theirs)])
    assert_allclose(*np.mean(losses, axis=0), rtol=0.02)


@needs_libsvms
@pytest.mark.parametrize("n_classes", [2, 4])
def test_libsvms_sigmoids_give_libsvms_probabilities(n_classes):
    X, y = blobs(400 * n_classes, n_classes=n_classes)
    kept = (y > 0) | (np.arange(len(y)) % 2 == 0)
    X, y = X[kept], y[kept]
    theirs, A, B = fit_libsvm("SVC", X, y, random_state=0)
    ours = SVC(probability=True, random_state=0).fit(X, y)
    assert_allclose(ours.probA_, A, rtol=0.15)
    ours.probA_, ours.probB_ = A, B
    # libsvm's coupling is an iteration that stops at a residual of 0.005 / n_classes.
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)


@both
def test_only_the_sigmoids_are_random_and_random_state_fixes_them(kind):
    X, y = blobs(n_classes=3)
    first, again, other = (
        kind(probability=True, random_state=seed, n_threads=threads).fit(X, y)
        for seed, threads in [(1, 1), (np.random.RandomState(1), 3), (2, 1)]
    )
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert (first.probA_ != other.probA_).all()
    plain = kind().fit(X, y)
    for name in ("dual_coef_", "intercept_", "n_iter_", "kkt_gap_"):
        assert_array_equal(getattr(other, name), getattr(plain, name))


@both
def test_every_kind_of_input_gives_the_same_probabilities(kind):
    X, y = blobs(n_classes=3)
    params = {"gamma": 1, "tol": 1e-9, "probability": True, "random_state": 0}
    expected = kind(**params).fit(X, y).predict_proba(X)
    inputs = [
        ("rbf", sparse.csr_array(X)),
        (kernel_matrix, X),
        ("precomputed", kernel_matrix(X, X)),
    ]
    for kernel, rows in inputs:
        model = kind(kernel=kernel, **params).fit(rows, y)
        assert_allclose(model.predict_proba(rows), expected, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [SVC(C=0.01), SVC(C=30, class_weight={0: 2}), SVC(kernel="linear"), NuSVC(nu=0.6)],
    ids=str,
)
def test_the_sigmoids_are_those_of_separate_fits_without_each_fold(model, n_classes):
    X, y = blobs(600, n_classes=n_classes, spread=2)
    weights = np.random.default_rng(0).uniform(0.1, 0.4, len(y))
    model = clone(model).set_params(gamma=0.2, tol=1e-6, decision_function_shape="ovo")
    folds = _held_out._deal_folds(y, np.random.RandomState(0))
    values = np.empty((len(y), n_classes * (n_classes - 1) // 2))
    for kept in folds != np.arange(5)[:, np.newaxis]:
        factors = 0.8 * np.bincount(y, weights) / np.bincount(y[kept], weights[kept])
        model.fit(X[kept], y[kept], (weights * factors[y])[kept])
        values[~kept] = model.decision_function(X[~kept]).reshape((~kept).sum(), -1)
    values *= -1 if n_classes == 2 else 1
    first, second = np.triu_indices(n_classes, 1)
    rows, pairs = np.nonzero((y[:, np.newaxis] == first) | (y[:, np.newaxis] == second))
    is_first = y[rows] == first[pairs]
    expected = fit_sigmoids(values[rows, pairs], is_first, weights[rows], pairs, len(first))
    model.set_params(probability=True, random_state=0).fit(X, y, weights)
    assert_allclose([model.probA_, model.probB_], expected, rtol=1e-4, atol=1e-4)


def test_values_within_the_tolerance_show_no_trace_of_the_whole_solution():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 10)), random.random(600) < 0.3
    model = SVC(C=1e-4, probability=True, random_state=0)
    cold = clone(model).set_params(max_iter=10**8)
    assert_array_equal(model.fit(X, y).predict_proba(X), cold.fit(X, y).predict_proba(X))


def test_chunks_change_nothing(monkeypatch):
    X, y = blobs(n_classes=4)
    y[:3] = 4, 5, 6  # classes of one row, which the whole model judges
    model = SVC(probability=True, random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr("gramian._runtime.memory.CHUNK_BYTES", 1)
    monkeypatch.setattr(_held_out, "_VALUES_AT_ONCE", 50)
    assert_allclose(model.fit(X, y).predict_proba(X), expected)


@both
@pytest.mark.parametrize("n_classes", [2, 3])
def test_columns_follow_the_classes(kind, n_classes):
    X, y = blobs(n_features=20, n_classes=n_classes, spread=0.3)
    names = np.array(["pear", "apple", "fig"])[y]
    for model in (kind(probability=True), CalibratedClassifierCV(kind(), ensemble=False)):
        winners = model.fit(X, names).predict_proba(X).argmax(axis=1)
        assert_array_equal(model.classes_[winners], names)


@both
@pytest.mark.parametrize("sizes", [(3, 50, 50), (1, 50), (1, 1), (1, 2, 3)])
def test_tiny_classes_get_finite_probabilities(kind, sizes):
    y = np.repeat(range(len(sizes)), sizes)
    X = blobs(len(y), n_features=10)[0] + y[:, np.newaxis]
    model = kind(probability=True, random_state=0, class_weight="balanced").fit(X, y)
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@both
@pytest.mark.parametrize("absent", [*combinations(range(4), 1), (0, 2), (2, 3)])
def test_rows_and_classes_without_weight_are_left_out(kind, absent):
    X, y = blobs(n_classes=4)
    kept = ~np.isin(y, absent) & (np.arange(len(y)) % 7 > 0)
    model = kind(probability=True, random_state=0, tol=1e-9)
    p = model.fit(X, y, kept).predict_proba(X)
    assert 0 < p[:, absent].max() < 1e-15
    expected = model.fit(X[kept], y[kept]).predict_proba(X)
    assert_allclose(np.delete(p, absent, axis=1), expected, atol=1e-5)


def test_sample_weights_shift_the_odds_and_class_weights_do_not():
    X, y = np.zeros((400, 1)), np.arange(400) % 2
    model = SVC(probability=True, random_state=0)
    assert_allclose(model.fit(X, y, 1 + 2 * y).predict_proba([[0]]), [[0.25, 0.75]], atol=0.01)
    model.set_params(class_weight={1: 3})
    assert_allclose(model.fit(X, y).predict_proba([[0]]), 0.5, atol=0.01)


def test_probabilities_exist_only_if_they_were_fitted():
    X, y = blobs()
    model = SVC(probability=True).fit(X, y).set_params(probability=False).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "predict_log_proba")
    assert model.probA_.shape == model.probB_.shape == (0,)
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("probB_", np.ones(1), "shape"), ("probA_", [np.nan] * 3, "finite")],
)
def test_altered_sigmoids_are_refused(name, value, message):
    X, y = blobs(n_classes=3)
    model = SVC(probability=True).fit(X, y)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.predict_proba(X)


def test_max_time_covers_the_folds():
    X, y = blobs(1000, spread=5)
    with pytest.warns(ConvergenceWarning) as caught:
        model = SVC(kernel="linear", C=1e9, max_time=1e-4, probability=True).fit(X, y)
    assert ["cross-validation" in str(warning.message) for warning in caught] == [False, True]
    assert {warning.filename for warning in caught} == {__file__}
    assert np.isfinite(model.predict_log_proba(X)).all()


def test_a_fold_that_runs_out_of_time_leaves_a_usable_model(monkeypatch):
    seconds = iter([60, 60, 0])  # for the whole set, before the first fold, and within it
    monkeypatch.setattr(Solver, "seconds_left", lambda _: next(seconds, 0))
    X, y = blobs(n_features=20, spread=0.3)
    with pytest.warns(ConvergenceWarning, match="overconfident"):
        model = SVC(max_time=60, probability=True).fit(X, y)
    assert model.fit_status_ == 1
    assert_array_equal(model.predict_proba(X).argmax(axis=1), y)


def test_folds_that_stop_short_are_reported():
    X, y = blobs()
    model = SVC().fit(X, y).set_params(warm_start=True, max_iter=3, probability=True)
    with pytest.warns(ConvergenceWarning, match="cross-validation.*max_iter"):
        model.fit(X, y)
    assert model.kkt_gap_ <= model.tol


@pytest.mark.parametrize("C", [1e-5, 0.01, 1])
@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (3, 4), (12, 12), (7, 30)], ids=str)
def test_probabilities_rank_as_the_decisions_do(C, sizes):
    y = np.repeat([0, 1], sizes)
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(len(y), 2)) + seed * y[:, None]
        model = SVC(C=C, probability=True, random_state=seed).fit(X, y)
        ranked = model.predict_proba(X)[np.argsort(model.decision_function(X)), 1]
        assert (np.diff(ranked) >= 0).all()
        assert ranked[-1] > ranked[0]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_folds_of_unequal_shares_do_not_flatten_the_probabilities(n_classes):
    y = np.repeat(range(n_classes), 12)
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 6 * np.eye(3)[y]
    probabilities = SVC(C=0.01, probability=True, random_state=0).fit(X, y).predict_proba(X)
    assert probabilities[np.arange(len(y)), y].mean() > 0.8


def test_a_class_of_one_row_is_likely_at_that_row():
    model = SVC(kernel="linear", probability=True, random_state=0).fit([[0], [2]], [0, 1])
    assert_allclose(model.predict_proba([[0], [2]]).diagonal(), 2 / 3, rtol=1e-6)

"""SVCCV gives GridSearchCV's results, and refuses what it can't search."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import KernelCenterer, StandardScaler
from sklearn.utils import estimator_checks

from gramian import SVC, SVCCV, NuSVC
from gramian.kernels import Matern
from tests.oracles import blobs, kernel_matrix

CS, GAMMAS = [10, 0.1, 1], [0.1, 1.0]
X, y = blobs(90, n_classes=3)


def exact(**params):
    return SVC(tol=1e-9, **params)


def mean_decision(model, X, y):
    """A score that shows any change in the model."""
    return np.tanh(model.decision_function(X))[np.arange(len(y)), y].mean()


def assert_like_grid_search(estimator, X, y, *, Cs=CS, gammas=GAMMAS, groups=None, **options):
    prefix = "svc__" if isinstance(estimator, Pipeline) else ""
    grid = {f"{prefix}C": Cs} | ({f"{prefix}gamma": gammas} if gammas else {})
    options = {"cv": 3, "scoring": mean_decision} | options
    theirs = GridSearchCV(estimator, grid, **options).fit(X, y, groups=groups)
    ours = SVCCV(estimator, Cs=Cs, gammas=gammas, **options).fit(X, y, groups=groups)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for name, column in theirs.cv_results_.items():
        if name.startswith("param"):
            assert list(ours.cv_results_[name]) == list(column)
        elif "test" in name:
            assert_allclose(ours.cv_results_[name], column, atol=1e-6)
    for name in ("best_params_", "best_index_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, None) == pytest.approx(getattr(theirs, name, None))
    if ours.refit:
        assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
        assert_array_equal(ours.predict(X), theirs.predict(X))
    return ours, theirs


def expected_failures(_estimator):
    reason = "it compares decision values to 1e-7, and the default tol is 1e-3"
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@estimator_checks.parametrize_with_checks(
    [SVCCV(Cs=[1, 10], cv=2)], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_weight_checks_pass_at_a_tight_tolerance(layout):
    check = getattr(estimator_checks, f"check_sample_weight_equivalence_on_{layout}_data")
    check("SVCCV", SVCCV(SVC(tol=1e-11), Cs=[1, 10]))


def test_column_names_are_checked():
    estimator_checks.check_dataframe_column_names_consistency("SVCCV", SVCCV(Cs=[1], cv=2))


@pytest.mark.parametrize(
    ("estimator", "rows", "options"),
    [
        (exact(), X, {"scoring": None, "cv": 5}),
        (exact(), sparse.coo_array(X), {}),
        (exact(), pd.DataFrame(X, columns=list("abcd")), {}),
        (exact(), X.tolist(), {"gammas": ["scale", "auto", 0.5]}),
        (
            exact(class_weight="balanced"),
            X,
            # At a smaller C, every α is at its bound, and the intercept is not unique.
            {"Cs": [10, 3], "cv": ShuffleSplit(2, train_size=0.5, random_state=0)},
        ),
        (exact(), X, {"cv": GroupKFold(3), "groups": np.arange(90) // 7}),
        (exact(), X, {"cv": [(np.arange(100) % 60, np.arange(60, 90))]}),
        (exact(kernel="linear"), X, {"gammas": None}),
        (exact(kernel=Matern(2.0)), X, {"gammas": None}),
        (exact(kernel=kernel_matrix), X, {"gammas": None}),
        (exact(kernel="precomputed"), kernel_matrix(X, X), {"gammas": None}),
        (exact(probability=True, random_state=0), X, {"scoring": "neg_log_loss"}),
        (exact(), X, {"scoring": ["accuracy", "f1_macro"], "refit": False}),
        (exact(), X, {"scoring": {"a": "accuracy", "b": mean_decision}, "refit": "b"}),
        (exact(), X, {"refit": lambda results: len(results["params"]) - 1}),
        (make_pipeline(exact()), X, {}),
        (make_pipeline(StandardScaler(), "passthrough", exact()), X, {}),
        (
            make_pipeline(KernelCenterer(), exact(kernel="precomputed")),
            kernel_matrix(X, X),
            {"gammas": None},
        ),
        (
            make_pipeline(TfidfVectorizer(), exact()),
            [" ".join(f"w{value:.0f}" for value in row + 9) for row in X],
            {},
        ),
    ],
)
def test_the_results_are_those_of_grid_search(estimator, rows, options):
    assert_like_grid_search(estimator, rows, y, **options)


def test_score_uses_the_metric_that_chose():
    ours, theirs = assert_like_grid_search(exact(), X, y, scoring=["f1_macro"], refit="f1_macro")
    assert ours.score(X, y) == theirs.score(X, y)


def test_default_gammas_surround_scale_on_the_transformed_rows():
    plain = SVCCV(Cs=[1]).fit(X, y).cv_results_["param_gamma"]
    assert_allclose(plain, 4.0 ** np.arange(-2, 3) / (4 * X.var()))
    search = SVCCV(make_pipeline(StandardScaler(), SVC()), Cs=[1]).fit(1000 * X, y)
    assert_allclose(search.cv_results_["param_svc__gamma"], 4.0 ** np.arange(-2, 3) / 4)


def test_transformers_are_fitted_once_a_fold_and_never_see_its_test_rows(tmp_path, monkeypatch):
    sizes, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda s, X, y: sizes.append(len(X)) or fit(s, X, y))
    pipeline = make_pipeline(StandardScaler(), SVC(), memory=str(tmp_path))
    search = SVCCV(pipeline, cv=3).fit(X, y)
    assert sizes == [60, 60, 60, 90]
    assert_allclose(search.best_estimator_[0].mean_, X.mean(axis=0))
    assert not hasattr(pipeline[0], "mean_")
    assert not hasattr(pipeline[1], "support_")


def test_weights_mean_repetition_in_the_fits_and_in_the_scores():
    counts, parts = np.random.default_rng(0).integers(4, size=90), np.arange(90) % 3

    def results(X, y, parts, weights=None):
        cv = [(parts != part, parts == part) for part in range(3)]
        return SVCCV(exact(), Cs=CS, cv=cv).fit(X, y, weights).cv_results_

    weighted = results(X, y, parts, counts)
    repeated = results(*(each.repeat(counts, axis=0) for each in (X, y, parts)))
    for name in ("param_gamma", "mean_test_score"):
        assert_allclose(weighted[name], repeated[name])


def test_methods_exist_only_where_the_model_has_them():
    search = SVCCV(SVC(probability=True), Cs=[1], gammas=[1])
    with pytest.raises(NotFittedError):
        search.predict_proba(X)
    expected = search.fit(X, y).best_estimator_.predict_proba(X)
    assert_array_equal(search.predict_proba(X), expected)
    assert_array_equal(search.predict_log_proba(X), np.log(expected))
    assert not hasattr(SVCCV(), "predict_proba")
    search.set_params(refit=False).fit(X, y)
    assert not hasattr(search, "predict")
    assert not hasattr(search, "best_estimator_")
    assert search.best_params_ == {"C": 1, "gamma": 1}


def test_candidates_without_a_score_rank_last():
    def scoring(model, X, y):
        return np.nan if model.C == 10 else get_scorer("accuracy")(model, X, y)

    with pytest.warns(UserWarning, match="1 candidates.*NaN") as caught:
        search = SVCCV(Cs=CS, gammas=[1], scoring=scoring).fit(X, y)
    assert caught[0].filename == __file__
    assert search.cv_results_["rank_test_score"][0] == 3


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimator": NuSVC()}, "estimator must be"),
        ({"estimator": make_pipeline(svm.SVC())}, "estimator must be gramian.SVC.*sklearn"),
        ({"estimator": SVC(tol=0)}, "tol must be"),
        ({"estimator": SVC(n_threads=0)}, "n_threads must be"),
        ({"estimator": SVC(kernel="linear"), "gammas": [1]}, "gammas must be None"),
        ({"estimator": SVC(kernel="linear"), "Cs": [1, np.inf]}, "can't be separated"),
        *[({"Cs": Cs}, "Cs must be") for Cs in (5, [], [1, 0], [np.nan], np.ones((2, 2)), None)],
        *[({"gammas": gammas}, "gammas must be") for gammas in ("scale", [-1], [])],
        *[({"n_jobs": n_jobs}, "n_jobs must be") for n_jobs in (0, 1.5)],
        ({"refit": "yes"}, "refit must be"),
        ({"scoring": ["accuracy", "f1_macro"]}, "refit must be 'accuracy' or 'f1_macro'"),
        ({"refit": lambda _: 99}, "result of refit"),
        ({"scoring": "acuracy"}, "scoring"),
        ({"scoring": lambda *_: {"a": 1}}, "must return a number"),
        ({"scoring": lambda *_: np.nan}, "Every candidate.*NaN"),
        ({"cv": []}, "no folds"),
        ({"cv": [(np.arange(90), np.arange(0))]}, "no row"),
        ({"cv": [(np.flatnonzero(y == 0), np.arange(9))]}, "fewer than two classes"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_search_unfitted(params, message):
    search = SVCCV(**{"Cs": [1], "cv": 2} | params)
    with pytest.raises(ValueError, match=message):
        search.fit(X, y)
    assert vars(search).keys() == search.get_params(deep=False).keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X * np.nan, y), "NaN"),
        ((X * 1e200, y), "gammas overflow"),
        ((X, 0 * y), "only one class"),
        ((X, X[:, 0]), "continuous"),
        ((X, y, -y), "sample_weight must be"),
        ((X, y, 1 + y), "takes no sample_weight"),
    ],
)
def test_bad_data_is_refused(arguments, message):
    scoring = mean_decision if "takes no" in message else None
    with pytest.raises(ValueError, match=message):
        SVCCV(scoring=scoring).fit(*arguments)

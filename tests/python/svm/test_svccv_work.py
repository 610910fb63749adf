"""What SVCCV reuses, and how it shares threads, memory and workers."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import SVC, SVCCV
from gramian._runtime import _core
from gramian.kernels import Laplacian
from gramian.svm import _classifier
from gramian.svm._machine import SupportVectorMachine
from gramian.svm._search import tasks
from gramian.svm._search.paths import useful_matrix_bytes
from tests.oracles import blobs, kernel_matrix

GRID = {"Cs": [0.1, 1, 10], "gammas": [0.001, 0.01], "cv": 3}


def record(monkeypatch, owner, name):
    """Return a list that gains the arguments of each call."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


def scores(search, X, y):
    return search.fit(X, y).cv_results_["mean_test_score"]


def test_each_path_is_warm_and_ends_when_C_stops_mattering(monkeypatch):
    solves = record(monkeypatch, SVC, "_fit_pairs")
    X, y = blobs(n_features=20, spread=0.3)
    search = SVCCV(SVC(n_threads=1), Cs=[1e4, 0.01, 1e3, 100], gammas=[0.05], cv=2, refit=False)
    assert_array_equal(scores(search, X, y)[[0, 2, 3]], 1)
    steps = [(model.C, problem.start is not None) for model, problem, _ in solves]
    assert steps == [(0.01, False), (100, True)] * 2


def mean_margin(model, X, y):
    return np.mean((2 * y - 1) * model.decision_function(X))


def mean_probability(model, X, y):
    return model.predict_proba(X)[np.arange(len(y)), y].mean()


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        (None, 0),
        ("roc_auc", 0),
        ("average_precision", 0),
        (mean_margin, 0),
        (["f1", "roc_auc"], 0),
        (mean_probability, 18),
        (["neg_log_loss", "neg_brier_score"], 18),
    ],
)
def test_probabilities_are_fitted_once_and_only_if_a_score_asks(monkeypatch, scoring, expected):
    calibrations = record(monkeypatch, _classifier, "cross_validate_sigmoids")
    SVCCV(SVC(probability=True), scoring=scoring, refit=False, **GRID).fit(*blobs())
    assert len(calibrations) == expected


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_the_decisions_that_a_scorer_gets_are_those_of_a_plain_svc(monkeypatch, kernel):
    def error(model, X, _y):
        decisions = model.decision_function(X)
        assert not predictions
        plain = pickle.loads(pickle.dumps(model))
        error = np.abs(plain.decision_function(X.copy()) - decisions).max()
        predictions.clear()
        return error

    predictions = record(monkeypatch, SupportVectorMachine, "_kernel_sums")
    X, y = blobs()
    search = SVCCV(SVC(kernel=kernel, n_threads=1), scoring=error, refit=False, **GRID)
    assert scores(search, np.vstack([X, X[:50]]) + 3, np.hstack([y, y[:50]])).max() < 1e-10


@pytest.mark.parametrize(
    ("n_features", "params", "expected"),
    [(400, {}, 2), (10, {}, 0), (400, {"cache_size": 0.05}, 0), (400, {"cache_size": 1}, 2)],
)
def test_a_matrix_is_stored_once_for_each_gamma_if_it_pays_and_fits(
    monkeypatch, n_features, params, expected
):
    matrices = record(monkeypatch, _core, "matrix")
    X, y = blobs(n_features=n_features, spread=3)
    search = SVCCV(SVC(tol=1e-9, n_threads=2, **params), scoring="roc_auc", **GRID)
    shared = scores(search, X / 3, y)
    assert len(matrices) == expected
    monkeypatch.setattr(tasks, "memory_budget", lambda: 100_000)
    assert_allclose(scores(search, X / 3, y), shared)
    assert len(matrices) == expected


def test_a_kernel_function_has_its_matrix_stored(monkeypatch):
    matrices = record(monkeypatch, _core, "matrix")
    SVCCV(SVC(kernel=kernel_matrix, n_threads=4)).fit(*blobs())
    assert len(matrices) == 1


@pytest.mark.parametrize(
    ("n_threads", "n_jobs", "threads_each"), [(1, None, 1), (4, None, 1), (12, None, 2), (8, 4, 2)]
)
def test_tasks_divide_the_threads_and_the_cache(monkeypatch, n_threads, n_jobs, threads_each):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    X, y = blobs()
    expected = scores(SVCCV(SVC(n_threads=1), **GRID), X, y)
    solves = record(monkeypatch, SVC, "_fit_pairs")
    search = SVCCV(SVC(n_threads=n_threads, cache_size=12), refit=False, n_jobs=n_jobs, **GRID)
    with joblib.parallel_config(backend="threading"):
        assert_array_equal(scores(search, X, y), expected)
    shares = {(model.n_threads, model.cache_size) for model, *_ in solves}
    assert shares == {(threads_each, 12 / (n_threads / threads_each))}


def test_warnings_and_errors_leave_the_threads():
    X, y = blobs(spread=3)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        SVCCV(SVC(max_iter=1, n_threads=2), refit=False, **GRID).fit(X, y)
    with pytest.raises(ValueError, match="can't be separated"):
        SVCCV(SVC(kernel="linear", n_threads=2), Cs=[np.inf]).fit(X, y)


def test_processes_give_the_same_scores():
    X, y = blobs()
    search = SVCCV(make_pipeline(StandardScaler(), SVC()), **GRID)
    assert_array_equal(scores(search, X, y), scores(search.set_params(n_jobs=2), X, y))


def test_a_dask_cluster_runs_the_tasks_and_gives_the_same_scores():
    distributed = pytest.importorskip("distributed")

    def accuracy_on_a_worker(model, X, y):
        distributed.get_worker()  # raises anywhere else
        assert model.n_threads <= max(joblib.cpu_count() // 2, 1)
        return model.score(X, y)

    X, y = blobs()
    estimators = [SVC(), make_pipeline(StandardScaler(), SVC())]
    expected = [scores(SVCCV(estimator, **GRID), X, y) for estimator in estimators]
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        for estimator, each in zip(estimators, expected, strict=True):
            search = SVCCV(estimator, scoring=accuracy_on_a_worker, n_jobs=-1, **GRID)
            assert_array_equal(scores(search, X, y), each)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_verbose_shows_one_bar_for_the_whole_search(capfd, n_threads):
    SVCCV(SVC(verbose=True, n_threads=n_threads), refit=False, **GRID).fit(*blobs())
    shown = capfd.readouterr().err
    assert "SVCCV: 100%" in shown
    assert "18/18" in shown
    assert "SVC:" not in shown


def test_verbose_reports_the_tasks_of_joblibs_workers(capfd):
    with joblib.parallel_config(backend="threading"):
        SVCCV(SVC(verbose=True), refit=False, n_jobs=2, **GRID).fit(*blobs())
    shown = capfd.readouterr()
    assert "6 out of   6" in shown.err + shown.out
    assert "SVC:" not in shown.err


@pytest.mark.parametrize(
    ("kernel", "expected"), [("rbf", None), (Laplacian(), 8 * 500**2), ("precomputed", None)]
)
def test_the_plan_knows_what_each_kernel_costs(kernel, expected):
    X = np.random.default_rng(0).normal(size=(500, 50))
    assert useful_matrix_bytes(SVC(kernel=kernel), X) == expected

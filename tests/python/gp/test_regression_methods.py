"""The choice among the methods of regression, and what they all do about copied records."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import GaussianProcessRegressor
from gramian.gp import _regression_methods
from gramian.kernels import RBF, Matern
from tests.python.gp.regression_oracle import waves

METHODS = ["exact", "vecchia", "inducing"]


@pytest.fixture
def few_exact_rows(monkeypatch):
    monkeypatch.setattr(_regression_methods, "MOST_EXACT_ROWS", 300)


def auto(*arguments, **options):
    return GaussianProcessRegressor(*arguments, **{"n_inducing": 60, "n_neighbors": 8} | options)


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_is_exact_up_to_a_fixed_number_of_rows():
    assert auto().fit(*waves(300)).method_ == "exact"
    assert auto().fit(*waves(301)).method_ != "exact"


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_takes_vecchia_for_a_rough_surface():
    X = np.random.default_rng(0).uniform(size=(1500, 2))
    y = GaussianProcessRegressor(Matern(0.1, nu=0.5)).sample_y(X)[:, 0]
    model = auto().fit(X, y)
    assert model.method_ == "vecchia"
    assert_array_equal(model.predict(X[:50]), auto().fit(X, y).predict(X[:50]))


@pytest.mark.usefixtures("few_exact_rows")
@pytest.mark.parametrize("options", [{}, {"kernel": RBF(8.0), "noise": 0.25, "optimize": False}])
def test_auto_takes_inducing_points_for_a_smooth_function_of_many_features(options):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 10))
    y = X.sum(axis=1) / 3 + 0.5 * random.normal(size=3000)
    assert auto(**options).fit(X, y).method_ == "inducing"


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_copes_when_nearly_all_rows_are_copies():
    X, y = waves(4, noise=0)
    model = auto().fit(np.tile(X, (100, 1)), np.tile(y, 100))
    assert_allclose(model.predict(X), y, atol=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_copied_records_do_not_drive_the_noise_to_zero(method):
    X, y = waves(200, noise=0.3)
    once = auto(method=method).fit(X, y)
    rows = np.append(np.arange(200), np.arange(150))
    copied = auto(method=method).fit(X[rows], y[rows])
    assert copied.noise_ == pytest.approx(once.noise_, rel=1e-4)
    assert copied.noise_ == pytest.approx(0.09, rel=0.5)
    assert len(copied.loo_predict()) == 350


def test_measurements_that_tie_by_rounding_all_count():
    X = np.repeat(np.linspace(0, 3, 10), 40)[:, np.newaxis]
    y = np.round(3 * X[:, 0] + 0.7 * np.random.default_rng(0).normal(size=400))
    assert auto().fit(X, y).noise_ == pytest.approx(0.49 + 1 / 12, rel=0.2)


@pytest.mark.parametrize("method", ["exact", "inducing"])
@pytest.mark.parametrize("n_targets", [None, 2])
def test_the_function_is_the_mean_without_the_trend(method, n_targets):
    X, y = waves(100, n_targets=n_targets)
    model = auto(mean="zero", method=method).fit(X, y)
    assert_allclose(model.function_(X + 0.1), model.predict(X + 0.1), atol=1e-7)

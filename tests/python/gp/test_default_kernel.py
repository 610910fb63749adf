"""With no kernel given, a fit keeps the terms that the data bear out, and stays humble."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import GaussianProcessClassifier, GaussianProcessRegressor
from gramian.gp._defaults import choice
from gramian.gp._defaults.terms import Season
from gramian.kernels import Matern, Periodic
from tests.python.gp.regression_oracle import one_matern


@pytest.fixture
def random():
    return np.random.default_rng(0)


def coverage(model, X, y):
    mean, std = model.predict(X, return_std=True)
    return np.mean(np.abs(y - mean) < 1.96 * std)


def error(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def monthly(random, n_years):
    years = 1990 + np.arange(12 * n_years) / 12
    season = np.tile(3 * random.normal(size=12), n_years)
    return years[:, np.newaxis], 2 * years + season + 0.3 * random.normal(size=len(years))


@pytest.mark.parametrize("unit", [1, 365.25 * 86400])
def test_a_trend_and_a_season_are_carried_three_years_ahead(random, unit):
    X, y = monthly(random, 13)
    model = GaussianProcessRegressor().fit(unit * X[:-36], y[:-36])
    assert error(model, unit * X[-36:], y[-36:]) < 0.5
    assert coverage(model, unit * X[-36:], y[-36:]) > 0.85


@pytest.mark.parametrize(("n_rows", "n_before"), [(60, 31), (60, 30), (40, 20)])
def test_one_shift_of_the_level_is_no_season(n_rows, n_before):
    X = np.arange(n_rows + 24.0)[:, np.newaxis]
    noise = np.random.default_rng(n_rows + n_before - 1).normal(0, 0.02, len(X))
    y = (X[:, 0] >= n_before) + noise
    model = GaussianProcessRegressor().fit(X[:n_rows], y[:n_rows])
    assert "Periodic" not in str(model.kernel_)
    assert coverage(model, X[n_rows:], y[n_rows:]) > 0.9


def test_two_seasons_are_found(random):
    X = np.arange(300.0)[:, np.newaxis]
    y = np.sin(2 * np.pi * X / [7, 30.4]).sum(axis=1) + 0.2 * random.normal(size=300)
    leaves = GaussianProcessRegressor().fit(X, y).kernel_._leaves()
    periods = sorted(leaf.period for leaf in leaves if isinstance(leaf, Periodic))
    assert periods == pytest.approx([7, 30.4], rel=0.01)


@pytest.mark.parametrize(
    ("n_days", "step", "seed"),
    [(1460, 0.02, 1), (4000, 0.05, 0)],
    ids=["two years start better", "the week's side lobes stand higher"],
)
def test_daily_rows_show_the_year_beside_the_week(monkeypatch, n_days, step, seed):
    class FoundError(Exception):
        pass

    def stop(best, _pilot):
        raise FoundError(*(season.period for season in Season.all_in(best.kernel)))

    monkeypatch.setattr(choice, "_with_trend", stop)  # the step after the seasons
    random, days = np.random.default_rng(seed), np.arange(n_days + 365.0)
    walk, noise = random.normal(0, step, len(days)).cumsum(), random.normal(0, 0.3, len(days))
    y = walk + np.sin(2 * np.pi * days / 7) + 2 * np.sin(2 * np.pi * days / 365.25) + noise
    with pytest.raises(FoundError) as found:
        GaussianProcessRegressor().fit(days[:n_days, np.newaxis], y[:n_days])
    assert found.value.args == pytest.approx((7, 365), rel=0.01)


def test_a_season_is_found_beside_another_column(random):
    X = np.column_stack([random.normal(size=250), np.arange(250.0)])
    y = X[:, 0] + 2 * (X[:, 1] % 7 > 4) + 0.1 * random.normal(size=250)
    assert GaussianProcessRegressor().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


def test_a_long_scale_carries_across_a_hole_in_a_map(random):
    X = random.uniform(size=(900, 2))
    detail = np.linalg.cholesky(Matern(0.04)(X) + 1e-9 * np.eye(900)) @ random.normal(size=900)
    y = 5 * np.sin(3 * X[:, 0] + 2 * X[:, 1]) + detail + 0.05 * random.normal(size=900)
    in_hole = np.abs(X - 0.5).max(axis=1) < 0.25
    model, single = (
        GaussianProcessRegressor(kernel, method="vecchia").fit(X[~in_hole], y[~in_hole])
        for kernel in (None, one_matern(X))
    )
    assert error(model, X[in_hole], y[in_hole]) < 0.8 * error(single, X[in_hole], y[in_hole])
    assert coverage(model, X[in_hole], y[in_hole]) > 0.85


def test_a_sum_over_columns_is_learned_from_few_rows(random):
    X = random.uniform(size=(400, 5))
    y = np.sin(8 * X + np.arange(5)).sum(axis=1) + 0.1 * random.normal(size=400)
    assert GaussianProcessRegressor().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.98


def test_a_function_of_one_scale_gets_one_term(random):
    X = random.uniform(size=(150, 2))
    y = np.linalg.cholesky(Matern(0.3, nu=2.5)(X) + 0.01 * np.eye(150)) @ random.normal(size=150)
    assert GaussianProcessRegressor().fit(X, y).kernel_.k2.nu == 2.5


@pytest.mark.parametrize("method", ["exact", "vecchia", "inducing"])
@pytest.mark.parametrize("kernel", [None, Matern(np.full(35, 6.0))], ids=["chosen", "given"])
def test_pure_noise_is_not_explained(random, kernel, method):
    X, y = random.normal(size=(550, 35)), random.normal(size=550)
    model = GaussianProcessRegressor(kernel, method=method).fit(X[:50], y[:50])
    assert model.score(X[50:], y[50:]) > -0.2
    assert coverage(model, X[50:], y[50:]) > 0.85


def test_nor_is_a_curve_drawn_through_a_few_rows_of_it(random):
    shares = []
    for _ in range(20):
        X, y = random.uniform(size=(208, 3)), random.normal(size=208)
        shares.append(coverage(GaussianProcessRegressor().fit(X[:8], y[:8]), X[8:], y[8:]))
    assert np.mean(shares) > 0.85  # Even the right model covers only 91%, by Student's t.


def test_few_rows_for_the_columns_do_as_well_as_with_one_length_scale(random):
    X = random.normal(size=(550, 20))
    y = X.sum(axis=1) / np.sqrt(20) + random.normal(size=550)
    model, single = (GaussianProcessRegressor(k).fit(X[:50], y[:50]) for k in (None, Matern()))
    assert model.score(X[50:], y[50:]) > single.score(X[50:], y[50:]) - 0.05
    assert coverage(model, X[50:], y[50:]) > 0.85


def test_so_do_a_classifiers(random):
    y = np.arange(560) % 2
    X = random.normal(size=(560, 40)) + 2 * y[:, np.newaxis] / np.sqrt(40)
    model, single = (GaussianProcessClassifier(k).fit(X[:60], y[:60]) for k in (None, Matern()))
    assert model.score(X[60:], y[60:]) > single.score(X[60:], y[60:]) - 0.04


def test_few_rows_still_find_the_one_column_that_matters(random):
    X = random.uniform(size=(360, 20))
    y = np.sin(6 * X[:, 3]) + 0.05 * random.normal(size=360)
    assert GaussianProcessRegressor().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95


def test_the_likelihood_holds_no_prior_and_the_kernel_can_be_handed_on(random):
    X, y = monthly(random, 6)
    model = GaussianProcessRegressor().fit(X, y)
    again = GaussianProcessRegressor(model.kernel_, model.noise_, optimize=False).fit(X, y)
    assert model.log_marginal_likelihood() == pytest.approx(again.log_marginal_likelihood())
    assert_allclose(model.predict(X + 1), again.predict(X + 1))


def test_a_warm_start_keeps_the_form_until_the_rows_pass_a_power_of_two(random):
    X, y = monthly(random, 11)
    model = GaussianProcessRegressor(warm_start=True).fit(X[:70], y[:70])
    seasonal, value = len(model.kernel_._leaves()), model.log_marginal_likelihood()
    assert model.fit(X[:70], y[:70]).log_marginal_likelihood() == pytest.approx(value, abs=0.05)
    noise = random.normal(size=132)
    assert len(model.fit(X[:100], noise[:100]).kernel_._leaves()) == seasonal
    assert len(model.fit(X, noise).kernel_._leaves()) < seasonal

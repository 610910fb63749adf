"""With no kernel given, a series in time is forecast by its parts, and nothing else is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import GaussianProcessClassifier, GaussianProcessRegressor
from gramian.gp._defaults.series import is_of_a_series
from gramian.gp._defaults.terms import Season

ROWS = np.arange(132.0)[:, np.newaxis]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rmse(means, y):
    return np.sqrt(np.mean((means - y) ** 2))


def seasonal_walk(random, n_rows=132):
    return np.cumsum(0.3 + random.normal(size=n_rows)) + np.resize(
        4 * random.normal(size=12), n_rows
    )


def growing(random):
    """Return months that grow tenfold, and whose season and scatter grow with them."""
    walk = np.cumsum(0.018 + 0.01 * random.normal(size=132))
    return np.exp(walk + np.resize(0.15 * random.normal(size=12), 132))


def test_a_walk_with_momentum_is_forecast_nearly_as_by_its_own_law(random):
    ours, best, inside = [], [], []
    for _ in range(8):
        shocks = np.convolve(random.normal(size=101), 0.5 ** np.arange(10), "valid")
        y = np.cumsum(0.5 + shocks)
        model = GaussianProcessRegressor().fit(ROWS[:80], y[:80])
        means, deviations = model.predict(ROWS[80:92], return_std=True)
        ours.append(means - y[80:])
        best.append(y[79] + np.cumsum(0.5 + shocks[79] * 0.5 ** np.arange(1, 13)) - y[80:])
        inside.append(np.abs(means - y[80:]) < 1.96 * deviations)
    assert rmse(np.array(ours), 0) < 1.25 * rmse(np.array(best), 0)
    assert np.mean(inside) > 0.85


def test_a_growing_season_goes_on_and_its_intervals_are_as_wide_as_of_late(random):
    y = growing(random)
    model = GaussianProcessRegressor().fit(ROWS[:108], y[:108])
    means, deviations = model.predict(ROWS[108:], return_std=True)
    assert np.std(np.diff(means[12:])) > 1.1 * np.std(np.diff(y[96:108]))
    assert deviations[0] > 0.01 * y[107]  # the last shock's deviation, which is twice the mean one
    assert np.isfinite(model.predict([[-1e9], [1e9]], return_std=True)).all()
    again = GaussianProcessRegressor(model.kernel_, model.noise_, optimize=False)
    assert_allclose(again.fit(ROWS[:108], y[:108]).predict(ROWS[108:]), means)


def test_time_may_be_years_or_dates_in_any_order(random):
    pd = pytest.importorskip("pandas")
    y, past = seasonal_walk(random), random.permutation(96)
    expected = GaussianProcessRegressor().fit(ROWS[:96], y[:96]).predict(ROWS[96:])
    for times in (1990 + ROWS[:, 0] / 12, pd.date_range("1990", periods=132, freq="MS")):
        X = pd.DataFrame({"month": times})
        model = GaussianProcessRegressor().fit(X.iloc[past], y[past])
        assert rmse(model.predict(X[96:]), expected) < 0.5


def test_missing_months_leave_a_series(random):
    kept = np.sort(random.permutation(132)[:112])
    kernel = GaussianProcessRegressor().fit(ROWS[kept], seasonal_walk(random)[kept]).kernel_
    assert is_of_a_series(kernel)
    assert [season.period for season in Season.all_in(kernel)] == pytest.approx([12], rel=0.01)


def test_another_column_adds_its_effect(random):
    X = np.column_stack([random.normal(size=132), ROWS])
    y = seasonal_walk(random) + 5 * np.sin(X[:, 0])
    model = GaussianProcessRegressor().fit(X, y)
    assert is_of_a_series(model.kernel_)
    assert np.diff(model.predict([[-1, 150], [1, 150]])) == pytest.approx(10 * np.sin(1), abs=1)


def test_a_warm_start_keeps_the_parts_while_the_rows_are_a_series(random):
    y = growing(random)
    model = GaussianProcessRegressor(warm_start=True).fit(ROWS[:90], y[:90])
    cold = GaussianProcessRegressor().fit(ROWS[:100], y[:100])
    assert_allclose(model.fit(ROWS[:100], y[:100]).predict(ROWS), cold.predict(ROWS), rtol=0.02)
    X = random.uniform(size=(100, 1))
    assert not is_of_a_series(model.fit(X, np.sin(5 * X[:, 0])).kernel_)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_smooth_function_on_a_grid_is_no_series(random, noise):
    X = np.linspace(0, 1, 60)[:, np.newaxis]
    y = np.exp(-50 * (X[:, 0] - 0.4) ** 2) + X[:, 0] + noise * random.normal(size=60)
    assert not is_of_a_series(GaussianProcessRegressor().fit(X, y).kernel_)


def test_nor_is_a_line_with_noise(random):
    y = ROWS[:50, 0] + random.normal(size=50)
    assert not is_of_a_series(GaussianProcessRegressor().fit(ROWS[:50], y).kernel_)


def test_nor_is_a_map_on_a_grid_or_are_labels(random):
    X = np.indices((14, 14)).reshape(2, -1).T
    y = np.cumsum(random.normal(size=14))[X[:, 0]] + 0.1 * random.normal(size=196)
    assert not is_of_a_series(GaussianProcessRegressor().fit(X, y).kernel_)
    labels = np.cumsum(random.normal(size=60))
    model = GaussianProcessClassifier().fit(ROWS[:60], labels > np.median(labels))
    assert not is_of_a_series(model.kernel_)


@pytest.mark.parametrize("y", [np.full(24, 3.0), np.arange(24.0), np.tile([1.0, 5, 2, 0], 6)])
def test_a_series_with_no_scatter_is_continued(y):
    model = GaussianProcessRegressor().fit(ROWS[:20], y[:20])
    assert_allclose(model.predict(ROWS[20:24]), y[20:], atol=0.02)

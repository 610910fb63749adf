"""A series keeps its trend and its season, whatever stands beside its dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gramian import GaussianProcessRegressor as Regressor

MONTHS = np.arange(156)
DATES = pd.DataFrame({"date": pd.date_range("2005", periods=len(MONTHS), freq="MS")})
SEASON, NOISE = 15 * np.sin(2 * np.pi * MONTHS / 12), 2.0
_RANDOM = np.random.default_rng(1)
SALES = 100 + MONTHS + SEASON + _RANDOM.normal(0, NOISE, len(MONTHS))
IDLE, STORES = _RANDOM.normal(size=len(MONTHS)), _RANDOM.choice(["a", "b"], len(MONTHS))


def forecast(table, y=SALES):
    return Regressor().fit(table[:120], y[:120]).predict(table[120:], return_std=True)


@pytest.mark.parametrize("column", ["shop", 7.0, np.nan, [f"row {month}" for month in MONTHS]])
def test_a_column_that_carries_nothing_leaves_the_forecast(column):
    table = DATES.assign(other=column)[["other", "date"]]
    assert_allclose(forecast(table), forecast(DATES), atol=NOISE / 4)


@pytest.mark.parametrize("column", [STORES, IDLE, np.where(MONTHS == 5, np.nan, IDLE)])
def test_an_irrelevant_column_hides_neither_trend_nor_season(column):
    mean, std = forecast(DATES.assign(other=column))
    errors = mean - SALES[120:]
    assert np.sqrt(np.mean(errors**2)) < 1.5 * NOISE
    assert np.mean(np.abs(errors) < 1.96 * std) > 0.85


def test_a_trend_that_has_ended_is_not_resumed():
    y = SALES - np.maximum(MONTHS - 60, 0)
    mean, _ = forecast(DATES.assign(store=STORES), y)
    assert np.sqrt(np.mean((mean - y[120:]) ** 2)) < 3 * NOISE


def test_the_gradient_holds_before_and_after_the_training_dates():
    table = DATES.assign(store=STORES)
    model, queries = Regressor().fit(table[30:120], SALES[30:120]), table.iloc[[0, 20, 125, 155]]
    later, earlier = (
        model.predict(queries.assign(date=queries["date"] + pd.Timedelta(hours=hours)))
        for hours in (1, -1)
    )
    assert_allclose(model.predict_gradient(queries)[0][:, 0], 12 * (later - earlier), atol=1e-5)

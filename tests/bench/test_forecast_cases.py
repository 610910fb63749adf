"""The forecasts' job and report, on generated series."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bench.cases import forecasts
from bench.harness.datasets import Rows
from bench.harness.results import Comparison, Result

pd = pytest.importorskip("pandas")


def test_the_yardstick_adds_the_mean_change_to_the_last_year():
    found = forecasts.repeat_with_drift(np.array([0, 10, 1, 13]), rows_per_year=2)
    assert_array_equal(found, [3, 15, 5, 17, 7, 19])


def test_each_series_is_scored_alone():
    years, random = np.arange(-40, 12) / 4, np.random.default_rng(0)
    X = pd.DataFrame({"series": np.repeat(["steady", "broken"], 52), "year": np.tile(years, 2)})
    y = np.append(years, -years + 100 * (years >= 0)) + 0.1 * random.normal(size=104)
    rows, is_past = Rows(X, y), X["year"].to_numpy() < 0
    job = forecasts.WORKLOADS["forecasts"].prepare("gramian", rows[is_past], rows[~is_past])
    result = Result(1.0, 1, **job.describe(job.run()))
    assert result.scores["steady"][1] > 0.8
    assert result.scores["broken"] == pytest.approx((1, 0), abs=0.01)
    (report,) = forecasts.tables({"forecasts": Comparison((80, 2), y, {"gramian": result})})
    assert "| broken | 1.00 | 0% |" in " ".join(report.split())

"""Text that stands for numbers or dates is read or refused, and never dropped in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gramian import GaussianProcessClassifier, GaussianProcessRegressor, InputError, TableEncoder

DATES = pd.date_range("2005", periods=40, freq="MS")
NUMBERS = np.random.default_rng(0).uniform(0, 2000, 40).round(2).tolist()


def encoded(values):
    return TableEncoder().fit_transform(pd.DataFrame({"v": values}))


def test_a_month_is_its_first_day():
    assert_array_equal(encoded(DATES.strftime("%Y-%m")), encoded(DATES))


@pytest.mark.parametrize(
    "form", ["%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d %H:%M", "%m/%d/%y", "%b %Y", "%d-%b-%y", "%B %d, %Y"]
)
@pytest.mark.parametrize("repeats", [1, 3])
def test_dates_in_another_form_are_refused(form, repeats):
    texts = DATES.strftime(form).repeat(repeats)
    with pytest.raises(InputError, match=f"'v' of X looks like dates.*'{texts[0]}'.*to_datetime"):
        encoded(texts)


@pytest.mark.parametrize(
    "values",
    [NUMBERS, [*map(str, NUMBERS)], [*map(int, NUMBERS)], [*DATES.strftime("%Y-%m-%d")], [*DATES]],
)
def test_the_cell_that_spoils_a_column_is_named(values):
    with pytest.raises(InputError, match=r"'v' of X looks like .* such as '\?'"):
        encoded([*values, "?"])


@pytest.mark.parametrize(
    ("values", "n_features"),
    [
        ([f"{code:05}" for code in range(990, 1010)] + ["00990", "?"], 21),
        (["7", "12", "250.01", *map(str, range(100, 110))] * 3, 13),
        (pd.Categorical(DATES[:12].strftime("%b %Y").repeat(2)), 12),
        ([*map(str, range(40))], 1),
    ],
)
def test_codes_stay_levels_and_serial_numbers_have_none(values, n_features):
    assert encoded(values).shape[1] == n_features


@pytest.mark.parametrize("process", [GaussianProcessRegressor, GaussianProcessClassifier])
def test_a_table_with_nothing_to_learn_from_is_refused(process):
    table = pd.DataFrame({"id": [f"u{row}" for row in range(20)], "shop": "a", "version": 3})
    with pytest.raises(InputError, match=r"no column to learn from.*'id', 'shop', 'version'"):
        process().fit(table, np.arange(20) % 2)

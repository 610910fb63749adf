import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import gramian
from gramian import SVC, SVR, InputError, TableEncoder
from tests.python.tables.samples import LIBRARIES, customers


def encode(values, new=None):
    """Return the named features of a column "a", or of new values in it."""
    encoder = TableEncoder().set_output(transform="pandas").fit(pd.DataFrame({"a": values}))
    return encoder.transform(pd.DataFrame({"a": values if new is None else new}))


@estimator_checks.parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_checks_of_names_and_frames(check):
    check("TableEncoder", TableEncoder())


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_features(library):
    table = customers(60)[0]
    encoder, other = TableEncoder().fit(table), LIBRARIES[library](table)
    assert_allclose(encoder.transform(other), encoder.transform(table), atol=1e-9)
    assert_allclose(TableEncoder().fit_transform(other), encoder.transform(table), atol=1e-9)


def test_rows_of_objects_are_a_table_too():
    table = customers(60)[0]
    expected = TableEncoder().fit_transform(table)
    for rows in (table.to_numpy(), table.to_numpy().tolist()):
        assert_allclose(TableEncoder().fit_transform(rows), expected, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_an_even_column_is_standardised(unit):
    x = np.random.default_rng(0).uniform(5, 6, 200)
    assert_allclose(encode(x * unit)["a"], (x - x.mean()) / x.std(), atol=1e-9)


def test_a_skewed_column_keeps_its_order_and_spreads_its_bulk():
    x = np.sort(np.random.default_rng(0).lognormal(sigma=3, size=500))
    z = encode(x)["a"].to_numpy()
    assert (np.diff(z) > 0).all()
    assert_allclose([z.mean(), z.std()], [0, 1], atol=1e-9)
    assert z[375] - z[125] > 0.8


def test_a_stray_cell_squeezes_nothing_and_a_new_one_stays_near():
    x = np.linspace(0, 1, 100)
    for stray in (-9999, -1e30, 1e30):
        assert encode(np.append(x, stray), x)["a"].std() > 0.7
    assert 5 < encode(x, [1e6])["a"].item() < 20


@pytest.mark.parametrize("values", [[3.0] * 3, [None] * 3, [np.nan] * 3])
def test_a_column_that_taught_nothing_stays_at_zero(values):
    assert_array_equal(encode(values, [3, 50, None]), np.zeros((3, 1)))


def test_a_missing_number_is_the_median_with_a_flag_if_one_was_seen():
    assert_allclose(encode([1, 2, 3, None], [None, 2]), [[0, 1], [0, 0]], atol=1e-6)
    assert_allclose(encode([1, 2, 3], [None]), [[0]], atol=1e-6)
    holed = pl.DataFrame({"a": [1.0, None, float("nan"), 2.0]})
    assert TableEncoder().fit_transform(holed)[:, 1].tolist() == [0, 1, 1, 0]


def test_missing_text_is_a_level_and_a_new_level_is_none():
    features = encode(["x", None, "missing"], ["x", None, "missing", "new"])
    assert features.columns.tolist() == ["a_missing", "a_x", "a_missing_"]
    assert_array_equal(features, [[0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 0, 0]])


def test_levels_that_are_numbers_are_known_in_any_type():
    assert_array_equal(encode(pd.Categorical([7, 9]), [9.0, np.nan]), [[0, 1], [0, 0]])


def test_many_levels_are_cut_to_the_commonest():
    names = [f"n{i}" for i in range(2000)]
    assert encode(names + ["common"] * 2).columns.tolist() == ["a_common"]
    features = encode(names * 2 + ["zebra"] * 3)
    assert features.shape[1] == 256
    assert "a_zebra" in features
    assert_array_equal(encode(names), np.zeros((2000, 1)))


def test_dates_bring_the_cycles_that_they_can_show():
    def cycles(frequency, n):
        names = encode(pd.date_range("2020-01-01", periods=n, freq=frequency)).columns
        return [name.split("_")[2] for name in names[1::2]]

    assert cycles("h", 100) == ["day"]
    assert cycles("D", 800) == ["week", "year"]
    assert cycles("MS", 36) == ["year"]


def test_a_date_is_the_same_in_every_form():
    days = pd.date_range("2020-01-01", periods=30)
    zoned = days.tz_localize("UTC").tz_convert("Asia/Tokyo")
    for form in (days.date, days.strftime("%Y-%m-%d"), zoned, days.to_period("D")):
        assert_allclose(encode(form), encode(days), atol=1e-9)
        assert_allclose(encode(days, form), encode(days), atol=1e-9)


def test_durations_and_times_are_numbers():
    hours = [1, 2, 6]
    assert_allclose(encode(pd.to_timedelta(hours, "h")), encode(hours), atol=1e-9)
    assert_allclose(encode([dt.time(hour) for hour in hours]), encode(hours), atol=1e-9)


def test_what_cannot_be_encoded_is_refused_by_name():
    with pytest.raises(InputError, match="'a' of X contains infinity"):
        encode([1, np.inf])
    with pytest.raises(InputError, match=r"'a' of X held number .* now holds text"):
        encode([1, 2], ["one"])
    with pytest.raises(InputError, match=r"'a' of X can't be encoded.* list"):
        TableEncoder().fit(pa.table({"a": [[1], [2]]}))
    with pytest.raises(InputError, match="dense"):
        TableEncoder().fit(sparse.eye_array(3))


def test_a_refused_fit_changes_nothing():
    table = customers(30)[0]
    encoder = TableEncoder().fit(table)
    expected = encoder.transform(table)
    with pytest.raises(InputError):
        encoder.fit(pd.DataFrame({"other": [np.inf]}))
    assert_array_equal(encoder.transform(table), expected)


def test_it_comes_back_from_a_file_and_a_pickle(tmp_path):
    table, new = customers(60)[0], customers(9, seed=1)[0]
    encoder = TableEncoder().set_output(transform="pandas").fit(table)
    gramian.save(encoder, tmp_path / "encoder")
    for twin in (gramian.load(tmp_path / "encoder"), pickle.loads(pickle.dumps(encoder))):
        assert twin.transform(new).equals(encoder.transform(new))


def test_it_serves_the_machines_that_name_it():
    (table, y), (new, truth) = customers(400), customers(200, seed=1)
    assert make_pipeline(TableEncoder(), SVR(C=10)).fit(table, y).score(new, truth) > 0.8
    for raw in (table[["city"]], table[["income"]], table[["income"]].to_numpy()):
        with pytest.raises(InputError, match="TableEncoder"):
            SVC().fit(raw, y > 0)

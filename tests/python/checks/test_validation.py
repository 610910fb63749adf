import pickle
import traceback

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator

import gramian
from gramian import KernelRidge
from gramian._checks.arrays import check_numbers, check_points
from gramian._checks.features import check_features, check_sample_weight
from gramian._checks.rules import NONE, integer, one_of


def checked(X):
    return check_features(BaseEstimator(), X, reset=True)


def test_a_rule_names_the_parameter_and_every_alternative():
    rule = NONE | one_of("a", "b") | integer(1, 3)
    assert [rule.accepts(value) for value in (None, "b", 3, 4, 2.0)] == [True] * 3 + [False] * 2
    with pytest.raises(ValueError, match="size must be None, or 'a' or 'b', or an integer from 1"):
        rule.check("size", np.ones(2))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, bool])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::2, ::-3]])
def test_arrays_are_not_copied(dtype, view):
    X = np.ones((6, 6), dtype)[view]
    assert np.shares_memory(checked(X), X)


def test_canonical_csr_is_not_copied():
    X = sparse.csr_matrix(np.eye(3, dtype=np.float32))
    assert np.shares_memory(checked(X).data, X.data)


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, 0], dtype="Int64"),
        pd.array([1, 0], dtype="Float32"),
        pd.array([True, False], dtype="boolean"),
        np.array([True, False]),
        np.array([1, 0.0], dtype=object),
    ],
)
def test_numeric_columns_are_converted(column):
    assert_array_equal(checked(pd.DataFrame({"a": [0.5, 2], "b": column})), [[0.5, 1], [2, 0]])


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical([1, 2]),
        pd.Series(["1", "2"], dtype=object),
        pd.array(["x", "y"], dtype="string"),
        pd.to_datetime(["2020-01-01", "2020-01-02"]),
        pd.to_timedelta([1, 2], unit="s"),
        [1j, 2j],
    ],
)
def test_other_columns_are_named(column):
    with pytest.raises(ValueError, match="Column 'odd' of X"):
        checked(pd.DataFrame({"a": [0.5, 2], "odd": column}))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": pd.array([1, None], dtype="Int64")}), "NaN"),
        (np.zeros((2, 2), dtype="datetime64[D]"), "datetime64"),
        (np.array([[1, np.inf]]), "infinity"),
        (sparse.csr_array([[1, np.nan]]), "NaN"),
        (np.ma.masked_equal(np.eye(2), 0), "masked"),
    ],
)
def test_values_that_only_pass_for_numbers_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        checked(X)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2, 3], r"shape \(2,\)"),
        ([[1], [2]], r"shape \(2,\)"),
        ([1, np.nan], "row 1 has nan"),
        ([-1, 1], "row 0 has -1"),
        ([0, 0], "all samples have zero or negative weights"),
        (["heavy", "light"], "sample_weight must hold numbers.*'heavy'"),
    ],
)
def test_bad_sample_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        check_sample_weight(weights, 2)


@pytest.mark.parametrize(
    ("X", "dtype"),
    [
        ([[1, 2]], np.float64),
        ([np.float32([1, 2])], np.float64),
        (np.float16([[1, 2]]), np.float64),
        (np.array([[1, 2]], ">f4"), np.float64),
        (np.array([[1, 2]], object), np.float64),
        (np.int8([[1, 2]]), np.int8),
        (sparse.coo_array(np.int8([[1, 2]])), np.float64),
        (sparse.csc_array(np.float32([[1, 2]])), np.float32),
    ],
)
def test_estimators_and_kernels_read_points_alike(X, dtype):
    for points in (checked(X), check_points(X, "X")):
        assert points.dtype == dtype
        assert_array_equal(points.toarray() if sparse.issparse(X) else points, [[1, 2]])


def test_estimators_read_numerals_as_scikit_learns_do():
    assert_array_equal(checked([["1", "2.5"]]), [[1, 2.5]])
    assert_array_equal(check_sample_weight(["1", "2.5"], 2), [1, 2.5])
    with pytest.raises(gramian.InputError, match=r"'red'.*TableEncoder"):
        checked([["1", "red"]])


def test_finite_values_whose_sum_overflows_pass():
    X = np.full((2, 2), 3e38, np.float32)
    assert_array_equal(checked(X), X)


def test_one_number_stands_for_all_only_where_that_is_allowed():
    assert_array_equal(check_numbers(2, "noise", 3, or_one=True), [2.0, 2.0, 2.0])
    with pytest.raises(gramian.InputError, match=r"rewards must have shape \(3,\).*got shape \(\)"):
        check_numbers(2, "rewards", 3)


@pytest.mark.parametrize(
    ("fail", "name", "parameters"),
    [
        (lambda: NONE.check("size", 1), "InputError", ("size",)),
        (lambda: checked([[np.nan]]), "InputError", ()),
        (lambda: checked([[{}]]), "InputTypeError", ()),
    ],
)
def test_an_error_prints_and_pickles_under_its_public_name(fail, name, parameters):
    with pytest.raises(gramian.InputError) as caught:
        fail()
    twin = pickle.loads(pickle.dumps(caught.value))
    assert traceback.format_exception_only(twin) == [f"gramian.{name}: {caught.value}\n"]
    assert twin.parameters == parameters
    assert twin.args[0].parts == caught.value.args[0].parts


def test_a_draft_reaches_the_estimator_only_at_the_end():
    estimator = KernelRidge()
    parameters = dict(vars(estimator))
    with estimator._draft() as draft:
        draft.answer_ = 42
        assert vars(estimator) == parameters
    assert vars(estimator) == parameters | {"answer_": 42}

"""A weight means repetition."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian import SVC
from gramian.svm._gamma import standard_deviation
from tests.oracles import blobs

layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "csr"])


def exact(**params):
    return SVC(tol=1e-9, decision_function_shape="ovo", **params)


@layouts
@pytest.mark.parametrize("outlier", [1, 1e12, 1e300])
def test_rows_without_weight_are_left_out(layout, outlier):
    X, y = blobs(n_classes=3)
    kept = np.flatnonzero(np.arange(len(y)) % 3)
    weights = np.isin(np.arange(len(y)), kept)
    X[~weights] *= outlier
    weighted, reduced = exact().fit(layout(X), y, weights), exact().fit(layout(X[kept]), y[kept])
    assert_array_equal(weighted.support_, kept[reduced.support_])
    assert_allclose(
        weighted.decision_function(X[kept]), reduced.decision_function(X[kept]), atol=1e-7
    )


@layouts
@pytest.mark.parametrize("n_classes", [2, 3])
def test_integer_weights_repeat_rows(layout, n_classes):
    X, y = blobs(n_classes=n_classes)
    counts = np.random.default_rng(0).integers(0, 5, len(y))
    weighted = exact(class_weight="balanced").fit(layout(X), y, counts)
    repeated = exact(class_weight="balanced").fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.class_weight_, repeated.class_weight_, rtol=1e-13)
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-7)


@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize("how", ["sample_weight", "balanced", "class_weight"])
def test_a_class_without_weight_keeps_its_columns_and_is_never_predicted(absent, how):
    X, y = blobs(n_classes=3)
    present = y != absent
    balance = "balanced" if how == "balanced" else None
    if how == "class_weight":
        model = exact(gamma=0.3, class_weight={absent: 0}).fit(X, y)
    else:
        model = exact(gamma=0.3, class_weight=balance).fit(X, y, sample_weight=present)
    expected = exact(gamma=0.3, class_weight=balance).fit(X[present], y[present])

    assert model.n_support_[absent] == 0
    by_pair = model.decision_function(X)
    assert np.isfinite(by_pair).all()
    assert_allclose(by_pair[:, 2 - absent], -expected.decision_function(X), atol=1e-7)
    assert_array_equal(model.predict(X), expected.predict(X))
    model.set_params(decision_function_shape="ovr", break_ties=True)
    assert model.decision_function(X).shape == by_pair.shape == (len(y), 3)
    assert_array_equal(model.predict(X), expected.predict(X))


def test_two_classes_without_weight():
    X, y = blobs(n_classes=4)
    assert set(SVC(class_weight={0: 0, 1: 0}).fit(X, y).predict(X)) == {2, 3}


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, 0, 1, 0], "fewer than two classes"),
        ({1: 0}, None, "fewer than two classes"),
        (None, [1, -1, 1, 1], "not negative, but row 1"),
        ({1: -2}, None, r"class_weight\[1\] must be"),
        ({1: np.inf}, None, r"class_weight\[1\] must be"),
        ({"1": 2}, None, r"keys \['1'\], which are not in y"),
    ],
)
def test_bad_weights_are_refused(class_weight, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        SVC(class_weight=class_weight).fit(np.eye(4), [0, 1, 0, 1], sample_weight)


def test_class_weight_may_cover_classes_that_a_fold_lacks():
    model = SVC(class_weight={0: 1, 1: 2, 2: 3}).fit(np.eye(2), [0, 2])
    assert_array_equal(model.class_weight_, [1, 3])


@layouts
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
def test_deviation_is_that_of_the_repeated_rows(layout, dtype):
    X = (15 * blobs(9000, 30)[0]).astype(dtype)  # several blocks
    counts = np.random.default_rng(0).integers(0, 3, len(X))
    expected = X.repeat(counts, axis=0).std(dtype=np.float64)
    assert standard_deviation(layout(X), 1.0 * counts) == pytest.approx(expected, rel=1e-13)


@layouts
@pytest.mark.parametrize(("origin", "unit"), [(1e15, 1), (0, 1e307), (0, 1e-300), (0.1, 0), (0, 0)])
def test_deviation_neither_cancels_nor_overflows(layout, origin, unit):
    X = origin + unit * np.tile([[-1.0, 1.0], [1.0, -1.0]], (500, 1))
    deviation = standard_deviation(layout(X), np.full(len(X), 1e308))
    assert deviation == pytest.approx(unit, rel=1e-14, abs=0)


def test_deviation_makes_no_copy_of_X():
    X = np.random.default_rng(0).random((4000, 1000), dtype=np.float32)
    tracemalloc.start()
    standard_deviation(X, np.ones(len(X)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 8

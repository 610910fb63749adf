"""SVDD calibrates, ranks and explains its alarms."""

import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.exceptions import NotFittedError

from gramian import SVDD
from gramian._runtime import memory as _memory
from gramian.kernels import RBF
from tests.oracles import blobs, coefficients_by_row, dense, kernel_matrix

LAYOUTS = [np.asarray, sparse.csr_array]


def score_and_shares(model, X, lengths):
    """Follow the definitions, for a model without known anomalies."""
    squares = ((X[:, np.newaxis] - dense(model.support_vectors_)) / lengths) ** 2
    exponents = np.log(dense(model.dual_coef_)) - squares.sum(axis=2) / 2
    by_feature = (special.softmax(exponents, axis=1)[..., np.newaxis] * squares).sum(axis=1)
    return -special.logsumexp(exponents, axis=1), by_feature / by_feature.sum(axis=1, keepdims=True)


def near_and_far(X):
    return X * np.geomspace(0.1, 1e4, len(X))[:, np.newaxis]


@pytest.mark.parametrize("rate", [0.01, 0.2])
def test_calibration_sets_the_rate_of_false_alarms(rate):
    train, held_out, new = np.split(blobs(24_500)[0], [500, 4500])
    model = SVDD().fit(train)
    radius, scores = model.radius_, model.score_samples(new)
    assert model.calibrate(held_out, false_alarm_rate=rate) is model
    assert (model.predict(held_out) == -1).sum() == rate * 4000
    assert (model.predict(new) == -1).mean() == pytest.approx(rate, abs=3 * np.sqrt(rate / 4000))
    assert_array_equal(model.decision_function(new), scores - model.offset_)
    assert model.radius_ == radius
    assert model.fit(train).offset_ == pytest.approx(-(radius**2))


def test_calibration_needs_enough_rows_and_a_proper_rate():
    X, _ = blobs(200)
    model = SVDD().fit(X[:100])
    offset = model.offset_
    with pytest.raises(ValueError, match="at least 99 rows in X_normal; got 98"):
        model.calibrate(X[102:], 0.01)
    for rate in (0, 1, np.nan, "1%"):
        with pytest.raises(ValueError, match="false_alarm_rate must be"):
            model.calibrate(X, rate)
    assert model.offset_ == offset
    lowest = model.score_samples(X[101:]).min()
    assert lowest - 1e-10 < model.calibrate(X[101:], 0.01).offset_ < lowest


def test_calibration_warns_where_the_distance_has_saturated():
    X, _ = blobs(200)
    with pytest.warns(UserWarning, match="Only 0 of 200 rows.*saturated"):
        SVDD().fit(X).calibrate(near_and_far(X), 0.05)


def test_a_precomputed_kernel_takes_the_diagonal_everywhere():
    X, _ = blobs(300)
    K, plain = kernel_matrix(X, X[:100], gamma=0.1), SVDD(gamma=0.1, tol=1e-10).fit(X[:100])
    model = SVDD(kernel="precomputed", tol=1e-10)
    assert_array_equal(model.fit_predict(K[:100]), model.predict(K[:100], diagonal=1))
    model.calibrate(K[100:], 0.1, diagonal=np.ones(200))
    assert_array_equal(model.predict(K, diagonal=1), plain.calibrate(X[100:], 0.1).predict(X))
    with pytest.raises(ValueError, match="Pass them as diagonal="):
        model.predict(K)
    for diagonal, message in (
        (np.ones(299), "300 finite real numbers.*or be one number"),
        (np.eye(300), "300 finite real numbers.*or be one number"),
        (np.nan, "be finite"),
        ("one", "hold real numbers"),
    ):
        with pytest.raises(ValueError, match=f"diagonal must .*{message}"):
            model.predict(K, diagonal=diagonal)
    with pytest.raises(ValueError, match="only for kernel='precomputed'"):
        plain.predict(X, diagonal=1)


@pytest.mark.parametrize("query_layout", LAYOUTS)
@pytest.mark.parametrize("fit_layout", LAYOUTS)
@pytest.mark.parametrize("density", [1, 0.03])
def test_scores_and_shares_follow_their_definitions(density, fit_layout, query_layout, monkeypatch):
    monkeypatch.setattr("gramian._runtime.memory.CHUNK_BYTES", 100_000)
    X = sparse.random(160, 200, density, random_state=0).toarray()
    X[:80, :5] = 0  # so that the queries have features that no support vector has
    model = SVDD(nu=0.3, gamma=0.02).fit(fit_layout(X[:80]))
    queries = np.random.default_rng(0).permutation(near_and_far(X[80:]))
    score, shares = score_and_shares(model, queries, 5)
    assert score.min() < 1
    assert score.max() > 1e5
    assert_allclose(model.anomaly_score(query_layout(queries)), score, rtol=1e-10)
    assert_allclose(model.explain(query_layout(queries)), shares, atol=1e-10)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_kernel_objects_scales_and_columns_are_followed(layout):
    X, _ = blobs()
    model = SVDD(kernel=RBF([2.0, 7.0, 3.0], active_dims=[3, 0, 1])).fit(layout(X))
    score, shares = score_and_shares(model, near_and_far(X), np.array([7, 3, np.inf, 2]))
    assert_allclose(model.anomaly_score(layout(near_and_far(X))), score, rtol=1e-10)
    assert_allclose(model.explain(layout(near_and_far(X))), shares, atol=1e-10)


def test_the_score_keeps_rising_where_the_distance_has_saturated():
    X, _ = blobs()
    model, ray = SVDD().fit(X), np.outer(np.geomspace(20, 1e100, 500), np.ones(4))
    assert np.ptp(model.score_samples(ray[:20])) == 0
    assert (np.diff(model.anomaly_score(ray)) > 0).all()
    assert_array_equal(
        np.argsort(model.anomaly_score(X + 1)), np.argsort(-model.score_samples(X + 1))
    )
    for method in (model.anomaly_score, model.explain):
        with pytest.raises(ValueError, match="overflow"):
            method(np.full((1, 4), 1e200))


def test_points_far_from_the_origin_keep_their_digits():
    X = blobs()[0] + 1e9
    model = SVDD(gamma=0.125).fit(X)
    score, shares = score_and_shares(model, X + 100, 2)
    assert_allclose(model.anomaly_score(X + 100), score, rtol=1e-7)
    assert_allclose(model.explain(X + 100), shares, atol=1e-7)


def test_known_anomalies_keep_the_score_finite_and_in_order():
    X, is_anomaly = np.array([[-1.0, 0], [1, 0], [0, 0.3]]), [False, False, True]
    model = SVDD(gamma=0.1, C=5, tol=1e-10).fit(X, anomalies=is_anomaly)
    queries = np.c_[np.zeros(6), [-1e3, -3, 0, 3, 30, 1e3]]
    sums = kernel_matrix(queries, X, gamma=0.1) @ coefficients_by_row(model)
    scores = model.anomaly_score(queries)
    assert_allclose(scores[1:4], -np.log(sums[1:4]))
    assert scores[3] < scores[0] < scores[4] == scores[5] == sys.float_info.max
    assert_allclose(model.explain([[0, 3]]), [[0.1, 0.9]])


@pytest.mark.parametrize("point", [[0.0, 0.0], [1.0, 2.0]])
def test_a_sample_at_no_distance_has_no_shares(point):
    model = SVDD().fit([point] * 3)
    assert_array_equal(model.explain([point, np.add(point, [0, 50])]), [[0, 0], [0, 1]])
    assert_allclose(model.anomaly_score([point, np.add(point, [0, 50])])[0], 0, atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("method", ["anomaly_score", "explain"])
def test_memory_does_not_grow_with_rows_times_vectors(method, layout, monkeypatch):
    monkeypatch.setattr("gramian._runtime.memory.CHUNK_BYTES", 2_000_000)
    X, _ = blobs(5000)
    model, far = SVDD(nu=0.5).fit(layout(X[:1000])), layout(X + 1000)
    tracemalloc.start()
    getattr(model, method)(far)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4_000_000 < 8 * 5000 * len(model.support_) / 4


def test_wide_sparse_rows_are_scored_and_too_many_shares_refused(monkeypatch):
    narrow = sparse.csr_array(blobs()[0])
    X = sparse.csr_array((narrow.data, narrow.indices * 250_000, narrow.indptr), (120, 10**6))
    model = SVDD(gamma=0.1, tol=1e-10).fit(X)
    expected = SVDD(gamma=0.1, tol=1e-10).fit(narrow).anomaly_score(100 * narrow)
    assert_allclose(model.anomaly_score(100 * X), expected, rtol=1e-7)
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"1\.0 GB.*fewer rows"):
        model.explain(X)


@pytest.mark.parametrize("method", ["anomaly_score", "explain"])
def test_other_kernels_are_refused(method):
    X, _ = blobs()
    with pytest.raises(NotFittedError):
        getattr(SVDD(), method)(X)
    with pytest.raises(ValueError, match=f"{method} needs kernel='rbf'.*score_samples"):
        getattr(SVDD(kernel="linear").fit(X), method)(X)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_is_explained_under_its_names(make):
    X, _ = blobs()
    frame = make(dict(zip("wxyz", X.T, strict=True)))
    shares = SVDD().fit(frame).explain(frame)
    assert type(shares) is type(frame)
    assert_allclose(np.transpose([shares[name] for name in "wxyz"]), SVDD().fit(X).explain(X))


def test_an_explanation_keeps_the_index_of_its_alarms():
    frame = pd.DataFrame(blobs()[0])
    alarms = frame.loc[[7, 3]] + [0, 0, 50, 0]
    assert SVDD().fit(frame).explain(alarms).idxmax(axis=1).to_dict() == {7: 2, 3: 2}

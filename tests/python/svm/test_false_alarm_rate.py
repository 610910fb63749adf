"""Both detectors flag the share of new normal rows that they are asked to."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gramian
from gramian import SVDD, OneClassSVM
from gramian.io import read_libsvm_model, write_libsvm_model
from gramian.kernels import RBF, Constant

both = pytest.mark.parametrize("kind", [SVDD, OneClassSVM])


def normal(n, width=8, seed=0):
    return np.random.default_rng(seed).normal(size=(n, width))


def alarms(model, X, weights=None):
    return np.average(model.predict(X) == -1, weights=weights)


def near(rate, n):
    """Three standard errors of a quantile of n rows, and of its test on 10,000."""
    return pytest.approx(rate, abs=3 * np.sqrt(rate * (1 - rate) * (1 / n + 1e-4)))


SETTINGS = {
    "default": ({}, 8, 0),
    "narrow": ({"nu": 0.05, "gamma": 0.6}, 8, 0),
    "narrow on a constant": ({"nu": 0.05, "kernel": RBF(0.9) + Constant(1)}, 8, 0),
    "mean": ({"nu": 1}, 8, 0),
    "linear, far away": ({"kernel": "linear"}, 3, 1e6),
    "polynomial": ({"kernel": "poly", "degree": 2, "coef0": 1}, 3, 4),
}


@both
@pytest.mark.parametrize("rate", [0.02, 0.2])
@pytest.mark.parametrize("setting", SETTINGS)
def test_new_rows_raise_alarms_at_the_rate(kind, rate, setting):
    options, width, centre = SETTINGS[setting]
    model = kind(false_alarm_rate=rate, **options).fit(normal(1000, width) + centre)
    assert alarms(model, normal(10_000, width, seed=1) + centre) == near(rate, 1000)


@both
@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_a_threshold_inside_a_small_nu_is_right_on_average(kind, rate):
    """There the scores are flat, and differ less than the levels of the folds' boundaries."""
    model, new = kind(nu=0.01, false_alarm_rate=rate), normal(10_000, 2, seed=99)
    rates = [alarms(model.fit(normal(1000, 2, seed)), new) for seed in range(8)]
    assert np.mean(rates) == near(rate, 8000)
    assert rate / 2 < min(rates) < max(rates) < 2 * rate


@both
def test_only_the_offset_moves(kind):
    plain, model = (kind(nu=0.3, false_alarm_rate=r).fit(normal(200)) for r in (None, 0.02))
    assert_array_equal(model.score_samples(normal(50)), plain.score_samples(normal(50)))
    assert_array_equal(model.kkt_gap_, plain.kkt_gap_)
    assert model.offset_ < plain.offset_
    assert getattr(model, "radius_", None) == getattr(plain, "radius_", None)


@both
def test_it_survives_clones_refits_files_and_export(kind, tmp_path):
    X, new = normal(300), normal(2000, seed=1)
    model = kind(false_alarm_rate=0.05).fit(X)
    gramian.save(model, tmp_path / "own")
    write_libsvm_model(model, tmp_path / "libsvm", zero_based=True)
    loaded = gramian.load(tmp_path / "own")
    for twin in (
        clone(model).fit(X),
        clone(model).fit(new[:100]).fit(X),
        clone(loaded).fit(X),
        loaded,
        gramian.to_sklearn(model),
        pickle.loads(pickle.dumps(model)),
        read_libsvm_model(tmp_path / "libsvm", zero_based=True),
    ):
        assert_array_equal(twin.predict(new), model.predict(new))
    pipeline = make_pipeline(StandardScaler(), clone(model)).fit(X * 100)
    assert alarms(pipeline, new * 100) == near(0.05, 300)


@both
def test_the_form_of_the_rows_and_the_threads_change_nothing(kind):
    X, kernel = normal(150), RBF(2)
    model = kind(kernel=kernel, false_alarm_rate=0.05, tol=1e-9, n_threads=1).fit(X)
    assert clone(model).set_params(n_threads=2).fit(X).offset_ == model.offset_
    for given, rows in [
        (kernel, sparse.csr_array(X)),
        ("precomputed", kernel(X)),
        (lambda A, B: kernel(np.array(A), np.array(B)), X.tolist()),
    ]:
        assert_allclose(clone(model).set_params(kernel=given).fit(rows).offset_, model.offset_)


@both
def test_a_weight_acts_as_repeats_do(kind):
    X, counts = normal(200), np.random.default_rng(0).integers(0, 4, 200)
    counts[7] = 60
    model = kind(gamma=0.3, false_alarm_rate=0.05, tol=1e-9)
    repeated = clone(model).fit(X.repeat(counts, axis=0))
    assert_allclose(model.fit(X, sample_weight=counts).offset_, repeated.offset_)


@both
def test_copies_of_a_row_do_not_vouch_for_each_other(kind):
    model = kind(nu=0.05, gamma=0.6, false_alarm_rate=0.05).fit(np.tile(normal(600), (3, 1)))
    assert alarms(model, normal(10_000, seed=1)) == near(0.05, 600)


@both
def test_the_rate_is_a_share_of_the_weight(kind):
    X, new = normal(1500, 2), normal(10_000, 2, seed=1)
    weights, new_weights = (np.where(np.hypot(*Z.T) < 1.5, 0.1, 1) for Z in (X, new))
    model = kind(false_alarm_rate=0.2).fit(X, sample_weight=weights)
    assert alarms(model, new, new_weights) == near(0.2, 600)


@both
def test_a_common_row_is_normal_and_does_not_blunt_the_detector(kind):
    X, new = normal(1500, 3), normal(10_000, 3, seed=1)
    X[::3] = new[::3] = 6
    model = kind(nu=0.05, gamma=0.5, false_alarm_rate=0.05).fit(X)
    assert alarms(model, new) == near(0.05, 1000)
    assert model.predict([[6, 6, 6]]) == 1


@both
@pytest.mark.parametrize("n_levels", [1, 2, 6])
def test_a_few_levels_are_all_normal(kind, n_levels):
    X = np.eye(6)[np.arange(300) % n_levels]
    model = kind(gamma=1, false_alarm_rate=0.02).fit(X)
    assert alarms(model, X) == 0
    assert model.predict(np.ones((1, 6))) == -1


def test_known_anomalies_are_no_false_alarms():
    X, is_bad = normal(1200, 3), np.arange(1200) < 200
    X[is_bad] += 3
    model = SVDD(gamma=0.2, false_alarm_rate=0.05).fit(X, anomalies=is_bad)
    assert alarms(model, normal(10_000, 3, seed=1)) == near(0.05, 1000)


@both
def test_it_needs_enough_rows_and_a_proper_rate(kind):
    model = kind(false_alarm_rate=0.02).fit(normal(49))
    offset = model.offset_
    with pytest.raises(ValueError, match="at least 49 normal rows; got 48"):
        model.fit(normal(49), sample_weight=np.arange(49) > 0)
    assert model.offset_ == offset
    for rate in (0, 1, np.nan, "2%"):
        with pytest.raises(ValueError, match="false_alarm_rate must be"):
            kind(false_alarm_rate=rate).fit(normal(100))


@both
def test_a_kernel_too_narrow_to_flag_anything_is_reported(kind):
    with pytest.warns(UserWarning, match="No row will be flagged.*lower gamma"):
        kind(gamma=1000, false_alarm_rate=0.05).fit(normal(100))


@both
@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-9}])
def test_folds_that_stop_short_are_reported_once(kind, limit):
    with pytest.warns(ConvergenceWarning) as caught:
        kind(false_alarm_rate=0.05, **limit).fit(normal(300))
    assert sum("held-out folds" in str(each.message) for each in caught) == 1

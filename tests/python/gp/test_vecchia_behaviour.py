"""What users of method="vecchia" rely on: learning, gaps, awkward inputs and repeatability."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian import GaussianProcessRegressor
from gramian._optimise import scoring as _scoring
from gramian._runtime import memory as _memory
from gramian.gp._vecchia import neighbours, search
from gramian.kernels import RBF, Matern, Polynomial, Sigmoid
from tests.python.gp.regression_oracle import waves

X, Y = waves(400)
QUERIES = waves(150, seed=1)[0]


def vecchia(*arguments, **options):
    return GaussianProcessRegressor(*arguments, method="vecchia", **options)


def fixed(kernel=None, noise=0.01, **options):
    return vecchia(kernel or Matern(1.0), noise=noise, optimize=False, **options)


@parametrize_with_checks([vecchia(n_neighbors=8)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_planted_process_is_recovered_and_calibrated():
    random, lengths = np.random.default_rng(0), np.array([0.05, 0.2])
    points = random.uniform(size=(11_000, 2))
    # Random cosines whose frequencies are Gaussian have the RBF kernel as their covariance.
    frequencies = random.normal(size=(2, 400)) / lengths[:, np.newaxis]
    waves_ = np.cos(points @ frequencies + random.uniform(0, 2 * np.pi, 400))
    y = waves_ @ random.normal(size=400) / np.sqrt(200) + 0.2 * random.normal(size=11_000)
    model = vecchia(RBF([1.0, 1.0]), n_neighbors=20).fit(points[:9000], y[:9000])
    assert_allclose(model.kernel_.k2.length_scale, lengths, rtol=0.15)
    assert model.noise_ == pytest.approx(0.04, rel=0.05)
    mean, std = model.predict(points[9000:], return_std=True)
    assert 0.935 < np.mean(np.abs(y[9000:] - mean) < 1.96 * std) < 0.965


def test_neighbours_follow_the_learned_length_scales():
    random = np.random.default_rng(0)
    points = random.uniform(size=(3000, 12))
    truth = np.sin(25 * points[:, 0])
    model = vecchia().fit(points[:2500], truth[:2500] + 0.1 * random.normal(size=2500))
    assert np.sqrt(np.mean((model.predict(points[2500:]) - truth[2500:]) ** 2)) < 0.025


def test_inside_a_large_gap_errors_stay_near_the_least_possible(monkeypatch):
    points = np.random.default_rng(0).uniform(-1, 1, size=(3500, 2))
    radii = np.linalg.norm(points, axis=1)
    seen, gap = points[radii > 0.6], points[radii < 0.5]

    def deviations(method):  # which are those of the true errors, whatever the targets
        model = fixed(Matern(0.6, nu=0.5)).set_params(method=method).fit(seen, seen[:, 0])
        return model.predict_latent(gap, return_std=True)[1]

    exact = deviations("exact")
    excess = deviations("vecchia") / exact - 1
    assert excess.max() < 0.04
    monkeypatch.setattr(neighbours, "_DISTANT_SHARE", 0)
    assert excess.mean() < 0.6 * np.mean(deviations("vecchia") / exact - 1)


def test_a_prediction_does_not_depend_on_the_other_queries():
    model = fixed(n_neighbors=5).fit(X, Y)
    mean, std = model.predict(QUERIES, return_std=True)
    covariance = model.predict(QUERIES, return_cov=True)[1]
    some = [140, 3, 77]
    assert_allclose(model.predict(QUERIES[some], return_std=True), [mean[some], std[some]], 1e-13)
    alone = model.predict(QUERIES[some], return_cov=True)[1]
    assert_allclose(alone, covariance[np.ix_(some, some)], atol=1e-13)
    assert_allclose(covariance.diagonal(), std**2, rtol=1e-9)
    assert np.linalg.eigvalsh(covariance).min() > 0.01


def test_draws_have_the_predicted_variance_of_a_regional_average():
    model, region = fixed(n_neighbors=5).fit(X, Y), QUERIES[:60] / 4
    mean, covariance = model.predict_latent(region, return_cov=True)
    averages = model.sample_y(region, 4000).mean(axis=0)
    assert averages.mean() == pytest.approx(mean.mean(), abs=0.01)
    assert averages.var() == pytest.approx(covariance.mean(), rel=0.08)


def test_threads_pickling_and_refitting_change_no_bit():
    data = waves(2000)
    model = vecchia(n_threads=1).fit(*data)
    answer = model.predict(QUERIES, return_std=True)
    again = fixed(model.kernel_, model.noise_).fit(*data)
    for other in (vecchia(n_threads=3).fit(*data), pickle.loads(pickle.dumps(model)), again):
        assert other.log_marginal_likelihood_value_ == model.log_marginal_likelihood_value_
        assert_array_equal(other.predict(QUERIES, return_std=True), answer)


def test_random_state_decides_the_order():
    first, same, other = (fixed(n_neighbors=3, random_state=s).fit(X, Y) for s in (1, 1, 2))
    assert first.log_marginal_likelihood_value_ == same.log_marginal_likelihood_value_
    assert first.log_marginal_likelihood_value_ != other.log_marginal_likelihood_value_


def test_repeated_inputs_reveal_the_noise():
    random = np.random.default_rng(0)
    points = np.repeat(X[:60], 50, axis=0)
    model = vecchia().fit(points, np.sin(points[:, 0]) + 0.3 * random.normal(size=3000))
    assert model.noise_ == pytest.approx(0.09, rel=0.1)
    assert_allclose(model.predict(X[:60]), np.sin(X[:60, 0]), atol=0.15)


def test_identical_rows_without_noise_get_a_reported_jitter():
    with pytest.warns(RuntimeWarning, match="jitter"):
        model = fixed(noise=0).fit(np.vstack([X, X]), np.tile(Y, 2))
    mean, std = model.predict(X, return_std=True)
    assert_allclose(mean, Y, atol=1e-6)
    assert std.max() < 1e-4


def test_noiseless_data_are_interpolated_with_a_smooth_kernel():
    y = np.sin(X[:, 0])
    mean, std = fixed(RBF(2.0), noise=0, n_neighbors=10).fit(X, y).predict(X, return_std=True)
    assert_allclose(mean, y, atol=1e-6)
    assert std.max() < 1e-5


@pytest.mark.parametrize("n", [1, 2, 50])
def test_constant_targets_predict_the_constant(n):
    mean, std = vecchia().fit(X[:n], np.full(n, 7.0)).predict(QUERIES, return_std=True)
    assert_allclose(mean, 7)
    assert np.isfinite(std).all()


def test_units_and_origins_change_nothing():
    scales = np.array([2.0**20, 2.0**-20, 1.0])
    points, queries = np.round(X * 1024) / 1024, np.round(QUERIES * 1024) / 1024
    moved, moved_queries = ((each + 2**30) * scales for each in (points, queries))
    expected = vecchia().fit(points, Y).predict(queries, return_std=True)
    actual = vecchia().fit(moved, 1e6 * Y).predict(moved_queries, return_std=True)
    assert_allclose(np.divide(actual, 1e6), expected, atol=1e-6)


def test_restarts_and_warm_starts_lose_nothing():
    model = vecchia(warm_start=True).fit(X, Y)
    value = model.log_marginal_likelihood_value_
    assert model.fit(X, Y).log_marginal_likelihood_value_ == pytest.approx(value, abs=1)
    restarted = vecchia(n_restarts_optimizer=3, random_state=0).fit(X, Y)
    once = vecchia(random_state=0).fit(X, Y)
    assert restarted.log_marginal_likelihood_value_ > once.log_marginal_likelihood_value_ - 1


def test_a_search_that_is_cut_short_warns(monkeypatch):
    monkeypatch.setattr(search, "_MOST_ROUNDS", 1)
    monkeypatch.setattr(_scoring, "_MOST_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="still rising"):
        vecchia().fit(X, Y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fixed(Sigmoid(2.0, -1.0)), "not positive definite"),
        (fixed(Polynomial(400, gamma=50.0)), "verflow"),
        (fixed(RBF([1.0, 2.0])), "length_scale"),
        (fixed(n_neighbors=0), "n_neighbors"),
        (fixed(n_prediction_neighbors=2.5), "n_prediction_neighbors"),
    ],
)
def test_bad_settings_name_their_cause(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    assert not hasattr(model, "kernel_")


def test_the_mean_is_not_offered_as_one_function():
    with pytest.raises(AttributeError, match="own neighbours"):
        _ = fixed().fit(X, Y).function_


def test_too_many_neighbours_are_refused_beforehand(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**8)
    with pytest.raises(MemoryError, match="fewer neighbours"):
        fixed(n_neighbors=1500).fit(*waves(2000))


def test_too_many_sums_are_refused_beforehand(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**8)
    points = np.random.default_rng(0).normal(size=(400, 150))
    with pytest.raises(MemoryError, match="mean_dims"):
        GaussianProcessRegressor(mean="linear", method="vecchia").fit(points, np.sin(points[:, 0]))


def test_memory_is_linear_in_the_rows():
    data = waves(40_000, d=2)
    tracemalloc.start()
    fixed(n_neighbors=10).fit(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * 40_000

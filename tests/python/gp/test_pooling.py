"""Repeated inputs are pooled, and every result stays that of all the readings."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import kernels as theirs

import gramian
from gramian import GaussianProcessRegressor
from gramian.kernels import Matern
from tests.python.gp.regression_oracle import (
    central_differences,
    contrast_likelihood,
    kriging,
    waves,
)

KERNEL, NOISE = 1.3 * Matern(0.8), 0.2
QUERIES = waves(7, d=2, seed=5)[0]
each_method = pytest.mark.parametrize("method", ["exact", "vecchia", "inducing"])


def readings(n_sites=12, n_readings=60, seed=0):
    random = np.random.default_rng(seed)
    X, Y = waves(n_sites, d=2, n_targets=1)
    rows = np.append(random.integers(n_sites - 2, size=n_readings - 2), [-1, -2])
    known = random.choice([0, 0.1, 0.7], n_readings)
    return X[rows], Y[rows, 0] + 0.5 * random.normal(size=n_readings), known


def fixed(method, **options):
    return GaussianProcessRegressor(KERNEL, NOISE, optimize=False, method=method, **options)


def assert_is_the_posterior(model, X, y, known, mean="constant"):
    expected = kriging(KERNEL, X, y, NOISE + known, QUERIES, mean=mean)
    for found, each in zip(model.predict_latent(QUERIES, return_cov=True), expected, strict=True):
        assert_allclose(found, each, atol=1e-7)
    likelihood = contrast_likelihood(KERNEL, X, y, NOISE + known, mean=mean)
    assert model.log_marginal_likelihood() == pytest.approx(likelihood, abs=1e-6)


@each_method
@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
def test_the_posterior_and_likelihood_are_those_of_the_readings(method, mean):
    X, y, known = readings()
    assert_is_the_posterior(fixed(method, mean=mean).fit(X, y, known), X, y, known, mean)


@each_method
def test_each_reading_is_left_out_alone(method):
    X, y, known = readings()
    means, deviations = fixed(method).fit(X, y, known).loo_predict(return_std=True)
    for row in range(len(X)):
        rest = np.arange(len(X)) != row
        noise = NOISE + known
        mean, variance = kriging(KERNEL, X[rest], y[rest], noise[rest], X[[row]], mean="constant")
        assert means[row] == pytest.approx(mean[0], abs=1e-7)
        assert deviations[row] ** 2 == pytest.approx(variance[0, 0] + noise[row], abs=1e-7)


@each_method
def test_readings_at_a_single_site_predict_each_other(method):
    y = np.arange(6.0)
    assert_allclose(fixed(method).fit(np.ones((6, 1)), y).loo_predict(), (15 - y) / 5)


@each_method
@pytest.mark.parametrize("n_first", [3, 40])
def test_an_update_may_add_to_old_sites(method, n_first):
    X, y, known = readings()
    model = fixed(method).fit(X[:n_first], y[:n_first], known[:n_first])
    for rows in (slice(n_first, 58), slice(58, 60)):
        model.update(X[rows], y[rows], known[rows])
    assert_is_the_posterior(model, X, y, known)
    assert_allclose(model.loo_predict(), fixed(method).fit(X, y, known).loo_predict(), atol=1e-7)


@each_method
def test_the_learned_noise_maximises_the_likelihood_of_the_readings(method):
    X, y, known = readings()
    model = GaussianProcessRegressor(theirs.RBF(1.0), method=method).fit(X, y, known)

    def likelihood(theta):
        amplitude, length, noise = np.exp(theta)
        kernel = amplitude * gramian.kernels.RBF(length)
        return contrast_likelihood(kernel, X, y, noise + known, mean="constant")

    theta = np.array([0.2, -0.3, -1.0])
    value, gradient = model.log_marginal_likelihood(theta, eval_gradient=True)
    assert value == pytest.approx(likelihood(theta), abs=1e-6)
    assert_allclose(gradient, central_differences(likelihood, theta), atol=1e-4)
    assert np.abs(model.log_marginal_likelihood(eval_gradient=True)[1]).max() < 0.05


@each_method
def test_a_stored_model_keeps_its_sites(method, tmp_path):
    X, y, known = readings()
    model = fixed(method).fit(X[:40], y[:40], known[:40]).update(X[40:], y[40:], known[40:])
    gramian.save(model, tmp_path / "model")
    for twin in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict(QUERIES, True), model.predict(QUERIES, True))
        assert_array_equal(twin.loo_predict(), model.loo_predict())


@pytest.mark.parametrize("has_known_noise", [False, True])
def test_neighbours_are_other_sites_and_not_copies(has_known_noise):
    X, y, known = readings(n_sites=25, n_readings=1200)
    known = known + np.linspace(0, 0.01, len(X)) if has_known_noise else None
    near, exact = (
        GaussianProcessRegressor(Matern(), method=method, n_neighbors=10).fit(X, y, known)
        for method in ("vecchia", "exact")
    )
    assert near.noise_ == pytest.approx(exact.noise_, rel=0.01)
    assert_allclose(near.predict(QUERIES), exact.predict(QUERIES), atol=0.03)


@pytest.mark.parametrize("method", ["exact", "vecchia"])
def test_an_error_names_a_reading_and_not_a_site(method):
    X, y, _ = readings()
    kernel = gramian.kernels.Sigmoid(gamma=1e-9, coef0=-1.0)
    model = GaussianProcessRegressor(kernel, 0.1, optimize=False, method=method)
    with pytest.raises(ValueError, match="row 58 has the variance"):
        model.fit(X, y, noise=np.where(np.arange(60) == 58, 0, 1e4))


def test_auto_counts_sites():
    X, y, _ = readings(n_readings=30_000)
    model = GaussianProcessRegressor(Matern()).fit(X, y)
    assert model.method_ == "exact"
    assert model.noise_ == pytest.approx(0.25, rel=0.03)

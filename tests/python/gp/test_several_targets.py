"""Each of several targets gets its own amplitude and noise."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gramian
from gramian import GaussianProcessRegressor
from gramian.gp import _targets
from gramian.gp._targets import grouping
from gramian.kernels import RBF, Constant, Linear, Matern
from tests.python.gp.regression_oracle import central_differences, waves

SIZES, NOISES = np.array([1, 1e3, 1e-4, 30]), np.array([0.05, 0.5, 0.05, 0.5])
QUERIES = waves(6, d=1, seed=3)[0]
each_method = pytest.mark.parametrize("method", ["exact", "vecchia", "inducing"])


def unlike(n=150, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (n, 1))
    return X, SIZES * (np.sin(2 * X + np.arange(4)) + NOISES * random.normal(size=(n, 4)))


def fitted(method, *arguments, n=150, **options):
    return GaussianProcessRegressor(*arguments, method=method, **options).fit(*unlike(n))


@each_method
@pytest.mark.parametrize("sample_rows", [1000, 200])
def test_each_target_learns_its_noise(method, sample_rows, monkeypatch):
    monkeypatch.setattr(grouping, "_SAMPLE_ROWS", sample_rows)
    model = fitted(method, Matern(), n=400, n_inducing=40)
    assert_allclose(np.sqrt(model.noise_), SIZES * NOISES, rtol=0.15)
    X, Y = unlike(1000, seed=1)
    mean, std = model.predict(X, return_std=True)
    assert_allclose(((Y - mean) / std).std(axis=0), 1, atol=0.15)


@each_method
def test_every_answer_is_that_of_the_targets_own_kernel_and_noise(method):
    X, Y = unlike()
    model = fitted(method, RBF() + Linear(), n=150).update(X[:9] + 0.01, Y[:9])
    for column, size in enumerate(SIZES):
        own = model.kernel_[column], model.noise_[column]
        alone = GaussianProcessRegressor(*own, optimize=False, method=method).fit(X, Y[:, column])
        alone.update(X[:9] + 0.01, Y[:9, column])
        for ask, axis in [
            (lambda each: each.predict(QUERIES, return_std=True), 1),
            (lambda each: each.predict_latent(QUERIES, return_cov=True), -1),
            (lambda each: each.predict_gradient(QUERIES), 1),
            (lambda each: each.loo_predict(return_std=True, relearn=False), 1),
        ]:
            for found, expected in zip(ask(model), ask(alone), strict=True):
                tolerance = 1e-3 * np.abs(expected).max()
                assert_allclose(found.take(column, axis), expected, atol=tolerance)
        if method != "vecchia":
            function = model.function_[column]
            assert function.kernel == model.kernel_[column]
            assert_allclose(function(QUERIES), alone.function_(QUERIES), atol=1e-4 * size)


def test_draws_have_each_targets_size():
    model = fitted("exact", RBF())
    mean, std = model.predict_latent(QUERIES, return_std=True)
    draws = model.sample_y(QUERIES, 4000)
    assert_allclose(draws.std(axis=2), std, rtol=0.1)
    assert (np.abs(draws.mean(axis=2) - mean) < 0.1 * std).all()


@each_method
def test_the_fit_can_be_handed_on(method):
    model = fitted(method, Matern())
    twin = fitted(method, model.kernel_, model.noise_, optimize=False)
    assert_allclose(twin.predict(QUERIES, True), model.predict(QUERIES, True), rtol=1e-4)
    assert twin.log_marginal_likelihood() == pytest.approx(model.log_marginal_likelihood())


@each_method
def test_theta_has_each_target_in_turn(method):
    model = fitted(method, Matern(), n=40)
    parameters = [(k.k1.value, k.k2.length_scale) for k in model.kernel_]
    theta = np.log(np.column_stack([parameters, model.noise_])).ravel()
    assert model.log_marginal_likelihood(theta) == pytest.approx(model.log_marginal_likelihood())
    gradient = model.log_marginal_likelihood(theta + 0.3, eval_gradient=True)[1]
    expected = central_differences(model.log_marginal_likelihood, theta + 0.3, 1e-4)
    assert_allclose(gradient, expected, atol=1e-4)


@each_method
def test_a_stored_model_keeps_its_groups(method, tmp_path):
    model = fitted(method, Matern())
    gramian.save(model, tmp_path / "model")
    for twin in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict(QUERIES, True), model.predict(QUERIES, True))
        assert_array_equal(twin.noise_, model.noise_)
        assert twin.kernel_ == model.kernel_


def test_many_targets_need_few_factorisations():
    X, Y = waves(100, d=1, n_targets=200)
    sizes = np.geomspace(1e-3, 1e3, 200)
    model = GaussianProcessRegressor(RBF()).fit(X, Y * sizes)
    assert len(model._targets.groups) <= 4
    assert_allclose(np.sqrt(model.noise_), 0.1 * sizes, rtol=0.3)


def test_many_targets_that_cannot_be_scaled_share_fits_with_their_like():
    X, Y = waves(100, d=1, n_targets=200)
    sizes = np.resize([1, 100], 200)
    model = GaussianProcessRegressor(RBF()).fit(X, Y * sizes, noise=1e-4)
    assert len(model._targets.groups) <= 20
    assert_allclose(np.sqrt(model.noise_), 0.1 * sizes, rtol=0.2)


def test_what_is_given_stays_in_the_units_of_y():
    X, Y = unlike()
    assert_array_equal(fitted("exact", RBF(), 0.25).noise_, 0.25)
    held = fitted("exact", Constant(2.0, fixed=["value"]) * RBF(), n_restarts_optimizer=0)
    assert [kernel.k1.value for kernel in held.kernel_] == [2.0] * 4
    known = np.linspace(0, 1e-3, len(X))
    together, alone = (GaussianProcessRegressor(RBF()).fit(X, y, known) for y in (Y, Y[:, 0]))
    assert together.noise_[0] == alone.noise_


@pytest.mark.filterwarnings("ignore:The covariance matrix is singular")
@pytest.mark.parametrize("noise", [None, 0])
def test_a_constant_target_disturbs_no_other(noise):
    X, Y = unlike(30)
    both = np.column_stack([np.full(30, 7.0), Y[:, 0]])
    model, alone = (GaussianProcessRegressor(Matern(), noise).fit(X, y) for y in (both, Y[:, 0]))
    assert_allclose(model.predict(QUERIES)[:, 0], 7)
    assert_allclose(model.predict(QUERIES)[:, 1], alone.predict(QUERIES), atol=0.01)


def test_too_many_factors_are_not_kept(monkeypatch):
    expected = fitted("exact", RBF()).predict(QUERIES, return_std=True)
    monkeypatch.setattr(_targets, "_MOST_KEPT_BYTES", 0)
    model = fitted("exact", RBF())
    assert_array_equal(model.predict(QUERIES, return_std=True), expected)
    assert all(group.posterior._factor is None for group in model._targets.groups)


@pytest.mark.parametrize("given", [{"kernel": (RBF(), RBF())}, {"noise": [0.1] * 150}])
def test_the_wrong_number_of_values_is_refused(given):
    with pytest.raises(ValueError, match=r"one for each of several targets.* for 4 target"):
        fitted("exact", **given)


def test_each_of_a_few_targets_gets_its_own_default_kernel():
    random, t = np.random.default_rng(0), np.arange(90.0)[:, np.newaxis]
    signals = np.hstack([np.sin(2 * np.pi * t / 7), np.sin(t / 9) + t / 30])
    Y = signals + 0.1 * random.normal(size=signals.shape)
    model = GaussianProcessRegressor().fit(t[:70], Y[:70])
    assert_allclose(model.predict(t[70:])[:, 0], signals[70:, 0], atol=0.2)
    for column, y in enumerate(Y[:70].T):
        alone = GaussianProcessRegressor().fit(t[:70], y)
        assert_allclose(model.predict(t[70:])[:, column], alone.predict(t[70:]), atol=1e-3)

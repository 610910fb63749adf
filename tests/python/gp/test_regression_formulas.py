"""At fixed hyperparameters, the regressor agrees with dense formulas and with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import gaussian_process as sk

from gramian import GaussianProcessRegressor
from gramian.gp import _queries
from gramian.kernels import (
    RBF,
    Constant,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
)
from tests.python.gp.regression_oracle import (
    central_differences,
    contrast_likelihood,
    kriging,
    waves,
)

KERNEL = 1.5 * Matern([0.8, 2.0, 1.3], nu=2.5)
NOISE = 0.05
QUERIES = waves(11, seed=1)[0] * 1.3

each_trend = pytest.mark.parametrize(
    "trend",
    [
        {"mean": "zero"},
        {"mean": "constant"},
        {"mean": "linear"},
        {"mean": "linear", "mean_dims": [2, 0]},
    ],
    ids=["zero", "constant", "linear", "partly linear"],
)
each_kernel = pytest.mark.parametrize(
    "kernel",
    [
        KERNEL,
        RBF(1.2),
        Matern(2.0, nu=0.5),
        Matern([1.0, 2.0, 3.0], nu=1.5),
        Laplacian([2.0, 3.0, 4.0]),
        RationalQuadratic(1.1, alpha=0.7),
        Periodic(1.5, period=[3.0, 4.0, 5.0]),
        Polynomial(2, gamma=0.3, coef0=0.8),
        0.5 * RBF(1.0, active_dims=[0]) * Linear(active_dims=[1, 2]) + Constant(2.0),
    ],
    ids=repr,
)


def fixed(kernel=KERNEL, noise=NOISE, **options):
    return GaussianProcessRegressor(kernel, noise=noise, optimize=False, **options)


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-10)


@each_trend
@each_kernel
def test_predictions_and_likelihood(kernel, trend):
    X, y = waves(40)
    row_noise = np.linspace(0, 0.3, 40)
    model = fixed(kernel, **trend).fit(X, y, noise=row_noise)
    mean, cov = kriging(kernel, X, y, NOISE + row_noise, QUERIES, **trend)

    for predict, noise in ((model.predict_latent, 0), (model.predict, NOISE)):
        assert_close(predict(QUERIES), mean)
        assert_close(predict(QUERIES, return_std=True), (mean, np.sqrt(np.diag(cov) + noise)))
        assert_close(predict(QUERIES, return_cov=True)[1], cov + noise * np.eye(11))
    expected = contrast_likelihood(kernel, X, y, NOISE + row_noise, **trend)
    assert_close(model.log_marginal_likelihood_value_, expected)
    assert model.log_marginal_likelihood() == model.log_marginal_likelihood_value_
    assert (model.kernel_, model.noise_, model.method_) == (kernel, NOISE, "exact")


@pytest.mark.parametrize("n", [2, 5, 6, 7, 95, 96, 97, 255, 256, 257, 512, 513])
def test_every_size_is_as_accurate(n):
    X, y = waves(n)
    mean, cov = kriging(KERNEL, X, y, NOISE, QUERIES, mean="constant")
    actual = fixed().fit(X, y).predict_latent(QUERIES, return_std=True)
    assert_close(actual, (mean, np.sqrt(np.diag(cov))))


def test_a_scikit_learn_kernel_gives_scikit_learns_model():
    X, y = waves(50, n_targets=2)
    kernel = 2.0 * sk.kernels.RBF([1.0, 2.0, 3.0]) + sk.kernels.WhiteKernel(0.1)
    alpha = np.linspace(0.01, 0.1, 50)
    theirs = sk.GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None).fit(X, y)
    ours = fixed(kernel, noise=None, mean="zero").fit(X, y, noise=alpha)

    assert ours.noise_ == 0.1
    for option in ({"return_std": True}, {"return_cov": True}):
        assert_close(ours.predict(QUERIES, **option)[0], theirs.predict(QUERIES))
        assert_close(ours.predict(QUERIES, **option)[1], theirs.predict(QUERIES, **option)[1])
    theta = kernel.theta + 0.3
    value, gradient = ours.log_marginal_likelihood(theta, eval_gradient=True)
    assert_close(value, theirs.log_marginal_likelihood(theta))
    assert_close(gradient, theirs.log_marginal_likelihood(theta, eval_gradient=True)[1])


@each_trend
@each_kernel
def test_likelihood_gradient(kernel, trend):
    X, y = waves(25, n_targets=2)
    model = fixed(kernel, **trend).fit(X, y, noise=np.linspace(0, 0.3, 25))
    size = len(model.log_marginal_likelihood(eval_gradient=True)[1])
    theta = np.linspace(-0.2, 0.9, size)
    gradient = model.log_marginal_likelihood(theta, eval_gradient=True)[1]
    expected = central_differences(model.log_marginal_likelihood, theta)
    assert_allclose(gradient, expected, rtol=1e-6, atol=1e-6)


def test_theta_is_the_kernel_from_left_to_right_and_then_the_noise():
    X, y = waves(30)
    kernel = 1.0 * RationalQuadratic([1.0] * 3) + 1.0 * Periodic(1.0, 3.0, fixed=("length_scale",))
    model = GaussianProcessRegressor(kernel).fit(X, y)
    theta = np.log([2, 3, 4, 5, 6, 0.7, 8, 0.09])
    meant = 2 * RationalQuadratic([3, 4, 5], alpha=6) + 0.7 * Periodic(1.0, 8.0)
    value, gradient = model.log_marginal_likelihood(theta, eval_gradient=True)
    assert_close(value, contrast_likelihood(meant, X, y, 0.09, mean="constant"))
    expected = central_differences(model.log_marginal_likelihood, theta)
    assert_allclose(gradient, expected, rtol=1e-6, atol=1e-6)


@each_trend
@each_kernel
def test_input_gradients(kernel, trend):
    model = fixed(kernel, **trend).fit(*waves(30, n_targets=2))
    expected = central_differences(
        lambda X: np.array(model.predict_latent(X, return_std=True)), QUERIES
    )
    assert_allclose(model.predict_gradient(QUERIES), expected, rtol=1e-5, atol=1e-6)


@each_trend
def test_leave_one_out_equals_refitting(trend):
    X, y = waves(20, n_targets=2)
    noise = NOISE + np.linspace(0, 0.3, 20)
    mean, std = fixed(noise=0, **trend).fit(X, y, noise=noise).loo_predict(return_std=True)
    for row in range(20):
        rest = np.arange(20) != row
        expected, cov = kriging(KERNEL, X[rest], y[rest], noise[rest], X[[row]], **trend)
        assert_close(mean[row], expected[0])
        assert_close(std[row], np.sqrt(cov[0, 0] + noise[row]))


@each_trend
def test_updates_equal_one_fit(trend):
    X, y = waves(300, n_targets=2)
    noise = np.linspace(0, 0.3, 300)
    whole = fixed(**trend).fit(X, y, noise=noise)
    grown = fixed(**trend).fit(X[:9], y[:9], noise=noise[:9])
    for rows in np.split(np.arange(9, 300), [1, 2, 90, 290]):
        assert grown.update(X[rows], y[rows], noise=noise[rows]) is grown

    assert_close(grown.predict(QUERIES, return_std=True), whole.predict(QUERIES, return_std=True))
    assert_close(grown.loo_predict(), whole.loo_predict())
    assert_close(grown.log_marginal_likelihood_value_, whole.log_marginal_likelihood_value_)


@each_trend
def test_targets_are_independent(trend):
    X, Y = waves(30, n_targets=3)
    joint, apart = fixed(**trend).fit(X, Y), [fixed(**trend).fit(X, y) for y in Y.T]
    expected = np.stack([each.predict(QUERIES, return_std=True) for each in apart], axis=-1)
    assert_close(joint.predict(QUERIES, return_std=True), expected)
    total = sum(each.log_marginal_likelihood_value_ for each in apart)
    assert_close(joint.log_marginal_likelihood_value_, total)


def test_chunks_change_nothing(monkeypatch):
    model = fixed(mean="linear").fit(*waves(30))
    expected = model.predict(QUERIES, return_std=True), model.predict_gradient(QUERIES)
    monkeypatch.setattr(_queries, "_SOLVED_BYTES", 0)
    monkeypatch.setattr(_queries, "_LEAST_SOLVED_ROWS", 4)
    assert_close(model.predict(QUERIES, return_std=True), expected[0])
    assert_close(model.predict_gradient(QUERIES), expected[1])


def assert_drawn_from(draws, mean, cov):
    """Allow each moment five standard errors."""
    n, variance = draws.shape[1], np.diag(cov)
    assert np.all(np.abs(draws.mean(axis=1) - mean) < 5 * np.sqrt(variance / n))
    error = np.sqrt((np.outer(variance, variance) + cov**2) / n)
    assert np.all(np.abs(np.cov(draws) - cov) < 5 * error)


@each_trend
def test_posterior_draws_are_noise_free_and_independent_between_targets(trend):
    X, Y = waves(30, n_targets=2)
    draws = fixed(**trend).fit(X, Y).sample_y(QUERIES, 20_000)
    mean, cov = kriging(KERNEL, X, Y, NOISE, QUERIES, **trend)
    assert_drawn_from(draws.reshape(22, -1), mean.ravel(), np.kron(cov, np.eye(2)))


@pytest.mark.parametrize(
    ("kernel", "meant"),
    [
        (KERNEL, KERNEL),
        (None, Matern(1.0, nu=2.5)),
        (sk.kernels.RBF(2.0) + sk.kernels.WhiteKernel(1.0), RBF(2.0)),
    ],
)
def test_draws_before_fit_are_from_the_prior(kernel, meant):
    model = GaussianProcessRegressor(kernel)
    assert_drawn_from(model.sample_y(QUERIES, 20_000), 0, meant(QUERIES))
    assert vars(model) == vars(GaussianProcessRegressor(kernel))


def test_draws_follow_their_seed():
    model = fixed().fit(*waves(30))
    assert_array_equal(model.sample_y(QUERIES, 3, 7), model.sample_y(QUERIES, 3, 7))
    assert_close(model.sample_y(QUERIES, 5, 7)[:, :3], model.sample_y(QUERIES, 3, 7))
    assert not np.allclose(model.sample_y(QUERIES, 3, 8), model.sample_y(QUERIES, 3, 7))

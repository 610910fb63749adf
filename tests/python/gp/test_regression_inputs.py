"""Awkward inputs give the regressor a sound model, and bad ones a clear error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.gaussian_process import kernels as sk

from gramian import GaussianProcessRegressor
from gramian.kernels import RBF, Linear, Matern, Periodic, Polynomial, Sigmoid
from tests.python.gp.regression_oracle import waves

X, Y = waves(20)


def fixed(kernel, noise, **options):
    return GaussianProcessRegressor(kernel, noise=noise, optimize=False, **options)


@pytest.mark.parametrize("n", [1, 2, 20])
@pytest.mark.parametrize("value", [0.0, 0.1, -7e8])
def test_constant_targets_or_one_sample(n, value):
    model = GaussianProcessRegressor().fit(X[:n], np.full(n, value))
    mean, std = model.predict(X + 0.5, return_std=True)
    assert_array_equal(mean, value)
    assert np.all(np.isfinite(std) & (std > 0))


def test_targets_that_the_trend_explains_exactly():
    model = GaussianProcessRegressor(mean="linear").fit(X, X @ [1, 2, 3] + 4)
    assert_allclose(model.predict(10 * X), 10 * X @ [1, 2, 3] + 4, atol=1e-9)


@pytest.mark.parametrize("optimize", [False, True])
def test_identical_rows_without_noise_get_jitter(optimize):
    points, y = np.tile(X, (2, 1)), np.tile(Y, 2)
    with pytest.warns(Warning, match="(?i)jitter"):
        model = GaussianProcessRegressor(RBF(1.0), noise=0, optimize=optimize).fit(points, y)
    assert_allclose(model.predict(X), Y, atol=1e-3)
    assert model.noise_ == 0


def test_an_update_that_repeats_a_noiseless_row_gets_jitter():
    model = fixed(RBF(1.0), 0).fit(X, Y)
    with pytest.warns(Warning, match="(?i)jitter"):
        model.update(X[:1], Y[:1])
    before = model.predict(X + 0.1, return_std=True)
    assert_allclose(model.predict(X), Y, atol=1e-4)
    model._posterior.release()
    assert_allclose(model.predict(X + 0.1, return_std=True), before, rtol=1e-9)


def test_an_indefinite_kernel_is_refused():
    with pytest.raises(ValueError, match="positive"):
        fixed(Sigmoid(gamma=2.0, coef0=-1.0), 1e-6).fit(X, Y)


def test_repeated_inputs_reveal_the_noise():
    points = np.repeat(np.arange(5.0), 40)[:, None]
    y = np.sin(points[:, 0]) + 0.3 * np.random.default_rng(0).normal(size=200)
    within = y.reshape(5, 40).var(axis=1, ddof=1).mean()
    assert GaussianProcessRegressor().fit(points, y).noise_ == pytest.approx(within, rel=0.02)


@pytest.mark.parametrize("origin", [1e9, 1e13])
@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_timestamps(origin, mean):
    times = 100.0 * np.arange(40)[:, None]
    y = np.sin(times[:, 0] / 400) + 0.1 * np.random.default_rng(0).normal(size=40)
    near, far = (
        GaussianProcessRegressor(mean=mean).fit(times + t, y).predict(times + t + 50, True)
        for t in (0, origin)
    )
    assert_allclose(far, near, atol=1e-6)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_matern_on_points_that_nearly_coincide(nu):
    def results(gap):
        model = fixed(Matern(1.0, nu=nu), 0.1).fit([[0.0], [gap], [1.0]], [1.0, 1.2, 0.0])
        assert np.isfinite(model.predict_gradient([[0.0], [gap]])).all()
        return np.append(*model.log_marginal_likelihood(eval_gradient=True))

    assert_allclose(results(1e-8), results(0.0), atol=1e-6)


def test_a_periodic_kernel_on_a_grid_needs_no_jitter():
    grid = np.indices((4, 4)).reshape(2, -1).T
    y = np.sin(grid).sum(axis=1)
    assert_allclose(fixed(Periodic(1.0, period=4.5), 0).fit(grid, y).predict(grid), y, atol=1e-9)


@pytest.mark.parametrize(("kernel", "noise"), [(Polynomial(3), 1e-9), (Matern(1.0), 0)])
def test_variances_at_the_training_points(kernel, noise):
    model = fixed(kernel, noise).fit(X, Y)
    mean, std = model.predict_latent(X, return_std=True)
    cov = model.predict_latent(X, return_cov=True)[1]
    assert np.all(std >= 0)
    assert np.all(np.diag(cov) >= 0)
    assert_array_equal(cov, cov.T)
    assert_allclose(std**2, np.diag(cov), atol=1e-14 * kernel.diag(X).max())
    assert_allclose(model.sample_y(X)[:, 0], mean, atol=1e-3)
    assert np.isfinite(model.predict_gradient(X)).all()


def test_draws_from_a_singular_covariance():
    line = np.linspace(-1, 1, 401)[:, None]
    draws = GaussianProcessRegressor(Linear()).sample_y(line, 3)
    assert_allclose(draws, line * draws[-1], atol=1e-4)
    smooth = fixed(RBF(1.0), 1e-6).fit(line[::40], line[::40, 0]).sample_y(np.tile(line, (2, 1)))
    assert_allclose(smooth[:401], smooth[401:], atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*jitter")
@pytest.mark.parametrize("length", np.linspace(0.6, 1.0, 9))
def test_draws_from_a_barely_factorisable_fit(length):
    times, between = np.linspace(0, 10, 40)[:, None], np.linspace(0, 10, 400)[:, None]
    model = fixed(RBF(length), 0).fit(times, np.sin(times[:, 0]))
    assert_allclose(model.sample_y(between), np.sin(between), atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_eight_points_in_ten_dimensions(seed):
    points, y = waves(208, d=10, seed=seed)
    points[:8, 4] = 1.0
    model = GaussianProcessRegressor().fit(points[:8], y[:8])
    mean, std = model.predict(points[8:], return_std=True)
    assert np.sqrt(np.mean((mean - y[8:]) ** 2)) < 2 * y.std()
    assert 0.3 * y[:8].std() < np.median(std) < 5 * y[:8].std()


@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
@pytest.mark.parametrize("options", [{}, {"noise": 0.1}, {"noise": 0.1, "optimize": False}])
@pytest.mark.parametrize("targets", [(), (1,), (2,)])
def test_shapes_follow_y_alone(mean, options, targets):
    y = waves(20, 3, *targets)[1]
    model = GaussianProcessRegressor(mean=mean, **options).fit(X, y)
    for m in (1, 4):
        for predict in (model.predict, model.predict_latent):
            assert predict(X[:m]).shape == (m, *targets)
            assert np.shape(predict(X[:m], return_std=True)) == (2, m, *targets)
            assert predict(X[:m], return_cov=True)[1].shape == (m, m, *targets)
        assert model.sample_y(X[:m]).shape == (m, *targets, 1)
        assert np.shape(model.predict_gradient(X[:m])) == (2, m, *targets, 3)
    assert model.loo_predict().shape == y.shape
    assert np.shape(model.loo_predict(return_std=True)) == (2, *y.shape)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": -1}, "noise must be"),
        ({"noise": np.ones(20)}, "noise must be"),
        ({"optimize": False}, "noise=None .* optimize=False"),
        ({"kernel": sk.RBF() + sk.WhiteKernel(), "noise": 0.1}, "given twice"),
        ({"kernel": sk.ExpSineSquared()}, "ExpSineSquared"),
        ({"kernel": "rbf"}, "kernel"),
        ({"kernel": RBF([1.0, 2.0])}, "length_scale has values for 2"),
        ({"mean": "quadratic"}, "mean must be"),
        ({"mean_dims": [0]}, "mean='linear'"),
        *(
            ({"mean": "linear", "mean_dims": dims}, "positions from 0 to 2")
            for dims in ([3], [-1], [0, 0], [], [0.5], [True], 0, "0")
        ),
        ({"method": "fast"}, "method must be"),
        ({"n_restarts_optimizer": -1}, "n_restarts_optimizer must be"),
        ({"n_threads": 0}, "n_threads must be"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianProcessRegressor(**options).fit(X, Y)


@pytest.mark.parametrize(
    ("y", "noise", "message"),
    [
        (Y[:5], None, "20 samples but y has 5"),
        (np.empty((20, 0)), None, "y must have shape"),
        (np.full(20, np.nan), None, "NaN"),
        (["a"] * 20, None, "y must hold numbers"),
        (np.arange(20).astype("datetime64[D]"), None, "dates"),
        (np.ma.masked_greater(Y, 3), None, "masked"),
        (sparse.csr_array(Y[:, None]), None, "dense"),
        (Y * 1e200, None, "range of float64"),
        (Y * 1e-200, None, "range of float64"),
        (Y, np.ones(5), r"noise must have shape \(20,\)"),
        (Y, -np.arange(20), "row 1 has -1"),
        (Y, np.inf, "finite"),
    ],
)
def test_bad_data(y, noise, message):
    with pytest.raises(ValueError, match=message):
        GaussianProcessRegressor().fit(X, y, noise=noise)


def test_an_undetermined_linear_mean_is_refused():
    model = GaussianProcessRegressor(mean="linear")
    for column in (np.full(20, 0.1), np.zeros(20), X[:, 0] - 2 * X[:, 1]):
        with pytest.raises(ValueError, match="Column 3 of X"):
            model.fit(np.column_stack([X, column]), Y)
    with pytest.raises(ValueError, match="at least 4 samples"):
        model.fit(X[:3], Y[:3])
    with pytest.raises(ValueError, match="can't be left out"):
        model.fit(X[:4], Y[:4]).loo_predict()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict(X, return_std=True, return_cov=True), "not both"),
        (lambda model: model.predict_gradient(X[:, :2]), "2 features"),
        (lambda model: model.sample_y(X, 0), "n_samples must be"),
        (lambda model: model.update(X, X), "3 target"),
        (lambda model: model.log_marginal_likelihood([0.0, 0.0]), "theta must hold 1"),
        (lambda model: model.log_marginal_likelihood([np.nan]), "theta must hold 1"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(ValueError, match=message):
        call(fixed(RBF(1.0), 0.1).fit(X, Y))

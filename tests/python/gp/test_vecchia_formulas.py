"""Vecchia's approximation: exact with every neighbour, and its own formulas with fewer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import GaussianProcessRegressor
from gramian.gp._vecchia.evidence import Evidence
from gramian.gp._vecchia.neighbours import Metric, Neighbours
from gramian.kernels import RBF, Constant, Linear, Matern, Periodic
from tests.python.gp.regression_oracle import central_differences, one_matern, waves
from tests.python.gp.test_derivatives import KERNELS

KERNEL = 2 * Matern([1.0, 2.0, 1.5], nu=2.5) + 0.3 * Linear(active_dims=[1])
QUERIES = waves(23, seed=1)[0]


def fitted(X, y, method="vecchia", *, kernel=KERNEL, row_noise=None, **options):
    settings = {"noise": 0.05, "optimize": False, "method": method} | options
    return GaussianProcessRegressor(kernel, **settings).fit(X, y, noise=row_noise)


def assert_same(ours, theirs, tolerance=1e-8):
    for actual, expected in zip(ours, theirs, strict=True):
        assert np.shape(actual) == np.shape(expected)
        assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("n_targets", [None, 3])
@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
@pytest.mark.parametrize("n", [6, 41, 70])
def test_with_every_predecessor_everything_is_exact(n, mean, n_targets):
    X, y = waves(n, n_targets=n_targets)
    options = {"mean": mean, "row_noise": np.linspace(0, 0.1, n), "n_neighbors": n + 4}
    models = [fitted(X, y, method, **options) for method in ("vecchia", "exact")]
    more = waves(5, n_targets=n_targets, seed=2)
    for ask in [
        lambda model: model.log_marginal_likelihood(eval_gradient=True),
        lambda model: model.predict(QUERIES, return_std=True),
        lambda model: model.predict_latent(QUERIES, return_cov=True),
        lambda model: model.predict_gradient(QUERIES),
        lambda model: model.loo_predict(return_std=True),
        lambda model: [model.sample_y(QUERIES, 4)],
        lambda model: model.update(*more, noise=0.2).predict(QUERIES, return_std=True),
    ]:
        assert_same(*map(ask, models))


def test_with_every_predecessor_the_same_hyperparameters_are_learned():
    X, y = waves(60)
    ours, exact = (
        GaussianProcessRegressor(one_matern(X), method=method, n_neighbors=60).fit(X, y)
        for method in ("vecchia", "exact")
    )
    best = exact.log_marginal_likelihood_value_
    assert ours.log_marginal_likelihood_value_ == pytest.approx(best, abs=2e-3)
    assert_allclose(ours.predict(QUERIES), exact.predict(QUERIES), atol=2e-3)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_every_kernel_has_the_exact_likelihood_and_gradient(kernel):
    X, y = waves(18, d=5)
    options = {"kernel": kernel, "noise": 10.0, "n_neighbors": 17}
    models = [fitted(X / 2, y, method, **options) for method in ("vecchia", "exact")]
    assert_same(*(model.log_marginal_likelihood(eval_gradient=True) for model in models))
    assert_same(*(model.predict(X[:5] / 3, return_std=True) for model in models))


@pytest.mark.parametrize(
    "kernel", [None, RBF(2.0) * Periodic(period=[2.0, 3.0, 4.0]) + Matern(nu=0.5)], ids=str
)
def test_the_gradient_with_few_neighbours_matches_differences(kernel):
    X, y = waves(150, n_targets=2)
    model = GaussianProcessRegressor(kernel, mean="linear", method="vecchia", n_neighbors=6)
    n_free = sum(len(each.theta) for each in model.fit(X, y)._targets.hyperparameters)
    theta = 0.3 * np.cos(np.arange(n_free))
    gradient = model.log_marginal_likelihood(theta, eval_gradient=True)[1]
    assert_allclose(gradient, central_differences(model.log_marginal_likelihood, theta), atol=1e-6)


def test_the_likelihood_is_a_product_of_conditionals_on_the_nearest_predecessors():
    X, y = waves(80)
    lengths = np.array([0.3, 5.0, 1.0])
    kernel = RBF(lengths)
    model = fitted(X, y, kernel=kernel, mean="zero", n_neighbors=5)
    X, y = X[model._posterior.order], y[model._posterior.order]
    C, expected = kernel(X) + 0.05 * np.eye(80), 0
    for i in range(80):
        near = np.argsort(np.linalg.norm((X[:i] - X[i]) / lengths, axis=1))[:5]
        weights = np.linalg.solve(C[np.ix_(near, near)], C[near, i])
        variance = C[i, i] - weights @ C[near, i]
        expected -= ((y[i] - weights @ y[near]) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
    assert model.log_marginal_likelihood_value_ == pytest.approx(expected, rel=1e-12)


def test_with_every_predecessor_the_information_is_fishers():
    X, y = waves(25)
    posterior = GaussianProcessRegressor(mean="zero", method="vecchia").fit(X, y)._posterior
    learned = posterior.hyperparameters.at(np.array([0.5, 0, 0.2, 0.4, -2]))

    def covariance(theta):
        at = learned.at(theta)
        return at.kernel(X) + at.likelihood.noise * np.eye(25)

    slopes = np.moveaxis(central_differences(covariance, learned.theta), -1, 0)
    ratios = np.linalg.inv(covariance(learned.theta)) @ slopes
    evidence = Evidence(posterior.data, posterior.trend, np.arange(25))
    terms = Neighbours(learned.kernel, X, 1).terms(24, 1)
    information = evidence.evaluate(learned, terms, 1, differentiate=True).evaluation.information
    assert_allclose(information, np.einsum("sij,tji->st", ratios, ratios) / 2, atol=1e-7)


def test_the_error_falls_as_the_neighbours_grow():
    X, y = waves(500)
    exact = fitted(X, y, "exact")
    errors = []
    for count in (3, 10, 30, 90):
        model = fitted(X, y, n_neighbors=count)
        differences = np.subtract(*(m.predict(QUERIES, return_std=True) for m in (model, exact)))
        loo = np.subtract(*(m.loo_predict() for m in (model, exact)))
        lost = exact.log_marginal_likelihood_value_ - model.log_marginal_likelihood_value_
        errors.append([*np.abs(differences).mean(axis=1), np.abs(loo).mean(), abs(lost)])
    assert (np.diff(errors, axis=0) < 0).all()
    assert np.max(errors[-1][:3]) < 1e-3


def test_the_covariance_is_that_of_the_predictors_errors():
    X, _ = waves(300)
    queries = waves(110, seed=3)[0]
    # With the identity as targets, the means are the predictor's weights.
    model = fitted(X, np.eye(300), mean="zero", n_neighbors=3)
    weights, covariance = model.predict_latent(queries, return_cov=True)
    errors = np.hstack([-weights, np.eye(110)])
    prior = KERNEL(np.vstack([X, queries])) + np.diag(np.repeat([0.05, 0], [300, 110]))
    assert_allclose(covariance[..., 0], errors @ prior @ errors.T, atol=1e-11)


def test_input_gradients_with_few_neighbours_match_differences():
    model = fitted(*waves(300), mean="linear", n_neighbors=4)
    expected = central_differences(
        lambda X: np.array(model.predict_latent(X, return_std=True)), QUERIES, step=1e-6
    )
    assert_allclose(model.predict_gradient(QUERIES), expected, atol=1e-6)


def test_a_subset_of_the_terms_keeps_the_early_ones_and_the_total_weight():
    X = waves(1234)[0]
    rows, weights, neighbours = Neighbours(RBF(), X, 1).terms(5, 1, per_doubling=100)
    assert len(rows) == 500
    assert weights.sum() == pytest.approx(1234)
    assert_array_equal(weights[rows < 200], np.ones(200))
    assert (neighbours < rows[:, np.newaxis]).all()


@pytest.mark.parametrize(
    ("kernel", "scales"),
    [
        (5 * RBF([1.0, 4.0, np.inf]), [1, 0.25, 0]),
        (RBF(1.0, active_dims=[0]) * Matern(0.5, active_dims=[2]) + Linear(), [1, 0, 2]),
        (16 * RBF(1.0, active_dims=[0]) + RBF(1.0, active_dims=[0, 1]), [17**0.5, 1, 0]),
        (Linear(active_dims=[1, 2]) + Constant(), [0, 1, 1]),
    ],
    ids=str,
)
def test_composed_kernels_weigh_the_features_by_variance_and_length(kernel, scales):
    coordinates = Metric(kernel, QUERIES)(np.vstack([np.zeros(3), np.eye(3)]))
    steps = np.linalg.norm(coordinates[1:] - coordinates[0], axis=1)
    assert_allclose(steps / steps.max(), np.divide(scales, max(scales)), atol=1e-12)


def test_under_a_periodic_kernel_the_same_phase_is_near():
    X = np.arange(200.0)[:, np.newaxis]
    neighbours = Neighbours(Periodic(period=7.0), X, 1).terms(3, 1)
    late = neighbours.rows > 30
    assert ((neighbours.neighbours - neighbours.rows[:, np.newaxis])[late] % 7 == 0).all()


@pytest.mark.parametrize("n", [2, 9, 17, 40, 130, 600])
def test_a_prediction_gets_as_many_different_neighbours_as_it_asks_for(n):
    X = waves(n, d=1)[0]
    neighbours = Neighbours(RBF(), X, 1)
    for count in (1, 3, 8, 39, 120, 1000):
        found = np.sort(neighbours.around(X, count, 1, excluded=np.arange(n)), axis=1)
        assert found.shape == (n, min(count, n - 1))
        assert (np.diff(found, axis=1, prepend=-1) > 0).all()
        assert (found != np.c_[:n]).all()

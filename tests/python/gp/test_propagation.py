"""Expectation propagation: against sampling, against differences, and between the methods."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from gramian import GaussianProcessRegressor
from gramian.gp import _propagation
from gramian.gp._propagation.cells import Cells
from gramian.kernels import RBF, Linear, Matern
from tests.python.gp.planted import COUNTS, each_method, each_propagated, rows

KERNEL = 2 * Matern(0.4, nu=2.5)


def fixed(likelihood, kernel=KERNEL, **params):
    return GaussianProcessRegressor(kernel, likelihood=likelihood, optimize=False, **params)


def log_likelihoods(model, y, F):
    if model.likelihood == "poisson":
        return stats.poisson.logpmf(y, np.exp(F))
    if model.likelihood == "student_t":
        return stats.t.logpdf(y, model.df_, F, np.sqrt(model.noise_))
    size = 1 / model.dispersion_
    return stats.nbinom.logpmf(y, size, size / (size + np.exp(F)))


@pytest.mark.parametrize(
    ("likelihood", "tolerance"),
    [("poisson", 0.02), ("negative_binomial", 0.02), ("student_t", 0.1)],
)
def test_the_posterior_and_the_evidence_are_those_of_importance_sampling(likelihood, tolerance):
    X, y = rows(likelihood, 10, n_columns=1)
    y[3] += 4 * (likelihood == "student_t")
    model = fixed(likelihood, mean="zero").fit(X, y)
    mean, covariance = model.predict_latent(X, return_cov=True)
    proposal = stats.multivariate_t(mean, 1.2 * covariance, df=6, allow_singular=True, seed=0)
    F = proposal.rvs(200_000)
    prior = stats.multivariate_normal(np.zeros(10), KERNEL(X), allow_singular=True)
    logs = log_likelihoods(model, y, F).sum(axis=1) + prior.logpdf(F) - proposal.logpdf(F)
    weights = special.softmax(logs)
    assert 1 / (weights @ weights) > 10_000
    deviation = np.sqrt(weights @ (F - weights @ F) ** 2)
    assert_allclose((mean - weights @ F) / deviation, 0, atol=tolerance)
    assert_allclose(np.sqrt(covariance.diagonal()), deviation, rtol=tolerance)
    evidence = special.logsumexp(logs) - np.log(len(logs))
    assert_allclose(model.log_marginal_likelihood_value_, evidence, atol=tolerance)


def test_one_row_is_exact():
    model = fixed("poisson", mean="zero").fit([[0.0]], [3], exposure=0.5)
    f = np.linspace(-12, 12, 4001)
    joint = stats.norm.pdf(f, 0, np.sqrt(2)) * stats.poisson.pmf(3, 0.5 * np.exp(f))
    mean = np.average(f, weights=joint)
    deviation = np.sqrt(np.average((f - mean) ** 2, weights=joint))
    assert_allclose(np.ravel(model.predict_latent([[0.0]], True)), [mean, deviation], rtol=1e-5)
    assert_allclose(model.log_marginal_likelihood(), np.log(joint.sum() * 0.006), rtol=1e-6)


def theta_of(model):
    own = {
        "student_t": lambda: [model.noise_, model.df_ - 2],
        "negative_binomial": lambda: [model.dispersion_],
    }.get(model.likelihood, list)()
    return np.log([model.kernel_.k1.value, model.kernel_.k2.length_scale, *own])


@each_method
@each_propagated
def test_the_gradient_is_that_of_the_value(likelihood, method):
    model = fixed(likelihood, method=method, n_neighbors=6, n_inducing=15)
    theta = theta_of(model.fit(*rows(likelihood, 60)))
    assert_allclose(model.log_marginal_likelihood(theta), model.log_marginal_likelihood_value_)
    theta += 0.2
    differences = [
        (model.log_marginal_likelihood(theta + step) - model.log_marginal_likelihood(theta - step))
        for step in 1e-5 * np.eye(len(theta))
    ]
    gradient = model.log_marginal_likelihood(theta, eval_gradient=True)[1]
    assert_allclose(gradient, np.divide(differences, 2e-5), rtol=1e-4, atol=1e-5)


def test_at_the_fit_it_is_also_that_of_the_evidence_whose_sites_follow():
    X, y = rows("poisson", 60)

    def evidence(amplitude, length):
        kernel = 2 * np.exp(amplitude) * Matern(0.4 * np.exp(length), nu=2.5)
        return fixed("poisson", kernel).fit(X, y).log_marginal_likelihood()

    differences = [(evidence(*step) - evidence(*-step)) / 2e-3 for step in 1e-3 * np.eye(2)]
    gradient = fixed("poisson").fit(X, y).log_marginal_likelihood(eval_gradient=True)[1]
    assert_allclose(gradient, differences, rtol=1e-4)


@pytest.mark.parametrize("method", ["vecchia", "inducing"])
@pytest.mark.parametrize("likelihood", ["student_t", *COUNTS])
@pytest.mark.parametrize("mean", ["zero", "linear"])
def test_with_every_row_an_approximation_is_exact(likelihood, method, mean):
    (X, y), queries = rows(likelihood, 30), rows(likelihood, 5, seed=1)[0]
    exact, other = (fixed(likelihood, mean=mean, method=m).fit(X, y) for m in ("exact", method))
    assert_allclose(other.predict(queries, True), exact.predict(queries, True), rtol=1e-4)
    assert_allclose(other.log_marginal_likelihood(), exact.log_marginal_likelihood(), rtol=1e-5)


@each_method
def test_repeated_counts_are_one_count_with_their_exposure(method):
    X, y = rows("poisson", 20)
    more = np.random.default_rng(1).poisson(y + 1)
    model = fixed("poisson", method=method)
    apart = clone(model).fit(np.vstack([X, X]), np.append(y, more)).predict_latent(X, True)
    together = model.fit(X, y + more, exposure=2).predict_latent(X, True)
    assert_allclose(apart, together, atol=0.01)


@each_method
def test_an_update_is_a_fit_on_all_the_rows(method):
    (X, y), exposure = rows("poisson", 30), np.linspace(1, 2, 30)
    whole = fixed("poisson", method=method).fit(X, y, exposure=exposure)
    model = fixed("poisson", method=method).fit(X[:20], y[:20], exposure=exposure[:20])
    model.update(X[20:], y[20:], exposure=exposure[20:])
    assert_allclose(model.predict(X, True), whole.predict(X, True), rtol=1e-4)


def test_leaving_a_row_out_is_nearly_a_fit_without_it():
    (X, y), exposure = rows("poisson", 200), np.linspace(1, 3, 200)
    found = np.array(fixed("poisson").fit(X, y, exposure=exposure).loo_predict(return_std=True))
    others = fixed("poisson").fit(X[:-1], y[:-1], exposure=exposure[:-1])
    assert_allclose(found[:, -1:], others.predict(X[-1:], True, exposure=3), rtol=0.01)


def test_pooling_weak_readings_comes_closer_to_the_exact_posterior(monkeypatch):
    random = np.random.default_rng(0)
    X, queries = random.random((3000, 1)), random.random((200, 1))
    y = random.poisson(0.3 * np.exp(np.sin(5 * X[:, 0])))
    exact = fixed("poisson", method="exact").fit(X, y).predict_latent(queries)

    def error():
        model = fixed("poisson", method="vecchia", n_neighbors=10).fit(X, y)
        return np.sqrt(np.mean((model.predict_latent(queries) - exact) ** 2))

    pooled = error()
    monkeypatch.setattr(Cells, "coarsest", lambda X, _kernel: Cells.of_equal_rows(X))
    assert pooled < 0.75 * error()


@pytest.mark.parametrize(
    "kernel", [KERNEL, Linear(), RBF(0.3, active_dims=[0]) + Linear()], ids=str
)
def test_no_cell_is_overloaded(kernel):
    X = np.random.default_rng(0).random((6000, 2)).round(2)
    precisions = 300 * X[:, 0] ** 4
    cells = Cells.coarsest(X, kernel).refined(kernel, precisions, 1)
    own = cells.centres[cells.numbers]
    cross = np.array([kernel(X[[i]], own[[i]])[0, 0] for i in range(300)])
    spreads = cells.spreads(kernel, 1)
    expected = kernel.diag(X[:300]) + kernel.diag(own[:300]) - 2 * cross
    assert_allclose(spreads[:300], expected, atol=1e-12)
    assert np.bincount(cells.numbers, precisions * spreads).max() <= 0.25
    assert 1000 <= len(cells) < len(np.unique(X, axis=0))


def test_equal_rows_keep_their_point():
    X = np.repeat([[0.1, 1e9 / 3], [0.7, 0.3]], 7, axis=0)
    assert_array_equal(Cells.of_equal_rows(X).centres, X[::7])


def test_sites_that_do_not_settle_are_reported(monkeypatch):
    monkeypatch.setattr(_propagation, "_MOST_SWEEPS", 1)
    monkeypatch.setattr(_propagation, "_TOLERATED", 1e-9)
    with pytest.warns(ConvergenceWarning, match="posterior did not converge"):
        fixed("student_t").fit(*rows("student_t", 40))

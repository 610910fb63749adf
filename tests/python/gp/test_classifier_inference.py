"""Each inference method agrees with an independent computation, and its gradient with its value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import gaussian_process as theirs

from gramian import GaussianProcessClassifier
from gramian.gp._exact import laplace, matching
from gramian.gp._exact.site_posterior import Prior, SitePosterior
from gramian.gp._likelihoods import sites
from gramian.gp._likelihoods.sites import Sites
from gramian.kernels import RBF, Linear, Matern
from gramian.kernels._theta import get_theta
from tests.python.gp import classification_oracles as oracles
from tests.python.gp.classification_oracles import LINKS, PAIRS, wavy


def fixed(kernel, link="probit", inference="ep"):
    return GaussianProcessClassifier(kernel, link, inference, optimize=False)


def assert_posterior(model, X, expected, tolerance):
    mean, covariance, log_evidence = expected
    found_mean, found_covariance = model.predict_latent(X, return_cov=True)
    assert_allclose(found_mean, mean, atol=tolerance * np.abs(mean).max())
    assert_allclose(found_covariance, covariance, atol=tolerance * covariance.max())
    assert model.log_marginal_likelihood_value_ == pytest.approx(log_evidence, abs=1e-6)


def test_site_posterior_with_precisions_from_zero_to_huge():
    X, _ = wavy(12)
    kernel = 3 * Matern(1.0)
    precision = np.r_[0, 1e-300, np.geomspace(1e-18, 1e7, 10)]
    shift = np.random.default_rng(0).normal(size=12) * (1 + precision)
    posterior = SitePosterior(Prior(kernel, X, 1), Sites(precision, shift))
    covariance = np.linalg.inv(np.linalg.inv(kernel(X)) + np.diag(precision))
    assert_allclose(posterior.variance, covariance.diagonal(), rtol=1e-8)
    assert_allclose(posterior.mean, covariance @ shift, rtol=1e-10)


@pytest.mark.parametrize("amplitude", [0.5, 20, 3000])
def test_ep_matches_sequential_ep(amplitude):
    X, y = wavy(25)
    kernel = amplitude * RBF(0.7)
    assert_posterior(fixed(kernel).fit(X, y), X, oracles.sequential_probit_ep(kernel(X), y), 1e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("y", [[1, -1], [1, 1, -1], [1, -1, 1]])
def test_evidence_on_a_few_points_agrees_with_quadrature(link, y):
    X, y, kernel = np.array([[0.0], [1.1], [2.5]])[: len(y)], np.array(y), 2 * RBF(1.0)
    exact = oracles.evidence_by_quadrature(kernel(X), y, link)
    ep = fixed(kernel, link).fit(X, y).log_marginal_likelihood_value_
    assert ep == pytest.approx(exact, abs=0.02 if link == "threshold" else 1e-3)
    assert fixed(kernel, link, "variational").fit(X, y).log_marginal_likelihood_value_ < exact


def test_clipped_ep_matches_the_mean_and_at_most_the_variance():
    X, y = wavy(20)
    model = fixed(RBF(2.0), "threshold").fit(X, y)
    mean, std = model.predict_latent(X, return_std=True)
    precision, shift = model._posterior.latents[0].sites
    cavity_variance = 1 / (std**-2 - precision)
    cavities = zip(y * cavity_variance * (mean / std**2 - shift), cavity_variance, strict=True)
    powers = [lambda z, k=k: z**k * LINKS["threshold"](z) for k in range(3)]
    mass, first, second = np.array(
        [[oracles.expectation(p, *c) for p in powers] for c in cavities]
    ).T
    tilted_std = np.sqrt(second / mass - (first / mass) ** 2)
    is_clipped = precision * std**2 < 1e-6
    assert 0 < is_clipped.sum() < 20
    assert_allclose(y * mean / std, first / mass / std, atol=1e-4)
    assert_allclose(std[~is_clipped], tilted_std[~is_clipped], rtol=1e-4)
    assert (std[is_clipped] < tilted_std[is_clipped]).all()


@pytest.mark.parametrize("link", LINKS)
def test_ep_is_exact_for_independent_points(link):
    model = fixed(7 * RBF(1.0), link).fit([[0], [100], [200]], [0, 1, 1])
    assert model.log_marginal_likelihood_value_ == pytest.approx(3 * np.log(0.5), abs=1e-10)


@pytest.mark.parametrize("link", ["probit", "logistic"])
def test_variational_sites_give_the_best_of_all_gaussians(link):
    X, y = wavy(6, flipped=0.2)
    kernel = 3 * RBF(1.0)
    expected = oracles.best_gaussian_bound(kernel(X), y, link)
    assert_posterior(fixed(kernel, link, "variational").fit(X, y), X, expected, 1e-5)


def test_probit_laplace_matches_dense_formulas():
    X, y = wavy(20)
    kernel = 9 * Matern(1.0)
    model = fixed(kernel, inference="laplace").fit(X, y)
    assert_posterior(model, X, oracles.probit_laplace(kernel(X), y), 1e-6)


@pytest.mark.parametrize("amplitude", [1, 100, 1e4])
def test_logistic_laplace_matches_scikit_learn(amplitude):
    (X, y), queries = wavy(80), wavy(30, seed=1)[0]
    kernel = amplitude * theirs.kernels.RBF([0.8, 2.0])
    peer = theirs.GaussianProcessClassifier(kernel, optimizer=None).fit(X, y)
    model = fixed(kernel, "logistic", "laplace").fit(X, y)
    value, gradient = model.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    peer_value, peer_gradient = peer.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    assert value == pytest.approx(peer_value, abs=1e-5)
    assert_allclose(gradient, peer_gradient, atol=1e-4)
    # scikit-learn approximates the integral, to about 3e-4.
    assert_allclose(model.predict_proba(queries), peer.predict_proba(queries), atol=1e-3)


def test_learning_reaches_scikit_learns_evidence():
    X, y = wavy(80)
    kernel = 1.0 * theirs.kernels.RBF(1.0)
    peer = theirs.GaussianProcessClassifier(kernel).fit(X, y)
    model = GaussianProcessClassifier(kernel, "logistic", "laplace").fit(X, y)
    assert model.log_marginal_likelihood_value_ > peer.log_marginal_likelihood_value_ - 1e-4
    assert_allclose(get_theta(model.kernel_), peer.kernel_.theta, atol=0.01)


@pytest.mark.parametrize(("link", "inference"), PAIRS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_gradient_matches_finite_differences(link, inference, n_classes, monkeypatch):
    monkeypatch.setattr(sites, "_TOLERANCE", 1e-10)
    monkeypatch.setattr(laplace, "_TOLERANCE", 1e-10)
    X, y = wavy(40)
    if n_classes == 3:
        y[X[:, 0] > 0.7] = 2
    model = fixed(6 * Matern([1.5, 2.5], nu=2.5) + 0.5 * Linear(), link, inference).fit(X, y)
    if link == "threshold":
        assert (model._posterior.latents[0].sites.precision < 1e-8).any(), "no site is clipped"
    theta, value = get_theta(model.kernel_), model.log_marginal_likelihood
    differences = [(value(theta + h) - value(theta - h)) / 2e-4 for h in 1e-4 * np.eye(len(theta))]
    assert_allclose(value(eval_gradient=True)[1], differences, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("link", "inference"), PAIRS)
def test_learning_ends_at_a_maximum(link, inference):
    X, y = wavy(60, flipped=0.05)
    model = GaussianProcessClassifier(RBF(), link, inference).fit(X, y)
    theta = get_theta(model.kernel_)
    assert len(theta) == (1 if link == "threshold" else 2)
    steps = 0.1 * np.vstack([np.eye(len(theta)), -np.eye(len(theta))])
    nearby = [model.log_marginal_likelihood(theta + step) for step in steps]
    assert max(nearby) < model.log_marginal_likelihood_value_


@pytest.mark.parametrize(("link", "inference"), PAIRS)
@pytest.mark.parametrize("amplitude", [2, 1e5])
def test_probabilities_integrate_over_the_latent_variance(link, inference, amplitude):
    (X, y), queries = wavy(30), 1.5 * wavy(5, seed=1)[0]
    model = fixed(amplitude * RBF(0.8), link, inference).fit(X, y)
    gaussians = zip(*model.predict_latent(queries, return_std=True), strict=True)
    expected = [oracles.expectation(LINKS[link], mean, std**2) for mean, std in gaussians]
    assert_allclose(model.predict_proba(queries)[:, 1], expected, rtol=1e-8)


def test_sites_carry_over_between_evaluations(monkeypatch):
    made, original = [], matching.SitePosterior
    monkeypatch.setattr(matching, "SitePosterior", lambda *a: made.append(1) or original(*a))
    model = fixed(10 * RBF(1.0)).fit(*wavy(40))
    assert len(made) > 5
    made.clear()
    model.log_marginal_likelihood(get_theta(model.kernel_))
    assert len(made) == 1

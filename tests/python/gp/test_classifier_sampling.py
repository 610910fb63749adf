"""Sampling agrees with importance sampling, and is in turn the oracle for the approximations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from sklearn.exceptions import ConvergenceWarning

from gramian import GaussianProcessClassifier
from gramian.gp._exact.sampling import effective_sample_sizes
from gramian.kernels import RBF
from tests.python.gp.classification_oracles import LINKS, wavy


def sampler(kernel, link="probit", **options):
    defaults = {"optimize": False, "random_state": 0}
    return GaussianProcessClassifier(kernel, link, "sampling", **defaults | options)


@pytest.mark.parametrize("link", LINKS)
def test_draws_follow_the_true_posterior(link):
    X, y = np.array([[0.0], [0.6], [1.5], [2.0]]), np.array([1, 1, -1, 1])
    points, kernel = np.vstack([X, [[1.0], [3.0]]]), 25 * RBF(1.0)
    latent = np.random.default_rng(0).multivariate_normal(np.zeros(6), kernel(points), 200_000)
    weights = LINKS[link](y * latent[:, :4]).prod(axis=1)

    model = sampler(kernel, link, n_draws=6000).fit(X, y)
    mean, covariance = model.predict_latent(points, return_cov=True)
    error = 4 / np.sqrt(model.effective_sample_size_)  # in standard deviations
    expected = np.cov(latent.T, aweights=weights)
    deviation = np.sqrt(expected.diagonal())
    assert (np.abs(mean - np.average(latent, 0, weights)) < error * deviation).all()
    assert (np.abs(covariance - expected) < 2 * error * np.outer(deviation, deviation)).all()
    probabilities = np.average(LINKS[link](latent), 0, weights)
    assert_allclose(model.predict_proba(points)[:, 1], probabilities, atol=error / 2)


# Under a step the chains mix slowly, so fewer rows are needed for a run that can be trusted.
@pytest.mark.parametrize(("link", "n_rows"), [("probit", 40), ("logistic", 40), ("threshold", 12)])
def test_approximations_are_close_to_a_long_run(link, n_rows):
    (X, y), queries, kernel = wavy(n_rows, flipped=0.05), wavy(40, seed=1)[0], 4 * RBF(1.0)
    run = sampler(kernel, link, n_draws=6000).fit(X, y)
    assert run.effective_sample_size_ > 500
    truth = run.predict_proba(queries)
    mean_errors = {"ep": 0.005, "variational": 0.005, "laplace": 0.04}
    if link == "threshold":
        mean_errors = {"ep": 0.03, "variational": 0.06}
    for inference, allowed in mean_errors.items():
        model = GaussianProcessClassifier(kernel, link, inference, optimize=False).fit(X, y)
        assert np.abs(model.predict_proba(queries) - truth).mean() < allowed, inference


def test_the_seed_decides_the_draws_and_threads_do_not():
    X, y = wavy(15)
    first, again, other = (
        sampler(RBF(1.0), n_draws=400, random_state=seed, n_threads=threads).fit(X, y)
        for seed, threads in [(0, 1), (0, 2), (1, 1)]
    )
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert (first.predict_proba(X) != other.predict_proba(X)).all()


def test_hyperparameters_and_evidence_are_those_of_ep():
    X, y = wavy(30)
    model = sampler(RBF(), optimize=True, n_draws=1000).fit(X, y)
    kernel, evidence = model.kernel_, model.log_marginal_likelihood_value_
    assert 100 < model.effective_sample_size_ <= 1008
    model.set_params(inference="ep").fit(X, y)
    assert (model.kernel_, model.log_marginal_likelihood_value_) == (kernel, evidence)
    assert not hasattr(model, "effective_sample_size_")


def test_badly_mixed_chains_warn():
    with pytest.warns(ConvergenceWarning, match="effective sample size is only .* n_draws"):
        sampler(RBF(1.0), "threshold", n_draws=100).fit(*wavy(60))


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_effective_sample_size_of_an_autoregression(correlation):
    noise = np.random.default_rng(0).normal(size=(2000, 16, 3))
    draws = signal.lfilter([1], [1, -correlation], noise, axis=0)
    expected = 32_000 * (1 - correlation) / (1 + correlation)
    assert_allclose(effective_sample_sizes(draws), expected, rtol=0.2)


def test_chains_that_disagree_count_as_one_draw_each():
    draws = np.random.default_rng(0).normal(size=(500, 16, 1)) + 100 * np.arange(16)[:, None]
    assert effective_sample_sizes(draws)[0] < 16

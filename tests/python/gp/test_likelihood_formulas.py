"""Each likelihood's averages, against SciPy's densities on a fine grid."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from gramian.gp._likelihoods.counts import NegativeBinomial, Poisson
from gramian.gp._likelihoods.gaussian import Gaussian, LogNormal
from gramian.gp._likelihoods.mixtures import Heteroscedastic, Residual, StudentT
from gramian.gp._likelihoods.predictive import Predictive

NODES, WEIGHTS = special.roots_hermitenorm(80)


class NormalMixture:
    """Normal about f, with a log variance that is normal about -1 with the variance 2."""

    def __init__(self, f):
        self.parts = stats.norm(f[:, np.newaxis], np.exp((np.sqrt(2) * NODES - 1) / 2))

    def logpdf(self, y):
        return special.logsumexp(self.parts.logpdf(y), b=WEIGHTS / WEIGHTS.sum(), axis=1)

    def cdf(self, y):
        return self.parts.cdf(y) @ WEIGHTS / WEIGHTS.sum()

    def stats(self):
        return self.parts.mean()[:, 0], self.parts.var() @ WEIGHTS / WEIGHTS.sum()


def negative_binomial(dispersion):
    return lambda f: stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(f)))


GIVEN_F = {
    "gaussian": (Gaussian(0.25), lambda f: stats.norm(f, 0.5)),
    "lognormal": (LogNormal(0.25), lambda f: stats.lognorm(0.5, scale=np.exp(f))),
    "cauchy-like": (StudentT(Gaussian(0.01), 2.1), lambda f: stats.t(2.1, f, 0.1)),
    "nearly normal": (StudentT(Gaussian(0.25), 50), lambda f: stats.t(50, f, 0.5)),
    "uneven": (Heteroscedastic(np.array([-1.0]), np.array([2.0])), NormalMixture),
    "poisson": (Poisson(), lambda f: stats.poisson(np.exp(f))),
    "nearly poisson": (NegativeBinomial(0.01), negative_binomial(0.01)),
    "overdispersed": (NegativeBinomial(8.0), negative_binomial(8.0)),
}
LATENTS = list(itertools.product([-2.0, 0.5, 3.0], [0.01, 0.3, 4.0]))
each_likelihood = pytest.mark.parametrize(("likelihood", "given"), GIVEN_F.values(), ids=GIVEN_F)


def grid(mean, variance):
    """Return values of f, and their log weights."""
    z = np.linspace(-14, 14, 2801)
    logs = -(z**2) / 2
    return mean + np.sqrt(variance) * z, logs - special.logsumexp(logs)


def log_density(distribution, y):
    is_discrete = hasattr(getattr(distribution, "dist", None), "pmf")
    return (distribution.logpmf if is_discrete else distribution.logpdf)(y)


def predictive(likelihood, mean, variance):
    return Predictive(likelihood, np.array([mean]), np.array([variance]))


def assert_tilted(found, logs, f, mean, variance):
    """Compare the derivatives through the moments of the tilted density that they stand for."""
    value, slope, curvature = np.ravel(found)
    shares = special.softmax(logs)
    centre = shares @ f
    spread = shares @ (f - centre) ** 2
    assert_allclose(value, special.logsumexp(logs), atol=1e-4)
    assert_allclose(mean + variance * slope, centre, atol=1e-3 * np.sqrt(spread))
    assert_allclose(variance * (1 - variance * curvature), spread, rtol=2e-3)


@each_likelihood
@pytest.mark.parametrize("y", [1.0, 7.0])
def test_the_density_and_its_derivatives(likelihood, given, y):
    for mean, variance in LATENTS:
        f, log_weights = grid(mean, variance)
        logs = log_weights + log_density(given(f), y)
        own = predictive(likelihood, mean, variance)
        assert_allclose(own.log_density(np.array([y])), special.logsumexp(logs), atol=1e-4)
        if not isinstance(likelihood, Gaussian):
            assert_tilted(own.log_average(np.array([y])), logs, f, mean, variance)


@pytest.mark.parametrize(
    ("y", "blur"), [(0.0, 0.0), (0.0, 1.0), (1.0, 0.1), (5.0, 0.0), (5.0, 2.0)]
)
def test_what_an_error_tells_of_the_noise(y, blur):
    for mean, variance in itertools.product([-1.0, 2.0], [0.3, 4.0]):
        f, log_weights = grid(mean, variance)
        logs = log_weights + stats.norm.logpdf(y, 0, np.sqrt(blur + np.exp(f)))
        own = predictive(Residual(np.array([blur]), floor=0.0), mean, variance)
        assert_tilted(own.log_average(np.array([y])), logs, f, mean, variance)


@each_likelihood
def test_the_mean_and_variance(likelihood, given):
    for mean, variance in LATENTS[:2] + LATENTS[-3:-1]:
        f, log_weights = grid(mean, variance)
        weights, (means, variances) = np.exp(log_weights), given(f).stats()
        expected = weights @ means
        spread = weights @ (variances + (means - expected) ** 2)
        found = predictive(likelihood, mean, variance).moments()
        assert_allclose(np.ravel(found), [expected, spread], rtol=1e-8)


@each_likelihood
def test_the_quantiles_and_the_distribution_function(likelihood, given):
    levels = np.array([0.001, 0.3, 0.5, 0.99])
    for mean, variance in LATENTS:
        f, log_weights = grid(mean, variance)
        own, weights, exact = predictive(likelihood, mean, variance), np.exp(log_weights), given(f)
        for level, y in zip(levels, own.quantiles(levels, verbose=False)[0], strict=True):
            below, at_most = np.ravel(own.ranks(np.array([y])))
            assert_allclose(at_most, weights @ exact.cdf(y), atol=2e-5)
            if isinstance(likelihood, Poisson | NegativeBinomial):
                assert y == round(y) >= 0
                assert_allclose(below, weights @ exact.cdf(y - 1), atol=2e-5)
                assert below < level <= at_most
            else:
                assert_allclose([below, at_most], level, rtol=1e-6)


@pytest.mark.parametrize("likelihood", [Poisson(), NegativeBinomial(1e-6)], ids=repr)
def test_a_count_far_narrower_than_its_latent_value_is_lognormal(likelihood):
    own, y = predictive(likelihood, 18.0, 0.25), np.array([1e8])
    exact = stats.lognorm(0.5, scale=np.exp(18))
    assert_allclose(own.log_density(y), exact.logpdf(y), atol=1e-5)
    assert_allclose(own.quantiles([0.1, 0.9], verbose=False)[0], exact.ppf([0.1, 0.9]), rtol=1e-3)


def test_a_gross_outlier_has_the_density_of_the_tail_and_hardly_pulls():
    own = predictive(StudentT(Gaussian(1.0), 3.0), 0.0, 1.0)
    value, slope, _ = own.log_average(np.array([1e6]))
    assert_allclose(value, stats.t.logpdf(1e6, 3), rtol=1e-4)
    assert_allclose(slope, 4e-6, rtol=1e-2)


def test_a_latent_value_too_wide_for_float64_gives_infinite_moments_and_ordered_quantiles():
    own = predictive(Poisson(), 0.0, 2000.0)
    assert np.isposinf(own.moments()).all()
    low, high = own.quantiles([0.1, 0.9], verbose=False)[0]
    assert low == 0
    assert_allclose(np.log(high), stats.norm.ppf(0.9, 0, np.sqrt(2000)), rtol=0.02)


@pytest.mark.parametrize(
    ("variance", "limit"), [(0.4, np.inf), (1.0, 9.0), (4.0, 5.0), (49.0, 3.0)]
)
def test_moments_count_a_wide_latent_value_only_up_to_the_ceiling(variance, limit):
    f, log_weights = grid(1.0, variance)
    rates, weights = np.exp(np.minimum(f, limit)), np.exp(log_weights)
    expected = weights @ rates
    found = Predictive(Poisson(), np.ones(1), np.array([variance]), ceiling=3.0).moments()
    assert_allclose(np.ravel(found), [expected, expected + weights @ (rates - expected) ** 2], 1e-3)

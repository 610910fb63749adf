"""A fitted latent function, which predicts from Gaussian sites or from posterior draws.

Either way its mean is Σᵢ αᵢ k(xᵢ, x). The factor that variances need is never pickled, and is
rebuilt on first need.
"""

import abc
import math
from typing import Any

import numpy as np
from scipy import special

from gramian._operators.grams import squared_norms
from gramian._operators.stored import row_products
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._exact.sampling import factorise_prior
from gramian.gp._exact.site_posterior import Prior, SitePosterior, whiten
from gramian.gp._factorisation import require_exact_memory
from gramian.gp._likelihoods.links import Link


class Latent(abc.ABC):
    """The posterior of one binary problem. In its methods, `cross` is k(training rows, queries)."""

    weights: Floats

    def __init__(self, posterior: SitePosterior, factor: _core.Cholesky) -> None:
        self.sites = posterior.sites
        self._factor: _core.Cholesky | None = factor

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_factor": None}

    @property
    def n_gaussians(self) -> int:
        """The number of Gaussians that a prediction mixes."""
        return 1

    def variance(self, prior: Prior, cross: _core.Gram, prior_variance: Floats) -> Floats:
        """Return the queries' variances."""
        return _unexplained(prior_variance, self._explained(prior, cross))

    def covariance(self, prior: Prior, cross: _core.Gram, prior_covariance: Floats) -> Floats:
        """Return the queries' covariance matrix."""
        explained = self._explained(prior, cross)
        covariance = row_products(explained, explained, prior.threads)
        np.subtract(prior_covariance, covariance, out=covariance)
        np.fill_diagonal(covariance, _unexplained(prior_covariance.diagonal(), explained))
        return covariance

    @abc.abstractmethod
    def log_probabilities(
        self, link: Link, prior: Prior, cross: _core.Gram, prior_variance: Floats
    ) -> Floats:
        """Return those of the labels -1 and +1, in two columns."""

    @abc.abstractmethod
    def _explained(self, prior: Prior, cross: _core.Gram) -> Floats:
        """Return V, with a row for each query, such that VVᵀ leaves the prior's covariance."""

    @abc.abstractmethod
    def _factorise(self, prior: Prior) -> _core.Cholesky: ...

    def _kept_factor(self, prior: Prior) -> _core.Cholesky:
        if self._factor is None:
            require_exact_memory(len(self.weights), with_inverse=False)
            self._factor = self._factorise(prior)
        return self._factor


class GaussianLatent(Latent):
    """Prediction from Gaussian sites (Rasmussen and Williams 2006, algorithms 3.2 and 3.6)."""

    def __init__(self, posterior: SitePosterior) -> None:
        super().__init__(posterior, posterior.factor)
        self.weights = posterior.weights
        self._root = posterior.root

    def log_probabilities(
        self, link: Link, prior: Prior, cross: _core.Gram, prior_variance: Floats
    ) -> Floats:
        means = _core.combine(cross, self.weights[None], threads=prior.threads)
        return log_averages(link, means, self.variance(prior, cross, prior_variance))

    def _explained(self, prior: Prior, cross: _core.Gram) -> Floats:
        return whiten(self._kept_factor(prior), self._root, cross, prior.threads)

    def _factorise(self, prior: Prior) -> _core.Cholesky:
        return SitePosterior(prior, self.sites).factor


class SampledLatent(Latent):
    """A mixture: given each draw at the training rows, the function is a Gaussian process."""

    def __init__(self, guide: SitePosterior, prior_factor: _core.Cholesky, draws: Floats) -> None:
        super().__init__(guide, prior_factor)
        columns = _core.stored_gram(draws.reshape(-1, draws.shape[-1]).T)
        self._draw_weights = prior_factor.solve(columns, threads=guide.prior.threads)
        self.weights = self._draw_weights.mean(axis=0)

    @property
    def n_gaussians(self) -> int:
        return len(self._draw_weights)

    def variance(self, prior: Prior, cross: _core.Gram, prior_variance: Floats) -> Floats:
        within = super().variance(prior, cross, prior_variance)
        return np.asarray(within + self._means(prior, cross).var(axis=1))

    def covariance(self, prior: Prior, cross: _core.Gram, prior_covariance: Floats) -> Floats:
        spread = self._means(prior, cross)
        spread -= spread.mean(axis=1, keepdims=True)
        spread /= math.sqrt(spread.shape[1])
        covariance = super().covariance(prior, cross, prior_covariance)
        covariance += row_products(spread, spread, prior.threads)
        return covariance

    def log_probabilities(
        self, link: Link, prior: Prior, cross: _core.Gram, prior_variance: Floats
    ) -> Floats:
        within = super().variance(prior, cross, prior_variance)
        return log_averages(link, self._means(prior, cross), within)

    def _means(self, prior: Prior, cross: _core.Gram) -> Floats:
        return _core.combine(cross, self._draw_weights, threads=prior.threads)

    def _explained(self, prior: Prior, cross: _core.Gram) -> Floats:
        return self._kept_factor(prior).solve_lower(cross, threads=prior.threads)

    def _factorise(self, prior: Prior) -> _core.Cholesky:
        return factorise_prior(prior)


def _unexplained(prior_variance: Floats, explained: Floats) -> Floats:
    return np.maximum(prior_variance - squared_norms(explained), 0)


def class_probabilities(pairs: list[Floats]) -> Floats:
    """Combine each problem's log probabilities of the labels -1 and +1 into one for each class."""
    logs = pairs[0] if len(pairs) == 1 else np.column_stack([pair[:, 1] for pair in pairs])
    return np.asarray(special.softmax(logs, axis=1))


def log_averages(link: Link, means: Floats, variance: Floats) -> Floats:
    """Average the link over equal mixtures of Gaussians, with one row of `means` for each."""
    # Every link is symmetric. The rarer label is computed, as it has digits to lose.
    rarer = link.log_average(-np.abs(means), variance[:, None]).value
    likelier = np.log1p(-np.exp(rarer))
    logs = np.where([means > 0, means <= 0], rarer, likelier)
    return np.asarray(special.logsumexp(logs, axis=2).T - math.log(means.shape[1]))

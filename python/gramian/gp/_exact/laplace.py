"""Laplace's method: the sites are the log likelihood's Taylor expansions at the posterior mode."""

import dataclasses
import itertools

import numpy as np

from gramian._operators.grams import outer
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._exact.site_posterior import Approximation, Prior, SitePosterior
from gramian.gp._likelihoods import LogConcave
from gramian.gp._likelihoods.sites import Sites

_MAX_STEPS = 200
_MAX_HALVINGS = 40
_TOLERANCE = 1e-7  # of the latent values, relative to 1 + |f|
_ROUNDING = 1e-10  # of the log posterior, relative to its size


@dataclasses.dataclass(frozen=True)
class Laplace:
    """Laplace's method for the observations `y`."""

    likelihood: LogConcave
    y: Floats

    def approximate(self, prior: Prior, start: Sites | None) -> Approximation:
        """Find the mode by Newton's method (Rasmussen and Williams 2006, algorithm 3.1)."""
        weights = latent = np.zeros(len(self.y))
        if start is not None:
            weights, latent = self._step(weights, latent, SitePosterior(prior, start))
        steps = itertools.count(1)
        while True:
            _, slope, curvature = self.likelihood.derivatives(self.y, latent)
            # A Newton step leads to the mean of the posterior that these sites give.
            sites = Sites(curvature, curvature * latent + slope)
            posterior = SitePosterior(prior, sites)
            change = np.abs(posterior.mean - latent) - _rounding_of_mean(posterior)
            converged = bool((change <= _TOLERANCE * (1 + np.abs(latent))).all())
            weights, latent = self._step(weights, latent, posterior)
            if converged or next(steps) == _MAX_STEPS:
                volume = -posterior.factor.log_determinant / 2
                log_evidence = self._log_posterior(weights, latent) + volume
                return Approximation(posterior, log_evidence, converged)
            del posterior  # so that two factors are never held

    def evidence_by_kernel(self, posterior: SitePosterior) -> _core.Gram:
        """Differentiate the log evidence by K (Rasmussen and Williams 2006, algorithm 5.1)."""
        # The mode moves by (I + KS)⁻¹ dK α, and log |B| with it.
        third = self.likelihood.third_derivative(self.y, posterior.mean)
        by_mode = posterior.variance * third / 2
        root = posterior.root
        pulled_back = by_mode - root * posterior.solve(root * posterior.prior.times(by_mode))
        pair = np.column_stack([pulled_back, posterior.weights])
        return _core.sum_gram(posterior.evidence_by_kernel(), outer(pair, pair[:, ::-1] / 2))

    def _log_posterior(self, weights: Floats, latent: Floats) -> float:
        return float(self.likelihood.log_density(self.y, latent).sum() - weights @ latent / 2)

    def _step(self, weights: Floats, latent: Floats, goal: SitePosterior) -> tuple[Floats, Floats]:
        """Move towards the goal's mean, halving the step until the log posterior doesn't fall."""
        height = self._log_posterior(weights, latent)
        noise = _ROUNDING * (1 + abs(height)) + _rounding_of_mean(goal) @ np.abs(goal.weights)
        for step in 0.5 ** np.arange(_MAX_HALVINGS):
            trial = weights + step * (goal.weights - weights), latent + step * (goal.mean - latent)
            if self._log_posterior(*trial) >= height - noise:
                return trial
        return weights, latent


def _rounding_of_mean(posterior: SitePosterior) -> Floats:
    """Bound the rounding error of Kα, by |Kᵢⱼ|² ≤ KᵢᵢKⱼⱼ."""
    deviation = np.sqrt(posterior.prior.variance)
    return np.asarray(
        np.finfo(np.float64).eps * (deviation @ np.abs(posterior.weights)) * deviation
    )

"""The variational bound of Hensman, Matthews and Ghahramani (2015), for one latent function.

Over Gaussians q of the features' weights, it is Σᵢ E log p(yᵢ | fᵢ) − KL(q ‖ N(0, I)). The best q
is the prior times a site exp(νᵢ φᵢᵀv − τᵢ (φᵢᵀv)²/2) for each row. Its natural parameters are
linear in the sites, so a damped update of those is a natural-gradient step (Khan and Lin 2017).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gramian._operators.grams import squared_norms
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._inducing.basis import Basis, Stream
from gramian.gp._inducing.weights import (
    KernelGradient,
    factorise_precision,
    weighted_moments,
    whiten,
)
from gramian.gp._likelihoods import Derivatives, Link
from gramian.gp._likelihoods.sites import Sites, Stepper, Sweep, sweeps, variational_sites

# A site whose τ φᵀφ is below this adds nothing to the precision. Most rows of an easy problem do.
_IDLE_SITE = 1e-10
_LEAST_STEP, _LONGEST_STEP = 1e-3, 0.8  # A whole step overshoots where the rows are sparse.
_ROUGH_SLACK = 1e-4  # per row


class WeightPosterior(NamedTuple):
    """The Gaussian q. Its precision is I + `moments`, of which `factor` is the Cholesky factor."""

    basis: Basis
    moments: Floats
    factor: _core.Cholesky
    mean: Floats

    @classmethod
    def given(cls, stream: Stream, sites: Sites) -> WeightPosterior:
        """Multiply the prior by the sites, in one pass."""
        m, threads = len(stream.basis), stream.basis.threads
        moments, pull = np.zeros((m, m)), np.zeros(m)
        for rows, features, _ in stream:
            precision = sites.precision[rows]
            is_active = precision * squared_norms(features) > _IDLE_SITE
            if is_active.any():
                moments += weighted_moments(features[is_active], precision[is_active], threads)
            pull += np.einsum("ij,i->j", features, sites.shift[rows])
        factor = factorise_precision(moments, m, threads)
        mean = factor.solve(_core.stored_gram(pull[:, np.newaxis]), threads=threads)[0]
        return cls(stream.basis, moments, factor, mean)

    def marginals(self, features: Floats, remainder: Floats) -> tuple[Floats, Floats]:
        """Return the mean and variance of f at some points."""
        variance = remainder + squared_norms(whiten(self.factor, features, self.basis.threads))
        return np.einsum("ij,j->i", features, self.mean), variance

    def divergence(self) -> float:
        """Return KL(q ‖ N(0, I))."""
        trace = self.factor.inverse_diagonal(threads=self.basis.threads).sum() - len(self.mean)
        return float(trace + self.mean @ self.mean + self.factor.log_determinant) / 2


class Optimum(NamedTuple):
    """The best q that was found, its sites, and the bound there."""

    posterior: WeightPosterior
    sites: Sites
    bound: float
    converged: bool

    def gradient(self, stream: Stream) -> Floats:
        """Differentiate the bound by the kernel's θ, in one pass."""
        basis, moments, factor, mean = self.posterior
        gradient = KernelGradient(basis, moments, factor, mean[:, np.newaxis])
        for rows, features, remainder in stream:
            # The sites' slopes, not the likelihood's: short of the optimum, only these make the
            # large terms of k(X, Z) and k(Z, Z) cancel.
            precision = self.sites.precision[rows]
            slopes = self.sites.shift[rows] - precision * np.einsum("ij,j->i", features, mean)
            prior = squared_norms(features) + remainder
            matters = precision * prior + np.abs(slopes) * np.sqrt(prior) > _IDLE_SITE
            if matters.any():
                X = stream.X[rows][matters]
                gradient.add(X, features[matters], slopes[matters, np.newaxis], precision[matters])
        return gradient.total


class Bound(NamedTuple):
    """The bound for a likelihood and its observations, each of which counts so many times."""

    likelihood: Link
    y: Floats
    weights: Floats

    def first_sites(self, X: Floats, guide: WeightPosterior | None) -> Sites:
        """Fit the sites under the marginals of `guide`, a q of other rows, or else at f = 0."""
        if guide is not None:
            return self._match(Stream(guide.basis, X), guide)[0]
        _, slope, curvature = self.likelihood.average_log(np.ones(1), np.zeros(1), np.ones(1))
        return Sites(self.weights * curvature, self.weights * self.y * slope)  # as labels are ±1

    def maximise(self, stream: Stream, sites: Sites, slack: float) -> Optimum:
        """Iterate until a step gains less than `slack` or, if that is 0, until the sites settle."""
        found = self._ascend(stream, sites, slack or _ROUGH_SLACK * len(self.y))
        return found if slack else self._settle(stream, found.sites)

    def _ascend(self, stream: Stream, sites: Sites, slack: float) -> Optimum:
        """Take steps that raise the bound, and halve those that don't."""
        best, sweep = self._sweep(stream, sites)
        step = _LONGEST_STEP
        for _ in sweeps():
            trial, next_sweep = self._sweep(stream, Sites(*(sweep.sites + step * sweep.change)))
            gain = trial.bound - best.bound
            if gain > 0:
                best, sweep = trial, next_sweep
            if abs(gain) < slack * step or step < _LEAST_STEP:
                return best._replace(converged=True)
            step = min(1.5 * step, _LONGEST_STEP) if gain > 0 else step / 2
        return best

    def _settle(self, stream: Stream, sites: Sites) -> Optimum:
        """Find the sites' fixed point, to more digits than the bound can tell apart."""
        stepper = Stepper()
        for _ in sweeps():
            found, sweep = self._sweep(stream, sites)
            if sweep.is_settled:
                return found._replace(converged=True)
            sites = stepper.after(sweep)
        return found

    def _sweep(self, stream: Stream, sites: Sites) -> tuple[Optimum, Sweep]:
        """Return the q of these sites, and the natural gradient there, in two passes."""
        posterior, current = WeightPosterior.given(stream, sites), np.array(sites)
        wanted, fit, marginals = self._match(stream, posterior)
        found = Optimum(posterior, sites, fit - posterior.divergence(), converged=False)
        return found, Sweep(current, wanted - current, *marginals)

    def _match(self, stream: Stream, posterior: WeightPosterior) -> tuple[Sites, float, Floats]:
        """Return the sites that q calls for, Σ E log p(y | f), and the marginals, in one pass."""
        marginals, sites, fit = np.empty((2, len(self.y))), np.empty((2, len(self.y))), 0.0
        for rows, features, remainder in stream:
            mean, variance = marginals[:, rows] = posterior.marginals(features, remainder)
            each = self.likelihood.average_log(self.y[rows], mean, variance)
            expected = Derivatives(*(self.weights[rows] * np.array(each)))
            prior_variance = squared_norms(features) + remainder
            sites[:, rows] = variational_sites(self.likelihood, prior_variance, mean, expected)
            fit += float(expected.value.sum())
        return Sites(*sites), fit, marginals

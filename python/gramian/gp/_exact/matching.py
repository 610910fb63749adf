"""EP and the variational method, which fit each site to its likelihood under a Gaussian.

For EP that Gaussian is the cavity, the marginal without the row's own site. For the variational
method it is the marginal itself.
"""

import abc
import dataclasses
from functools import partial
from typing import ClassVar

import numpy as np

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._exact.clipping import clipping_term
from gramian.gp._exact.site_posterior import Approximation, Prior, SitePosterior
from gramian.gp._likelihoods import Link, LogConcave
from gramian.gp._likelihoods.sites import (
    Sites,
    Stepper,
    Sweep,
    clip_precision,
    matching_sites,
    sweeps,
    variational_sites,
)


@dataclasses.dataclass(frozen=True)
class _Matching(abc.ABC):
    likelihood: Link
    y: Floats

    _uses_cavity: ClassVar[bool]

    def approximate(self, prior: Prior, start: Sites | None) -> Approximation:
        """Iterate the sites to their fixed point."""
        sites, stepper = start or self._first_sites(prior), Stepper()
        for _ in sweeps():
            posterior, current = SitePosterior(prior, sites), np.array(sites)
            wanted = self._match(prior, *self._gaussians(posterior))
            sweep = Sweep(current, wanted - current, posterior.mean, posterior.variance)
            if sweep.is_settled:
                return Approximation(posterior, self._log_evidence(posterior), converged=True)
            del posterior  # so that two factors are never held
            sites = stepper.after(sweep)
        posterior = SitePosterior(prior, Sites(*stepper.history[-1].sites))
        return Approximation(posterior, self._log_evidence(posterior), converged=False)

    def evidence_by_kernel(self, posterior: SitePosterior) -> _core.Gram:
        """Differentiate the log evidence by K. It is stationary in all sites but clipped ones."""
        explicit = posterior.evidence_by_kernel()
        if isinstance(self.likelihood, LogConcave):
            return explicit
        mean, variance = self._gaussians(posterior)
        implicit = clipping_term(
            posterior,
            lambda mean, variance: self._match(posterior.prior, mean, variance),
            mean,
            variance,
            self._evidence_by_variance(posterior),
            uses_cavity=self._uses_cavity,
        )
        return _core.sum_gram(explicit, implicit)

    def _first_sites(self, prior: Prior) -> Sites:
        return Sites(np.zeros_like(prior.variance), np.zeros_like(prior.variance))

    @abc.abstractmethod
    def _gaussians(self, posterior: SitePosterior) -> tuple[Floats, Floats]:
        """Return the means and variances under which the sites are fitted."""

    @abc.abstractmethod
    def _match(self, prior: Prior, mean: Floats, variance: Floats) -> Sites:
        """Fit the sites. One whose precision is clipped still gives the right mean."""

    @abc.abstractmethod
    def _log_evidence(self, posterior: SitePosterior) -> float: ...

    @abc.abstractmethod
    def _evidence_by_variance(self, posterior: SitePosterior) -> Floats:
        """Differentiate by the variances of `_gaussians`. It is 0 unless a site is clipped."""


class ExpectationPropagation(_Matching):
    """Match the moments of cavity times likelihood (Rasmussen and Williams 2006, section 3.6)."""

    _uses_cavity = True

    def swept(self, posterior: SitePosterior, step: float) -> Sites:
        """Return the posterior's sites after one plain update, damped to this `step`."""
        old = np.array(posterior.sites)
        wanted = self._match(posterior.prior, *self._gaussians(posterior))
        return Sites(*(old + step * (np.array(wanted) - old)))

    def after_sweeps(self, prior: Prior, n_sweeps: int, step: float) -> Sites:
        """Return rough sites, from a few plain updates of those that suit a unit variance."""
        sites = self._match(prior, np.zeros_like(self.y), np.ones_like(self.y))
        for _ in range(n_sweeps):
            sites = self.swept(SitePosterior(prior, sites), step)
        return sites

    def _gaussians(self, posterior: SitePosterior) -> tuple[Floats, Floats]:
        variance = posterior.variance / posterior.cavity_share
        return posterior.mean - variance * posterior.weights, variance

    def _match(self, prior: Prior, mean: Floats, variance: Floats) -> Sites:
        _, slope, curvature = self.likelihood.log_average(self.y, mean, variance)
        clip = partial(clip_precision, self.likelihood, prior.variance)
        return matching_sites(mean, variance, slope, curvature, clip)

    def _log_evidence(self, posterior: SitePosterior) -> float:
        # The book's equation 3.65, rearranged so that nothing is divided by a site's precision.
        mean, variance = self._gaussians(posterior)
        averages = self.likelihood.log_average(self.y, mean, variance).value
        rows = averages - (mean * posterior.weights + np.log(posterior.cavity_share)) / 2
        return float(rows.sum() - posterior.factor.log_determinant / 2)

    def _evidence_by_variance(self, posterior: SitePosterior) -> Floats:
        mean, variance = self._gaussians(posterior)
        wanted = self.likelihood.log_average(self.y, mean, variance).curvature
        return (posterior.sites.precision * posterior.cavity_share - wanted) / 2


class Variational(_Matching):
    """Maximise the lower bound E log p(y | f) - KL(q ‖ prior) over Gaussians q.

    The best q has the form of sites, and a damped update of them is a natural-gradient step.
    """

    _uses_cavity = False

    def _first_sites(self, prior: Prior) -> Sites:
        # From the prior, the first steps overshoot by far if the amplitude is large.
        ep = ExpectationPropagation(self.likelihood, self.y)
        return ep.approximate(prior, None).posterior.sites

    def _gaussians(self, posterior: SitePosterior) -> tuple[Floats, Floats]:
        return posterior.mean, posterior.variance

    def _match(self, prior: Prior, mean: Floats, variance: Floats) -> Sites:
        expected = self.likelihood.average_log(self.y, mean, variance)
        return variational_sites(self.likelihood, prior.variance, mean, expected)

    def _log_evidence(self, posterior: SitePosterior) -> float:
        fit = self.likelihood.average_log(self.y, posterior.mean, posterior.variance).value.sum()
        trace = (posterior.cavity_share - 1).sum()  # tr(K⁻¹Σ) - n
        divergence = trace + posterior.weights @ posterior.mean + posterior.factor.log_determinant
        return float(fit - divergence / 2)

    def _evidence_by_variance(self, posterior: SitePosterior) -> Floats:
        wanted = self.likelihood.average_log(self.y, posterior.mean, posterior.variance).curvature
        return (posterior.sites.precision - wanted) / 2

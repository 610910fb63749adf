"""Expectation propagation (Minka 2001) on top of any conjugate posterior.

A Gaussian site is a reading of f with a known variance, so every method can condition on sites.
Leaving a reading out gives its row's cavity, and the cavity times the row's exact factor gives a
better site. All rows are updated at once.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import warn
from gramian._optimise import Evaluation
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._likelihoods import Averaged
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._likelihoods.sites import Sites, Stepper, Sweep
from gramian.gp._observations import Observations
from gramian.gp._propagation.cells import Cells
from gramian.gp._propagation.factors import Cavities, Factors
from gramian.gp._search import Hyperparameters

_DAMPING, _MOST_SWEEPS, _PATIENCE = 0.8, 100, 8
# Of a site's effect on its row, in deviations and as a root mean square. Many rows settle roughly.
_TOLERANCE, _ROUGH_TOLERANCE, _FEW_ROWS = 1e-6, 1e-3, 1000
_TOLERATED = 0.03  # without a warning, if they get no closer
# As multiples of the usual noise: a variance that counts as infinite, and what stands in for it.
_INFINITE, _VAGUE = 1e13, 1e3


@dataclass(frozen=True, eq=False)
class Propagation:
    """A latent function: the `factors` at the points `X`, and the `posterior` given their sites.

    That has a reading for each row, in the same order. Its own noise is 0, unless it stands for
    what inducing points miss.
    """

    X: Floats
    factors: Factors
    posterior: ConjugatePosterior
    threads: int

    @cached_property
    def cavities(self) -> Cavities:
        posterior, readings = self.posterior, self.posterior.data.readings
        with np.errstate(divide="ignore", invalid="ignore"):
            means, variances = posterior.cavities(self.threads)
        # A row that alone determines a part of the trend has a flat cavity.
        noise, usual = self._site_variances, np.median(self._site_variances)
        is_flat = ~((variances > 0) & (variances < _INFINITE * np.maximum(noise, usual)))
        cells = Cells(self.X, posterior.data.sites)
        return Cavities(
            np.where(is_flat, readings.Y[:, 0], means[:, 0]),
            np.where(is_flat, _VAGUE * usual, np.maximum(variances - noise, 0)),
            cells.spreads(posterior.hyperparameters.kernel, self.threads),
        )

    @cached_property
    def log_evidence(self) -> float:
        """EP's estimate: that of the sites, corrected by each row's factor over its site."""
        exact = self.factors.predictive(self.cavities).log_average(self.factors.y).value
        return self.posterior.log_likelihood + float(exact.sum()) - self._log_density_of_sites

    @property
    def hyperparameters(self) -> Hyperparameters[Averaged]:
        return Hyperparameters(self.posterior.hyperparameters.kernel, self.factors.likelihood)

    def evaluate(self, at: Hyperparameters[Any], *, with_gradient: bool) -> Evaluation:
        """Return the log evidence while the sites and cavities stay, and its gradient if asked."""
        self.posterior.require_evidence(at.kernel, self.threads, with_gradient=with_gradient)
        held = Hyperparameters(at.kernel, Gaussian(self.posterior.hyperparameters.likelihood.noise))
        posterior = self.posterior.with_hyperparameters(held, self.threads)
        exact, by_likelihood, _ = self.factors.evaluate(at.likelihood, self.cavities)
        value = posterior.log_likelihood + exact - self._log_density_of_sites
        if not with_gradient:
            return Evaluation(value, np.empty(0))
        by_kernel = posterior.log_likelihood_gradient(self.threads)
        return Evaluation(value, np.append(by_kernel, by_likelihood))

    def with_factors(self, factors: Factors) -> Self:
        """Return the same posterior, whose sites have yet to follow these factors."""
        changed = replace(self, factors=factors)
        vars(changed)["cavities"] = self.cavities
        return changed

    def next_sites(self, step: float = _DAMPING) -> Sites:
        """Return those of one damped update."""
        wanted = np.array(self.factors.sites(self.cavities))
        return Sites(*((1 - step) * self._sites + step * wanted))

    def given(self, sites: Sites) -> Self:
        """Condition on other sites."""
        values, variances = sites.as_readings()
        posterior = self.posterior.with_readings(values[:, np.newaxis], variances, self.threads)
        self.posterior.release()  # so that two factors are not held for long
        return replace(self, posterior=posterior)

    def settled(self, *, verbose: bool = False) -> Self:
        """Iterate the sites to their fixed point, and warn unless they come close to it."""
        tolerance = _TOLERANCE if len(self.X) <= _FEW_ROWS else _ROUGH_TOLERANCE
        current, stepper, changes = self, Stepper(), []
        with evaluation_bar("Settling the sites", verbose=verbose) as count:
            for _ in range(_MOST_SWEEPS):
                sweep = current._sweep()
                changes.append(change := float(np.sqrt(np.mean(sweep.residual**2))))
                count(f"change {change:.2g}")
                # Rounding, or sites that are not log-concave, can keep the last digits moving.
                has_stalled = len(changes) > _PATIENCE and change > changes[-1 - _PATIENCE] / 2
                if change <= (_TOLERATED if has_stalled else tolerance):
                    break
                current = current.given(stepper.after(sweep))
        if not change <= _TOLERATED:
            warn(
                ConvergenceWarning,
                "The approximation of the posterior did not converge, so the predictions may be "
                "inaccurate. Use a simpler kernel or mean, or a likelihood that suits y better.",
            )
        return current

    def with_rows(self, X: Floats, factors: Factors) -> Self:
        """Add the last of the `factors`, at `X`. Their first sites are fitted to predictions."""
        new = factors[len(self.X) :].sites(Cavities.predicted(self.posterior, X, self.threads))
        values, variances = new.as_readings()
        more = Observations(X, values[:, np.newaxis], variances)
        posterior = self.posterior.with_rows(more, self.threads)
        return type(self)(np.vstack([self.X, X]), factors, posterior, self.threads)

    @property
    def _sites(self) -> Floats:
        """Their precisions, and then their shifts."""
        readings = self.posterior.data.readings
        return np.array([1 / readings.row_noise, readings.Y[:, 0] / readings.row_noise])

    @property
    def _site_variances(self) -> Floats:
        return self.posterior.hyperparameters.likelihood.variances(self.posterior.data.readings)

    @property
    def _log_density_of_sites(self) -> float:
        values, (mean, variance, _) = self.posterior.data.readings.Y[:, 0], self.cavities
        densities = Gaussian(0.0).log_predictive(values, mean, variance + self._site_variances)
        return float(densities.sum())

    def _sweep(self) -> Sweep:
        sites, (mean, variance, _) = self._sites, self.cavities
        wanted = np.array(self.factors.sites(self.cavities))
        narrowed = variance / (1 + variance * sites[0])
        centre = mean + narrowed * (sites[1] - sites[0] * mean)
        return Sweep(sites, wanted - sites, centre, narrowed)

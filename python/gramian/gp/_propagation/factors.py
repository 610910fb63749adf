"""The rows' exact likelihoods, and the Gaussian sites that stand in for them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gramian._optimise import Evaluation, Summary
from gramian._optimise.scoring import Scoring
from gramian._runtime.types import Floats, Indices
from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._likelihoods import Averaged
from gramian.gp._likelihoods.predictive import Predictive
from gramian.gp._likelihoods.sites import Sites, matching_sites

# Of the mean precision. A cavity's variance is a difference, which a fainter site would swamp.
_FAINTEST_SITE = 1e-7
_SAMPLE_ROWS = 20_000  # which determine a parameter or two well enough
_STEP, _TOLERANCE = 1e-4, 1e-3


class Cavities(NamedTuple):
    """For each row, f given all the other rows. Its own value scatters about that by `spread`."""

    mean: Floats
    variance: Floats
    spread: Floats | float = 0.0

    @classmethod
    def predicted(cls, posterior: ConjugatePosterior, X: Floats, threads: int) -> Self:
        """Return those of rows that the posterior has not seen."""
        means, variances = queries.means_and_variances(posterior, X, threads, verbose=False)
        return cls(means[:, 0], variances)


@dataclass(frozen=True, eq=False)
class Factors:
    """Each row's p(y | f + offset + e), where e is normal with the known variance `noise`."""

    likelihood: Averaged
    y: Floats
    noise: Floats
    offsets: Floats

    @classmethod
    def plain(cls, likelihood: Averaged, y: Floats) -> Self:
        """Return those with no offset and no known noise."""
        return cls(likelihood, y, np.zeros(len(y)), np.zeros(len(y)))

    def __getitem__(self, rows: slice) -> Factors:
        likelihood = self.likelihood.for_rows(rows)
        return Factors(likelihood, self.y[rows], self.noise[rows], self.offsets[rows])

    def first_cavities(self) -> list[Cavities]:
        """Return what the targets suggest of f, whatever their points."""
        guesses, ones = self.likelihood.first_guesses(self.y, self.offsets), np.ones(len(self.y))
        return [Cavities(mean * ones, variance * ones) for mean, variance in guesses]

    def predictive(self, cavities: Cavities) -> Predictive[Any]:
        """Return the distribution of each y, given the others."""
        variance = cavities.variance + cavities.spread + self.noise
        return Predictive(self.likelihood, cavities.mean + self.offsets, variance)

    def sites(self, cavities: Cavities) -> Sites:
        """Return those that give f the same mean and variance as the factors do."""
        predictive = self.predictive(cavities)
        _, slope, curvature = predictive.log_average(self.y)
        least = self.likelihood.least_curvature(self.y, predictive.mean, slope)
        curvature = np.maximum(curvature, least)
        curvature = np.maximum(curvature, _FAINTEST_SITE * curvature.mean())
        return matching_sites(cavities.mean, cavities.variance, slope, curvature)

    def pilot_readings(self, cavities: Cavities) -> tuple[Floats, Floats]:
        """Return readings of f, and their variances, from which to choose a kernel."""
        values, variances = self.predictive(cavities).pilot_readings(self.y)
        if self.likelihood.has_common_noise:  # which the regression learns
            variances -= variances.min()
        return values - self.offsets, variances + self.noise

    def refitted(self, cavities: Cavities) -> Self:
        """Return the factors whose free parameters best predict each row from the others."""
        start = self.likelihood
        if not start.theta.size:
            return self
        rows = np.random.default_rng(0).permutation(len(self.y))[:_SAMPLE_ROWS]
        found = Scoring(_TOLERANCE)(
            lambda theta: start.prior.added_to(
                self.evaluate(start.at(theta), cavities, rows), theta
            ),
            Summary.start(start.theta, start.bounds),
            start.bounds,
        )
        return replace(self, likelihood=start.at(found.theta))

    def evaluate(
        self, likelihood: Averaged, cavities: Cavities, rows: Indices | slice = slice(None)
    ) -> Evaluation:
        """Return the rows' log density given the others, and its derivatives by the parameters."""
        predictive, y, theta = self.predictive(cavities)[rows], self.y[rows], likelihood.theta

        def densities(at: Floats) -> Floats:
            return replace(predictive, likelihood=likelihood.at(at)).log_average(y).value

        scores = np.empty((len(theta), len(y)))
        for score, step in zip(scores, _STEP * np.eye(len(theta)), strict=True):
            score[:] = (densities(theta + step) - densities(theta - step)) / (2 * _STEP)
        return Evaluation(float(densities(theta).sum()), scores.sum(axis=1), scores @ scores.T)

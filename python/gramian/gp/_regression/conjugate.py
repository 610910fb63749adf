"""The regression whose targets, or their logarithms, are Gaussian readings of f."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian._tables.encoding import Encoding
from gramian.gp._factorisation import warn_of_jitter
from gramian.gp._gaps import Gaps
from gramian.gp._likelihoods import Response
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._likelihoods.predictive import Predictive
from gramian.gp._observations import Observations
from gramian.gp._regression import Regression
from gramian.gp._regression.readings import Known, Readings
from gramian.gp._search import Hyperparameters
from gramian.gp._targets import Targets
from gramian.gp._targets.fitting import Fitter
from gramian.gp._targets.state import describe_targets, restore_targets
from gramian.gp._trend import Trend


@dataclass(frozen=True, eq=False)
class ConjugateRegression(Regression):
    """The `targets` hold the readings themselves, and the noise."""

    kind: type[Gaussian]
    targets: Targets

    @classmethod
    def fit(
        cls,
        kind: type[Gaussian],
        readings: Readings,
        trend: Trend,
        fitter: Fitter,
        earlier: Self | None = None,
    ) -> Self:
        if any(each.leaves_noise_open and not each.optimize for each in fitter.requests):
            raise ValueError(
                "noise=None asks for the noise to be learned, but optimize=False. Give its "
                "variance, such as noise=0.1, or noise=0 for none beyond that passed to fit."
            )
        data = _observations(kind, readings)
        fitter = replace(fitter, earlier=earlier.targets.posteriors if earlier else ())
        return cls(kind, fitter(data, trend.levelled(data)))

    @classmethod
    def from_state(cls, kind: type[Gaussian], state: Record) -> Self:
        return cls(kind, restore_targets(state))

    def get_state(self, shape: tuple[int, ...]) -> Fields:
        return describe_targets(self.targets, shape)

    @property
    def X(self) -> Floats:
        return self.targets.groups[0].posterior.data.readings.X

    @property
    def readings(self) -> Readings:
        rows = self.targets.groups[0].posterior.data.readings
        known = Known(rows.row_noise, np.zeros(len(rows)))
        return Readings(rows.X, self.kind.from_latent(self.targets.values), known)

    @property
    def hyperparameters(self) -> list[Hyperparameters[Gaussian]]:
        return self.targets.distinct_hyperparameters

    @property
    def attributes(self) -> list[dict[str, float]]:
        return [each.likelihood.attributes for each in self.hyperparameters]

    @property
    def log_likelihood(self) -> float:
        return self.targets.log_likelihood + self._log_jacobian

    def evidence(
        self, at: Sequence[Hyperparameters[Any]] | None, threads: int, *, with_gradient: bool
    ) -> tuple[float, Floats]:
        value, gradient, jitter = self.targets.evidence(at, threads, with_gradient=with_gradient)
        if at:
            warn_of_jitter(jitter)
        return value + self._log_jacobian, gradient

    def with_rows(self, more: Readings, threads: int) -> Self:
        targets = self.targets.with_rows(_observations(self.kind, more), threads)
        return replace(self, targets=targets)

    def _left_out(self, threads: int) -> list[Predictive[Response]]:
        means, deviations = self.targets.leave_one_out(threads)  # which include the noise
        return [
            Predictive(self.kind(float(noise)), mean, np.maximum(deviation**2 - noise, 0))
            for noise, mean, deviation in zip(
                self.targets.noises, means.T, deviations.T, strict=True
            )
        ]

    @property
    def _log_jacobian(self) -> float:
        """What turns the density of the readings of f into that of y."""
        return -float(self.targets.values.sum()) if self.kind.has_log_link else 0.0

    def _likelihoods_at(self, gaps: Gaps, threads: int) -> list[Gaussian]:
        del gaps, threads
        return [self.kind(float(noise)) for noise in self.targets.noises]

    def _hidden_noise(self, gaps: Gaps, encoding: Encoding, threads: int, /) -> Floats:
        # Of rows with gaps such as the fit saw, f has learned the mean, but not the scatter.
        hidden = np.zeros((len(gaps.points), len(self.targets)))
        seen = replace(gaps, blanks=encoding.blanks(seen=True))
        means = partial(self.targets.means, threads=threads, verbose=False)
        for rows, variances in seen.variances(means):
            hidden[rows] += variances
        return hidden


def _observations(kind: type[Gaussian], readings: Readings) -> Observations:
    return Observations(readings.X, kind.to_latent(readings.Y), readings.known.noise)

"""A fitted regression: each target's latent function, and how its observations follow from that."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian._tables.encoding import Encoding
from gramian.gp._gaps import Gaps
from gramian.gp._likelihoods import Response
from gramian.gp._likelihoods.predictive import Predictive, means_and_deviations
from gramian.gp._regression.readings import Known, Readings
from gramian.gp._search import Hyperparameters
from gramian.gp._targets import Targets
from gramian.gp._targets.fitting import Fitter
from gramian.gp._trend import Trend


class Regression(abc.ABC):
    """The latent `targets`, under likelihoods of one `kind`. It never changes."""

    kind: type[Response]
    targets: Targets

    @classmethod
    @abc.abstractmethod
    def fit(
        cls,
        kind: type[Any],
        readings: Readings,
        trend: Trend,
        fitter: Fitter,
        earlier: Self | None = None,
    ) -> Self:
        """Learn what the `fitter` asks for, going on from an `earlier` fit, and condition."""

    @classmethod
    @abc.abstractmethod
    def from_state(cls, kind: type[Any], state: Record) -> Self:
        """Return the regression whose `get_state` gave these fields."""

    @abc.abstractmethod
    def get_state(self, shape: tuple[int, ...]) -> Fields:
        """Return its fields, for targets whose axis has this `shape`."""

    @property
    @abc.abstractmethod
    def X(self) -> Floats:
        """The points of the `readings`."""

    @property
    @abc.abstractmethod
    def readings(self) -> Readings: ...

    @property
    @abc.abstractmethod
    def hyperparameters(self) -> Sequence[Hyperparameters[Any]]:
        """Those that θ holds, one after another: each target's, unless all share theirs."""

    @property
    def n_free(self) -> int:
        """The most free hyperparameters that any target has."""
        return max(len(each.theta) for each in self.hyperparameters)

    @property
    @abc.abstractmethod
    def attributes(self) -> list[dict[str, float]]:
        """What the estimator shows of the likelihood in each of the `hyperparameters`."""

    @property
    @abc.abstractmethod
    def log_likelihood(self) -> float: ...

    @abc.abstractmethod
    def evidence(
        self, at: Sequence[Hyperparameters[Any]] | None, threads: int, *, with_gradient: bool
    ) -> tuple[float, Floats]:
        """Return the log likelihood `at` these hyperparameters, and its gradient if asked."""

    @abc.abstractmethod
    def with_rows(self, more: Readings, threads: int) -> Self:
        """Return the regression given further readings, at the same hyperparameters."""

    def leave_one_out(self, threads: int) -> list[Predictive[Response]]:
        """Return the distribution of each target's readings, given all the others."""
        return self._with_ceilings(self._left_out(threads), self.readings.known.offsets)

    @abc.abstractmethod
    def _left_out(self, threads: int) -> list[Predictive[Response]]:
        """As `leave_one_out`, without the ceilings."""

    @abc.abstractmethod
    def _likelihoods_at(self, gaps: Gaps, threads: int) -> Sequence[Response]:
        """Return each target's, for these queries."""

    def _hidden_noise(self, _gaps: Gaps, _encoding: Encoding, _threads: int, /) -> Floats | float:
        """Return the variance that gaps add to each query and target, beyond the likelihood's."""
        return 0.0

    def latent(self, gaps: Gaps, threads: int, *, verbose: bool) -> tuple[Floats, Floats]:
        """Return the means and deviations of f, of shape (queries, targets)."""
        return gaps.mean_and_deviation(
            partial(self.targets.means_and_deviations, threads=threads, verbose=verbose)
        )

    def predictives(
        self,
        gaps: Gaps,
        latent: tuple[Floats, Floats],
        known: Known,
        encoding: Encoding | None,
        threads: int,
    ) -> list[Predictive[Response]]:
        """Return the distribution of each target's new observations, given the `latent` one."""
        means, variances = latent[0], latent[1] ** 2 + known.noise[:, np.newaxis]
        if encoding:
            variances += self._hidden_noise(gaps, encoding, threads)
        likelihoods = self._likelihoods_at(gaps, threads)
        found = map(Predictive, likelihoods, means.T + known.offsets, variances.T)
        return self._with_ceilings(found, known.offsets)

    def jointly(
        self, gaps: Gaps, known: Known, encoding: Encoding | None, threads: int
    ) -> tuple[Floats, Floats]:
        """Return the means of new observations, and their covariances, with the targets last."""
        covariances = self.targets.covariances(gaps.points, threads)
        means = self.targets.means(gaps.points, threads, verbose=False)
        latent = means, np.sqrt(covariances.diagonal().T)
        predictives = self.predictives(gaps, latent, known, encoding, threads)
        for each, covariance in zip(predictives, np.moveaxis(covariances, -1, 0), strict=True):
            each.observe(covariance)
        return means_and_deviations(predictives)[0], covariances

    def _with_ceilings(
        self, predictives: Iterable[Predictive[Response]], offsets: Floats
    ) -> list[Predictive[Response]]:
        """Limit each target's moments, if the link is a logarithm."""
        if not self.kind.has_log_link:
            return list(predictives)
        return [
            replace(each, ceiling=ceiling + offsets)
            for each, ceiling in zip(predictives, self._ceilings, strict=True)
        ]

    @cached_property
    def _ceilings(self) -> Floats:
        """For each target, the logarithm of twice the highest rate that was seen."""
        readings = self.readings
        rates = readings.Y / np.exp(readings.known.offsets)[:, np.newaxis]
        return np.asarray(np.log(2 * rates.max(axis=0)))

"""Fitting a regression's targets together, in groups or one by one: the cheapest that is right."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gramian._optimise.deadline import share_of_time
from gramian._runtime.types import Indices
from gramian._tables.encoding import Encoding
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._defaults import find_start
from gramian.gp._defaults.pilots import regression_pilot
from gramian.gp._defaults.tables import learn_from_targets, or_table_kernel
from gramian.gp._diagnosis import warn_of_small_variance, warn_of_unrelated_rows
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._methods import fit_by
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import pooled
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._targets import Group, Targets
from gramian.gp._targets.grouping import alike_targets, are_few, fit_groups, relative_sizes, select
from gramian.gp._targets.request import Request
from gramian.gp._trend import Trend
from gramian.kernels._theta import prepare_kernel


@dataclass(frozen=True)
class Fitter:
    """Has one of the `requests` for all the targets, or one for each.

    `settings` completes a search's start with the estimator's options. A warm start carries on from
    the `earlier` posteriors, which are those of each target.
    """

    requests: Sequence[Request]
    method: str
    encoding: Encoding | None
    settings: Callable[..., Settings[Gaussian]]
    threads: int
    verbose: bool = False
    earlier: Sequence[ConjugatePosterior] = ()

    def __call__(self, data: Observations, trend: Trend) -> Targets:
        request, n_targets = self.requests[0], data.Y.shape[1]
        if len(self.requests) > 1:
            return Targets.of(self._apart(list(np.arange(n_targets)[:, np.newaxis]), data, trend))
        if n_targets == 1 or not request.optimize:
            return Targets.sharing(self._together(data, trend))
        # A form that is chosen for all the targets misses what only one has, such as its season.
        chooses_for_each = request.kernel is None and are_few(data)
        if request.is_scale_free and not (chooses_for_each or data.row_noise.any()):
            return self._in_groups(data, trend)
        each = replace(self, requests=[request] * n_targets)
        return Targets.of(each._apart(alike_targets(data, trend, self.threads), data, trend))

    def _together(self, data: Observations, trend: Trend) -> ConjugatePosterior:
        sites, distinct, settings = self.start(data, trend)
        posterior = fit_by(self.method, sites, distinct, trend, settings)
        self._diagnose(posterior, settings)
        return posterior

    def _in_groups(self, data: Observations, trend: Trend) -> Targets:
        sizes = relative_sizes(data, trend)
        data, trend = select(data, trend, np.arange(len(sizes)), sizes)
        sites, distinct, settings = self.start(data, trend)
        targets = Targets.of(
            group._replace(scales=group.scales * sizes[group.columns])
            for group in fit_groups(self.method, sites, distinct, trend, settings)
        )
        for group in targets.groups:
            self._diagnose(group.posterior, settings)
        return targets

    def _apart(self, parts: list[Indices], data: Observations, trend: Trend) -> Iterator[Group]:
        """Fit each part of the targets by itself, all by the method that the first one takes."""
        method = self.method
        for number, columns in enumerate(parts):
            own = slice(columns[0], columns[0] + 1)
            alone = replace(
                self, requests=self.requests[own], method=method, earlier=self.earlier[own]
            )
            with share_of_time(1 / (len(parts) - number)):
                posterior = alone._together(*select(data, trend, columns))
            method = posterior.method
            yield Group.unscaled(columns, posterior)

    def start(
        self, data: Observations, trend: Trend, *, is_rough: bool = False
    ) -> tuple[Observations, Observations, Settings[Gaussian]]:
        """Return the sites on which to condition, those from which to learn, and the settings.

        A rough start keeps the plainest kernel.
        """
        [request] = self.requests
        # Each copy of a record would add to the likelihood without limit as the noise goes to 0.
        distinct = data.without_copies() if request.learns_noise else data
        are_mostly_copies = 2 * len(distinct) <= len(data)
        variance = trend.unexplained_variance(distinct)
        likelihood = request.likelihood(variance)
        sites = pooled(data, likelihood.noise)
        distinct = sites if distinct is data else pooled(distinct, likelihood.noise)

        kernel = or_table_kernel(request.kernel, self.encoding, variance)
        kernel = prepare_kernel(kernel, distinct.X, variance=variance, optimize=request.optimize)
        initial, earlier = Hyperparameters(kernel, likelihood), next(iter(self.earlier), None)
        settings = replace(
            self.settings(initial, earlier),
            searches=request.optimize and initial.theta.size > 0,
            is_trial=is_rough,
            are_mostly_copies=are_mostly_copies,
        )
        if kernel._encoding():
            settings = learn_from_targets(distinct, trend, settings)
        elif settings.searches:
            pilot = regression_pilot(distinct, trend, self.method, settings)
            settings = find_start(request.kernel, pilot)
        return sites, distinct, settings

    def _diagnose(self, posterior: ConjugatePosterior, settings: Settings[Gaussian]) -> None:
        [request] = self.requests
        if settings.searches and (request.kernel or request.white):
            warn_of_unrelated_rows(settings, posterior.hyperparameters.kernel, posterior.X)
            warn_of_small_variance(posterior)

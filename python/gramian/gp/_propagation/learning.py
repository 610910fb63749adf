"""The search for a kernel under expectation propagation.

Where the sites have settled, the evidence has the same gradient as the Gaussian likelihood of the
sites. So a regression's own search serves, in rounds that alternate with updates of the sites.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from gramian._optimise.deadline import is_time_up, share_of_time
from gramian._runtime.memory import require_memory
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._diagnosis import warn_of_unrelated_rows
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._methods import choose_approximation, fit_by, fit_together, method_for_sites
from gramian.gp._observations import Observations
from gramian.gp._propagation import Propagation
from gramian.gp._propagation.cells import Cells
from gramian.gp._propagation.factors import Cavities, Factors
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._targets.fitting import Fitter
from gramian.gp._trend import Trend
from gramian.kernels import Kernel

_MOST_ROUNDS = 30
_MANY_ROWS = 8000  # beyond which only the last round searches on them all
_TOLERANCE, _TOLERANCE_PER_ROW = 0.02, 3e-5  # of a round's gain in the log evidence
_ROUGH_POINTS = 300
_NUMBERS_PER_ROW = 100  # mostly the stepper's history
_SLACK, _SLACK_BOUNDS = 0.01, (1e-4, 1e8)  # as multiples of the sites' usual variance


class Learning(Protocol):
    """What `learn` takes through its steps."""

    def fit_roughly(self) -> None: ...

    def choose_kernel(self) -> None: ...

    def improve(self, *, is_trial: bool) -> None: ...

    @property
    def log_evidence(self) -> float: ...


def learn(learning: Learning, n_rows: int, *, verbose: bool) -> None:
    """Take the steps, until a round gains little or the time is up."""
    with share_of_time(1 / 4):
        learning.fit_roughly()
    with share_of_time(2 / 3):
        learning.choose_kernel()
    with evaluation_bar("Sites and hyperparameters in turn", verbose=verbose) as count:
        for _ in range(_MOST_ROUNDS):
            before = learning.log_evidence
            learning.improve(is_trial=n_rows > _MANY_ROWS)
            count(f"log evidence {learning.log_evidence:.6g}")
            gain = learning.log_evidence - before
            if gain < _TOLERANCE + _TOLERANCE_PER_ROW * n_rows or is_time_up():
                break
        if n_rows > _MANY_ROWS and not is_time_up():
            learning.improve(is_trial=False)


class Learner:
    """Learns one kernel for functions at the points `X`. The `lead` among them chooses its form.

    The `fitter` has one request. A warm start goes on from each function's `earlier` posterior.
    """

    _cells: Cells
    _start: Settings[Gaussian]
    _settings: Settings[Gaussian]

    def __init__(
        self,
        X: Floats,
        factors: Sequence[Factors],
        trend: Trend,
        fitter: Fitter,
        earlier: Sequence[ConjugatePosterior] = (),
        lead: int = 0,
    ) -> None:
        require_memory(
            8 * len(X) * (_NUMBERS_PER_ROW + len(factors) * (20 + 6 * X.shape[1])),
            f"Fitting a site to each of {len(X):,} rows, for {len(factors):,} function(s)",
            "Use a subset of the rows.",
        )
        self._X, self._trend, self._lead = X, trend, lead
        self._fitter = _for_pilots(fitter, factors[lead], earlier[:1])
        self._distinct = Cells.of_equal_rows(X)
        self._method = method_for_sites(fitter.method, self._distinct.centres)
        self.functions: list[Propagation] = []
        self.factors = list(factors)
        predicted = [Cavities.predicted(each, X, fitter.threads) for each in earlier]
        guesses = zip(*(each.first_cavities() for each in factors), strict=True)
        self._starts = [predicted] if earlier else list(map(list, guesses))
        self.cavities = self._starts[0]

    @property
    def log_evidence(self) -> float:
        return sum(each.log_evidence for each in self.functions)

    def fit_roughly(self) -> None:
        """Fit a plain kernel roughly from each start, and keep the best.

        The sites from which to choose a kernel are then nearly right.
        """
        [request], factors, found = self._fitter.requests, self.factors, []
        if len(self._starts) == 1 and (request.kernel or self._fitter.earlier):
            return
        for start in self._starts:
            self.factors, self.cavities = factors, start
            self.fit_pilot(is_rough=True)
            self._sweep()
            self._refit_likelihoods()
            found.append((self.log_evidence, self.factors, self.cavities))
        _, self.factors, self.cavities = max(found, key=lambda each: each[0])

    def choose_kernel(self) -> None:
        """Choose the kernel's form, its start and the method, as a regression would."""
        self.fit_pilot(is_rough=False)
        self._sweep()

    def improve(self, *, is_trial: bool) -> None:
        """Update the sites, and search on from the last hyperparameters."""
        self._refit_likelihoods()
        readings = [each.next_sites().as_readings() for each in self.functions]
        last, settings = self.functions[0].posterior.hyperparameters, self._settings
        self._settings = settings.continuing(last.theta)  # Only the first round has restarts.
        if not settings.searches:
            settings = replace(settings, initial=last)
        settings = replace(settings, previous=last.theta, is_trial=is_trial, verbose=False)
        self._condition(readings, self._method, settings, last.kernel)

    def settled(self) -> list[Propagation]:
        """Return the functions with their final sites."""
        self._refit_likelihoods()
        [request], settings = self._fitter.requests, self._settings
        if settings.searches and request.kernel:
            kernel = self.functions[0].hyperparameters.kernel
            warn_of_unrelated_rows(self._start, kernel, self._X)
        return [each.settled(verbose=settings.verbose) for each in self.functions]

    def fit_pilot(self, *, is_rough: bool) -> None:
        """Treat rough readings of f as a regression's targets, and condition on what that finds."""
        readings = list(map(Factors.pilot_readings, self.factors, self.cavities))
        values, variances = readings[self._lead]
        data = Observations(self._X, values[:, np.newaxis], variances)
        self._trend = self._trend.levelled(data)
        method, settings = self._learn_as_regression(data, is_rough=is_rough)
        found = settings.initial
        if settings.searches and settings.previous is not None:
            found = found.at(settings.previous)
        readings = [(values, known + found.likelihood.noise) for values, known in readings]

        has_slack = method == "inducing" and settings.searches and len(data) > settings.n_inducing
        noise = _slack(readings[self._lead][1]) if has_slack else Gaussian(0.0)
        initial = Hyperparameters(found.kernel, noise)
        searches = settings.searches and len(initial.theta) > len(noise.theta)
        steps = initial.safe_steps(self._X)
        self._settings = replace(settings, initial=initial, searches=searches, steps=steps)
        pools = method == "vecchia"
        self._cells = Cells.coarsest(self._X, found.kernel) if pools else self._distinct
        self._condition(readings, method, replace(self._settings, searches=False), found.kernel)

    def _learn_as_regression(
        self, data: Observations, *, is_rough: bool
    ) -> tuple[str, Settings[Gaussian]]:
        """Return the method, and the settings from which its search goes on."""
        sites, distinct, settings = self._fitter.start(data, self._trend, is_rough=is_rough)
        self._start = settings
        if is_rough and self._method in ("approximate", "inducing"):
            return "inducing", replace(settings, n_inducing=min(settings.n_inducing, _ROUGH_POINTS))
        if self._method == "approximate":
            self._method, settings = choose_approximation(distinct, self._trend, settings)
        elif not is_rough and settings.searches and settings.initial.likelihood.is_learned:
            # The rounds would move the noise and the kernel only in turn, which is slow.
            trial = replace(settings, is_trial=True)
            found = fit_by(self._method, sites, distinct, self._trend, trial)
            settings = settings.continuing(found.hyperparameters.theta)
        return self._method, settings

    def _condition(
        self,
        readings: Sequence[tuple[Floats, Floats]],
        method: str,
        settings: Settings[Gaussian],
        kernel: Kernel,
    ) -> None:
        """Fit each function's readings, in cells that suit this `kernel`."""
        if method == "vecchia":
            precisions = 1 / np.min([variances for _, variances in readings], axis=0)
            self._cells = self._cells.refined(kernel, precisions, settings.threads)
        self.functions = []  # whose factors would be held beside the new ones
        data = [self._cells.pooling(*each) for each in readings]
        self._adopt(fit_together(method, data, self._trend, settings))

    def _sweep(self) -> None:
        self._refit_likelihoods()
        self._adopt([each.given(each.next_sites(step=1.0)).posterior for each in self.functions])

    def _refit_likelihoods(self) -> None:
        self.factors = list(map(Factors.refitted, self.factors, self.cavities))
        self.functions = list(map(Propagation.with_factors, self.functions, self.factors))

    def _adopt(self, posteriors: Sequence[ConjugatePosterior]) -> None:
        self.functions = [
            Propagation(self._X, factors, posterior, self._fitter.threads)
            for factors, posterior in zip(self.factors, posteriors, strict=True)
        ]
        self.cavities = [each.cavities for each in self.functions]


def _slack(variances: Floats) -> Gaussian:
    """Return a free noise, to which the bound can charge what the inducing points miss."""
    usual = float(np.median(variances))
    low, high = (usual * each for each in _SLACK_BOUNDS)
    return Gaussian(_SLACK * usual, (low, high))


def _for_pilots(fitter: Fitter, factors: Factors, earlier: Sequence[ConjugatePosterior]) -> Fitter:
    """Return the fitter of pilot readings, which have a common noise only if the factors do."""
    [request] = fitter.requests
    if not factors.likelihood.has_common_noise:
        request = request._replace(noise=0.0)

    def as_pilot(posterior: ConjugatePosterior) -> ConjugatePosterior:
        noise = request.likelihood(float(np.median(posterior.data.readings.row_noise)))
        start = replace(posterior.hyperparameters, likelihood=noise)
        return replace(posterior, hyperparameters=start)

    return replace(fitter, requests=[request], earlier=list(map(as_pilot, earlier)))

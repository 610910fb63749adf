"""The three methods of inference for a regression, and the rule by which "auto" chooses one."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gramian.gp import _queries as queries
from gramian.gp._conjugate import FitSettings, RegressionPosterior
from gramian.gp._exact.conjugate import ExactPosterior, working_bytes
from gramian.gp._exact.search import LikelihoodSearch
from gramian.gp._factorisation import require_exact_memory
from gramian.gp._inducing.conjugate import InducingPosterior, fit_inducing
from gramian.gp._observations import Observations
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import Sizes, VecchiaPosterior, fit_vecchia

_MOST_EXACT_ROWS = 10_000
_HELD_OUT_ROWS = 2000
# With more rows than this, inducing points gain little: their number is what limits them.
_TRIAL_ROWS_PER_INDUCING_POINT = 20

METHOD_NAMES = {ExactPosterior: "exact", VecchiaPosterior: "vecchia", InducingPosterior: "inducing"}


@dataclass(frozen=True)
class Methods:
    """Fits by any method, with the sizes that the approximations take."""

    sizes: Sizes
    n_inducing: int

    def fit(
        self,
        method: str,
        data: Observations,
        distinct: Observations,
        trend: Trend,
        settings: FitSettings,
    ) -> RegressionPosterior:
        """Return the posterior given `data`, with hyperparameters from its `distinct` rows."""
        if method == "auto":
            method = "exact"
            if len(data) > _MOST_EXACT_ROWS:
                method, settings = self._choose(distinct, trend, settings)
        if method == "vecchia":
            return fit_vecchia(data, trend, settings, self.sizes, distinct=distinct)
        if method == "inducing":
            return fit_inducing(data, trend, settings, self.n_inducing, distinct=distinct)
        return _fit_exact(data, trend, settings, distinct=distinct)

    def _choose(
        self, data: Observations, trend: Trend, settings: FitSettings
    ) -> tuple[str, FitSettings]:
        """Return the approximation that predicts held-out rows better, and a start for it."""
        if len(data) <= self.n_inducing:  # nearly all rows were copies, so this loses nothing
            return "inducing", settings
        rows = np.random.default_rng(settings.seed).permutation(len(data))
        n_held_out = min(_HELD_OUT_ROWS, -(-len(data) // 10))
        held_out, many = data[rows[:n_held_out]], data[rows[n_held_out:]]
        fewer = data[rows[n_held_out:][: _TRIAL_ROWS_PER_INDUCING_POINT * self.n_inducing]]
        trials = (
            lambda: fit_vecchia(many, trend.within(many), settings, self.sizes, roughly=True),
            lambda: fit_inducing(
                fewer, trend.within(fewer), settings, self.n_inducing, roughly=True
            ),
        )
        densities = {}
        for trial in trials:
            with suppress(np.linalg.LinAlgError, MemoryError):  # The other may yet succeed.
                posterior: RegressionPosterior = trial()
                densities[posterior] = _log_density(posterior, held_out, settings.threads)
        if not densities:  # A trial's error would name a row of its own sample.
            return "vecchia", settings
        best = max(densities, key=densities.__getitem__)
        start = replace(settings, previous=best.hyperparameters.theta, n_restarts=0)
        return METHOD_NAMES[type(best)], start


def _fit_exact(
    data: Observations, trend: Trend, settings: FitSettings, *, distinct: Observations
) -> ExactPosterior:
    hyperparameters = settings.initial
    working = working_bytes(data, trend, hyperparameters.kernel, settings.threads)
    copies = 2 if settings.searches else 1  # the second for the derivatives
    require_exact_memory(len(data), with_inverse=settings.searches, beside=copies * working)
    if settings.searches:
        hyperparameters = LikelihoodSearch(distinct, trend, settings).run()
    return ExactPosterior.given(
        data, trend, hyperparameters, settings.threads, verbose=settings.verbose
    )


def _log_density(posterior: RegressionPosterior, held_out: Observations, threads: int) -> float:
    """Return the mean log predictive density of the rows, but for a constant."""
    means, variances = queries.means_and_variances(posterior, held_out.X, threads, verbose=False)
    variances += held_out.row_noise + (posterior.hyperparameters.noise + posterior.jitter)
    variances = np.maximum(variances, np.finfo(np.float64).tiny)[:, np.newaxis]
    with np.errstate(over="ignore"):
        return -float(np.mean((held_out.Y - means) ** 2 / variances + np.log(variances))) / 2

"""The three methods of inference for a regression, and the rule by which "auto" chooses one."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._exact.search import fit_exact
from gramian.gp._inducing.conjugate_search import fit_inducing
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Settings
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import Sizes, fit_vecchia

_MOST_EXACT_ROWS = 10_000
_HELD_OUT_ROWS = 2000
# With more rows than this, inducing points gain little: their number is what limits them.
_TRIAL_ROWS_PER_INDUCING_POINT = 20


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
        settings: Settings[Gaussian],
    ) -> ConjugatePosterior:
        """Return the posterior given `data`, with hyperparameters from its `distinct` rows."""
        if method == "auto":
            method = "exact"
            if len(data) > _MOST_EXACT_ROWS:
                method, settings = self._choose(distinct, trend, settings)
        if method == "vecchia":
            return fit_vecchia(data, distinct, trend, settings, self.sizes)
        if method == "inducing":
            return fit_inducing(data, distinct, trend, settings, self.n_inducing)
        return fit_exact(data, distinct, trend, settings)

    def _choose(
        self, data: Observations, trend: Trend, settings: Settings[Gaussian]
    ) -> tuple[str, Settings[Gaussian]]:
        """Return the approximation that predicts held-out rows better, and a start for it."""
        if len(data) <= self.n_inducing:  # nearly all rows were copies, so this loses nothing
            return "inducing", settings
        rows = np.random.default_rng(settings.seed).permutation(len(data))
        n_held_out = min(_HELD_OUT_ROWS, -(-len(data) // 10))
        held_out, many = data[rows[:n_held_out]], data[rows[n_held_out:]]
        fewer = data[rows[n_held_out:][: _TRIAL_ROWS_PER_INDUCING_POINT * self.n_inducing]]
        trial, densities = replace(settings, is_trial=True), {}
        for method, subset in (("vecchia", many), ("inducing", fewer)):
            with suppress(np.linalg.LinAlgError, MemoryError):  # The other may yet succeed.
                posterior = self.fit(method, subset, subset, trend.within(subset), trial)
                densities[posterior] = _log_density(posterior, held_out, settings.threads)
        if not densities:  # A trial's error would name a row of its own sample.
            return "vecchia", settings
        best = max(densities, key=densities.__getitem__)
        return best.method, settings.continuing(best.hyperparameters.theta)


def _log_density(posterior: ConjugatePosterior, held_out: Observations, threads: int) -> float:
    """Return the mean log predictive density of the rows, but for a constant."""
    means, variances = queries.means_and_variances(posterior, held_out.X, threads, verbose=False)
    variances += posterior.noise_on(held_out)
    variances = np.maximum(variances, np.finfo(np.float64).tiny)[:, np.newaxis]
    with np.errstate(over="ignore"):
        return -float(np.mean((held_out.Y - means) ** 2 / variances + np.log(variances))) / 2

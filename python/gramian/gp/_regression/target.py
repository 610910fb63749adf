"""One target whose likelihood is not Gaussian: its fit, its updates and its state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._gaps import Gaps
from gramian.gp._likelihoods import Propagated
from gramian.gp._likelihoods.mixtures import Heteroscedastic
from gramian.gp._propagation import Propagation
from gramian.gp._propagation.factors import Cavities, Factors
from gramian.gp._propagation.learning import Learner, learn
from gramian.gp._propagation.noise import UnevenLearner, settled_with_noise
from gramian.gp._propagation.state import describe_function, restore_function
from gramian.gp._regression.readings import Readings
from gramian.gp._targets.fitting import Fitter
from gramian.gp._targets.state import POSTERIORS
from gramian.gp._trend import Trend


@dataclass(frozen=True, eq=False)
class Target:
    """The `likelihood` of the training rows, and the `posterior` of f given their sites.

    If the noise depends on the input, its logarithm has the posterior `log_noise`.
    """

    likelihood: Propagated
    posterior: ConjugatePosterior
    log_evidence: float
    log_noise: ConjugatePosterior | None = None

    @classmethod
    def fit(
        cls, kind: type[Any], rows: Readings, trend: Trend, fitter: Fitter, earlier: Self | None
    ) -> Self:
        """Learn what the `fitter` asks for, from any `earlier` fit on, and settle the sites."""
        [request] = fitter.requests
        factors = _factors(kind.starting(rows.Y[:, 0], request.noise, request.white), rows)
        signal = Learner(rows.X, [factors], trend, fitter, [earlier.posterior] if earlier else ())
        learning = UnevenLearner(signal, fitter) if kind is Heteroscedastic else signal
        learn(learning, len(rows), verbose=fitter.verbose)
        return cls._of(learning.settled())

    @classmethod
    def from_state(cls, kind: type[Propagated], state: Record, method: str, X: Floats) -> Self:
        """Return the target whose `get_state` gave these fields."""
        likelihood, log_noise = kind.from_state(state.record("likelihood"), len(X)), None
        if kind is Heteroscedastic:
            fields = state.record("log_noise")
            log_noise = restore_function(fields, fields.text("method", POSTERIORS), X)
        evidence = state.number("log_evidence", finite=False)
        return cls(likelihood, restore_function(state, method, X), evidence, log_noise)

    def get_state(self) -> Fields:
        """Return the fields that are stored."""
        own = {"likelihood": self.likelihood.get_state(), "log_evidence": self.log_evidence}
        if noise := self.log_noise:
            own["log_noise"] = describe_function(noise) | {"method": noise.method}
        return describe_function(self.posterior) | own

    def propagation(self, rows: Readings, threads: int) -> Propagation:
        """Return the fit to the training `rows`, from which it can go on."""
        return Propagation(rows.X, _factors(self.likelihood, rows), self.posterior, threads)

    def likelihood_at(self, gaps: Gaps, threads: int) -> Propagated:
        """Return that of these queries."""
        if (log_noise := self.log_noise) is None:
            return self.likelihood

        def both(X: Floats) -> tuple[Floats, Floats]:
            mean, variance, _ = Cavities.predicted(log_noise, X, threads)
            return mean, np.sqrt(variance)

        mean, deviation = gaps.mean_and_deviation(both)
        return Heteroscedastic(mean, deviation**2)

    def with_rows(self, rows: Readings, more: Readings, threads: int) -> Self:
        """Add `more` readings to the training `rows`, and settle the sites again."""
        likelihood = self.likelihood
        if self.log_noise:  # Its values at the old rows serve only until the noise has settled.
            likelihood = self.likelihood_at(
                Gaps(np.vstack([rows.X, more.X]), None, rows.X), threads
            )
        factors = _factors(likelihood, rows.followed_by(more))
        signal = self.propagation(rows, threads).with_rows(more.X, factors)
        if self.log_noise:
            return self._of(settled_with_noise(signal, self.log_noise))
        return self._of([signal.settled()])

    @classmethod
    def _of(cls, functions: list[Propagation]) -> Self:
        signal, *noise = functions
        likelihood: Any = signal.factors.likelihood
        return cls(likelihood, signal.posterior, signal.log_evidence, *(n.posterior for n in noise))


def _factors(likelihood: Propagated, rows: Readings) -> Factors:
    return Factors(likelihood, rows.Y[:, 0], *rows.known)

"""A classifier's latent functions under Vecchia's approximation, by expectation propagation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gramian._operators.expansion import Expansion
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._latent import LatentPosterior, LogEvidence, Mixture, Shared
from gramian.gp._likelihoods import Link
from gramian.gp._propagation import Propagation
from gramian.gp._propagation.factors import Factors
from gramian.gp._propagation.learning import Learner, learn
from gramian.gp._propagation.state import describe_function, restore_function
from gramian.gp._search import Hyperparameters
from gramian.gp._targets import Group, Targets
from gramian.gp._targets.fitting import Fitter
from gramian.gp._trend import Trend

_QUERIES_PER_CHUNK = 20_000


@dataclass(eq=False)
class VecchiaLatentPosterior(LatentPosterior):
    """Each of the `functions` is a regression on its sites."""

    method = "vecchia"

    functions: list[ConjugatePosterior]

    @classmethod
    def fit(
        cls, X: Floats, Y: NDArray[Any], link: Link, fitter: Fitter, earlier: Self | None
    ) -> Self:
        """Learn what the `fitter` asks for, from any `earlier` fit on, and settle the sites."""
        factors = [Factors.plain(link, y.astype(np.float64)) for y in Y]
        guides = earlier.functions if earlier and len(earlier.Y) == len(Y) else ()
        commonest = int(Y.sum(axis=1).argmax())  # which shows the kernel's form best
        learner = Learner(X, factors, Trend.of("zero", None, X), fitter, guides, lead=commonest)
        learn(learner, len(X), verbose=fitter.verbose)
        found = learner.settled()
        learned = Hyperparameters(found[0].hyperparameters.kernel, link)
        evidence = float(np.mean([each.log_evidence for each in found]))
        return cls(X, Y, learned, "ep", evidence, [each.posterior for each in found])

    @classmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        X, Y = shared[:2]
        records = state.records("functions", len(Y))
        return cls(*shared, [restore_function(each, cls.method, X) for each in records])

    def get_state(self) -> Fields:
        return {"functions": [describe_function(each) for each in self.functions]}

    def log_evidence(
        self, at: Hyperparameters[Link], threads: int, *, with_gradient: bool
    ) -> LogEvidence:
        def term(y: NDArray[Any], posterior: ConjugatePosterior) -> LogEvidence:
            factors = Factors.plain(at.likelihood, y.astype(np.float64))
            function = Propagation(self.X, factors, posterior, threads)
            value, gradient, _ = function.evaluate(at, with_gradient=with_gradient)
            return LogEvidence(value, gradient, converged=True)

        return LogEvidence.mean(map(term, self.Y, self.functions))

    def means(self, X: NDArray[Any], threads: int) -> Floats:
        return self._targets.means(X, threads, verbose=False)

    def expansions(self, threads: int) -> list[Expansion]:
        return self._targets.nearest_expansions(threads)

    def marginals(
        self, X: NDArray[Any], threads: int, *, verbose: bool
    ) -> Iterator[Iterable[Mixture]]:
        for chunk in np.array_split(X, -(-len(X) // _QUERIES_PER_CHUNK)):
            yield [
                Mixture(*queries.means_and_variances(each, chunk, threads, verbose=verbose))
                for each in self.functions
            ]

    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        return self._targets.covariances(X, threads)

    @property
    def _targets(self) -> Targets:
        return Targets([Group.unscaled([i], each) for i, each in enumerate(self.functions)])

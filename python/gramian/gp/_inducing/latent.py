"""The latent functions' variational posterior on inducing points, and its bound."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gramian._operators.expansion import Expansion
from gramian._optimise import Evaluation
from gramian._runtime import _core
from gramian._runtime.progress import stage_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.caches import cache
from gramian._state.records import Fields, Record
from gramian.gp._exact import evidence as exact
from gramian.gp._inducing.basis import Basis, Stream, candidates, product, require_inducing_memory
from gramian.gp._inducing.search import maximise_bound, subsets
from gramian.gp._inducing.thinning import thinned
from gramian.gp._inducing.variational import Bound, WeightPosterior
from gramian.gp._inducing.weights import factorise_precision, whiten
from gramian.gp._latent import (
    ExpandedLatentPosterior,
    LogEvidence,
    Mixture,
    Shared,
    warn_of_unsettled_sites,
)
from gramian.gp._likelihoods import Link, LogConcave
from gramian.gp._likelihoods.sites import Sites
from gramian.gp._observations.subsets import stratified_order
from gramian.gp._search import Hyperparameters, Settings

# A step that moves the bound by less than this, per row, ends the iteration on many rows.
_SEARCH_SLACK, _FINAL_SLACK = 5e-5, 2e-5
_THINNED_SLACK = 2e-4  # which is about the noise that thinning adds
_ROWS_SETTLED_FULLY, _ROWS_WORTH_THINNING = 4000, 8000
_THRIFT = 4  # An evaluation takes several times the passes of a regression's.
_NUMBERS_PER_ROW = 100  # mostly the stepper's history


class Evidence:
    """The mean bound of the rows of `Y`, on any subset of the points `X`.

    An evaluation starts from the sites of the last, or on another subset from the predictions of
    its `posteriors`, of which there is one for each function.
    """

    _sample: tuple[Indices, Floats]  # the rows that stand for the subset, and their weights

    def __init__(self, X: Floats, Y: NDArray[Any], guides: Sequence[WeightPosterior] = ()) -> None:
        self._X, self._Y = X, Y
        self.posteriors = dict(enumerate(guides))
        self._rows: Indices | None = None
        self._sites: dict[int, Sites] = {}
        self._most_rows_seen = len(X) if guides else 0

    def objective(self, rows: Indices, basis: Basis, likelihood: Link) -> Evaluation:
        """Evaluate a trial point. Whether or not the sites have settled, it is a lower bound."""
        found = self._on(rows, basis, likelihood, _SEARCH_SLACK, with_gradient=True)
        return Evaluation(found.value, found.gradient)

    def evaluate(
        self,
        basis: Basis,
        likelihood: Link,
        seed: int,
        *,
        with_gradient: bool = False,
        verbose: bool = False,
    ) -> LogEvidence:
        """Return the bound on all the rows."""
        # The first steps gain as much on a subset as on all the rows.
        for rows in subsets(len(self._X), seed):
            if self._most_rows_seen < len(rows) <= len(self._X) / 4:
                self._on(rows, basis, likelihood, _SEARCH_SLACK, verbose=verbose)
        slack = _FINAL_SLACK if len(self._X) > _ROWS_SETTLED_FULLY else 0.0
        return self._on(np.arange(len(self._X)), basis, likelihood, slack, with_gradient, verbose)

    def _on(
        self,
        rows: Indices,
        basis: Basis,
        likelihood: Link,
        slack: float,
        with_gradient: bool = False,
        verbose: bool = False,
    ) -> LogEvidence:
        if rows is not self._rows:
            self._rows, self._sites, self._sample = rows, {}, self._thinned(rows, likelihood)
        kept, weights = self._sample
        slack = max(slack, _THINNED_SLACK) if weights.max() > 1 else slack
        stream, terms = Stream(basis, self._X[kept], reread=True, verbose=verbose), []
        for index, y in enumerate(self._Y):
            bound = Bound(likelihood, y[kept].astype(np.float64), weights)
            start = self._sites.get(index) or bound.first_sites(
                stream.X, self.posteriors.get(index)
            )
            found = bound.maximise(stream, start, slack * len(rows))
            self.posteriors[index], self._sites[index] = found.posterior, found.sites
            gradient = found.gradient(stream) if with_gradient else np.empty(0)
            terms.append(LogEvidence(found.bound, gradient, found.converged))
        self._most_rows_seen = max(self._most_rows_seen, len(rows))
        return LogEvidence.mean(terms)

    def _thinned(self, rows: Indices, likelihood: Link) -> tuple[Indices, Floats]:
        if len(rows) < _ROWS_WORTH_THINNING or not self.posteriors:
            return rows, np.ones(len(rows))
        guides = list(self.posteriors.values())
        kept, weights = thinned(self._X[rows], self._Y[:, rows], likelihood, guides)
        return rows[kept], weights


@dataclass(eq=False)
class InducingLatentPosterior(ExpandedLatentPosterior):
    """The `moments` and the `feature_means` of each function's q, which have a first axis for them.

    The training rows serve only to evaluate the bound again.
    """

    method = "inducing"

    moments: Floats
    feature_means: Floats
    _posteriors: Sequence[WeightPosterior] = cache(())

    @classmethod
    def fit(cls, X: Floats, Y: NDArray[Any], settings: Settings[Link]) -> Self:
        """Learn the hyperparameters if asked to, choose the points, and find each q."""
        learned, n_inducing = settings.initial, settings.n_inducing
        seed, threads = settings.seed, settings.threads
        _require_feasible(Y, learned.likelihood, n_inducing, with_gradient=settings.searches)
        evidence, order = Evidence(X, Y), stratified_order(Y, seed)
        if settings.searches and len(X) <= n_inducing:  # where the bound is the exact method's
            exact.require_room(X, len(Y), learned, threads, with_gradient=True)
            learned = exact.Evidence(X, Y, "variational", threads).learn(settings)
        elif settings.searches:
            learned = maximise_bound(evidence.objective, X, settings, _THRIFT, order)

        pool = candidates(X, n_inducing, seed, order)
        with stage_bar("Inducing points", verbose=settings.verbose):
            basis = Basis.chosen(learned.kernel, pool, n_inducing, seed, threads)
        found = evidence.evaluate(basis, learned.likelihood, seed, verbose=settings.verbose)
        if not found.converged:
            warn_of_unsettled_sites(learned.likelihood)
        moments = np.array([each.moments for each in evidence.posteriors.values()])
        means = np.array([each.mean for each in evidence.posteriors.values()])
        expansion = Expansion(learned.kernel, basis.points, basis.kernel_weights(means.T).T.copy())
        return cls(X, Y, learned, "variational", found.value, expansion, moments, means)

    @classmethod
    def from_state(cls, state: Record, shared: Shared) -> Self:
        X, Y, learned = shared[:3]
        points = state.rows("inducing_points", X.shape[1])
        shape = (len(Y), len(points))
        posterior = cls(
            *shared,
            Expansion(learned.kernel, points, state.floats("alpha", shape)),
            state.floats("moments", (*shape, len(points))),
            state.floats("feature_means", shape),
        )
        if not state.is_trusted:
            posterior._posteriors_on(thread_count())  # which are small, and test the moments
        return posterior

    def get_state(self) -> Fields:
        return {
            "inducing_points": self.expansion.centres,
            "moments": self.moments,
            "feature_means": self.feature_means,
            "alpha": self.expansion.weights,
        }

    def log_evidence(
        self, at: Hyperparameters[Link], threads: int, *, with_gradient: bool
    ) -> LogEvidence:
        points = self.expansion.centres
        _require_feasible(self.Y, at.likelihood, len(points), with_gradient=with_gradient)
        evidence = Evidence(self.X, self.Y, self._posteriors_on(threads))
        basis = Basis(at.kernel, points, threads)
        return evidence.evaluate(basis, at.likelihood, 0, with_gradient=with_gradient)

    def marginals(
        self, X: NDArray[Any], threads: int, *, verbose: bool
    ) -> Iterator[Iterable[Mixture]]:
        posteriors = self._posteriors_on(threads)
        for _, features, remainder in Stream(posteriors[0].basis, X, verbose=verbose):
            gaussians = [posterior.marginals(features, remainder) for posterior in posteriors]
            yield [Mixture(mean[:, np.newaxis], variance) for mean, variance in gaussians]

    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        covariances = self._empty_covariances(len(X), 3 * len(self.expansion.centres))
        posteriors = self._posteriors_on(threads)
        features, remainder = posteriors[0].basis.expand(X)
        shared = _core.matrix(self.hyperparameters.kernel._bind(X, threads)(None), threads=threads)
        shared -= product(features, features.T, threads)
        np.fill_diagonal(shared, remainder)
        for index, posterior in enumerate(posteriors):
            spread = _core.stored_gram(whiten(posterior.factor, features, threads).T)
            covariances[..., index] = shared + _core.cross_product(spread, threads=threads)
        return covariances

    def _posteriors_on(self, threads: int) -> Sequence[WeightPosterior]:
        posteriors = self._posteriors
        if not posteriors or posteriors[0].basis.threads != threads:
            basis = Basis(self.hyperparameters.kernel, self.expansion.centres, threads)
            posteriors = self._posteriors = [
                WeightPosterior(basis, each, factorise_precision(each, len(basis), threads), mean)
                for each, mean in zip(self.moments, self.feature_means, strict=True)
            ]
        return posteriors


def _require_feasible(
    Y: NDArray[Any], likelihood: Link, n_inducing: int, *, with_gradient: bool
) -> None:
    """Refuse a gradient that can't be streamed, and an evaluation that has no room."""
    if with_gradient and not isinstance(likelihood, LogConcave):
        raise ValueError(
            "With link='threshold', method='inducing' can't learn or differentiate by the kernel: "
            "rows on the wrong side have clipped sites, whose gradient needs n x n matrices. Learn "
            "it with method='exact' on a subset and pass that kernel_ with optimize=False, or use "
            "link='probit'."
        )
    n_functions, n_rows = Y.shape
    per_row = _NUMBERS_PER_ROW + 3 * n_functions
    require_inducing_memory(n_rows, n_inducing, per_row=per_row, n_squares=3 * n_functions)

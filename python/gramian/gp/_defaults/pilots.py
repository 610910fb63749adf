"""Pilot fits: quick versions of the evidence, by which starts and kernels are compared."""

from __future__ import annotations

import abc
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from gramian._optimise import Evaluation, Maximiser, Options, Summary, maximise
from gramian._optimise.lbfgsb import lbfgsb
from gramian._optimise.scoring import Scoring
from gramian._runtime.types import Floats, Indices
from gramian.gp._defaults.candidates import Candidate, total
from gramian.gp._defaults.terms import Terms
from gramian.gp._exact import evidence as latent
from gramian.gp._exact.conjugate import ExactPosterior, require_room
from gramian.gp._likelihoods import Likelihood, LogConcave
from gramian.gp._likelihoods.links import make_link
from gramian.gp._observations import Observations
from gramian.gp._observations.subsets import stratified_order
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._trend import Trend
from gramian.gp._vecchia import evidence as vecchia
from gramian.gp._vecchia.neighbours import Neighbours
from gramian.kernels import Kernel
from gramian.kernels._ranges import spreads_of
from gramian.kernels._theta import prepare_kernel

_SAMPLE_ROWS, _MOST_FUNCTIONS = 400, 3
_FEW_COLUMNS, _MANY_ROWS = 3, 10_000
_NEIGHBOURS, _TERMS_PER_DOUBLING = 30, 500
_TOLERANCE = 0.05  # in log likelihood
_NOISE_SHARES = (1.0, 0.2, 0.01)  # of the targets' variance

# It is told whether to differentiate.
Evaluator: TypeAlias = Callable[[Hyperparameters[Any], bool], Evaluation]


class Fit(NamedTuple):
    """A sum of candidates at its optimum, and its log posterior less its price."""

    terms: tuple[Candidate, ...]
    likelihood: Any
    score: float

    @property
    def kernel(self) -> Kernel:
        return total(self.terms).kernel


def best_of(*fits: Fit) -> Fit:
    """Return the one with the highest score, or the first of equals."""
    return max(fits, key=lambda fit: fit.score)


@dataclass(eq=False)
class Pilot(abc.ABC):
    """The evidence of targets `Y` at `X`, or of some of them, for a signal of this `variance`."""

    is_local: ClassVar[bool] = False  # whether a row is related only to its neighbours
    has_measurements: ClassVar[bool] = True  # or else `Y` holds labels

    X: Floats
    Y: Floats
    variance: float
    settings: Settings[Any]

    @property
    def likelihood(self) -> Likelihood:
        """The one with which pilot fits start."""
        likelihood: Likelihood = self.settings.initial.likelihood
        return likelihood

    @property
    def seen(self) -> Floats:
        """The points whose targets count."""
        return self.X[self._sample]

    @functools.cached_property
    def terms(self) -> Terms:
        return Terms(spreads_of(self.X), self.columns, self.variance)

    @functools.cached_property
    def columns(self) -> list[int]:
        """The positions of those that vary, or else of the first. No others sway a choice."""
        return np.flatnonzero(np.ptp(self.X, axis=0)).tolist() or [0]

    def prepared(self, kernel: Kernel) -> Kernel:
        """Return `kernel` with the limits that the data set."""
        return prepare_kernel(kernel, self.X, variance=self.variance, optimize=True)

    def value(self, kernel: Kernel, likelihoods: Sequence[Likelihood]) -> tuple[float, Likelihood]:
        """Return the highest evidence of `kernel` as it stands, and under which likelihood."""
        evaluate, values = self._evaluator(kernel), []
        for likelihood in likelihoods:
            try:
                values.append(evaluate(Hyperparameters(kernel, likelihood), False).value)
            except np.linalg.LinAlgError:
                values.append(-math.inf)
        return max(values), likelihoods[int(np.argmax(values))]

    def noise_levels(self) -> list[Likelihood]:
        """Return likelihoods that blame noise for all of the targets, for some, and for little."""
        if not self.likelihood.theta.size:
            return [self.likelihood]
        return [self.with_noise(share * self.variance) for share in _NOISE_SHARES]

    def with_noise(self, variance: float) -> Likelihood:
        """Return the likelihood with any free noise at `variance` within its bounds."""
        start = self.likelihood
        return start.at(np.log(np.clip(variance, *np.exp(start.bounds.T))))

    def fit(self, terms: Sequence[Candidate], likelihood: Likelihood) -> Fit:
        """Ascend from the sum of the terms. One that can't be evaluated scores minus infinity."""
        whole = total(terms)
        initial = Hyperparameters(self.prepared(whole.kernel), likelihood)
        options = Options(
            initial.bounds,
            prior=whole.prior,
            title="Trying a kernel",
            verbose=self.settings.verbose,
        )
        best = Summary.start(initial.theta, options.box, initial.safe_steps(self.X))
        try:
            best = self._ascend(initial, best, options)
        except np.linalg.LinAlgError:
            return Fit(tuple(terms), likelihood, -math.inf)
        *thetas, rest = np.split(best.theta, np.cumsum([len(each.prior.centre) for each in terms]))
        moved = tuple(term.at(theta) for term, theta in zip(terms, thetas, strict=True))
        # As in Schwarz's criterion, a parameter costs more where the rows determine it better.
        price = whole.price * max(math.log(len(self.seen), _SAMPLE_ROWS), 1)
        return Fit(moved, likelihood.at(rest), best.value - price)

    @functools.cached_property
    def _sample(self) -> Indices:
        return np.sort(np.random.default_rng(0).permutation(len(self.X))[:_SAMPLE_ROWS])

    @property
    def _maximiser(self) -> Maximiser:
        return functools.partial(lbfgsb, tolerance=_TOLERANCE)

    def _ascend(self, initial: Hyperparameters[Any], start: Summary, options: Options) -> Summary:
        evaluate = self._evaluator(initial.at(start.theta).kernel)
        return maximise(lambda at: evaluate(initial.at(at), True), self._maximiser, start, options)

    @abc.abstractmethod
    def _evaluator(self, kernel: Kernel) -> Evaluator:
        """Return the evidence, for hyperparameters near those of `kernel`."""


@dataclass(eq=False)
class ExactPilot(Pilot):
    """The exact likelihood of a sample of the rows."""

    data: Observations
    trend: Trend

    def _evaluator(self, kernel: Kernel) -> Evaluator:
        del kernel
        sample, threads = self.data[self._sample], self.settings.threads
        trend = self.trend.within(sample.X)

        def evaluate(at: Hyperparameters[Any], differentiate: bool) -> Evaluation:
            posterior = ExactPosterior.given(sample, trend, at, threads)
            gradient = posterior.log_likelihood_gradient(threads) if differentiate else np.empty(0)
            return Evaluation(posterior.log_likelihood, gradient)

        return evaluate


@dataclass(eq=False)
class VecchiaPilot(Pilot):
    """Some of Vecchia's terms, with as many at each range, down to those between near rows."""

    is_local = True

    data: Observations
    trend: Trend

    @functools.cached_property
    def _evidence(self) -> vecchia.Evidence:
        order = np.random.default_rng(0).permutation(len(self.X))
        return vecchia.Evidence(self.data, self.trend, order)

    @property
    def seen(self) -> Floats:
        return self.X

    @property
    def _maximiser(self) -> Maximiser:
        return Scoring(_TOLERANCE)

    def _ascend(self, initial: Hyperparameters[Any], start: Summary, options: Options) -> Summary:
        first = super()._ascend(initial, start, options)
        second = super()._ascend(initial, first, options)  # with the neighbours of the new metric
        return max(first, second, key=lambda summary: summary.value)

    def _evaluator(self, kernel: Kernel) -> Evaluator:
        evidence, threads = self._evidence, self.settings.threads
        neighbours = Neighbours(kernel, evidence.X, threads)
        terms = neighbours.terms(_NEIGHBOURS, threads, _TERMS_PER_DOUBLING)
        # Weights would magnify the chance differences between kernels too.
        terms = terms._replace(weights=np.ones_like(terms.weights))
        return lambda at, differentiate: (
            evidence.evaluate(at, terms, threads, differentiate=differentiate).evaluation
        )


@dataclass(eq=False)
class LaplacePilot(Pilot):
    """Laplace's evidence of a sample of the labels, which are ±1 in a column for each function."""

    has_measurements = False

    @property
    def likelihood(self) -> Likelihood:
        link: Likelihood = self.settings.initial.likelihood
        return link if isinstance(link, LogConcave) else make_link("probit", 0.0)

    @functools.cached_property
    def _sample(self) -> Indices:
        return np.sort(stratified_order(self.Y.T, 0)[:_SAMPLE_ROWS])

    def prepared(self, kernel: Kernel) -> Kernel:
        is_smooth = isinstance(self.settings.initial.likelihood, LogConcave)
        return prepare_kernel(
            kernel, self.X, variance=self.variance, optimize=True, learn_amplitude=is_smooth
        )

    def _evaluator(self, kernel: Kernel) -> Evaluator:
        del kernel
        Y = self.Y[self._sample].T
        # Of many classes, the rarest, the commonest and one between them speak for all.
        ranks = np.linspace(0, len(Y) - 1, min(len(Y), _MOST_FUNCTIONS)).astype(np.intp)
        Y = Y[np.argsort(Y.sum(axis=1), kind="stable")[ranks]]
        evidence = latent.Evidence(self.seen, Y, "laplace", self.settings.threads)
        return lambda at, differentiate: Evaluation(
            *evidence.evaluate(at, with_gradient=differentiate)[:2]
        )


def regression_pilot(
    data: Observations, trend: Trend, method: str, settings: Settings[Any]
) -> Pilot:
    """Return the pilot that sees what `method` will be able to fit.

    A sample hides short scales, which inducing points can't follow either. Neighbours show them,
    but in many dimensions they are a poor guide to anything but Vecchia's own likelihood.
    """
    if method == "exact":  # A fit that has no room is refused before any time is spent on it.
        require_room(data, trend, settings.initial.kernel, settings.threads, with_gradient=True)
    n_rows, n_columns = len(data), np.count_nonzero(np.ptp(data.X, axis=0))
    suits_neighbours = n_columns <= _FEW_COLUMNS or method == "vecchia" or n_rows > _MANY_ROWS
    is_local = n_rows > _SAMPLE_ROWS and method != "inducing" and suits_neighbours
    kind = VecchiaPilot if is_local else ExactPilot
    return kind(data.X, data.Y, trend.unexplained_variance(data), settings, data, trend)

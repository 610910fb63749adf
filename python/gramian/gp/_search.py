"""The hyperparameters, and the search for them in stages, on ever larger subsets of the data."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import warn
from gramian._optimise import Maximiser, Objective, Options, Prior, Stop, Summary, maximise
from gramian._runtime.types import Floats
from gramian.gp._likelihoods import Likelihood
from gramian.kernels import Kernel
from gramian.kernels._theta import get_theta, theta_bounds, theta_steps, with_theta

AnyLikelihood = TypeVar("AnyLikelihood", bound=Likelihood)


@dataclass(frozen=True)
class Hyperparameters(Generic[AnyLikelihood]):
    """θ holds the logarithms of the kernel's free parameters, and then of the likelihood's."""

    kernel: Kernel
    likelihood: AnyLikelihood

    @property
    def theta(self) -> Floats:
        return np.append(get_theta(self.kernel), self.likelihood.theta)

    @property
    def bounds(self) -> Floats:
        """Of θ, as rows of (low, high)."""
        return np.vstack([theta_bounds(self.kernel), self.likelihood.bounds])

    def safe_steps(self, X: Floats) -> Floats:
        """Return how far each entry of θ can move without leaving a peak of the likelihood."""
        return np.append(theta_steps(self.kernel, X), np.ones_like(self.likelihood.theta))

    def at(self, theta: Floats) -> Self:
        """Return these hyperparameters with the free ones taken from `theta`."""
        of_kernel, of_likelihood = np.split(theta, [len(theta) - len(self.likelihood.theta)])
        return type(self)(with_theta(self.kernel, of_kernel), self.likelihood.at(of_likelihood))


@dataclass(frozen=True)
class Settings(Generic[AnyLikelihood]):
    """What every method is told about a fit.

    The search starts from `previous`, an earlier fit's θ, or else from `initial`. `seed` decides
    orderings and subsets, and `random_state` the restarts. A trial needs only a rough result.
    The `prior` holds in every stage, and `steps` are the safe first steps in θ.
    """

    initial: Hyperparameters[AnyLikelihood]
    searches: bool
    previous: Floats | None
    n_restarts: int
    random_state: Any
    seed: int
    threads: int
    verbose: bool
    n_inducing: int
    n_neighbors: int = 0  # of a term of Vecchia's likelihood
    n_prediction_neighbors: int = 0
    is_trial: bool = False
    are_mostly_copies: bool = False  # the rows, whose exact repeats the search doesn't see
    earlier: tuple[Kernel, int] | None = None  # the kernel and row count of a warm start
    prior: Prior | None = None
    steps: Floats | float = 1.0

    def continuing(self, theta: Floats) -> Self:
        """Return the settings of a search that goes on from `theta` alone."""
        return replace(self, previous=theta, n_restarts=0)


class Stage(NamedTuple):
    """An objective on some `subset` of the data, which a progress bar names, and its maximiser.

    Left to itself, a small subset switches weak features off, by length scales so long that the
    gradient vanishes and more rows can't bring them back. So it `has_prior`: the kernel's θ is unit
    normal about its start. A `shortcut` is a quicker way to the same maximum, which may fail. An
    evaluation has `growth` times the cost of one in the stage before.
    """

    subset: str
    objective: Objective
    maximiser: Maximiser
    has_prior: bool = False
    shortcut: tuple[Objective, Maximiser] | None = None
    growth: float = 1.0


def search(
    stages: Sequence[Stage], settings: Settings[Any], *, warm_ups: Sequence[Stage] = ()
) -> Floats:
    """Return the best θ. Restarts compete in the first stage, and the winner goes on.

    The `warm_ups` come before, and only give a start. One that fails is passed over, since its
    error would name a row of a subset.
    """
    initial = settings.initial
    theta = initial.theta if settings.previous is None else settings.previous
    best = start = Summary.start(theta, initial.bounds, settings.steps)
    for stage in warm_ups:
        try:
            best = _run(stage, best, settings, n_restarts=0)
        except np.linalg.LinAlgError:
            best = start
    for index, stage in enumerate(stages):
        best = _run(stage, best, settings, n_restarts=0 if index else settings.n_restarts)
    if best.stop is Stop.STILL_RISING and not settings.is_trial:
        warn(
            ConvergenceWarning,
            "The search for hyperparameters ended while the likelihood was still rising. Fit again "
            "with warm_start=True, or give the kernel better starting values or fewer free ones.",
        )
    return best.theta


def _run(stage: Stage, start: Summary, settings: Settings[Any], *, n_restarts: int) -> Summary:
    options = Options(
        settings.initial.bounds,
        random_state=settings.random_state,
        prior=settings.prior,
        n_with_prior=len(get_theta(settings.initial.kernel)) if stage.has_prior else 0,
        title=f"Hyperparameters on {stage.subset}",
        verbose=settings.verbose,
    )
    start = start._replace(seconds=stage.growth * start.seconds)
    if stage.shortcut:
        with suppress(np.linalg.LinAlgError, FloatingPointError):
            start = maximise(*stage.shortcut, start, options)
            if start.stop is Stop.CONVERGED and not n_restarts:
                return start
    options = replace(options, n_restarts=n_restarts)
    return maximise(stage.objective, stage.maximiser, start, options)

"""Maximisation of a log likelihood over a box of log-parameters, θ.

`maximise` adds restarts, a prior, progress and the `deadline` to any `Maximiser`. `lbfgsb` needs
only gradients, so it is the general one. Where an evaluation is dear, two others take fewer:
`scoring` if the information is known, and `bfgs` if cheaper versions of the objective can teach the
curvature.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from gramian._optimise.deadline import is_time_up
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats

_NEARBY = math.log(30)


class Evaluation(NamedTuple):
    """A log likelihood at some θ. Only scoring needs the information."""

    value: float
    gradient: Floats
    information: Floats | float = 0.0


class Prior(NamedTuple):
    """A normal prior on the leading entries of θ."""

    centre: Floats
    precision: Floats

    def added_to(self, evaluation: Evaluation, theta: Floats) -> Evaluation:
        """Return the log posterior at `theta`, but for a constant."""
        value, gradient, information = evaluation
        offset, flat = theta[: len(self.centre)] - self.centre, (0, len(theta) - len(self.centre))
        pull = self.precision @ offset
        return Evaluation(
            value - float(offset @ pull) / 2,
            gradient - np.pad(pull, flat),
            information + np.pad(self.precision, flat),
        )


class Stop(enum.Enum):
    """Why a maximiser stopped."""

    CONVERGED = enum.auto()
    NO_PROGRESS = enum.auto()  # even the shortest step failed
    BUDGET_SPENT = enum.auto()  # as planned, when the gains had become small
    STILL_RISING = enum.auto()  # at the limit of iterations
    OUT_OF_TIME = enum.auto()


class Summary(NamedTuple):
    """Where an ascent has come from its `origin`, and all that a further one needs to go on.

    `steps` are the lengths of a safe first step in each parameter, which must not leave its peak.
    """

    origin: Floats
    theta: Floats
    value: float = -math.inf
    stop: Stop | None = None
    curvature: Floats | None = None
    steps: Floats | float = 1.0
    seconds: float = 0.0  # that the next evaluation is expected to take

    @classmethod
    def start(cls, theta: ArrayLike, box: Floats, steps: Floats | float = 1.0) -> Summary:
        """Return that of an ascent which has yet to begin, at the nearest point in the box."""
        inside = np.clip(np.asarray(theta, dtype=np.float64), *box.T)
        return cls(inside, inside, steps=steps)


@dataclass(frozen=True)
class Options:
    """What holds for any maximiser. The `box` has a row (low, high) for each parameter.

    Beside any `prior`, the first `n_with_prior` parameters have a unit normal one at the origin.
    """

    box: Floats
    n_restarts: int = 0
    random_state: Any = None
    prior: Prior | None = None
    n_with_prior: int = 0
    title: str = ""
    verbose: bool = False


Objective: TypeAlias = Callable[[Floats], Evaluation]
# It ascends within a box. Where the objective raises a LinAlgError it steps back, but at the start.
Maximiser: TypeAlias = Callable[[Objective, Summary, Floats], Summary]


def maximise(
    objective: Objective, maximiser: Maximiser, start: Summary, options: Options
) -> Summary:
    """Return the best of the ascents from `start` and from random points.

    An objective that is not finite counts as a `numpy.linalg.LinAlgError`, which is passed on only
    if every ascent fails.
    """
    if np.array_equal(*options.box.T):
        return start._replace(stop=Stop.CONVERGED)
    summaries, failures = [], []
    with evaluation_bar(options.title, verbose=options.verbose) as count:
        for each in _starts(start, options):
            watched = _Watched(objective, each, options, count)
            try:
                summaries.append(watched.ascend(maximiser, options.box))
            except np.linalg.LinAlgError as error:
                failures.append(error.with_traceback(None))  # whose frames may hold a factor
    if not summaries:
        raise failures[0]
    return max(summaries, key=lambda summary: summary.value)


def require_finite(*parts: ArrayLike) -> None:
    """Raise the error from which an ascent steps back, if part of an evaluation has overflowed."""
    if not all(np.isfinite(part).all() for part in parts):
        raise np.linalg.LinAlgError(
            "The likelihood or its gradient overflows. Rescale the data, or start the kernel's "
            "parameters nearer to the data's scale."
        )


def _starts(first: Summary, options: Options) -> Iterator[Summary]:
    """Yield `first`, then points near it and anywhere in turn: most of a wide box is a plateau."""
    yield first
    random = check_random_state(options.random_state)
    for restart in range(options.n_restarts):
        radius = math.inf if restart % 2 else _NEARBY
        low, high = np.clip([first.theta - radius, first.theta + radius], *options.box.T)
        if is_time_up():
            return
        yield Summary.start(random.uniform(low, high), options.box, first.steps)


class _OutOfTimeError(Exception):
    """Ends an ascent from within its objective."""


class _Watched:
    """The objective with its priors, checked, counted and timed. It remembers its best point."""

    def __init__(
        self, objective: Objective, start: Summary, options: Options, count: Callable[[str], None]
    ) -> None:
        self._objective, self._count, self.seconds = objective, count, start.seconds
        at_origin = Prior(start.origin[: options.n_with_prior], np.eye(options.n_with_prior))
        self._priors = [at_origin, options.prior] if options.prior else [at_origin]
        self._start = start
        self._best: Summary | None = None

    def __call__(self, theta: Floats) -> Evaluation:
        if is_time_up(self.seconds):
            raise _OutOfTimeError
        began = monotonic()
        found = self._objective(theta.copy())
        self.seconds = monotonic() - began
        require_finite(*found)
        self._count(f"log likelihood {found[0]:.6g}")
        for prior in self._priors:
            found = prior.added_to(found, theta)
        if self._best is None or found.value > self._best.value:
            self._best = self._start._replace(theta=theta.copy(), value=found.value)
        return found

    def ascend(self, maximiser: Maximiser, box: Floats) -> Summary:
        """Run the maximiser, for as long as there is time."""
        with suppress(_OutOfTimeError):
            if not is_time_up(self.seconds):  # which spares the maximiser's own preparations
                return maximiser(self, self._start, box)._replace(seconds=self.seconds)
        return (self._best or self._start)._replace(stop=Stop.OUT_OF_TIME, seconds=self.seconds)

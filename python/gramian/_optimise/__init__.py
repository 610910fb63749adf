"""Maximisation of a log likelihood over a box of log-parameters, θ.

`maximise` adds restarts, a prior and progress to any `Maximiser`. `lbfgsb` needs only gradients, so
it is the general one. Where an evaluation is dear, two others take fewer: `scoring` if the
information is known, and `bfgs` if cheaper versions of the objective can teach the curvature.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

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
            watched = _watched(objective, each.origin, options, count)
            try:
                summaries.append(maximiser(watched, each, options.box))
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
        yield Summary.start(random.uniform(low, high), options.box, first.steps)


def _watched(
    objective: Objective, origin: Floats, options: Options, count: Callable[[str], None]
) -> Objective:
    """Return the objective with its priors, checked and counted."""
    at_origin = Prior(origin[: options.n_with_prior], np.eye(options.n_with_prior))

    def evaluate(theta: Floats) -> Evaluation:
        found = objective(theta.copy())
        require_finite(*found)
        count(f"log likelihood {found[0]:.6g}")
        found = at_origin.added_to(found, theta)
        return options.prior.added_to(found, theta) if options.prior else found

    return evaluate

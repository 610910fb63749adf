"""BFGS in a box, for an objective that is replaced by costlier and better versions on the way.

The estimate of the curvature outlives each version, so the costliest need only a few Newton steps.
SciPy's L-BFGS-B would start each from nothing, and scoring needs an information, which a bound
doesn't give cheaply.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gramian._optimise import Objective, Stop, Summary
from gramian._runtime.types import Floats

_LONGEST_STEP = 1.0  # in any log-parameter
_SUFFICIENT_SHARE = 1e-3  # of the gain that the slope promises
_MAX_RETREATS = 5
_MAX_EVALUATIONS = 150
_LARGE_GAIN = 20  # as a multiple of the tolerance


@dataclass(frozen=True)
class Bfgs:
    """Ascends until steps gain less than `tolerance`, or the `budget` of evaluations is spent.

    The budget stretches while the gains are large. The objective is divided by `scale`, so that its
    versions share one curvature. `adapt` is told θ at the start, and again whenever a parameter has
    moved by `radius`. It may change the objective.
    """

    tolerance: float
    budget: int = _MAX_EVALUATIONS
    scale: float = 1.0
    adapt: Callable[[Floats], None] = lambda _theta: None
    radius: float = math.inf

    def __call__(self, objective: Objective, start: Summary, box: Floats) -> Summary:
        """Ascend from `start`, with the curvature that it has learned."""
        ascent, stop = _Ascent(self, objective, start, box), None
        while stop is None:
            self.adapt(ascent.theta)
            stop = ascent.run()
        value = ascent.value * self.scale
        return start._replace(
            theta=ascent.theta, value=value, stop=stop, curvature=ascent.curvature
        )


class _Ascent:
    """The best `theta` so far, the scaled `value` there, and the estimate of the `curvature`."""

    def __init__(self, options: Bfgs, objective: Objective, start: Summary, box: Floats) -> None:
        self._options, self._objective, self._n_used = options, objective, 0
        self._low, self._high = box.T
        self._steps = start.steps * np.ones_like(start.theta)  # the units of the curvature
        self.theta, self.curvature = start.theta, start.curvature

    def run(self) -> Stop | None:
        """Ascend one version of the objective. Return None on leaving the radius."""
        centre, tolerance = self.theta, self._options.tolerance
        budget = min(self._options.budget, _MAX_EVALUATIONS)
        self.value, self._gradient = self._evaluate(centre)
        n_retreats, gains = 0, [np.inf, np.inf]
        while n_retreats <= _MAX_RETREATS and max(gains[-2:]) >= tolerance:
            is_rewarding = gains[-1] > _LARGE_GAIN * tolerance
            if self._n_used >= (_MAX_EVALUATIONS if is_rewarding else budget):
                return Stop.BUDGET_SPENT
            if np.abs(self.theta - centre).max() > self._options.radius:
                return None
            direction = self._direction()
            if self._gradient @ direction < tolerance / 10:
                return Stop.CONVERGED
            before = self.value
            if self._tries(self.theta + direction / 3**n_retreats):
                n_retreats, gains = 0, [*gains, self.value - before]
            else:
                n_retreats += 1
        return Stop.NO_PROGRESS if n_retreats else Stop.CONVERGED

    def _direction(self) -> Floats:
        """Return the Newton step in the parameters that no bound holds back."""
        gradient, direction = self._gradient * self._steps, np.zeros_like(self.theta)
        room = np.where(gradient > 0, self._high - self.theta, self.theta - self._low)
        free = np.flatnonzero((room > 1e-8) & (gradient != 0))
        if not len(free):
            return direction
        if self.curvature is None:
            direction[free] = gradient[free] / np.linalg.norm(gradient[free])
            return direction * self._steps
        # Damping shortens the step along the flat axes, and leaves the others their Newton step.
        values, axes = np.linalg.eigh(self.curvature[np.ix_(free, free)])
        damping = 1e-3 * np.abs(gradient[free]).max()
        while True:
            direction[free] = axes @ (gradient[free] @ axes / (np.abs(values) + damping))
            if np.abs(direction).max() <= _LONGEST_STEP:
                return direction * self._steps
            damping *= 1.5

    def _tries(self, trial: Floats) -> bool:
        """Learn from the trial point, and move there if it is better."""
        trial = np.clip(trial, self._low, self._high)
        try:
            value, gradient = self._evaluate(trial)
        except np.linalg.LinAlgError:
            return False
        step = trial - self.theta
        self._learn(step / self._steps, (self._gradient - gradient) * self._steps)
        if value <= self.value + _SUFFICIENT_SHARE * max(float(self._gradient @ step), 0):
            return False
        self.theta, self.value, self._gradient = trial, value, gradient
        return True

    def _learn(self, step: Floats, change: Floats) -> None:
        """Update the curvature, with Powell's damping (Nocedal and Wright 2006, procedure 18.2)."""
        seen = step @ change
        if self.curvature is None:
            if seen <= 0:
                return
            self.curvature = np.eye(len(step)) * (seen / (step @ step))
        expected_change = self.curvature @ step
        expected = step @ expected_change
        if expected <= 0:
            return
        share = 1.0 if seen >= 0.2 * expected else 0.8 * expected / (expected - seen)
        change = share * change + (1 - share) * expected_change
        gained = np.outer(change, change) / (step @ change)
        lost = np.outer(expected_change, expected_change) / expected
        self.curvature = self.curvature + gained - lost

    def _evaluate(self, theta: Floats) -> tuple[float, Floats]:
        self._n_used += 1
        value, gradient, _ = self._objective(theta)
        return value / self._options.scale, gradient / self._options.scale

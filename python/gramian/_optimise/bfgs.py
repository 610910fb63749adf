"""BFGS in a box, for an objective that is replaced by costlier and better versions on the way.

The estimate of the curvature outlives each version, so the costliest need only a few Newton steps.
SciPy's L-BFGS-B would start each from nothing, and scoring needs an information, which a bound
doesn't give cheaply.
"""

import numpy as np

from gramian._optimise.lbfgsb import Objective, require_finite
from gramian._runtime.types import Floats

_LONGEST_STEP = 1.0  # in any log-parameter
_SUFFICIENT_SHARE = 1e-3  # of the gain that the slope promises
_MAX_RETREATS = 5
_MAX_EVALUATIONS = 150
_LARGE_GAIN = 20  # as a multiple of the tolerance


class Climber:
    """The state of a search: its best `theta`, the `value` there, and the Hessian's estimate."""

    def __init__(self, start: Floats, box: Floats) -> None:
        self._low, self._high = box.T
        self.theta = np.clip(start, self._low, self._high)
        self.value = -np.inf
        self._gradient = np.zeros_like(self.theta)
        self._curvature: Floats | None = None
        self._budget, self._n_used = _MAX_EVALUATIONS, 0

    def allow(self, n_evaluations: int) -> None:
        """Set the budget of the climbs to come. It stretches while their gains are large."""
        self._budget, self._n_used = min(n_evaluations, _MAX_EVALUATIONS), 0

    def climb(self, objective: Objective, tolerance: float, reach: float) -> bool:
        """Climb until steps gain less than `tolerance`. Return True early, on moving by `reach`.

        A `numpy.linalg.LinAlgError` shortens the step, and is passed on only from the start.
        """
        origin = self.theta
        self.value, self._gradient = self._evaluate(objective, origin)
        n_retreats, gains = 0, [np.inf, np.inf]
        while n_retreats <= _MAX_RETREATS and max(gains[-2:]) >= tolerance:
            is_rewarding = gains[-1] > _LARGE_GAIN * tolerance
            if self._n_used >= (_MAX_EVALUATIONS if is_rewarding else self._budget):
                break
            if np.abs(self.theta - origin).max() > reach:
                return True
            direction = self._direction()
            if self._gradient @ direction < tolerance / 10:
                break
            before = self.value
            if self._tries(objective, self.theta + direction / 3**n_retreats):
                n_retreats, gains = 0, [*gains, self.value - before]
            else:
                n_retreats += 1
        return False

    def _direction(self) -> Floats:
        """Return the Newton step in the parameters that no bound holds back."""
        gradient, direction = self._gradient, np.zeros_like(self.theta)
        room = np.where(gradient > 0, self._high - self.theta, self.theta - self._low)
        free = np.flatnonzero((room > 1e-8) & (gradient != 0))
        if not len(free):
            return direction
        if self._curvature is None:
            direction[free] = gradient[free] / np.linalg.norm(gradient[free])
            return direction
        # Damping shortens the step along the flat axes, and leaves the others their Newton step.
        values, axes = np.linalg.eigh(self._curvature[np.ix_(free, free)])
        damping = 1e-3 * np.abs(gradient[free]).max()
        while True:
            direction[free] = axes @ (gradient[free] @ axes / (np.abs(values) + damping))
            if np.abs(direction).max() <= _LONGEST_STEP:
                return direction
            damping *= 1.5

    def _tries(self, objective: Objective, trial: Floats) -> bool:
        """Learn from the trial point, and move there if it is better."""
        trial = np.clip(trial, self._low, self._high)
        try:
            value, gradient = self._evaluate(objective, trial)
        except np.linalg.LinAlgError:
            return False
        step = trial - self.theta
        self._learn(step, self._gradient - gradient)
        if value <= self.value + _SUFFICIENT_SHARE * max(float(self._gradient @ step), 0):
            return False
        self.theta, self.value, self._gradient = trial, value, gradient
        return True

    def _learn(self, step: Floats, change: Floats) -> None:
        """Update the curvature, with Powell's damping (Nocedal and Wright 2006, procedure 18.2)."""
        seen = step @ change
        if self._curvature is None:
            if seen <= 0:
                return
            self._curvature = np.eye(len(step)) * (seen / (step @ step))
        expected_change = self._curvature @ step
        expected = step @ expected_change
        if expected <= 0:
            return
        share = 1.0 if seen >= 0.2 * expected else 0.8 * expected / (expected - seen)
        change = share * change + (1 - share) * expected_change
        self._curvature += np.outer(change, change) / (step @ change)
        self._curvature -= np.outer(expected_change, expected_change) / expected

    def _evaluate(self, objective: Objective, theta: Floats) -> tuple[float, Floats]:
        self._n_used += 1
        value, gradient = objective(theta.copy())
        require_finite(value, gradient)
        return value, gradient

"""BFGS in a box, for an objective that is replaced by costlier and better versions on the way.

The estimate of the curvature outlives each version, so the costliest need only a few Newton steps.
"""

import numpy as np

from gramian.gp._inducing.basis import Floats
from gramian.gp._optimiser import Objective

_LONGEST_STEP = 1.0  # in any log-parameter
_SUFFICIENT_SHARE = 1e-3  # of the gain that the slope promises
_MAX_RETREATS = 5


class Climber:
    """The state of a search: its best `theta`, the `value` there, and the Hessian's estimate."""

    def __init__(self, start: Floats, box: Floats) -> None:
        self._low, self._high = box.T
        self.theta = np.clip(start, self._low, self._high)
        self.value = -np.inf
        self._gradient = np.zeros_like(self.theta)
        self._curvature: Floats | None = None

    def climb(
        self, objective: Objective, *, budget: int, tolerance: float, reach: float
    ) -> tuple[int, bool]:
        """Return the evaluations used, and whether it stopped only for having moved by `reach`.

        It also stops at the `budget` of evaluations, and when a step gains less than `tolerance`.
        A `numpy.linalg.LinAlgError` shortens the step, and is passed on only from the start.
        """
        origin = self.theta
        self.value, self._gradient = _evaluate(objective, origin)
        n_used, n_retreats, n_small_gains = 1, 0, 0
        while n_used < budget and n_retreats <= _MAX_RETREATS and n_small_gains < 2:
            if np.abs(self.theta - origin).max() > reach:
                return n_used, True
            direction = self._direction()
            if self._gradient @ direction < tolerance / 10:
                break
            trial = np.clip(self.theta + direction / 3**n_retreats, self._low, self._high)
            before, n_used = self.value, n_used + 1
            if self._tries(objective, trial):
                n_retreats = 0
                n_small_gains = n_small_gains + 1 if self.value - before < tolerance else 0
            else:
                n_retreats += 1
        return n_used, False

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
        try:
            value, gradient = _evaluate(objective, trial)
        except np.linalg.LinAlgError:
            return False
        step = trial - self.theta
        self._learn(step, self._gradient - gradient)
        if value <= self.value + _SUFFICIENT_SHARE * max(self._gradient @ step, 0):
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


def _evaluate(objective: Objective, theta: Floats) -> tuple[float, Floats]:
    value, gradient = objective(theta.copy())
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        raise np.linalg.LinAlgError(
            "The bound or its gradient overflows. Rescale the data, or start the kernel's "
            "parameters nearer to the data's scale."
        )
    return value, gradient

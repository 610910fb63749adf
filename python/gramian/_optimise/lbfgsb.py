"""L-BFGS-B, which starts afresh after a breakdown."""

import math
from typing import Any

import numpy as np
from scipy import optimize

from gramian._optimise import Objective, Stop, Summary
from gramian._runtime.types import Floats

# Both tolerances are absolute, since a change of the targets' units shifts a log likelihood.
_GRADIENT_TOLERANCE = 1e-4
_GAIN_TOLERANCE = 1e-5  # over two iterations
_GAIN_THAT_MATTERS = 1e-2  # over the last ten iterations of an ascent that was cut short
_MAX_ITERATIONS = 500
_MAX_ROUNDS = 10  # Without noise, rounding causes several breakdowns, between which gains dwindle.


def lbfgsb(
    objective: Objective, start: Summary, box: Floats, tolerance: float = _GAIN_TOLERANCE
) -> Summary:
    """Ascend, and start afresh after a breakdown for as long as that gains anything."""
    ascent = _Ascent(objective, start, box)
    for _ in range(_MAX_ROUNDS):
        before = ascent.value
        stop = ascent.run(tolerance)
        if stop is not Stop.NO_PROGRESS or ascent.value - before < _GAIN_THAT_MATTERS:
            break
    else:
        stop = Stop.STILL_RISING
    return start._replace(theta=ascent.theta, value=ascent.value, stop=stop)


class _Ascent:
    """`theta`, `value` and `gradient` are those of the best point so far."""

    def __init__(self, objective: Objective, start: Summary, box: Floats) -> None:
        self._objective, self._box = objective, box
        self.theta, self._steps = start.theta, start.steps * np.ones_like(start.theta)
        self.value, self.gradient, _ = objective(start.theta)

    def run(self, tolerance: float) -> Stop:
        """Run L-BFGS-B from the best point, until it ends or breaks down."""
        # In a box, L-BFGS-B's first step is the whole gradient, which lands in a flat corner.
        # Stretching the variables shortens it to a safe one, and L-BFGS-B learns the later ones.
        stretch = math.sqrt(max(math.hypot(*self.gradient * self._steps), 1.0)) / self._steps
        origin, history, failed = self.theta, [self.value], False

        def loss(step: Floats) -> tuple[float, Floats]:
            nonlocal failed
            theta = np.clip(origin + step / stretch, self._box[:, 0], self._box[:, 1])
            if np.array_equal(theta, self.theta):
                return -self.value, -self.gradient / stretch
            try:
                value, gradient, _ = self._objective(theta)
            except np.linalg.LinAlgError:
                # Worse than the line's start, so that the step shrinks. Infinity would end it.
                failed = True
                return 1 - history[0], np.zeros_like(step)
            if value > self.value:
                self.theta, self.value, self.gradient = theta, value, gradient
            return -value, -gradient / stretch

        def stop_when_level(intermediate_result: Any) -> None:  # SciPy looks for this name
            history.append(-intermediate_result.fun)
            if len(history) > 2 and history[-1] - history[-3] < tolerance:
                raise StopIteration

        options: Any = {
            "ftol": 1e-14,
            "gtol": _GRADIENT_TOLERANCE / stretch.min(),
            "maxiter": _MAX_ITERATIONS,
            "maxcor": 30,
            "maxls": 10,
        }
        result = optimize.minimize(
            loss,
            np.zeros_like(origin),
            method="L-BFGS-B",
            jac=True,
            bounds=((self._box - origin[:, np.newaxis]) * stretch[:, np.newaxis]).tolist(),
            callback=stop_when_level,
            options=options,
        )
        if len(history) > _MAX_ITERATIONS:
            is_rising = history[-1] - history[-11:][0] > _GAIN_THAT_MATTERS
            return Stop.STILL_RISING if is_rising else Stop.CONVERGED
        line_search_failed = result.status == 2
        # After an abandoned line search, L-BFGS-B goes on from an older point than the best.
        passed_a_better_point = self.value > history[-1] + _GAIN_THAT_MATTERS
        broke_down = failed or line_search_failed or passed_a_better_point
        return Stop.NO_PROGRESS if broke_down else Stop.CONVERGED

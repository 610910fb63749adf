"""Adam (Kingma and Ba 2015), for hundreds of parameters on a small, fixed budget.

It reads only gradients, so its objective may drift from one evaluation to the next.
"""

from dataclasses import dataclass

import numpy as np

from gramian._optimise import Objective, Stop, Summary
from gramian._runtime.types import Floats

_RATE = 0.5  # the longest step of any parameter, which falls to 0 over the second half
_MEMORY, _SQUARES_MEMORY = 0.6, 0.9
_WEAK_SLOPE = 0.3  # Below it, a step is in proportion to the slope.


@dataclass(frozen=True)
class Adam:
    """A maximiser that takes so many steps."""

    n_steps: int

    def __call__(self, objective: Objective, start: Summary, box: Floats) -> Summary:
        theta, reached = start.theta, None
        mean, squares = np.zeros_like(theta), np.zeros_like(theta)
        for step in range(1, self.n_steps + 1):
            try:
                value, gradient, _ = objective(theta)
            except np.linalg.LinAlgError:
                if reached is None:
                    raise
                return reached._replace(stop=Stop.NO_PROGRESS)
            reached = start._replace(theta=theta, value=value)
            mean += (1 - _MEMORY) * (gradient - mean)
            squares += (1 - _SQUARES_MEMORY) * (gradient**2 - squares)
            size = np.sqrt(squares / (1 - _SQUARES_MEMORY**step)) + _WEAK_SLOPE
            rate = _RATE * min(1, 2 * (1 - (step - 1) / self.n_steps))
            theta = np.clip(theta + rate * mean / (1 - _MEMORY**step) / size, *box.T)
        return (reached or start)._replace(stop=Stop.BUDGET_SPENT)

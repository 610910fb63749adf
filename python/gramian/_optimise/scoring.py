"""Fisher scoring in a trust region: Newton's method, with the information for the curvature.

The information is a good curvature from the first step on, whereas L-BFGS-B spends evaluations on
learning one. So Vecchia's likelihood, which gives it in the same pass, is maximised this way, and
so is the exact one on many rows.

Where the model is wrong, the information misjudges the curvature, and plain scoring crawls or
oscillates. So the last few steps correct it, by the update of BFGS.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from gramian._optimise import Evaluation, Objective, Stop, Summary
from gramian._runtime.types import Floats

# In the logarithm of any parameter.
_FIRST_RADIUS, _LARGEST_RADIUS = 1.0, 2.0
_CORRECTIONS, _MOST_STEPS = 3, 25
# A flat direction, such as the length scale of a constant feature, then gets no step.
_LEAST_CURVATURE = 1e-6


@dataclass(frozen=True)
class Scoring:
    """Ascends until a step promises less than `tolerance`."""

    tolerance: float

    def __call__(
        self, objective: Objective, start: Summary, box: Floats, here: Evaluation | None = None
    ) -> Summary:
        """Ascend from `start`, whose evaluation may be known as `here`."""
        theta, here, radius = start.theta, here or objective(start.theta), _FIRST_RADIUS
        secants: deque[tuple[Floats, Floats]] = deque(maxlen=_CORRECTIONS)
        for _ in range(_MOST_STEPS):
            curvature = _corrected(np.asarray(here.information), secants)
            low, high = np.clip(box - theta[:, np.newaxis], -radius, radius).T
            step = _newton_step(here.gradient, curvature, low, high)
            promise = here.gradient @ step - step @ curvature @ step / 2
            if promise < self.tolerance:
                return start._replace(theta=theta, value=here.value, stop=Stop.CONVERGED)
            trial, length = np.clip(theta + step, *box.T), np.abs(step).max()
            try:
                there = objective(trial)
            except np.linalg.LinAlgError:
                radius = length / 4
                continue
            gain = there.value - here.value
            if gain < promise / 4:
                radius = length / 3
            elif gain > promise / 2:
                radius = min(max(radius, 2 * length), _LARGEST_RADIUS)
            if length > _FIRST_RADIUS / 2:  # over which the curvature itself changes
                secants.clear()
            else:
                secants.append((step, here.gradient - there.gradient))
            if gain > 0:
                theta, here = trial, there
        return start._replace(theta=theta, value=here.value, stop=Stop.STILL_RISING)


def _corrected(information: Floats, secants: Iterable[tuple[Floats, Floats]]) -> Floats:
    curvature = information
    for step, change in secants:
        expected = curvature @ step
        if step @ change > 1e-2 * (step @ expected) > 0:
            seen = np.outer(change, change) / (step @ change)
            curvature = curvature + seen - np.outer(expected, expected) / (step @ expected)
    return curvature


def _newton_step(gradient: Floats, curvature: Floats, low: Floats, high: Floats) -> Floats:
    """Maximise gᵀs − ½ sᵀBs between the limits, as a problem of bounded least squares."""
    step, free = np.zeros_like(gradient), low < high
    if free.any():
        values, axes = np.linalg.eigh(curvature[np.ix_(free, free)])
        roots = np.sqrt(np.maximum(values, _LEAST_CURVATURE))
        target, limits = gradient[free] @ axes / roots, (low[free], high[free])
        step[free] = lsq_linear((axes * roots).T, target, limits, method="bvls").x
    return step

"""What the training points say about the size of a kernel's parameters.

Every rule follows the units of the data. The fewer the rows, the narrower the limits: with a
handful, the likelihood is highest for a model that ignores most features and is sure of itself.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime.types import Floats

_GAP, _LEAST_STEPS = 2.0, 4  # a gap is this many times as wide as at least so many steps together
_PROBES, _RUNG = 16, 4.0


class Range(NamedTuple):
    """A parameter's starting value and limits, each a number or one per feature."""

    start: Any
    low: Any
    high: Any


def amplitude_range(variance: float, n_rows: int) -> Range:
    """Return the range of a constant that should be near `variance`."""
    return Range(
        variance, variance * max(n_rows**-2, 1e-8), variance * min(max(n_rows**2, 1e2), 1e5)
    )


def length_range(X: Floats, *, per_feature: bool, is_l1: bool = False) -> Range:
    """Return the range of one length scale or of each feature's, for the L2 or L1 distance."""
    steps = _steps(X)
    within, across = _spreads(_without_gaps(steps)), _spreads(steps)
    n_rows, varies = len(X), across > 0
    n_varying = max(int(varies.sum()), 1)
    low = np.minimum(np.where(varies, within, 1.0) / n_rows, _median_steps(steps) / 2)
    if not per_feature:
        low = low[varies].min() if varies.any() else low.min()

    # From too long a start, the search explains all detail as noise and stays there. So start
    # halfway, in logarithms, to the spacing of the points, which is about distance / n^(1/d).
    start = _distance(within, per_feature, is_l1) * min(2 * n_rows ** (-0.5 / n_varying), 1.0)
    rows_per_scale = n_rows / (n_varying if per_feature else 1)
    high = _distance(across, per_feature, is_l1) * min(max(rows_per_scale**2, 2.0), 1e4)
    return Range(start, low, high)


def other_lengths(X: Floats, *, per_feature: bool, is_l1: bool = False) -> list[Any]:
    """Return further starts: ever shorter, down to near neighbours, and one that spans any gaps."""
    start = length_range(X, per_feature=per_feature, is_l1=is_l1).start
    probes = X[np.linspace(0, len(X) - 1, _PROBES).astype(np.intp)]
    distances = (np.linalg.norm((X - probe) / start, 1 if is_l1 else 2, axis=1) for probe in probes)
    spacing = np.median([each.min(where=each > 0, initial=1.0) for each in distances])
    n_rungs = min(round(-math.log(2 * spacing, _RUNG)), 8)
    lengths = [start / _RUNG**rung for rung in range(1, n_rungs + 1)]
    steps = _steps(X)
    if np.any(_without_gaps(steps) < steps):
        lengths.append(_distance(_spreads(steps), per_feature, is_l1) / 2)
    return lengths


def spreads_of(X: Floats) -> Floats:
    """Return each column's deviation, whatever its gaps and stray cells, or 1 if it is constant."""
    spreads = _spreads(_without_gaps(_steps(X)))
    return np.where(spreads > 0, spreads, 1.0)


def spread_ratio(X: Floats) -> float:
    """Return how many times the widest column is as wide as the narrowest that varies."""
    spreads = _spreads(_steps(X))
    return float(spreads.max() / spreads[spreads > 0].min()) if spreads.any() else 1.0


def _distance(spreads: Floats, per_feature: bool, is_l1: bool) -> Any:
    """Return the length scale at which two typical points are moderately correlated."""
    varies = spreads > 0
    n_varying = max(int(varies.sum()), 1)
    # A constant column has no scale, and the likelihood doesn't depend on the one it is given.
    spreads = (
        spreads[varies] if varies.any() and not per_feature else np.where(varies, spreads, 1.0)
    )
    if per_feature:
        return spreads * (n_varying if is_l1 else math.sqrt(n_varying))
    return spreads.sum() if is_l1 else np.hypot.reduce(spreads)


def _steps(X: Floats) -> Floats:
    """Return the steps between each column's sorted values, of which the first is 0."""
    ordered = np.sort(X, axis=0)
    return np.diff(ordered, axis=0, prepend=ordered[:1])


def _without_gaps(steps: Floats) -> Floats:
    """Close the steps that dwarf all smaller ones together: to a cluster, or to a stray cell."""
    ascending = np.sort(steps, axis=0)
    counts = np.cumsum(ascending > 0, axis=0)[:-1]
    is_gap = ascending[1:] > _GAP * np.cumsum(ascending, axis=0)[:-1]
    is_gap &= counts >= np.maximum(_LEAST_STEPS, (steps > 0).sum(axis=0) / 2)
    return np.where(steps < ascending[1:].min(axis=0, where=is_gap, initial=np.inf), steps, 0.0)


def _spreads(steps: Floats) -> Floats:
    """Return the standard deviation of each column that has these steps."""
    widths = steps.sum(axis=0)
    # In units of the width, so that squares neither overflow nor vanish.
    return np.asarray(
        widths * np.cumsum(steps / np.where(widths > 0, widths, 1.0), axis=0).std(axis=0)
    )


def _median_steps(steps: Floats) -> Floats:
    """Return the median step between each column's distinct values."""
    middles = (steps > 0).sum(axis=0) // 2
    ascending = np.sort(np.where(steps > 0, steps, np.inf), axis=0)
    return np.asarray(ascending[middles, np.arange(steps.shape[1])])

"""What the training points say about the size of a kernel's parameters.

Every rule follows the units of the data. The fewer the rows, the narrower the limits: with a
handful, the likelihood is highest for a model that ignores most features and is sure of itself.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime.types import Floats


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
    spreads, gaps = _spreads_and_gaps(X)
    n_rows, varies = len(X), spreads > 0
    n_varying = max(int(varies.sum()), 1)
    if varies.any() and not per_feature:
        spreads, gaps = spreads[varies], gaps[varies]
    # A constant column has no scale, and the likelihood doesn't depend on the one it is given.
    spreads = np.where(spreads > 0, spreads, 1.0)
    low = np.minimum(spreads / n_rows, gaps / 2)

    # At this length scale, two typical points are moderately correlated.
    distance: Floats | float
    if per_feature:
        distance = spreads * (n_varying if is_l1 else math.sqrt(n_varying))
    else:
        distance, low = spreads.sum() if is_l1 else np.hypot.reduce(spreads), low.min()

    # From too long a start, the search explains all detail as noise and stays there. So start
    # halfway, in logarithms, to the spacing of the points, which is about distance / n^(1/d).
    start = distance * min(2 * n_rows ** (-0.5 / n_varying), 1.0)
    rows_per_scale = n_rows / (n_varying if per_feature else 1)
    return Range(start, low, distance * min(max(rows_per_scale**2, 2.0), 1e4))


def _spreads_and_gaps(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's standard deviation, and the median step between its distinct values."""
    ordered = np.sort(X, axis=0)
    widths = ordered[-1] - ordered[0]
    # In units of the width, so that squares neither overflow nor vanish.
    spreads = widths * np.std((ordered - ordered[0]) / np.where(widths > 0, widths, 1.0), axis=0)
    steps = np.diff(ordered, axis=0, append=ordered[-1:])
    middles = (steps > 0).sum(axis=0) // 2
    ascending = np.sort(np.where(steps > 0, steps, np.inf), axis=0)
    return spreads, ascending[middles, np.arange(X.shape[1])]

"""A kernel's free hyperparameters as one vector of logarithms, theta, and where it starts.

Theta runs over the elementary kernels from left to right.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from gramian._runtime.types import Floats
from gramian.kernels._base import ElementaryKernel, Kernel
from gramian.kernels._ranges import length_range
from gramian.kernels._stationary import Matern

# How far, as a factor, a parameter may move when the data say nothing about its size.
_LEEWAY = 1e5


def prepare_kernel(
    kernel: Kernel | None,
    X: Floats,
    *,
    variance: float,
    optimize: bool,
    learn_amplitude: bool = True,
) -> Kernel:
    """Return the kernel with which a fit starts, for a signal of about this `variance`.

    The limits that the data set are no parameters of the result: it prints without them, and on
    other data it gets new ones. They never exclude a value that was given.
    """
    if kernel is not None and not optimize:
        return kernel
    if kernel is None:
        kernel = Matern(length_range(X, per_feature=True).start, nu=2.5)
    kernel._check_width(X.shape[1])
    kernel = kernel._with_leaves(map(_started, kernel._leaves(), kernel._inputs(X)))
    if learn_amplitude:
        return kernel._with_amplitudes(X, variance)._with_limits(X, variance)
    return kernel._with_fixed_amplitude()._with_limits(X, variance)


def get_theta(kernel: Kernel) -> Floats:
    """Return the logarithms of the free parameters."""
    values = [k._values(name)[free] for k in kernel._leaves() for name, free in k._free().items()]
    return np.concatenate([np.empty(0), *map(np.log, values)])


def theta_bounds(kernel: Kernel) -> Floats:
    """Return the finite interval of each entry of theta, in an array of shape (p, 2)."""
    ends = [_intervals(k, name)[free] for k in kernel._leaves() for name, free in k._free().items()]
    return np.concatenate([np.empty((0, 2)), *map(np.log, ends)])


def theta_steps(kernel: Kernel, X: Floats) -> Floats:
    """Return how far each entry of theta can move without leaving a peak of the likelihood."""
    steps = [
        np.broadcast_to(leaf._safe_steps(points).get(name, 1.0), free.shape)[free]
        for leaf, points in zip(kernel._leaves(), kernel._inputs(X), strict=True)
        for name, free in leaf._free().items()
    ]
    return np.concatenate([np.empty(0), *steps])


def with_theta(kernel: Kernel, theta: ArrayLike) -> Kernel:
    """Return `kernel` with its free parameters set to exp(theta)."""
    logs, current = np.asarray(theta, dtype=np.float64), get_theta(kernel)
    if logs.shape != current.shape or not np.all(np.abs(logs) < 700):
        raise ValueError(
            f"theta must hold the logarithms of the {len(current)} free parameter(s) of {kernel}, "
            f"each between -700 and 700; got {theta!r}."
        )
    remaining = iter(logs)
    return kernel._with_leaves(_moved(leaf, remaining) for leaf in kernel._leaves())


def _started(leaf: ElementaryKernel, X: Floats) -> Kernel:
    """Take the omitted hyperparameters from the data."""
    omitted = [name for name in leaf._free() if getattr(leaf, name) is None]
    ranges = leaf._ranges(X, variance=1.0) if omitted else {}
    return leaf._replace(**{n: np.clip(ranges[n].start, *_given_bounds(leaf, n)) for n in omitted})


def _moved(leaf: ElementaryKernel, logs: Iterator[float]) -> Kernel:
    """Set the free entries from the next of `logs`."""
    changes = {}
    for name, free in leaf._free().items():
        values, new = leaf._values(name), np.fromiter(logs, np.float64, count=int(free.sum()))
        # exp(log(x)) is not quite x, which must neither move a value nor push it out of bounds.
        values[free] = np.where(new == np.log(values[free]), values[free], np.exp(new))
        inside = np.clip(values, *_given_bounds(leaf, name))
        values = np.where(np.isclose(values, inside, rtol=1e-12, atol=0), inside, values)
        changes[name] = values if isinstance(getattr(leaf, name), tuple) else values[0]
    return leaf._limited(leaf._limits, **changes)


def _given_bounds(leaf: ElementaryKernel, name: str) -> tuple[float, float]:
    return (leaf.bounds or {}).get(name, (0.0, math.inf))


def _intervals(leaf: ElementaryKernel, name: str) -> Floats:
    """Return each entry's (low, high): the user's where they give one, or else the data's."""
    values = leaf._values(name)
    low, high = (leaf._limits or {}).get(name, (values / _LEEWAY, values * _LEEWAY))
    given_low, given_high = _given_bounds(leaf, name)
    lows = np.full_like(values, given_low) if given_low > 0 else np.minimum(low, values)
    highs = np.full_like(values, given_high) if given_high < math.inf else np.maximum(high, values)
    return np.column_stack([lows, highs])

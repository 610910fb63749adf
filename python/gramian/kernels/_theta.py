"""A kernel's free hyperparameters as one vector of logarithms, theta, and where it starts.

Theta runs over the elementary kernels from left to right. A parameter is free unless it is named
in ``fixed`` or has no finite logarithm: a ``coef0`` or ``gamma`` of 0 or less and an infinite
length scale stay as they are, since they state the kernel's form rather than a size.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._runtime.types import Floats
from gramian.kernels import Constant, Kernel, Matern, Periodic
from gramian.kernels._composite import Product, Sum
from gramian.kernels._data_scales import Range, amplitude_range, length_range, typical_variance
from gramian.kernels._elementary import ElementaryKernel, FamilyKernel
from gramian.kernels._stationary import StationaryKernel

# How far, as a factor, a parameter may move when the data say nothing about its size.
_LEEWAY = 1e5
_PERIOD_LEEWAY = 100.0
_SINE_LENGTHS = Range(1.0, 1e-2, 1e3)
_ALPHAS = Range(1.0, 1e-3, 1e5)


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
        kernel = Matern(nu=2.5)
        kernel = kernel._replace(length_scale=length_range(kernel, X, per_feature=True).start)
    kernel = _map_leaves(kernel, lambda leaf: _start_length(leaf, X))
    kernel = _add_amplitudes(kernel, X, variance) if learn_amplitude else _fix_amplitude(kernel)
    return _set_limits(kernel, X, variance)


def get_theta(kernel: Kernel) -> Floats:
    """Return the logarithms of the free parameters."""
    values = [_values(leaf, name)[free] for leaf, name, free in _all_free(kernel)]
    return np.concatenate([np.empty(0), *map(np.log, values)])


def theta_bounds(kernel: Kernel) -> Floats:
    """Return the finite interval of each entry of theta, in an array of shape (p, 2)."""
    intervals = [_intervals(leaf, name)[free] for leaf, name, free in _all_free(kernel)]
    return np.concatenate([np.empty((0, 2)), *map(np.log, intervals)])


def with_theta(kernel: Kernel, theta: ArrayLike) -> Kernel:
    """Return `kernel` with its free parameters set to exp(theta)."""
    logs, current = np.asarray(theta, dtype=np.float64), get_theta(kernel)
    if logs.shape != current.shape or not np.all(np.abs(logs) < 700):
        raise ValueError(
            f"theta must hold the logarithms of the {len(current)} free parameter(s) of {kernel}, "
            f"each between -700 and 700; got {theta!r}."
        )
    remaining = iter(logs)

    def update(leaf: ElementaryKernel) -> ElementaryKernel:
        changes: dict[str, Any] = {}
        for name, free in free_parameters(leaf):
            values = _values(leaf, name)
            new = np.fromiter(remaining, np.float64, count=int(free.sum()))
            # exp(log(x)) is not quite x, which must neither move a value nor push it out of bounds.
            values[free] = np.where(new == np.log(values[free]), values[free], np.exp(new))
            inside = np.clip(values, *_given_bounds(leaf, name))
            values = np.where(np.isclose(values, inside, rtol=1e-12, atol=0), inside, values)
            changes[name] = values if isinstance(getattr(leaf, name), tuple) else values[0]
        return leaf._replace(**changes)._with_limits(leaf._limits)

    return _map_leaves(kernel, update)


def free_parameters(leaf: ElementaryKernel) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield each parameter that is in theta, with the mask of its entries that are."""
    for name in leaf._hyperparameters:
        values = _values(leaf, name)
        free = (values > 0) & (values < math.inf)
        if name not in leaf.fixed and free.any():
            yield name, free


def _all_free(kernel: Kernel) -> Iterator[tuple[ElementaryKernel, str, NDArray[np.bool_]]]:
    if isinstance(kernel, Sum | Product):
        yield from _all_free(kernel.k1)
        yield from _all_free(kernel.k2)
    elif isinstance(kernel, ElementaryKernel):
        yield from ((kernel, name, free) for name, free in free_parameters(kernel))


def _map_leaves(kernel: Any, change: Callable[[ElementaryKernel], Kernel]) -> Kernel:
    if isinstance(kernel, Sum | Product):
        return type(kernel)(_map_leaves(kernel.k1, change), _map_leaves(kernel.k2, change))
    return change(kernel)


def _values(leaf: ElementaryKernel, name: str) -> Floats:
    value = getattr(leaf, name)
    return np.array(1.0 if value is None else value, dtype=np.float64, ndmin=1)


def _given_bounds(leaf: ElementaryKernel, name: str) -> tuple[float, float]:
    return (leaf.bounds or {}).get(name, (0.0, math.inf))


def _intervals(leaf: ElementaryKernel, name: str) -> Floats:
    """Return each entry's (low, high): the user's where they give one, or else the data's."""
    values = _values(leaf, name)
    low, high = (leaf._limits or {}).get(name, (values / _LEEWAY, values * _LEEWAY))
    given_low, given_high = _given_bounds(leaf, name)
    lows = np.full_like(values, given_low) if given_low > 0 else np.minimum(low, values)
    highs = np.full_like(values, given_high) if given_high < math.inf else np.maximum(high, values)
    return np.column_stack([lows, highs])


def _start_length(leaf: ElementaryKernel, X: Floats) -> ElementaryKernel:
    if isinstance(leaf, FamilyKernel):
        leaf._check_width(X.shape[1])
    is_omitted = isinstance(leaf, StationaryKernel) and leaf.length_scale is None
    if not is_omitted or "length_scale" in leaf.fixed:
        return leaf
    start = _data_ranges(leaf, X, variance=1.0)["length_scale"].start
    return leaf._replace(length_scale=np.clip(start, *_given_bounds(leaf, "length_scale")))


def _has_amplitude(kernel: Kernel) -> bool:
    if isinstance(kernel, Sum):
        return _has_amplitude(kernel.k1) and _has_amplitude(kernel.k2)
    if isinstance(kernel, Product):
        return _has_amplitude(kernel.k1) or _has_amplitude(kernel.k2)
    return isinstance(kernel, Constant)


def _add_amplitudes(kernel: Kernel, X: Floats, variance: float) -> Kernel:
    """Give an amplitude to each term that has none, so that the terms share `variance`."""
    if isinstance(kernel, Sum):
        return Sum(*(_add_amplitudes(term, X, variance / 2) for term in (kernel.k1, kernel.k2)))
    return kernel if _has_amplitude(kernel) else variance / typical_variance(kernel, X) * kernel


def _fix_amplitude(kernel: Kernel) -> Kernel:
    """Fix the constants that scale the whole kernel. Those of a sum still weigh its terms."""
    if isinstance(kernel, Product):
        return Product(_fix_amplitude(kernel.k1), _fix_amplitude(kernel.k2))
    return kernel._replace(fixed=("value",)) if isinstance(kernel, Constant) else kernel


def _set_limits(kernel: Any, X: Floats, variance: float) -> Kernel:
    """Attach the data's limits to each part of a kernel whose values should be near `variance`."""
    if isinstance(kernel, Sum):
        return Sum(_set_limits(kernel.k1, X, variance), _set_limits(kernel.k2, X, variance))
    if isinstance(kernel, Product):
        return Product(
            _set_limits(kernel.k1, X, variance / typical_variance(kernel.k2, X)),
            _set_limits(kernel.k2, X, variance / typical_variance(kernel.k1, X)),
        )
    leaf: ElementaryKernel = kernel
    ranges = _data_ranges(leaf, X, variance)
    return leaf._with_limits({name: (each.low, each.high) for name, each in ranges.items()})


def _data_ranges(leaf: ElementaryKernel, X: Floats, variance: float) -> dict[str, Range]:
    if isinstance(leaf, Constant):
        return {"value": amplitude_range(variance, len(X))}
    if isinstance(leaf, Periodic):
        period = _values(leaf, "period")
        periods = Range(period, period / _PERIOD_LEEWAY, period * _PERIOD_LEEWAY)
        return {"length_scale": _SINE_LENGTHS, "period": periods}
    if isinstance(leaf, StationaryKernel):
        lengths = length_range(leaf, X, per_feature=isinstance(leaf.length_scale, tuple))
        return {"length_scale": lengths, "alpha": _ALPHAS}
    return {}

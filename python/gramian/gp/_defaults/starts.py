"""Better starting values for a kernel of a given form.

An ascent finds only the nearest optimum: from too long a scale it calls all detail noise, and from
a wrong period it finds no slope at all. So several values are tried first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gramian._optimise.deadline import is_time_up
from gramian._runtime.types import Floats
from gramian.gp._defaults.periods import Spectrum
from gramian.gp._defaults.pilots import Pilot
from gramian.gp._search import Hyperparameters
from gramian.kernels import Kernel, Matern
from gramian.kernels._base import ElementaryKernel
from gramian.kernels._ranges import spread_ratio

_CLEAR_GAIN = 3.0  # in log likelihood, without which a start stays as it is
_UNSTATED_PERIOD = 1.0  # the default here and in scikit-learn, which may say nothing of the data
_AMPLITUDE_STEP, _MOST_AMPLITUDE_STEPS = 100.0, 6


def best_start(
    given: Kernel | None, start: Hyperparameters[Any], pilot: Pilot
) -> Hyperparameters[Any]:
    """Try other values for one leaf after another. `start` is the `given` kernel, completed."""
    stated = _factors(given or Matern()).values()
    for (index, leaf), as_given in zip(_factors(start.kernel).items(), stated, strict=True):
        if "period" in leaf._free():
            start = _best_of(start, list(_other_periods(start.kernel, index, pilot)), pilot)
        elif "length_scale" in leaf._free() and as_given.get_params()["length_scale"] is None:
            start = _best_of(start, list(_other_lengths(start.kernel, index, pilot)), pilot)
        elif leaf._constant_diagonal() is None:
            start = _best_of(start, list(_other_amplitudes(start.kernel, index, pilot)), pilot)
    return start


def _factors(kernel: Kernel) -> dict[int, ElementaryKernel]:
    """Return the leaves other than constants, by their places among all."""
    return {index: leaf for index, leaf in enumerate(kernel._leaves()) if leaf._factorise()[1]}


def _best_of(
    start: Hyperparameters[Any], others: Sequence[Kernel], pilot: Pilot
) -> Hyperparameters[Any]:
    if not others or is_time_up():
        return start
    levels = pilot.noise_levels()
    best = pilot.value(start.kernel, levels)[0] + _CLEAR_GAIN
    for kernel in others:
        value, likelihood = pilot.value(kernel, levels)
        if value > best:
            best, start = value, Hyperparameters(kernel, likelihood)
    return start


def _other_lengths(kernel: Kernel, index: int, pilot: Pilot) -> Iterator[Kernel]:
    leaf, X = kernel._leaves()[index], kernel._inputs(pilot.seen)[index]
    for lengths in leaf._other_lengths(X):
        yield from _changed(kernel, index, "length_scale", lengths)


def _other_periods(kernel: Kernel, index: int, pilot: Pilot) -> Iterator[Kernel]:
    leaf = kernel._leaves()[index]
    X, periods = leaf._active(kernel._inputs(pilot.X)[index]), leaf._values("period")
    proposed = [
        _periods_along(x, pilot.Y, period)
        for x, period in zip(X.T, np.broadcast_to(periods, X.shape[1]), strict=True)
    ]
    if len(periods) == 1:
        changes = [[period] for found in proposed for period in found]
    else:  # every column's first proposal, and every column's last
        pairs = list(zip(proposed, periods, strict=True))
        changes = [[(found or [period])[rank] for found, period in pairs] for rank in (0, -1)]
    for change in changes:
        yield from _changed(kernel, index, "period", np.array(change))


def _periods_along(x: Floats, Y: Floats, given: float) -> list[float]:
    """Return the periods near a given one, or any periods if the default has no support."""
    if (spectrum := Spectrum.of(x, Y)) is None:
        return []
    near = spectrum.periods(near=given)
    if given != _UNSTATED_PERIOD:
        return near
    anywhere = spectrum.periods()
    # If the default is on a peak, it can be wrong only as the harmonic of a longer period.
    if any(abs(spectrum.span / period - spectrum.span / given) < 1 for period in near):
        return near + [each for each in anywhere if abs(each - max(round(each), 1)) < 0.02 * each]
    return near + anywhere


def _other_amplitudes(kernel: Kernel, index: int, pilot: Pilot) -> Iterator[Kernel]:
    """Raise the amplitude of a dot product, at whose start only the widest columns count."""
    leaves, X = kernel._leaves(), kernel._inputs(pilot.seen)[index]
    term = next(each for each in kernel._terms(iter(range(len(leaves)))) if index in each)
    n_steps = round(2 * math.log(spread_ratio(leaves[index]._active(X)), _AMPLITUDE_STEP))
    for place in [place for place in term if "value" in leaves[place]._free()][:1]:
        for power in range(1, min(n_steps, _MOST_AMPLITUDE_STEPS) + 1):
            value = leaves[place]._values("value") * _AMPLITUDE_STEP**power
            yield from _changed(kernel, place, "value", value)


def _changed(kernel: Kernel, index: int, name: str, values: Any) -> Iterator[Kernel]:
    """Yield `kernel` with new values in one leaf, unless its bounds forbid them."""
    leaves: list[Any] = kernel._leaves()
    low, high = (leaves[index].bounds or {}).get(name, (0, np.inf))
    if np.all((low <= values) & (values <= high)):
        is_per_column = isinstance(getattr(leaves[index], name), tuple)
        value = values if is_per_column else np.asarray(values).item()
        leaves[index] = leaves[index]._replace(**{name: value})
        yield kernel._with_leaves(iter(leaves))

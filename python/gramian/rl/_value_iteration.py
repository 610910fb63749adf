"""Value iteration on a batch of transitions, which stops on a proven bound of its error.

A sweep changes the targets t by Δ. The fixed point then lies between t + c min Δ and t + c max Δ,
with c = discount / (1 − discount), which are MacQueen's bounds. A transition that ends its episode
has Δ = 0, and so stands for the absorbing state. The midpoint is returned. Where the states mix, Δ
becomes level long before it becomes small.

A reward travels one step a sweep, so hundreds are needed, and with all the weights W each costs
O(n²). So after such a full sweep from t₀, cheap ones take W t to be S t + (W − S) t₀, where S
is sparse and close to W. This defect correction has the same fixed point, and only a full sweep
ever gives the bound. Where S is too poor a likeness to help, full sweeps go on alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime.progress import gap_bar, share_of_digits
from gramian._runtime.types import Floats, Indices
from gramian.rl._kernel_average import KernelAverage
from gramian.rl._transitions import Transitions

_STORED_WEIGHTS = 64
BYTES_PER_STATE_AND_ACTION = 16 * _STORED_WEIGHTS + 48
# Cheap sweeps go on until their own bound has fallen to this share of the last full one's.
_CHEAP_AIM = 0.05
# They stop once the true bound stays above this share of its lowest, so often in a row.
_MOST_FAILURES, _LEAST_GAIN = 4, 0.9
# Changes below this share of the targets are rounding.
_RESOLUTION = 64 * float(np.finfo(np.float64).eps)


class Values(NamedTuple):
    """Each pair's mean target, in the units of the rewards, and how the iteration ended."""

    targets: Floats
    error_bound: float
    n_sweeps: int
    has_converged: bool


class _Iterate:
    """Each transition's target, in units of the largest reward."""

    def __init__(self, batch: Transitions, groups: list[Indices], discount: float) -> None:
        self._batch, self._groups, self._discount = batch, groups, discount
        self.unit = float(np.abs(batch.rewards).max()) or 1.0
        if math.isinf(2 * self.unit / (1 - discount)):
            raise ValueError(f"Sums of rewards like {self.unit:g} overflow. Scale the rewards.")
        self._targets = self._rewards = batch.rewards / self.unit
        self._shift = 0.0
        self.n_sweeps, self.error, self.is_at_rounding = 0, math.inf, False

    def by_action(self) -> list[Floats]:
        """Return the mean targets of each action's pairs."""
        means = self._batch.mean_by_pair(self._targets)
        return [means[pairs] for pairs in self._groups]

    def sweep(self, onward: list[Floats]) -> None:
        """Take new targets from each action's Q at the next states, and bound their error."""
        batch, targets = self._batch, self._rewards.copy()
        best = np.max(onward, axis=0) if onward else np.empty(0)
        targets[batch.goes_on] += self._discount * best[batch.next_state_of]
        change, horizon = targets - self._targets, self._discount / (1 - self._discount)
        low, high = float(change.min()), float(change.max())
        self.error, self._shift = horizon * (high - low) / 2, horizon * (high + low) / 2
        self.is_at_rounding = bool(high - low <= _RESOLUTION * np.abs(targets).max())
        self._targets, self.n_sweeps = targets, self.n_sweeps + 1

    def is_unfinished(self, tol: float, max_sweeps: int) -> bool:
        """Whether another sweep is needed, allowed and of any use."""
        return self.error > tol and self.n_sweeps < max_sweeps and not self.is_at_rounding

    def midpoint(self) -> Floats:
        """Return each pair's mean target midway between the bounds, in the rewards' units."""
        shifted = self._targets + self._shift * self._batch.goes_on
        return self._batch.mean_by_pair(shifted) * self.unit


def iterate_values(
    batch: Transitions,
    averages: Sequence[tuple[Indices, KernelAverage]],
    discount: float,
    tol: float,
    max_iter: int,
    *,
    verbose: bool,
) -> Values:
    """Sweep until the error is at most `tol` times the largest reward, or `max_iter` times.

    `averages` holds each action's pairs, and the map from their targets to Q at the next states.
    """
    iterate = _Iterate(batch, [pairs for pairs, _ in averages], discount)
    maps = [average for _, average in averages]
    stored: list[Any] = []
    worst, lowest, n_failures = 1 / (1 - discount), math.inf, 0
    with gap_bar("Value iteration", tol, verbose=verbose) as progress:
        while True:
            starts = iterate.by_action()
            onward = [average(start) for average, start in zip(maps, starts, strict=True)]
            iterate.sweep(onward)
            if progress:
                share = share_of_digits(iterate.error / worst, tol / worst)
                progress(share, iterate.error)
            if not iterate.is_unfinished(tol, max_iter):
                break
            if n_failures < _MOST_FAILURES and iterate.error <= _LEAST_GAIN * lowest:
                lowest, n_failures = iterate.error, 0
            else:
                n_failures += 1
            if n_failures < _MOST_FAILURES:
                stored = stored or [average.thinned(_STORED_WEIGHTS) for average in maps]
                defects = [q - S @ t for q, S, t in zip(onward, stored, starts, strict=True)]
                aim = max(_CHEAP_AIM * iterate.error, tol / 4)
                # The last sweep that max_iter allows must be a full one.
                while iterate.is_unfinished(aim, max_iter - 1):
                    parts = zip(stored, iterate.by_action(), defects, strict=True)
                    iterate.sweep([S @ t + defect for S, t, defect in parts])
    error = iterate.error
    return Values(iterate.midpoint(), error * iterate.unit, iterate.n_sweeps, error <= tol)

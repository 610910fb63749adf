"""Gaussian sites exp(νᵢ fᵢ - τᵢ fᵢ²/2), with τᵢ ≥ 0, which stand in for the rows' likelihoods.

EP and the variational method update all sites at once, with damping. Plain damped updates crawl
when the amplitude is large, so they are extrapolated from the last few (Anderson acceleration). An
extrapolation that makes things worse is undone.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gramian._runtime.types import Floats
from gramian.gp._likelihoods import Derivatives, Link, LogConcave

_MAX_SWEEPS = 500
_TOLERANCE = 1e-6
_HISTORY = 8
_MOST_STEP = 0.7
_LEAST_STEP = 0.02
_ALLOWED_GROWTH = 1.5
# A site with τᵢKᵢᵢ below this changes nothing, and its products would be slow denormal numbers.
_ABSENT_SITE = 1e-30
# The most τᵢKᵢᵢ under a step. Equal rows with opposite labels would drive it to infinity.
_STRONGEST_SITE = 1e6


class Sites(NamedTuple):
    """The precision τ and the shift ν of each row's site."""

    precision: Floats
    shift: Floats

    def root(self, prior_variance: Floats) -> Floats:
        """Return the diagonal of S^½."""
        return np.sqrt(np.where(self.precision * prior_variance > _ABSENT_SITE, self.precision, 0))

    def as_readings(self) -> tuple[Floats, Floats]:
        """Return the values and variances of the readings that they amount to, if τ > 0."""
        return self.shift / self.precision, 1 / self.precision


def matching_sites(
    mean: Floats,
    variance: Floats,
    slope: Floats,
    curvature: Floats,
    clip: Callable[[Floats], Floats] = lambda precision: precision,
) -> Sites:
    """Return those whose log average over a cavity has this `slope` and `curvature`.

    One whose precision `clip` changes still has the slope.
    """
    precision = clip(curvature / np.maximum(1 - variance * curvature, np.finfo(np.float64).eps))
    return Sites(precision, slope * (1 + variance * precision) + precision * mean)


def clip_precision(likelihood: Link, prior_variance: Floats, precision: Floats) -> Floats:
    """Return the nearest precisions that sites may have."""
    # Where the prior has no variance (a linear kernel at the origin), a site has no effect.
    precision = np.where(prior_variance > 0, np.maximum(precision, 0), 0)
    if isinstance(likelihood, LogConcave):
        return precision
    return precision / np.maximum(precision * prior_variance / _STRONGEST_SITE, 1)


def variational_sites(
    likelihood: Link, prior_variance: Floats, mean: Floats, expected: Derivatives
) -> Sites:
    """Return the sites that have the derivatives of the `expected` log likelihood at `mean`."""
    precision = clip_precision(likelihood, prior_variance, expected.curvature)
    return Sites(precision, expected.slope + precision * mean)


class Sweep(NamedTuple):
    """Sites, the undamped change that they call for (both of shape (2, n)), and the marginals."""

    sites: Floats
    change: Floats
    mean: Floats
    variance: Floats

    def standardise(self, change: Floats) -> Floats:
        """Express a change of sites by its effects: on each log variance, and on each z-score."""
        precision, shift = change
        pull = shift - precision * self.mean
        return np.concatenate([precision * self.variance, pull * np.sqrt(self.variance)])

    @property
    def residual(self) -> Floats:
        return self.standardise(self.change)

    @property
    def is_settled(self) -> bool:
        return bool(np.abs(self.residual).max() <= _TOLERANCE)


def sweeps() -> range:
    """Count the sweeps that an iteration may take."""
    return range(_MAX_SWEEPS)


class Stepper:
    """Chooses the next sites from the sweeps so far."""

    def __init__(self) -> None:
        self.history: deque[Sweep] = deque(maxlen=_HISTORY)
        self._step = _MOST_STEP
        self._has_extrapolated = False
        self._n_setbacks = 0
        self._plain_steps_due = 0

    def after(self, sweep: Sweep) -> Sites:
        """Judge the step that led to `sweep`, and take the next."""
        if not self.history or self._accepts(self.history[-1].residual, sweep.residual):
            self.history.append(sweep)
        last = self.history[-1]
        plain = last.sites + self._step * last.change
        self._plain_steps_due -= 1
        self._has_extrapolated = False
        if len(self.history) == 1 or self._plain_steps_due >= 0:
            return Sites(*plain)

        proposal = self._extrapolate(plain)
        # A step against the update heads for an unstable fixed point, or for a mere dip in the
        # residual. The threshold link has both.
        if last.standardise(proposal - last.sites) @ last.residual <= 0:
            self._set_back()
            return Sites(*plain)
        self._has_extrapolated = True
        # Keep the precisions positive, without changing the sites' pull at the mean.
        precision = np.maximum(proposal[0], plain[0] / 10)
        return Sites(precision, proposal[1] + (precision - proposal[0]) * last.mean)

    def _accepts(self, before: Floats, after: Floats) -> bool:
        has_grown = bool(after @ after > _ALLOWED_GROWTH**2 * (before @ before))
        if self._has_extrapolated:
            if has_grown:
                self._set_back()
            return not has_grown
        # A residual may well grow on the way. Only one that turns round shows too long a step.
        if after @ before < -0.5 * (before @ before) and self._step > _LEAST_STEP:
            self._step /= 2
            return not has_grown
        self._step = min(1.1 * self._step, _MOST_STEP)
        return True

    def _set_back(self) -> None:
        """Forget the earlier sweeps, and wait longer each time before extrapolating again."""
        self.history = deque([self.history[-1]], maxlen=_HISTORY)
        self._n_setbacks += 1
        self._plain_steps_due = self._n_setbacks

    def _extrapolate(self, plain: Floats) -> Floats:
        """Take a damped step from the combination of past sites that has the least residual."""
        *earlier, last = self.history
        differences = np.column_stack([last.standardise(s.change - last.change) for s in earlier])
        mixture = np.linalg.lstsq(differences, -last.residual, rcond=1e-8)[0]
        offsets = np.array([s.sites + self._step * s.change - plain for s in earlier])
        extrapolated: Floats = plain + np.tensordot(mixture, offsets, axes=1)
        return extrapolated

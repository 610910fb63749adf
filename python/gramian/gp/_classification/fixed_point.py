"""The iteration that EP and the variational method share: update all sites at once, with damping.

Plain damped updates crawl when the amplitude is large, so they are extrapolated from the last few
(Anderson acceleration). An extrapolation that makes things worse is undone.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gramian.gp._classification.links import Floats
from gramian.gp._classification.posterior import Prior, SitePosterior, Sites

_MAX_SWEEPS = 500
_TOLERANCE = 1e-6
_HISTORY = 8
_MOST_STEP = 0.7
_LEAST_STEP = 0.02
_ALLOWED_GROWTH = 1.5


class _Sweep(NamedTuple):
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


def settle(
    prior: Prior, sites: Sites, update: Callable[[SitePosterior], Sites]
) -> tuple[SitePosterior, bool]:
    """Return the posterior whose sites `update` leaves as they are, and whether it was reached."""
    history: deque[_Sweep] = deque(maxlen=_HISTORY)
    step = _MOST_STEP
    for _ in range(_MAX_SWEEPS):
        posterior = SitePosterior(prior, sites)
        current = np.array(sites)
        sweep = _Sweep(current, update(posterior) - current, posterior.mean, posterior.variance)
        if np.abs(sweep.residual).max() <= _TOLERANCE:
            return posterior, True
        del posterior  # so that two factors are never held

        if not history:
            history.append(sweep)
        elif _has_diverged(history[-1], sweep) and len(history) > 1:
            history = deque([history[-1]], maxlen=_HISTORY)
        elif _has_diverged(history[-1], sweep) and step > _LEAST_STEP:
            step /= 2
        else:
            history.append(sweep)
            step = min(1.1 * step, _MOST_STEP)
        sites = _extrapolate(list(history), step)
    return SitePosterior(prior, Sites(*history[-1].sites)), False


def _has_diverged(before: _Sweep, after: _Sweep) -> bool:
    return bool(np.linalg.norm(after.residual) > _ALLOWED_GROWTH * np.linalg.norm(before.residual))


def _extrapolate(history: list[_Sweep], step: float) -> Sites:
    """Take a damped step from the combination of past sites that has the least residual."""
    *earlier, last = history
    plain = proposal = last.sites + step * last.change
    if earlier:
        differences = np.column_stack([last.standardise(s.change - last.change) for s in earlier])
        mixture = np.linalg.lstsq(differences, -last.residual, rcond=1e-8)[0]
        offsets = np.array([s.sites + step * s.change - plain for s in earlier])
        proposal = plain + np.tensordot(mixture, offsets, axes=1)
    # Keep the precisions positive, without changing the sites' pull at the mean.
    precision = np.maximum(proposal[0], plain[0] / 10)
    return Sites(precision, proposal[1] + (precision - proposal[0]) * last.mean)

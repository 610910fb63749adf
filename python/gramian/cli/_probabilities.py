"""libsvm's probability estimates, computed so as to print the same digits."""

from __future__ import annotations

import numpy as np

from gramian._runtime.types import Floats
from gramian.io._libsvm.model import N_DENSITY_MARKS

_LEAST_PROBABILITY = 1e-7  # of a class within a pair
_COUPLING_TOLERANCE = 0.005
_FEWEST_SWEEPS_ALLOWED = 100
_BEYOND_THE_MARKS = 0.001
_OUTLIER_DEVIATIONS = 5


def class_probabilities(exponents: Floats, n_classes: int) -> Floats:
    """Couple the pairs, whose first classes have the probabilities 1/(1 + exp(`exponents`)).

    This is algorithm 2 of Wu, Lin and Weng (2004), which minimises pᵀQp one class at a time. The
    estimators solve for the minimum itself, but libsvm's early stop shows in the third digit.
    """
    wins = np.exp(-np.logaddexp(0, exponents)).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([wins, 1 - wins])
    first, second = np.triu_indices(n_classes, 1)
    r = np.zeros((len(wins), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    Q = -r * r.transpose(0, 2, 1)
    np.einsum("sii->si", Q)[:] = np.einsum("sji,sji->si", r, r)

    p = np.full((len(wins), n_classes), 1 / n_classes)
    unsettled = np.arange(len(wins))
    for _ in range(max(_FEWEST_SWEEPS_ALLOWED, n_classes)):
        gradient = np.einsum("sij,sj->si", Q, p[unsettled])
        level = np.einsum("si,si->s", p[unsettled], gradient)
        goes_on = np.abs(gradient.T - level).max(axis=0) >= _COUPLING_TOLERANCE / n_classes
        if not goes_on.any():
            break
        unsettled, Q = unsettled[goes_on], Q[goes_on]
        p[unsettled] = _sweep(Q, p[unsettled], level[goes_on])
    return p


def _sweep(Q: Floats, p: Floats, level: Floats) -> Floats:
    """Raise each class's probability in turn until its (Qp)ᵢ is `level` = pᵀQp, and normalise."""
    for i in range(p.shape[1]):
        slope, curvature = np.einsum("sj,sj->s", Q[:, i], p), Q[:, i, i]
        step = (level - slope) / curvature
        p[:, i] += step
        p /= (1 + step)[:, np.newaxis]
        level = (level + step * (2 * slope + step * curvature)) / (1 + step) ** 2
    return p


def density_marks(values: Floats) -> Floats | None:
    """Return a one-class model's marks from its training rows' decision values (Que and Lin).

    They lie midway between the quintiles of the negative values, 0, and those of the others. There
    are none if either side has too few values.
    """
    per_side = N_DENSITY_MARKS // 2
    outside, inside = np.sort(values[values < 0]), np.sort(values[values >= 0])
    if min(len(outside), len(inside)) < per_side:
        return None
    steps = np.arange(per_side)
    below = outside[steps * len(outside) // per_side]
    above = inside[(steps + 1) * len(inside) // per_side - 1]
    edges = np.concatenate([below, [0], above])
    return np.asarray((edges[:-1] + edges[1:]) / 2)


def normal_probabilities(values: Floats, marks: Floats) -> Floats:
    """Return the probability that each row is normal: the share of the marks below its value."""
    shares = np.searchsorted(marks, values, side="right") / len(marks)
    return shares.clip(_BEYOND_THE_MARKS, 1 - _BEYOND_THE_MARKS)


def laplace_scale(residuals: Floats) -> float:
    """Return the scale of held-out residuals' Laplace distribution (Lin and Weng 2004)."""
    sizes = np.abs(residuals)
    deviation = np.sqrt(2) * sizes.mean()
    return float(sizes[sizes <= _OUTLIER_DEVIATIONS * deviation].mean())

"""From decision values to probabilities: a sigmoid for each pair, then a coupling of the pairs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from gramian._runtime.blas import one_blas_thread
from gramian._runtime.types import Floats

_MOST_NEWTON_STEPS = 100
_MOST_HALVINGS = 40
_SUFFICIENT_DECREASE = 1e-4
_NEGLIGIBLE_DECREASE = 1e-14  # of a mean log loss, which is below 1
_RIDGE = 1e-12  # keeps the Hessian invertible when a pair's values are all the same
_FLATTEST_SLOPE = -1e-3  # in log odds per deviation: as good as flat, but it keeps the order
_CERTAIN_LOG_ODDS = 40.0
LEAST_PROBABILITY = 1e-7  # of a class within a pair, as in libsvm


def fit_sigmoids(
    values: Floats,
    is_first: NDArray[np.bool_],
    weights: Floats,
    pairs: NDArray[np.intp],
    n_pairs: int,
) -> tuple[Floats, Floats]:
    """Return each pair's A and B, so that its first class has probability 1/(1 + exp(A f + B)).

    The arguments list decision values f, each with its class, its weight and its pair. The fit
    minimises the log loss against Platt's (1999) targets, (N₊ + 1)/(N₊ + 2) and 1/(N₋ + 2), which
    keep A finite on separable classes. N₊ and N₋ are the total weights of the two classes. A is
    kept below 0, so that the probabilities rank samples as the decision values do.
    """

    def total(terms: Floats) -> Floats:
        return np.bincount(pairs, terms, n_pairs).astype(np.float64, copy=False)

    firsts, seconds = total(weights * is_first), total(weights * ~is_first)
    targets = np.where(is_first, ((firsts + 1) / (firsts + 2))[pairs], (1 / (seconds + 2))[pairs])
    shares = weights / (firsts + seconds)[pairs]
    # On standardised values, the ridge and the stopping rule suit every pair.
    centre = total(shares * values)
    values = values - centre[pairs]
    spread = np.sqrt(total(shares * values**2))
    spread[spread <= 1e-12 * np.abs(centre)] = 1.0
    values /= spread[pairs]

    prior = np.log1p(seconds) - np.log1p(firsts)
    slope, offset = _minimise_log_loss(values, targets, shares, pairs, prior)
    # The loss is convex, so a minimum beyond the limit moves onto it, where the offset is the mean.
    is_flat = slope > _FLATTEST_SLOPE
    mean_target = np.where(firsts + seconds > 0, total(shares * targets), 0.5)
    offset[is_flat], slope[is_flat] = -logit(mean_target[is_flat]), _FLATTEST_SLOPE
    slope /= spread
    offset -= slope * centre
    # A class that has no weight loses for certain.
    is_walkover = (firsts == 0) | (seconds == 0)
    certainty = _CERTAIN_LOG_ODDS * np.sign(seconds - firsts)
    return np.where(is_walkover, 0.0, slope), np.where(is_walkover, certainty, offset)


def _minimise_log_loss(
    values: Floats, targets: Floats, shares: Floats, pairs: NDArray[np.intp], offset: Floats
) -> tuple[Floats, Floats]:
    """Run Newton's method with backtracking (Lin, Lin and Weng 2007) on all pairs at once."""

    def mean(terms: Floats) -> Floats:
        return np.bincount(pairs, shares * terms, len(offset)).astype(np.float64, copy=False)

    def exponents(line: Floats) -> Floats:
        return np.asarray(line[0][pairs] * values + line[1][pairs])

    def loss(line: Floats) -> Floats:
        z = exponents(line)
        return mean(np.logaddexp(0, z) - (1 - targets) * z)

    line = np.stack([np.zeros_like(offset), offset])
    current = loss(line)
    is_open = np.ones(len(offset), bool)
    for _ in range(_MOST_NEWTON_STEPS):
        p = expit(-exponents(line))
        residual, curvature = targets - p, p * (1 - p)
        ga, gb = mean(residual * values), mean(residual)
        haa, hab, hbb = (mean(curvature * values**power) for power in (2, 1, 0))
        haa, hbb = haa + _RIDGE, hbb + _RIDGE
        step = np.stack([hab * gb - hbb * ga, hab * ga - haa * gb]) / (haa * hbb - hab**2)
        promised = -(ga * step[0] + gb * step[1])
        is_open &= promised > _NEGLIGIBLE_DECREASE
        if not is_open.any():
            break
        is_searching = is_open.copy()
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = loss(line + length * step)
            accepted = is_searching & (trial < current - _SUFFICIENT_DECREASE * length * promised)
            line[:, accepted] += length * step[:, accepted]
            current[accepted] = trial[accepted]
            is_searching &= ~accepted
            if not is_searching.any():
                break
        is_open &= ~is_searching  # their loss is as low as rounding can show
    return line[0], line[1]


def class_probabilities(values: Floats, A: Floats, B: Floats, n_classes: int) -> Floats:
    """Turn decision values of shape (samples, pairs) into probabilities of the classes.

    With rᵢⱼ the probability of i within the pair (i, j), they minimise Σᵢ Σⱼ (rⱼᵢ pᵢ − rᵢⱼ pⱼ)²
    subject to Σp = 1: the second method of Wu, Lin and Weng (2004). Written as pᵀQp, the minimum
    has Qp ∝ 1, and so (Q + 11ᵀ)p ∝ 1, whose matrix is positive definite even where Q is singular.
    """
    wins = np.clip(expit(-(A * values + B)), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([wins, 1 - wins])
    first, second = np.triu_indices(n_classes, 1)
    diagonal = np.arange(n_classes)
    r = np.zeros((len(values), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    system = 1 - r * r.transpose(0, 2, 1)
    system[:, diagonal, diagonal] += np.einsum("sji,sji->si", r, r)
    # Left in, a class without weight would take up the disagreement between the others.
    present = classes_with_weight(A, B, n_classes)
    if len(present) < n_classes:
        system = system[:, present[:, np.newaxis], present]
    p = np.zeros((len(values), n_classes))
    with one_blas_thread():
        p[:, present] = np.linalg.solve(system, np.ones((len(values), len(present), 1)))[:, :, 0]
    p = np.maximum(p, np.finfo(np.float64).eps)  # so that its logarithm is finite
    return np.asarray(p / p.sum(axis=1, keepdims=True))


def classes_with_weight(A: Floats, B: Floats, n_classes: int) -> NDArray[np.intp]:
    """Return the classes that lose no pair for certain."""
    first, second = np.triu_indices(n_classes, 1)
    losers = np.where(B > 0, first, second)[(A == 0) & (np.abs(B) == _CERTAIN_LOG_ODDS)]
    return np.setdiff1d(np.arange(n_classes), losers)

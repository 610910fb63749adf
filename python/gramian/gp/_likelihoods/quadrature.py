"""Averages of a likelihood over a normal f, where either may be by far the narrower of the two."""

import abc

import numpy as np
from scipy import special

from gramian._runtime.types import Floats, Indices
from gramian.gp._likelihoods import Averaged, Derivatives

REACH = 7.5  # deviations, beyond which a normal density counts as 0
_N_NODES = 48
# Up to this deviation the tilted density is nearly normal, and a few Hermite nodes give 8 digits.
_NARROW = 0.25
_HERMITE_NODES, _HERMITE_WEIGHTS = (each[:, np.newaxis] for each in special.roots_hermitenorm(10))
_MOST_NEWTON_STEPS = 100
_LEAST_VARIANCE, _LEAST_SHARE = 1e-14, 1e-12


def stretched_nodes(
    centre: Floats, width: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Return the nodes and weights of a trapezoid rule that is finest within `width` of `centre`.

    It is even in t, where f = centre + 2 width sinh t. The nodes are along the first axis.
    """
    first, last = (np.arcsinh((end - centre) / (2 * width)) for end in (low, high))
    t, step = np.linspace(first, last, _N_NODES, retstep=True)
    return centre + 2 * width * np.sinh(t), 2 * width * step * np.cosh(t)


def normalised(logs: Floats) -> tuple[Floats, Floats]:
    """Return the logarithm of the sum along the first axis, and each term's share of it."""
    largest = logs.max(axis=0)
    shares = np.exp(logs - largest)
    total = shares.sum(axis=0)
    return largest + np.log(total), shares / total


class LogLinked(Averaged):
    """One in which f is a logarithm, so that its curvature changes little over a step of 1.

    Its average is taken about the mode of the tilted density, p(y | f) N(f).
    """

    @abc.abstractmethod
    def _derivatives(self, y: Floats, f: Floats) -> Derivatives:
        """Differentiate log p(y | f), less `_constant`, by f. The curvature need only guide."""

    @abc.abstractmethod
    def _constant(self, y: Floats) -> Floats | float:
        """Return the part of log p(y | f) that is free of f."""

    @abc.abstractmethod
    def _near_mode(self, y: Floats, mean: Floats, variance: Floats) -> Floats:
        """Return where to start looking for the mode."""

    def log_average(self, y: Floats, mean: Floats, variance: Floats) -> Derivatives:
        variance = np.maximum(variance, _LEAST_VARIANCE)
        mode, width = self._mode(y, mean, variance)
        terms = np.empty((3, len(y)))

        def average(rows: Indices, nodes: Floats, weights: Floats) -> None:
            own = self.for_rows(rows)
            terms[:, rows] = own._tilted(y[rows], mean[rows], variance[rows], nodes, weights)

        narrow, wide = np.flatnonzero(width <= _NARROW), np.flatnonzero(~(width <= _NARROW))
        weights = _HERMITE_WEIGHTS * np.exp(_HERMITE_NODES**2 / 2)
        average(narrow, mode[narrow] + width[narrow] * _HERMITE_NODES, width[narrow] * weights)
        centre, reach = mode[wide], REACH * np.sqrt(variance[wide])
        finest = np.minimum(width[wide], 1)
        average(wide, *stretched_nodes(centre, finest, centre - reach, centre + reach))
        return Derivatives(terms[0] + self._constant(y), terms[1], terms[2])

    def _mode(self, y: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the mode by Newton's method, and the deviation that its curvature gives."""
        mode = self._near_mode(y, mean, variance)
        for _ in range(_MOST_NEWTON_STEPS):
            _, slope, curvature = self._derivatives(y, mode)
            narrowed = variance / (1 + variance * curvature)
            step = narrowed * (slope - (mode - mean) / variance)
            mode = mode + np.clip(step, -1, 1)
            if np.all(step**2 < 1e-4 * np.minimum(narrowed, 1)):
                break
        return mode, np.sqrt(narrowed)

    def _tilted(
        self, y: Floats, mean: Floats, variance: Floats, nodes: Floats, weights: Floats
    ) -> Derivatives:
        value, slopes, _ = self._derivatives(y, nodes)
        prior = np.log(weights / np.sqrt(2 * np.pi * variance)) - (nodes - mean) ** 2 / variance / 2
        value, shares = normalised(value + prior)
        offsets = nodes - np.sum(shares * nodes, axis=0)
        slope = np.sum(shares * slopes, axis=0)
        # By Stein's lemma these two shares of `variance` sum to 1. Neither suffers cancellation.
        left = np.maximum(np.sum(shares * offsets**2, axis=0) / variance, _LEAST_SHARE)
        removed = np.sum(shares * offsets * (slope - slopes), axis=0)
        return Derivatives(value, slope, removed / (variance * (left + removed)))

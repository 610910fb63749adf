"""Kernels that compete for a fit, each with a prior on its hyperparameters and a price.

A prior is normal in θ, and centred where the kernel starts, so it follows the units of the data.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from gramian._optimise import Prior
from gramian._runtime.types import Floats
from gramian.kernels import Kernel
from gramian.kernels._theta import get_theta, with_theta

# Deviations of a logarithm: of one column's value about what all share, and of what they share.
TIED, FREE, WIDE = 0.1, 1.5, 2.5
# In log likelihood. Chance alone gains ½ for each parameter, and less where a prior shrinks it.
_PRICE, _SHRUNK_PRICE = 1.0, 0.5


@dataclass(frozen=True)
class Candidate:
    """A kernel, which is worth having only if it gains more log posterior than its `price`."""

    kernel: Kernel
    prior: Prior
    price: float = 0.0

    @classmethod
    def of(cls, kernel: Kernel, spread: float = FREE, width: float = WIDE) -> Self:
        """Shrink the entries of each per-column hyperparameter towards one factor of the start."""
        sizes = [int(free.sum()) for leaf in kernel._leaves() for free in leaf._free().values()]
        precision = block_diag(
            np.empty((0, 0)), *(_shrinking(size, spread, width) for size in sizes)
        )
        return cls(kernel, Prior(get_theta(kernel), precision), _price(sizes, spread))

    @classmethod
    def additive(cls, parts: Sequence[Kernel], spread: float = FREE) -> Self:
        """Sum kernels of one form, and shrink each hyperparameter towards that of the others."""
        kernel, n_each = functools.reduce(operator.add, parts), len(get_theta(parts[0]))
        precision = np.kron(_shrinking(len(parts), spread, WIDE), np.eye(n_each))
        prior = Prior(get_theta(kernel), np.asarray(precision, dtype=np.float64))
        return cls(kernel, prior, _price([len(parts)] * n_each, spread))

    def __add__(self, other: Candidate) -> Candidate:
        centre = np.append(self.prior.centre, other.prior.centre)
        prior = Prior(centre, block_diag(self.prior.precision, other.prior.precision))
        return Candidate(self.kernel + other.kernel, prior, self.price + other.price)

    def at(self, theta: Floats) -> Self:
        """Return the same candidate, with its kernel moved to `theta`."""
        return replace(self, kernel=with_theta(self.kernel, theta))


def total(terms: Sequence[Candidate]) -> Candidate:
    """Return the sum of the terms."""
    return functools.reduce(operator.add, terms)


def _shrinking(size: int, spread: float, width: float) -> Floats:
    """Return the precision of values within `spread` of a shared one, itself within `width`."""
    if size == 1:
        return np.array([[width**-2]])
    return (np.eye(size) - 1 / (size + (spread / width) ** 2)) / spread**2


def _price(sizes: Sequence[int], spread: float) -> float:
    n_shrunk = sum(sizes) - len(sizes) if spread > TIED else 0
    return _PRICE * len(sizes) + _SHRUNK_PRICE * n_shrunk

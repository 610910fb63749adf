"""Pre-images: the point z whose φ(z) is nearest to Σ γᵢ φ(xᵢ).

That z minimises J = k(z, z) − 2 Σ γᵢ k(z, xᵢ). For the RBF kernel, ∇J = 0 gives the fixed point
z = Σ γᵢ k(z, xᵢ) xᵢ / Σ γᵢ k(z, xᵢ) of Mika et al. (1999), equation 10. For other kernels of the
squared distance or of the dot product, the kernel's slope by that argument gives the weights. Some
γᵢ are negative, so a step can overshoot: it is halved until J falls.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import Matrix, is_sparse
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels import Kernel

_MAX_STEPS = 500
_TOL = 1e-6  # of the spread of the training rows


def bare_kernel(kernel: object) -> Kernel | None:
    """Return the kernel without constant factors, which move no pre-image, if it can iterate."""
    factors = kernel._factorise()[1] if isinstance(kernel, Kernel) else []
    return factors[0] if len(factors) == 1 and factors[0]._slope() is not None else None


class FixedPointIteration:
    """Pre-images of combinations of the rows `X`, for a result of `bare_kernel`."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: int) -> None:
        slope = kernel._slope()
        assert slope is not None
        self._kernel, self._slope, self._threads = kernel, slope, threads
        rows: Any = X.astype(np.float64)
        self._X = rows
        self._is_stationary = kernel._constant_diagonal() is not None
        self._origin: Floats = np.zeros(X.shape[1])
        if self._is_stationary and not is_sparse(X):  # which keeps the digits of timestamps
            self._origin = rows.mean(axis=0)
            self._X -= self._origin
        squares = self._X.multiply(self._X) if is_sparse(X) else self._X**2
        self._shortest_step = _TOL * math.sqrt(squares.sum() / X.shape[0])
        self._against = kernel._bind(self._X, threads)
        self._slope_against = None if slope is kernel else slope._bind(self._X, threads)

    def run(self, gammas: Floats, starts: Floats, fallbacks: Floats) -> tuple[Floats, int]:
        """Return a pre-image for each row of `gammas`, and how many were still moving at the end.

        A start at which the weights vanish or are negative gives way to its fallback.
        """
        points = starts - self._origin
        costs, steps, is_lost = self._evaluate(points, gammas)
        if is_lost.any():
            points[is_lost] = fallbacks[is_lost] - self._origin
            costs[is_lost], steps[is_lost], _ = self._evaluate(points[is_lost], gammas[is_lost])

        shares = np.ones((len(points), 1))
        for _ in range(_MAX_STEPS):
            moves = shares * steps
            moving = np.flatnonzero(np.linalg.norm(moves, axis=1) > self._shortest_step)
            if not moving.size:
                break
            trials = points[moving] + moves[moving]
            new_costs, new_steps, _ = self._evaluate(trials, gammas[moving])
            fell = new_costs < costs[moving]
            better = moving[fell]
            points[better], costs[better] = trials[fell], new_costs[fell]
            steps[better] = new_steps[fell]
            shares[better] = np.minimum(1.25 * shares[better], 1.0)
            shares[moving[~fell]] /= 2
        return points + self._origin, len(moving)

    def _evaluate(self, points: Floats, gammas: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """Return J at each point, the step to its next iterate, and whether it is a poor start."""
        threads = self._threads
        weights = _core.matrix(self._against(points), threads=threads) * gammas.T
        costs = -2 * weights.sum(axis=0)
        if self._slope_against is not None:
            weights = _core.matrix(self._slope_against(points), threads=threads) * gammas.T
        if self._is_stationary:
            totals = weights.sum(axis=0)
        else:
            costs += self._kernel.diag(points)
            totals = self._slope.diag(points)
        if is_sparse(self._X):
            pulls = (self._X.T @ weights).T
        else:
            pulls = _core.combine(_core.stored_gram(self._X), weights.T, threads=threads).T
        # Dividing by the absolute value makes every step point downhill.
        is_flat = np.abs(totals) < 1e-200
        steps = (pulls - totals[:, None] * points) / np.where(is_flat, 1, np.abs(totals))[:, None]
        return costs, steps, is_flat | (totals < 0)

"""Conjugate gradients for (K + αW⁻¹)c = y, which need only products with K.

With S = √W, it solves (SKS + αI)u = Sy, and c = Su. The preconditioner is FFᵀ + αI, for a randomly
pivoted Cholesky factor F of SKS (Díaz, Epperly, Frangella, Tropp and Webber 2023).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from gramian import _core
from gramian._memory import memory_budget
from gramian._pivoting import Floats, Indices, pivoted_cholesky
from gramian.gp._algebra import outer
from gramian.rkhs._kernel_matrix import KernelMatrix

_MOST_FACTOR_BYTES = 1_100_000_000
# The factor may cost as much as this many products with K.
_PRODUCTS_FOR_FACTOR = 30
# As a share of the trace. With a smaller shift, Woodbury's formula would cancel to nothing.
_LEAST_SHIFT = 1e-13


class IndefiniteError(np.linalg.LinAlgError):
    """The system has a direction of negative curvature."""


class RidgeSystem:
    """The matrix SKS + αI. Vectors are rows."""

    def __init__(self, matrix: KernelMatrix, weights: Floats, alpha: float) -> None:
        self.matrix, self.weights, self.alpha = matrix, weights, alpha
        self.roots = np.sqrt(weights)

    def times(self, vectors: Floats) -> Floats:
        """Return the product with each vector."""
        return self.roots * self.matrix.times(self.roots * vectors) + self.alpha * vectors

    def submatrix(self, rows: Indices | None, columns: Indices | None) -> _core.Gram:
        """Return part of SKS."""
        left, right = (self.roots if at is None else self.roots[at] for at in (rows, columns))
        return _core.product_gram(self.matrix.submatrix(rows, columns), outer(left, right))


def lengths(vectors: Floats) -> Floats:
    """Return the Euclidean length of each row."""
    return np.sqrt(_dots(vectors, vectors))


def iterate(system: RidgeSystem, targets: Floats, tol: float) -> Iterator[tuple[Floats, float]]:
    """Yield the solutions for some `targets` of length 1 or 0, and their largest residual.

    It ends at a true residual of `tol`, or when rounding keeps that from falling.
    """
    precondition = _preconditioner(system)
    solutions, residuals = np.zeros_like(targets), targets.copy()
    previous = math.inf
    # The recurrence drifts from the true residual, so each run ends with a check, and may restart.
    while tol < (largest := float(lengths(residuals).max())) < previous / 2:
        previous = largest
        directions, alignments = np.zeros_like(targets), np.ones(len(targets))
        while (active := np.flatnonzero(lengths(residuals) > tol)).size:
            steepest = precondition(residuals[active])
            alignment = _dots(residuals[active], steepest)
            kept = (alignment / alignments[active])[:, np.newaxis]
            directions[active] = direction = steepest + kept * directions[active]
            alignments[active] = alignment
            image = system.times(direction)
            curvature = _dots(direction, image)
            if not (np.minimum(curvature, alignment) > 0).all():
                raise IndefiniteError
            steps = (alignment / curvature)[:, np.newaxis]
            solutions[active] += steps * direction
            residuals[active] -= steps * image
            yield solutions, float(lengths(residuals).max())
        residuals = targets - system.times(solutions)


def _preconditioner(system: RidgeSystem) -> Callable[[Floats], Floats]:
    """Return the inverse of FFᵀ + αI, by Woodbury's formula."""
    matrix = system.matrix
    n_rows, threads = matrix.size, matrix.threads
    # F and FᵀF take n rank² multiply-adds, and a product with K takes n² entries.
    rank = min(
        math.isqrt(int(_PRODUCTS_FOR_FACTOR * n_rows * matrix.gram.cost_per_entry)),
        min(_MOST_FACTOR_BYTES, memory_budget() // 3) // (8 * n_rows),
    )
    # Once the trace that is left is α, the condition number is at most 2.
    factor = pivoted_cholesky(
        system.submatrix, rank, np.random.default_rng(0), threads, min_trace=system.alpha
    ).factor
    if not factor.size:
        return lambda vectors: vectors
    tall, wide = _core.stored_gram(factor), _core.stored_gram(factor.T)
    inner = _core.cross_product(tall, threads=threads)
    shift = max(system.alpha, _LEAST_SHIFT * float(np.trace(inner)))
    small = _core.Cholesky(_core.stored_gram(inner), np.full(len(inner), shift), threads=threads)

    def precondition(vectors: Floats) -> Floats:
        along = _core.combine(tall, vectors, threads=threads)
        solved = small.solve(_core.stored_gram(along), threads=threads)
        return vectors - _core.combine(wide, solved, threads=threads).T

    return precondition


def _dots(A: Floats, B: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->i", A, B)
    return dots

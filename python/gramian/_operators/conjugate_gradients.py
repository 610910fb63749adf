"""Conjugate gradients for (K + αW⁻¹)c = y, which need only products with K.

With S = √W, it solves (SKS + αI)u = Sy, and c = Su. The preconditioner is FFᵀ + αI, for a randomly
pivoted Cholesky factor F of SKS (Díaz, Epperly, Frangella, Tropp and Webber 2023).
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from gramian._operators.grams import outer
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.pivoted_cholesky import pivoted_cholesky
from gramian._operators.stored import stored_product
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget, require_memory
from gramian._runtime.types import Floats, Indices

_WORKING_VECTORS = 12  # for each target, temporaries included
_MOST_FACTOR_BYTES = 1_100_000_000
# The largest eigenvalue of SKS − FFᵀ is typically this many times its trace over the rank.
_LARGEST_PER_SHARE = 5
# As a share of the trace. With a smaller shift, Woodbury's formula would cancel to nothing.
_LEAST_SHIFT = 1e-13
_LEAST_RESIDUAL = 1e-17  # below it, only the recurrence would go on falling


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


def conjugate_gradients(
    system: RidgeSystem, targets: Floats, tol: float, should_stop: Callable[[int, float], bool]
) -> tuple[Floats, int, float]:
    """Return solutions for `targets` of length 1 or 0, the iterations, and the largest residual.

    It ends at a true residual of `tol`, when rounding keeps that from falling, or when
    ``should_stop(iterations, residual)``.
    """
    require_memory(
        8 * _WORKING_VECTORS * targets.size + system.matrix.packed_bytes(),
        f"Conjugate gradients for {len(targets):,} target(s) on {system.matrix.size:,} rows",
        "Fit fewer targets at a time, or use fewer rows.",
    )
    system, precondition = _prepare(system, len(targets), tol)
    solutions, residuals = np.zeros_like(targets), targets.copy()
    goal = max(tol, _LEAST_RESIDUAL)
    previous, n_iter, is_stopped = math.inf, 0, False
    # The recurrence drifts from the true residual, so each run ends with a check, and may restart.
    while tol < (largest := float(lengths(residuals).max())) < previous / 2 and not is_stopped:
        previous = largest
        directions, alignments = np.zeros_like(targets), np.ones(len(targets))
        while not is_stopped and (active := np.flatnonzero(lengths(residuals) > goal)).size:
            steepest = precondition(residuals[active])
            alignment = _dots(residuals[active], steepest)
            kept = (alignment / alignments[active])[:, np.newaxis]
            directions[active] = direction = steepest + kept * directions[active]
            alignments[active] = alignment
            image = system.times(direction)
            curvature = _dots(direction, image)
            if not (np.minimum(curvature, alignment) > 0).all():
                raise np.linalg.LinAlgError(
                    "K + alpha I is not positive definite, so conjugate gradients can't solve it. "
                    "Raise alpha, use a positive semi-definite kernel, or use solver='cholesky'."
                )
            steps = (alignment / curvature)[:, np.newaxis]
            solutions[active] += steps * direction
            residuals[active] -= steps * image
            n_iter += 1
            is_stopped = should_stop(n_iter, float(lengths(residuals).max()))
        residuals = targets - system.times(solutions)
    return solutions, n_iter, largest


def _prepare(
    system: RidgeSystem, width: int, tol: float
) -> tuple[RidgeSystem, Callable[[Floats], Floats]]:
    """Return the system, ready for many products, and the inverse of FFᵀ + αI."""
    matrix = system.matrix
    n_rows, threads = matrix.size, matrix.threads
    product_cost = n_rows**2 * matrix.product_cost(width, stored=matrix.can_be_stored())

    def expected_iterations(rank: int, trace: float) -> float:
        condition = 1 + _LARGEST_PER_SHARE * trace / max(rank, 1) / system.alpha
        return math.log(2 / max(tol, _LEAST_RESIDUAL)) / 2 * math.sqrt(condition)

    def is_enough(rank: int, trace: float) -> bool:
        # F and FᵀF take n rank² multiply-adds, which pay until they rival the iterations.
        return 3 * n_rows * rank**2 > expected_iterations(rank, trace) * product_cost

    max_rank = min(_MOST_FACTOR_BYTES, memory_budget() // 3) // (8 * n_rows)
    pivots, factor, residual = pivoted_cholesky(
        system.submatrix, max_rank, np.random.default_rng(0), threads, is_enough=is_enough
    )
    if residual.any():
        matrix = matrix.prepared_for(expected_iterations(len(pivots), float(residual.sum())), width)
    prepared = RidgeSystem(matrix, system.weights, system.alpha)
    return prepared, _woodbury(factor, system.alpha, threads)


def _woodbury(factor: Floats, alpha: float, threads: int) -> Callable[[Floats], Floats]:
    """Return the product with α(FFᵀ + αI)⁻¹ = I − F(FᵀF + αI)⁻¹Fᵀ."""
    if not factor.size:
        return lambda vectors: vectors
    inner = _core.cross_product(_core.stored_gram(factor), threads=threads)
    shift = max(alpha, _LEAST_SHIFT * float(np.trace(inner)))
    small = _core.Cholesky(_core.stored_gram(inner), np.full(len(inner), shift), threads=threads)

    def precondition(vectors: Floats) -> Floats:
        along = stored_product(factor.T, vectors, threads)
        solved = small.solve(_core.stored_gram(along.T), threads=threads)
        return vectors - stored_product(factor, solved, threads)

    return precondition


def _dots(A: Floats, B: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->i", A, B)
    return dots

"""Block Lanczos with full orthogonalisation and thick restarts. Vectors are rows.

Each step takes the best approximations within a basis (Rayleigh-Ritz), and extends the basis by the
residuals of those that have not converged. A kernel entry costs the same however many vectors it
multiplies, which is why blocks pay. They also find every copy of a repeated eigenvalue. Where
a low-rank approximation is good enough, it gives the start and preconditions the residuals.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.lapack import projected_eigenpairs
from gramian._operators.nystrom import NystromGuide
from gramian._operators.stored import row_products
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.progress import share_of_digits
from gramian._runtime.types import Floats

_SPARE_VECTORS = 4
_BLOCKS_IN_BASIS = 8
_BLOCKS_KEPT = 3
# A unit vector adds nothing to a basis if its squared distance from it is below this.
_DEPENDENT = 1e-12


class Rounding(NamedTuple):
    """How far rounding may move an eigenvalue."""

    of_products: float
    of_entries: float  # at least as much, and more for a matrix that came in float32


def basis_size(count: int) -> int:
    """Return the most vectors that are held to find `count` eigenpairs."""
    return _BLOCKS_IN_BASIS * (count + _SPARE_VECTORS)


def lanczos(
    matrix: KernelMatrix,
    count: int,
    centred: bool,
    tol: float,
    rounding: Rounding,
    random: np.random.RandomState,
    *,
    max_iter: int,
    progress: Callable[[float, float], None] | None,
) -> tuple[Floats, Floats, float, int]:
    """Return the `count` largest values, their vectors, the worst ‖Kv − λv‖/λ, and the iterations.

    It ends once that is at most `tol`. A residual that is within the rounding counts as 0.
    """
    n_rows, threads = matrix.size, matrix.threads
    width, capacity = count + _SPARE_VECTORS, basis_size(count)
    require_memory(
        8 * n_rows * (2 * capacity + 8 * width) + 40 * capacity**2 + matrix.packed_bytes(),
        f"Finding {count:,} eigenvectors of {n_rows:,} rows",
        "Ask for fewer components, or use fewer rows.",
    )
    basis, images = np.empty((2, capacity, n_rows))
    projected, size, n_iter = np.zeros((capacity, capacity)), 0, 0
    guide = NystromGuide(matrix, width, centred, random) if matrix.is_known_mercer else None
    if guide is not None and not guide.covers(count):
        guide = None
    block = random.standard_normal((width, n_rows)) if guide is None else guide.start()

    while len(block := _orthonormalise(block, basis[:size], threads)):
        new = slice(size, size := size + len(block))
        basis[new] = block
        images[new] = _centre(matrix.times(_centre(block))) if centred else matrix.times(block)
        projected[new, :size] = row_products(images[new], basis[:size], threads)
        values, mixtures = projected_eigenpairs(projected[:size, :size])
        values, mixtures = values[::-1], mixtures.T[::-1]

        vectors = _mix(mixtures[:width], basis[:size], threads)
        block = _mix(mixtures[:width], images[:size], threads) - values[:width, None] * vectors
        scale = max(float(np.abs(values).max()), np.finfo(np.float64).tiny)
        block /= scale
        lengths = np.linalg.norm(block, axis=1)
        is_null = np.abs(values[:width]) <= rounding.of_entries
        noise = np.where(is_null, rounding.of_entries, rounding.of_products)
        floor = np.maximum(noise / scale, 64 * np.finfo(np.float64).eps)
        errors = np.where(lengths > floor, lengths, 0) / (np.abs(values[:width]) / scale + floor)
        worst, n_iter = float(errors[:count].max()), n_iter + 1
        if progress:
            progress(share_of_digits(worst, tol), worst)
        if worst <= tol or n_iter == max_iter:
            break
        block = block[errors > tol]
        if guide is not None:
            block = guide.precondition(block, values[:width][errors > tol])

        if size + len(block) > capacity:
            kept = _BLOCKS_KEPT * width
            basis[:kept] = _mix(mixtures[:kept], basis[:size], threads)
            images[:kept] = _mix(mixtures[:kept], images[:size], threads)
            projected[:kept, :kept], size = np.diag(values[:kept]), kept
    return values[:count], vectors[:count], worst, n_iter


def _orthonormalise(block: Floats, basis: Floats, threads: int) -> Floats:
    """Return an orthonormal basis of what `block` adds to `basis` (Stathopoulos and Wu 2002)."""
    block = block / np.linalg.norm(block, axis=1, keepdims=True)
    for _ in range(2):  # the second pass removes the rounding of the first
        if len(basis):
            block = block - _mix(row_products(block, basis, threads), basis, threads)
        squares, mixtures = projected_eigenpairs(row_products(block, block, threads))
        is_new = squares > _DEPENDENT
        if not is_new.any():
            return np.empty((0, block.shape[1]))
        block = _mix((mixtures[:, is_new] / np.sqrt(squares[is_new])).T, block, threads)
    return block


def _centre(vectors: Floats) -> Floats:
    centred: Floats = vectors - vectors.mean(axis=1, keepdims=True)
    return centred


def _mix(weights: Floats, vectors: Floats, threads: int) -> Floats:
    """Return weights @ vectors."""
    return _core.combine(_core.stored_gram(vectors), weights, threads=threads).T

"""Randomly pivoted Cholesky: a low-rank factor of a kernel matrix, from a few of its columns.

Each pivot is drawn in proportion to the diagonal of the residual K − FFᵀ (Chen, Epperly, Tropp and
Webber 2022). A block of pivots is proposed at once and thinned by rejection, which keeps that
distribution and leaves the work to matrix products (Epperly, Tropp and Webber 2024).
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats, Indices

# Given some rows and columns of a symmetric matrix, it returns their Gram. None stands for all.
Submatrix: TypeAlias = Callable[[Indices | None, Indices | None], _core.Gram]

_PROPOSALS = 120
_WORK_COLUMNS = 3 * _PROPOSALS
# A residual below this share of its row's diagonal entry is rounding.
_ROUNDING = 1e-12


class PivotedCholesky(NamedTuple):
    """K ≈ factor @ factor.T, with equality on the rows and columns `pivots`."""

    pivots: Indices  # distinct, in the order in which they were drawn
    factor: Floats  # of shape (n, len(pivots)); factor[pivots] is lower triangular, to rounding
    residual: Floats  # the diagonal of K − factor @ factor.T, and 0 where that is rounding


def pivoted_cholesky(
    submatrix: Submatrix,
    max_rank: int,
    random: np.random.Generator | np.random.RandomState,
    threads: int,
    *,
    is_enough: Callable[[int, float], bool] | None = None,
) -> PivotedCholesky:
    """Factorise a positive semi-definite matrix, in O(n rank²) operations and 8 n rank bytes.

    It stops short of `max_rank` once the residual is rounding, so a duplicate of a pivot is never
    drawn, or once ``is_enough(rank, trace of the residual)``, which is asked after each block.
    """
    diagonal = _core.diagonal(submatrix(None, None), threads=threads)
    n_rows = len(diagonal)
    max_rank = min(max_rank, n_rows)
    require_memory(
        8 * n_rows * (max_rank + min(_WORK_COLUMNS, 3 * max_rank)),
        f"A factor of rank {max_rank:,} on {n_rows:,} rows",
        "Use fewer rows, or a lower rank.",
    )
    floor = _ROUNDING * np.abs(diagonal)
    residual = np.maximum(diagonal, 0.0)
    # Transposed, so that the pages of columns that are never reached are never touched.
    columns = np.empty((max_rank, n_rows))
    pivots = np.empty(0, np.intp)

    while (rank := len(pivots)) < max_rank and residual.any():
        if rank and is_enough and is_enough(rank, float(residual.sum())):
            break
        shares = residual / residual.max()
        proposals = random.choice(n_rows, _PROPOSALS, p=shares / shares.sum())
        known = columns[:rank, proposals]
        block = _residual_columns(submatrix(proposals, proposals), known, known, threads)
        # Taking the block's own diagonal means that a round accepts a pivot or rules some out.
        residual[proposals] = np.diagonal(block)
        thresholds = np.maximum(random.random(_PROPOSALS) * np.diagonal(block), floor[proposals])
        accepted = _thin(block, proposals, thresholds)[: max_rank - rank]
        if accepted:
            new = proposals[accepted]
            corner = _core.stored_gram(block[np.ix_(accepted, accepted)].T)  # _thin's triangle
            lower = _core.Cholesky(corner, np.zeros(len(new)), threads=threads)
            rest = _residual_columns(
                submatrix(None, new), columns[:rank], known[:, accepted], threads
            )
            added = lower.solve_lower(_core.stored_gram(rest.T), threads=threads)
            for rows in row_chunks(added):
                columns[rank : rank + len(new), rows] = added[rows].T
            residual -= np.einsum("ij,ij->i", added, added)
            residual[new] = 0.0
            pivots = np.concatenate([pivots, new])
        residual[residual <= floor] = 0.0
    return PivotedCholesky(pivots, columns[: len(pivots)].T, residual)


def _residual_columns(gram: _core.Gram, left: Floats, right: Floats, threads: int) -> Floats:
    """Return gram − leftᵀ right."""
    values = _core.matrix(gram, threads=threads)
    if len(left):
        values -= _core.combine(_core.stored_gram(left), right.T, threads=threads)
    return values


def _thin(block: Floats, proposals: Indices, thresholds: Floats) -> list[int]:
    """Accept in turn each proposal whose residual, after those accepted, passes its threshold."""
    block = block.copy()
    accepted: dict[int, int] = {}
    for position, row in enumerate(proposals.tolist()):
        if block[position, position] > thresholds[position] and row not in accepted:
            accepted[row] = position
            column = block[position:, position] / math.sqrt(block[position, position])
            block[position:, position:] -= np.outer(column, column)
    return list(accepted.values())

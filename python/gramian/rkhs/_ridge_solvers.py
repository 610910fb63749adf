"""The solution of (K + αW⁻¹)c = y, and the choice between factorising and iterating."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import warn
from gramian._operators.conjugate_gradients import (
    RidgeSystem,
    conjugate_gradients,
    lengths,
    share_done,
)
from gramian._operators.lapack import least_squares
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget, require_memory
from gramian._runtime.progress import gap_bar
from gramian._runtime.types import Floats

_DEFAULT_MAX_ITER = 1000
# Conjugate gradients are tried if a factorisation would cost more than this many products with K.
_FEWEST_PRODUCTS = 160
_POOR_RESIDUAL = 0.01
_WORKING_VECTORS = 5  # for each target
_EPSILON = float(np.finfo(np.float64).eps)


class Options(NamedTuple):
    """KernelRidge's parameters of these names."""

    solver: str
    tol: float
    max_iter: int | None
    verbose: bool


class Solution(NamedTuple):
    """The coefficients, with a row for each target, and how they were found."""

    coefficients: Floats
    solver: str
    n_iter: int
    residual: float


def solve_ridge(system: RidgeSystem, targets: Floats, options: Options) -> Solution:
    """Solve for each row of `targets`, and warn if the result is not what was asked for."""
    # Targets of length 1 make every residual relative, and no square can overflow.
    scaled = system.roots * targets
    sizes = np.abs(scaled).max(axis=1, keepdims=True)
    sizes[sizes == 0] = 1.0
    sizes *= np.maximum(lengths(scaled / sizes), 1.0)[:, np.newaxis]
    solution = _solve(system, scaled / sizes, options)
    if solution.solver == "lstsq":
        warn(
            UserWarning,
            "K + alpha I is singular or indefinite, so a least-squares solution is used. Raise "
            "alpha, scale the features, or test the kernel with gramian.rkhs.check_mercer.",
        )
    elif solution.solver == "cholesky" and solution.residual > _POOR_RESIDUAL:
        warn(
            linalg.LinAlgWarning,
            f"The solution leaves a residual of {solution.residual:.2g}, so K + alpha I is nearly "
            "singular or not symmetric. Raise alpha, or test K with gramian.rkhs.check_mercer.",
        )
    elif solution.solver == "cg" and solution.residual > options.tol:
        warn(
            ConvergenceWarning,
            f"Conjugate gradients stopped after {solution.n_iter} iterations at a residual of "
            f"{solution.residual:.2g}, above tol={options.tol:g}. Raise alpha, tol or max_iter, or "
            "scale the features.",
        )
    return solution._replace(coefficients=solution.coefficients * system.roots * sizes)


def _solve(system: RidgeSystem, targets: Floats, options: Options) -> Solution:
    n_rows, max_iter = system.matrix.size, options.max_iter or _DEFAULT_MAX_ITER
    if options.solver == "cg" and system.alpha == 0:
        raise ValueError("solver='cg' needs alpha above 0. Raise it, or use solver='cholesky'.")
    if options.solver == "cholesky" or system.alpha == 0:
        return _factorise(system, targets, options)
    if options.solver == "cg" or 2 * _factor_bytes(n_rows) > memory_budget():
        return _iterate(system, targets, options, max_iter)

    # Iterating for no longer than a factorisation takes is never much worse than the better one.
    cost = system.matrix.product_cost(len(targets), stored=system.matrix.can_be_stored())
    products = int(n_rows / 6 / cost)
    if products >= _FEWEST_PRODUCTS:
        try:
            solution = _iterate(system, targets, options, min(products, max_iter), may_give_up=True)
        except np.linalg.LinAlgError:
            return _factorise(system, targets, options)
        if solution.residual <= options.tol:
            return solution
    return _factorise(system, targets, options)


def _iterate(
    system: RidgeSystem,
    targets: Floats,
    options: Options,
    max_iter: int,
    *,
    may_give_up: bool = False,
) -> Solution:
    with gap_bar("KernelRidge", options.tol, verbose=options.verbose) as progress:

        def should_stop(n_iter: int, residual: float) -> bool:
            share = share_done(residual, options.tol)
            if progress:
                progress(share, residual)
            is_hopeless = n_iter >= max_iter / 4 and share < n_iter / max_iter / 2
            return n_iter >= max_iter or (may_give_up and is_hopeless)

        solutions, n_iter, residual = conjugate_gradients(system, targets, options.tol, should_stop)
    return Solution(solutions, "cg", n_iter, residual)


def _factorise(system: RidgeSystem, targets: Floats, options: Options) -> Solution:
    matrix = system.matrix
    require_memory(
        _factor_bytes(matrix.size) + matrix.packed_bytes() + _WORKING_VECTORS * targets.nbytes,
        f"A Cholesky factor of {matrix.size:,} rows",
        "Use solver='cg' and an alpha above 0, which takes memory in proportion to the rows.",
    )
    added = system.alpha / system.weights
    rounding = 16 * math.sqrt(matrix.size) * _EPSILON * (matrix.diagonal() + added)
    try:
        with gap_bar("KernelRidge", options.tol, verbose=options.verbose) as progress:
            factor = _core.Cholesky(matrix.gram, added, threads=matrix.threads, progress=progress)
    except _core.NotPositiveDefiniteError:
        return _least_squares(system, targets)
    if (factor.diagonal**2 <= rounding).any():
        del factor
        return _least_squares(system, targets)
    columns = _core.stored_gram((targets / system.roots).T)
    solutions = factor.solve(columns, threads=matrix.threads) / system.roots
    return _checked(system, targets, solutions, "cholesky")


def _least_squares(system: RidgeSystem, targets: Floats) -> Solution:
    values = system.matrix.dense(
        3,
        "K + alpha I is singular or indefinite, and a least-squares solution",
        "Raise alpha, or use a positive semi-definite kernel.",
        beside=_WORKING_VECTORS * targets.nbytes,
    )
    values *= system.roots
    values *= system.roots[:, np.newaxis]
    values[np.diag_indices_from(values)] += system.alpha
    return _checked(system, targets, least_squares(values, targets.T).T, "lstsq")


def _checked(system: RidgeSystem, targets: Floats, solutions: Floats, solver: str) -> Solution:
    residual = float(lengths(targets - system.times(solutions)).max())
    return Solution(solutions, solver, 1, residual)


def _factor_bytes(n_rows: int) -> int:
    return 4 * n_rows * (n_rows + 1000)  # the triangle, its diagonal tiles and the solves' panels

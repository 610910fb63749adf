"""The programme that both outlier detectors solve, in the units of libsvm's one-class SVM.

With n the total weight of the normal rows, it minimises ``½βᵀKβ − νn Σβᵢrᵢ`` subject to
``Σβᵢ = νn`` and ``0 ≤ βᵢ ≤ weightᵢ``. A known anomaly has ``−weightᵢ ≤ βᵢ ≤ 0`` instead. The reward
r is 0 for the one-class SVM, and half the kernel's diagonal for SVDD.

Rows whose β is free lie on the boundary, and with repeated rows those may be most of the data. So
the boundary is moved out by all that the solver and rounding leave uncertain, and they are inside.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError, InPython, Message, Parameter
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.svm._machine import SupportVectorMachine
from gramian.svm._solver import Solver, stopped_by
from gramian.svm._training import TrainingSet
from gramian.svm._warm_start import snap_to_bounds

# Within these, the squares of the solver's variables are floats too.
_LARGEST_TOTAL = 1e100
_SMALLEST_DIAGONAL = 1e-50
# A narrow kernel's boundary lies at about ν k(x, x), so the tolerance shrinks with a ν below this.
_SMALL_NU = 0.01
ROUNDING = 1e-11  # of a kernel sum, relative to the size of its terms


class Boundary(NamedTuple):
    """A solution, with α = β/νn as the coefficients that sum to 1."""

    beta: Floats
    level: float  # of (Kα)ᵢ − rᵢ, on the boundary
    slack: float  # how far below `level` a row on the boundary may score
    squared_norm: float  # αᵀKα
    solutions: _core.Solutions
    unit: float  # in which those measure β
    left_out: float  # of their objective

    def is_on(self, scores: Floats | float) -> NDArray[np.bool_]:
        """Tell which scores the solver can't tell from the boundary's."""
        return np.asarray(np.abs(scores - self.level) <= self.slack)

    def record(self, model: SupportVectorMachine) -> None:
        """Keep the certificate in the `model`."""
        model._record(self.solutions, self.unit)
        model.dual_objective_ = model.dual_objective_ + self.left_out


@dataclass(frozen=True)
class BoundaryProblem:
    """The programme for νn = `total`. An anomaly's weight is negative."""

    training: TrainingSet
    signed_weights: Floats
    total: float
    diagonal: Floats
    rewards: Floats

    def solve(self, solver: Solver, previous: Floats | None) -> Boundary:
        """Solve it, starting from the β `previous`."""
        total, rows = self.total, np.flatnonzero(self.signed_weights)
        _check_total(total)
        rewards, diagonal = self.rewards[rows], np.abs(self.diagonal[rows])
        unit = _unit(total, len(rows), float(diagonal.max()))
        size, bounds = total / unit, self.signed_weights[rows]
        if bounds.min() > 0:
            bounds = np.minimum(bounds, 2 * total)  # still out of reach, and now can't overflow
        bounds = bounds / unit
        # The sum is fixed, so only the rewards' differences matter. For RBF there are none.
        least = float(rewards.min())
        solutions = solver.run(
            _core.solve,
            self.training.gram,
            point=rows,
            linear=size * (least - rewards),
            low=np.minimum(bounds, 0),
            high=np.maximum(bounds, 0),
            sums=[size],
            start=None if previous is None else _start_from(previous[rows], bounds, unit),
        )
        beta = np.zeros(len(self.signed_weights))
        beta[rows] = solutions.coefficients * unit
        level = float(solutions.multipliers[0, 0]) / size - least
        # The wide gap of a solve that was cut short would put every row inside.
        gap = float(solutions.gap[0] + solutions.gap_error[0])
        if not stopped_by(solutions, _core.Stop.PRECISION)[0]:
            gap = min(gap, solver.tol)
        typical_term = float((np.abs(beta[rows]) / total * np.sqrt(diagonal)).sum()) ** 2
        slack = gap / size + ROUNDING * typical_term + sys.float_info.min
        squared_norm = float(solutions.squared_norm[0]) / size**2
        return Boundary(beta, level, slack, squared_norm, solutions, unit, least * total**2)


def _check_total(total: float) -> None:
    if not sys.float_info.min <= total < _LARGEST_TOTAL:
        raise InputError(
            Message(Parameter("nu"), " times the "),
            InPython("total sample_weight", "number of rows"),
            f" is {total:g}, which float64 can't work with. ",
            Message("Bring ", Parameter("nu"), " (or ", Parameter("C"), ")"),
            Message(InPython(" and the weights"), " nearer to 1."),
        )


def _unit(total: float, n_rows: int, largest_diagonal: float) -> float:
    """Return the power of two in which to measure β, and so the factor on the tolerance.

    Every gradient shrinks with νn and with the kernel's values. Where those are small, a gap of tol
    would be met by any start.
    """
    exponent = min(math.floor(math.log2(total) + math.log2(min(1, 1 / _SMALL_NU / n_rows))), 0)
    if 0 < largest_diagonal < 1:
        exponent += round(math.log2(max(largest_diagonal, _SMALLEST_DIAGONAL)))
    return max(2.0**exponent, sys.float_info.min)


def _start_from(previous: Floats, bounds: Floats, unit: float) -> Floats:
    limit = np.abs(bounds) * unit
    return snap_to_bounds(np.clip(previous, -limit, limit) / unit, bounds)

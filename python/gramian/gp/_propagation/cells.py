"""Cells of rows that are so close, for the little that each tells, that they count as one point.

A label or a small count is a very noisy reading, so a few dozen neighbours say little about f.
Pooled at their centre c, the rows of a cell make one good reading. Each then carries a further
noise, its spread E (f(x) − f(c))². A cell is split until its load, the sum of its rows' spreads
times their precisions, is small: until its own rows could hardly detect that f varies within it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gramian._operators.sorting import first_rows, rank_rows
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import Pooled
from gramian.gp._vecchia.formula import KernelFormula
from gramian.gp._vecchia.neighbours import Metric
from gramian.kernels import Kernel

_MOST_LOAD = 0.25
_LEAST_CELLS = 1000  # so that the next kernel can still find detail that this one has missed
_MOST_COLUMNS = 6  # In more, hardly any two rows are close.
_FAINT_WEIGHT = 1e-6  # of a column that the kernel's metric leaves out


@dataclass(frozen=True, eq=False)
class Cells:
    """The points `X`, and the number of each one's cell, from 0 without a gap."""

    X: Floats
    numbers: Indices

    @classmethod
    def of_equal_rows(cls, X: Floats) -> Self:
        """Return those that lose nothing."""
        return cls(X, rank_rows(X.T))

    @classmethod
    def coarsest(cls, X: Floats, kernel: Kernel) -> Self:
        """Return those from which to start splitting. Codes of a table have no centre."""
        if kernel._encoding() or X.shape[1] > _MOST_COLUMNS or len(X) <= _LEAST_CELLS:
            return cls.of_equal_rows(X)
        return cls(X, np.zeros(len(X), np.intp))

    def __len__(self) -> int:
        return len(self._sizes)

    @cached_property
    def centres(self) -> Floats:
        firsts = self.X[first_rows(self.numbers)]  # from which equal rows lose no digit
        return firsts + self._means(self.X - firsts[self.numbers])

    def pooling(self, values: Floats, variances: Floats) -> Observations:
        """Return a reading for each row, at the centre of its cell."""
        if len(self) == len(self.X):
            return Observations(self.X, values[:, np.newaxis], variances)
        readings = Observations(self.centres[self.numbers], values[:, np.newaxis], variances)
        return Pooled.of(readings, self.numbers, 0.0)

    def spreads(self, kernel: Kernel, threads: int) -> Floats:
        """Return each row's E (f(x) − f(c))²."""
        spreads = np.zeros(len(self.X))
        rows = np.flatnonzero(np.not_equal(self.X, self.centres[self.numbers]).any(axis=1))
        if not len(rows):
            return spreads
        formula, own = KernelFormula(kernel, self.X[0]), self.numbers[rows]
        prior, centres = kernel.diag(self.centres), formula.table(self.centres)
        nugget = np.full(len(self), np.finfo(np.float64).tiny)  # for a centre without variance
        points, no_noise = formula.table(self.X[rows]), np.zeros(len(rows))
        pairs = _core.Neighbourhoods(formula.core, centres, nugget, points, no_noise, own[:, None])
        weights, left, _ = pairs.krige(centres[:, :0], threads=threads)
        spreads[rows] = np.maximum(left, 0) + (1 - weights[:, 0]) ** 2 * prior[own]
        return spreads

    def refined(self, kernel: Kernel, precisions: Floats, threads: int) -> Cells:
        """Halve the cells until none is crowded or overloaded."""
        if kernel._encoding() or self.X.shape[1] > _MOST_COLUMNS:
            return self
        coordinates = Metric(kernel, self.X)(self.X)
        ranges = np.ptp(self.X, axis=0)
        faint = (
            _FAINT_WEIGHT * np.ptp(coordinates) * (self.X - self.X[0]) / (ranges + (ranges == 0))
        )
        coordinates, cells = np.hstack([coordinates, faint]), self
        while True:
            finer = cells._halved(cells._sizes > len(self.X) / _LEAST_CELLS, coordinates)
            if len(finer) == len(cells):
                loads = np.bincount(cells.numbers, precisions * cells.spreads(kernel, threads))
                finer = cells._halved(loads > _MOST_LOAD, coordinates)
            if len(finer) == len(cells):
                return cells
            cells = finer

    @cached_property
    def _sizes(self) -> Indices:
        return np.bincount(self.numbers)

    def _means(self, values: Floats) -> Floats:
        totals = [np.bincount(self.numbers, column) for column in values.T]
        return np.column_stack(totals) / self._sizes[:, np.newaxis]

    def _halved(self, is_chosen: NDArray[np.bool_], coordinates: Floats) -> Cells:
        """Cut the chosen cells through their means, across their widest coordinates."""
        if not is_chosen.any():
            return self
        offsets = coordinates - self._means(coordinates)[self.numbers]
        widest = self._means(offsets**2).argmax(axis=1)[self.numbers]
        is_above = is_chosen[self.numbers] & (offsets[np.arange(len(offsets)), widest] > 0)
        halves = 2 * self.numbers + is_above
        return Cells(self.X, (np.cumsum(np.bincount(halves) > 0) - 1)[halves])

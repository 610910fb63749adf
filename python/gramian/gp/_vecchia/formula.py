"""A kernel as the core evaluates it on small sets of points: a sum of products, on a table.

The table holds the columns of X and, for each periodic factor, the points on its circles and their
derivatives by the logarithm of the period.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.kernels import Constant, Kernel, Periodic
from gramian.kernels._composite import Product, Sum
from gramian.kernels._elementary import ElementaryKernel, FamilyKernel
from gramian.kernels._theta import free_parameters


class Term(NamedTuple):
    """A product: its constants' value, its other factors, and the slots in θ of the constants."""

    amplitude: float
    factors: list[int]
    slots: list[int]


@dataclass(frozen=True)
class Factor:
    """An elementary kernel, its features' columns in the table, and its entries' slots in θ."""

    kernel: FamilyKernel
    columns: Indices
    slots: dict[str, Indices]

    @property
    def scale(self) -> Floats:
        """Of each feature."""
        return np.broadcast_to(self.kernel._family()["scale"], self.columns.shape)

    def add_to(self, formula: _core.KernelFormula) -> None:
        """State this factor and its derivatives to the core."""
        # A length scale divides its feature. A period's derivatives follow the features.
        n_features = len(self.columns)
        tangents = [
            (feature, int(self.columns[feature]) + offset, rate, slot)
            for name, offset, rate in (("length_scale", 0, -1.0), ("period", n_features, 1.0))
            for feature, slot in enumerate(self._slot_of_each_feature(name))
            if slot >= 0
        ]
        shape: dict[str, Any] = {
            f"{name}_slot": int(self.slots[name][0])
            for name in ("gamma", "coef0", "alpha")
            if name in self.slots
        }
        layout: dict[str, Any] = {"columns": self.columns.tolist(), "scale": self.scale.tolist()}
        formula.add_factor(**self.kernel._family() | layout | shape, tangents=tangents)

    def _slot_of_each_feature(self, name: str) -> list[int]:
        slots = self.slots.get(name, np.array([-1]))
        return [int(slot) for slot in slots.repeat(len(self.columns) // len(slots))]


class KernelFormula:
    """The expansion of `kernel`, for points like `origin`, from which phases are counted."""

    def __init__(self, kernel: Kernel, origin: Floats) -> None:
        self.factors: list[Factor] = []
        self._origin = origin
        self._n_columns, self._n_slots = len(origin), 0
        self.terms = self._expand(kernel)
        self.core = _core.KernelFormula(self._n_columns, self._n_slots)
        for factor in self.factors:
            factor.add_to(self.core)
        for term in self.terms:
            self.core.add_term(*term)

    def table(self, X: Floats) -> Floats:
        """Return the table's rows for these points."""
        periodic = [each.kernel for each in self.factors if isinstance(each.kernel, Periodic)]
        if not periodic:
            return X
        return np.hstack([X, *(self._circles(kernel, X) for kernel in periodic)])

    def _circles(self, kernel: Periodic, X: Floats) -> Floats:
        active = kernel._active(X)
        points = np.asarray(kernel._features(active))
        # Turning a whole circle changes no distance, so any origin serves, and a near one is exact.
        turn = (kernel._active(self._origin[np.newaxis]) - active) * (2 * np.pi) / kernel.period
        velocity = np.stack([-points[:, 1::2] * turn, (points[:, ::2] + 1) * turn], axis=-1)
        return np.hstack([points, velocity.reshape(points.shape)])

    def _expand(self, kernel: Any) -> list[Term]:
        if isinstance(kernel, Sum):
            return self._expand(kernel.k1) + self._expand(kernel.k2)
        if isinstance(kernel, Product):
            return [
                Term(a.amplitude * b.amplitude, a.factors + b.factors, a.slots + b.slots)
                for a, b in itertools.product(self._expand(kernel.k1), self._expand(kernel.k2))
            ]
        slots = self._take_slots(kernel)
        if isinstance(kernel, Constant):
            return [Term(kernel.value, [], [int(slot[0]) for slot in slots.values()])]
        kernel._check_width(len(self._origin))
        columns = np.arange(len(self._origin))[kernel._columns()]
        if isinstance(kernel, Periodic):
            columns = self._n_columns + np.arange(2 * len(columns))
            self._n_columns += 2 * len(columns)
        self.factors.append(Factor(kernel, columns, slots))
        return [Term(1.0, [len(self.factors) - 1], [])]

    def _take_slots(self, leaf: ElementaryKernel) -> dict[str, Indices]:
        """Give the next slots to the free entries of each parameter, and -1 to its others."""
        slots = {}
        for name, free in free_parameters(leaf):
            slots[name] = np.where(free, self._n_slots + free.cumsum() - 1, -1)
            self._n_slots += int(free.sum())
        return slots

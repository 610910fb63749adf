"""A kernel as the core evaluates it on small sets of points: a sum of products, on a table.

The table holds the columns of X, and then those that the kernel's factors derive from them, such as
the points on a periodic kernel's circles and their derivatives by the logarithm of the period.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.kernels import Kernel
from gramian.kernels._base import ElementaryKernel
from gramian.kernels._family import FamilyKernel


class Term(NamedTuple):
    """A product: its constants' value, its other factors, and the slots in θ of the constants."""

    amplitude: float
    factors: list[int]
    slots: list[int]


def factors_on(kernel: Kernel, X: Floats) -> list[tuple[FamilyKernel, Floats]]:
    """Return the elementary kernels other than constants, each with the points that it is given."""
    leaves = zip(kernel._leaves(), kernel._inputs(X), strict=True)
    return [(leaf, points) for leaf, points in leaves if isinstance(leaf, FamilyKernel)]


class Table:
    """The columns that `read` gives for each factor, side by side, for points like `origin`."""

    def __init__(
        self,
        kernel: Kernel,
        origin: Floats,
        read: Callable[[FamilyKernel, Floats, Floats], tuple[Floats, Indices]],
    ) -> None:
        self._kernel, self._read = kernel, read
        self._origins = [point for _, point in factors_on(kernel, origin[np.newaxis])]
        blocks, self.columns = self._blocks(origin[np.newaxis])
        self.width = sum(block.shape[1] for block in blocks)

    def __call__(self, X: Floats) -> Floats:
        """Return the table's rows for these points."""
        blocks, _ = self._blocks(X)
        return X if len(blocks) == 1 else np.hstack(blocks)

    def _blocks(self, X: Floats) -> tuple[list[Floats], list[Indices]]:
        """Return the arrays that the factors read, once each, and each factor's columns."""
        blocks, starts, columns = [X], {id(X): 0}, []
        for (factor, points), origin in zip(
            factors_on(self._kernel, X), self._origins, strict=True
        ):
            block, own = self._read(factor, points, origin)
            if id(block) not in starts:
                starts[id(block)] = sum(each.shape[1] for each in blocks)
                blocks.append(block)
            columns.append(starts[id(block)] + own)
        return blocks, columns


class KernelFormula:
    """The expansion of `kernel`, for points like `origin`, from which phases are counted."""

    def __init__(self, kernel: Kernel, origin: Floats) -> None:
        kernel._check_width(len(origin))
        self.table = Table(kernel, origin, lambda factor, X, first: factor._tabulate(X, first))
        self.factors: list[FamilyKernel] = []
        counter = itertools.count()
        slots = [_take_slots(leaf, counter) for leaf in kernel._leaves()]
        self.core = _core.KernelFormula(self.table.width, next(counter))
        leaves = map(self._add, kernel._leaves(), slots)
        self.terms = [_multiply(term) for term in kernel._terms(leaves)]
        for term in self.terms:
            self.core.add_term(*term)

    def _add(self, leaf: ElementaryKernel, slots: dict[str, list[int]]) -> Term:
        """Return a leaf as a term. State it and its derivatives to the core, if it is a factor."""
        if not isinstance(leaf, FamilyKernel):
            return Term(leaf._factorise()[0], [], [slot for (slot,) in slots.values()])
        columns = self.table.columns[len(self.factors)]
        arguments: dict[str, Any] = leaf._family() | {"columns": columns.tolist(), "tangents": []}
        arguments["scale"] = np.broadcast_to(arguments["scale"], columns.shape).tolist()
        for name, own in slots.items():
            if name in leaf._tangents:
                group, rate = leaf._tangents[name]
                arguments["tangents"] += [
                    (feature, int(columns[feature]) + group * len(columns), rate, int(slot))
                    for feature, slot in enumerate(np.repeat(own, len(columns) // len(own)))
                    if slot >= 0
                ]
            elif leaf._encoding() is None:  # The core has no derivatives of a kernel on a table.
                arguments[f"{name}_slot"] = own[0]
        self.core.add_factor(**arguments)
        self.factors.append(leaf)
        return Term(1.0, [len(self.factors) - 1], [])


def _take_slots(leaf: ElementaryKernel, counter: Iterator[int]) -> dict[str, list[int]]:
    """Give the next slots to the free entries of each parameter, and -1 to its others."""
    return {
        name: [next(counter) if is_free else -1 for is_free in mask]
        for name, mask in leaf._free().items()
    }


def _multiply(terms: list[Term]) -> Term:
    amplitudes, factors, slots = zip(*terms, strict=True)
    return Term(math.prod(amplitudes), [*itertools.chain(*factors)], [*itertools.chain(*slots)])

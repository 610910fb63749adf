"""What a fitted process has found: the shares of its components and columns, and their effects."""

from __future__ import annotations

import functools
import operator
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError
from gramian._operators.expansion import Expansion
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._tables.encoding import Encoding
from gramian.kernels import Kernel

_SAMPLE_ROWS, _AVERAGED_ROWS, _GRID_POINTS = 500, 40, 60
_NAME_WIDTH = 80


@public("gramian.gp")
class Effect(NamedTuple):
    """The latent mean, averaged over some training rows, as one of their columns takes each value.

    Attributes
    ----------
    values : ndarray of shape (k,)
        Numbers or dates over the column's range, or the levels of text.
    means : ndarray of shape (k, n_functions)
        There is a function for each target, or for each class if there are more than two.
    """

    values: NDArray[Any]
    means: Floats


@public("gramian.gp")
@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What a Gaussian process has found, as its ``summary`` returns it. Print it to read it.

    It describes the posterior mean of the latent function, on up to 500 training rows. So it says
    what the model uses, which need not be what causes the target.

    Attributes
    ----------
    components : dict of Kernel to float
        Each term of ``kernel_``, and its share of the sum of the terms' variances. Targets that
        have kernels of their own each have an equal part.
    components_by_target : list of dict of Kernel to float
        The same for each target alone, in the order of `y`. A classifier has one dict.
    columns : dict of str to float
        Each column, and its share of the squared changes that shuffling one column makes. That
        counts its interactions too. All the dicts start with the largest share.
    """

    _names: Sequence[str]
    _encoding: Encoding | None
    _training: Floats
    _expansions: Sequence[Expansion]
    _mean: Callable[[Floats], Floats]
    _threads: int

    @cached_property
    def components(self) -> dict[Kernel, float]:
        """Each term's share."""
        targets = self.components_by_target
        return _in_order((k, share / len(targets)) for own in targets for k, share in own.items())

    @cached_property
    def components_by_target(self) -> list[dict[Kernel, float]]:
        """Each term's share of its own target."""
        return [_in_order(self._term_shares(each)) for each in self._expansions]

    @cached_property
    def columns(self) -> dict[str, float]:
        """Each column's share."""
        sample, before = self._sample, self._mean(self._sample)
        changes = [
            np.mean((self._mean(_with_column(sample, j, np.roll(own, 1))) - before) ** 2, axis=0)
            for j, own in enumerate(sample.T)
        ]
        return _in_order(zip(self._names, _shares(changes), strict=True))

    def effect(self, column: str | int) -> Effect:
        """Return the partial dependence on one column.

        Parameters
        ----------
        column : str or int
            Its name, or its position.

        Returns
        -------
        Effect
        """
        position = self._position(column)
        codes, rows = self._training[:, position], self._sample[:_AVERAGED_ROWS]
        if self._encoding:
            grid, values = self._encoding.columns[position].grid(_GRID_POINTS)
        else:
            grid = values = np.unique(np.linspace(codes.min(), codes.max(), 4 * _GRID_POINTS))
        points = _with_column(np.tile(rows, (len(grid), 1)), position, np.repeat(grid, len(rows)))
        return Effect(values, self._mean(points).reshape(len(grid), len(rows), -1).mean(axis=1))

    def __repr__(self) -> str:
        lines, targets = [], self.components_by_target
        for target, components in enumerate(targets):
            lines.append(f"Components of target {target}" if len(targets) > 1 else "Components")
            lines += [f"{share:8.1%}  {_short_name(term)}" for term, share in components.items()]
        lines += ["Columns", *(f"{share:8.1%}  {name}" for name, share in self.columns.items())]
        return "\n".join(lines)

    @cached_property
    def _sample(self) -> Floats:
        rows = np.random.default_rng(0).permutation(len(self._training))[:_SAMPLE_ROWS]
        return self._training[rows]

    def _term_shares(self, expansion: Expansion) -> Iterator[tuple[Kernel, float]]:
        kernel, centres, weights = (
            cast("Kernel", expansion.kernel),
            expansion.centres,
            expansion.weights,
        )
        products: list[list[Kernel]] = kernel._terms(iter(kernel._leaves()))
        terms = [functools.reduce(operator.mul, each)._with_names(self._names) for each in products]
        parts = [Expansion(term, centres, weights)(self._sample, self._threads) for term in terms]
        shares = _shares([np.var(part - part[0], axis=0) for part in parts])
        return zip(terms, shares, strict=True)

    def _position(self, column: str | int) -> int:
        if isinstance(column, str) and column in self._names:
            return self._names.index(column)
        if isinstance(column, Integral) and 0 <= int(column) < len(self._names):
            return int(column)
        raise InputError(f"column must be one of {self._names}, or its position; got {column!r}.")


def _short_name(term: Kernel) -> str:
    """Give each factor a line, since several terms may begin with the same one."""
    factors = term._factorise()[1] or [term]
    names = (textwrap.shorten(str(each), _NAME_WIDTH, placeholder=" ...") for each in factors)
    return "\n          * ".join(names)


def _with_column(points: Floats, position: int, values: Floats) -> Floats:
    changed = points.copy()
    changed[:, position] = values
    return changed


def _shares(sizes: Sequence[Floats]) -> Floats:
    """Return each row's share of the sizes, as a mean over the functions."""
    totals = np.sum(sizes, axis=0)
    return np.asarray(np.mean(sizes / np.where(totals > 0, totals, 1), axis=1))


def _in_order(shares: Iterable[tuple[Any, float]]) -> dict[Any, float]:
    """Add up the shares of equal keys, and put the largest first."""
    totals: dict[Any, float] = {}
    for key, share in shares:
        totals[key] = totals.get(key, 0.0) + float(share)
    return dict(sorted(totals.items(), key=lambda item: -item[1]))

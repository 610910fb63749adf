"""Sorting rows one column at a time, since NumPy hears no Ctrl-C until a sort has ended."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._runtime.types import Indices


def rank_rows(columns: Iterable[NDArray[Any]]) -> Indices:
    """Return each row's place among the distinct rows, in lexicographic order."""
    first, *others = columns
    ranks = _rank(first)
    for column in others:
        if ranks.max(initial=-1) + 1 == len(ranks):  # no ties are left to break
            break
        ranks = _rank(ranks * len(ranks) + _rank(column))
    return ranks


def first_rows(ranks: Indices) -> Indices:
    """Return the first row that has each rank."""
    rows = np.full(ranks.max(initial=-1) + 1, len(ranks))
    np.minimum.at(rows, ranks, np.arange(len(ranks)))
    return rows


def _rank(values: NDArray[Any]) -> Indices:
    return np.unique(values, return_inverse=True)[1]

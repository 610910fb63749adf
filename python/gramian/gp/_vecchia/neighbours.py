"""Who depends on whom: nearness as a kernel sees it, and the neighbours that follow from it.

The training points are in random order, so any number of leading rows is a thinned-out copy of all.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from gramian._runtime import _core
from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp._vecchia.formula import KernelFormula, Table, factors_on
from gramian.kernels import Kernel

_SAMPLE = 256
_TERMS_PER_CHUNK = 16_384  # enough to share among many threads, and few enough for a bar to move
# In a plane, a prediction takes this share of its neighbours from ever thinner copies of the data.
_DISTANT_SHARE, _THINNING, _MOST_COPIES = 0.6, 4, 5


class Terms(NamedTuple):
    """Some of the likelihood's terms: each one's row, its weight, and the rows it depends on."""

    rows: Indices
    weights: Floats
    neighbours: Indices


class Metric:
    """Coordinates in which the Euclidean distance ranks neighbours.

    A squared distance is the sum of those of the kernel's decaying factors, each in its own length
    scales, and weighted by the variance of the terms that it is in. To second order, that is how
    the kernel falls off. With no such factor, it is the plain distance in the active columns.
    """

    def __init__(self, kernel: Kernel, X: Floats) -> None:
        terms, factors = KernelFormula(kernel, X[0]).terms, factors_on(kernel, X[:_SAMPLE])
        sizes = np.array([factor._typical_variance(points) for factor, points in factors])
        variances = np.zeros(len(sizes))
        for term in terms:
            variances[term.factors] += term.amplitude * sizes[term.factors].prod()
        # Only a factor that is as high at every point must fall from there.
        decays = [factor._constant_diagonal() is not None for factor, _ in factors]
        self._table = Table(kernel, X[0], lambda factor, Z, first: factor._coordinates(Z, first))
        weights = np.zeros(self._table.width)
        for i, ((factor, _), columns) in enumerate(zip(factors, self._table.columns, strict=True)):
            if decays[i] or not any(decays):
                scale = np.asarray(factor._family()["scale"])
                own = math.sqrt(variances[i] / variances.max()) * scale
                weights[columns] = np.hypot(weights[columns], own)
        if not weights.any():
            weights[0] = 1
        self._columns = np.flatnonzero(weights)
        # One length scale becomes a power of two, which keeps the ties of a grid as they are.
        largest = weights.max()
        self._weights = np.ldexp(weights[self._columns] / largest, math.frexp(largest)[1])
        self._origin = self._table(X[:1])[0, self._columns]

    def __call__(self, X: Floats) -> Floats:
        """Return the coordinates of these points."""
        offsets = self._table(X)[:, self._columns] - self._origin
        return np.asarray(offsets * self._weights)


class Neighbours:
    """The search among the training points `X`, in the metric of one kernel."""

    def __init__(self, kernel: Kernel, X: Floats, threads: int) -> None:
        self.metric = Metric(kernel, X)
        self._X = X
        self._index = _core.NeighbourIndex(self.metric(X), threads=threads)

    def terms(
        self, count: int, threads: int, per_doubling: int | None = None, *, verbose: bool = False
    ) -> Terms:
        """Give rows their `count` nearest predecessors: all rows, or a weighted subset of them.

        Only early rows have distant predecessors, and so know about long ranges. A subset takes the
        first `per_doubling` rows whole, and as many again each time the number of rows doubles.
        """
        n_rows = len(self._X)
        weights = np.ones(n_rows)
        start = per_doubling or n_rows
        while start < n_rows:
            doubling = weights[start : 2 * start]
            doubling[per_doubling:] = 0
            doubling *= len(doubling) / doubling.sum()
            start *= 2
        order = self._index.order  # in which consecutive terms read the same memory
        rows = order[weights[order] > 0]
        count = min(count, n_rows - 1)
        found = np.empty((len(rows), count), np.intp)
        chunks = gen_batches(len(rows), _TERMS_PER_CHUNK)
        for chunk in with_row_bar(chunks, "Neighbours", len(rows), verbose=verbose):
            queries = self.metric(self._X[rows[chunk]])
            found[chunk] = self._index.predecessors(queries, rows[chunk], count, threads=threads)
        return Terms(rows, weights[rows], found)

    def around(
        self, X: Floats, count: int, threads: int, excluded: Indices | None = None
    ) -> Indices:
        """Return `count` rows from which to predict each query, without its `excluded` one.

        Inside a gap, the nearest rows all lie on one short stretch of its edge. The nearest in the
        thinned-out copies lie all round it.
        """
        n_rows = len(self._X)
        count = min(count, n_rows - (excluded is not None))
        limits = [n_rows // _THINNING**level for level in range(_MOST_COPIES, 0, -1)]
        limits = [limit for limit in limits if 4 * limit >= count and limit > 1]
        each = int(self._distant_share * count / max(len(limits), 1))
        quotas = [(limit, min(each, limit // 2)) for limit in limits]  # which can always be met
        quotas.append((n_rows, count - sum(share for _, share in quotas)))
        excluded = np.full(len(X), -1) if excluded is None else excluded
        return self._index.around(self.metric(X), quotas, excluded, threads=threads)

    @functools.cached_property
    def _distant_share(self) -> float:
        """Less where the points fill d > 2 dimensions, as thinning widens a radius by 4^(1/d)."""
        rows, n_rows = np.arange(len(self._X))[:_SAMPLE], len(self._X)
        if n_rows <= _THINNING**2:
            return 0.0
        points = self.metric(self._X[rows])
        found = self._index.around(points, [(n_rows, _THINNING**2)], rows, threads=1)
        near, far = (
            np.linalg.norm(self.metric(self._X[found[:, rank]]) - points, axis=1)
            for rank in (_THINNING - 1, -1)
        )
        widening = np.divide(far, near, out=np.full_like(far, 2), where=near > 0)
        return _DISTANT_SHARE * min(math.log2(np.median(widening)), 1)

    def drift(self, terms: Terms, kernel: Kernel) -> float:
        """Return how unevenly `kernel` would stretch the terms' distances, as a relative spread."""
        step = -(-len(terms.rows) // _SAMPLE)
        rows, neighbours = terms.rows[::step], terms.neighbours[::step]
        ends = np.repeat(rows, neighbours.shape[1]), neighbours.ravel()
        old, new = (
            np.linalg.norm(metric(self._X[ends[0]]) - metric(self._X[ends[1]]), axis=1)
            for metric in (self.metric, Metric(kernel, self._X))
        )
        is_apart = (old > 0) & (new > 0) & (ends[1] >= 0)
        return float(np.std(np.log(new[is_apart] / old[is_apart]))) if is_apart.any() else 0.0

"""An `Expansion` as a graph, in float64.

A kernel is read as the core reads it: a sum of products of families, each a function of one measure
between the features of two points. So a new kernel of a known family needs nothing here.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gramian._checks.points import as_dense, is_sparse
from gramian._operators.expansion import Expansion
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian.interop._onnx.graph import refusal
from gramian.interop._onnx.tensor import Array, UntraceableError, fold, in_batches
from gramian.kernels import Kernel
from gramian.kernels._base import ElementaryKernel
from gramian.kernels._family import FamilyKernel

_ENTRIES_PER_BATCH, _FEWEST_ROWS_PER_BATCH = 2**18, 32
# Up to this squared distance from amid the centres, ‖x‖² + ‖y‖² − 2x·y is right to 10⁻¹¹.
_LARGEST_SQUARED_NORM = 1e4
_COPIES_OF_CENTRES = 8  # as features, as a tensor and a node, in the graph and in the model


def sums(expansion: Expansion, X: Array, combine: Callable[[Array], Array] | None = None) -> Array:
    """Return a column for each function.

    `combine` takes the place of the weights: it is a linear map from a column for each centre.
    """
    kernel, n_centres = _kernel_of(expansion), expansion.weights.shape[1]
    weigh = combine or (lambda K: K @ expansion.weights.T)
    width = weigh(np.zeros((1, n_centres))).shape[1]
    if not n_centres:
        return np.zeros_like(X[:, [0] * width], np.float64)
    centres = expansion.centres.astype(np.float64)

    def of_batch(rows: Array) -> Array:
        factors = _factors(kernel, rows, centres)
        values = functools.cache(lambda number: factors[number].values())
        terms = []
        for term in kernel._terms(iter(range(len(factors)))):
            amplitude = math.prod(factors[each].leaf._factorise()[0] for each in term)
            match [each for each in term if isinstance(factors[each].leaf, FamilyKernel)]:
                case []:
                    ones = np.zeros_like(rows[:, :1]) + 1
                    terms.append(ones * (amplitude * weigh(np.ones((1, n_centres)))))
                case [only] if factors[only].family == "linear":  # One vector stands for them all.
                    queries, points = factors[only].features()
                    terms.append(queries @ (amplitude * weigh(points.T)))
                case varying:
                    product = functools.reduce(operator.mul, map(values, varying))
                    terms.append(amplitude * weigh(product))
        return functools.reduce(operator.add, terms)

    size = max(_ENTRIES_PER_BATCH // n_centres, _FEWEST_ROWS_PER_BATCH)
    try:
        result = in_batches(of_batch, X.astype(np.float64), size, width)
    except UntraceableError as error:
        raise refusal(f"the kernel {expansion.kernel}, as {error}") from None
    if combine is None and expansion.total == 0 and expansion.centring.height:
        return result + expansion.left_out(sparse.csr_array)
    return result


def squared_distances(expansion: Expansion, X: Array, squared_norm: float) -> Array:
    """Return what `Expansion.squared_distances` does."""
    kernel, cross = _kernel_of(expansion), sums(expansion, X)[:, 0]
    factors = _factors(kernel, X.astype(np.float64), expansion.centres[:1].astype(np.float64))
    own = sum(map(math.prod, kernel._terms(each.diagonal() for each in factors)))
    return np.maximum(own + expansion.squared_norm(squared_norm, threads=1) - 2 * cross, 0)


def _kernel_of(expansion: Expansion) -> Kernel:
    if isinstance(expansion.kernel, str):
        raise refusal("kernel='precomputed'", "Fit with the kernel itself, or use gramian.save.")
    if not isinstance(expansion.kernel, Kernel):
        formula = getattr(expansion.kernel, "formula", expansion.kernel)
        raise refusal(
            f"the kernel {getattr(formula, '__name__', formula)!r}, which is a Python function",
            "Fit with a kernel from gramian.kernels.",
        )
    return expansion.centring.kernel


class _Factor(NamedTuple):
    """An elementary kernel, and the queries and the centres that it is given."""

    leaf: Any
    queries: Array
    centres: Any

    @property
    def family(self) -> str:
        if (name := self.leaf._family()["family"]) not in _FAMILIES:
            raise UntraceableError(f"it is of the family {name!r}")
        return str(name)

    def features(self) -> tuple[Array, Any]:
        """Return those of both sides, for a dot product: scaled, and still sparse if they were."""
        queries, centres, scale = self._unscaled()
        if (scale == 1).all():
            return queries, centres
        return queries * scale, centres.multiply(scale).tocsr() if is_sparse(
            centres
        ) else centres * scale

    def values(self) -> Array:
        """Return the kernel between each query and each centre."""
        measure, (queries, centres, scale) = _FAMILIES[self.family][0], self._unscaled()
        n_bytes = 8 * math.prod(centres.shape)
        queries.graph.require_room(n_bytes)
        require_memory(_COPIES_OF_CENTRES * n_bytes, "The graph", "Fit on fewer rows or features.")
        centres = as_dense(centres)
        if measure not in (_products, _tanimoto):  # A distance keeps its digits from amid the data.
            middle = np.median(centres, axis=0)
            queries, centres = queries - middle, centres - middle
        return self._profile(measure(queries * scale, centres * scale))

    def diagonal(self) -> Array:
        """Return the kernel between each query and itself."""
        leaf: ElementaryKernel = self.leaf
        if not isinstance(leaf, FamilyKernel):
            return leaf._factorise()[0]
        return leaf._constant_diagonal() or self._profile(np.square(self.features()[0]).sum(axis=1))

    def _unscaled(self) -> tuple[Array, Any, Floats]:
        leaf = self.leaf
        queries, centres = (leaf._features(leaf._active(X)) for X in (self.queries, self.centres))
        return queries, centres, np.asarray(leaf._family()["scale"])

    def _profile(self, measured: Array) -> Array:
        shape = {k: v for k, v in self.leaf._family().items() if k not in ("family", "scale")}
        return _FAMILIES[self.family][1](measured, **shape)


def _factors(kernel: Kernel, queries: Array, centres: Any) -> list[_Factor]:
    return list(map(_Factor, kernel._leaves(), kernel._inputs(queries), kernel._inputs(centres)))


def _products(X: Array, Y: Floats) -> Array:
    return X @ Y.T


def _sum_of_differences(size: Callable[[Array], Array], X: Array, Y: Floats) -> Array:
    """Add up one feature at a time, which cancels nothing."""
    rows, columns = X.T, X.beside(Y.T)
    start = np.zeros_like(X[:, :1]) + np.zeros(len(Y))
    return fold(
        lambda j, total: total + size(rows[j][:, np.newaxis] - columns[j]), Y.shape[1], start
    )


def _squared_distances(X: Array, Y: Floats) -> Array:
    if (norms := np.square(Y).sum(axis=1)).max() > _LARGEST_SQUARED_NORM:
        return _sum_of_differences(np.square, X, Y)
    return np.maximum(np.square(X).sum(axis=1, keepdims=True) + (X @ (-2 * Y.T) + norms), 0)


def _tanimoto(X: Array, Y: Floats) -> Array:
    both = X @ Y.T
    either = np.square(X).sum(axis=1, keepdims=True) + np.square(Y).sum(axis=1) - both
    return np.where(either == 0, 1, both / either)


def _matern(s: Array, nu: float, quadratic: float) -> Array:
    root = np.sqrt(2 * nu * s)
    return np.exp(-root) * (1 + root * (1 + quadratic * root))


# The core's families: each one's measure, and its value as a function of that.
_FAMILIES: dict[str, tuple[Callable[[Array, Floats], Array], Callable[..., Array]]] = {
    "linear": (_products, lambda s: s),
    "polynomial": (_products, lambda s, degree, gamma, coef0: (gamma * s + coef0) ** degree),
    "sigmoid": (_products, lambda s, gamma, coef0: np.tanh(gamma * s + coef0)),
    "rbf": (_squared_distances, lambda s: np.exp(-0.5 * s)),
    "laplacian": (functools.partial(_sum_of_differences, abs), lambda s: np.exp(-s)),
    "matern12": (functools.partial(_sum_of_differences, np.square), lambda s: np.exp(-np.sqrt(s))),
    "matern32": (_squared_distances, lambda s: _matern(s, 1.5, 0)),
    "matern52": (_squared_distances, lambda s: _matern(s, 2.5, 1 / 3)),
    "rational_quadratic": (
        _squared_distances,
        lambda s, alpha: np.exp(-alpha * np.log1p(s / (2 * alpha))),
    ),
    "tanimoto": (_tanimoto, lambda s: s),
}

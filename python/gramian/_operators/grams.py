"""Matrix algebra on Grams, which are never stored."""

import numpy as np
from numpy.typing import ArrayLike

from gramian._runtime import _core
from gramian._runtime.types import Floats


def outer(U: ArrayLike, V: ArrayLike | None = None) -> _core.Gram:
    """Return U Vᵀ, by default with V = U. A vector counts as one column."""
    left = _as_columns(U)
    right = left if V is None else _as_columns(V)
    if left.shape[1] == right.shape[1] == 0:
        return _core.constant_gram(0.0, len(left), len(right))
    gram = _core.KernelGram(_core.Points.dense(left), "linear", scale=[1.0], threads=1)
    return gram if V is None else gram.against(_core.Points.dense(right))


def _as_columns(values: ArrayLike) -> Floats:
    array = np.array(values, dtype=np.float64)  # a copy, since the Gram goes on reading it
    return array[:, np.newaxis] if array.ndim == 1 else array


def squared_norms(rows: Floats) -> Floats:
    """Return the squared length of each row."""
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def scaled(gram: _core.Gram, factor: float) -> _core.Gram:
    """Return `factor` times `gram`."""
    return _core.product_gram(gram, _core.constant_gram(factor, *gram.shape))

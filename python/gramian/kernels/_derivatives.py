"""Derivatives of F = Σᵢⱼ Wᵢⱼ k(xᵢ, yⱼ), by the kernel's parameters and by the points.

The core differentiates one elementary kernel in one pass over W, however many parameters it has.
By the product rule, a factor's weights are W times the Grams of the factors beside it.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels import Constant, Kernel
from gramian.kernels._composite import Product, Sum
from gramian.kernels._elementary import FamilyKernel
from gramian.kernels._theta import free_parameters


class _Constant(NamedTuple):
    kernel: Constant
    total: float  # The part of F that it multiplies, and so the derivative by its logarithm.


class _Family(NamedTuple):
    kernel: FamilyKernel
    derivatives: _core.Derivatives


def contract(kernel: Kernel, X: Floats, weights: _core.Gram, threads: int) -> Floats:
    """Return Σᵢⱼ Wᵢⱼ ∂k(xᵢ, xⱼ)/∂θ for each entry of theta. `weights` must be symmetric."""
    gradient = [np.empty(0)]
    for part in _differentiate(kernel, X, X, weights, threads)[1]:
        if isinstance(part, _Constant):
            by_name = {"value": np.array([part.total])}
        else:
            by_name = part.kernel._log_gradients(part.kernel._active(X), part.derivatives)
        gradient += [by_name[name][free] for name, free in free_parameters(part.kernel)]
    return np.concatenate(gradient)


def query_gradient(
    kernel: Kernel, X: Floats, Y: Floats, weights: _core.Gram, threads: int
) -> Floats:
    """Return Σᵢ Wᵢⱼ ∂k(xᵢ, yⱼ)/∂yⱼ, of the shape of `Y`. At a kink the derivative counts as 0."""
    gradient = np.zeros(Y.shape)
    for part in _differentiate(kernel, X, Y, weights, threads)[1]:
        if isinstance(part, _Family):
            leaf, by_features = part.kernel, part.derivatives.by_columns
            gradient[:, leaf._columns()] += leaf._pull_back(leaf._active(Y), by_features)
    return gradient


def diagonal_gradient(kernel: Kernel, Y: Floats) -> Floats:
    """Return ∂k(y, y)/∂y for each row of `Y`."""
    gradient = np.zeros(Y.shape)
    if isinstance(kernel, Sum | Product):
        for part, other in ((kernel.k1, kernel.k2), (kernel.k2, kernel.k1)):
            by_part = diagonal_gradient(part, Y)
            if isinstance(kernel, Product) and by_part.any():
                by_part *= other.diag(Y)[:, np.newaxis]
            gradient += by_part
    elif isinstance(kernel, FamilyKernel):
        gradient[:, kernel._columns()] = kernel._diagonal_gradient(kernel._active(Y))
    return gradient


def _differentiate(
    kernel: Any, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
) -> tuple[float, list[_Constant | _Family]]:
    """Return F for `amplitude` times `kernel`, and its elementary parts from left to right."""
    if isinstance(kernel, Sum):
        left_total, left = _differentiate(kernel.k1, X, Y, weights, threads, amplitude)
        right_total, right = _differentiate(kernel.k2, X, Y, weights, threads, amplitude)
        return left_total + right_total, left + right
    if isinstance(kernel, FamilyKernel):
        gram = kernel._pack(X, threads, amplitude)
        derivatives = gram.differentiate(kernel._points(Y), weights, threads=threads)
        return derivatives.total, [_Family(kernel, derivatives)]

    factors = list(kernel._factors()) if isinstance(kernel, Product) else [kernel]
    amplitude *= math.prod(k.value for k in factors if isinstance(k, Constant))
    varying = [i for i, factor in enumerate(factors) if not isinstance(factor, Constant)]
    grams = {i: factors[i]._bind(X, threads)(Y) for i in varying} if len(varying) > 1 else {}
    parts_of = {}
    for i in varying:
        beside = [gram for j, gram in grams.items() if j != i]
        own_weights = functools.reduce(_core.product_gram, beside, weights)
        total, parts_of[i] = _differentiate(factors[i], X, Y, own_weights, threads, amplitude)
    if not varying:
        ones = np.ones((1, weights.shape[0]))
        total = amplitude * float(_core.combine(weights, ones, threads=threads).sum())

    parts: list[_Constant | _Family] = []
    for i, factor in enumerate(factors):
        parts += [_Constant(factor, total)] if isinstance(factor, Constant) else parts_of[i]
    return total, parts

"""Derivatives of F = Σᵢⱼ Wᵢⱼ k(xᵢ, yⱼ), by the kernel's parameters and by the points."""

from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._base import Kernel


def contract(kernel: Kernel, X: Floats, weights: _core.Gram, threads: int) -> Floats:
    """Return Σᵢⱼ Wᵢⱼ ∂k(xᵢ, xⱼ)/∂θ for each entry of theta. `weights` must be symmetric."""
    return kernel._contract(X, weights, threads).by_theta


def query_gradient(
    kernel: Kernel, X: Floats, Y: Floats, weights: _core.Gram, threads: int
) -> Floats:
    """Return Σᵢ Wᵢⱼ ∂k(xᵢ, yⱼ)/∂yⱼ, of the shape of `Y`."""
    return kernel._query_gradient(X, Y, weights, threads)


def diagonal_gradient(kernel: Kernel, Y: Floats) -> Floats:
    """Return ∂k(y, y)/∂y for each row of `Y`."""
    return kernel._diagonal_gradient(Y)

"""Positive definite matrices, and the sizes at which the factorisation's blocks end."""

import numpy as np

# Strips have 4, 8 or 16 rows, depending on the instruction set, and bands have 192.
EDGE_SIZES = [
    *range(1, 35),
    *(edge + step for edge in (48, 96, 192, 196, 200, 208, 384, 576) for step in (-1, 0, 1)),
]


def positive_definite(n):
    """Return an exactly symmetric matrix whose eigenvalues lie between 0.5 and about 4.5."""
    B = np.random.default_rng(n).normal(size=(n, n))
    A = B @ B.T / n + np.eye(n) / 2
    return (A + A.T) / 2


def residual_in_epsilons(L, A):
    """Return the largest entry of LLᵀ - A, each relative to √(AᵢᵢAⱼⱼ)."""
    roots = np.sqrt(A.diagonal())
    return np.max(np.abs(L @ L.T - A) / np.outer(roots, roots)) / np.finfo(float).eps

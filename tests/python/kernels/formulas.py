"""Each kernel's formula in plain NumPy, on direct differences, and the kernels to test with it."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from gramian.kernels import (
    RBF,
    Constant,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
    Sigmoid,
)

# Relative to the largest entry: a few thousand roundings, and far below float32's one.
TOLERANCE = 1e-12

STATIONARY = [
    RBF(1.7),
    Laplacian(4.0),
    Matern(1.9, nu=0.5),
    Matern(2.1, nu=1.5),
    Matern(2.3, nu=2.5),
    RationalQuadratic(1.3, alpha=0.7),
    Periodic(2.5, period=3.0),
]
POSITIVE_DEFINITE = [
    *STATIONARY,
    Linear(),
    Polynomial(3, gamma=0.2, coef0=0.5),
    Constant(2.5),
    3 * RBF(2.0),
    RBF(1.5) + 0.5 * Linear() + Constant(),
    2 * (Matern(2.0) + Periodic(period=2.0)) * Polynomial(2, gamma=0.1),
]
KERNELS = [*POSITIVE_DEFINITE, Sigmoid(gamma=0.1, coef0=-0.3)]


def formula(kernel, X, Y=None):
    X, Y = as_dense(X), as_dense(X if Y is None else Y)
    name = type(kernel).__name__
    if name in {"Sum", "Product"}:
        left, right = formula(kernel.k1, X, Y), formula(kernel.k2, X, Y)
        return left + right if name == "Sum" else left * right
    if kernel.active_dims is not None:
        X, Y = X[:, kernel.active_dims], Y[:, kernel.active_dims]
    if hasattr(kernel, "length_scale"):
        return _of_differences(kernel, X[:, np.newaxis] - Y)
    dot = X @ Y.T
    return {
        Constant: lambda: np.full_like(dot, kernel.value),
        Linear: lambda: dot,
        Polynomial: lambda: (kernel.gamma * dot + kernel.coef0) ** kernel.degree,
        Sigmoid: lambda: np.tanh(kernel.gamma * dot + kernel.coef0),
    }[type(kernel)]()


def _of_differences(kernel, differences):
    length = np.array(kernel.length_scale or 1.0)
    r = np.linalg.norm(differences / length, axis=-1)
    match kernel:
        case RBF():
            return np.exp(-(r**2) / 2)
        case Laplacian():
            return np.exp(-np.abs(differences / length).sum(axis=-1))
        case Matern(nu=nu):
            s = np.sqrt(2 * nu) * r
            return np.exp(-s) * {0.5: 1, 1.5: 1 + s, 2.5: 1 + s + s**2 / 3}[nu]
        case RationalQuadratic(alpha=alpha):
            return np.exp(-alpha * np.log1p(r**2 / (2 * alpha)))
        case Periodic(period=period):
            sines = np.sin(np.pi * differences / period)
            return np.exp(-2 * ((sines / length) ** 2).sum(axis=-1))


def as_dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, np.float64)
    assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * np.abs(expected).max())


def points(n_rows, n_features=5, *, density=1.0, seed=0):
    rng = np.random.default_rng([seed, n_rows, n_features])
    return rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < density)

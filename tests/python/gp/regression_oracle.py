"""Data for the regressor's tests, and dense formulas that share no step with its own."""

import numpy as np
from scipy.linalg import null_space
from scipy.stats import multivariate_normal

from gramian.kernels import Matern


def waves(n, d=3, n_targets=None, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, size=(n, d))
    phases = np.arange(n_targets or 1)
    Y = 3 + np.sin(2 * X[:, :1] + phases) + 0.5 * X[:, -1:]
    Y += noise * random.normal(size=Y.shape)
    return X, Y if n_targets else Y[:, 0]


def one_matern(X):
    """A kernel of one term that has no prior, so that a search ends at the likelihood's maximum."""
    return Matern(X.std(axis=0), nu=2.5)


def basis(X, mean, mean_dims=None):
    columns = X if mean_dims is None else X[:, mean_dims]
    full = np.column_stack([np.ones(len(X)), columns])
    return full[:, : {"zero": 0, "constant": 1, "linear": None}[mean]]


def kriging(kernel, X, y, noise, queries, **trend):
    """Return the latent mean and covariance, from the bordered system of universal kriging."""
    H, h = basis(X, **trend), basis(queries, **trend)
    C = kernel(X) + noise * np.eye(len(X))
    system = np.block([[C, H], [H.T, np.zeros((H.shape[1], H.shape[1]))]])
    right = np.vstack([kernel(X, queries), h.T])
    weights = np.linalg.solve(system, right)
    return weights[: len(X)].T @ y, kernel(queries) - right.T @ weights


def contrast_likelihood(kernel, X, y, noise, **trend):
    """Return the log density of orthonormal combinations of y in which the mean cancels."""
    H = basis(X, **trend)
    A = null_space(H.T) if H.size else np.eye(len(X))
    C = kernel(X) + noise * np.eye(len(X))
    return np.sum(multivariate_normal(cov=A.T @ C @ A).logpdf(y.T @ A))


def central_differences(function, point, step=1e-5):
    """Differentiate by the last axis of `point`, which becomes the last of the result."""
    steps = step * np.eye(point.shape[-1])
    return np.stack([(function(point + s) - function(point - s)) / (2 * step) for s in steps], -1)

"""Problems to solve, and judges of the solutions that share no code with gramian."""

from itertools import combinations

import numpy as np
from scipy import optimize, sparse
from scipy.spatial.distance import cdist


def blobs(n_rows=120, n_features=4, n_classes=2, *, spread=1.0, seed=0):
    """Return overlapping classes in random order, with about a third of the entries zero."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % n_classes)
    centres = random.normal(size=(n_classes, n_features))
    X = centres[y] + spread * random.normal(size=(n_rows, n_features))
    return X * (random.random(X.shape) > 1 / 3), y


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def kernel_matrix(X, Y, kernel="rbf", *, gamma=1.0, degree=3, coef0=0.0):
    """Return one of libsvm's kernels, from its formula."""
    X, Y = dense(X).astype(np.float64), dense(Y).astype(np.float64)
    if kernel == "rbf":
        return np.exp(-gamma * cdist(X, Y, "sqeuclidean"))
    if kernel == "linear":
        return X @ Y.T
    inner = gamma * X @ Y.T + coef0
    return {"poly": lambda: inner**degree, "sigmoid": lambda: np.tanh(inner)}[kernel]()


def binary_problems(model, y):
    """Yield each pair's training rows, their signs and their yα, from a classifier's attributes."""
    labels = np.searchsorted(model.classes_, y)
    coefficients = np.zeros((len(model.classes_) - 1, len(labels)))
    coefficients[:, model.support_] = dense(model.dual_coef_)
    if len(model.classes_) == 2:
        coefficients = -coefficients
    for first, second in combinations(range(len(model.classes_)), 2):
        rows = np.flatnonzero((labels == first) | (labels == second))
        in_first = labels[rows] == first
        beta = np.where(in_first, coefficients[second - 1, rows], coefficients[first, rows])
        yield rows, np.where(in_first, 1.0, -1.0), beta


def dual_objectives(model, K, y):
    """Return Σα − ½‖w‖² for each pair of classes."""
    return np.array(
        [
            signs @ beta - beta @ K[np.ix_(rows, rows)] @ beta / 2
            for rows, signs, beta in binary_problems(model, y)
        ]
    )


def kkt_gaps(model, K, y, sample_weight=1.0):
    """Return libsvm's stopping criterion for each pair, having checked that α is feasible."""
    upper = model.C * (sample_weight * model.class_weight_[np.searchsorted(model.classes_, y)])
    gaps = []
    for rows, signs, beta in binary_problems(model, y):
        low, high = np.minimum(signs * upper[rows], 0), np.maximum(signs * upper[rows], 0)
        assert np.all((low <= beta) & (beta <= high))
        assert abs(beta.sum()) <= 1e-11 * np.abs(beta).sum()
        descent = signs - K[np.ix_(rows, rows)] @ beta
        can_rise, can_fall = descent[beta < high], descent[beta > low]
        gaps.append(max(can_rise.max(initial=-np.inf) - can_fall.min(initial=np.inf), 0))
    return np.array(gaps)


def noisy_surface(n_rows=120, n_features=4, *, seed=0):
    """Return rows as `blobs` does, and a smooth function of them with noise."""
    X, _ = blobs(n_rows, n_features, seed=seed)
    noise = np.random.default_rng(seed + 1).normal(scale=0.3, size=n_rows)
    return X, np.sin(X[:, 0]) + X[:, -1] / 2 + noise


def coefficients_by_row(model):
    """Return the one row of `dual_coef_`, with zeros for the other training rows."""
    coefficients = np.zeros(model.shape_fit_[0])
    coefficients[model.support_] = dense(model.dual_coef_)[0]
    return coefficients


def gap_of(gradient, value, low, high):
    """Return libsvm's stopping criterion for variables of a fixed sum, which must be in bounds."""
    slack = 1e-14 * np.abs(value)  # for coefficients that were rescaled
    assert np.all((low - slack <= value) & (value <= high + slack))
    can_fall, can_rise = gradient[value > low + slack], gradient[value < high - slack]
    return max(can_fall.max(initial=-np.inf) - can_rise.min(initial=np.inf), 0)


def svdd_by_slsqp(K, low, high):
    """Return the α that maximises Tax and Duin's dual, and the maximum, from a generic solver."""
    diagonal, scale = np.diag(K), np.abs(K).max()
    result = optimize.minimize(
        lambda alpha: (alpha @ K @ alpha - alpha @ diagonal) / scale,
        high / high.sum(),
        jac=lambda alpha: (2 * K @ alpha - diagonal) / scale,
        bounds=optimize.Bounds(low, high),
        constraints=optimize.LinearConstraint(np.ones(len(K)), 1, 1),
        method="SLSQP",
        options={"ftol": 1e-15, "maxiter": 2000},
    )
    # At this ftol, the BLAS's rounding decides whether the last line search finds a descent.
    assert result.status in (0, 8), result.message
    return result.x, -result.fun * scale


def assert_close_and_alike(actual, expected, atol):
    """Compare shapes and types too, as assert_allclose can only from NumPy 2 on."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, atol=atol)

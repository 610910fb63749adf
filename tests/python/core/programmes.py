"""Programmes for the bare solver, and a judge of its reports in float64."""

from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from gramian._runtime import _core
from tests.oracles import dense

DISTANCE_FAMILIES = ("rbf", "laplacian", "matern12", "matern32", "matern52", "rational_quadratic")
FAMILIES = ("linear", "polynomial", "sigmoid", "tanimoto", *DISTANCE_FAMILIES)
GAMMA, COEF0, DEGREE, ALPHA = 0.5, 0.25, 3, 8.0

PLAIN = {
    "cache": "off",
    "skipping": "off",
    "pivoting": "off",
    "shrinking": False,
    "float32_descent": False,
}


def points_of(X):
    if sparse.issparse(X):
        return _core.Points.csr(X.data, X.indices, X.indptr, X.shape[1])
    return _core.Points.dense(X)


def gram_of(X, family="rbf", scale=1.0, *, amplitude=1.0, threads=1):
    return _core.KernelGram(
        points_of(X),
        family,
        scale=np.atleast_1d(scale),
        amplitude=amplitude,
        gamma=GAMMA,
        coef0=COEF0,
        degree=DEGREE,
        alpha=ALPHA,
        threads=threads,
    )


def matrix_of(X, family="rbf", scale=1.0, *, against=None):
    """Return what `gram_of` stands for, from the formula."""
    X, Y = dense(X) * scale, dense(X if against is None else against) * scale

    def matern(root, factor):
        t = root * cdist(X, Y)
        return factor(t) * np.exp(-t)

    def tanimoto():
        union = (X**2).sum(axis=1)[:, None] + (Y**2).sum(axis=1) - X @ Y.T
        return np.divide(X @ Y.T, union, out=np.ones_like(union), where=union > 0)

    return {
        "linear": lambda: X @ Y.T,
        "polynomial": lambda: (GAMMA * X @ Y.T + COEF0) ** DEGREE,
        "sigmoid": lambda: np.tanh(GAMMA * X @ Y.T + COEF0),
        "tanimoto": tanimoto,
        "rbf": lambda: np.exp(-cdist(X, Y, "sqeuclidean") / 2),
        "laplacian": lambda: np.exp(-cdist(X, Y, "cityblock")),
        "matern12": lambda: matern(1, lambda _: 1),
        "matern32": lambda: matern(3**0.5, lambda t: 1 + t),
        "matern52": lambda: matern(5**0.5, lambda t: 1 + t + t**2 / 3),
        "rational_quadratic": lambda: (1 + cdist(X, Y, "sqeuclidean") / (2 * ALPHA)) ** -ALPHA,
    }[family]()


@dataclass
class Programme:
    linear: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sums: tuple = (0.0,)
    point: np.ndarray | None = None
    group: np.ndarray | None = None

    def solve(self, gram, *, start=None, threads=1, progress=None, **settings):
        return _core.solve(
            gram,
            **vars(self),
            start=start,
            settings=_core.Settings(**settings),
            threads=threads,
            progress=progress,
        )

    def groups(self):
        group = np.zeros(len(self.linear)) if self.group is None else self.group
        return [group == g for g in range(len(self.sums))]

    def kernel_sums(self, K, beta):
        """Return Kβ, for the Gram matrix K of the points."""
        point = np.arange(len(beta)) if self.point is None else self.point
        return (K @ np.bincount(point, beta, len(K)))[point]

    def check_report(self, solved, K, *, atol):
        """Check feasibility and every reported figure, for gradients good to `atol`."""
        beta = solved.coefficients
        assert np.all((self.low <= beta) & (beta <= self.high))
        kernel_sums = self.kernel_sums(K, beta)
        gradient, weight = kernel_sums + self.linear, np.abs(beta).sum()
        gap = 0.0
        for g, members in enumerate(self.groups()):
            assert abs(beta[members].sum() - self.sums[g]) <= 1e-12 * weight
            can_rise, can_fall = members & (beta < self.high), members & (beta > self.low)
            ends = np.array(
                [gradient[can_rise].min(initial=np.inf), gradient[can_fall].max(initial=-np.inf)]
            )
            gap = max(gap, ends[1] - ends[0])
            is_free = can_rise & can_fall
            levels = gradient[is_free] if is_free.any() else ends[np.isfinite(ends)]
            assert_allclose(solved.multipliers[0, g], levels.mean(), rtol=0, atol=atol)
        assert_allclose(solved.gap, gap, rtol=0, atol=2 * atol)
        assert_allclose(solved.squared_norm, beta @ kernel_sums, rtol=0, atol=atol * weight)
        objective = beta @ (kernel_sums / 2 + self.linear)
        assert_allclose(solved.objective, objective, rtol=0, atol=atol * weight)
        return gap

    def check_optimal(self, solved, K, tol=1e-3):
        assert solved.stop[0] == _core.Stop.CONVERGED
        # The certificate may skip tiles worth a millionth of tol each time.
        assert self.check_report(solved, K, atol=1e-5 * tol + 1e-12) <= tol


def classification(y, C=1.0):
    """Return C-SVC's programme for labels that are true or false."""
    signs = np.where(y, 1.0, -1.0)
    return Programme(-signs, np.minimum(signs * C, 0), np.maximum(signs * C, 0))


def nu_regression(target, C=1.0, nu=0.5):
    """Return ν-SVR's programme, which has two variables per point and two groups."""
    n = len(target)
    group = np.repeat([0, 1], n)
    total = C * nu * n / 2
    low, high = np.where(group, -C, 0.0), np.where(group, 0.0, C)
    point = np.tile(np.arange(n), 2)
    return Programme(-target[point], low, high, (total, -total), point, group)


def planted(size, n_groups, *, seed):
    """Return a strictly convex programme that is built around its solution and multipliers."""
    random = np.random.default_rng(seed)
    factor = random.normal(size=(size, 10))
    K = factor @ factor.T / 10 + np.eye(size)
    beta = random.normal(size=size)
    group = random.permutation(np.arange(size) % n_groups)
    multipliers = random.normal(size=n_groups)
    push = random.choice([-1, 0, 1], size) * random.uniform(0.1, 1, size)
    room = np.where(random.random((2, size)) < 0.3, np.inf, random.uniform(0.1, 1, (2, size)))
    low, high = beta - np.where(push > 0, 0, room[0]), beta + np.where(push < 0, 0, room[1])
    linear = multipliers[group] + push - K @ beta
    programme = Programme(linear, low, high, np.bincount(group, beta), group=group)
    return programme, K, beta, multipliers


def waves(n_rows, n_features=2, *, seed=0):
    """Return points in the unit cube, and two classes with a wavy boundary and a little noise."""
    random = np.random.default_rng(seed)
    X = random.random((n_rows, n_features))
    return X, X[:, 1] + random.normal(scale=0.03, size=n_rows) > 0.5 + np.sin(9 * X[:, 0]) / 4

import collections

import numpy as np
import pytest
from scipy import sparse

from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.pivoted_cholesky import pivoted_cholesky
from gramian._runtime import memory as _memory
from gramian.kernels import RBF, Linear

X = np.random.default_rng(0).normal(size=(400, 3))


def factorise(kernel, points, rank, seed=0, threads=1, **options):
    submatrix = KernelMatrix(kernel, points, threads).submatrix
    return pivoted_cholesky(submatrix, rank, np.random.default_rng(seed), threads, **options)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_factor_is_the_nystrom_approximation_on_its_pivots(layout):
    pivots, factor, residual = factorise(RBF(0.5), layout(X), 200)
    K = RBF(0.5)(X)
    expected = K[:, pivots] @ np.linalg.solve(K[np.ix_(pivots, pivots)], K[pivots])
    assert len(set(pivots)) == 200
    np.testing.assert_allclose(factor @ factor.T, expected, atol=1e-10)
    np.testing.assert_allclose(residual, np.diag(K - expected), atol=1e-10)
    np.testing.assert_allclose(np.triu(factor[pivots], 1), 0, atol=1e-10)


@pytest.mark.parametrize(
    ("kernel", "points", "rank"),
    [(Linear(), X, 3), (RBF(0.1), np.tile(X[:50], (8, 1)), 50), (Linear(), 0 * X, 0)],
)
def test_it_stops_at_the_rank(kernel, points, rank):
    _, factor, residual = factorise(kernel, points, 300)
    assert factor.shape == (400, rank)
    assert not residual.any()
    np.testing.assert_allclose(factor @ factor.T, kernel(points), atol=1e-11)


def test_it_stops_when_the_caller_has_enough():
    result = factorise(RBF(0.5), X, 400, is_enough=lambda _, trace: trace < 50)
    assert 0 < result.residual.sum() < 50


def test_pivots_are_drawn_in_proportion_to_the_residual():
    points = np.array([[0.0], [0.3], [2.0]])
    K = RBF()(points)
    draws = collections.Counter(tuple(factorise(RBF(), points, 2, s).pivots) for s in range(400))
    for first in range(3):
        residual = 1 - K[first] ** 2
        for second, share in enumerate(residual / residual.sum() / 3):
            assert abs(draws[first, second] - 400 * share) <= 4 * np.sqrt(400 * share)


def test_the_seed_decides_and_the_threads_do_not():
    one, two = (factorise(RBF(), X, 150, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.factor, two.factor)
    assert not np.array_equal(one.pivots, factorise(RBF(), X, 150, seed=1).pivots)


def test_a_factor_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**7)
    with pytest.raises(MemoryError, match="rank 1,000 on 4,000 rows"):
        factorise(RBF(), np.tile(X, (10, 1)), 1000)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian._operators.grams import outer, scaled
from gramian._runtime import _core
from gramian._runtime import memory as _memory
from gramian.gp._factorisation import factorise, require_exact_memory, warn_of_jitter
from gramian.kernels import RBF, Linear, Matern, Polynomial, Sigmoid
from tests.python.kernels.formulas import points


def dense(gram):
    return _core.matrix(gram, threads=1)


def gram_of(kernel, X):
    return kernel._bind(X, 1)(None)


def test_outer_products_of_matrices_and_vectors():
    U, V = points(9, 3), points(4, 3)
    assert_allclose(dense(outer(U)), U @ U.T, atol=1e-14)
    assert_allclose(dense(scaled(outer(U, V), -2)), -2 * U @ V.T, atol=1e-14)
    assert_allclose(dense(outer(U[:, 0], V[:, 0])), np.outer(U[:, 0], V[:, 0]))
    assert_array_equal(dense(outer(U[:, :0], V[:, :0])), np.zeros((9, 4)))


def test_a_definite_matrix_gets_no_jitter():
    X = points(30)
    factor, jitter = factorise(gram_of(RBF(), X), np.zeros(30), 1)
    assert jitter == 0
    assert_allclose(factor.lower(threads=1), np.linalg.cholesky(RBF()(X)), atol=1e-13)


@pytest.mark.parametrize("amplitude", [1e-12, 1, 3, 7e12])
@pytest.mark.parametrize("seed", range(5))
def test_a_repeated_row_gets_jitter_whichever_way_its_pivot_rounds(seed, amplitude):
    X = points(30, seed=seed)[[*range(30), 17]]
    jitter = factorise(gram_of(amplitude * Matern(3.0), X), np.zeros(31), 1)[1]
    assert jitter / amplitude == pytest.approx(1e-10)


def test_jitter_reaches_the_rows_of_a_leading_factor_too():
    X = points(30)[[*range(30), 17]]
    leading, _ = factorise(gram_of(RBF(), X[:30]), np.zeros(30), 1)
    factor, jitter = factorise(gram_of(RBF(), X), np.zeros(31), 1, leading=leading)
    L = factor.lower(threads=1)
    assert_allclose(L @ L.T, RBF()(X) + jitter * np.eye(31), rtol=0, atol=1e-14)


def test_a_second_factor_beside_the_leading_one_must_fit_in_memory(monkeypatch):
    X = points(30)[[*range(30), 17]]
    leading, _ = factorise(gram_of(RBF(), X[:30]), np.zeros(30), 1)
    monkeypatch.setattr(_memory, "_UNCHECKED_BYTES", 0)
    monkeypatch.setattr(_memory, "memory_budget", lambda: 1000)
    with pytest.raises(MemoryError, match="31 rows"):
        factorise(gram_of(RBF(), X), np.zeros(31), 1, leading=leading)


@pytest.mark.parametrize(
    ("kernel", "X", "cause"),
    [
        (Sigmoid(), points(30), "not a valid covariance"),
        (Linear(), np.zeros((3, 2)), "row 0 has the variance 0"),
        (Polynomial(200), 100 * points(3), "overflow"),
    ],
)
def test_a_failure_names_its_cause(kernel, X, cause):
    with pytest.raises(np.linalg.LinAlgError, match=cause):
        factorise(gram_of(kernel, X), np.zeros(len(X)), 1)


def test_only_a_positive_jitter_is_reported():
    warn_of_jitter(0.0)
    with pytest.warns(RuntimeWarning, match="jitter of 1e-10"):
        warn_of_jitter(1e-10)


@pytest.mark.parametrize(("with_inverse", "size"), [(False, "400.0 TB"), (True, "800.1 TB")])
def test_a_fit_that_is_too_large_is_refused_with_its_size(with_inverse, size):
    with pytest.raises(MemoryError, match=f"10,000,000 rows would take {size}.*subset"):
        require_exact_memory(10**7, with_inverse=with_inverse)

"""Every method of the core's Cholesky factor, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian._runtime import _core
from gramian.kernels import RBF, Linear, Matern
from tests.python.core.matrices import EDGE_SIZES, positive_definite, residual_in_epsilons


def factor_of(A, threads=1, **options):
    return _core.Cholesky(_core.stored_gram(A), np.zeros(len(A)), threads=threads, **options)


def results(factor, B, threads=1):
    columns = _core.stored_gram(B)
    inverse = factor.inverse(threads=threads)
    return {
        "diagonal": factor.diagonal,
        "log_determinant": factor.log_determinant,
        "lower": factor.lower(threads=threads),
        "solve": factor.solve(columns, threads=threads),
        "solve_lower": factor.solve_lower(columns, threads=threads),
        "multiply_lower": factor.multiply_lower(columns, threads=threads),
        "inverse_diagonal": factor.inverse_diagonal(threads=threads),
        "inverse": _core.matrix(inverse, threads=threads),
        "diagonal of inverse": _core.diagonal(inverse, threads=threads),
        "inverse times B": _core.combine(inverse, B.T, threads=threads),
    }


def assert_agrees_with_numpy(factor, A, n_columns=3):
    B = np.random.default_rng(1).normal(size=(len(A), n_columns))
    L, inverse = np.linalg.cholesky(A), np.linalg.inv(A)
    expected = {
        "diagonal": L.diagonal(),
        "log_determinant": np.linalg.slogdet(A)[1],
        "lower": L,
        "solve": (inverse @ B).T,
        "solve_lower": np.linalg.solve(L, B).T,
        "multiply_lower": (L @ B).T,
        "inverse_diagonal": inverse.diagonal(),
        "inverse": inverse,
        "diagonal of inverse": inverse.diagonal(),
        "inverse times B": inverse @ B,
    }
    assert factor.size == len(A)
    for name, actual in results(factor, B).items():
        assert np.shape(actual) == np.shape(expected[name]), name
        tolerance = 1e-12 * np.abs(expected[name]).max()
        assert_allclose(actual, expected[name], rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("n", EDGE_SIZES)
def test_every_method_at_every_edge_size(n):
    A = positive_definite(n)
    assert_agrees_with_numpy(factor_of(A), A)


@pytest.mark.parametrize("n_columns", [1, 2, 4, 5, 7, 8, 9, 15, 16, 17, 191, 192, 193, 400])
def test_any_number_of_right_hand_sides(n_columns):
    A = positive_definite(203)
    assert_agrees_with_numpy(factor_of(A), A, n_columns)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", [RBF(0.7), 2 * Matern(1.5) + 0.1 * Linear() * RBF()], ids=str)
def test_a_kernel_fills_the_factor_and_the_right_hand_sides(kernel, layout):
    rng = np.random.default_rng(0)
    X, Y, noise = rng.normal(size=(211, 3)), rng.normal(size=(29, 3)), 1 + rng.random(211)
    against = kernel._bind(layout(X), 1)
    factor, A = _core.Cholesky(against(None), noise, threads=1), kernel(X) + np.diag(noise)
    assert_agrees_with_numpy(factor, A)
    expected = np.linalg.solve(A, kernel(X, Y)).T
    assert_allclose(factor.solve(against(layout(Y)), threads=1), expected, rtol=0, atol=1e-12)


def test_only_the_upper_triangle_counts():
    A = positive_definite(203)
    spoilt = np.triu(A) + np.tril(np.full_like(A, 99), -1)
    assert_array_equal(factor_of(spoilt).lower(threads=1), factor_of(A).lower(threads=1))


@pytest.mark.parametrize("added", [0, 1, 7, 200])
@pytest.mark.parametrize("n", [1, 3, 4, 8, 15, 16, 17, 191, 192, 193, 384])
def test_a_leading_factor_is_extended_and_left_as_it_was(n, added):
    A = positive_definite(n + added)
    leading = factor_of(A[:n, :n])
    before = leading.lower(threads=1)
    extended = factor_of(A, leading=leading)
    assert_array_equal(leading.lower(threads=1), before)
    del leading
    assert_agrees_with_numpy(extended, A)


def test_one_row_at_a_time_loses_no_digits():
    A, factor = positive_definite(210), None
    for n in range(1, 211):
        factor = factor_of(A[:n, :n], leading=factor)
    assert residual_in_epsilons(factor.lower(threads=1), A) <= 4 + np.sqrt(210)


def test_two_extensions_of_one_factor_are_independent():
    A = positive_definite(200)
    other = A + np.diag(np.arange(200) >= 195)
    leading = factor_of(A[:195, :195])
    first, second = factor_of(A, leading=leading), factor_of(other, leading=leading)
    assert_agrees_with_numpy(first, A)
    assert_agrees_with_numpy(second, other)


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_every_result_is_the_same_for_any_number_of_threads(threads):
    A, B = positive_definite(790), np.random.default_rng(0).normal(size=(790, 201))

    def outcome(count):
        factor = factor_of(A, count, leading=factor_of(A[:401, :401], count))
        return results(factor, B, count)

    expected = outcome(1)
    for name, actual in outcome(threads).items():
        assert_array_equal(actual, expected[name], err_msg=name)


def test_the_inverse_outlives_its_factor_and_composes():
    A = positive_definite(203)
    inverse = factor_of(A).inverse(threads=1)
    product = _core.matrix(_core.product_gram(inverse, _core.stored_gram(A)), threads=1)
    assert_allclose(product.sum(axis=0), 1, rtol=1e-12)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("row", [0, 1, 7, 16, 191, 192, 193, 399])
def test_the_first_bad_pivot_is_named(row, threads):
    A = positive_definite(400)
    A[row, row] = A[-1, -1] = 0
    with pytest.raises(_core.NotPositiveDefiniteError) as caught:
        factor_of(A, threads)
    assert caught.value.args[1] == row
    assert isinstance(caught.value, ValueError)


def test_shapes_and_values_are_checked():
    factor, gram = factor_of(np.eye(3)), _core.stored_gram(np.eye(2))
    with pytest.raises(ValueError, match="square"):
        factor_of(np.ones((2, 3)))
    with pytest.raises(ValueError, match="diagonal"):
        _core.Cholesky(gram, np.zeros(3), threads=1)
    with pytest.raises(ValueError, match="overflow"):
        _core.Cholesky(gram, [0, np.inf], threads=1)
    with pytest.raises(ValueError, match="leading factor is larger"):
        factor_of(np.eye(2), leading=factor)
    for method in (factor.solve, factor.solve_lower, factor.multiply_lower):
        with pytest.raises(ValueError, match="factor's size"):
            method(gram, threads=1)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gramian
from gramian.linalg import cholesky
from tests.python.core.matrices import EDGE_SIZES, positive_definite, residual_in_epsilons


def test_it_is_reachable_from_the_package():
    assert gramian.linalg.cholesky is cholesky


@pytest.mark.parametrize("n", EDGE_SIZES)
def test_the_residual_is_a_few_epsilons_at_every_edge_size(n):
    A = positive_definite(n)
    L = cholesky(A)
    assert_array_equal(L, np.tril(L))
    assert (L.diagonal() > 0).all()
    assert residual_in_epsilons(L, A) <= 4 + np.sqrt(n)


@pytest.mark.parametrize("decades", [6, 12])
def test_the_residual_does_not_grow_with_the_condition_number(decades):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(401, 401)))[0]
    A = basis * np.logspace(0, -decades, 401) @ basis.T
    A = (A + A.T) / 2
    assert residual_in_epsilons(cholesky(A), A) <= 24


def test_rows_of_very_different_scales_keep_their_digits():
    A, scales = positive_definite(200), 2.0 ** np.linspace(-300, 300, 200).round()
    assert_array_equal(cholesky(A * np.outer(scales, scales)), scales[:, np.newaxis] * cholesky(A))


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda A: A.astype(np.float32),
        lambda A: A.astype(np.int32),
        lambda A: A.astype(">f8"),
        lambda A: A.repeat(2, axis=1)[:, ::2],
        lambda A: A[::-1, ::-1].copy()[::-1, ::-1],
    ],
)
def test_any_type_and_layout_gives_the_same_factor(convert):
    A = (1000 * positive_definite(197)).round()
    given = convert(A.copy())
    L = cholesky(given)
    assert L.dtype == np.float64
    assert_array_equal(L, cholesky(A))
    assert_array_equal(given, A)


def test_the_upper_triangle_may_differ_by_rounding_and_is_ignored():
    A = positive_definite(200)
    assert_array_equal(cholesky(A + 1e-12 * np.triu(A, 1)), cholesky(A))


def test_an_empty_matrix_has_an_empty_factor():
    assert cholesky(np.empty((0, 0))).shape == (0, 0)


def test_it_agrees_with_numpy():
    A = positive_definite(300)
    assert_allclose(cholesky(A, n_threads=3), np.linalg.cholesky(A), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (np.ones((2, 3)), r"square matrix; got shape \(2, 3\)"),
        (np.ones(3), "square matrix"),
        (np.ones((2, 2, 2)), "square matrix"),
        ([[1, 2], [3]], "A must be a rectangular array"),
        (np.eye(2, dtype=complex), "real numbers"),
        ([["a"]], "real numbers"),
        (sparse.csr_array(np.eye(2)), "dense"),
        (np.ma.masked_equal(np.eye(2), 0), "masked"),
    ],
)
def test_what_is_no_real_square_matrix_is_refused(A, message):
    with pytest.raises(ValueError, match=message):
        cholesky(A)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("entry", [(0, 0), (199, 199), (3, 195), (195, 3)])
def test_an_entry_that_is_not_finite_is_named(entry, value):
    A = np.eye(200)
    A[entry] = value
    with pytest.raises(ValueError, match=rf"finite, but A\[{entry[0]}, {entry[1]}\] is {value}"):
        cholesky(A)


def test_asymmetry_is_judged_on_the_scale_of_its_own_rows():
    A = np.eye(200)
    A[0, 0], A[3, 195] = 1e30, 1e-4
    with pytest.raises(ValueError, match=r"symmetric, but A\[195, 3\] is 0.0 and A\[3, 195\]"):
        cholesky(A)


@pytest.mark.parametrize("value", [0, -1])
def test_an_indefinite_matrix_raises_numpys_error(value):
    A = positive_definite(200)
    A[194, 194] = value
    with pytest.raises(np.linalg.LinAlgError, match="leading 195 x 195 block"):
        cholesky(A)


def test_a_matrix_that_is_too_large_is_refused_before_it_is_read():
    with pytest.raises(MemoryError, match=r"10,000,000 matrix would take 1,200.0 TB"):
        cholesky(np.broadcast_to(1.0, (10**7, 10**7)))

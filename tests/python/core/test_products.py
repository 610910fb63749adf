"""Matrix products with Grams, against NumPy's, at the edges of their tiles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian._runtime import _core


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


@pytest.mark.parametrize("widths", [(1, 1), (7, 9), (192, 193), (400, 3)])
@pytest.mark.parametrize("n_rows", [0, 1, 193, 1537])
def test_cross_product(n_rows, widths):
    A, B = normal(n_rows, widths[0]), normal(n_rows, widths[1]) + 1
    left, right = _core.stored_gram(A), _core.stored_gram(B)
    product = _core.cross_product(left, right, threads=2)
    assert_allclose(product, A.T @ B, rtol=0, atol=1e-11)
    assert_array_equal(product, _core.cross_product(left, right, threads=1))
    square = _core.cross_product(left, threads=2)
    assert_allclose(square, A.T @ A, rtol=0, atol=1e-11)
    assert_array_equal(square, square.T)


def test_cross_product_refuses_other_rows_and_overflow():
    with pytest.raises(ValueError, match="same rows"):
        _core.cross_product(*(_core.stored_gram(normal(n, 2)) for n in (3, 4)), threads=1)
    with pytest.raises(ValueError, match="verflow"):
        _core.cross_product(_core.stored_gram(np.full((3, 2), 1e200)), threads=1)


@pytest.mark.parametrize("n_functions", [0, 1, 2, 5, 6, 7, 45])
@pytest.mark.parametrize("shape", [(1, 1), (65, 7), (130, 201)])
def test_combine(shape, n_functions):
    A, weights = normal(*shape), normal(n_functions, shape[0])
    combined = _core.combine(_core.stored_gram(A), weights, threads=2)
    assert_allclose(combined, (weights @ A).T, rtol=0, atol=1e-12)

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from gramian.kernels import Polynomial

X = np.random.default_rng(0).normal(size=(12, 4))


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 7])
@pytest.mark.parametrize("coef0", [0, 2.5])
@pytest.mark.parametrize("n_features", [1, 4])
def test_inner_products_equal_the_kernel(degree, coef0, n_features):
    kernel, points = Polynomial(degree, 0.7, coef0), X[:, :n_features]
    features, K = kernel.feature_map(points), kernel(points)
    assert features.shape == (12, math.comb(n_features + degree - (coef0 == 0), degree))
    np.testing.assert_allclose(features @ features.T, K, atol=1e-13 * K.max())


def test_the_order_is_that_of_polynomial_features():
    weights = Polynomial(3).feature_map(np.ones((1, 4)))
    expected = weights * PolynomialFeatures(3).fit_transform(X)
    np.testing.assert_allclose(Polynomial(3).feature_map(X), expected)


def test_active_dims_and_sparse_rows():
    features = Polynomial(2, active_dims=[3, 1]).feature_map(sparse.csr_array(X))
    np.testing.assert_array_equal(features, Polynomial(2).feature_map(X[:, [3, 1]]))


def test_a_map_too_large_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=f"{math.comb(261, 5):,} features of 1,000 rows.* TB"):
        Polynomial(5).feature_map(np.ones((1000, 256)))
    with pytest.raises(MemoryError, match=r"about 10\^600 features"):
        Polynomial(1000).feature_map(np.ones((1, 1000)))


def test_maps_that_do_not_exist_are_refused():
    with pytest.raises(ValueError, match="no real features"):
        Polynomial(coef0=-1).feature_map(X)
    with pytest.raises(ValueError, match="overflow"):
        Polynomial(4).feature_map(1e100 * X)

"""Sparse points cost by their entries, however many columns they have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from gramian._runtime import _core
from tests.python.core.programmes import FAMILIES, classification, gram_of, matrix_of, points_of

WIDTH = 2_000_000_000


def narrow_points(n_rows, *, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 40)) * (random.random((n_rows, 40)) < 0.15)
    X[0] = 0
    return X


def widened(X):
    narrow = sparse.csr_array(X)
    columns = np.linspace(0, WIDTH - 1, X.shape[1]).astype(np.int64)
    return sparse.csr_array(
        (narrow.data, columns[narrow.indices], narrow.indptr), shape=(len(X), WIDTH)
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_training(family):
    X = narrow_points(300, seed=0)
    gram, K = gram_of(widened(X), family, 0.5), matrix_of(X, family, 0.5)
    assert_allclose(_core.matrix(gram, threads=1), K, rtol=1e-12, atol=1e-14)
    programme = classification(X.sum(axis=1) > 0)
    programme.check_optimal(programme.solve(gram, skipping="on"), K)


@pytest.mark.parametrize("family", FAMILIES)
def test_query_features_that_no_training_row_has(family):
    X, queries = narrow_points(70, seed=0), narrow_points(90, seed=1)
    X[:, [0, 1, 17, 18, 19, 38, 39]] = 0
    gram = gram_of(widened(X), family, 0.5).against(points_of(widened(queries)))
    expected = matrix_of(X, family, 0.5, against=queries)
    assert_allclose(_core.matrix(gram, threads=1), expected, rtol=1e-12, atol=1e-14)


def test_training_rows_without_any_entry():
    X, queries = np.zeros((3, 40)), narrow_points(9, seed=1)
    gram = gram_of(widened(X)).against(points_of(widened(queries)))
    assert_allclose(_core.matrix(gram, threads=1), matrix_of(X, against=queries), rtol=1e-12)

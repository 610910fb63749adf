"""Rows are ranked as NumPy sorts them."""

import numpy as np
import pytest

from gramian._operators.sorting import first_rows, rank_rows


@pytest.mark.parametrize("n_rows", [0, 1, 2, 500])
@pytest.mark.parametrize("n_columns", [1, 4])
@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_ranks_and_first_rows(n_rows, n_columns, decimals):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(decimals)  # with -0.0 too
    _, firsts, ranks = np.unique(X, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(rank_rows(X.T), ranks.ravel())
    np.testing.assert_array_equal(first_rows(rank_rows(X.T)), firsts)

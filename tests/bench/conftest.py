import numpy as np
import pytest

from bench.datasets import Rows


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (200, 3)) / 4
    return Rows(X, np.where(X.sum(axis=1) + rng.normal(0, 0.1, len(X)) > 1.3, 1, -1))

import sys

import numpy as np
import pytest

from bench.harness.datasets import Rows

# The harness measures through fork, interval timers and getrusage, which Windows lacks.
collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (200, 3)) / 4
    return Rows(X, np.where(X.sum(axis=1) + rng.normal(0, 0.1, len(X)) > 1.3, 1, -1))

"""Each build of the core that this machine can run agrees with NumPy."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import gramian
from gramian._runtime import _core
from tests.python.core.programmes import FAMILIES, classification, gram_of, matrix_of, waves


def check_the_loaded_core():
    """Run every family, layout and precision, on sizes that fill no whole tile."""
    X, y = waves(331, 3)
    wide = np.hstack([X - 0.5, np.eye(50)[np.arange(len(X)) % 50]])
    weights = np.random.default_rng(0).normal(size=(1, len(X)))
    programme = classification(y)
    for family in FAMILIES:
        for points in (X - 0.5, sparse.csr_array(wide)):
            gram, K = gram_of(points, family, 2), matrix_of(points, family, 2)
            assert_allclose(_core.matrix(gram, threads=1), K, rtol=1e-12, atol=1e-13)
            assert_allclose(_core.combine(gram, weights, threads=1), K @ weights.T, atol=1e-11)
            for float32 in (True, False):
                solved = programme.solve(gram, float32_descent=float32, cache="on", skipping="on")
                assert (solved.counters["float32_rounds"] > 0) == float32
                programme.check_optimal(solved, K)
    print(_core.instruction_set)  # noqa: T201 (for the parent process)


@pytest.mark.parametrize("name", gramian.build_info()["available_instruction_sets"])
def test_the_instruction_set(name):
    module = "tests.python.core.test_instruction_sets"
    result = subprocess.run(
        [sys.executable, "-c", f"import {module}; {module}.check_the_loaded_core()"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"GRAMIAN_ISA": name},
        check=False,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() == name

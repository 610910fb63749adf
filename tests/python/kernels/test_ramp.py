"""The ramp against its formula, alone and as a factor in every model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian.kernels import RBF, Ramp
from tests.python.kernels import everywhere

X, QUERIES = np.split(np.random.default_rng(0).uniform(-2, 2, (50, 2)), [40])
Y = np.sin(2 * X[:, 0]) * (X[:, 1] + 2)
KERNEL = Ramp(0.5, 2, active_dims=[1]) * RBF(0.8)


def ramp(A, B, width=2):
    return np.outer(*(1 / (1 + np.exp((0.5 - Z[:, 1]) / width)) for Z in (A, B)))


def oracle(A, B):
    return ramp(A, B) * np.exp(-np.sum((A[:, np.newaxis] - B) ** 2, axis=2) / (2 * 0.8**2))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [2, -0.3])
def test_its_values(layout, width):
    kernel = Ramp(0.5, width, active_dims=[1])
    assert_allclose(kernel(layout(X), layout(QUERIES)), ramp(X, QUERIES, width))


def test_it_is_0_or_1_however_far_away():
    assert_array_equal(Ramp(width=1e-300).diag([[-1e100], [1e100]]), [0, 1])


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="width must be a finite number other than 0"):
        Ramp(width=0)
    with pytest.raises(ValueError, match=r"reads one column, but was given 2.*active_dims"):
        Ramp()(X)


@pytest.mark.parametrize("kind", everywhere.MACHINES)
def test_machines(kind):
    everywhere.check_machine(kind, KERNEL, oracle, X, Y, QUERIES)


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_regression(method, tmp_path):
    model = everywhere.check_regression(method, KERNEL, oracle, X, Y, QUERIES, step=1e-4)
    everywhere.check_storing(model, QUERIES, tmp_path / "model")


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_learning(method):
    kernel = Ramp(0.5, 2, active_dims=[1]) * (2 * RBF(0.8) + 0.5 * RBF(0.3, active_dims=[0]))
    noisy = Y + 0.2 * np.random.default_rng(1).normal(size=len(Y))
    model = everywhere.regressor(kernel, method, len(X)).fit(X, noisy)
    everywhere.check_gradient_of_the_evidence(model)

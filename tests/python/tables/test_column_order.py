"""A kernel that knows its columns' names refuses them in another order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gramian
from gramian import GaussianProcessRegressor, InputError
from gramian.kernels import RBF, Linear

X = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["age", "income"])
SWAPPED, LABELS = X[["income", "age"]], np.arange(30) % 2
KERNEL = GaussianProcessRegressor(2 * RBF([1, 9]), 0.1, optimize=False).fit(X, LABELS).kernel_
ESTIMATORS = "GaussianProcessRegressor GaussianProcessClassifier SVC SVR SVDD KernelRidge KernelPCA"


def refused():
    return pytest.raises(InputError, match=r"\['age', 'income'\], in that order")


@pytest.mark.parametrize("name", ESTIMATORS.split())
def test_in_a_fit(name):
    with refused():
        getattr(gramian, name)(kernel=KERNEL).fit(SWAPPED, LABELS)


def test_among_those_of_several_targets():
    with refused():
        GaussianProcessRegressor((RBF(), KERNEL)).fit(SWAPPED, X)


@pytest.mark.parametrize("kernel", [KERNEL, KERNEL.k2, 3 * KERNEL + Linear()])
def test_in_a_call(kernel):
    for call in (kernel, kernel.diag, lambda Y: kernel(X, Y)):
        with refused():
            call(SWAPPED)
    assert_array_equal(kernel(X), kernel(X.to_numpy()))
    assert_array_equal(kernel(X), kernel(X.set_axis(["u", "v"], axis=1)))

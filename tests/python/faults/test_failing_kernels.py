"""An exception from a kernel written in Python reaches the caller, and spoils nothing."""

import math
import threading

import numpy as np
import pytest

from gramian._operators.kernel_matrix import KernelMatrix
from gramian.rkhs import Function, check_mercer, mercer_expansion
from tests.oracles import kernel_matrix
from tests.python.faults.catalogue import (
    NAMES,
    make,
    points,
    training,
)

TAKE_FUNCTIONS = [name for name in NAMES if not name.startswith(("GP", "KernelQ"))]


class KernelError(Exception):
    pass


class Fragile:
    """An RBF kernel that breaks after `lifetime` more calls, and notes who calls it."""

    def __init__(self):
        self.lifetime, self.n_calls, self.callers = math.inf, 0, set()

    def __call__(self, A, B):
        self.callers.add(threading.get_ident())
        self.n_calls += 1
        if self.n_calls > self.lifetime:
            raise KernelError
        return kernel_matrix(A, B, gamma=0.3)

    def __deepcopy__(self, _memo):
        return self  # so that a search's clones count too


def check_each_failure(kernel, call, check=lambda: None):
    """Count the kernel's calls, then let it break at the first, at the last and between."""
    kernel.n_calls = 0
    call()
    n_calls = kernel.n_calls
    assert n_calls
    for lifetime in {*np.linspace(0, n_calls - 1, 5).astype(int), min(1, n_calls - 1)}:
        kernel.n_calls, kernel.lifetime = 0, lifetime
        with pytest.raises(KernelError):
            call()
        kernel.lifetime = math.inf
        check()
    assert kernel.callers == {threading.get_ident()}


@pytest.mark.parametrize("name", TAKE_FUNCTIONS)
def test_in_fits_and_predictions(name):
    kernel, data, X = Fragile(), training(name, 150), points(name, 7)
    model = make(name, kernel=kernel, n_threads=3).fit(*data)
    ask = getattr(model, "transform", None) or model.predict
    expected = ask(X)

    def check():
        np.testing.assert_array_equal(ask(X), expected)

    check_each_failure(kernel, lambda: model.fit(*data), check)
    check_each_failure(kernel, lambda: ask(X), check)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda k, X: Function(k, X, X[:, 0])(X), id="function"),
        pytest.param(lambda k, X: Function(k, X, X[:, 0]).norm(), id="norm"),
        pytest.param(check_mercer, id="check_mercer"),
        pytest.param(lambda k, X: mercer_expansion(k, X, 2), id="mercer_expansion"),
    ],
)
def test_in_the_tools_of_the_hilbert_space(call):
    kernel, X = Fragile(), points("", 200)
    check_each_failure(kernel, lambda: call(kernel, X))


@pytest.mark.parametrize("name", ["KernelRidge-cholesky", "KernelRidge-cg", "KernelPCA-arpack"])
def test_when_the_matrix_is_too_large_to_store(name, monkeypatch):
    monkeypatch.setattr(KernelMatrix, "can_be_stored", lambda _: False)
    kernel, data = Fragile(), training(name, 1200 if "cholesky" in name else 150)
    model = make(name, kernel=kernel, n_threads=3, tol=1e-3)
    check_each_failure(kernel, lambda: model.fit(*data))

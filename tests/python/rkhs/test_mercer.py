import math

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.metrics.pairwise import rbf_kernel

from gramian._runtime import memory as _memory
from gramian.kernels import RBF, Linear, Matern, Periodic, Polynomial, Sigmoid
from gramian.rkhs import check_mercer, mercer_expansion

X = np.random.default_rng(0).normal(size=(80, 3))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize("kernel", [RBF(50.0), Linear(), Polynomial(5), Periodic(), Matern()])
def test_valid_kernels_pass_although_singular(kernel, scale):
    check = check_mercer(scale * kernel, np.vstack([X, X]))
    assert check
    assert check.witness is None
    assert abs(check.min_eigenvalue) <= check.tolerance


@pytest.mark.parametrize(
    "kernel", [Sigmoid(), Sigmoid()(X), lambda x, y: math.tanh(sum(x * y) + 1), Sigmoid().__call__]
)
def test_the_sigmoid_kernel_fails_with_a_witness(kernel):
    check, K = check_mercer(kernel, X), Sigmoid()(X)
    assert not check
    assert check.is_symmetric
    assert check.min_eigenvalue == pytest.approx(np.linalg.eigvalsh(K)[0])
    assert check.witness @ K @ check.witness == pytest.approx(check.min_eigenvalue)


def test_the_tolerance_follows_the_precision():
    K = RBF(5.0)(X)
    assert check_mercer(K.astype(np.float32))
    assert check_mercer(rbf_kernel, X.astype(np.float32) / 5)
    assert not check_mercer(K - 1e-9 * np.eye(80))


def test_asymmetry_fails():
    check = check_mercer(sparse.csr_array([[2, 1], [0, 2]]))
    assert not check
    assert check.is_positive_semidefinite
    assert check.asymmetry == 1


def test_samples_may_be_words():
    assert check_mercer(lambda a, b: len(set(a) & set(b)), ["ab", "bc", "cd"])
    assert not check_mercer(lambda a, b: max(len(a), len(b)), ["a", "bc", "def"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RBF(),), "X is needed"),
        (("rbf", X), "kernel must be"),
        ((X,), r"shape \(80, 80\)"),
        (([[np.nan]],), "NaN"),
        ((np.multiply, X), "must return a number"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        check_mercer(*arguments)


def test_a_test_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**7)
    with pytest.raises(MemoryError, match="4,000 rows"):
        check_mercer(RBF(), np.tile(X, (50, 1)))


def test_the_rbf_kernel_under_a_gaussian_measure():
    # Rasmussen and Williams, section 4.3.1, with unit variance and length scale.
    a, b = 1 / 4, 1 / 2
    c = math.sqrt(a**2 + 2 * a * b)
    orders, x = np.arange(4), np.linspace(-2, 2, 9)[:, np.newaxis]
    eigenvalues = math.sqrt(2 * a / (a + b + c)) * (b / (a + b + c)) ** orders
    hermite = special.eval_hermite(orders, math.sqrt(2 * c) * x) * np.exp(-(c - a) * x**2)
    eigenfunctions = hermite / np.sqrt(math.sqrt(a / c) * 2.0**orders * special.factorial(orders))

    quantiles = special.ndtri((np.arange(4000) + 0.5) / 4000)[:, np.newaxis]
    expansion = mercer_expansion(RBF(1.0), quantiles, 4)
    values = expansion.eigenfunctions(x)
    np.testing.assert_allclose(expansion.eigenvalues, eigenvalues, rtol=1e-3)
    np.testing.assert_allclose(values * np.sign(values[-1]), eigenfunctions, atol=5e-3)


@pytest.mark.parametrize("kernel", [Matern(), rbf_kernel])
def test_the_norm_weighs_each_coefficient_by_its_eigenvalue(kernel):
    eigenvalues, eigenfunctions = mercer_expansion(kernel, X, 10)
    coefficients = np.arange(10.0) - 4
    f = sum(c * e for c, e in zip(coefficients, eigenfunctions, strict=True))
    np.testing.assert_allclose(f(X) @ eigenfunctions(X) / 80, coefficients, atol=1e-10)
    assert f.norm() ** 2 == pytest.approx(np.sum(coefficients**2 / eigenvalues))


def test_a_finite_expansion_is_the_kernel_everywhere():
    eigenvalues, eigenfunctions = mercer_expansion(Polynomial(2), X, 1000)
    values = eigenfunctions(3 * X[:5] + 1)
    assert len(eigenvalues) == math.comb(5, 2)
    np.testing.assert_allclose(values * eigenvalues @ values.T, Polynomial(2)(3 * X[:5] + 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((RBF(), X, 0), "n_terms"), ((Sigmoid(), X, 80), "negative"), ((Linear(), 0 * X, 2), "is 0")],
)
def test_expansions_that_do_not_exist_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        mercer_expansion(*arguments)


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e300])
@pytest.mark.parametrize("diagonal", [0.0, -1.0, 2.0])
def test_the_witness_is_a_unit_eigenvector(diagonal, scale):
    K = diagonal * np.eye(600) - 1
    check = check_mercer(scale * K)
    assert check.min_eigenvalue == pytest.approx(scale * (diagonal - 600), rel=1e-12, abs=0)
    np.testing.assert_allclose(check.witness * check.witness[0], 1 / 600, rtol=1e-10)

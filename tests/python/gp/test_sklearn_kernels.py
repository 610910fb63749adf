import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import kernels as sk

from gramian.gp._sklearn.kernels import convert_kernel
from gramian.kernels import RBF
from gramian.kernels._theta import get_theta, theta_bounds
from tests.python.kernels.formulas import points


class Subclass(sk.RBF):
    pass


@pytest.mark.parametrize(
    ("kernel", "n_features"),
    [
        (sk.RBF([2.0]), 3),
        (sk.RBF([1.0, 2.0, 3.0]) * 2 + 3, 3),
        (sk.RBF(1e-7) + sk.RBF(2.0, (2.0, 2.0)), 3),
        *((sk.Matern([1.0, 2.0, 3.0], nu=nu), 3) for nu in (0.5, 1.5, 2.5, np.inf)),
        (sk.RationalQuadratic(2.0, 0.5, alpha_bounds="fixed"), 3),
        (sk.ExpSineSquared(0.7, 3.0), 1),
        (sk.DotProduct(2.0), 3),
        (sk.DotProduct(0.0, "fixed"), 3),
        (0.1 * sk.DotProduct(2.0) ** 2, 3),
        (((3 * sk.RBF(2.0) * sk.ExpSineSquared()) ** 0.5) ** 3, 1),
        ((sk.RBF() + sk.Matern()) * sk.DotProduct(), 3),
        (sk.WhiteKernel(0.1) + sk.RBF() + 2 * sk.WhiteKernel(0.3), 3),
        *(
            (sk.PairwiseKernel(0.3, metric=metric), 3)
            for metric in ("linear", "rbf", "laplacian", "poly", "sigmoid")
        ),
        (sk.PairwiseKernel(metric="poly", pairwise_kernels_kwargs={"degree": 2, "coef0": 3}), 3),
    ],
    ids=str,
)
def test_values_equal_scikit_learns(kernel, n_features):
    X = points(20, n_features)
    ours, noise = convert_kernel(kernel, n_features)
    actual = ours(X) + (noise.level if noise else 0) * np.eye(20)
    assert_allclose(actual, kernel(X), rtol=1e-12, atol=1e-13)


def test_bounds_and_fixed_parameters_carry_over():
    kernel = sk.ConstantKernel(2, (1, 3)) * sk.RBF([1, 2], (0.5, 9)) + sk.Matern(4, "fixed")
    ours, noise = convert_kernel(kernel, 2)
    assert noise is None
    assert_allclose(get_theta(ours), kernel.theta)
    assert_allclose(theta_bounds(ours), kernel.bounds)


def test_bounds_follow_a_change_of_parameter():
    assert convert_kernel(sk.DotProduct(2, (1, 3)), 1)[0].bounds == {"coef0": (1, 9)}
    pairwise = sk.PairwiseKernel(1, (0.5, 2), metric="rbf")
    assert convert_kernel(pairwise, 1)[0].bounds == {"length_scale": (0.5, 1)}


@pytest.mark.parametrize(
    ("white", "expected"),
    [
        (sk.WhiteKernel(2, (1, 3)), (2, (1, 3))),
        (sk.WhiteKernel(2, "fixed"), (2, None)),
        (sk.WhiteKernel(2, (1, 3)) + sk.WhiteKernel(5, "fixed"), (7, (6, 8))),
        (sk.ConstantKernel(2, (1, 3)) * sk.WhiteKernel(5, "fixed"), (10, (5, 15))),
    ],
)
def test_a_white_kernel_becomes_the_noise(white, expected):
    assert convert_kernel(sk.RBF() + white, 1)[1] == expected


@pytest.mark.parametrize("kernel", [None, RBF()])
def test_our_own_kernels_pass_through(kernel):
    assert convert_kernel(kernel, 2) == (kernel, None)


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (sk.ExpSineSquared(), "Use gramian.kernels.Periodic"),
        (sk.Matern(nu=2.0), "nu must be"),
        (sk.WhiteKernel(), "all noise"),
        (sk.RBF() + sk.WhiteKernel(-1), "not negative"),
        (2 * (sk.RBF() + sk.WhiteKernel()), "term of the whole kernel"),
        (sk.Matern() ** 2, "power 2"),
        (sk.DotProduct() ** 0.5, "power 0.5"),
        (sk.RBF() ** -1, "positive power"),
        (sk.RBF([1, 1], [(0.1, 2), (0.1, 3)]), "differ by feature"),
        (sk.PairwiseKernel(metric="chi2"), "metric has no equivalent"),
        (Subclass(), "Subclass has no equivalent"),
        ("rbf", "kernel must be None"),
        (RBF, "kernel must be None"),
    ],
)
def test_what_has_no_exact_equivalent_is_refused_with_the_reason(kernel, reason):
    with pytest.raises(ValueError, match=reason):
        convert_kernel(kernel, 2)

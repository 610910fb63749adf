"""Kernels are immutable values, whose parameters are checked and can be listed and replaced."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

from gramian.kernels import (
    RBF,
    Constant,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
    Sigmoid,
)
from tests.python.kernels.formulas import KERNELS

WITH_OPTIONS = Periodic(
    [1, 2], 3, active_dims=[2, 0], fixed=["period"], bounds={"length_scale": [0.5, 4]}
)


class Estimator(BaseEstimator):
    def __init__(self, kernel=None):
        self.kernel = kernel


@pytest.mark.parametrize("kernel", [*KERNELS, WITH_OPTIONS], ids=repr)
def test_copies_are_equal(kernel):
    copies = pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel), kernel._replace()
    assert {kernel, *copies, clone(kernel), clone(Estimator(kernel)).kernel} == {kernel}


def test_equality_ignores_spelling():
    assert RBF(2) == RBF(2.0) == RBF(np.float32(2)) == RBF(np.array(2))
    assert RBF([1, 2], active_dims=range(2)) == RBF(np.array([1.0, 2]), active_dims=np.arange(2))
    assert Periodic(fixed=["period", "length_scale"]) == Periodic(fixed={"length_scale", "period"})
    assert RBF(fixed="length_scale", bounds={}) == RBF(fixed=("length_scale",))
    assert 2 * RBF() == np.float32(2) * RBF() == np.int64(2) * RBF() == Constant(2) * RBF()


def test_every_difference_counts():
    kernels = [RBF(), RBF(1), RBF([1]), Laplacian(), RBF(active_dims=[0]), RBF() + RBF()]
    kernels += [RBF() * RBF(), RBF(fixed="length_scale"), RBF(bounds={"length_scale": (1, 2)})]
    assert all(kernels.count(kernel) == 1 for kernel in kernels)


def test_a_kernel_cannot_change():
    scales, bounds = np.array([1.0, 2.0]), {"length_scale": [0.5, 4]}
    kernel = RBF(scales, bounds=bounds)
    scales[0] = bounds["length_scale"][0] = 3
    assert (kernel.length_scale, kernel.bounds) == ((1, 2), {"length_scale": (0.5, 4)})
    with pytest.raises(AttributeError, match="length_scale"):
        kernel.length_scale = 2
    with pytest.raises(TypeError):
        kernel.bounds["length_scale"] = (1, 2)


def test_repr():
    assert repr(RBF()) == "RBF()"
    assert repr(Polynomial(2, coef0=0)) == "Polynomial(degree=2, gamma=1.0, coef0=0.0)"
    assert repr(2 * (RBF(1) + Linear())) == (
        "Constant(value=2.0) * (RBF(length_scale=1.0) + Linear())"
    )
    assert repr(WITH_OPTIONS) == (
        "Periodic(length_scale=(1.0, 2.0), period=3.0, active_dims=(2, 0), fixed=('period',), "
        "bounds={'length_scale': (0.5, 4.0)})"
    )


def test_an_estimator_lists_nested_parameters():
    kernel = 2 * RBF(3) + Matern(nu=2.5)
    params = Estimator(kernel).get_params(deep=True)
    assert params["kernel__k1"] == 2 * RBF(3)
    assert params["kernel__k1__k1__value"] == 2
    assert params["kernel__k1__k2__length_scale"] == 3
    assert params["kernel__k2__length_scale"] is None
    assert list(kernel.get_params(deep=False)) == ["k1", "k2"]
    assert repr(Estimator(RBF(3))) == "Estimator(kernel=RBF(length_scale=3.0))"


def test_replace_takes_nested_names():
    kernel = 2 * RBF(3) + Linear()
    assert kernel._replace(k1__k1__value=4, k1__k2__length_scale=5) == 4 * RBF(5) + Linear()
    assert kernel._replace(k2__nu=0.5, k2=Matern()) == 2 * RBF(3) + Matern(nu=0.5)
    assert kernel._replace(**kernel.get_params()) == kernel == 2 * RBF(3) + Linear()


def test_replace_checks_its_changes_together():
    kernel = RBF([1, 2], active_dims=[0, 1])._replace(length_scale=[3], active_dims=[4])
    assert kernel == RBF([3], active_dims=[4])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"length_scale": 1}, "Invalid parameter 'length_scale'.*k2__length_scale"),
        ({"k2__gamma": 1}, r"Invalid parameter 'gamma' for the kernel RBF\(\)"),
        ({"k1__value__x": 1}, "Invalid parameter 'value__x'"),
        ({"k2__length_scale": -1}, "length_scale must be"),
        ({"k1": 3.0}, r"k1 must be a kernel.*Constant\(value\)"),
    ],
)
def test_replace_refuses(changes, message):
    with pytest.raises(ValueError, match=message):
        (2 * RBF())._replace(**changes)


NO_NUMBERS = [np.nan, "1", True, 1j, [], [[1.0]], 10**400]
BAD_VALUES = [
    (RBF, "length_scale", [0, -1, 1e-320, [1, 0], [1, None], {1.0}, *NO_NUMBERS]),
    (Periodic, "period", [0, np.inf, None, [1, -1], *NO_NUMBERS]),
    (RationalQuadratic, "alpha", [0, np.inf, [1.0], *NO_NUMBERS]),
    (Constant, "value", [0, -1, np.inf, *NO_NUMBERS]),
    (Matern, "nu", [1, np.inf, None, *NO_NUMBERS]),
    (Polynomial, "degree", [-1, 2.5, 2**31, *NO_NUMBERS]),
    (Polynomial, "gamma", [-1, np.inf, "scale", *NO_NUMBERS]),
    (Sigmoid, "coef0", [np.inf, None, *NO_NUMBERS]),
    (Linear, "active_dims", [0, [], [-1], [0, 0], [0.0], ["age"], np.array([True]), slice(2)]),
    (Matern, "fixed", [True, None, "nu", ("length_scale", "scale")]),
    (RBF, "bounds", [(1, 2), "fixed", {"gamma": (1, 2)}]),
]


@pytest.mark.parametrize(("kind", "name", "values"), BAD_VALUES, ids=[row[1] for row in BAD_VALUES])
def test_a_bad_value_is_refused_by_name(kind, name, values):
    for value in values:
        with pytest.raises(ValueError, match=rf"^{name}(\[\d\])? (must be|names)"):
            kind(**{name: value})


@pytest.mark.parametrize("interval", [1, (1,), (2, 1), (1, 1), (-1, 1), (1, np.nan), (None, 1)])
def test_a_bad_interval_is_refused(interval):
    with pytest.raises(ValueError, match=r"bounds\['length_scale'\] must be"):
        RBF(bounds={"length_scale": interval})


def test_a_value_must_lie_within_its_bounds():
    assert Sigmoid(coef0=-1, bounds={"coef0": (-1, np.inf)}).coef0 == -1
    assert RBF(bounds={"length_scale": (10, 20)}).length_scale is None
    with pytest.raises(ValueError, match=r"length_scale=\(1.0, 5.0\) lies outside its bounds"):
        RBF([1, 5], bounds={"length_scale": (1, 2)})


def test_scales_must_match_active_dims():
    with pytest.raises(ValueError, match=r"period has values for 2 .* active_dims selects 1"):
        Periodic(period=[1, 2], active_dims=[0])


@pytest.mark.parametrize("factor", [0, -2, np.nan, np.inf])
def test_a_factor_must_be_positive(factor):
    with pytest.raises(ValueError, match="must be a finite number above 0"):
        factor * RBF()


@pytest.mark.parametrize("other", ["rbf", None, 1j, np.ones(2), np.dot])
def test_only_kernels_and_numbers_combine(other):
    for combine in (lambda k: k + other, lambda k: k * other, lambda k: other * k):
        with pytest.raises(TypeError):
            combine(RBF())

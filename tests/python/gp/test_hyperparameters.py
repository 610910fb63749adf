import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian.kernels import RBF, Constant, Laplacian, Linear, Matern, Periodic, Polynomial, Sigmoid
from gramian.kernels._theta import get_theta, prepare_kernel, theta_bounds, with_theta
from tests.python.kernels.formulas import KERNELS, points

X = points(50, 3)


def prepared(kernel, rows=X, variance=1.0, **options):
    return prepare_kernel(kernel, rows, variance=variance, optimize=True, **options)


def assert_starts_inside_finite_bounds(kernel):
    theta, bounds = get_theta(kernel), theta_bounds(kernel)
    assert bounds.shape == (len(theta), 2)
    assert np.isfinite(bounds).all()
    assert np.all((bounds[:, 0] <= theta) & (theta <= bounds[:, 1]))
    for corner in bounds.T:
        assert_allclose(get_theta(with_theta(kernel, corner)), corner, atol=1e-12)


def test_theta_runs_from_left_to_right_over_what_is_free():
    kernel = 2 * RBF([3, 4]) + Periodic(5, 6, fixed="length_scale") * Polynomial(2, 7, 8)
    assert_allclose(np.exp(get_theta(kernel)), [2, 3, 4, 6, 7, 8])
    assert with_theta(kernel, np.zeros(6)) == (
        1 * RBF([1, 1]) + Periodic(5, 1, fixed="length_scale") * Polynomial(2, 1, 1)
    )


def test_values_without_a_finite_logarithm_stay():
    kernel = RBF([2, np.inf, 3]) + Polynomial(gamma=0, coef0=0) + Sigmoid(4, coef0=-1) + RBF(np.inf)
    assert with_theta(kernel, np.zeros(3)) == (
        RBF([1, np.inf, 1]) + Polynomial(gamma=0, coef0=0) + Sigmoid(1, coef0=-1) + RBF(np.inf)
    )
    assert_starts_inside_finite_bounds(prepared(kernel))


@pytest.mark.parametrize("kernel", [None, *KERNELS], ids=str)
@pytest.mark.parametrize("rows", [X, X[:1], 0 * X, 1e9 + X], ids=range(4))
def test_every_kernel_starts_inside_finite_bounds(kernel, rows):
    start = prepared(kernel, rows)
    assert_starts_inside_finite_bounds(start)
    assert with_theta(start, get_theta(start)) == start


@pytest.mark.parametrize("theta", [[], [0, 0], [np.nan], [800], [[0]]])
def test_a_bad_theta_is_refused(theta):
    with pytest.raises(ValueError, match="logarithms of the 1 free"):
        with_theta(RBF(), theta)


@pytest.mark.parametrize("optimize", [True, False])
def test_the_default_is_a_matern_with_a_length_for_each_feature(optimize):
    kernel = prepare_kernel(None, X, variance=4.0, optimize=optimize)
    assert (kernel.k1, kernel.k2.nu, len(kernel.k2.length_scale)) == (Constant(4.0), 2.5, 3)


def test_a_given_kernel_is_untouched_without_optimisation():
    assert prepare_kernel(RBF(), X, variance=4.0, optimize=False) == RBF()


def test_starts_and_bounds_follow_the_units_and_ignore_the_origin():
    units = np.array([1e-150, 1.0, 1e150])
    plain, moved = prepared(None), prepared(None, (X + 1000) * units, variance=1e12)
    shift = np.log([1e12, *units])
    assert_allclose(get_theta(moved), get_theta(plain) + shift, atol=1e-9)
    assert_allclose(theta_bounds(moved), theta_bounds(plain) + shift[:, np.newaxis], atol=1e-9)


@pytest.mark.parametrize("kind", [RBF, Laplacian])
def test_an_omitted_length_is_one_number_from_the_active_columns_that_vary(kind):
    rows = np.column_stack([1e-6 * X[:, 0], 1e6 * X[:, 1], np.full(50, 0.1)])
    assert 1e-7 < prepared(kind(active_dims=[0, 2]), rows).k2.length_scale < 1e-6


def test_each_term_without_an_amplitude_gets_its_share():
    kernel = prepared(Linear() + 7 * RBF(2.0), 1000 * X, variance=6.0)
    assert kernel.k1.diag(1000 * X).mean() == pytest.approx(3.0)
    assert kernel.k2 == 7 * RBF(2.0)


def test_an_amplitude_that_cannot_be_learned_is_neither_added_nor_free():
    assert isinstance(prepared(None, learn_amplitude=False), Matern)
    assert_allclose(get_theta(prepared(2 * RBF(3.0), learn_amplitude=False)), np.log([3]))


def test_given_bounds_hold_and_their_open_ends_come_from_the_data():
    kernel = prepared(RBF(bounds={"length_scale": (30, 70)}))
    assert kernel.k2.length_scale == 30
    assert_allclose(np.exp(theta_bounds(kernel)[1]), [30, 70])
    assert_starts_inside_finite_bounds(kernel)
    assert_starts_inside_finite_bounds(prepared(RBF(bounds={"length_scale": (0, 1e-9)})))
    assert_starts_inside_finite_bounds(prepared(RBF(bounds={"length_scale": (1e9, np.inf)})))


def test_a_handful_of_points_cannot_switch_a_feature_off():
    rows = points(8, 10)
    rows[:, 4] = 0.1
    kernel = prepared(None, rows)
    assert_starts_inside_finite_bounds(kernel)
    assert np.exp(theta_bounds(kernel)[1:, 1]).max() < 10


def test_limits_from_the_data_are_no_part_of_the_kernel():
    kernel = prepared(RBF(1.2345678))
    plain = 1.0 * RBF(1.2345678)
    assert (kernel, hash(kernel), repr(kernel)) == (plain, hash(plain), repr(plain))
    assert str(kernel) == "Constant(value=1.0) * RBF(length_scale=1.235)"
    assert_array_equal(theta_bounds(pickle.loads(pickle.dumps(kernel))), theta_bounds(kernel))
    assert_array_equal(
        theta_bounds(prepared(kernel, 1e6 * X)), theta_bounds(prepared(plain, 1e6 * X))
    )


@pytest.mark.parametrize(
    ("kernel", "message"), [(RBF([1, 2]), "2 feature"), (RBF(active_dims=[3]), "column 3")]
)
def test_a_kernel_for_other_columns_is_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        prepared(kernel)

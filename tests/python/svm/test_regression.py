"""SVR and NuSVR reach their optima, whatever the targets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian import SVR, NuSVR
from tests.oracles import coefficients_by_row, gap_of, kernel_matrix, noisy_surface

each_kind = pytest.mark.parametrize("kind", [SVR, NuSVR])


@pytest.mark.parametrize(("C", "gamma"), [(1, 0.5), (1e5, 0.001)])
def test_the_certificate_of_svr_is_true(C, gamma):
    X, y = noisy_surface()
    model = SVR(C=C, gamma=gamma).fit(X, y)
    beta, K = coefficients_by_row(model), kernel_matrix(X, X, gamma=gamma)
    error = K @ beta - y
    parts = np.r_[np.maximum(beta, 0), np.minimum(beta, 0)]
    gap = gap_of(
        np.r_[error + 0.1, error - 0.1], parts, np.repeat([0, -C], 120), np.repeat([C, 0], 120)
    )
    assert gap <= model.tol
    assert_allclose(model.kkt_gap_, [gap], atol=1e-8)
    objective = beta @ y - 0.1 * np.abs(beta).sum() - beta @ K @ beta / 2
    assert_allclose(model.dual_objective_, [objective], rtol=1e-9)


def test_the_certificate_of_nu_svr_is_true():
    X, y = noisy_surface()
    model = NuSVR(nu=0.3, C=2, gamma=0.5).fit(X, y)
    beta, K = coefficients_by_row(model), kernel_matrix(X, X, gamma=0.5)
    error = K @ beta - y
    gap = max(gap_of(error, np.maximum(beta, 0), 0, 2), gap_of(error, np.minimum(beta, 0), -2, 0))
    assert gap <= model.tol
    assert_allclose(model.kkt_gap_, [gap], atol=1e-12)
    assert_allclose(model.dual_objective_, [beta @ y - beta @ K @ beta / 2], rtol=1e-10)
    assert np.abs(beta).sum() == pytest.approx(2 * 0.3 * 120)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(nu=st.floats(0.02, 0.7), seed=st.integers(0, 1000))
def test_nu_svr_is_svr_with_the_tube_that_nu_sets(nu, seed):
    X, y = noisy_surface(80, 2, seed=seed)
    model = NuSVR(nu=nu, gamma=0.1, tol=1e-10).fit(X, y)
    errors = np.abs(model.predict(X) - y)
    epsilon = errors[model.support_].min()
    assert np.mean(errors > epsilon + 1e-8) <= nu <= len(model.support_) / 80 + 1e-12
    fixed_tube = SVR(epsilon=epsilon, gamma=0.1, tol=1e-10).fit(X, y)
    # With no row on an edge of the tube, the intercept isn't unique.
    assert np.ptp(model.predict(X) - fixed_tube.predict(X)) < 1e-7


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_targets_inside_the_tube_give_a_constant(convert, kernel):
    X, y = noisy_surface()
    model = SVR(kernel=kernel, epsilon=10, warm_start=True).fit(convert(X), y).fit(convert(X), y)
    assert model.dual_coef_.shape == (1, 0)
    assert model.support_vectors_.shape == (0, 4)
    assert_array_equal(model.n_support_, [0])
    assert_allclose(model.predict(convert(X)), (y.min() + y.max()) / 2)


@each_kind
@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_constant_target_is_predicted(kind, n_rows):
    X, _ = noisy_surface(30)
    assert_allclose(kind().fit(X[:n_rows], np.full(n_rows, 7)).predict(X), 7, atol=1e-3)


def test_a_tube_without_width_interpolates():
    X, y = noisy_surface(30, 8)
    for model in (SVR(C=100, epsilon=0, tol=1e-8), NuSVR(C=100, nu=1, tol=1e-8)):
        assert_allclose(model.fit(X, y).predict(X), y, atol=1e-7)


@each_kind
def test_targets_far_from_zero_move_only_the_intercept(kind):
    X, y = noisy_surface()
    y = np.round(y * 1024) / 1024  # so that the shift below is exact
    near, far = kind(tol=1e-8).fit(X, y), kind(tol=1e-8).fit(X, y + 2.0**40)
    assert_array_equal(far.dual_coef_, near.dual_coef_)
    assert_allclose(far.intercept_ - 2.0**40, near.intercept_, atol=2.0**-12)


@each_kind
@pytest.mark.parametrize(
    "y", [[1, 0, 1], [True, False, True], np.uint8([1, 0, 1]), pd.Series([1, 0, 1], dtype="Int64")]
)
def test_targets_are_any_real_numbers(kind, y):
    expected = kind().fit(np.eye(3), [1.0, 0.0, 1.0]).predict(np.eye(3))
    assert_array_equal(kind().fit(np.eye(3), y).predict(np.eye(3)), expected)


@each_kind
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([0, 1, np.nan], "NaN"),
        ([0, 1, np.inf], "infinity"),
        (pd.Series([0, 1, None], dtype="Int64"), "NaN|none missing"),
        (np.ma.masked_equal([0, 1, 2], 2), "masked"),
        (["a", "b", "c"], "y must hold numbers"),
        (np.arange(3).astype("datetime64[D]"), "dates"),
        (np.array([1j, 2, 3]), "Complex"),
        ([0, 1], "3 samples but y has 2"),
        (np.eye(3), "1d array"),
    ],
)
def test_bad_targets_are_refused(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(np.eye(3), y)


@each_kind
def test_an_infinite_C_is_refused(kind):
    with pytest.raises(ValueError, match="C must be a finite number"):
        kind(C=np.inf).fit(np.eye(2), [0, 1])

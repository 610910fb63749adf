"""SVDD's bandwidth rules, its warning about narrow kernels, and what it refuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import SVDD
from gramian.kernels import RBF
from tests.oracles import blobs

each_criterion = pytest.mark.parametrize("criterion", ["mean", "modified_mean"])
each_layout = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])


def published_gamma(criterion, X):
    N, delta = len(X), np.sqrt(2) * 1e-6
    if criterion == "modified_mean":
        delta = optimize.brentq(lambda d: d - np.log((N - 1) / d**2) ** -1.5, 1e-9, 0.2, xtol=1e-15)
    return 1 / (2 * 2 * N * X.var(axis=0).sum() / ((N - 1) * np.log((N - 1) / delta**2)))


@each_criterion
@each_layout
@pytest.mark.parametrize("n_rows", [2, 25])
@pytest.mark.parametrize("shift", [0, [0, 1e9, 0, 0]], ids=str)
def test_the_mean_criteria_follow_their_formulas(criterion, layout, n_rows, shift):
    X = blobs(n_rows)[0] + shift
    model = SVDD(gamma=criterion).fit(layout(X))
    assert model.gamma_ == pytest.approx(published_gamma(criterion, X), rel=1e-10)
    assert_array_equal(
        model.score_samples(X), SVDD(gamma=model.gamma_).fit(layout(X)).score_samples(X)
    )


@each_criterion
@each_layout
def test_the_mean_criteria_count_a_row_by_its_weight(criterion, layout):
    X, weights = np.uint8(20 * np.abs(blobs(30)[0])), np.arange(30) % 4
    model = SVDD(gamma=criterion).fit(layout(X), sample_weight=weights)
    assert model.gamma_ == pytest.approx(published_gamma(criterion, X.repeat(weights, axis=0)))


@each_criterion
@each_layout
def test_the_mean_criteria_at_their_edges(criterion, layout):
    assert SVDD(gamma=criterion).fit(layout(np.full((7, 2), 0.1))).gamma_ == 1
    assert SVDD(gamma=criterion).fit(layout(np.zeros((7, 2)))).gamma_ == 1
    with pytest.raises(ValueError, match="at least 2 normal rows"):
        SVDD(gamma=criterion).fit(layout(np.eye(4)), sample_weight=np.full(4, 0.25))
    with pytest.raises(ValueError, match="overflows"):
        SVDD(gamma=criterion).fit(layout(1e200 * np.eye(4)))
    with pytest.raises(ValueError, match="for kernel='rbf', not for 'poly'"):
        SVDD(gamma=criterion, kernel="poly").fit(layout(np.eye(4)))


def test_gamma_is_reported_where_it_is_used():
    X, _ = blobs()
    model = SVDD(gamma=0.11).fit(X)
    assert model.gamma_ == 0.11
    assert SVDD().fit(X).gamma_ == pytest.approx(1 / (4 * X.var()))
    assert SVDD(kernel="poly", gamma="auto").fit(X).gamma_ == 0.25
    for kernel in ("linear", RBF(3.0)):
        assert model.set_params(kernel=kernel).fit(X).gamma_ is None


def test_only_the_linear_kernel_has_a_centre():
    X, _ = blobs()
    linear = SVDD(kernel="linear").fit(X)
    assert_allclose(linear.score_samples(X), -((X - linear.center_) ** 2).sum(axis=1))
    assert not hasattr(linear, "coef_")
    assert not hasattr(SVDD(), "center_")
    assert not hasattr(SVDD().fit(X), "center_")


def test_C_is_one_over_nu_n_and_nu_is_a_tenth_by_default():
    X, _ = blobs(160)
    for params in ({"nu": 0.1}, {"C": 1 / 16}):
        assert_array_equal(SVDD(**params).fit(X).dual_coef_, SVDD().fit(X).dual_coef_)


@pytest.mark.parametrize(("nu", "gamma"), [(0.01, 2), (0.1, 5), (0.5, 1000)])
def test_a_narrow_kernel_is_reported(nu, gamma):
    with pytest.warns(UserWarning, match="support vectors.*too narrow") as caught:
        SVDD(nu=nu, gamma=gamma).fit(blobs(300)[0])
    assert caught[0].filename == __file__


def test_a_pipeline_passes_anomalies_on():
    X, y = blobs()
    pipeline = make_pipeline(StandardScaler(), SVDD())
    labels = pipeline.fit_predict(X, svdd__anomalies=y)
    assert pipeline[-1].dual_coef_.min() < 0
    assert_array_equal(labels, pipeline.predict(X))


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"nu": 0.1, "C": 1}, {}, "nu=0.1 and C=1.*Give one"),
        ({"nu": 1e-320}, {}, "Bring nu"),
        ({}, {"sample_weight": [1e160] * 3}, "Bring nu"),
        ({"C": np.inf}, {"anomalies": [0, 0, 1]}, "finite C"),
        ({}, {"anomalies": [2]}, "mask of 3 booleans.*got shape"),
        ({}, {"anomalies": np.eye(3)}, "Stack the bad rows"),
        ({}, {"anomalies": [1, 1, -1]}, "y == -1"),
        ({}, {"anomalies": [0, 1, np.nan]}, "mask of 3 booleans"),
        ({}, {"anomalies": ["no", "no", "yes"]}, "mask of 3 booleans"),
        ({}, {"anomalies": [True, True, False], "sample_weight": [1, 1, 0]}, "every row"),
    ],
)
def test_bad_input_is_refused(params, arguments, message):
    with pytest.raises(ValueError, match=message):
        SVDD(**params).fit(np.eye(3), **arguments)

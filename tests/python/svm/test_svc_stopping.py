"""No fit hangs: limits and hopeless problems."""

import re
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from gramian import SVC, SVDD, NuSVC, OneClassSVM
from gramian._runtime import _core
from gramian._runtime import progress as _progress
from tests.oracles import blobs, kernel_matrix, kkt_gaps


def test_max_iter_gives_a_feasible_model_and_its_true_gap():
    X, y = blobs(n_classes=3)
    with pytest.warns(ConvergenceWarning, match="3 of 3 binary problems.*max_iter=5") as caught:
        model = SVC(gamma=1, max_iter=5).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.fit_status_ == 1
    assert_array_equal(model.n_iter_, [5, 5, 5])
    assert_allclose(model.kkt_gap_, kkt_gaps(model, kernel_matrix(X, X), y), rtol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("kernel", "convert"),
    [
        ("rbf", np.asarray),
        ("linear", sparse.csr_array),
        ("precomputed", lambda X: X @ X.T),
        (kernel_matrix, np.asarray),
    ],
)
def test_a_model_without_support_vectors_is_constant(kernel, convert, n_classes):
    X, y = blobs(n_classes=n_classes)
    with pytest.warns(ConvergenceWarning, match="max_iter=0"):
        model = SVC(kernel=kernel, max_iter=0, decision_function_shape="ovo").fit(convert(X), y)
    assert model.support_.size == 0
    assert (model.decision_function(convert(X)) == model.intercept_).all()


def test_max_time_gives_a_feasible_model():
    X, y = blobs(3000, spread=5)
    with pytest.warns(ConvergenceWarning, match="max_time=0.002 seconds"):
        model = SVC(kernel="linear", C=1e9, max_time=0.002).fit(X, y)
    assert kkt_gaps(model, X @ X.T, y) > model.tol


def test_an_unreachable_tolerance_is_reported():
    with pytest.warns(ConvergenceWarning, match="float64 can't resolve.*raise tol"):
        model = SVC(tol=1e-300).fit(*blobs())
    assert model.kkt_gap_ < 1e-10


def test_each_reason_gets_one_warning_with_its_own_gap():
    stops = [_core.Stop.STALLED, _core.Stop.CONVERGED, _core.Stop.PRECISION, _core.Stop.STALLED]
    solutions = SimpleNamespace(
        stop=np.array(stops), gap=np.array([2, 0, 0.5, 3]), gap_error=np.zeros(4)
    )
    with pytest.warns(ConvergenceWarning) as caught:
        SVC(tol=0.1)._solver().warn_unless_converged(solutions, 1, "", may_be_asymmetric=False)
    stalled, imprecise = (str(warning.message) for warning in caught)
    assert "2 of 4 binary problems at a KKT gap of 3," in stalled
    assert "set max_iter or max_time" in stalled
    assert "1 of 4 binary problems at a KKT gap of 0.5," in imprecise


@pytest.mark.parametrize("gamma", ["scale", "auto"])
@pytest.mark.parametrize("n_rows", [2, 40])
def test_a_feature_near_1e5_converges_or_suggests_scaling(n_rows, gamma):
    X, y = blobs(n_rows)
    X[:, 0] = 1e5 + 0.3
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = SVC(kernel="poly", degree=2, gamma=gamma).fit(X, y)
    assert len(caught) == model.fit_status_
    assert model.kkt_gap_ <= model.tol or "Scale the features" in str(caught[0].message)
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize(("degree", "unit"), [(10, 1e16), (30, 1e6)])
def test_overflow_is_an_error(degree, unit):
    X, y = blobs()
    model = SVC(kernel="poly", degree=degree, gamma=0.05)
    with pytest.raises(ValueError, match="overflow"):
        model.fit(unit * X, y)
    with pytest.raises(ValueError, match="overflow"):
        model.fit(X / 2, y).predict(unit**2 * X)


def test_verbose_shows_bars_and_is_otherwise_silent(capfd, monkeypatch):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    X, y = blobs()
    SVC().fit(X, y).predict(X)
    assert capfd.readouterr() == ("", "")
    model = SVC(verbose=True).fit(X, y)
    model.predict(X)
    output, bars = capfd.readouterr()
    assert output == ""
    assert "SVC: 100%" in bars
    assert f"gap {model.kkt_gap_[0]:.2g}, tol 0.001" in bars
    assert "120/120" in bars


@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (SVC(kernel="linear", tol=1e-300), 1),
        (NuSVC(nu=0.8, max_iter=5), 1e-9),
        (OneClassSVM(max_iter=5), 1e-9),
        (SVDD(max_iter=5), 1e-9),
    ],
    ids=str,
)
def test_a_warning_gives_the_models_own_gap_and_a_smaller_goal(model, weight):
    X, y = blobs()
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(X, y, np.full(len(y), weight))
    message = str(caught[0].message)
    gap, goal = re.search(r"gap of (\S+), short of (?:the |tol=)([\d.e-]+)", message).groups()
    assert float(gap) == pytest.approx(model.kkt_gap_[0], rel=0.01)
    assert float(gap) > float(goal)
    assert "usable" not in message


def test_a_gap_below_tol_that_rounding_puts_in_doubt_is_not_called_short():
    X = 150 + np.random.default_rng(0).normal(size=(500, 20))
    with pytest.warns(ConvergenceWarning, match="may be off by .* to certify tol=1e-09"):
        model = OneClassSVM(kernel="precomputed", tol=1e-9).fit(X @ X.T, None, np.full(500, 70.3))
    assert model.kkt_gap_ <= 1e-9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", [1, 5, 13, 27])
@pytest.mark.parametrize("nu", [0.1, 0.5])
def test_a_tolerance_below_rounding_gives_no_worse_a_gap(seed, nu):
    random = np.random.default_rng(seed)
    X = random.normal(size=(2000, 2)) @ random.normal(size=(2, 20))
    X *= 150 / (X.std() if seed % 4 == 1 else np.abs(X).max())
    X += (seed % 8 > 3) * random.normal(size=20) * 20
    weights = random.uniform(0, 100, 2000) * (random.random(2000) > 0.1)
    loose, tight = (
        OneClassSVM(kernel="linear", nu=nu, tol=tol).fit(X, None, weights) for tol in (1e-6, 1e-9)
    )
    assert tight.kkt_gap_ <= loose.kkt_gap_

"""No fit hangs: limits, hopeless problems, Ctrl-C and fork."""

import os
import subprocess
import sys
import textwrap
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from gramian import SVC, _core, _progress
from gramian.svm._stops import warn_unless_converged
from tests.oracles import blobs, kernel_matrix, kkt_gaps


def run_python(script):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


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
    solutions = SimpleNamespace(stop=np.array(stops), gap=np.array([2, 0, 0.5, 3]))
    with pytest.warns(ConvergenceWarning) as caught:
        warn_unless_converged(solutions, tol=0.1, max_iter=-1, max_time=None)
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


@pytest.mark.parametrize(
    ("params", "error"),
    [({"C": np.inf, "kernel": "linear"}, ValueError), ({"max_iter": 1}, ConvergenceWarning)],
)
def test_a_failed_fit_leaves_the_estimator_as_it_was(params, error):
    frame = pd.DataFrame(np.eye(3), columns=["a", "b", "c"])
    unfitted, fitted = SVC(**params), SVC().fit(frame, [5, 6, 7]).set_params(**params)
    for model in (unfitted, fitted):
        before = dict(vars(model))
        with pytest.raises(error), warnings.catch_warnings(action="error"):
            model.fit(*blobs(spread=3))
        assert vars(model).keys() == before.keys()
        assert all(getattr(model, name) is value for name, value in before.items())
    assert_array_equal(fitted.predict(frame), [5, 6, 7])
    with pytest.raises(NotFittedError):
        unfitted.predict(frame)


def test_ctrl_c_stops_a_fit_that_would_take_hours():
    script = """
        import signal, threading
        import numpy as np
        from gramian import SVC

        signal.signal(signal.SIGINT, signal.default_int_handler)
        random = np.random.default_rng(0)
        X, y = random.normal(size=(20_000, 10)), random.integers(2, size=20_000)
        model = SVC(kernel="linear", C=1e9, max_time=10_000, n_threads=2)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            model.fit(X, y)
        except KeyboardInterrupt:
            print(hasattr(model, "n_features_in_"), model.fit([[0], [1]], [3, 4]).predict([[2]]))
    """
    assert run_python(script) == "False [4]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_fit_then_fork_then_fit():
    script = """
        import os, signal
        import numpy as np
        from gramian import SVC

        X = np.random.default_rng(0).normal(size=(3000, 10))
        model = SVC(n_threads=2)
        expected = model.fit(X, X[:, 0] > 0).decision_function(X)
        if os.fork() == 0:
            signal.alarm(60)
            inherited = model.decision_function(X)
            refitted = model.fit(X, X[:, 0] > 0).decision_function(X)
            os._exit(0 if (inherited == expected).all() and (refitted == expected).all() else 1)
        print(os.wait()[1])
    """
    assert run_python(script) == "0"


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

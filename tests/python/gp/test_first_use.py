"""What a newcomer meets: habits from scikit-learn, raw data, and progress bars."""

import inspect

import numpy as np
import pytest
from sklearn import gaussian_process as theirs
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import kernels as sk

from gramian import GaussianProcessClassifier, GaussianProcessRegressor
from gramian._runtime import progress as _progress
from gramian.gp._vecchia import neighbours
from gramian.kernels import RBF

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(size=(60, 1))
Y = np.sin(6 * X[:, 0]) + 0.1 * RANDOM.normal(size=60)


@pytest.mark.parametrize("ours", [GaussianProcessRegressor, GaussianProcessClassifier])
def test_each_argument_that_only_scikit_learn_has_gets_advice(ours):
    names = inspect.signature(getattr(theirs, ours.__name__)).parameters.keys()
    absent = names - ours().get_params().keys()
    assert absent
    for name in absent:
        with pytest.raises(TypeError, match=f"differs from scikit-learn's.\\n{name}: "):
            ours(**{name: None})


def test_noise_for_each_row_is_sent_to_fit():
    with pytest.raises(ValueError, match="goes to fit"):
        GaussianProcessRegressor(noise=np.ones(60)).fit(X, Y)


@pytest.mark.parametrize("kernel", [RBF(1.0), sk.RBF()], ids=["ours", "theirs"])
@pytest.mark.parametrize(
    ("estimator", "y"), [(GaussianProcessRegressor, Y), (GaussianProcessClassifier, Y > 0)]
)
def test_a_length_scale_in_the_wrong_units_is_reported(estimator, y, kernel):
    with pytest.warns(ConvergenceWarning, match="hardly any two rows") as caught:
        estimator(kernel).fit(1e9 * X, y)
    assert caught[0].filename == __file__
    assert estimator(RBF()).fit(1e9 * X, y).score(1e9 * X, y) > 0.9


def test_bounds_that_are_too_low_for_the_targets_are_reported():
    with pytest.warns(ConvergenceWarning, match="far too small"):
        GaussianProcessRegressor(1.0 * sk.RBF(0.3) + sk.WhiteKernel()).fit(X, 1e6 * Y)
    assert GaussianProcessRegressor(RBF(0.3)).fit(X, 1e6 * Y).score(X, 1e6 * Y) > 0.9


def test_vecchia_shows_its_neighbour_search_and_last_pass(monkeypatch, capsys):
    model = GaussianProcessRegressor(RBF(0.3), 0.01, optimize=False, method="vecchia")
    whole = model.fit(X, Y).log_marginal_likelihood_value_
    assert not capsys.readouterr().err
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(neighbours, "_TERMS_PER_CHUNK", 7)
    assert model.set_params(verbose=True).fit(X, Y).log_marginal_likelihood_value_ == whole
    shown = capsys.readouterr().err
    assert "Neighbours: 100%" in shown
    assert "Conditioning on 60 rows: 1 " in shown


def test_a_classifier_that_learns_nothing_still_shows_progress(capsys):
    GaussianProcessClassifier(RBF(0.3), optimize=False, verbose=True).fit(X, Y > 0)
    last = capsys.readouterr().err.split("\r")[-1]
    assert last.startswith("Posterior: ")
    assert int(last.split()[1]) > 1

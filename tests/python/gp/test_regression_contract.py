"""The regressor keeps scikit-learn's contract, and its own about memory and state."""

import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian import GaussianProcessRegressor
from gramian._runtime import _core
from gramian._runtime import memory as _memory
from gramian.kernels import RBF
from tests.python.gp.regression_oracle import waves

X, Y = waves(40)


def fixed(**options):
    return GaussianProcessRegressor(2 * RBF(1.0), noise=0.1, optimize=False, **options)


@parametrize_with_checks(
    [GaussianProcessRegressor(), GaussianProcessRegressor(RBF(3.0), noise=0.01, optimize=False)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_grid_search_reaches_the_kernel_and_splits_the_row_noise():
    search = GridSearchCV(fixed(), {"kernel__k2__length_scale": [0.01, 2.0]}, cv=3)
    search.fit(X, Y, noise=np.full(40, 0.01))
    assert search.best_estimator_.kernel_ == 2 * RBF(2.0)


def test_column_names_are_held_to():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = fixed().fit(frame, pd.Series(Y))
    assert_array_equal(model.predict(frame), fixed().fit(X, Y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.update(frame[["b", "a", "c"]], Y)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("predict_latent", (X,)),
        ("predict_gradient", (X,)),
        ("update", (X, Y)),
        ("loo_predict", ()),
        ("log_marginal_likelihood", ()),
    ],
)
def test_methods_need_a_fit(method, arguments):
    with pytest.raises(NotFittedError):
        getattr(fixed(), method)(*arguments)


def test_the_model_keeps_its_own_data():
    points, y, noise = X.copy(), Y.copy(), np.full(40, 0.1)
    model = fixed().fit(points, y, noise=noise)
    expected = model.loo_predict(return_std=True)
    points[:], y[:], noise[:] = 0, 0, 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).loo_predict(return_std=True), expected)


def test_a_pickle_holds_no_factor_and_means_need_none(monkeypatch):
    model = fixed(mean="linear").fit(*waves(500))
    stored = pickle.dumps(model)
    assert len(stored) < 4 * 500**2 / 10
    with monkeypatch.context() as patch:
        patch.delattr(_core, "Cholesky")
        assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))
    assert_array_equal(pickle.loads(stored).predict(X, True), model.predict(X, True))
    assert_allclose(pickle.loads(stored).update(X, Y).predict(X), model.update(X, Y).predict(X))


def test_an_update_leaves_copies_alone():
    model = fixed().fit(X[:30], Y[:30])
    expected = model.predict(X, return_std=True)
    copy.copy(model).update(X[30:], Y[30:])
    assert_array_equal(model.predict(X, return_std=True), expected)


def test_a_refit_drops_the_old_factor_first_and_survives_an_interruption(monkeypatch):
    model = fixed().fit(X, Y)
    expected = model.predict(X, return_std=True)

    def interrupt(*_arguments, **_options):
        assert model._posterior._factor is None
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(_core, "Cholesky", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.fit(*waves(10, d=2, n_targets=2))
    assert_array_equal(model.predict(X, return_std=True), expected)


def test_no_quadratic_array_is_made():
    points, y = waves(1000)
    tracemalloc.start()
    try:
        model = fixed().fit(points, y)
        model.predict(points)
        model.loo_predict()
        model.log_marginal_likelihood(eval_gradient=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1000**2


def test_what_would_not_fit_in_memory_is_refused(monkeypatch):
    model = fixed(method="exact").fit(X, Y)
    expected = model.predict(X, return_std=True)
    many, y = waves(50_000)
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**9)
    for call in (
        lambda: model.fit(many, y),
        lambda: GaussianProcessRegressor(method="exact").fit(many[:13_000], y[:13_000]),
        lambda: model.update(many, y),
        lambda: model.predict(many, return_cov=True),
        lambda: model.sample_y(many),
        lambda: model.sample_y(X, 10**9),
    ):
        with pytest.raises(MemoryError, match=r"would take [\d.,]+ [GT]B"):
            call()
    assert_array_equal(model.predict(X, return_std=True), expected)


def test_only_a_verbose_fit_shows_progress(capsys):
    GaussianProcessRegressor().fit(X, Y)
    assert capsys.readouterr() == ("", "")
    GaussianProcessRegressor(verbose=True).fit(X, Y)
    shown = capsys.readouterr()
    assert "Hyperparameters on 40 rows" in shown.err
    assert not shown.out

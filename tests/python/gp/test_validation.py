"""`loo_predict` is not flattered by hyperparameters that saw the row."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import GaussianProcessRegressor
from gramian.kernels import RBF
from tests.python.gp.regression_oracle import waves


@pytest.mark.parametrize("method", ["exact", "vecchia", "inducing"])
@pytest.mark.parametrize("n_targets", [None, 2])
def test_a_rows_prediction_does_not_depend_on_its_target(method, n_targets):
    X, y = waves(30, d=2, n_targets=n_targets)
    row = np.lexsort(X.T[::-1])[7]
    moved = y.copy()
    moved[row] += 2
    before, after = (GaussianProcessRegressor(RBF(), method=method).fit(X, z) for z in (y, moved))
    for one, other in zip(before.loo_predict(True), after.loo_predict(True), strict=True):
        assert_allclose(one[row], other[row], rtol=1e-6)
    flattered = [model.loo_predict(True, relearn=False)[1][row] for model in (before, after)]
    assert np.all(flattered[1] > 1.5 * flattered[0])


def test_pure_noise_is_not_found_predictable():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40, 20)), random.normal(size=40)
    model = GaussianProcessRegressor(RBF(np.full(20, 4.0))).fit(X, y)
    assert np.mean((model.loo_predict() - y) ** 2) > 0.9 * y.var()


def test_it_leaves_the_model_alone_and_survives_a_pickle():
    X, y = waves(30, d=1)
    model = GaussianProcessRegressor(RBF(), mean="linear", warm_start=True).fit(X, y)
    stored = pickle.dumps(model)
    assert_array_equal(model.loo_predict(), pickle.loads(stored).loo_predict())
    assert_array_equal(model.predict(X), pickle.loads(stored).predict(X))


def test_with_many_rows_for_each_hyperparameter_the_fitted_ones_serve():
    model = GaussianProcessRegressor(RBF()).fit(*waves(300, d=1))
    assert_array_equal(model.loo_predict(), model.loo_predict(relearn=False))

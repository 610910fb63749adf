"""Scales and periods are found from the data, with a kernel given or with none."""

import numpy as np
import pytest
from sklearn.gaussian_process import kernels as sk

from gramian import GaussianProcessClassifier, GaussianProcessRegressor
from gramian.gp._defaults.periods import Spectrum
from gramian.kernels import RBF, Linear, Matern, Periodic

METHODS = ["exact", "vecchia", "inducing"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def cycle(period):
    return lambda X: np.sin(2 * np.pi * X[:, 0] / period)


def fitted(random, f, X, kernel=None, **params):
    y = f(X) + 0.1 * random.normal(size=len(X))
    return GaussianProcessRegressor(kernel, **params).fit(X, y)


def periods(model):
    return [leaf.period for leaf in model.kernel_._leaves() if isinstance(leaf, Periodic)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kernel", [None, Matern(nu=2.5)], ids=["chosen", "given"])
def test_a_weekly_cycle_in_daily_rows(random, kernel, method):
    X = np.arange(200.0)[:, np.newaxis]
    model = fitted(random, cycle(7), X, kernel, method=method)
    assert model.score(X + 0.5, cycle(7)(X + 0.5)) > 0.95


@pytest.mark.parametrize("method", ["exact", "inducing"])
def test_a_classifier_carries_a_weekly_cycle_forward(random, method):
    X = np.arange(280.0)[:, np.newaxis]
    y = cycle(7)(X + 0.2) + 0.2 * random.normal(size=280) > 0
    model = GaussianProcessClassifier(method=method).fit(X[:140], y[:140])
    assert model.score(X[140:], y[140:]) > 0.85


@pytest.mark.parametrize("kernel", [None, RBF()], ids=["chosen", "given"])
def test_short_runs_with_long_gaps(random, kernel):
    X, Q = (365 * np.arange(3)[:, np.newaxis] + random.uniform(0, 3, (2, 3, 40))).reshape(2, -1, 1)
    assert fitted(random, cycle(1.3), X, kernel).score(Q, cycle(1.3)(Q)) > 0.95


def test_tight_clusters_still_show_what_lies_between_them(random):
    X = np.linspace(0, 6, 12).repeat(8)[:, np.newaxis] + 1e-5 * random.normal(size=(96, 1))
    Q = random.uniform(0, 6, (50, 1))
    assert fitted(random, cycle(6), X).score(Q, cycle(6)(Q)) > 0.95


@pytest.mark.parametrize(("n_strays", "stray"), [(1, -9999), (1, 1e12), (15, -9999)])
def test_cells_far_away_do_not_set_the_scale(random, n_strays, stray):
    X, Q = random.uniform(0, 10, (2, 100, 3))
    X[:n_strays, 0] = stray
    assert fitted(random, cycle(3), X).score(Q, cycle(3)(Q)) > 0.95
    labels = GaussianProcessClassifier().fit(X, cycle(5)(X) > 0).predict(Q)
    assert np.mean(labels == (cycle(5)(Q) > 0)) > 0.85


@pytest.mark.parametrize("period", [0.37, 2.0, 2 * np.pi])
@pytest.mark.parametrize("kernel", [Periodic(), sk.ExpSineSquared()], ids=["ours", "theirs"])
def test_an_omitted_period_is_found(random, kernel, period):
    def f(X):
        return np.exp(2 * cycle(period)(X))

    X = np.linspace(0, 20, 300)[:, np.newaxis]
    assert fitted(random, f, X, kernel).score(X + 20, f(X + 20)) > 0.95


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("given", [4.5, 5.0, 5.5])
def test_a_period_that_is_nearly_right_becomes_right(random, given, method):
    X = random.uniform(0, 100, (200, 1))
    kernel = Periodic(period=given)
    model = fitted(random, lambda X: np.exp(cycle(5)(X)), X, kernel, method=method, n_inducing=50)
    assert periods(model) == pytest.approx([5], rel=1e-3)


@pytest.mark.parametrize("given", [1.0, 7.0])
def test_a_right_period_stays_beside_a_stronger_cycle(random, given):
    X = given * random.uniform(0, 40, (300, 1))
    kernel = Periodic(period=given)
    model = fitted(random, lambda X: cycle(given)(X) + 2 * cycle(3.4 * given)(X), X, kernel)
    assert periods(model) == pytest.approx([given], rel=0.01)


def test_a_period_stays_within_its_bounds(random):
    kernel = Periodic(period=5.5, bounds={"period": (5.3, 6)})
    model = fitted(random, cycle(5), random.uniform(0, 100, (100, 1)), kernel)
    assert 5.3 <= periods(model)[0] <= 6


@pytest.mark.parametrize("kernel", [sk.DotProduct() + sk.WhiteKernel(), Linear()], ids=str)
def test_a_dot_product_on_unlike_units(random, kernel):
    units = np.array([1e-3, 1.0])
    X, Q = random.normal(size=(2, 200, 2)) / units
    assert fitted(random, lambda X: X @ units, X, kernel).score(Q, Q @ units) > 0.99


def test_the_spectrum_gives_the_fundamental_of_a_spike_on_a_random_walk(random):
    x = np.arange(240.0)
    y = 6.0 * (x % 12 == 0) + random.normal(size=240).cumsum() / 2
    spectrum = Spectrum.of(x, y[:, np.newaxis])
    assert spectrum.periods()[0] == pytest.approx(12, rel=0.01)
    assert not Spectrum.of(x, np.ones((240, 1))).periods()

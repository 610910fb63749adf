"""The choice among the methods of regression, and what they all do about copied records."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import GaussianProcessRegressor
from gramian.gp import _methods
from gramian.gp._exact import search
from gramian.kernels import RBF, Constant, Linear, Matern, Sigmoid
from tests.python.gp.regression_oracle import waves

METHODS = ["exact", "vecchia", "inducing"]


@pytest.fixture
def few_exact_rows(monkeypatch):
    monkeypatch.setattr(_methods, "_MOST_EXACT_ROWS", 300)


def auto(*arguments, **options):
    return GaussianProcessRegressor(*arguments, **{"n_inducing": 60, "n_neighbors": 8} | options)


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_is_exact_up_to_a_fixed_number_of_rows():
    assert auto().fit(*waves(300)).method_ == "exact"
    assert auto().fit(*waves(301)).method_ != "exact"


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_takes_vecchia_for_a_rough_surface():
    X = np.random.default_rng(0).uniform(size=(1500, 2))
    y = GaussianProcessRegressor(Matern(0.1, nu=0.5)).sample_y(X)[:, 0]
    model = auto().fit(X, y)
    assert model.method_ == "vecchia"
    assert_array_equal(model.predict(X[:50]), auto().fit(X, y).predict(X[:50]))


@pytest.mark.usefixtures("few_exact_rows")
@pytest.mark.parametrize("options", [{}, {"kernel": RBF(8.0), "noise": 0.25, "optimize": False}])
def test_auto_takes_inducing_points_for_a_smooth_function_of_many_features(options):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 10))
    y = X.sum(axis=1) / 3 + 0.5 * random.normal(size=3000)
    assert auto(**options).fit(X, y).method_ == "inducing"


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_copes_when_nearly_all_rows_are_copies():
    X, y = waves(4, noise=0)
    model = auto().fit(np.tile(X, (100, 1)), np.tile(y, 100))
    assert_allclose(model.predict(X), y, atol=0.05)


@pytest.mark.usefixtures("few_exact_rows")
def test_auto_takes_a_kernel_that_only_the_noise_makes_valid():
    X, y = waves(400)
    options = {"kernel": Sigmoid(gamma=0.01, coef0=-0.5), "noise": 500.0, "optimize": False}
    exact = auto(method="exact", **options).fit(X, y)
    model = auto(n_prediction_neighbors=400, **options).fit(X, y)
    assert model.method_ == "vecchia"
    assert_allclose(model.predict(X[:20]), exact.predict(X[:20]), atol=0.1)


@pytest.mark.usefixtures("few_exact_rows")
@pytest.mark.parametrize(("failing", "other"), [METHODS[1:], METHODS[:0:-1]])
def test_auto_passes_over_a_method_that_fails(monkeypatch, failing, other):
    def fail(*_arguments, **_options):
        raise np.linalg.LinAlgError

    monkeypatch.setitem(_methods._FITS, failing, fail)
    assert auto(RBF(), noise=0.1, optimize=False).fit(*waves(400)).method_ == other


@pytest.mark.usefixtures("few_exact_rows")
@pytest.mark.parametrize("failing", METHODS[1:])
def test_free_memory_never_decides_the_method(monkeypatch, failing):
    def fail(*_arguments, **_options):
        raise MemoryError

    monkeypatch.setitem(_methods._FITS, failing, fail)
    with pytest.raises(MemoryError):
        auto(RBF(), noise=0.1, optimize=False).fit(*waves(400))


@pytest.mark.parametrize("most_exact_rows", [10_000, 300])
def test_auto_tries_nothing_slower_where_neighbours_suffice(monkeypatch, most_exact_rows):
    monkeypatch.setattr(_methods, "_MOST_QUICK_ROWS", 300)
    monkeypatch.setattr(_methods, "_MOST_EXACT_ROWS", most_exact_rows)
    monkeypatch.setattr(_methods, "_FITS", {"vecchia": _methods._FITS["vecchia"]})
    X = np.random.default_rng(0).uniform(size=(700, 2))
    y = GaussianProcessRegressor(Matern(0.1, nu=0.5)).sample_y(X)[:, 0]
    assert GaussianProcessRegressor(Matern(nu=0.5), n_inducing=60).fit(X, y).method_ == "vecchia"


def test_auto_stays_exact_where_distant_rows_help(monkeypatch):
    monkeypatch.setattr(_methods, "_MOST_QUICK_ROWS", 300)
    X, y = waves(700, d=1, noise=1)
    assert GaussianProcessRegressor(RBF()).fit(X, y).method_ == "exact"


def test_auto_searches_on_where_a_sample_misled_it(monkeypatch):
    monkeypatch.setattr(_methods, "_MOST_QUICK_ROWS", 300)
    monkeypatch.setattr(_methods, "_SAMPLE_ROWS", 3)
    X, y = waves(400, d=1, noise=1)
    model = GaussianProcessRegressor(RBF()).fit(X, y)
    assert model.method_ == "exact"
    assert_allclose(model.log_marginal_likelihood(eval_gradient=True)[1], 0, atol=0.01)


@pytest.mark.usefixtures("few_exact_rows")
def test_an_error_of_auto_names_the_callers_row(monkeypatch):
    def fail(*_arguments, **_options):
        raise np.linalg.LinAlgError

    monkeypatch.setitem(_methods._FITS, "inducing", fail)
    X, y = waves(400)
    messages = []
    for method in ("auto", "vecchia"):
        model = auto(Sigmoid(gamma=1e-9, coef0=-1.0), noise=0, optimize=False, method=method)
        with pytest.raises(ValueError, match="not positive definite: row 123 has") as caught:
            model.fit(X, y, noise=np.where(np.arange(400) == 123, 0, 1e4))
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("width", [1, 5])
def test_an_altered_number_of_features_is_refused(method, width):
    model = auto(Linear(), noise=0.1, optimize=False, method=method).fit(*waves(30, d=2))
    model.n_features_in_ = width
    with pytest.raises(ValueError, match="n_features_in_ was altered"):
        model.predict(np.ones((1, width)))


@pytest.mark.parametrize("method", METHODS)
def test_copied_records_do_not_drive_the_noise_to_zero(method):
    X, y = waves(200, noise=0.3)
    once = auto(method=method).fit(X, y)
    rows = np.append(np.arange(200), np.arange(150))
    copied = auto(method=method).fit(X[rows], y[rows])
    assert copied.noise_ == pytest.approx(once.noise_, rel=1e-4)
    assert copied.noise_ == pytest.approx(0.09, rel=0.5)
    assert len(copied.loo_predict()) == 350


def test_measurements_that_tie_by_rounding_all_count():
    X = np.repeat(np.linspace(0, 3, 10), 40)[:, np.newaxis]
    y = np.round(3 * X[:, 0] + 0.7 * np.random.default_rng(0).normal(size=400))
    assert auto().fit(X, y).noise_ == pytest.approx(0.49 + 1 / 12, rel=0.2)


@pytest.mark.parametrize("method", ["exact", "inducing"])
@pytest.mark.parametrize("n_targets", [None, 2])
def test_the_function_is_the_mean_without_the_trend(method, n_targets):
    X, y = waves(100, n_targets=n_targets)
    model = auto(mean="zero", method=method).fit(X, y)
    assert_allclose(model.function_(X + 0.1), model.predict(X + 0.1), atol=1e-7)


def test_an_error_never_names_a_row_of_a_subset(monkeypatch):
    monkeypatch.setattr(search, "_ROWS_WORTH_A_SUBSET", 30)
    X, y = waves(60)
    kernel = Constant(1.0) * Sigmoid(gamma=1e-9, coef0=-1.0)
    for row in np.random.default_rng(0).permutation(60)[:3]:  # which are in the subset
        noise = np.where(np.arange(60) == row, 0, 1e4)
        with pytest.raises(ValueError, match=f"row {row} has the variance"):
            auto(kernel, noise=0, method="exact").fit(X, y, noise=noise)
    with pytest.raises(ValueError, match="on the inducing points"):
        auto(kernel, noise=1, optimize=False, method="inducing").fit(X, y)

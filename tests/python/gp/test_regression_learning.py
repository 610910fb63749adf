"""The regressor learns good hyperparameters from raw data, in any units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import gaussian_process as sk

from gramian import GaussianProcessRegressor
from gramian.gp._exact import search
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.kernels import RBF, Constant, Matern, Periodic
from tests.python.gp.regression_oracle import one_matern, waves

QUERIES, TRUTH = waves(200, noise=0, seed=1)


@pytest.fixture
def evaluations(monkeypatch):
    """The number of rows and the likelihood, for each evaluation of its gradient."""
    calls, gradient = [], ExactPosterior.log_likelihood_gradient

    def counted(posterior, threads):
        calls.append((len(posterior.data), posterior.log_likelihood))
        return gradient(posterior, threads)

    monkeypatch.setattr(ExactPosterior, "log_likelihood_gradient", counted)
    return calls


def test_defaults_find_the_function_the_noise_and_the_idle_feature():
    model = GaussianProcessRegressor().fit(*waves(200))
    mean, std = model.predict_latent(QUERIES, return_std=True)
    shifted = model.predict(QUERIES * [1, -1, 1])
    assert np.sqrt(np.mean((mean - TRUTH) ** 2)) < 0.05
    assert np.mean(np.abs(mean - TRUTH) < 2 * std) > 0.85
    assert model.noise_ == pytest.approx(0.01, rel=0.3)
    assert np.sqrt(np.mean((shifted - mean) ** 2)) < 0.02
    X, y = waves(200)
    lengths = GaussianProcessRegressor(one_matern(X)).fit(X, y).kernel_.k2.length_scale
    assert lengths[1] > 10 * lengths[0]


def test_the_likelihood_is_as_good_as_scikit_learns():
    X, y = waves(80, d=2)
    kernel = 1.0 * sk.kernels.Matern([1.0, 1.0], nu=2.5) + sk.kernels.WhiteKernel(0.1)
    theirs = sk.GaussianProcessRegressor(kernel, alpha=0).fit(X, y)
    for choice in (kernel, one_matern(X)):
        ours = GaussianProcessRegressor(choice, mean="zero").fit(X, y)
        assert ours.log_marginal_likelihood_value_ > theirs.log_marginal_likelihood_value_ - 1e-3
        assert ours.noise_ == pytest.approx(theirs.kernel_.k2.noise_level, rel=0.01)


@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
@pytest.mark.parametrize("unit", [1e6, 1e-9])
def test_results_follow_the_units(mean, unit):
    X, y = waves(60)
    scale, origin = np.array([1e-6, 1, 1e7]), np.array([0, 1e4, -1e9])
    level = 0 if mean == "zero" else 1000 * unit
    plain = GaussianProcessRegressor(mean=mean).fit(X, y)
    raw = GaussianProcessRegressor(mean=mean).fit(X * scale + origin, y * unit + level)

    raw_mean, raw_std = raw.predict(QUERIES * scale + origin, return_std=True)
    expected = plain.predict(QUERIES, return_std=True)
    assert_allclose([(raw_mean - level) / unit, raw_std / unit], expected, rtol=1e-4)
    n_contrasts = 60 - {"zero": 0, "constant": 1, "linear": 4}[mean]
    assert raw.log_marginal_likelihood_value_ + n_contrasts * np.log(unit) == pytest.approx(
        plain.log_marginal_likelihood_value_, abs=1e-4
    )


def test_fixed_and_bounded_parameters_are_respected():
    X, y = waves(60, d=1)
    model = GaussianProcessRegressor(RBF(0.7, fixed=("length_scale",)), noise=0.02).fit(X, y)
    assert (model.kernel_.k2.length_scale, model.noise_) == (0.7, 0.02)
    assert model.log_marginal_likelihood(eval_gradient=True)[1] == pytest.approx([0], abs=1e-2)

    model = GaussianProcessRegressor(RBF(0.1, bounds={"length_scale": (0.05, 0.2)})).fit(X, y)
    assert model.kernel_.k2.length_scale == pytest.approx(0.2)


def test_a_white_kernel_keeps_its_bounds_or_stays_fixed():
    X, y = waves(60, d=1)
    for bounds, expected in (((0.2, 5), 0.2), ((0.2, np.inf), 0.2), ("fixed", 1.0)):
        kernel = sk.kernels.RBF() + sk.kernels.WhiteKernel(1.0, bounds)
        assert GaussianProcessRegressor(kernel).fit(X, y).noise_ == pytest.approx(expected)


def test_nothing_free_means_no_search(evaluations):
    kernel = Constant(2.0, fixed=("value",)) * RBF(1.0, fixed=("length_scale",))
    model = GaussianProcessRegressor(kernel, noise=0.1).fit(*waves(20))
    assert model.kernel_ == kernel
    assert not evaluations
    assert model.log_marginal_likelihood([], eval_gradient=True)[1].shape == (0,)


def test_known_noise_is_not_learned_again():
    X, y = waves(300, d=1)
    known = np.tile([0.0, 1.0], 150)
    y += np.sqrt(known) * np.random.default_rng(5).normal(size=300)
    model = GaussianProcessRegressor().fit(X, y, noise=known)
    assert model.noise_ == pytest.approx(0.01, rel=0.3)


def test_restarts_escape_a_poor_optimum_and_follow_their_seed():
    X = np.random.default_rng(0).uniform(0, 10, size=(60, 1))
    y = np.sin(5 * X[:, 0]) + 0.05 * np.random.default_rng(1).normal(size=60)
    kernel = RBF(30.0, bounds={"length_scale": (0.1, 100)})
    stuck = GaussianProcessRegressor(kernel).fit(X, y)
    first, second = (
        GaussianProcessRegressor(kernel, n_restarts_optimizer=10, random_state=0).fit(X, y)
        for _ in range(2)
    )
    assert first.log_marginal_likelihood_value_ > stuck.log_marginal_likelihood_value_ + 20
    assert first.kernel_ == second.kernel_


def test_a_warm_start_saves_evaluations(evaluations):
    X, y = waves(101)
    model = GaussianProcessRegressor(warm_start=True).fit(X[:100], y[:100])
    evaluations.clear()
    cold = GaussianProcessRegressor().fit(X, y)
    n_cold = len(evaluations)
    model.fit(X, y)
    assert len(evaluations) - n_cold < n_cold
    assert model.log_marginal_likelihood_value_ > cold.log_marginal_likelihood_value_ - 1e-2


@pytest.mark.parametrize(
    ("changes", "n_features"),
    [({"kernel": Periodic(period=3.0)}, 2), ({"noise": 0.1}, 2), ({}, 3)],
)
def test_a_warm_start_of_another_model_is_cold(changes, n_features):
    model = GaussianProcessRegressor(warm_start=True).fit(*waves(30, d=2))
    X, y = waves(30, d=n_features)
    cold = GaussianProcessRegressor(**changes).fit(X, y)
    assert model.set_params(**changes).fit(X, y).kernel_ == cold.kernel_


def test_a_large_fit_starts_near_the_optimum(monkeypatch, evaluations):
    X, y = waves(450)
    optimum = GaussianProcessRegressor(one_matern(X)).fit(X, y).log_marginal_likelihood_value_
    plain_start = evaluations[0][1]
    evaluations.clear()
    monkeypatch.setattr(search, "_ROWS_WORTH_A_SUBSET", 400)
    model = GaussianProcessRegressor(one_matern(X)).fit(X, y)
    start = next(value for n_rows, value in evaluations if n_rows == 450)
    assert evaluations[0][0] == 150
    assert optimum - start < (optimum - plain_start) / 5
    assert model.log_marginal_likelihood_value_ > optimum - 0.05


@pytest.mark.parametrize("n_targets", [None, 2])
def test_scoring_needs_fewer_evaluations_for_the_same_optimum(monkeypatch, evaluations, n_targets):
    monkeypatch.setattr(search, "_ROWS_WORTH_A_SUBSET", 300)
    data = waves(300, n_targets=n_targets)
    model = GaussianProcessRegressor(one_matern(data[0]))
    scored = model.fit(*data).log_marginal_likelihood_value_
    n_scored = len(evaluations)
    monkeypatch.setattr(search, "_MOST_SCORED", 0)
    plain = model.fit(*data).log_marginal_likelihood_value_
    assert scored > plain - 0.01
    assert n_scored < 0.7 * (len(evaluations) - n_scored)


def test_the_average_information_is_that_of_the_dense_formula():
    X, y = waves(40, n_targets=2)
    kernel = Constant(2.0, bounds={"value": (1.0, 2.0)}) * RBF(0.7)
    posterior = GaussianProcessRegressor(kernel, 0.1, optimize=False).fit(X, y)._posterior
    learned = GaussianProcessRegressor(kernel).fit(X, y[:, 0])._posterior.hyperparameters
    at = learned.at(np.log([2.0, 0.7, 0.1]))
    squares = np.sum((X[:, np.newaxis] - X) ** 2, axis=2) / 0.7**2
    K, noise = 2 * np.exp(-squares / 2), 0.1 * np.eye(40)
    inverse = np.linalg.inv(K + noise)
    P = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    changes = np.array([K, K * squares, noise]) @ P @ y
    expected = np.einsum("iat,ab,jbt->ij", changes, P, changes) / 2
    found = posterior.with_hyperparameters(at, 1).average_information(1)
    assert_allclose(found, expected, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:The covariance matrix is singular")
def test_there_is_no_information_to_score_on_under_jitter():
    X, y = waves(20, noise=0)
    model = GaussianProcessRegressor(RBF(0.1), noise=0, optimize=False)
    model.fit(np.tile(X, (2, 1)), np.tile(y, 2))
    with pytest.raises(FloatingPointError):
        model._posterior.average_information(1)


def test_a_start_without_noise_finds_the_noise():
    X, y = waves(100, d=1, noise=0)
    model = GaussianProcessRegressor(Matern(), warm_start=True).fit(X, y)
    assert model.noise_ < 1e-7
    X, y = waves(100, d=1, noise=0.01)
    cold = GaussianProcessRegressor(Matern()).fit(X, y)
    assert model.fit(X, y).noise_ == pytest.approx(cold.noise_, rel=0.01)


@pytest.mark.parametrize("seed", [4, 6])
def test_what_a_subset_is_too_small_to_show_is_still_found(monkeypatch, seed):
    random = np.random.default_rng(seed)
    X = random.uniform(size=(300, 3))
    y = np.sin(6 * X[:, 0] + 4 * X[:, 2]) * np.cos(6 * X[:, 1] * X[:, 2])
    faint_noise = X, y + 0.01 * random.normal(size=300)
    X = random.uniform(size=(300, 3))
    y = np.sin(5 * X[:, 0]) + 0.15 * np.sin(9 * X[:, 1])
    weak_feature = X, y + 0.3 * random.normal(size=300)

    def likelihoods():
        models = (GaussianProcessRegressor().fit(*data) for data in (faint_noise, weak_feature))
        return [model.log_marginal_likelihood_value_ for model in models]

    direct = likelihoods()
    monkeypatch.setattr(search, "_ROWS_WORTH_A_SUBSET", 300)
    assert_allclose(likelihoods(), direct, atol=0.05)


def test_a_subset_may_miss_the_only_row_of_a_category(monkeypatch):
    X, y = waves(90, d=1)
    X = np.column_stack([np.eye(90)[:, :6], X])
    options = {"kernel": Matern(active_dims=[6]), "mean": "linear"}
    direct = GaussianProcessRegressor(**options).fit(X, y)
    monkeypatch.setattr(search, "_ROWS_WORTH_A_SUBSET", 90)
    model = GaussianProcessRegressor(**options).fit(X, y)
    assert model.log_marginal_likelihood_value_ > direct.log_marginal_likelihood_value_ - 0.05


def test_the_number_of_threads_changes_no_bit():
    X, y = waves(150)
    one, three = (GaussianProcessRegressor(n_threads=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.predict(X, return_std=True), three.predict(X, return_std=True))

"""What a user gets from each likelihood: planted values, predictions in y's units, and errors."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import stats
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.metrics import r2_score

import gramian
from gramian import GaussianProcessRegressor as Regressor
from gramian.kernels import Matern, Periodic
from tests.python.gp.planted import (
    COUNTS,
    GIVEN,
    each_likelihood,
    each_method,
    each_propagated,
    latent,
    rows,
    true_log_density,
)

QUERIES = rows("gaussian", 6, seed=2)[0]


@functools.cache
def fitted(likelihood, method="exact"):
    model = Regressor(likelihood=likelihood, method=method, n_neighbors=15, n_inducing=40)
    return model.fit(*rows(likelihood, 400))


@each_method
@each_likelihood
def test_predictions_are_nearly_as_good_as_the_truth_and_calibrated(likelihood, method):
    model, (X, y) = fitted(likelihood, method), rows(likelihood, 1500, seed=1)
    loss = np.mean(true_log_density(likelihood, X, y) - model.log_predictive_density(X, y))
    assert -0.01 < loss < 0.06
    low, high = model.predict_quantiles(X, [0.05, 0.95]).T
    assert np.mean((low < y) & (y < high)) < 0.93
    assert np.mean((low <= y) & (y <= high)) > 0.86
    mean, deviation = model.predict_latent(X, return_std=True)
    assert np.mean(np.abs(mean - latent(X)) < 2.5 * deviation) > 0.85


@pytest.mark.parametrize(
    ("likelihood", "planted"),
    [
        ("student_t", {"df_": 3, "noise_": 0.04}),
        ("negative_binomial", {"dispersion_": 0.5, "noise_": 0}),
        ("lognormal", {"noise_": 0.16}),
    ],
)
def test_planted_parameters_are_recovered(likelihood, planted):
    model = Regressor(Matern(), likelihood=likelihood, method="vecchia").fit(
        *rows(likelihood, 4000)
    )
    for name, value in planted.items():
        assert getattr(model, name) == pytest.approx(value, rel=0.15)


def test_a_planted_kernel_is_recovered_from_counts():
    random = np.random.default_rng(0)
    X = random.random((1500, 2))
    f = np.linalg.cholesky(Matern(0.1, nu=1.5)(X)) @ random.normal(size=1500)
    model = Regressor(Matern(nu=1.5), likelihood="poisson", method="vecchia")
    kernel = model.fit(X, random.poisson(2 * np.exp(f))).kernel_
    assert_allclose([kernel.k1.value, kernel.k2.length_scale], [1, 0.1], rtol=0.3)


def test_planted_noise_is_recovered_and_even_noise_costs_little():
    X = np.column_stack([np.linspace(0.2, 0.9, 8), np.full(8, 0.5)])
    deviation = fitted("heteroscedastic").predict(X, return_std=True)[1]
    assert_allclose(deviation, 0.03 + 0.6 * X[:, 0] ** 2, rtol=0.3)
    even = Regressor(likelihood="heteroscedastic").fit(*rows("gaussian", 300))
    plain, test = Regressor().fit(*rows("gaussian", 300)), rows("gaussian", 2000, seed=1)
    assert np.mean(plain.log_predictive_density(*test) - even.log_predictive_density(*test)) < 0.02


@pytest.mark.parametrize("error", [10, -1, 1e8])
def test_outliers_do_not_bend_the_function(error):
    random = np.random.default_rng(0)
    X, queries = random.random((80, 3)), random.random((300, 3))
    y = latent(X) + random.normal(0, 0.05, 80) + error * (np.arange(80) < 4)
    errors = Regressor(likelihood="student_t").fit(X, y).predict(queries) - latent(queries)
    assert np.sqrt(np.mean(errors**2)) < 0.06


@pytest.mark.parametrize("kernel", [None, Matern(nu=2.5)], ids=str)
@pytest.mark.parametrize("error", [0, 4, -9999])
def test_a_narrow_peak_is_no_outlier(kernel, error):
    random = np.random.default_rng(0)
    X = random.random((300, 1))
    f = 10 * np.exp(-(((X[:, 0] - 0.5) / 0.03) ** 2))
    y = f + random.normal(0, 0.05, 300) + error * (np.arange(300) < 9)
    errors = Regressor(kernel, likelihood="student_t").fit(X, y).predict(X) - f
    assert np.sqrt(np.mean(errors**2)) < 0.05


def test_the_default_kernel_finds_a_season_in_counts():
    t = np.arange(240.0)[:, np.newaxis]
    rate = np.exp(1.5 + np.sin(2 * np.pi * t[:, 0] / 12))
    model = Regressor(likelihood="poisson").fit(
        t[:200], np.random.default_rng(0).poisson(rate[:200])
    )
    assert any(isinstance(leaf, Periodic) for leaf in model.kernel_._leaves())
    assert_allclose(model.predict(t[200:]), rate[200:], rtol=0.3)


@pytest.mark.parametrize("likelihood", COUNTS)
def test_a_very_uncertain_rate_has_a_mean_of_the_size_of_the_data(likelihood):
    t = np.arange(200.0)[:, np.newaxis]
    outbreaks = sum(200 * np.exp(-(((t[:, 0] - peak) / 4) ** 2)) for peak in (25, 90, 128))
    y = np.random.default_rng(0).poisson(0.05 + outbreaks)
    model = Regressor(likelihood=likelihood).fit(t[:170], y[:170])
    assert model.predict_latent(t[-1:], return_std=True)[1] > 3
    mean, covariance = model.predict(t[170:], return_cov=True)
    assert mean.max() < y.max()
    assert np.linalg.eigvalsh(covariance).min() > 0


@pytest.mark.parametrize("likelihood", ["student_t", "heteroscedastic"])
def test_many_zeros_do_not_flatten_the_function(likelihood):
    random = np.random.default_rng(0)
    X = random.random((600, 2))
    y = np.maximum(0, latent(X) - 2 + 0.3 * random.normal(size=600))
    assert Regressor(likelihood=likelihood).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.6


@each_method
@each_likelihood
def test_a_raw_table(likelihood, method):
    random = np.random.default_rng(0)
    kind, size = random.choice(["small", "large"], 400), random.random(400)
    table = pd.DataFrame({"kind": kind, "size": np.where(size < 0.1, np.nan, size)})
    f = 1 + 1.5 * (kind == "large")
    y = GIVEN[likelihood](f, size[:, np.newaxis]).rvs(random_state=random)
    model = Regressor(likelihood=likelihood, method=method, n_inducing=30).fit(table, y)
    assert np.mean(np.abs(model.predict_latent(table) - f)) < 0.2
    assert np.isfinite(model.log_predictive_density(table, y)).all()
    assert (np.diff(model.predict_quantiles(table, [0.05, 0.95])) > 0).all()
    assert "kind" in str(model.summary())


def test_a_lognormal_is_a_gaussian_of_the_logarithm():
    (X, y), model = rows("lognormal", 400), fitted("lognormal")
    of_logs = Regressor(n_neighbors=15).fit(X, np.log(y))
    mean, deviation = of_logs.predict(QUERIES, return_std=True)
    expected = stats.lognorm(deviation, scale=np.exp(mean))
    assert_allclose(model.predict(QUERIES, True), [expected.mean(), expected.std()])
    assert_allclose(model.predict_quantiles(QUERIES, 0.01), expected.ppf(0.01))
    assert_allclose(model.log_predictive_density(QUERIES, y[:6]), expected.logpdf(y[:6]))
    jacobian = np.log(y).sum()
    assert_allclose(model.log_marginal_likelihood(), of_logs.log_marginal_likelihood() - jacobian)


@each_likelihood
def test_the_covariance_is_that_of_sampled_functions_with_the_noise(likelihood):
    model, X = fitted(likelihood), 1.1 + QUERIES[:3] / 10
    mean, covariance = model.predict(X, return_cov=True)
    assert_allclose([mean, np.sqrt(covariance.diagonal())], model.predict(X, return_std=True))
    assert_allclose(mean, model.predict(X))
    draws = model.sample_y(X, 100_000) * (
        np.exp(model.noise_ / 2) if likelihood == "lognormal" else 1
    )
    assert_allclose(draws.mean(axis=1), mean, rtol=0.02)
    assert_allclose(np.cov(draws)[0, 1:], covariance[0, 1:], rtol=0.1)


@pytest.mark.parametrize("likelihood", ["gaussian", "student_t", "heteroscedastic"])
def test_known_noise_adds_to_the_rows_to_predict(likelihood):
    model, known = fitted(likelihood), np.arange(6.0)
    mean, deviation = model.predict(QUERIES, return_std=True)
    assert_allclose(
        model.predict(QUERIES, True, noise=known), [mean, np.sqrt(deviation**2 + known)]
    )
    added = model.predict(QUERIES, return_cov=True, noise=known)[1]
    assert_allclose(added - model.predict(QUERIES, return_cov=True)[1], np.diag(known), atol=1e-12)
    wide = stats.norm(mean, 100)
    assert_allclose(model.predict_quantiles(QUERIES, 0.9, noise=1e4), wide.ppf(0.9), rtol=1e-3)
    density = model.log_predictive_density(QUERIES, mean + 50, noise=1e4)
    assert_allclose(density, wide.logpdf(mean + 50), rtol=1e-3)


@pytest.mark.parametrize("likelihood", ["student_t", "heteroscedastic"])
def test_known_noise_is_not_learned_again(likelihood):
    (X, y), known = rows("gaussian", 300), 4.0 * (np.arange(300) % 2)
    y += np.sqrt(known) * np.random.default_rng(1).normal(size=300)
    model = Regressor(Matern(), likelihood=likelihood).fit(X, y, noise=known)
    assert_allclose(model.predict(QUERIES, return_std=True)[1], 0.2, rtol=0.3)


@pytest.mark.parametrize("likelihood", COUNTS)
def test_exposure_multiplies_the_rate(likelihood):
    random = np.random.default_rng(0)
    X, exposure = random.random((300, 2)), np.exp(random.normal(1, 1.5, 300))
    y = GIVEN[likelihood](latent(X) + np.log(exposure), X).rvs(random_state=random)
    model = Regressor(Matern(), likelihood=likelihood).fit(X, y, exposure=exposure)
    assert_allclose(model.predict(QUERIES), np.exp(latent(QUERIES)), rtol=0.35)
    assert_allclose(model.predict(QUERIES, exposure=7), 7 * model.predict(QUERIES))
    assert model.score(X, y, exposure=exposure) == r2_score(y, model.predict(X, exposure=exposure))
    for call in (model.score, model.update, model.log_predictive_density):
        with pytest.raises(gramian.InputError, match="fitted with an exposure"):
            call(X, y)
    rescaled = clone(model).fit(X, y, exposure=1e6 * exposure)
    assert_allclose(rescaled.predict(QUERIES, exposure=1e6), model.predict(QUERIES), rtol=1e-3)
    counts = np.arange(3000)
    chances = np.exp(model.log_predictive_density(X[[0] * 3000], counts, exposure=3))
    assert_allclose([chances.sum(), chances @ counts], [1, *model.predict(X[:1], exposure=3)], 1e-6)
    assert model.predict_quantiles(X[:1], 0.9, exposure=3) == np.argmax(chances.cumsum() >= 0.9)


@pytest.mark.parametrize("likelihood", ["student_t", "heteroscedastic", "lognormal"])
@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_the_units_of_y_do_not_matter(likelihood, unit):
    X, y = rows(likelihood, 60)
    plain, scaled = (Regressor(likelihood=likelihood).fit(X, each * y) for each in (1, unit))
    found = np.divide(scaled.predict(QUERIES, True), unit)
    assert_allclose(found, plain.predict(QUERIES, True), rtol=1e-3)


@each_likelihood
def test_several_targets_are_each_fitted_as_alone(likelihood):
    X, y = rows(likelihood, 50)
    Y = np.column_stack([y, 3 * y[::-1]])
    both, alone = (Regressor(likelihood=likelihood).fit(X, each) for each in (Y, Y[:, 1]))
    assert len(both.kernel_) == len(both.noise_) == 2
    assert_allclose(both.predict(QUERIES, True)[1][:, 1], alone.predict(QUERIES, True)[1])
    assert_allclose(
        both.predict_quantiles(X, [0.2, 0.9])[:, 1], alone.predict_quantiles(X, [0.2, 0.9])
    )
    assert_allclose(
        both.log_predictive_density(X, Y)[:, 1], alone.log_predictive_density(X, Y[:, 1])
    )
    assert both.predict_quantiles(QUERIES, 0.5).shape == (6, 2)
    assert both.update(X[:3], Y[:3]).loo_predict(relearn=False).shape == (53, 2)


@each_method
@each_likelihood
def test_it_is_saved_and_pickled_whole(likelihood, method, tmp_path):
    def answers(model):
        X, y = rows(likelihood, 6, seed=2)
        shown = {name: each for name, each in vars(model).items() if name.endswith("_")}
        found = [model.predict(X, True), model.predict_quantiles(X, [0.1]), shown]
        found += [model.log_predictive_density(X, y), model.log_marginal_likelihood(None, True)]
        return [*found, model.loo_predict(True, relearn=False)]

    gramian.save(model := fitted(likelihood, method), tmp_path / "model")
    assert_equal(answers(gramian.load(tmp_path / "model")), answers(model))
    assert_equal(answers(pickle.loads(pickle.dumps(model))), answers(model))


def test_pooled_counts_are_saved_and_updated(tmp_path):
    X, y = rows("poisson", 5000)
    model = Regressor(Matern(), likelihood="poisson").fit(X, y)
    assert model.method_ == "vecchia"
    assert len(model._posterior.X) < 2500
    before = model.predict(QUERIES)
    for _ in range(2):
        gramian.save(model, tmp_path / "model")
        assert_array_equal(
            gramian.load(tmp_path / "model").predict(QUERIES), model.predict(QUERIES)
        )
        model.update(X[:5], y[:5])
    assert_allclose(model.predict(QUERIES), before, rtol=0.1)


@each_propagated
def test_a_warm_start_and_a_validation(likelihood):
    X, y = rows(likelihood, 80)
    model = Regressor(likelihood=likelihood, warm_start=True).fit(X[:70], y[:70])
    cold = Regressor(likelihood=likelihood).fit(X, y).predict(QUERIES, True)
    assert_allclose(model.fit(X, y).predict(QUERIES, True), cold, rtol=0.2)
    mean, deviation = model.loo_predict(return_std=True)
    assert 0.4 < np.sqrt(np.mean(((y - mean) / deviation) ** 2)) < 1.4


def test_another_likelihood_leaves_nothing_of_the_last():
    X, y = rows("poisson", 40)
    model = Regressor(likelihood="negative_binomial", warm_start=True).fit(X, y)
    assert_equal(model.set_params(likelihood="student_t").predict(X), model.predict(X))
    model.fit(X, y)
    assert (hasattr(model, "dispersion_"), hasattr(model, "df_")) == (False, True)


@each_propagated
@pytest.mark.parametrize("y", [np.full(20, 5.0), 1.0 * (np.arange(20) == 0)], ids=["level", "one"])
def test_targets_with_little_to_learn(likelihood, y):
    X = rows(likelihood, 20)[0]
    mean, deviation = Regressor(likelihood=likelihood).fit(X, y).predict(QUERIES, True)
    assert_allclose(mean, y.mean(), atol=0.1)
    assert (deviation < 3).all()


@pytest.mark.parametrize(
    ("likelihood", "value"),
    [
        ("lognormal", 0),
        ("lognormal", -1),
        ("poisson", 2e9),
        *((c, v) for c in COUNTS for v in (-1, 1.5)),
    ],
)
def test_a_target_out_of_range_is_named(likelihood, value):
    X, y = rows(likelihood, 10)
    y[7] = value
    model = fitted(likelihood)
    for call in (clone(model).fit, model.update, model.log_predictive_density):
        with pytest.raises(gramian.InputError, match=f"{likelihood}.* row 7 has {float(value)}"):
            call(X, y)


@pytest.mark.parametrize(
    ("params", "given", "message"),
    [
        ({"likelihood": "cauchy"}, {}, "likelihood must be .*'student_t'"),
        ({}, {"exposure": 2}, "exposure is for counts"),
        ({"likelihood": "poisson"}, {"noise": 1}, "leave noise out"),
        ({"likelihood": "poisson"}, {"exposure": [1, 1, 0, 1]}, "above 0, but row 2"),
        ({"likelihood": "poisson"}, {"exposure": [1, 1]}, r"exposure must have shape \(4,\)"),
        ({"likelihood": "poisson"}, {"y": [0, 0, 0, 0]}, "Every count in y is 0"),
        ({"likelihood": "poisson", "noise": 1}, {}, "Leave out noise"),
        ({"likelihood": "poisson", "kernel": RBF() + WhiteKernel()}, {}, "any WhiteKernel"),
        ({"likelihood": "heteroscedastic", "noise": 1}, {}, "known variances go to fit"),
        ({"likelihood": "student_t", "noise": 0}, {}, "must be above 0"),
    ],
)
def test_arguments_that_do_not_suit_the_likelihood(params, given, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**params).fit(QUERIES[:4], **{"y": [1, 2, 0, 3]} | given)


@pytest.mark.parametrize("q", [0, [0.5, 1], 95, [], [[0.5]], np.nan])
def test_levels_that_are_no_probabilities(q):
    with pytest.raises(ValueError, match="q must be a probability"):
        fitted("gaussian").predict_quantiles(QUERIES, q)


def test_a_given_noise_fixes_the_scale_of_student_t():
    model = Regressor(noise=0.09, likelihood="student_t").fit(*rows("student_t", 60))
    assert model.noise_ == 0.09


def test_progress_is_shown(capsys):
    Regressor(likelihood="poisson", verbose=True).fit(*rows("poisson", 30))
    shown = capsys.readouterr().err
    assert "Sites and hyperparameters in turn" in shown
    assert "Settling the sites" in shown

"""The Gaussian processes on raw tables, and the kernels that they make for them."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.optimize import approx_fprime
from sklearn.base import clone

import gramian
from gramian import SVR, InputError
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian.kernels import RBF, Periodic
from gramian.kernels._theta import get_theta
from tests.python.tables.samples import LIBRARIES, NOISE, customers

TABLE, Y = customers(200)
NEW, NEW_Y = customers(300, seed=1)
MODELS = {
    "exact": Regressor(),
    "vecchia": Regressor(method="vecchia"),
    "inducing": Regressor(method="inducing", n_inducing=120),
    "ep": Classifier(),
    "laplace": Classifier(inference="laplace", link="logistic"),
    "threshold": Classifier(link="threshold"),
    "variational": Classifier(method="inducing", n_inducing=80),
}


def targets(name, y):
    return y if isinstance(MODELS[name], Regressor) else np.where(y > 0.5, "high", "low")


@functools.cache
def fitted(name):
    return clone(MODELS[name]).fit(TABLE, targets(name, Y))


def answers(model, X):
    methods = ("predict", "predict_proba", "predict_gradient", "sample_y")
    found = [getattr(model, name)(X) for name in methods if hasattr(model, name)]
    return [*found, model.predict_latent(X, return_cov=True)]


@pytest.mark.parametrize("name", MODELS)
def test_every_method_learns_a_table(name):
    assert fitted(name).score(NEW, targets(name, NEW_Y)) > 0.85


def test_its_intervals_are_honest():
    mean, std = fitted("exact").predict(NEW, return_std=True)
    assert np.sqrt(np.mean((mean - NEW_Y) ** 2)) < 1.4 * NOISE
    assert 0.88 < np.mean(np.abs(mean - NEW_Y) < 1.96 * std) < 0.99


def test_it_finds_nothing_in_noise():
    noise = np.random.default_rng(5).normal(size=350)
    mean, std = Regressor().fit(TABLE[:50], noise[:50]).predict(NEW, return_std=True)
    assert np.mean((mean - noise[50:]) ** 2) < 1.25 * noise[50:].var()
    assert np.mean(np.abs(mean - noise[50:]) < 1.96 * std) > 0.85


def test_it_finds_a_threshold_that_matters_for_one_level():
    def rule(table):
        return 3.0 * ((table["age"] > 60) & (table["city"] == "Lima"))

    assert Regressor().fit(TABLE, rule(TABLE)).score(NEW, rule(NEW)) > 0.8


def test_several_classes():
    def thirds(y):
        return np.digitize(y, [0, 1.2])

    assert Classifier().fit(TABLE, thirds(Y)).score(NEW, thirds(NEW_Y)) > 0.75


@pytest.mark.parametrize("name", MODELS)
def test_it_comes_back_from_a_file_and_a_pickle(name, tmp_path):
    model = fitted(name)
    gramian.save(model, tmp_path / "model")
    for twin in (gramian.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_equal(answers(twin, NEW[:5]), answers(model, NEW[:5]))
        assert twin.kernel_ == model.kernel_


@pytest.mark.parametrize("library", LIBRARIES)
def test_queries_may_come_from_any_library(library):
    model = fitted("exact")
    assert_allclose(model.predict(LIBRARIES[library](NEW)), model.predict(NEW), atol=1e-9)


def test_a_new_level_is_predicted_with_doubt():
    known, new = (fitted("exact").predict(NEW.assign(city=c), True) for c in ("Lima", "Pune"))
    assert (new[1] > 2 * known[1])[NEW["income"].notna()].all()
    # A missing income widens both intervals, and the new level adds as much variance there.
    assert (new[1] ** 2 - known[1] ** 2 > 3 * np.median(known[1]) ** 2).all()
    assert abs(new[0].mean() - NEW_Y.mean()) < 0.5


def test_columns_must_be_those_of_the_fit():
    with pytest.raises(ValueError, match="same order"):
        fitted("exact").predict(NEW[NEW.columns[::-1]])
    with pytest.raises(InputError, match="'age' of X held number"):
        fitted("exact").predict(NEW.assign(age="old"))


@pytest.mark.parametrize("name", ["exact", "inducing"])
def test_the_likelihoods_gradient(name):
    model = clone(MODELS[name]).fit(TABLE[:30], Y[:30])
    theta = np.append(get_theta(model.kernel_), np.log(model.noise_))
    expected = approx_fprime(theta, model.log_marginal_likelihood, 1e-6)
    assert_allclose(model.log_marginal_likelihood(theta, True)[1], expected, atol=1e-4)


def test_vecchia_has_a_likelihood_but_refuses_its_gradient():
    model = Regressor(method="vecchia").fit(TABLE[:30], Y[:30])
    theta = np.append(get_theta(model.kernel_), np.log(model.noise_))
    exact = Regressor().fit(TABLE[:30], Y[:30]).log_marginal_likelihood()
    assert model.log_marginal_likelihood(theta) == pytest.approx(exact)
    with pytest.raises(ValueError, match="can't differentiate"):
        model.log_marginal_likelihood(eval_gradient=True)


def test_gradients_are_in_the_columns_units():
    model, X = fitted("exact"), NEW.dropna(subset="income")[:5].copy()
    X["joined"] += pd.Timedelta(hours=5)  # off the knots
    X.iloc[0, 0] = 200  # beyond them
    before, gradients = model.predict_latent(X, True), model.predict_gradient(X)
    for j, step, size in [(0, 1e-4, 1e-4), (1, 0.1, 0.1), (3, pd.Timedelta(seconds=1), 1 / 86_400)]:
        after = model.predict_latent(X.assign(**{X.columns[j]: X.iloc[:, j] + step}), True)
        for low, high, gradient in zip(before, after, gradients, strict=True):
            assert_allclose(gradient[:, j] * size, high - low, rtol=1e-2, atol=1e-9)
    assert not gradients[0][:, 2].any()


def test_the_kernel_can_be_handed_on():
    model = fitted("exact")
    given = Regressor(model.kernel_, model.noise_, optimize=False)
    assert_array_equal(given.fit(TABLE, Y).predict(NEW), model.predict(NEW))
    more = clone(given).fit(pd.concat([TABLE, NEW[:50]]), np.append(Y, NEW_Y[:50]))
    assert_allclose(given.update(NEW[:50], NEW_Y[:50]).predict(NEW), more.predict(NEW), atol=1e-8)
    assert Classifier(model.kernel_).fit(TABLE, Y > 0.5).score(NEW, NEW_Y > 0.5) > 0.85
    machine = SVR(kernel="precomputed").fit(model.kernel_(TABLE), Y)
    assert machine.score(model.kernel_(NEW, TABLE), NEW_Y) > 0.85
    assert np.ptp(model.predict(NEW) - model.function_(NEW)) < 1e-9
    with pytest.raises(InputError, match="must have the columns"):
        given.fit(TABLE[TABLE.columns[::-1]], Y)


def test_the_kernel_prints_in_the_users_names_and_units():
    years, months = (
        Regressor().fit(TABLE[:60].assign(age=TABLE["age"] * n), Y[:60]) for n in (1, 12)
    )
    lengths = [model.kernel_.k2.k2.length_scale[0] for model in (years, months)]
    assert lengths[1] == pytest.approx(12 * lengths[0])
    assert f"length_scale={{'age': {float(f'{lengths[0]:.4g}')}, 'income'" in str(years.kernel_)


def test_an_ordinary_kernel_prints_the_names_too():
    kernel = RBF([1, 2]) + RBF(3, active_dims=[1])
    model = Regressor(kernel, 0.1, optimize=False).fit(TABLE[["age", "member"]], Y)
    assert model.kernel_ == kernel
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert str(each.kernel_) == (
            "RBF(length_scale={'age': 1.0, 'member': 2.0}) + "
            "RBF(length_scale=3.0, active_dims=('member',))"
        )


def test_an_array_may_have_gaps_in_the_fit_or_only_later():
    X = TABLE[["age", "income"]].to_numpy()
    y = np.isnan(X[:, 1]) + X[:, 0] / 50
    assert_allclose(Regressor().fit(X, y).predict([[50, np.nan], [50, 2e4]]), [2, 1], atol=0.05)
    whole = Regressor().fit(X[:, :1], y)
    assert_allclose(whole.predict([[np.nan]]), whole.predict(X[:, :1]).mean(), atol=0.02)


def test_a_given_kernel_takes_dates_as_days_but_no_text(tmp_path):
    days, dates = np.arange(30.0), pd.DataFrame({"day": pd.date_range("1970-01-01", periods=30)})
    model = Regressor(Periodic(period=7), 0.1, optimize=False)
    expected = clone(model).fit(days[:, np.newaxis], days % 7).predict(days[:, np.newaxis])
    gramian.save(model.fit(dates, days % 7), tmp_path / "model")
    assert_allclose(gramian.load(tmp_path / "model").predict(dates), expected)
    for raw in (TABLE[["city"]], TABLE[["income"]]):
        with pytest.raises(InputError, match="TableEncoder"):
            model.fit(raw, Y)


def test_a_linear_mean_passes_over_what_has_no_slope():
    model = Regressor(mean="linear").fit(TABLE[:60], Y[:60])
    assert model.score(NEW, NEW_Y) > 0.6
    assert not model.predict_gradient(NEW[:3])[0][:, 2].any()


def test_the_prior_can_be_sampled_before_a_fit():
    assert 0.5 < Regressor().sample_y(TABLE[:20], 200).var() < 2


def test_several_targets_keep_their_own_sizes():
    both, truth = (np.column_stack([y, 1000 * t["age"]]) for t, y in [(TABLE, Y), (NEW, NEW_Y)])
    model = Regressor().fit(TABLE, both)
    assert model.score(NEW, truth) > 0.9
    given = Regressor(model.kernel_, model.noise_, optimize=False).fit(TABLE, both)
    assert_allclose(given.predict(NEW), model.predict(NEW), rtol=1e-5, atol=1e-5)
    assert sum(model.summary().components.values()) == pytest.approx(1)
    assert model.summary().effect("age").means.shape[1] == 2


def test_a_warm_start_survives_other_levels():
    model = Regressor(warm_start=True).fit(TABLE[:40], Y[:40])
    assert model.fit(TABLE, Y).fit(TABLE, Y).score(NEW, NEW_Y) > 0.85

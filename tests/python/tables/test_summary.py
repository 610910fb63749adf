import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from gramian import SVR, GaussianProcessClassifier, GaussianProcessRegressor, InputError, plot
from gramian.kernels import RBF, Linear
from tests.python.tables.samples import CITY_EFFECTS, customers

TABLE, Y = customers(200)


@pytest.fixture(scope="module")
def model():
    return GaussianProcessRegressor().fit(TABLE, Y)


@pytest.mark.parametrize("method", ["exact", "vecchia", "inducing"])
def test_shares_are_those_of_a_planted_sum(method):
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (400, 3))
    parts = np.array([2 * np.sin(X[:, 0]), X[:, 1] / 2])
    wave, line = 4 * RBF(active_dims=[0]), Linear(active_dims=[1])
    model = GaussianProcessRegressor(line + wave, 1e-3, optimize=False, method=method)
    summary = model.fit(X, parts.sum(axis=0)).summary()
    first, second = parts.var(axis=1) / parts.var(axis=1).sum()
    assert list(summary.components) == [wave, line]
    assert summary.components == pytest.approx({wave: first, line: second}, abs=0.01)
    assert summary.columns == pytest.approx({"x0": first, "x1": second, "x2": 0}, abs=0.04)
    values, means = summary.effect(0)
    assert np.ptp(means[:, 0] - 2 * np.sin(values)) < 0.1


def test_a_table_is_described_in_its_own_words(model):
    summary = model.summary()
    assert list(summary.columns)[:2] == ["city", "age"]
    assert sum(summary.columns[name] for name in ("shoe", "wait", "member", "version")) < 0.01
    cities, means = summary.effect("city")
    assert_allclose(means[:, 0] - means[1], [CITY_EFFECTS[city] for city in cities], atol=0.15)
    assert summary.effect("joined").values[0] == TABLE["joined"].min()
    assert f"{summary.columns['city']:.1%}  city" in str(summary)
    assert "%  Effects(variance={'age'" in str(summary)


def test_slips_are_refused(model):
    with pytest.raises(NotFittedError):
        GaussianProcessRegressor().summary()
    with pytest.raises(InputError, match=r"one of \['age'"):
        model.summary().effect("height")
    with pytest.raises(ValueError, match="must hold 8 Axes"):
        plot.effects(model, ax=Figure().subplots())
    with pytest.raises(ValueError, match="Gaussian processes"):
        plot.effects(SVR().fit([[0], [1]], [0, 1]))


def test_the_picture_has_a_panel_for_each_column(model):
    figure = Figure()
    axes = plot.effects(model, ax=figure.subplots(2, 4))
    figure.draw_without_rendering()
    assert [ax.get_title().split(":")[0] for ax in axes] == list(model.summary().columns)
    assert [label.get_text() for label in axes[0].get_xticklabels()] == list(CITY_EFFECTS)
    assert_allclose(axes[1].lines[0].get_ydata(), model.summary().effect("age").means[:, 0])


def test_the_picture_has_a_line_for_each_class():
    labels = np.array(["a", "b", "c"])[np.digitize(Y[:60], [0, 1.2])]
    model = GaussianProcessClassifier().fit(TABLE[:60], labels)
    (ax,) = plot.effects(model, "age", ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b", "c"]


def test_a_series_is_drawn_over_its_dates():
    dates = TABLE[["joined"]]
    model = GaussianProcessRegressor(RBF(20.0), 1.0, optimize=False).fit(dates, Y)
    ax = plot.gaussian_process(model, dates, Y, ax=Figure().subplots(), n_samples=0)
    (xs, means), (observed, _) = (line.get_data() for line in ax.lines)
    assert (observed == dates["joined"]).all()
    assert_allclose(means, model.predict(pd.DataFrame({"joined": xs})))


def test_each_targets_components_are_listed_under_it():
    x = np.linspace(0, 5, 20)[:, np.newaxis]
    model = GaussianProcessRegressor((RBF(), Linear()), 0.1, optimize=False)
    summary = model.fit(x, np.hstack([np.sin(x), x])).summary()
    assert summary.components_by_target == [{RBF(): 1.0}, {Linear(): 1.0}]
    assert "Components of target 1\n  100.0%  Linear()" in str(summary)


def test_terms_that_share_a_long_factor_are_told_apart():
    x = np.linspace(0, 5, 20)[:, np.newaxis]
    shared = RBF(3.0, active_dims=[0], fixed=["length_scale"], bounds={"length_scale": (1, 10)})
    model = GaussianProcessRegressor(shared * (RBF(0.5) + Linear()), 0.1, optimize=False)
    text = str(model.fit(x, np.sin(x[:, 0])).summary())
    assert "* RBF(length_scale=0.5)" in text
    assert "* Linear()" in text

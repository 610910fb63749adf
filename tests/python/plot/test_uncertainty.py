"""The pictures of a predictive distribution: bands, maps and calibration."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import special
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import SVC, GaussianProcessClassifier, GaussianProcessRegressor, plot
from gramian.kernels import Matern
from tests.python.gp.planted import each_likelihood, rows


def fitted(likelihood, n_rows=200, n_columns=2, **params):
    model = GaussianProcessRegressor(Matern(), likelihood=likelihood, **params)
    return model.fit(*rows(likelihood, n_rows, n_columns=n_columns))


@pytest.mark.parametrize("likelihood", ["lognormal", "poisson"])
def test_bands_are_quantiles_in_the_units_of_y(likelihood):
    model, grid = fitted(likelihood, 50, 1), np.linspace(0, 1, 9)[:, np.newaxis]
    ax = plot.gaussian_process(model, grid, ax=Figure().subplots(), xlim=(0, 1), resolution=9)
    outer, inner = (np.unique(each.get_paths()[0].vertices[:, 1]) for each in ax.collections)
    assert_allclose(outer, np.unique(model.predict_quantiles(grid, [0.025, 0.975])))
    mean, deviation = model.predict_latent(grid, return_std=True)
    assert_allclose(
        np.log(inner), np.unique(mean + np.outer([-1.959964, 1.959964], deviation)), 1e-5
    )
    assert_allclose(ax.lines[-1].get_ydata(), model.predict(grid))


def test_counts_are_drawn_for_their_median_exposure():
    model, X = fitted("poisson", 50, 1), np.array([[0.0], [0.5], [1.0]])
    options = {"ax": Figure().subplots(), "xlim": (0, 1), "resolution": 3}
    *_, mean, dots = plot.gaussian_process(
        model, X, [5, 5, 8], exposure=[1, 10, 40], **options
    ).lines
    assert_allclose(mean.get_ydata(), model.predict(X, exposure=10))
    assert_allclose(dots.get_ydata(), [50, 5, 2])


def surfaces(axes):
    corners = axes[0].collections[0].get_coordinates()
    centres = np.array((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2)
    return centres, [ax.collections[0].get_array().ravel() for ax in axes]


@pytest.mark.parametrize("latent", [False, True])
def test_a_map_shows_the_mean_and_the_deviation(latent):
    model, X = fitted("poisson"), rows("poisson", 10)[0] * [1, 2]
    axes = plot.process_map(model, X, axes=Figure().subplots(2), latent=latent, resolution=7)
    centres, drawn = surfaces(axes)
    assert_allclose(drawn, (model.predict_latent if latent else model.predict)(centres, True))


def test_a_map_of_classes_in_a_pipeline():
    X, y = rows("gaussian", 40)
    frame = pd.DataFrame(100 * X, columns=["east", "north"])
    model = make_pipeline(StandardScaler(), GaussianProcessClassifier()).fit(frame, y > 1.5)
    axes = plot.process_map(model, frame, axes=Figure().subplots(2), resolution=5)
    centres, (chances, _) = surfaces(axes)
    assert_allclose(
        chances, model.predict_proba(pd.DataFrame(centres, columns=frame.columns))[:, 1]
    )
    assert (axes[0].get_title(), axes[1].get_ylabel()) == ("Probability of True", "north")


def curve(*arguments, **known):
    return plot.calibration(*arguments, ax=Figure().subplots(), **known).lines[0].get_data()


@each_likelihood
def test_a_model_that_is_right_lies_on_the_diagonal(likelihood):
    assert_allclose(*curve(fitted(likelihood), *rows(likelihood, 2000, seed=1)), atol=0.07)


def test_intervals_that_are_too_wide_leave_it():
    model, (X, y) = fitted("gaussian"), rows("gaussian", 2000, seed=1)
    levels, shares = curve(model, X, y, noise=3 * 0.04)
    assert_allclose(shares, special.ndtr(2 * special.ndtri(levels)), atol=0.06)


def test_a_classifier_is_judged_in_bins():
    X, y = rows("gaussian", 1000)
    labels = np.where(y > 1.5, "high", "low")
    model = make_pipeline(StandardScaler(), SVC(probability=True, random_state=0))
    predicted, observed = curve(model.fit(X[:300], labels[:300]), X[300:], labels[300:])
    assert len(predicted) == 10
    assert_allclose(predicted.mean(), model.predict_proba(X[300:])[:, 1].mean())
    assert_allclose(observed.mean(), np.mean(labels[300:] == "low"))
    with pytest.raises(ValueError, match="Row 1 of y has the label 'odd'"):
        curve(model, X[:2], ["low", "odd"])


def test_what_cannot_be_drawn_is_refused():
    X, y = rows("gaussian", 20)
    with pytest.raises(ValueError, match="classifier with predict_proba"):
        plot.calibration(SVC().fit(X, y > 1), X, y > 1)
    with pytest.raises(ValueError, match="one of gramian's Gaussian processes"):
        plot.process_map(SVC().fit(X, y > 1), X)
    with pytest.raises(ValueError, match="one target, or two classes"):
        plot.process_map(GaussianProcessRegressor().fit(X, np.c_[y, y]), X, resolution=3)
    with pytest.raises(ValueError, match="axes must be two Axes"):
        plot.process_map(fitted("gaussian", 20), X, axes=Figure().subplots(), resolution=3)

"""What is drawn lies where the model says that it should."""

import io
import runpy
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import (
    SVC,
    SVCCV,
    SVDD,
    SVR,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    NuSVC,
    OneClassSVM,
    plot,
)
from gramian.kernels import RBF

X, y = make_moons(80, noise=0.15, random_state=0)
TIMES = np.linspace(0, 5, 25)[:, np.newaxis]
HEIGHTS = np.sin(TIMES[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 25)


@pytest.fixture
def ax():
    return Figure().subplots()


def curves(ax):
    contours = [each for each in ax.collections if isinstance(each, ContourSet)]
    return [each.get_paths()[0].vertices for each in contours]


def labelled(ax):
    return {label: artist for artist, label in zip(*ax.get_legend_handles_labels(), strict=True)}


@pytest.mark.parametrize(
    "model",
    [SVC(C=10), NuSVC(nu=0.2), SVC(kernel=RBF().__call__), make_pipeline(StandardScaler(), SVC())],
)
def test_boundary_margins_and_support_vectors(ax, model):
    assert plot.decision_boundary(model.fit(X, y), X, y, ax=ax, resolution=150) is ax
    for curve, level in zip(curves(ax), (0, 1, -1), strict=True):
        assert_allclose(model.decision_function(curve), level, atol=0.01)
    support = (model[-1] if hasattr(model, "steps") else model).support_
    assert_array_equal(labelled(ax)["Support vectors"].get_offsets(), X[support])
    assert_array_equal(labelled(ax)["Class 1"].get_offsets(), X[y == 1])


def test_a_pipeline_rings_no_rows_but_its_own(ax):
    search = SVCCV(make_pipeline(StandardScaler(), SVC()), Cs=[1], gammas=[1]).fit(X, y)
    plot.decision_boundary(search, X[::-1], ax=ax, resolution=20)
    assert "Support vectors" not in labelled(ax)
    assert "Support vectors" in labelled(plot.decision_boundary(search, X, ax=ax, resolution=20))


def test_a_sparse_model_shows_its_support_vectors_beside_other_rows(ax):
    model = SVC().fit(sparse.csr_array(X), y)
    plot.decision_boundary(model, sparse.csr_array(X[:1]), ax=ax, resolution=20)
    assert_array_equal(labelled(ax)["Support vectors"].get_offsets(), X[model.support_])


@pytest.mark.parametrize("model", [SVDD(nu=0.2, gamma=1), OneClassSVM(nu=0.2, gamma=1)])
def test_a_detector_has_a_boundary_and_no_margins(ax, model):
    plot.decision_boundary(model.fit(X), X, ax=ax)
    (curve,) = curves(ax)
    assert_allclose(model.decision_function(curve), 0, atol=1e-3)
    assert_array_equal(labelled(ax)["Outlier"].get_offsets(), X[model.predict(X) < 0])


def test_the_smallest_ball_is_drawn_whole(ax):
    triangle = [[0, 0], [6, 0], [0, 8]]
    plot.decision_boundary(SVDD(C=1, kernel="linear", tol=1e-9).fit(triangle), triangle, ax=ax)
    (circle,) = curves(ax)
    assert_allclose(np.hypot(*(circle - [3, 4]).T), 5, atol=1e-3)
    assert_allclose([circle.min(axis=0), circle.max(axis=0)], [[-2, -1], [8, 9]], atol=1e-2)


def test_a_gaussian_process_classifier_is_split_at_even_odds(ax):
    model = GaussianProcessClassifier(9 * RBF(0.7), optimize=False).fit(X, y)
    (curve,) = curves(plot.decision_boundary(model, X, y, ax=ax, resolution=100))
    assert_allclose(model.predict_proba(curve), 0.5, atol=0.01)


@pytest.mark.parametrize("n_classes", [3, 12])
def test_each_region_has_the_colour_of_its_class(ax, n_classes):
    points, labels = make_blobs(120, centers=n_classes, cluster_std=0.3, random_state=1)
    model = SVC().fit(points, labels)
    mesh, *dots = plot.decision_boundary(model, points, labels, ax=ax, resolution=40).collections
    corners = mesh.get_coordinates()
    centres = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2)
    colours = np.array([each.get_facecolor()[0, :3] for each in dots[:n_classes]])
    assert_allclose(
        mesh.get_array().reshape(-1, 4)[:, :3], colours[model.predict(np.array(centres))]
    )


def test_names_stay_text(ax):
    frame, labels = pd.DataFrame(X, columns=["$ in, $ out", "$\\oops$"]), np.array(["_a", "$^$"])[y]
    plot.decision_boundary(SVC().fit(frame, labels), frame, labels, ax=ax, resolution=20)
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture := io.StringIO(), format="svg")
    for text in ("$ in, $ out", "$\\oops$", "Class _a", "Class $^$"):
        assert f">{text}<" in picture.getvalue()


@pytest.mark.parametrize("heights", [HEIGHTS, HEIGHTS[:, np.newaxis]])
def test_the_mean_bands_and_samples_are_the_models(ax, heights):
    model = GaussianProcessRegressor().fit(TIMES, heights)
    plot.gaussian_process(model, TIMES, heights, ax=ax, xlim=(-1, 9), level=0.5, resolution=30)
    grid, drawn = np.linspace(-1, 9, 30)[:, np.newaxis], labelled(ax)
    assert_allclose(drawn["Mean"].get_ydata(), model.predict(grid).ravel())
    samples = np.transpose([line.get_ydata() for line in ax.lines[:3]])
    assert_allclose(samples, model.sample_y(grid, 3).reshape(30, 3))
    bands = {"50% of observations": model.predict, "50% for the function": model.predict_latent}
    for label, predict in bands.items():
        mean, std = predict(grid, return_std=True)
        edges = np.unique(drawn[label].get_paths()[0].vertices[:, 1])
        assert_allclose(
            edges, np.unique([mean - 0.67448975 * std, mean + 0.67448975 * std]), atol=1e-8
        )


def test_a_process_in_a_pipeline_is_drawn_in_the_users_units(ax):
    frame = pd.DataFrame({"day": 100 * TIMES[:, 0]})
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor()).fit(frame, HEIGHTS)
    (mean,) = plot.gaussian_process(model, frame, ax=ax, n_samples=0).lines
    assert_allclose(mean.get_ydata(), model.predict(pd.DataFrame({"day": mean.get_xdata()})))
    assert (ax.get_xlabel(), ax.get_xlim()) == ("day", (-50, 550))


@pytest.mark.parametrize(
    "search",
    [
        SVCCV(Cs=[10, 0.1], gammas=["scale", 30, 0.01]),
        GridSearchCV(SVC(), {"C": [10, 0.1], "gamma": ["scale", 30, 0.01]}),
    ],
)
def test_the_heat_map_sorts_its_grid_and_outlines_the_best(ax, search):
    plot.search_grid(search.fit(X, y), ax=ax)
    scores = search.cv_results_["mean_test_score"].reshape(2, 3)[::-1, ::-1]
    assert_array_equal(ax.images[0].get_array(), scores)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "30", "scale"]
    assert [text.get_text() for text in ax.texts] == [f"{each:.3f}" for each in scores.flat]
    row, column = divmod(5 - search.best_index_, 3)
    assert_array_equal(ax.patches[0].get_center(), (column, row))


@pytest.mark.parametrize(("refit", "metric"), [("f1", None), (False, "f1")])
def test_a_heat_map_of_C_alone_with_several_metrics(ax, refit, metric):
    search = SVCCV(SVC(kernel="linear"), Cs=[0.01, 1], scoring=["recall", "f1"], refit=refit)
    plot.search_grid(search.fit(X, y), ax=ax, metric=metric)
    assert_array_equal(ax.images[0].get_array()[:, 0], search.cv_results_["mean_test_f1"])


def test_a_search_that_ends_a_pipeline_has_a_heat_map(ax):
    model = make_pipeline(StandardScaler(), SVCCV(Cs=[0.01, 1], gammas=[1])).fit(X, y)
    scores = plot.search_grid(model, ax=ax).images[0].get_array()
    assert_array_equal(scores[:, 0], model[-1].cv_results_["mean_test_score"])


def test_mistakes_are_named_before_anything_is_drawn(ax):
    svc, process = SVC().fit(X, y), GaussianProcessRegressor().fit(TIMES, HEIGHTS)
    two_targets = GaussianProcessRegressor().fit(TIMES, np.c_[HEIGHTS, HEIGHTS])
    three = GridSearchCV(SVC(), {"C": [1], "gamma": [1], "tol": [1e-3]}).fit(X, y)
    mistakes = {
        "but X has 4": (plot.decision_boundary, svc, np.c_[X, X]),
        r"y must have shape \(80,\)": (plot.decision_boundary, svc, X, y[1:]),
        "classifier or an outlier detector": (plot.decision_boundary, SVR().fit(X, y), X),
        "precomputed": (plot.decision_boundary, SVC(kernel="precomputed").fit(X @ X.T, y), X),
        "comes before X": (plot.decision_boundary, X, svc),
        "refit=True": (plot.decision_boundary, SVCCV(Cs=[1], refit=False).fit(X, y), X),
        "missing labels": (plot.decision_boundary, svc, X, np.where(y, np.nan, 0)),
        "y has missing": (plot.decision_boundary, svc, X, pd.Series(["a", None] * 40)),
        "first in row 1": (plot.decision_boundary, svc, X, pd.array(["a", None] * 40)),
        "y must hold numbers": (plot.gaussian_process, process, TIMES, ["high"] * 25),
        "but X has 2": (plot.gaussian_process, process, X),
        "one target, but the model has 2": (plot.gaussian_process, two_targets, TIMES),
        "must be gramian's GaussianProcessRegressor": (plot.gaussian_process, svc, TIMES),
        "must be a fitted SVCCV": (plot.search_grid, SVCCV()),
        "one or two parameters": (plot.search_grid, three),
    }
    for message, (draw, *arguments) in mistakes.items():
        with pytest.raises(ValueError, match=message):
            draw(*arguments, ax=ax)
    with pytest.raises(ValueError, match="xlim must be"):
        plot.gaussian_process(process, TIMES, ax=ax, xlim=(3, 1))
    with pytest.raises(NotFittedError):
        plot.decision_boundary(SVC(), X, ax=ax)
    assert not ax.has_data()


def test_the_default_axes_are_pyplots():
    plt.switch_backend("agg")
    try:
        assert plot.decision_boundary(SVC().fit(X, y), X, resolution=20) is plt.gca()
    finally:
        plt.close()


def test_without_matplotlib_one_message_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; from gramian import plot"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert run.stderr.count("Traceback") == 1
    assert run.stderr.endswith('pip install "gramian[plot]"\n')


@pytest.mark.parametrize("name", ["plots", "counts"])
def test_the_example_writes_its_picture(name, monkeypatch, tmp_path, pytestconfig):
    monkeypatch.setattr(sys, "argv", ["plots", "--plot", str(tmp_path / "plots.png")])
    runpy.run_path(str(pytestconfig.rootpath / f"examples/{name}.py"), run_name="__main__")
    assert (tmp_path / "plots.png").read_bytes().startswith(b"\x89PNG")

"""The decision boundary of a classifier or an outlier detector, in the plane."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.pipeline import Pipeline

from gramian._checks import rules
from gramian._checks.arrays import check_column
from gramian._checks.frames import column_names, read_labels
from gramian._checks.points import as_dense
from gramian._runtime.types import Floats
from gramian.plot._shared import (
    Transform,
    as_text,
    axes_or_current,
    check_samples,
    layers,
    mesh,
    padded,
    unwrap,
)

_DISTINCT_COLOURS = 10  # with more classes than this, the legend leaves them out


class _Map(NamedTuple):
    """Each grid point's region, and the surfaces that are 0 on the boundaries and the margins."""

    regions: NDArray[Any]
    boundaries: Iterable[Floats]
    margins: Iterable[Floats]


def decision_boundary(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    resolution: int = 300,
) -> Axes:
    """Draw the regions of a classifier or an outlier detector of two features, over its samples.

    The boundary is solid. An SVM's support vectors are ringed, and with two classes its margins,
    where the decision function is ±1, are dashed. A detector's normal region is shaded.

    Parameters
    ----------
    model : fitted classifier or outlier detector
        Such as `SVC`, `SVDD` or `GaussianProcessClassifier`. It may end a Pipeline, and that may
        be the best estimator of a search.
    X : array-like or sparse matrix of shape (n_samples, 2)
        The samples to show, which also set the limits. Behind a Pipeline, support vectors are
        ringed only if these are the training samples.
    y : array-like of shape (n_samples,), optional
        Their labels, which colour them. By default, the predicted ones.
    ax : Axes, optional
    resolution : int, default=300
        The number of points along each side of the grid on which the model is evaluated.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from gramian import SVC, plot
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["even", "even", "odd", "odd"]
    >>> ax = plot.decision_boundary(SVC(C=10).fit(X, y), X, y, ax=Figure().subplots())
    >>> ax.get_legend_handles_labels()[1]
    ['Class even', 'Class odd', 'Support vectors', 'Boundary', 'Margins']
    """
    rules.integer(2, 5000).check("resolution", resolution)
    final, transform = unwrap(model, X)
    is_detector = is_outlier_detector(final)
    if not (is_detector or is_classifier(final)):
        raise ValueError(f"model must be a classifier or an outlier detector; got {final!r}.")
    if getattr(final, "kernel", None) == "precomputed":
        raise ValueError("A precomputed kernel has no values between the samples. Pass the kernel.")
    points = check_samples(X, 2, "Fit a model to two features, or to a projection such as PCA's.")
    predicted = np.asarray(final.predict(transform(points)))
    labels = predicted if y is None else _check_labels(y, len(points))
    is_bare = not any(isinstance(layer, Pipeline) for layer in layers(model))
    vectors = _support_vectors(final, points, transform, is_bare=is_bare)
    shown = np.vstack([points, vectors])
    if is_detector:
        shown = np.vstack([shown, _normal_surroundings(final, shown, transform)])
    xs, ys = (np.linspace(*padded(side), resolution) for side in shown.T)
    grid = transform(mesh(xs, ys))

    if is_detector:
        names = {1: "Normal", -1: "Outlier"} if y is None else {}
        regions, boundaries, margins = _inside_and_outside(final, grid)
    else:
        names = {name: f"Class {as_text(name)}" for name in final.classes_.tolist()}
        regions, boundaries, margins = _classes(final, grid)
    others = [name for name in np.unique(labels).tolist() if name not in names]
    names |= {name: f"Class {as_text(name)}" for name in others}
    colours = _colours(len(names))

    ax = axes_or_current(ax)
    shades = ["grey", "none"] if is_detector else colours
    _shade(ax, xs, ys, regions, shades)
    for (name, text), colour in zip(names.items(), colours, strict=True):
        label = text if len(names) <= _DISTINCT_COLOURS else None
        own = points[labels == name]
        ax.scatter(own[:, 0], own[:, 1], s=14, color=colour, lw=0, label=label)
    if vectors.size:
        rings: dict[str, Any] = {"s": 55, "fc": "none", "ec": "black", "lw": 0.6}
        ax.scatter(vectors[:, 0], vectors[:, 1], label="Support vectors", **rings)
    _trace_zeros(ax, xs, ys, boundaries, "solid", "Boundary")
    _trace_zeros(ax, xs, ys, margins, "dashed", "Margins")
    if features := column_names(X):
        ax.set(xlabel=as_text(features[0]), ylabel=as_text(features[1]))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="best", fontsize="small")
    return ax


def _check_labels(y: ArrayLike, n_samples: int) -> NDArray[Any]:
    labels = check_column(read_labels(y, "y"), "y", n_samples)
    try:
        is_valid = bool(np.isin(labels, np.unique(labels)).all())  # NaN equals nothing
    except TypeError:  # None or NA among strings
        is_valid = False
    if not is_valid:
        raise ValueError(
            "y has missing labels, or mixes text and numbers. Drop those rows, or give them a "
            "label such as 'unknown'."
        )
    return labels


def _support_vectors(model: Any, points: Floats, transform: Transform, *, is_bare: bool) -> Floats:
    """Return those of an SVM in the picture's coordinates, if they can be found."""
    if not hasattr(model, "support_"):
        return points[:0]
    vectors = as_dense(model.support_vectors_)
    if not vectors.size and callable(model.kernel) and hasattr(model, "_stored"):
        vectors = as_dense(model._stored.centres)  # with a kernel function, the samples themselves
    if is_bare:
        return vectors.reshape(-1, 2)
    if model.shape_fit_[0] == len(points):
        candidates: Floats = points[model.support_]
        features = as_dense(transform(candidates))
        if features.shape == vectors.shape and np.allclose(features, vectors, atol=1e-5):
            return candidates
    return points[:0]


def _normal_surroundings(detector: Any, points: Floats, transform: Transform) -> Floats:
    """Return nearby points that count as normal, since a ball bulges beyond its samples."""
    low, high, slack = points.min(axis=0), points.max(axis=0), np.ptp(points, axis=0) / 2
    nearby = mesh(*np.linspace(low - slack, high + slack, 40).T)
    return np.asarray(nearby[detector.decision_function(transform(nearby)) >= 0])


def _inside_and_outside(model: Any, grid: Any) -> _Map:
    values = model.decision_function(grid)
    return _Map(values < 0, [values], [])


def _classes(model: Any, grid: Any) -> _Map:
    if len(model.classes_) == 2 and hasattr(model, "decision_function"):
        values = model.decision_function(grid)
        margins = [values - 1, values + 1] if hasattr(model, "support_") else []
        return _Map(values >= 0, [values], margins)
    if len(model.classes_) == 2 and hasattr(model, "predict_proba"):
        values = model.predict_proba(grid)[:, 1] - 0.5
        return _Map(values > 0, [values], [])
    order = np.argsort(model.classes_)  # another library's classes need not be sorted
    regions = order[np.searchsorted(model.classes_, model.predict(grid), sorter=order)]
    return _Map(regions, ((regions == each) - 0.5 for each in np.unique(regions)), [])


def _colours(count: int) -> list[Any]:
    if count <= _DISTINCT_COLOURS:
        return list(colormaps["tab10"](np.arange(count)))
    return list(colormaps["turbo"](np.linspace(0, 1, count)))


def _shade(ax: Axes, xs: Floats, ys: Floats, regions: NDArray[Any], shades: list[Any]) -> None:
    cells = regions.reshape(len(ys), len(xs)).astype(np.intp)
    pale = to_rgba_array(shades) * [1, 1, 1, 0.15]
    # Unlike an image, a mesh leaves the aspect and any other scale of the axes alone.
    ax.pcolormesh(xs, ys, pale[cells], rasterized=True, zorder=0)


def _trace_zeros(
    ax: Axes, xs: Floats, ys: Floats, surfaces: Iterable[Floats], dashes: str, label: str
) -> None:
    """Draw the curves on which the surfaces are 0, with one entry in the legend."""
    style: dict[str, Any] = {"colors": "black", "linestyles": dashes, "linewidths": 1}
    curves = [
        ax.contour(xs, ys, surface.reshape(len(ys), len(xs)), [0], **style)
        for surface in surfaces
        if surface.min() < 0 < surface.max()
    ]
    if curves:  # a legend can't show contours
        ax.plot([], [], color="black", ls=dashes, lw=1, label=label)

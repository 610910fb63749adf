"""A Gaussian process's posterior over two features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from gramian._checks import rules
from gramian._checks.frames import column_names
from gramian._runtime.types import Floats
from gramian.plot._shared import as_text, check_samples, mesh, padded, unwrap

_MOST_DOTS = 2000  # More would hide the map.


def process_map(
    model: Any,
    X: Any,
    *,
    axes: Sequence[Axes] | None = None,
    latent: bool = False,
    resolution: int = 150,
) -> NDArray[Any]:
    """Draw the mean and the deviation of a Gaussian process on two features, side by side.

    For a regression they are those of a new observation, as `predict` gives them. For a classifier
    they are the probability of the second class, and the deviation of the latent function.

    Parameters
    ----------
    model : fitted GaussianProcessRegressor or GaussianProcessClassifier
        Of one target, or of two classes. It may end a Pipeline, and that may be the best estimator
        of a search.
    X : array-like of shape (n_samples, 2)
        Points that set the limits. Up to 2,000 of them are marked on the deviation's map.
    axes : two Axes, optional
        By default, those of a new figure. The colour bars take some of their room.
    latent : bool, default=False
        Whether to draw those of `predict_latent`, without the noise.
    resolution : int, default=150
        The number of cells along each side.

    Returns
    -------
    ndarray of two Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import make_moons
    >>> from gramian import GaussianProcessClassifier, plot
    >>> X, y = make_moons(60, noise=0.2, random_state=0)
    >>> model = GaussianProcessClassifier().fit(X, y)
    >>> axes = plot.process_map(model, X, axes=Figure().subplots(1, 2), resolution=20)
    >>> [ax.get_title() for ax in axes]
    ['Probability of 1', 'Latent deviation']
    """
    rules.BOOLEAN.check("latent", latent)
    rules.integer(2).check("resolution", resolution)
    process, transform = unwrap(model, X)
    if not hasattr(process, "predict_latent"):
        raise ValueError(f"model must be one of gramian's Gaussian processes; got {process!r}.")
    points = check_samples(X, 2, "Fit a model to two features, or use plot.effects.")
    if process.predict_latent(transform(points[:1])).size > 1:
        raise ValueError("This picture shows one target, or two classes, but the model has more.")
    xs, ys = (np.linspace(*padded(column), resolution) for column in points.T)
    surfaces = _surfaces(process, transform(mesh(xs, ys)), latent=bool(latent))

    pair = _two_axes(axes)
    for ax, (title, values), colours in zip(
        pair, surfaces.items(), ("viridis", "magma"), strict=True
    ):
        cells = values.reshape(resolution, resolution)
        ax.figure.colorbar(ax.pcolormesh(xs, ys, cells, cmap=colours, rasterized=True), ax=ax)
        ax.set_title(title)
        if names := column_names(X):
            ax.set(xlabel=as_text(names[0]), ylabel=as_text(names[1]))
    dots = points[:: -(-len(points) // _MOST_DOTS)]
    pair[1].plot(*dots.T, ".", color="white", ms=1.5, mew=0)
    return pair


def _surfaces(process: Any, grid: Any, *, latent: bool) -> dict[str, Floats]:
    if not (latent or hasattr(process, "classes_")):
        return dict(zip(("Mean", "Deviation"), process.predict(grid, return_std=True), strict=True))
    mean, deviation = process.predict_latent(grid, return_std=True)
    if latent:
        return {"Latent mean": mean, "Latent deviation": deviation}
    title = f"Probability of {as_text(process.classes_[1])}"
    return {title: process.predict_proba(grid)[:, 1], "Latent deviation": deviation}


def _two_axes(axes: Sequence[Axes] | None) -> NDArray[Any]:
    if axes is None:
        import matplotlib.pyplot as plt  # noqa: PLC0415 (global state, which given axes avoid)

        axes = plt.figure(figsize=(10, 4), layout="constrained").subplots(1, 2)
    pair = np.ravel(np.asarray(axes, dtype=object))
    if len(pair) != 2 or not all(isinstance(ax, Axes) for ax in pair):
        raise ValueError(f"axes must be two Axes, as from subplots(1, 2); got {axes!r}.")
    return pair

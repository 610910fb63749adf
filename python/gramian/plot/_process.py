"""A Gaussian process's posterior over one feature."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import special

from gramian._checks import rules
from gramian._checks.arrays import check_column
from gramian._checks.frames import column_names, read_numbers
from gramian._checks.rules import Rule
from gramian._checks.targets import as_floats
from gramian._tables.cells import as_dates, read_cells
from gramian.gp._regression.readings import Known
from gramian.plot._shared import (
    as_text,
    axes_or_current,
    check_samples,
    padded,
    unwrap,
)

_LIMITS = rules.NONE | Rule(
    "a pair of finite numbers (low, high) with low < high",
    lambda pair: (
        np.shape(pair) == (2,) and all(map(rules.FINITE.accepts, pair)) and pair[0] < pair[1]
    ),
)


def gaussian_process(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    xlim: tuple[float, float] | None = None,
    level: float = 0.95,
    n_samples: int = 3,
    random_state: int | np.random.RandomState | None = 0,
    resolution: int = 400,
    exposure: ArrayLike | None = None,
) -> Axes:
    """Draw the mean, the bands and some sampled functions of a regression on one feature.

    The darker band holds the noise-free function, as `predict_latent` describes it. The lighter
    one holds a new observation, as `predict_quantiles` does. Both lie between quantiles at every
    point, in the units of y.

    Parameters
    ----------
    model : fitted GaussianProcessRegressor
        Of one target. It may end a Pipeline, and that may be the best estimator of a search.
    X : array-like of shape (n_observations, 1)
        Points that set the limits. They may be dates, for which `xlim` counts days since 1970.
    y : array-like of shape (n_observations,), optional
        Observations at `X`, to show as dots.
    ax : Axes, optional
    xlim : (float, float), optional
        The range to draw. By default, a little more than that of `X`.
    level : float, default=0.95
        The probability inside each band.
    n_samples : int, default=3
        The number of functions to draw from the posterior. It may be 0.
    random_state : int, RandomState or None, default=0
    resolution : int, default=400
        The number of points along each curve.
    exposure : float or array-like of shape (n_observations,), optional
        Those of the counts `y`. Everything is drawn for their median, and by default for 1.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from gramian import GaussianProcessRegressor, plot
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.8, 0.9, 0.1, -0.8]
    >>> model = GaussianProcessRegressor(noise=0.01).fit(X, y)
    >>> ax = plot.gaussian_process(model, X, y, ax=Figure().subplots(), xlim=(-2, 8))
    >>> ax.get_legend_handles_labels()[1]
    ['95% of observations', '95% for the function', 'Samples', 'Mean', 'Observations']
    """
    _LIMITS.check("xlim", xlim)
    rules.PROPER_SHARE.check("level", level)
    rules.integer(0).check("n_samples", n_samples)
    rules.integer(2).check("resolution", resolution)
    process, transform = unwrap(model, X)
    if not hasattr(process, "predict_quantiles"):
        raise ValueError(f"model must be gramian's GaussianProcessRegressor; got {process!r}.")
    are_dates = _are_dates(process, X)
    advice = "Fit a model to one feature, or draw each column's with plot.effects."
    points = check_samples(process._encoding.encode(X) if are_dates else X, 1, advice)
    observed, kind = None, process._regression.kind
    offsets = Known.checked(kind, len(points), None, exposure).offsets
    size = float(np.exp(np.median(offsets)))
    known = {} if exposure is None else {"exposure": size}
    if y is not None:  # as numbers, or matplotlib would put text on an axis of categories
        column = check_column(read_numbers(y, "y", allow_missing=True), "y", len(points))
        observed = as_floats(column, "y") * size / np.exp(offsets)
    xs = np.linspace(*(padded(points) if xlim is None else xlim), resolution)
    if are_dates:
        xs, points = as_dates(xs), as_dates(points)
    grid = transform(xs[:, np.newaxis])
    mean, deviation = process.predict_latent(grid, return_std=True)
    if mean.size != resolution:
        raise ValueError(f"This picture shows one target, but the model has {mean.shape[1]}.")
    tails = [(1 - level) / 2, (1 + level) / 2]
    function = mean.ravel() + np.outer(special.ndtri(tails), deviation)
    function = size * np.exp(function) if kind.has_log_link else function
    observations = process.predict_quantiles(grid, tails, **known)
    draws = size * process.sample_y(grid, n_samples, random_state) if n_samples else np.empty(0)

    ax = axes_or_current(ax)
    percent = f"{100 * level:g}%"
    for (low, high), alpha, label in (
        (observations.reshape(resolution, 2).T, 0.15, f"{percent} of observations"),
        (function, 0.25, f"{percent} for the function"),
    ):
        ax.fill_between(xs, low, high, color="C0", alpha=alpha, lw=0, label=label)
    if n_samples:
        ax.plot(xs, draws.reshape(resolution, -1), color="C1", lw=0.7)[0].set_label("Samples")
    ax.plot(xs, process.predict(grid, **known).ravel(), color="C0", lw=1.8, label="Mean")
    if observed is not None:
        ax.plot(points[:, 0], observed, ".", color="black", ms=4, label="Observations")
    ax.set_xlim(xs[0], xs[-1])
    if names := column_names(X):
        ax.set_xlabel(as_text(names[0]))
    if (name := getattr(y, "name", None)) is not None:
        ax.set_ylabel(as_text(name))
    ax.legend(loc="best", fontsize="small")
    return ax


def _are_dates(process: Any, X: Any) -> bool:
    """Tell whether `X` is the one column of dates that the process itself reads."""
    encoding = getattr(process, "_encoding", None)
    if not encoding or [column.kind for column in encoding.columns] != ["date"]:
        return False
    return all(cells.with_dates_parsed().kind == "date" for cells in read_cells(X))

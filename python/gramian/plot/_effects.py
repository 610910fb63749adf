"""Each column's effect on a Gaussian process."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gramian.gp import Effect
from gramian.plot._shared import as_text, axes_or_current, unwrap

_MOST_COLUMNS, _MOST_LEVELS = 12, 20
_PANELS_PER_ROW, _PANEL_INCHES = 3, (3.6, 2.8)


def effects(
    model: Any,
    columns: Sequence[str | int] | str | int | None = None,
    *,
    ax: Axes | Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw how the latent mean depends on each column, averaged over the others.

    Each panel is titled with its column's share in the model's ``summary``. Of more than 20 levels,
    the 10 lowest and the 10 highest are shown.

    Parameters
    ----------
    model : fitted GaussianProcessRegressor or GaussianProcessClassifier
        It may end a Pipeline, whose last features are then the columns.
    columns : str, int or a sequence of them, optional
        Names or positions. By default, the 12 with the largest shares.
    ax : Axes, or one for each column, optional
        By default, those of a new figure of pyplot's, which share their vertical scale.

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from gramian import GaussianProcessRegressor, plot
    >>> X, y = [["tea"], ["tea"], ["wine"], ["wine"]], [2.1, 1.9, 6.2, 5.8]
    >>> model = GaussianProcessRegressor().fit(X, y)
    >>> plot.effects(model, ax=Figure().subplots())[0].get_title()
    'x0: 100%'
    """
    process, _ = unwrap(model, None)
    if not hasattr(process, "predict_latent"):
        raise ValueError(f"model must be one of gramian's Gaussian processes; got {process!r}.")
    summary = process.summary()
    if columns is None:
        columns = list(summary.columns)[:_MOST_COLUMNS]
    positions = map(summary._position, np.array(columns, object, ndmin=1))
    names = [summary._names[position] for position in positions]
    axes = _new_axes(len(names)) if ax is None else list(map(axes_or_current, np.ravel(ax)))  # type: ignore[arg-type]
    if len(axes) != len(names):
        raise ValueError(f"ax must hold {len(names)} Axes, one for each column; got {len(axes)}.")
    for name, panel in zip(names, axes, strict=True):
        _draw(summary.effect(name), getattr(process, "classes_", None), panel)
        panel.set_title(f"{as_text(name)}: {summary.columns[name]:.0%}")
    return axes


def _new_axes(count: int) -> list[Axes]:
    import matplotlib.pyplot as plt  # noqa: PLC0415 (global state, which a given ax avoids)

    n_rows, n_across = math.ceil(count / _PANELS_PER_ROW), min(count, _PANELS_PER_ROW)
    size = (n_across * _PANEL_INCHES[0], n_rows * _PANEL_INCHES[1])
    _, grid = plt.subplots(
        n_rows, n_across, sharey=True, squeeze=False, figsize=size, layout="constrained"
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])


def _draw(effect: Effect, classes: Any, ax: Axes) -> None:
    values, means = effect
    if values.dtype == object:
        order, half = np.argsort(means[:, 0]), _MOST_LEVELS // 2
        shown = order if len(order) <= _MOST_LEVELS else np.append(order[:half], order[-half:])
        lines = ax.plot(means[shown], "o")
        ax.set_xticks(range(len(shown)), map(as_text, values[shown]), rotation=45, ha="right")
    else:
        lines = ax.plot(values, means, "o" if len(values) <= 2 else "-")
        ax.tick_params("x", labelrotation=45 if values.dtype.kind == "M" else 0)
    if len(lines) > 1:
        labels = range(len(lines)) if classes is None else classes
        ax.legend(lines, map(as_text, labels), fontsize="small")

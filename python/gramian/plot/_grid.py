"""The scores of a search over C and γ, as a heat map."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from gramian._checks import rules
from gramian.plot._shared import as_text, axes_or_current, layers

_MOST_CELLS_A_SIDE_WITH_TEXT = 8
_LUMINANCE = (0.2126, 0.7152, 0.0722)  # of red, green and blue


def search_grid(search: Any, *, ax: Axes | None = None, metric: str | None = None) -> Axes:
    """Draw the mean cross-validated score of each C and γ, and outline the chosen pair.

    C rises upwards and γ to the right. A best cell on the edge suggests a wider grid. Cells show
    their scores if there is room, and a cell without a score is blank.

    Parameters
    ----------
    search : fitted SVCCV
        Or another search with ``cv_results_`` over one or two parameters, such as ``GridSearchCV``.
        It may end a Pipeline.
    ax : Axes, optional
        The colour bar takes some of its room.
    metric : str, optional
        Which of several metrics to show. By default, the one that chose the model.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from gramian import SVCCV, plot
    >>> search = SVCCV(Cs=[1, 10], gammas=[0.01, 0.1, 1]).fit(*load_iris(return_X_y=True))
    >>> ax = plot.search_grid(search, ax=Figure().subplots())
    >>> ax.get_xlabel(), [label.get_text() for label in ax.get_xticklabels()]
    ('gamma', ['0.01', '0.1', '1'])
    """
    search = next((each for each in layers(search) if hasattr(each, "cv_results_")), search)
    if not hasattr(search, "cv_results_"):
        raise ValueError(f"search must be a fitted SVCCV; got {search!r}. Call its fit first.")
    results, metric = search.cv_results_, _choose_metric(search, metric)
    candidates = results["params"]
    names = list(candidates[0])
    if len(names) not in (1, 2) or any(each.keys() != set(names) for each in candidates):
        raise ValueError(
            "A heat map shows one or two parameters, which every candidate must have; this search "
            f"has {sorted({name for each in candidates for name in each})}."
        )
    # With one parameter, the other side has a single, unnamed cell.
    (row_values, rows), (column_values, columns) = (
        _levels([each.get(name, "") for each in candidates]) for name in [*names, None][:2]
    )
    scores = np.full((len(row_values), len(column_values)), np.nan)
    scores[rows, columns] = results[f"mean_test_{metric}"]

    ax = axes_or_current(ax)
    image = ax.imshow(scores, origin="lower", aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=f"Mean test {as_text(metric)}")
    ax.set_yticks(range(len(row_values)), row_values)
    ax.set_xticks(range(len(column_values)), column_values)
    ax.set(ylabel=as_text(names[0]), xlabel=as_text(names[1]) if len(names) == 2 else "")
    if max(scores.shape) <= _MOST_CELLS_A_SIDE_WITH_TEXT:
        is_light = image.to_rgba(scores)[..., :3] @ _LUMINANCE > 0.5
        for row, column in np.argwhere(np.isfinite(scores)):
            text, colour = f"{scores[row, column]:.3f}", "k" if is_light[row, column] else "w"
            ax.text(column, row, text, color=colour, ha="center", va="center", fontsize="small")
    else:
        ax.tick_params(axis="x", labelrotation=90)
    if (best := getattr(search, "best_index_", None)) is not None:
        corner = (columns[best] - 0.5, rows[best] - 0.5)
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec="red", lw=2, clip_on=False, zorder=3))
    return ax


def _choose_metric(search: Any, metric: str | None) -> str:
    prefix = "mean_test_"
    metrics = [key.removeprefix(prefix) for key in search.cv_results_ if key.startswith(prefix)]
    if metric is None:
        metric = search.refit if search.refit in metrics else metrics[0]
    rules.one_of(*metrics).check("metric", metric)
    return metric


def _levels(values: list[Any]) -> tuple[list[str], NDArray[np.intp]]:
    """Return the distinct values as text, numbers first and rising, and the position of each."""
    keys = [(0, float(v), "") if isinstance(v, Real) else (1, 0.0, as_text(v)) for v in values]
    distinct = sorted(set(keys))
    texts = [text if is_text else f"{number:.4g}" for is_text, number, text in distinct]
    return texts, np.array([distinct.index(key) for key in keys], dtype=np.intp)

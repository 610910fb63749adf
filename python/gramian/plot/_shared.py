"""What the pictures share: finding the model, checking the samples, and keeping text literal."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.axes import Axes
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from gramian._checks.arrays import check_points
from gramian._checks.frames import as_frame
from gramian._checks.points import as_dense
from gramian._runtime.types import Floats

# From points of the picture to what the last step of a model reads.
Transform: TypeAlias = Callable[[Floats], Any]

_PADDING = 0.1  # beyond the data on each side, as a share of its range


def axes_or_current(ax: Axes | None) -> Axes:
    """Return `ax`, or else pyplot's current axes."""
    if ax is None:
        import matplotlib.pyplot as plt  # noqa: PLC0415 (global state, which a given ax avoids)

        return plt.gca()
    if not isinstance(ax, Axes):
        raise ValueError(f"ax must be one of matplotlib's Axes, such as axes[0]; got {ax!r}.")
    return ax


def layers(model: Any) -> Iterator[Any]:
    """Yield the model, and in turn each one that a search has chosen or a Pipeline ends in."""
    yield model
    if isinstance(model, Pipeline):
        yield from layers(model[-1])
    elif hasattr(model, "best_estimator_"):
        yield from layers(model.best_estimator_)


def unwrap(model: Any, X: Any) -> tuple[Any, Transform]:
    """Return the estimator inside any searches and pipelines, and the way to its features."""
    final = _final(model)

    def transform(points: Floats) -> Any:
        features: Any = points
        if (frame := as_frame(X)) is not None:  # a model fitted to named columns expects them
            columns = dict(zip(frame.columns, points.T, strict=True))
            features = nw.from_dict(columns, backend=frame.implementation).to_native()
        return features_of(model, features)[1]

    return final, transform


def features_of(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the estimator inside any searches and pipelines, and what they hand it for `X`."""
    final = _final(model)
    for pipeline in (each for each in layers(model) if isinstance(each, Pipeline)):
        for _, step in pipeline.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
    return final, X


def _final(model: Any) -> Any:
    *_, final = layers(model)
    if isinstance(final, type) or not hasattr(final, "fit"):
        raise ValueError(
            f"model must be a fitted estimator, and comes before X; got {reprlib.repr(model)}."
        )
    check_is_fitted(final)
    if hasattr(final, "cv_results_"):
        raise ValueError("This search has kept no model to draw. Fit it with refit=True.")
    return final


def check_samples(X: Any, n_features: int, advice: str) -> Floats:
    """Return `X` as a dense array, if it has the number of features that the picture can show."""
    points = check_points(X, "X")
    if points.shape[1] != n_features:
        raise ValueError(
            f"This picture shows {n_features} feature(s), but X has {points.shape[1]}. {advice}"
        )
    return as_dense(points)


def mesh(xs: Floats, ys: Floats) -> Floats:
    """Return the points of a grid, row by row."""
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)


def padded(values: Floats) -> tuple[float, float]:
    """Return limits a little wider than `values`, even if those are all the same."""
    low, high = float(values.min()), float(values.max())
    padding = _PADDING * (high - low or max(abs(low), 1.0))
    return low - padding, high + padding


def as_text(value: object) -> str:
    """Return a user's name or label so that matplotlib shows it as it is, and not as a formula."""
    return str(value).replace("$", r"\$")

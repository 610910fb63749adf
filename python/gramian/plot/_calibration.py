"""Whether a model's probabilities come true."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gramian._checks.arrays import check_column
from gramian._checks.frames import read_labels
from gramian._runtime.types import Floats
from gramian.plot._shared import axes_or_current, features_of

_LEVELS = np.linspace(0, 1, 101)
_MOST_BINS, _LEAST_BIN = 10, 10


def calibration(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    ax: Axes | None = None,
    noise: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
) -> Axes:
    """Draw how often events occur in test rows, against the probabilities that were predicted.

    For a regression, an event is that y lies below a predicted quantile. Intervals that are too
    narrow give a curve that is flatter than the diagonal in its middle. A count that equals the
    quantile counts in part. For a classifier, the events are the classes, in bins of equal size.
    A model that is right stays within the grey band at 95% of the points.

    Parameters
    ----------
    model : fitted GaussianProcessRegressor, or any classifier with ``predict_proba``
        It may end a Pipeline, and that may be the best estimator of a search.
    X : array-like of shape (n_samples, n_features)
        Rows that the fit has not seen.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        Several targets make one curve.
    ax : Axes, optional
    noise, exposure : float or array-like of shape (n_samples,), optional
        What is known of a regression's rows, as in its `predict`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from gramian import GaussianProcessRegressor, plot
    >>> X = np.linspace(0, 3, 200)[:, np.newaxis]
    >>> y = np.random.default_rng(0).poisson(np.exp(X[:, 0]))
    >>> model = GaussianProcessRegressor(likelihood="poisson").fit(X[::2], y[::2])
    >>> plot.calibration(model, X[1::2], y[1::2], ax=Figure().subplots()).get_xlabel()
    'Predicted probability'
    """
    final, features = features_of(model, X)
    if hasattr(final, "predict_quantiles"):
        predicted, observed, n_events = _of_quantiles(*final._ranks(features, y, noise, exposure))
    elif hasattr(final, "predict_proba"):
        predicted, observed, n_events = _of_classes(final, features, y)
    else:
        raise ValueError(
            "model must be gramian's GaussianProcessRegressor, or a classifier with predict_proba, "
            f"such as SVC(probability=True); got {final!r}."
        )
    ax = axes_or_current(ax)
    chance = 1.96 * np.sqrt(_LEVELS * (1 - _LEVELS) / n_events)
    band = np.clip([_LEVELS - chance, _LEVELS + chance], 0, 1)
    ax.fill_between(_LEVELS, *band, color="grey", alpha=0.25, lw=0, label="Chance alone")
    marker = "" if predicted is _LEVELS else "o"
    ax.plot(predicted, observed, color="C0", marker=marker, clip_on=False, label="Observed")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Predicted probability", ylabel="Observed share")
    ax.legend(loc="upper left", fontsize="small")
    return ax


def _of_quantiles(below: Floats, at_most: Floats) -> tuple[Floats, Floats, float]:
    """Spread each y evenly between the probabilities of less and of no more (Czado et al. 2009)."""
    width = np.maximum(at_most - below, np.finfo(np.float64).eps)
    shares = [np.clip((level - below) / width, 0, 1).mean() for level in _LEVELS[:-1]]
    return _LEVELS, np.append(shares, 1), below.size


def _of_classes(model: Any, features: Any, y: ArrayLike) -> tuple[Floats, Floats, float]:
    probabilities = model.predict_proba(features)
    labels = check_column(read_labels(y, "y"), "y", len(probabilities))
    occurs = labels[:, np.newaxis].astype(object) == model.classes_.astype(object)
    if not occurs.any(axis=1).all():
        row = occurs.any(axis=1).argmin()
        raise ValueError(
            f"Row {row} of y has the label {labels.tolist()[row]!r}, which the model doesn't know. "
            "Drop such rows."
        )
    events = slice(1, None) if len(model.classes_) == 2 else slice(None)
    probabilities, occurs = probabilities[:, events].ravel(), occurs[:, events].ravel()
    n_bins = int(np.clip(len(occurs) // _LEAST_BIN, 1, _MOST_BINS))
    bins = np.array_split(np.argsort(probabilities, kind="stable"), n_bins)
    predicted, observed = (
        np.array([v[each].mean() for each in bins]) for v in (probabilities, occurs)
    )
    return predicted, observed, len(occurs) / n_bins

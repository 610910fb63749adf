"""What a search says when its choice is of no use, or a better one may lie outside its grid."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from gramian._checks.errors import warn
from gramian._runtime.types import Floats
from gramian.svm._search.folds import Fold
from gramian.svm._search.paths import Outcome

_TIE = 1e-4  # relative. The solver's tolerance moves a smooth score by about as much.
_PERFECT = 1.0


def warn_of_a_poor_choice(
    candidates: Sequence[Mapping[str, Any]],
    outcomes: Sequence[Sequence[Outcome]],
    best: int,
    metric: str,
    constant_scores: Floats,
) -> None:
    """Warn if the `best` candidate is no better than a constant, or else for each edge it is on."""
    scores = np.array([[each.scores[metric] for each in row] for row in outcomes])
    means = scores.mean(axis=1)
    if not _is_clear_gain(scores[best], constant_scores):
        warn(
            UserWarning,
            f"The best model is no better than a constant, given how the folds vary: it scores "
            f"{means[best]:.4g}, and one that ignores X scores {constant_scores.mean():.4g}. Scale "
            "the features (for example with StandardScaler in a Pipeline) or widen the grid. If a "
            "class is rare, try class_weight='balanced' with scoring='balanced_accuracy'. "
            "Otherwise X may say little about y.",
        )
        return
    if means[best] == _PERFECT:
        return
    # A larger C changes nothing once no coefficient is at its bound.
    is_hard_margin = all(each.is_hard_margin for each in outcomes[best])
    for key, name in zip(candidates[best], ("C", "gamma"), strict=False):
        values = [candidate[key] for candidate in candidates]
        edge = _edge_that_wins(values, means, best)
        if edge and not (name == "C" and edge == "largest" and is_hard_margin):
            factor, beyond = (10, "larger") if edge == "largest" else (0.1, "smaller")
            warn(
                UserWarning,
                f"The best model lies on the edge of the grid: {name}={values[best]:g} is the "
                f"{edge} of {name}s, and scores higher than any other. A {beyond} one may be "
                f"better still. Extend {name}s, for example with {values[best] * factor:g} and "
                f"{values[best] * factor**2:g}.",
            )


def _is_clear_gain(scores: Floats, baseline: Floats) -> bool:
    """Tell whether the folds' mean gain exceeds its standard error. If it is unknown, it may."""
    if not np.isfinite([scores, baseline]).all():
        return True
    gains = scores - baseline
    error = gains.std(ddof=1) / math.sqrt(len(gains)) if len(gains) > 1 else 0
    return bool(gains.mean() > error + 1e-12)


def _edge_that_wins(values: Sequence[float | str], means: Floats, best: int) -> str | None:
    """Name the end of the values that `best` has, if all others score less and it can be passed."""
    if any(isinstance(value, str) for value in values) or values[best] in (0, math.inf):
        return None
    numbers = np.array(values, dtype=np.float64)
    others = means[numbers != numbers[best]]
    if not others.size or np.isclose(others, means[best], rtol=_TIE, atol=0).any():
        return None
    return {numbers.min(): "smallest", numbers.max(): "largest"}.get(numbers[best])


def score_a_constant(
    scorer: Any, metric: str, folds: Sequence[Fold], classes: NDArray[Any]
) -> Floats:
    """Return each fold's score for the best of the models that ignore X, or NaN if it has none.

    Those always name the commonest class, or always the rarest, which is best for a score like F1.
    It is one class for all folds, since a fold's own rarest gives away what was held out.
    Only scikit-learn's scorers are asked, since a function is promised an SVC.
    """
    totals = np.array(
        [
            np.bincount(np.searchsorted(classes, fold.y), fold.sample_weight, len(classes))
            for fold in folds
        ]
    )
    shares = totals / totals.sum(axis=1, keepdims=True)
    commonest_and_rarest = np.argsort(-totals.sum(axis=0), kind="stable")[[0, -1]]

    def score(number: int, choice: int) -> float:
        fold = folds[number]
        model = _Constant(classes, shares[number], choice, len(fold.y_test))
        try:
            return float(scorer(model, fold.X_test, fold.y_test, **fold.score_params[metric]))
        except (ValueError, ArithmeticError):  # a metric need not be defined for a constant
            return math.nan

    if not isinstance(scorer, type(get_scorer("accuracy"))):
        return np.full(len(folds), np.nan)
    with (
        warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning),
        np.errstate(all="ignore"),
    ):
        tables = np.array(
            [[score(i, choice) for i in range(len(folds))] for choice in commonest_and_rarest]
        )
        return np.asarray(tables[np.nan_to_num(tables.mean(axis=1), nan=-np.inf).argmax()])


@dataclass(eq=False)
class _Constant(ClassifierMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn is untyped
    """Names one class for each of so many rows, with the classes' shares as its probabilities."""

    classes_: NDArray[Any]
    shares: Floats
    choice: int
    n_rows: int

    def predict(self, _X: Any) -> NDArray[Any]:
        return self.classes_.take(np.full(self.n_rows, self.choice))

    def predict_proba(self, _X: Any) -> Floats:
        return np.tile(self.shares, (self.n_rows, 1))

    def predict_log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X))

    def decision_function(self, _X: Any) -> Floats:
        signs = np.where(np.arange(len(self.classes_)) == self.choice, 1.0, -1.0)
        scores = np.tile(signs, (self.n_rows, 1))
        return scores[:, 1] if len(self.classes_) == 2 else scores

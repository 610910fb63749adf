"""scikit-learn's scores, on targets and weights that are read as `fit` reads them."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn import base
from sklearn.metrics import r2_score

from gramian._checks.features import check_sample_weight
from gramian._checks.frames import read_labels
from gramian._checks.points import count_samples
from gramian._checks.targets import check_targets


class ClassifierMixin(base.ClassifierMixin):  # type: ignore[misc]  # scikit-learn is untyped
    """What makes an estimator a classifier."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the samples, by weight, that `predict` labels as `y` does."""
        weights = check_sample_weight(sample_weight, count_samples(X))
        return float(super().score(X, read_labels(y, "y"), weights))


class RegressorMixin(base.RegressorMixin):  # type: ignore[misc]
    """What makes an estimator a regressor."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², the share of the weighted variance of `y` that `predict` explains."""
        return r_squared(y, self.predict(X), sample_weight)


def r_squared(y: ArrayLike, predictions: Any, sample_weight: ArrayLike | None) -> float:
    """Return the share of the weighted variance of `y` that the `predictions` explain."""
    weights = check_sample_weight(sample_weight, len(predictions))
    return float(r2_score(check_targets(y, len(weights)), predictions, sample_weight=weights))

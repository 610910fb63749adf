"""Making a support vector machine fitted, from a file's arrays in scikit-learn's layout and signs.

What these functions aren't told is unknown: NaN gaps, objectives and margins, and 0 iterations.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian.io._support import Support
from gramian.svm import SVC, OneClassSVM
from gramian.svm._base import BaseSVM
from gramian.svm._classes import count_pairs
from gramian.svm._classifier import BaseClassifier
from gramian.svm._regressor import BaseRegressor


def adopt_classifier(
    model: BaseClassifier,
    support: Support,
    intercept: ArrayLike,
    classes: NDArray[Any],
    n_support: ArrayLike,
    sigmoids: tuple[ArrayLike, ArrayLike] | None = None,
) -> None:
    """Make an SVC or NuSVC fitted. `sigmoids` are ``probA_`` and ``probB_``."""
    n_pairs = count_pairs(len(classes))
    adopt_support(model, support, n_pairs)
    model.classes_, model.class_weight_ = classes, np.ones(len(classes))
    model.n_support_ = np.asarray(n_support, np.int32)
    model.intercept_ = np.asarray(intercept, np.float64)
    model.probA_, model.probB_ = np.array(sigmoids or ([], []), np.float64)
    model.n_iter_ = np.zeros(n_pairs, np.int32)
    model._support_upper = model._pair_scales = None
    if isinstance(model, SVC):
        model.margin_ = np.full(n_pairs, np.nan)


def adopt_regressor(model: BaseRegressor, support: Support, intercept: float) -> None:
    """Make an SVR or NuSVR fitted, as if with its present C."""
    adopt_support(model, support)
    model.intercept_, model._fitted_C = np.array([intercept]), float(model.C)


def adopt_one_class(model: OneClassSVM, support: Support, intercept: float) -> None:
    """Make a OneClassSVM fitted."""
    adopt_support(model, support)
    model.intercept_, model.offset_ = np.array([intercept]), np.array([-intercept])


def adopt_support(model: BaseSVM, support: Support, n_problems: int = 1) -> None:
    """Set the attributes that every machine has."""
    n_vectors = len(support.rows)
    model._fitted_kernel = support.kernel
    vectors = np.empty((0, 0)) if support.vectors is None else support.vectors
    model._store_support(vectors, np.arange(n_vectors), support.coefficients)
    model.support_ = support.rows.astype(np.int32)
    model.shape_fit_ = (support.n_training_rows, support.n_features)
    model.n_features_in_ = support.n_features
    model.n_support_ = np.array([n_vectors], np.int32)
    model.fit_status_, model.n_iter_ = 0, 0
    model.kkt_gap_, model.dual_objective_ = np.full((2, n_problems), np.nan)

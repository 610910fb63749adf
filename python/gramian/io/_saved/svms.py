"""The fitted state of the support vector machines."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._state.records import INT32_MAX, Fields, Record, describe_labels, floats, integers
from gramian.io._adoption import adopt_classifier, adopt_one_class, adopt_regressor, adopt_support
from gramian.io._saved.support import describe_support, restore_support
from gramian.io._support import Support
from gramian.kernels import Kernel
from gramian.svm import SVC, SVDD, OneClassSVM
from gramian.svm._base import BaseSVM
from gramian.svm._classes import count_pairs
from gramian.svm._classifier import BaseClassifier
from gramian.svm._pairs import opponents
from gramian.svm._regressor import BaseRegressor

_SUM_ROUNDING = 1e-6


def describe_classifier(model: BaseClassifier) -> Fields:
    """Return the state of an SVC or NuSVC."""
    sigmoids = {"slopes": floats(model.probA_), "offsets": floats(model.probB_)}
    fields = _describe(model) | {
        "classes": describe_labels(model.classes_),
        "class_weights": floats(model.class_weight_),
        "vectors_per_class": integers(model.n_support_),
        "intercepts": floats(model.intercept_),
        "sigmoids": sigmoids if len(model.probA_) else None,
        "upper_bounds": model._support_upper,
        "pair_scales": model._pair_scales,
    }
    return fields | {"margins": floats(model.margin_)} if isinstance(model, SVC) else fields


def restore_classifier(model: BaseClassifier, state: Record) -> None:
    """Give a new SVC or NuSVC its state."""
    classes = state.labels("classes")
    n_classes, pairs = len(classes), (count_pairs(len(classes)),)
    support = restore_support(state, n_classes - 1)
    n_vectors = len(support.rows)
    counts = state.integers("vectors_per_class", (n_classes,), high=n_vectors)
    state.require(counts.sum() == n_vectors, "vectors_per_class", f"{n_vectors} in total")
    # Counts that are wrong but have the right total would give vectors to the wrong class.
    own = np.repeat(np.arange(n_classes), counts)
    is_positive = (opponents(own, n_classes) > own) != (n_classes == 2)
    agrees = np.where(is_positive, support.coefficients >= 0, support.coefficients <= 0).all()
    state.require(agrees, "coefficients", "signed as the classes in vectors_per_class are")
    sigmoids = None
    if state.has("sigmoids"):
        fields = state.record("sigmoids")
        sigmoids = fields.floats("slopes", pairs), fields.floats("offsets", pairs)
    adopt_classifier(model, support, state.floats("intercepts", pairs), classes, counts, sigmoids)
    model.n_iter_ = _restore_certificate(model, state, pairs)
    model.class_weight_ = state.floats("class_weights", (n_classes,), low=0)
    if state.has("upper_bounds"):
        model._support_upper = state.floats("upper_bounds", (n_vectors,), low=0, finite=False)
    if state.has("pair_scales"):
        model._pair_scales = state.floats("pair_scales", pairs)
    if isinstance(model, SVC):
        model.margin_ = state.floats("margins", pairs, finite=False)


def describe_regressor(model: BaseRegressor) -> Fields:
    """Return the state of an SVR or NuSVR."""
    return _describe(model) | {"intercept": float(model.intercept_[0]), "C": model._fitted_C}


def restore_regressor(model: BaseRegressor, state: Record) -> None:
    """Give a new SVR or NuSVR its state."""
    adopt_regressor(model, restore_support(state), state.number("intercept"))
    model._fitted_C = state.number("C", low=sys.float_info.min)
    model.n_iter_ = _restore_certificate(model, state).item()


def describe_one_class(model: OneClassSVM) -> Fields:
    """Return the state of a OneClassSVM."""
    return _describe(model) | {"intercept": float(model.intercept_[0])}


def restore_one_class(model: OneClassSVM, state: Record) -> None:
    """Give a new OneClassSVM its state."""
    adopt_one_class(model, restore_support(state), state.number("intercept"))
    model.n_iter_ = _restore_certificate(model, state).item()


def describe_ball(model: SVDD) -> Fields:
    """Return the state of an SVDD."""
    return _describe(model) | {
        "squared_centre_norm": float(model._squared_centre_norm),
        "radius": float(model.radius_),
        "offset": float(model.offset_),
        "nu_times_n": float(model._total),
        "gamma": None if model.gamma_ is None else float(model.gamma_),
    }


def restore_ball(model: SVDD, state: Record) -> None:
    """Give a new SVDD its state."""
    support = restore_support(state)
    with np.errstate(over="ignore", invalid="ignore"):
        error, size = abs(support.coefficients.sum() - 1), np.abs(support.coefficients).sum()
    state.require(error <= _SUM_ROUNDING * size < np.inf, "coefficients", "1 in total")
    adopt_support(model, support)
    model.n_iter_ = _restore_certificate(model, state).item()
    model._squared_centre_norm = state.number("squared_centre_norm")
    model.radius_, model.offset_ = state.number("radius", low=0), state.number("offset")
    model._total = state.number("nu_times_n", low=sys.float_info.min)
    model.gamma_ = state.number("gamma", low=0, finite=False) if state.has("gamma") else None


def _describe(model: BaseSVM) -> Fields:
    model._check_agreement()
    kernel: Any = model._fitted_kernel
    support = Support(
        kernel,
        model.support_vectors_ if isinstance(kernel, Kernel) else None,
        model._dense_dual_coef(),
        model.support_,
        model.shape_fit_[0],
        model.shape_fit_[-1],
    )
    certificate = {
        "converged": not model.fit_status_,
        "iterations": np.atleast_1d(integers(model.n_iter_)),
        "kkt_gaps": floats(model.kkt_gap_),
        "dual_objectives": floats(model.dual_objective_),
    }
    return describe_support(support) | {"certificate": certificate}


def _restore_certificate(
    model: BaseSVM, state: Record, problems: tuple[int] = (1,)
) -> NDArray[np.int32]:
    """Set what the solver reported, and return each problem's iterations."""
    certificate = state.record("certificate")
    model.fit_status_ = int(not certificate.boolean("converged"))
    model.kkt_gap_ = certificate.floats("kkt_gaps", problems, finite=False)
    model.dual_objective_ = certificate.floats("dual_objectives", problems, finite=False)
    return certificate.integers("iterations", problems, high=INT32_MAX).astype(np.int32)

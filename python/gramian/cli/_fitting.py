"""The fits of ``gramian train``: from rows and options, through an estimator, to a model."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian.cli._console import say, shows_progress, warn
from gramian.cli._predictor import Predictor, kernel_values
from gramian.cli._probabilities import density_marks, laplace_scale
from gramian.cli._summary import LAPLACE_MODEL, accuracy, regression_scores, summarise
from gramian.cli._train_options import TrainOptions, largest_nu
from gramian.io._archive.saving import save
from gramian.io._libsvm.export import ESTIMATOR_OF, as_libsvm_model
from gramian.io._libsvm.model import (
    CLASSIFIERS,
    KERNEL_TYPES,
    REGRESSORS,
    LibsvmModel,
    estimator_kernel,
)
from gramian.io._libsvm.model_text import format_model
from gramian.io._libsvm.text import CSR, write_text
from gramian.svm import SVDD

_ESTIMATORS: dict[str, Any] = ESTIMATOR_OF | {"svdd": SVDD}
_SEED = 0  # so that a command always gives the same result
_LAPLACE_FOLDS = 5


def fit_and_write(X: CSR, y: Floats, options: TrainOptions) -> None:
    """Write the model, in libsvm's format if that can express it."""
    model = fit(X, y, options)
    if isinstance(model, SVDD):
        save(model, options.model_file)
    else:
        write_text(options.model_file, format_model(model))


def cross_validate(X: CSR, y: Floats, options: TrainOptions, n_folds: int) -> float:
    """Print and return the score of the predictions that each row gets from the other folds."""
    if len(y) < 2:
        raise ValueError("Cross-validation needs at least two rows.")
    if n_folds > len(y):
        warn(
            "# folds > # data. Will use # folds = # data instead (i.e., leave-one-out cross "
            "validation)"
        )
    predictions = _held_out_predictions(X, y, options, n_folds)
    if options.svm_type in REGRESSORS:
        error, correlation = regression_scores(predictions, y)
        say(f"Cross Validation Mean squared error = {error:g}")
        say(f"Cross Validation Squared correlation coefficient = {correlation:g}")
        return error
    percent = accuracy(predictions, y)[0]
    say(f"Cross Validation Accuracy = {percent:g}%")
    return percent


def _held_out_predictions(X: CSR, y: Floats, options: TrainOptions, n_folds: int) -> Floats:
    is_classifier, n_folds = options.svm_type in CLASSIFIERS, min(n_folds, len(y))
    order = np.random.RandomState(_SEED).permutation(len(y))
    if is_classifier:  # dealt class by class, each fold gets its share of each
        order = order[np.argsort(y[order], kind="stable")]
    # Only a classifier's predictions depend on its probabilities.
    options = dataclasses.replace(options, probability=options.probability and is_classifier)
    predictions = np.empty(len(y))
    for fold in range(n_folds):
        test = order[fold::n_folds]
        train = np.delete(np.arange(len(y)), test)
        model = fit(X[train], y[train], options)
        if isinstance(model, SVDD):
            predictions[test] = model.predict(X[test])
        else:
            table = Predictor(model, with_probabilities=options.probability).predict(X[test])
            predictions[test] = table[:, 0]
    return predictions


def fit(X: CSR, y: Floats, options: TrainOptions) -> LibsvmModel | SVDD:
    """Fit once, and print the summary."""
    is_classifier = options.svm_type in CLASSIFIERS
    if is_classifier and (y == y[0]).all():
        return _one_label_model(int(y[0]), options)
    features: Any = X
    if options.kernel_type == "precomputed":
        # The chosen columns, sparse and then dense, and the solver's cache of them.
        require_memory(28 * len(y) ** 2, "The precomputed kernel", "Train on fewer rows.")
        features = kernel_values(X, X[:, :1].toarray()[:, 0].astype(np.intp))
    estimator = _estimator(y, options).fit(features, y.astype(np.int64) if is_classifier else y)
    labels = _libsvm_order(y) if is_classifier else None
    if not options.quiet:
        say(summarise(options.svm_type, estimator, features, y, labels))
    if options.svm_type == "svdd" and options.kernel_type != "rbf":
        return estimator  # type: ignore[no-any-return]

    model = as_libsvm_model(estimator)
    if options.kernel_type == "precomputed":
        model = dataclasses.replace(model, vectors=X[estimator.support_][:, :1])
    if labels is not None:
        return model.reordered(labels)
    if options.probability:
        return dataclasses.replace(
            model, probability_parameters=_probability_parameters(model, X, y, options)
        )
    return model


def _estimator(y: Floats, options: TrainOptions) -> Any:
    names = *options.own, *KERNEL_TYPES[options.kernel_type], "tol", "shrinking", "cache_size"
    parameters = {name: getattr(options, name) for name in names}
    if options.svm_type in CLASSIFIERS:
        parameters |= {"probability": options.probability, "random_state": _SEED}
    if options.svm_type == "nu_svc":  # a fold may allow less than the whole set, which was checked
        parameters["nu"] = min(options.nu, largest_nu(y))
    if options.svm_type == "c_svc":
        parameters["class_weight"] = {k: w for k, w in options.weights.items() if k in y}
    return _ESTIMATORS[options.svm_type](
        kernel=estimator_kernel(options.kernel_type),
        verbose=shows_progress(quiet=options.quiet),
        **parameters,
    )


def _libsvm_order(y: Floats) -> NDArray[np.int64]:
    """List the labels as they first appear, except that of the two labels ±1, +1 is first."""
    labels = y[np.sort(np.unique(y, return_index=True)[1])].astype(np.int64)
    return labels[::-1] if labels.tolist() == [-1, 1] else labels


def _one_label_model(label: int, options: TrainOptions) -> LibsvmModel:
    """Return the model without vectors that libsvm writes, which always predicts `label`."""
    say("WARNING: training data in only one class.\nTotal nSV = 0", quiet=options.quiet)
    return LibsvmModel(
        options.svm_type,
        options.kernel_type,
        {name: getattr(options, name) for name in KERNEL_TYPES[options.kernel_type]},
        coefficients=np.empty((0, 0)),
        vectors=sparse.csr_array((0, 1)),
        rho=np.empty(0),
        labels=np.array([label]),
        counts=np.array([0]),
        probability_parameters=dict.fromkeys(
            ["probA", "probB"] if options.probability else [], np.empty(0)
        ),
    )


def _probability_parameters(
    model: LibsvmModel, X: CSR, y: Floats, options: TrainOptions
) -> dict[str, Floats]:
    """Return what ``-b 1`` adds to a regressor or a one-class model."""
    if model.svm_type in REGRESSORS:
        if len(y) < 2:
            raise ValueError("-b 1 needs at least two rows, since it holds some out.")
        silent = dataclasses.replace(options, quiet=True)
        scale = laplace_scale(y - _held_out_predictions(X, y, silent, _LAPLACE_FOLDS))
        say(f"{LAPLACE_MODEL} {scale:g}", quiet=options.quiet)
        return {"probA": np.array([scale])}
    marks = density_marks(Predictor(model).decisions(X))
    if marks is None:
        warn("Too few rows lie on one side of the boundary, so the model has no probabilities.")
        return {}
    return {"prob_density_marks": marks}

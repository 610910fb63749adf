"""The estimators that stand for libsvm's model files.

A file doesn't record the number of features, and lists its classes in the order that breaks tied
votes. These subclasses keep to both until they are fitted again.

Pickles name the classes by this module's path, so it must not move.
"""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.arrays import check_points
from gramian._operators.expansion import Expansion
from gramian._runtime.threads import thread_count
from gramian._state.records import Fields, Record, describe_points
from gramian.io._libsvm.model import (
    CLASSIFIERS,
    LibsvmModel,
    estimator_kernel,
    kernel_of,
    most_voted,
)
from gramian.io._libsvm.text import widened
from gramian.kernels import Kernel
from gramian.kernels._state import describe_kernel
from gramian.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from gramian.svm._classifier import Classifier
from gramian.svm._machine import SupportVectorMachine

_BYTES_PER_VOTE = 32  # a pair's value, and the temporaries that count it


class _FromFile(SupportVectorMachine):
    """A model that takes rows of any width."""

    # What the file says and no attribute does, by its name there. Never empty, until a new fit.
    _libsvm_header: dict[str, list[float]] = {}  # noqa: RUF012 (it is replaced, never changed)
    _libsvm_first_index: int | None = None  # that of column 0 in the file, if it is known

    def _store_support(self, *solution: Any) -> None:
        self.__dict__.pop("_libsvm_header", None)
        self.__dict__.pop("_libsvm_first_index", None)
        super()._store_support(*solution)

    def _check_queries(self, X: Any) -> Any:
        if not self._libsvm_header:
            return super()._check_queries(X)
        self._check_agreement()
        X, width = check_points(X, "X"), self.n_features_in_
        if not isinstance(self._stored.kernel, Kernel):
            if sparse.issparse(X) or X.shape[1] < width:
                raise ValueError(
                    f"With a precomputed kernel, X must be a dense matrix of at least {width} "
                    "columns, one for each training row. After read_libsvm, drop the serial "
                    "numbers with X[:, 1:].toarray()."
                )
            return X
        if X.shape[1] == width:
            return X
        X = sparse.csr_array(X)
        if X.shape[1] < width and _has_column_0(X) and not _has_column_0(self.support_vectors_):
            warnings.warn(
                f"X has values in column 0 and only {X.shape[1]} columns, but the model's indices "
                f"lie between 1 and {width - 1}. If column 0 is feature 1, the predictions are "
                "wrong: read the model with zero_based=False.",
                UserWarning,
                stacklevel=3,
            )
        return widened(X, max(X.shape[1], width))

    def _expansion(self, X: Any = None) -> Expansion:
        sums = super()._expansion()
        if not (self._libsvm_header and isinstance(sums.kernel, Kernel)):
            return sums
        if X is not None and X.shape[1] != self.n_features_in_:
            return Expansion(sums.kernel, widened(sums.centres, X.shape[1]), sums.weights)
        return replace(sums, total=None)


class _ClassifierFromFile(_FromFile, Classifier):
    """A classifier whose ties go as the file's order of classes says."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins the most pairs. Of those that tie, the file's first wins.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, any number of features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if not self._libsvm_header or self.break_ties:
            return super().predict(X)
        X, ranks = self._check_queries(X), np.argsort(self._libsvm_header["label"])
        sign = -1 if len(ranks) == 2 else 1
        winners = self._pairs(X).from_values(
            X,
            lambda values: most_voted(sign * values, ranks)[:, np.newaxis],
            thread_count(self.n_threads),
            width=1,
            work_bytes=_BYTES_PER_VOTE * len(self.intercept_),
        )
        return self.classes_.take(winners[:, 0].astype(np.intp))


class LibsvmSVC(_ClassifierFromFile, SVC):
    """An `SVC` that was read from a ``c_svc`` file."""


class LibsvmNuSVC(_ClassifierFromFile, NuSVC):
    """A `NuSVC` that was read from a ``nu_svc`` file."""


class LibsvmOneClassSVM(_FromFile, OneClassSVM):
    """A `OneClassSVM` that was read from a ``one_class`` file."""


class LibsvmSVR(_FromFile, SVR):
    """An `SVR` that was read from an ``epsilon_svr`` file."""


class LibsvmNuSVR(_FromFile, NuSVR):
    """A `NuSVR` that was read from a ``nu_svr`` file."""


ESTIMATORS: dict[str, Any] = {
    "c_svc": LibsvmSVC,
    "nu_svc": LibsvmNuSVC,
    "one_class": LibsvmOneClassSVM,
    "epsilon_svr": LibsvmSVR,
    "nu_svr": LibsvmNuSVR,
}


def as_estimator(model: LibsvmModel, first_index: int | None) -> Any:
    """Return the fitted estimator for a model of at least two classes."""
    kernel = estimator_kernel(model.kernel_type)
    estimator = ESTIMATORS[model.svm_type](kernel=kernel, **model.parameters)
    if model.svm_type in CLASSIFIERS:
        header = {"label": model.labels}
        model = model.reordered(np.sort(model.labels))
        # scikit-learn makes the second of two classes the positive one.
        sign = -1 if len(model.labels) == 2 else 1
        estimator.probability = bool(model.calibration)
        state = _support(model, sign) | {
            "classes": model.labels,
            "class_weights": np.ones(len(model.labels)),
            "vectors_per_class": model.counts,
            "intercepts": -sign * model.rho,
            "sigmoids": dict(zip(("slopes", "offsets"), model.calibration.values(), strict=False))
            or None,
            "upper_bounds": None,
            "pair_scales": None,
            "margins": np.full(len(model.rho), np.nan),
        }
    else:
        header = {"nr_class": np.array([2]), **model.calibration}
        state = _support(model) | {"intercept": -model.rho[0], "C": 1.0}
    estimator._set_state(Record(state, is_trusted=True))
    estimator._libsvm_header = {name: list(map(float, values)) for name, values in header.items()}
    estimator._libsvm_first_index = first_index
    return estimator


def _support(model: LibsvmModel, sign: int = 1) -> Fields:
    n_rows, width = model.vectors.shape
    kernel, vectors, rows = "precomputed", None, np.arange(n_rows)
    if model.kernel_type == "precomputed":
        n_rows = width = int(model.serials.max(initial=1))
        rows = model.serials - 1
    else:
        kernel = describe_kernel(kernel_of(model.kernel_type, model.parameters))
        vectors = describe_points(model.vectors)
    unknown = np.full(len(model.rho), np.nan)
    return {
        "kernel": kernel,
        "n_features": width,
        "n_training_rows": n_rows,
        "support_rows": rows,
        "support_vectors": vectors,
        "coefficients": sign * model.coefficients,
        "certificate": {
            "converged": True,
            "iterations": np.zeros(len(model.rho), np.int64),
            "kkt_gaps": unknown,
            "dual_objectives": unknown.copy(),
        },
    }


def _has_column_0(X: Any) -> bool:
    return bool(X.data[X.indices == 0].any())

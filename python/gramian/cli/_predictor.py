"""Predictions from a model file, made by the core without scikit-learn."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian.cli._probabilities import class_probabilities, normal_probabilities
from gramian.io._libsvm.model import (
    CLASSIFIERS,
    REGRESSORS,
    LibsvmModel,
    bind_any_width,
    kernel_of,
)
from gramian.io._libsvm.text import CSR

_Floats = NDArray[np.float64]
_BYTES_PER_COUPLING = 40  # an entry of a row's matrix of pairs, and of its temporaries
_BYTES_PER_TALLY = 16


class Predictor:
    """What svm-predict computes from a libsvm model."""

    def __init__(self, model: LibsvmModel, *, with_probabilities: bool = False) -> None:
        self.model, self._with_probabilities = model, with_probabilities
        self._threads = thread_count()
        self._against: Callable[[CSR], _core.Gram] = self._look_up
        if model.kernel_type != "precomputed":
            kernel = kernel_of(model.kernel_type, model.parameters)
            self._against = bind_any_width(kernel, model.vectors, self._threads)

    def predict(self, X: CSR) -> _Floats:
        """Return a column of predictions, followed by those of the probabilities if asked."""
        model, with_probabilities = self.model, self._with_probabilities
        n_classes = len(model.labels)
        if n_classes == 1:
            return np.tile([float(model.labels[0]), 1.0][: 1 + with_probabilities], (X.shape[0], 1))
        if model.svm_type in CLASSIFIERS:
            if with_probabilities:
                return self._by_chunks(X, self._likeliest, _BYTES_PER_COUPLING * n_classes**2)
            return self._by_chunks(X, self._most_voted, _BYTES_PER_TALLY * n_classes)
        values = self.decisions(X)
        if model.svm_type in REGRESSORS:
            return values[:, np.newaxis]
        columns = [np.where(values > 0, 1.0, -1.0)]
        if with_probabilities:
            normal = normal_probabilities(values, model.calibration["prob_density_marks"])
            columns += [normal, 1 - normal]
        return np.column_stack(columns)

    def decisions(self, X: CSR) -> _Floats:
        """Return the decision values of a model that has one function."""
        weights = self.model.coefficients
        sums = self._by_chunks(X, lambda gram: _core.combine(gram, weights, threads=self._threads))
        return np.asarray(sums[:, 0] - self.model.rho[0])

    def _by_chunks(
        self, X: CSR, reduce: Callable[[_core.Gram], _Floats], bytes_per_row: int = 8
    ) -> _Floats:
        if self.model.kernel_type == "precomputed":
            bytes_per_row += 8 * self.model.vectors.shape[0]
        return np.vstack([reduce(self._against(X[rows])) for rows in row_chunks(X, bytes_per_row)])

    def _most_voted(self, gram: _core.Gram) -> _Floats:
        votes, _ = _core.pair_votes(gram, *self._pairs(), threads=self._threads)
        return self.model.labels[votes.argmax(axis=1), np.newaxis].astype(np.float64)

    def _likeliest(self, gram: _core.Gram) -> _Floats:
        model = self.model
        values = _core.pair_decisions(gram, *self._pairs(), threads=self._threads)
        exponents = model.calibration["probA"] * values + model.calibration["probB"]
        probabilities = class_probabilities(exponents, len(model.labels))
        return np.column_stack([model.labels[probabilities.argmax(axis=1)], probabilities])

    def _pairs(self) -> tuple[Any, Any, Any]:
        return self.model.coefficients, self.model.counts, -self.model.rho

    def _look_up(self, X: CSR) -> _core.Gram:
        return _core.stored_gram(kernel_values(X, self.model.serials).T)


def kernel_values(X: CSR, serials: NDArray[np.intp]) -> _Floats:
    """Return the values that rows of a precomputed kernel hold for some serial numbers."""
    if serials.max(initial=0) >= X.shape[1]:
        raise ValueError(
            f"The precomputed kernel has values only up to index {X.shape[1] - 1}, but a training "
            f"row has the serial number {serials.max()}. Give a value for every training row."
        )
    return X[:, serials].toarray()

"""Predictions from a model file, made without scikit-learn."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from gramian._checks.points import Matrix, row_chunks
from gramian._operators.expansion import Expansion
from gramian._operators.one_against_one import PairDecisions, most_voted
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.migrations import migrate
from gramian._state.records import Record
from gramian.cli._probabilities import class_probabilities, normal_probabilities
from gramian.io._archive.container import read_archive
from gramian.io._libsvm.model import CLASSIFIERS, REGRESSORS, LibsvmModel, widened_sums
from gramian.io._libsvm.text import CSR, widened
from gramian.kernels._named import named_kernel
from gramian.kernels._state import restore_kernel

_BYTES_PER_COUPLING = 40  # an entry of a row's matrix of pairs, and of its temporaries


class _AnyWidth:
    """Sums over support vectors, for rows of any width. A feature that one side lacks is 0."""

    def __init__(self, sums: Expansion) -> None:
        self._sums, self._threads = sums, thread_count()

    def _align(self, X: CSR) -> CSR:
        """Widen the narrower side, and return the rows."""
        self._sums = widened_sums(self._sums, X.shape[1])
        return widened(X, self._sums.centres.shape[1])


class Predictor(_AnyWidth):
    """What svm-predict computes from a libsvm model."""

    def __init__(self, model: LibsvmModel, *, with_probabilities: bool = False) -> None:
        self.model, self._with_probabilities = model, with_probabilities
        if model.kernel_type == "precomputed":
            super().__init__(Expansion("precomputed", slice(None), model.coefficients))
        else:
            kernel = named_kernel(model.kernel_type, **model.parameters)
            super().__init__(Expansion(kernel, model.vectors, model.coefficients))

    def predict(self, X: CSR) -> Floats:
        """Return a column of predictions, followed by those of the probabilities if asked."""
        model = self.model
        if model.svm_type in CLASSIFIERS:
            return np.vstack([self._classify(samples) for samples in self._samples(X)])
        values = self.decisions(X)
        if model.svm_type in REGRESSORS:
            return values[:, np.newaxis]
        columns = [np.where(values > 0, 1.0, -1.0)]
        if self._with_probabilities:
            marks = model.probability_parameters["prob_density_marks"]
            normal = normal_probabilities(values, marks)
            columns += [normal, 1 - normal]
        return np.column_stack(columns)

    def decisions(self, X: CSR) -> Floats:
        """Return the decision values of a model that has one function."""
        sums = np.vstack([self._sums(samples, self._threads) for samples in self._samples(X)])
        return np.asarray(sums[:, 0] - self.model.rho[0])

    def predict_with_values(self, X: CSR) -> Floats:
        """Return a column of predictions, followed by one for each decision function."""
        model, labels = self.model, self.model.labels
        if model.svm_type not in CLASSIFIERS:
            values = self.decisions(X)
            is_regressor = model.svm_type in REGRESSORS
            return np.column_stack(
                [values if is_regressor else np.where(values > 0, 1, -1), values]
            )
        if len(labels) == 1:
            return np.tile([labels[0], 1.0], (X.shape[0], 1))
        values = np.vstack([self._pairs().values(each, self._threads) for each in self._samples(X)])
        return np.column_stack([labels[most_voted(values, np.arange(len(labels)))], values])

    def _pairs(self) -> PairDecisions:
        return PairDecisions(self._sums, self.model.counts, -self.model.rho)

    def _samples(self, X: CSR) -> Iterable[Matrix]:
        """Return the rows as the sums take them, in chunks if they must be made dense."""
        if self.model.kernel_type != "precomputed":
            return [self._align(X)]
        serials = self.model.serials
        return (kernel_values(X[rows], serials) for rows in row_chunks(X, 8 * len(serials)))

    def _classify(self, X: Matrix) -> Floats:
        labels, sigmoids = self.model.labels, self.model.probability_parameters
        n_classes = len(labels)
        if n_classes == 1:
            row = [float(labels[0]), 1.0] if self._with_probabilities else [float(labels[0])]
            return np.tile(row, (X.shape[0], 1))

        def winner(votes: Floats, _sums: Floats) -> Floats:
            return labels[votes.argmax(axis=1), np.newaxis].astype(np.float64)

        def likeliest(values: Floats) -> Floats:
            shares = class_probabilities(sigmoids["probA"] * values + sigmoids["probB"], n_classes)
            return np.column_stack([labels[shares.argmax(axis=1)], shares])

        pairs = self._pairs()
        if not self._with_probabilities:
            return pairs.from_votes(X, winner, self._threads, width=1)
        work = _BYTES_PER_COUPLING * n_classes**2
        return pairs.from_values(X, likeliest, self._threads, width=1 + n_classes, work_bytes=work)


class BallPredictor(_AnyWidth):
    """The labels of a saved `SVDD`, which ``-s 5`` writes unless the kernel is RBF."""

    def __init__(self, path: str) -> None:
        with read_archive(path) as (fields, version):
            if (name := Record(fields).text("estimator")) != "SVDD":
                raise ValueError(
                    f"It holds a {name!r}, and this command reads only libsvm models and SVDD. In "
                    "Python, gramian.load(path).predict(X) runs any saved model or pipeline, and "
                    "gramian.io.write_libsvm_model converts an SVM."
                )
            state = Record(migrate(fields, version)).record("state")
            if isinstance(state.take("kernel"), str):
                raise ValueError("A precomputed SVDD needs k(x, x), so it needs gramian.load.")
            self._n_features = width = state.n_features()
            kernel = restore_kernel(state.record("kernel"), width)
            vectors = sparse.csr_array(state.points("support_vectors", None, width))
            weights = state.floats("coefficients", (1, vectors.shape[0]))
            self._squared_norm = state.number("squared_centre_norm")
            self._offset = state.number("offset")
        super().__init__(Expansion(kernel, vectors, weights, total=1))
        # A ball that was saved from Python may have index 1 in column 0.
        self._may_be_shifted = bool((vectors.indices == 0).any())

    def predict(self, X: CSR) -> Floats:
        """Return a column with 1 for the rows in the ball, and -1 for the others."""
        self._check_numbering(X)
        X = self._align(X)
        scores = -self._sums.squared_distances(X, self._squared_norm, self._threads)
        return np.where(scores < self._offset, -1.0, 1.0)[:, np.newaxis]

    def _check_numbering(self, X: CSR) -> None:
        self._may_be_shifted &= bool(X.indices.all())
        if self._may_be_shifted and X.shape[1] == (width := self._n_features) + 1:
            raise ValueError(
                f"The model's features are 0 to {width - 1}, but the test file counts from 1 to "
                f"{width}. Train the model with gramian train, or on rows from "
                "gramian.io.read_libsvm. If the indices do agree, add 0:0 to the first test row."
            )


def kernel_values(X: CSR, serials: Indices) -> Floats:
    """Return the values that rows of a precomputed kernel hold for some serial numbers."""
    if serials.max(initial=0) >= X.shape[1]:
        raise ValueError(
            f"The precomputed kernel has values only up to index {X.shape[1] - 1}, but a training "
            f"row has the serial number {serials.max()}. Give a value for every training row."
        )
    return X[:, serials].toarray()

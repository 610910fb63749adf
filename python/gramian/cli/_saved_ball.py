"""Predictions from an SVDD in our own format, which ``-s 5`` writes unless the kernel is RBF."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian.io._libsvm.model import bind_any_width
from gramian.io._libsvm.text import CSR, widened
from gramian.io._saved.archive import read_archive
from gramian.io._saved.support import restore_support


class BallPredictor:
    """The labels of `SVDD.predict`, without scikit-learn."""

    def __init__(self, path: str) -> None:
        with read_archive(path) as record:
            if (name := record.text("estimator")) != "SVDD":
                raise ValueError(
                    f"It holds a {name!r}, and this command reads only libsvm models and SVDD. Use "
                    "gramian.load, and convert an SVM with gramian.io.write_libsvm_model."
                )
            state = record.record("state")
            self._support = support = restore_support(state)
            self._level = state.number("squared_centre_norm") + state.number("offset")
            if isinstance(support.kernel, str) or support.vectors is None:
                raise ValueError("A precomputed SVDD needs k(x, x), so it needs gramian.load.")
        self._kernel, self._threads = support.kernel, thread_count()
        vectors = sparse.csr_array(support.vectors)
        self._against = bind_any_width(self._kernel, vectors, self._threads)
        # A ball that was saved from Python may have index 1 in column 0.
        self._may_be_shifted = bool((vectors.indices == 0).any())

    def predict(self, X: CSR) -> NDArray[np.float64]:
        """Return a column with 1 for the rows in the ball, and -1 for the others."""
        self._check_numbering(X)
        X = widened(X, max(X.shape[1], self._support.n_features))
        sums = _core.combine(self._against(X), self._support.coefficients, threads=self._threads)
        is_outside = 2 * sums - self._kernel.diag(X)[:, np.newaxis] < self._level
        return np.where(is_outside, -1.0, 1.0)

    def _check_numbering(self, X: CSR) -> None:
        self._may_be_shifted &= bool(X.indices.all())
        if self._may_be_shifted and X.shape[1] == (width := self._support.n_features) + 1:
            raise ValueError(
                f"The model's features are 0 to {width - 1}, but the test file counts from 1 to "
                f"{width}. Train the model with gramian train, or on rows from "
                "gramian.io.read_libsvm. If the indices do agree, add 0:0 to the first test row."
            )

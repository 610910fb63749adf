"""Upstream libsvm's own Python binding, which uses OpenMP, behind fit and predict."""

from __future__ import annotations

from typing import Any

import numpy as np
from libsvm import svmutil
from scipy import sparse


class SVC:
    """C-SVC with the RBF kernel."""

    def __init__(self, C: float, gamma: float, cache_size: float) -> None:
        self.options = f"-q -c {C} -g {gamma} -m {cache_size}"

    def fit(self, X: Any, y: Any) -> SVC:
        """Train, in the sparse format that libsvm works in."""
        self.model_ = svmutil.svm_train(y, sparse.csr_matrix(X), self.options)
        self.support_ = np.array(self.model_.get_sv_indices()) - 1
        return self

    def predict(self, X: Any) -> Any:
        """Return a label for each row."""
        return np.array(svmutil.svm_predict([], sparse.csr_matrix(X), self.model_, "-q")[0])

"""What KernelRidge and KernelPCA share: scikit-learn's way to state a kernel, and ``X_fit_``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gramian._checks import rules
from gramian._checks.features import check_features
from gramian._checks.points import check_compressed
from gramian._checks.rules import Rule, check_parameters
from gramian._estimator.undeclared import KernelEstimator
from gramian._operators.kernel_matrix import AnyKernel, KernelMatrix
from gramian._runtime.threads import thread_count
from gramian.kernels import Kernel
from gramian.rkhs._pairwise import PAIRWISE_NAMES, matrix_function, pairwise_kernel


class PairwiseEstimator(KernelEstimator):
    """An estimator that keeps its training rows, and predicts from its kernel's values on them."""

    gamma: float | None
    degree: float
    coef0: float
    kernel_params: Mapping[str, Any] | None
    n_threads: int | None
    verbose: bool | int

    X_fit_: Any
    # The parameters of the kernel, as they were when it was fitted.
    _kernel_settings: dict[str, Any]

    _rules: ClassVar[dict[str, Rule]] = {
        "kernel": rules.one_of(*PAIRWISE_NAMES, "precomputed")
        | Rule(
            "a kernel such as RBF(1.0), or a function",
            lambda value: callable(value) and not isinstance(value, type),
        ),
        "gamma": rules.NONE | rules.NON_NEGATIVE,
        "degree": rules.NON_NEGATIVE,
        "coef0": rules.FINITE,
        "kernel_params": rules.NONE | Rule("a dict", lambda value: isinstance(value, Mapping)),
        "max_iter": rules.NONE | rules.integer(1),
        "verbose": rules.BOOLEAN | rules.integer(0),
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = _is_precomputed(self.kernel)
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _store_training(self, X: Any, *, copy: bool) -> None:
        """Check the parameters and the rows, and settle the kernel."""
        check_parameters(self, self._rules)
        is_precomputed = _is_precomputed(self.kernel)
        X = check_features(self, X, reset=True, accept_sparse=not is_precomputed)
        if is_precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(
                "With kernel='precomputed', X must be the square matrix of kernel values between "
                f"the training samples; got shape {X.shape}."
            )
        if X.dtype.kind != "f":
            X = X.astype(np.float64)
        elif copy and not is_precomputed:  # whose entries are not read again after the fit
            X = X.copy()
        self.X_fit_ = X
        default_gamma = 1.0 if self.kernel == "chi2" else 1 / X.shape[1]
        self._kernel_settings = {
            "kernel": self.kernel,
            "gamma": default_gamma if self.gamma is None else float(self.gamma),
            "degree": float(self.degree),
            "coef0": float(self.coef0),
            "params": dict(self.kernel_params or {}) if callable(self.kernel) else {},
        }

    def _kernel_on(self, X: Any) -> AnyKernel:
        """Return the fitted kernel, for use on points like `X`."""
        settings = self._kernel_settings
        kernel = settings["kernel"]
        if _is_precomputed(kernel):
            return "precomputed"
        if isinstance(kernel, str):
            gamma, degree, coef0 = settings["gamma"], settings["degree"], settings["coef0"]
            return pairwise_kernel(kernel, gamma, degree, coef0, thread_count(self.n_threads))
        if isinstance(kernel, Kernel):
            return kernel
        return matrix_function(kernel, X, settings["params"])

    def _matrix_on(self, X: Any) -> KernelMatrix:
        return KernelMatrix(self._kernel_on(X), X, thread_count(self.n_threads))

    def _expected_shapes(self, n_rows: int) -> dict[str, tuple[int, ...]]:
        return {"X_fit_": (n_rows, self.n_features_in_)}

    def _check_agreement(self) -> None:
        """Refuse a model that is not fitted, or whose attributes were altered and disagree."""
        check_is_fitted(self, "_kernel_settings")
        check_compressed(self.X_fit_)
        for name, shape in self._expected_shapes(self.X_fit_.shape[0]).items():
            if np.shape(getattr(self, name)) != shape:
                raise ValueError(
                    f"The fitted attributes of this {type(self).__name__} were altered: {name} has "
                    f"shape {np.shape(getattr(self, name))}, not {shape}. Fit it again."
                )

    def _check_queries(self, X: Any) -> Any:
        self._check_agreement()
        is_precomputed = _is_precomputed(self._kernel_settings["kernel"])
        return check_features(self, X, reset=False, accept_sparse=not is_precomputed)


def _is_precomputed(kernel: object) -> bool:
    return isinstance(kernel, str) and kernel == "precomputed"

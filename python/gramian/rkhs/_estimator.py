"""What KernelRidge and KernelPCA share: scikit-learn's way to state a kernel, and ``X_fit_``."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import Tags

from gramian._checks import rules
from gramian._checks.features import check_features
from gramian._checks.points import check_compressed
from gramian._checks.rules import Rule
from gramian._estimator import Estimator, parameter
from gramian._operators.callables import KERNEL_OR_FUNCTION
from gramian._operators.expansion import AnyKernel, Expansion
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record, describe_points
from gramian.kernels import Kernel
from gramian.kernels._base import check_column_order
from gramian.kernels._state import describe_kernel, restore_kernel
from gramian.rkhs._pairwise_kernels import PAIRWISE_NAMES, matrix_function, pairwise_kernel

_NAMES = (*PAIRWISE_NAMES, "precomputed")
_KERNEL = rules.one_of(*_NAMES) | KERNEL_OR_FUNCTION
_DICT = Rule("a dict", lambda value: isinstance(value, Mapping))


@dataclass(kw_only=True, eq=False, repr=False)
class PairwiseEstimator(Estimator):
    """An estimator that keeps its training rows, and predicts from its kernel's values on them."""

    kernel: str | Kernel | Callable[..., Any] = parameter("linear", _KERNEL)
    gamma: float | None = parameter(None, rules.NONE | rules.NON_NEGATIVE)
    degree: float = parameter(3, rules.NON_NEGATIVE)
    coef0: float = parameter(1, rules.FINITE)
    kernel_params: Mapping[str, Any] | None = parameter(None, rules.NONE | _DICT)
    max_iter: int | None = parameter(None, rules.NONE | rules.integer(1))
    n_threads: int | None = parameter(None, rules.THREADS)
    verbose: bool | int = parameter(False, rules.VERBOSE)

    X_fit_: Any = field(init=False)
    n_iter_: int = field(init=False)
    # As they were fitted: the kernel, the numbers for a name, and the arguments for a function.
    _kernel: str | Kernel | Callable[..., Any] = field(init=False)
    _kernel_numbers: dict[str, float] = field(init=False)
    _kernel_params: dict[str, Any] = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_kernel")

    def _store_training(self, X: Any, *, copy: bool) -> None:
        """Check the parameters and the rows, and settle the kernel."""
        self._check_parameters()
        is_precomputed = self.kernel == "precomputed"
        check_column_order(self.kernel, X)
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
        self.X_fit_, self._kernel = X, self.kernel
        default_gamma = 1.0 if self.kernel == "chi2" else 1 / X.shape[1]
        self._kernel_numbers = {
            "gamma": default_gamma if self.gamma is None else float(self.gamma),
            "degree": float(self.degree),
            "coef0": float(self.coef0),
        }
        self._kernel_params = dict(self.kernel_params or {}) if _is_function(self.kernel) else {}

    def _kernel_on(self, X: Any) -> AnyKernel:
        """Return the fitted kernel, for use on points like `X`."""
        kernel = self._kernel
        if isinstance(kernel, Kernel):
            return kernel
        if callable(kernel):
            return matrix_function(kernel, X, self._kernel_params)
        if kernel == "precomputed":
            return "precomputed"
        return pairwise_kernel(kernel, self.n_threads, **self._kernel_numbers)

    def _matrix_on(self, X: Any) -> KernelMatrix:
        return KernelMatrix(self._kernel_on(X), X, thread_count(self.n_threads))

    def _expansion(self, centres: Any, weights: Floats) -> Expansion:
        kernel = self._kernel_on(centres)
        return Expansion(kernel, slice(None) if isinstance(kernel, str) else centres, weights)

    def _evaluate(self, expansion: Expansion, X: Any) -> Floats:
        bar = "Evaluation" if self.verbose else None
        return expansion(X, thread_count(self.n_threads), bar=bar)

    def _expected_shapes(self, n_rows: int) -> dict[str, tuple[int, ...]]:
        return {"X_fit_": (n_rows, self.n_features_in_)}

    def _check_agreement(self) -> None:
        """Refuse a model that is not fitted, or whose attributes were altered and disagree."""
        self._check_fitted()
        check_compressed(self.X_fit_)
        for name, shape in self._expected_shapes(self.X_fit_.shape[0]).items():
            if np.shape(getattr(self, name)) != shape:
                raise ValueError(
                    f"The fitted attributes of this {type(self).__name__} were altered: {name} has "
                    f"shape {np.shape(getattr(self, name))}, not {shape}. Fit it again."
                )

    def _check_queries(self, X: Any) -> Any:
        self._check_agreement()
        return check_features(self, X, reset=False, accept_sparse=self._kernel != "precomputed")

    def _get_state(self) -> Fields:
        kernel = self._kernel
        return {
            "n_features": int(self.n_features_in_),
            "kernel": str(kernel) if isinstance(kernel, str) else describe_kernel(kernel),
            **self._kernel_numbers,
            **({"kernel_params": self._kernel_params} if _is_function(kernel) else {}),
            "points": describe_points(self.X_fit_),
            "iterations": int(self.n_iter_),
        }

    def _set_state(self, state: Record) -> None:
        self.n_features_in_ = n_features = state.n_features()
        self._kernel, self._kernel_params = state.take("kernel"), {}
        if isinstance(self._kernel, str):
            state.text("kernel", _NAMES)
        elif callable(self._kernel):
            self._kernel_params = state.take("kernel_params")
        else:
            self._kernel = restore_kernel(state.record("kernel"), n_features)
        self._kernel_numbers = {
            "gamma": state.number("gamma", low=0),
            "degree": state.number("degree", low=0),
            "coef0": state.number("coef0"),
        }
        self.X_fit_ = X = state.points("points", None, n_features)
        state.require(X.shape[0], "points", "not empty")
        if self._kernel == "precomputed":
            is_square = isinstance(X, np.ndarray) and len(X) == n_features
            state.require(is_square, "points", "dense and square with a precomputed kernel")
        self.n_iter_ = state.integer("iterations")


def _is_function(kernel: object) -> bool:
    return callable(kernel) and not isinstance(kernel, Kernel)

"""The rows of a fit, and the matrix of the kernel on them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gramian._checks.errors import InputTypeError
from gramian._checks.features import check_features
from gramian._checks.points import count_samples, is_sparse
from gramian._operators.callables import check_samples, take
from gramian._operators.expansion import AnyKernel, Expansion, bind
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats, Indices
from gramian.kernels import Kernel
from gramian.kernels._base import Centring, check_column_order
from gramian.kernels._centred import tilts

_WORK_BYTES_PER_ENTRY = 20  # packed copies of X in float32 and float64, and their active part
_WORK_BYTES_PER_ROW = 600  # for the two variables of a regression


@dataclass(frozen=True)
class TrainingSet:
    """Checked samples, and the Gram matrix of the kernel as its `centring` has it."""

    X: Any
    kernel: AnyKernel
    gram: _core.Gram
    centring: Centring

    @classmethod
    def pack(cls, X: Any, kernel: AnyKernel, weights: Floats, threads: int) -> Self:
        """Pack the samples, if there is memory for a fit on them."""
        n_rows, is_object = count_samples(X), isinstance(kernel, Kernel)
        is_copied = isinstance(kernel, str) and not (
            X.dtype in (np.float32, np.float64) and X.flags.aligned
        )
        require_memory(
            working_bytes(n_rows, X.size if is_object else 0) + (8 * X.size if is_copied else 0),
            f"A fit on {n_rows:,} rows",
            "Fit on fewer rows or features, or pass a sparse matrix if X is mostly zeros.",
        )
        given: Any = kernel
        centring = given._centre(X, weights) if is_object else Centring(given)
        gram = bind(centring.kernel, X.astype(np.float64) if is_copied else X, threads)(None)
        return cls(X, kernel, gram, centring)

    @property
    def tilts(self) -> Floats:
        """Of each sample."""
        return tilts(self.centring, self.gram.shape[0])

    def intercept_shift(
        self, model: Expansion, evaluate: Callable[[Expansion, Any], Floats]
    ) -> Floats | float:
        """Return what a `model`'s intercepts need beyond the solver's, which go with the Gram.

        Either may be centred. Their weights sum to 0, so they differ by a constant, which
        ``evaluate(expansion, points)`` shows at any one point.
        """
        if not (model.weights.size and (self.centring.height or model.centring.height)):
            return 0.0
        solved, point = (
            Expansion(self.centring.kernel, model.centres, model.weights),
            model.centres[:1],
        )
        return np.ravel(evaluate(solved, point) - evaluate(model, point))

    def centres(self, rows: Indices) -> Any:
        """Return these samples as the centres of an `Expansion`."""
        return rows if isinstance(self.kernel, str) else take(self.X, rows)


def working_bytes(n_rows: int, packed_entries: int) -> int:
    """Return the memory that a fit takes beside its cache."""
    return _WORK_BYTES_PER_ROW * n_rows + _WORK_BYTES_PER_ENTRY * packed_entries


def check_input(estimator: object, kernel: object, X: Any, *, reset: bool) -> Any:
    """Check `X` as this kind of kernel reads it: features, kernel values or arbitrary samples."""
    if callable(kernel) and not isinstance(kernel, Kernel):
        return check_samples(X)
    if kernel == "precomputed" and is_sparse(X):
        raise InputTypeError("Sparse precomputed kernels are not supported. Pass X.toarray().")
    if reset:
        check_column_order(kernel, X)
    return check_features(estimator, X, reset=reset, accept_sparse=kernel != "precomputed")

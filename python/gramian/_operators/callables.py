"""Kernels written in Python, whose samples may be anything: rows, strings, graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gramian._checks.frames import as_frame, as_tabular, column_names
from gramian._checks.points import as_dense, check_compressed, count_samples, is_sparse
from gramian._checks.rules import Rule
from gramian._runtime import _core

KernelFunction: TypeAlias = Callable[[Any, Any], Any]

KERNEL_OR_FUNCTION = Rule(
    "a kernel such as RBF(1.0), or a function k(A, B)",
    lambda value: callable(value) and not isinstance(value, type),
)


def check_samples(X: Any) -> Any:
    """Return `X` in a form that `take` can index. What a sample holds is the kernel's concern."""
    is_list = isinstance(X, Sequence) and not isinstance(X, str | bytes)
    if not is_list and as_tabular(X) is None and len(getattr(X, "shape", ())) == 0:
        raise ValueError(
            f"X must be an array, a data frame or a list of samples; got {type(X).__name__}."
        )
    if count_samples(X) == 0:
        raise ValueError("X has no samples. Pass at least one.")
    check_compressed(X)
    return X.tocsr() if is_sparse(X) else X


def take(X: Any, rows: NDArray[np.integer] | slice) -> Any:
    """Return the samples at these positions, in the kind of container that the user passed."""
    if (tabular := as_tabular(X)) is not None:
        positions = np.arange(*rows.indices(len(tabular))) if isinstance(rows, slice) else rows
        return tabular[positions].to_native()
    if isinstance(X, Sequence) and not isinstance(rows, slice):
        return [X[row] for row in rows.tolist()]
    return X[rows]


def callable_gram(function: KernelFunction, training: Any, queries: Any) -> _core.Gram:
    """Return the Gram matrix with a row for each training sample and a column for each query."""
    queries = _in_order_of(training, queries)

    def block(rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float64]:
        # scikit-learn passes the queries first, and functions written for it may rely on that.
        result = function(take(queries, columns), take(training, rows))
        values = as_dense(result)
        if values.shape != (len(columns), len(rows)):
            raise ValueError(
                f"kernel(A, B) must return shape (len(A), len(B)), here {len(columns), len(rows)}; "
                f"got {values.shape}. It is called on subsets of the samples, not on two points. "
                "For a matrix that you already have, use kernel='precomputed'."
            )
        if not np.isfinite(values).all():
            raise ValueError(
                "kernel(A, B) returned NaN or infinity. Look for missing values in X, and for "
                "overflow or division by zero in the function."
            )
        return np.ascontiguousarray(values.T)  # so that the core need not convert it

    return _core.callback_gram(block, count_samples(training), count_samples(queries))


def _in_order_of(training: Any, queries: Any) -> Any:
    """Undo a shuffle of a data frame's named columns, which the function may read by position."""
    frame = as_frame(queries)
    if frame is None:
        return queries
    names, given = column_names(training), frame.columns
    is_shuffled = given != names and set(given) == set(names)
    are_names = all(isinstance(name, str) for name in names)
    return frame.select(names).to_native() if is_shuffled and are_names else queries

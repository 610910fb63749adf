"""The fields that all support vector machines share. Free of scikit-learn."""

from __future__ import annotations

from gramian._state.records import INT32_MAX, Fields, Record, describe_points, floats, integers
from gramian.io._support import Support
from gramian.kernels._state import describe_kernel, restore_kernel


def describe_support(support: Support) -> Fields:
    """Return the fields of the sums."""
    kernel = support.kernel
    return {
        "kernel": kernel if isinstance(kernel, str) else describe_kernel(kernel),
        "n_features": int(support.n_features),
        "n_training_rows": int(support.n_training_rows),
        "support_rows": integers(support.rows),
        "support_vectors": None if support.vectors is None else describe_points(support.vectors),
        "coefficients": floats(support.coefficients),
    }


def restore_support(state: Record, n_sums: int = 1) -> Support:
    """Read the fields of `describe_support`, with `n_sums` rows of coefficients."""
    n_features = state.n_features()
    n_rows = state.integer("n_training_rows", high=INT32_MAX)
    rows = state.positions("support_rows", None, among=n_rows)
    coefficients = state.floats("coefficients", (n_sums, len(rows)))
    if isinstance(state.take("kernel"), str):
        state.text("kernel", ["precomputed"])
        state.require(n_features == n_rows, "n_features", "n_training_rows, when precomputed")
        state.require(not state.has("support_vectors"), "support_vectors", "null when precomputed")
        return Support("precomputed", None, coefficients, rows, n_rows, n_features)
    kernel = restore_kernel(state.record("kernel"), n_features)
    vectors = state.points("support_vectors", len(rows), n_features)
    return Support(kernel, vectors, coefficients, rows, n_rows, n_features)

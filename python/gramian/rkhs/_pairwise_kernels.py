"""The kernels of scikit-learn's ``pairwise_kernels``: its names, and its functions of two rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from gramian._checks.arrays import check_pair
from gramian._checks.frames import as_tabular
from gramian._checks.points import as_dense, count_samples, is_sparse
from gramian._operators.callables import KernelFunction, take
from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.kernels import Kernel, Linear
from gramian.kernels._named import named_kernel

PAIRWISE_NAMES = (
    "linear",
    "poly",
    "polynomial",
    "rbf",
    "laplacian",
    "sigmoid",
    "cosine",
    "chi2",
    "additive_chi2",
)


@dataclass(frozen=True)
class PairwiseFunction:
    """A user's function, or the name of a formula that the core lacks, with keyword arguments.

    It is called on two sets of samples, even if the formula `takes_rows` one pair at a time.
    """

    formula: str | Callable[..., Any]
    params: Mapping[str, Any]
    takes_rows: bool = False
    n_threads: int | None = field(default=None, compare=False, repr=False)

    def __call__(self, A: Any, B: Any) -> Any:
        if isinstance(self.formula, str):
            return _FORMULAS[self.formula](A, B, thread_count(self.n_threads), **self.params)
        if not self.takes_rows:
            return self.formula(A, B, **self.params)
        others = _samples(B)
        values = np.array(
            [[self.formula(a, b, **self.params) for b in others] for a in _samples(A)]
        )
        if values.size != count_samples(A) * len(others):
            raise ValueError(
                "A kernel function must return a number for two samples, or a matrix of shape "
                f"(len(A), len(B)) for two sets; for two samples it gave shape {values.shape[2:]}."
            )
        return values.reshape(-1, len(others))


def pairwise_kernel(
    name: str, n_threads: int | None, *, gamma: float, degree: float, coef0: float
) -> Kernel | KernelFunction:
    """Return the kernel of this name: an object if the core has it, and otherwise a function."""
    match name:
        case "cosine":
            return PairwiseFunction("cosine", {}, n_threads=n_threads)
        case "chi2" | "additive_chi2":
            return PairwiseFunction("chi2", {"gamma": gamma if name == "chi2" else None})
        case "poly" | "polynomial" if not degree.is_integer():
            base = named_kernel(name, gamma=gamma, degree=1, coef0=coef0)
            return PairwiseFunction("power", {"base": base, "degree": degree}, n_threads=n_threads)
    return named_kernel(name, gamma=gamma, degree=int(degree), coef0=coef0)


def matrix_function(
    function: Callable[..., Any], X: Any, params: Mapping[str, Any] | None = None
) -> KernelFunction:
    """Return a function of two sets of samples, whether `function` takes sets or single samples.

    scikit-learn has both conventions, so each is tried on a few samples of `X`. Sets are far
    quicker, and are used unless that fails or changes what single samples give.
    """
    on_sets, on_rows = (PairwiseFunction(function, params or {}, rows) for rows in (False, True))
    positions = np.arange(5) % count_samples(X)
    A, B = take(X, positions[:2]), take(X, positions[2:])
    from_sets, from_rows = _trial(on_sets, A, B), _trial(on_rows, A, B)
    if from_sets is None or not (from_rows is None or np.allclose(from_sets, from_rows, atol=0)):
        return on_rows
    return on_sets if params else function


def _trial(kernel: PairwiseFunction, A: Any, B: Any) -> Floats | None:
    try:
        values = as_dense(kernel(A, B))
    except Exception:  # noqa: BLE001 (a fault that is not the convention's is raised on first use)
        return None
    return values if values.shape == (2, 3) else None


def _samples(X: Any) -> list[Any]:
    if is_sparse(X):
        return [X[[row]] for row in range(X.shape[0])]
    tabular = as_tabular(X)
    return list(X if tabular is None else tabular.to_numpy())


def _values(kernel: Kernel, A: Any, B: Any, threads: int) -> Floats:
    rows, columns = check_pair(A, B)
    return _core.matrix(kernel._bind(rows, threads)(columns), threads=threads)


def _cosine(A: Any, B: Any, threads: int) -> Floats:
    """Return x·y / ‖x‖‖y‖, and 0 for a row of zeros."""
    A, B = normalize(A.astype(np.float64)), normalize(B.astype(np.float64))
    return _values(Linear(), A, B, threads)


def _power(A: Any, B: Any, threads: int, base: Kernel, degree: float) -> Floats:
    values = _values(base, A, B, threads)
    if values.min() < 0:
        raise ValueError(
            f"degree={degree} is not whole, and gamma x·y + coef0 is negative for some rows. "
            "Use a whole degree, or raise coef0."
        )
    return values**degree


def _chi_squared(A: Any, B: Any, _threads: int, gamma: float | None) -> Floats:
    """With χ² = Σ (xᵢ − yᵢ)² / (xᵢ + yᵢ), return exp(−gamma χ²), or −χ² without a gamma."""
    if is_sparse(A) or is_sparse(B) or min(A.min(), B.min()) < 0:
        raise ValueError("The chi2 kernels need a dense X with no negative entry.")
    total = np.zeros((len(A), len(B)))
    for a, b in zip(A.T.astype(np.float64), B.T.astype(np.float64), strict=True):
        sums = np.add.outer(a, b)
        total -= np.subtract.outer(a, b) ** 2 / np.where(sums > 0, sums, 1.0)
    return total if gamma is None else np.exp(gamma * total)


# Pickles hold these names.
_FORMULAS: dict[str, Callable[..., Floats]] = {
    "cosine": _cosine,
    "power": _power,
    "chi2": _chi_squared,
}

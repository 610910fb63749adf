"""The kernels of scikit-learn's ``pairwise_kernels``: its names, and its functions of two rows."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from gramian._checks.arrays import check_pair
from gramian._checks.frames import as_tabular
from gramian._checks.points import count_samples, is_sparse
from gramian._operators.callables import KernelFunction, take
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels import RBF, Constant, Kernel, Laplacian, Linear, Polynomial, Sigmoid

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


def pairwise_kernel(
    name: str, gamma: float, degree: float, coef0: float, threads: int
) -> Kernel | KernelFunction:
    """Return the kernel of this name: an object if the core has it, and otherwise a function."""
    match name:
        case "linear":
            return Linear()
        case "rbf" | "laplacian" if gamma == 0:
            return Constant(1.0)
        case "rbf" | "laplacian":
            return RBF(1 / math.sqrt(2 * gamma)) if name == "rbf" else Laplacian(1 / gamma)
        case "sigmoid":
            return Sigmoid(gamma, coef0)
        case "poly" | "polynomial":
            is_whole = degree == int(degree)
            base = Polynomial(int(degree) if is_whole else 1, gamma, coef0)
            return base if is_whole else _Power(base, degree, threads)
    return _Cosine(threads) if name == "cosine" else _ChiSquared(gamma if name == "chi2" else None)


def _values(kernel: Kernel, A: Any, B: Any, threads: int) -> Floats:
    rows, columns = check_pair(A, B)
    return _core.matrix(kernel._bind(rows, threads)(columns), threads=threads)


@dataclasses.dataclass(frozen=True)
class _Cosine:
    """x·y / ‖x‖‖y‖, and 0 for a row of zeros."""

    threads: int = dataclasses.field(compare=False)

    def __call__(self, A: Any, B: Any) -> Floats:
        A, B = normalize(A.astype(np.float64)), normalize(B.astype(np.float64))
        return _values(Linear(), A, B, self.threads)


@dataclasses.dataclass(frozen=True)
class _Power:
    base: Kernel
    degree: float
    threads: int = dataclasses.field(compare=False)

    def __call__(self, A: Any, B: Any) -> Floats:
        values = _values(self.base, A, B, self.threads)
        if values.min() < 0:
            raise ValueError(
                f"degree={self.degree} is not whole, and gamma x·y + coef0 is negative for some "
                "rows. Use a whole degree, or raise coef0."
            )
        return values**self.degree


@dataclasses.dataclass(frozen=True)
class _ChiSquared:
    """With χ² = Σ (xᵢ − yᵢ)² / (xᵢ + yᵢ), it is exp(−gamma χ²), or −χ² without a gamma."""

    gamma: float | None

    def __call__(self, A: Any, B: Any) -> Floats:
        if is_sparse(A) or is_sparse(B) or min(A.min(), B.min()) < 0:
            raise ValueError("The chi2 kernels need a dense X with no negative entry.")
        total = np.zeros((len(A), len(B)))
        for a, b in zip(A.T.astype(np.float64), B.T.astype(np.float64), strict=True):
            sums = np.add.outer(a, b)
            total -= np.subtract.outer(a, b) ** 2 / np.where(sums > 0, sums, 1.0)
        return total if self.gamma is None else np.exp(self.gamma * total)


@dataclasses.dataclass(frozen=True)
class _UserKernel:
    """A user's function, with its keyword arguments, as a function of two sets of samples."""

    function: Callable[..., Any]
    params: Mapping[str, Any]
    takes_rows: bool

    def __call__(self, A: Any, B: Any) -> Any:
        if not self.takes_rows:
            return self.function(A, B, **self.params)
        others = _samples(B)
        values = np.array(
            [[self.function(a, b, **self.params) for b in others] for a in _samples(A)]
        )
        if values.size != count_samples(A) * len(others):
            raise ValueError(
                "A kernel function must return a number for two samples, or a matrix of shape "
                f"(len(A), len(B)) for two sets; for two samples it gave shape {values.shape[2:]}."
            )
        return values.reshape(-1, len(others))


def matrix_function(
    function: Callable[..., Any], X: Any, params: Mapping[str, Any] | None = None
) -> KernelFunction:
    """Return a function of two sets of samples, whether `function` takes sets or single samples.

    scikit-learn has both conventions, so each is tried on a few samples of `X`. Sets are far
    quicker, and are used unless that fails or changes what single samples give.
    """
    on_sets, on_rows = (_UserKernel(function, params or {}, rows) for rows in (False, True))
    positions = np.arange(5) % count_samples(X)
    A, B = take(X, positions[:2]), take(X, positions[2:])
    from_sets, from_rows = _trial(on_sets, A, B), _trial(on_rows, A, B)
    if from_sets is None or not (from_rows is None or np.allclose(from_sets, from_rows, atol=0)):
        return on_rows
    return on_sets if params else function


def _trial(kernel: _UserKernel, A: Any, B: Any) -> Floats | None:
    try:
        result = kernel(A, B)
        values = np.asarray(result.toarray() if is_sparse(result) else result, np.float64)
    except Exception:  # noqa: BLE001 (a fault that is not the convention's is raised on first use)
        return None
    return values if values.shape == (2, 3) else None


def _samples(X: Any) -> list[Any]:
    if is_sparse(X):
        return [X[[row]] for row in range(X.shape[0])]
    tabular = as_tabular(X)
    return list(X if tabular is None else tabular.to_numpy())

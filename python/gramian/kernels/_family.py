"""The kernels that the core evaluates: one of its families, on features of the active columns."""

import abc
import dataclasses
from typing import Any, ClassVar

import numpy as np

from gramian._checks.points import Matrix, as_points
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian.kernels._base import BoundKernel, Contraction, ElementaryKernel


@dataclasses.dataclass(frozen=True, repr=False)
class FamilyKernel(ElementaryKernel):
    """A subclass names its family, and differentiates by its hyperparameters if it has any."""

    # For each hyperparameter that moves the features, their derivatives by its logarithm are one
    # group of `_tabulate`'s columns, times a rate. Any other must be an argument of the family.
    _tangents: ClassVar[dict[str, tuple[int, float]]] = {}

    @abc.abstractmethod
    def _family(self) -> dict[str, Any]:
        """Return the arguments of `_core.KernelGram` that state the formula."""

    def _log_gradients(self, X: Floats, derivatives: _core.Derivatives) -> dict[str, Floats]:
        """Differentiate Σᵢⱼ Wᵢⱼ k(xᵢ, xⱼ), W symmetric, by each hyperparameter's logarithms."""
        del X, derivatives
        return {}

    def _features(self, X: Matrix) -> Matrix:
        """Map the active columns to the points that the core sees."""
        return X

    def _pull_back(self, X: Floats, by_features: Floats) -> Floats:
        """Turn derivatives by ``_features(X)`` into derivatives by the active columns `X`."""
        del X
        return by_features

    def _tabulate(self, X: Floats, origin: Floats) -> tuple[Floats, Indices]:
        """Return an array, and the columns of it that are the features of these dense points.

        Any further groups of as many columns follow those. `origin` is one row amid the points.
        """
        del origin
        return X, np.arange(X.shape[1])[self._columns()]

    def _coordinates(self, X: Floats, origin: Floats) -> tuple[Floats, Indices]:
        """As `_tabulate`, for columns whose scaled Euclidean distance finds similar points."""
        return self._tabulate(X, origin)

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        gram = self._pack(X, threads, amplitude)
        return lambda Y: gram if Y is None else gram.against(self._points(Y))

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        gram = self._pack(X, threads, amplitude)
        derivatives = gram.differentiate(self._points(X), weights, threads=threads)
        by_name = self._log_gradients(self._active(X), derivatives)
        by_theta = [by_name[name][free] for name, free in self._free().items()]
        return Contraction(derivatives.total, np.concatenate([np.empty(0), *by_theta]))

    def _query_gradient(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Floats:
        gram, gradient = self._pack(X, threads, amplitude), np.zeros(Y.shape)
        by_features = gram.differentiate(self._points(Y), weights, threads=threads).by_columns
        gradient[:, self._columns()] = self._pull_back(self._active(Y), by_features)
        return gradient

    def _pack(self, X: Matrix, threads: int, amplitude: float) -> _core.KernelGram:
        self._check_width(X.shape[1])
        return _core.KernelGram(
            self._points(X), amplitude=amplitude, threads=threads, **self._family()
        )

    def _points(self, X: Matrix) -> _core.Points:
        return as_points(self._features(self._active(X)))

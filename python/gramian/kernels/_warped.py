"""A kernel on other coordinates: k(w(x), w(y)), for a map w that has nothing to learn."""

import abc
import dataclasses

from gramian._checks.points import Matrix
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.kernels._base import BoundKernel, CompositeKernel, Contraction, Kernel, part


@dataclasses.dataclass(frozen=True, repr=False)
class WarpedKernel(CompositeKernel):
    """A subclass gives the map and its derivative. All else is `kernel`'s, on the mapped points."""

    kernel: Kernel = part()

    @abc.abstractmethod
    def _warp(self, X: Matrix) -> Floats:
        """Map the points. If they are sparse, the result may be too."""

    @abc.abstractmethod
    def _pull_back(self, X: Floats, by_warped: Floats) -> Floats:
        """Turn derivatives by ``_warp(X)`` into derivatives by `X`."""

    def _inputs(self, X: Floats) -> list[Floats]:
        return self.kernel._inputs(self._warp(X))

    def _is_isotropic(self) -> bool:
        return False

    def _constant_diagonal(self) -> float | None:
        return self.kernel._constant_diagonal()

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        self._check_width(X.shape[1])
        against = self.kernel._bind(self._warp(X), threads, amplitude)
        return lambda Y: against(None if Y is None else self._warp(Y))

    def _log(self, X: Floats, Y: Floats) -> Floats:
        return self.kernel._log(self._warp(X), self._warp(Y))

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        return self.kernel._contract(self._warp(X), weights, threads, amplitude)

    def _query_gradient(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Floats:
        rows, columns = self._warp(X), self._warp(Y)
        by_warped = self.kernel._query_gradient(rows, columns, weights, threads, amplitude)
        return self._pull_back(Y, by_warped)

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        return self._pull_back(Y, self.kernel._diagonal_gradient(self._warp(Y)))

    def _with_amplitudes(self, X: Floats, variance: float) -> Kernel:
        return self._map(lambda kernel: kernel._with_amplitudes(self._warp(X), variance))

    def _with_fixed_amplitude(self) -> Kernel:
        return self._map(lambda kernel: kernel._with_fixed_amplitude())

    def _with_limits(self, X: Floats, variance: float) -> Kernel:
        return self._map(lambda kernel: kernel._with_limits(self._warp(X), variance))

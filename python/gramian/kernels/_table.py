"""Kernels on raw tables. They carry their encoding, and their points are its codes."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gramian._checks import rules
from gramian._checks.points import is_sparse
from gramian._runtime import _core
from gramian._runtime.types import Floats, Indices
from gramian._state.records import Fields, Record
from gramian._tables.encoding import Encoding
from gramian.kernels._base import Contraction, Kernel, published
from gramian.kernels._family import FamilyKernel
from gramian.kernels._parameters import PerFeature, hyperparameter, parameter
from gramian.kernels._ranges import Range
from gramian.kernels._stationary import Matern

_ENCODING = rules.Rule(
    "that of a kernel_ which was fitted to a table", lambda v: isinstance(v, Encoding | dict)
)


def _as_encoding(value: Encoding | Fields) -> Encoding:
    if isinstance(value, Encoding):
        return value
    encoding = Encoding.from_state(state := Record(value, "encoding."))
    state.check_all_read()
    return encoding


@dataclasses.dataclass(frozen=True, repr=False)
class _TableKernel(FamilyKernel):
    """Its features are the columns' bases, and it prints a value for each of their aspects."""

    encoding: Encoding = parameter(dataclasses.MISSING, _ENCODING, _as_encoding)

    def __post_init__(self) -> None:
        super().__post_init__()
        rules.NONE.check("active_dims", self.active_dims)
        for name in self._hyperparameters():
            if (n_given := len(self._values(name))) not in (1, n := self._owners(name)[-1] + 1):
                raise ValueError(f"{name} has {n_given} values, but the encoding needs 1 or {n}.")

    def __repr__(self) -> str:
        name = next(iter(self._hyperparameters()))
        names = [aspect.name for aspect in self.encoding.aspects]
        values = np.broadcast_to(self._values(name), len(names)).tolist()
        return f"{type(self).__name__}({name}={dict(zip(names, values, strict=True))})"

    def _named_repr(self, names: Sequence[str]) -> str:
        del names  # It has its own.
        return repr(self)

    def _get_state(self) -> Fields:
        return super()._get_state() | {"encoding": self.encoding.get_state()}

    def _encoding(self) -> Encoding | None:
        return self.encoding

    def _is_mercer(self) -> bool:
        return True

    def _check_width(self, n_features: int) -> None:
        if n_features != (n_columns := len(self.encoding.columns)):
            raise ValueError(
                f"The kernel is for a table of {n_columns} column(s), but X has {n_features}."
            )

    def _packed_copies(self) -> int:
        return math.ceil(2 * len(self.encoding.owners) / len(self.encoding.columns))

    def _features(self, X: Any) -> Floats:
        codes = X.toarray() if is_sparse(X) else X
        return self.encoding.basis(codes.astype(np.float64, copy=False))

    def _pull_back(self, X: Floats, by_features: Floats) -> Floats:
        return self.encoding.pull_back(X, by_features)

    def _tabulate(self, X: Floats, origin: Floats) -> tuple[Floats, Indices]:
        del origin
        return self._features(X), np.arange(len(self.encoding.owners))

    def _owners(self, name: str) -> Indices:
        """Return each feature's entry of a hyperparameter, if that has as many as it can."""
        owners = self.encoding.owners
        return np.arange(len(owners)) if name == "stretch" else owners

    def _entries(self, name: str) -> Indices:
        return self._owners(name) * (len(self._values(name)) > 1)

    def _by_feature(self, name: str) -> Floats:
        return self._values(name)[self._entries(name)]

    def _contraction(self, total: float, by_feature: Floats) -> Contraction:
        """Sum the derivatives of the features that share an entry of a hyperparameter.

        With so many features, matrix products find them sooner than the core's differences.
        """
        free = self._free().items()
        by_theta = [np.bincount(self._entries(name), by_feature)[mask] for name, mask in free]
        return Contraction(total, np.concatenate([np.empty(0), *by_theta]))


@published("effects")
@dataclasses.dataclass(frozen=True, repr=False)
class Effects(_TableKernel):
    """A sum of one effect for each column of a table, which a Gaussian process makes for itself.

    The effect of a number is a line plus a random walk, and that of text is one value for each
    level. A date also has one for each of its cycles. The kernel takes frames as `fit` did.

    Parameters
    ----------
    encoding
        What the fit learned of the columns.
    variance : float or sequence of float, default=1.0
        The prior variance of every effect, or of each, in the squared units of the target.
    active_dims
        Must be None.
    fixed, bounds
        As in `RBF`.

    Examples
    --------
    >>> from gramian import GaussianProcessRegressor
    >>> X, y = [["a"], ["a"], ["b"], ["b"]], [1.0, 1.2, 5.0, 5.1]
    >>> print(GaussianProcessRegressor().fit(X, y).kernel_.k1)  # doctest: +ELLIPSIS
    Effects(variance={'x0': ...})
    """

    variance: PerFeature = hyperparameter(1.0, rules.NON_NEGATIVE, per_feature=True)

    def _family(self) -> dict[str, Any]:
        return {"family": "linear", "scale": np.sqrt(self._by_feature("variance"))}

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        features = self._features(X)
        sums = _core.combine(weights, features.T, threads=threads)
        by_feature = (
            amplitude * self._by_feature("variance") * np.einsum("ij,ij->j", features, sums)
        )
        return self._contraction(float(by_feature.sum()), by_feature)

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        return self._pull_back(Y, 2 * self._by_feature("variance") * self._features(Y))

    def _has_amplitude(self) -> bool:
        return True

    def _scaled(self, factor: float) -> Kernel:
        return self._replace(variance=np.multiply(factor, self.variance))

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        del X
        return {"variance": Range(variance, 1e-8 * variance, 1e3 * variance)}


@published("interactions")
@dataclasses.dataclass(frozen=True, repr=False)
class Interactions(_TableKernel):
    """A Matérn 5/2 kernel over all the columns of a table, which a Gaussian process makes too.

    It takes up what the columns do together. The shorter a column's length scale is beside its
    spread, the more that column takes part.

    Parameters
    ----------
    encoding
        What the fit learned of the columns.
    length_scale : float or sequence of float, default=1.0
        For every column, or for each. It is in the column's own units, about its median. Dates and
        durations count in days, and any two levels of text are √2 apart.
    stretch : float or sequence of float, default=1.0
        A factor of the length scale for each level, and for each piece of a column's range. It is
        small at a threshold, and is not printed.
    active_dims
        Must be None.
    fixed, bounds
        As in `RBF`.

    Examples
    --------
    >>> from gramian import GaussianProcessRegressor
    >>> X, y = [["a", 0], ["a", 1], ["b", 0], ["b", 1]] * 5, [0, 1, 1, 0] * 5
    >>> print(GaussianProcessRegressor().fit(X, y).kernel_.k2.k2)  # doctest: +ELLIPSIS
    Interactions(length_scale={'x0': ..., 'x1': ...})
    """

    length_scale: PerFeature = hyperparameter(1.0, rules.POSITIVE_OR_INFINITE, per_feature=True)
    stretch: PerFeature = hyperparameter(1.0, rules.POSITIVE, per_feature=True)

    def _family(self) -> dict[str, Any]:
        lengths = self._by_feature("length_scale") * self._by_feature("stretch")
        return {"family": "matern52", "scale": self.encoding.units[self.encoding.owners] / lengths}

    def _constant_diagonal(self) -> float | None:
        return 1.0

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        Z, ones = self._features(X) * self._family()["scale"], np.ones((1, len(X)))

        def weighted(kernel: Kernel, vectors: Floats) -> Floats:
            gram = _core.product_gram(weights, kernel._bind(Z, threads, amplitude)(None))
            return _core.combine(gram, vectors, threads=threads)

        # By a log length, the derivative is 5/3 (zᵢ − zⱼ)² times a narrower Matérn 3/2.
        sums = weighted(Matern(math.sqrt(3 / 5), nu=1.5), np.vstack([ones, Z.T]))
        by_feature = 10 / 3 * np.einsum("ij,ij->j", Z, sums[:, :1] * Z - sums[:, 1:])
        return self._contraction(float(weighted(Matern(nu=2.5), ones).sum()), by_feature)

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        del X, variance
        units = self.encoding.units
        if not isinstance(self.length_scale, tuple):
            return {}
        return {"length_scale": Range(units, units / 100, units * 1e4)}

"""What every kernel can do: be evaluated, be combined, and list its parameters."""

import abc
import dataclasses
import numbers
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks.arrays import MatrixLike, check_pair, check_points, check_vectors
from gramian._checks.points import Matrix, row_chunks
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats

# A kernel with its rows packed. Given validated columns, or None for the rows, it returns the Gram.
BoundKernel: TypeAlias = Callable[["Matrix | None"], _core.Gram]

_ROWS_PER_THREAD = 200  # about a band of the Cholesky factor
_DECIMAL = re.compile(r"\d+\.\d+(e[+-]\d+)?")


class Centring(NamedTuple):
    """A kernel k in the form ``kernel(x, y) + tilt(x) + tilt(y) + height``.

    Far from the origin, a dot product is mostly the last three terms, and has few digits left for
    the first. They cancel in a distance, and under weights that sum to 0.
    """

    kernel: "Kernel"
    tilts: "Floats | float" = 0.0  # at the points that it was centred on
    height: float = 0.0


@dataclasses.dataclass(frozen=True, repr=False)
class Kernel(abc.ABC):
    """The base class of all kernels, for annotations and ``isinstance``.

    A kernel is an immutable value, which can be compared, hashed and pickled. ``k1 + k2``,
    ``k1 * k2`` and ``2.0 * k`` are kernels too. Don't subclass it: for a formula of your own, give
    the estimator a function ``f(X, Y)`` that returns the Gram matrix.

    Points are the rows of an array, a sparse matrix or a DataFrame. Results are float64.

    Examples
    --------
    >>> from gramian.kernels import RBF, Kernel, Linear
    >>> kernel = RBF(2.0) * Linear(active_dims=[0])
    >>> kernel
    RBF(length_scale=2.0) * Linear(active_dims=(0,))
    >>> isinstance(kernel, Kernel)
    True
    """

    # Without this, ``array * kernel`` would be an array of kernels.
    __array_ufunc__ = None

    def __call__(self, X: MatrixLike, Y: "MatrixLike | None" = None) -> NDArray[np.float64]:
        """Compute the Gram matrix, ``K[i, j] = k(X[i], Y[j])``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, n_features)
        Y : array-like or sparse matrix of shape (m, n_features), optional
            By default `X`, and the diagonal is then exactly ``diag(X)``.

        Returns
        -------
        ndarray of shape (n, m)

        Raises
        ------
        MemoryError
            If the matrix would not fit in the available memory.

        Examples
        --------
        >>> from gramian.kernels import Linear
        >>> Linear()([[1, 2], [3, 4]], [[1, 1]])
        array([[3.],
               [7.]])
        """
        rows, columns = check_pair(X, Y)
        n, m = rows.shape[0], (rows if columns is None else columns).shape[0]
        threads = thread_count()
        packed = sum(self._packed_bytes(Z, threads) for Z in (rows, columns) if Z is not None)
        require_memory(
            8 * n * m + packed,
            f"The {n:,} x {m:,} Gram matrix",
            "Use kernel.matvec(X, Y, v), which never stores it, or pass fewer rows at a time.",
        )
        gram = self._bind(rows, threads)(columns)
        matrix = _core.matrix(gram, threads=threads)
        if columns is None:
            # The core doesn't promise that its two routes to the diagonal round alike.
            np.fill_diagonal(matrix, _core.diagonal(gram, threads=threads))
        return matrix

    def diag(self, X: MatrixLike) -> NDArray[np.float64]:
        """Compute ``k(X[i], X[i])`` for each row, without the rest of the Gram matrix.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> from gramian.kernels import Linear
        >>> Linear().diag([[1, 2], [3, 4]])
        array([ 5., 25.])
        """
        # The work is linear, and estimators call this whatever their n_threads.
        return _core.diagonal(self._bind(check_points(X, "X"), 1)(None), threads=1)

    def matvec(self, X: MatrixLike, Y: "MatrixLike | None", v: ArrayLike) -> NDArray[np.float64]:
        """Compute ``k(X, Y) @ v`` without storing the Gram matrix.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, n_features)
        Y : array-like or sparse matrix of shape (m, n_features), or None for `X`
        v : array-like of shape (m,) or (m, n_vectors)

        Returns
        -------
        ndarray of shape (n,) or (n, n_vectors)

        Examples
        --------
        >>> from gramian.kernels import Linear
        >>> Linear().matvec([[1, 2], [3, 4]], [[1, 0], [0, 1]], [10, 1])
        array([12., 34.])
        """
        queries, others = check_pair(X, Y)
        centres = queries if others is None else others
        vectors = check_vectors(v, centres.shape[0])
        weights = np.ascontiguousarray(np.atleast_2d(vectors.T), dtype=np.float64)

        # The core sums over a Gram's rows, so Y gives the rows. Every kernel is symmetric.
        threads = thread_count()
        against = self._bind(centres, threads)
        product = np.empty((queries.shape[0], len(weights)))
        for chunk in row_chunks(queries, extra_bytes_per_row=8 * len(weights)):
            product[chunk] = _core.combine(against(queries[chunk]), weights, threads=threads)
        return product[:, 0] if vectors.ndim == 1 else product

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name, as a scikit-learn estimator does.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add the parameters of the two parts of a sum or product, ``k1`` and ``k2``.

        Returns
        -------
        dict

        Examples
        --------
        >>> from gramian.kernels import RBF
        >>> (2 * RBF(0.5)).get_params()["k2__length_scale"]
        0.5
        """
        params = {}
        fields = [field for field in dataclasses.fields(self) if field.init]
        for field in sorted(fields, key=lambda field: field.kw_only is True):
            value = params[field.name] = getattr(self, field.name)
            if deep and isinstance(value, Kernel):
                params |= {f"{field.name}__{name}": v for name, v in value.get_params().items()}
        return params

    def __str__(self) -> str:
        # Learned values have 17 digits, which `repr` keeps so that it can be evaluated.
        return _DECIMAL.sub(lambda number: repr(float(f"{float(number[0]):.4g}")), repr(self))

    def __add__(self, other: "Kernel") -> "Kernel":
        from gramian.kernels._composite import Sum  # noqa: PLC0415 (it imports this module)

        if not isinstance(other, Kernel):
            _refuse_near_miss(other)
            return NotImplemented
        return Sum(self, other)

    def __radd__(self, other: object) -> "Kernel":
        _refuse_near_miss(other)
        return NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from gramian.kernels._composite import multiply  # noqa: PLC0415

        if not isinstance(other, Kernel | numbers.Real):
            _refuse_near_miss(other)
            return NotImplemented
        return multiply(self, other)

    def __rmul__(self, other: float) -> "Kernel":
        from gramian.kernels._composite import multiply  # noqa: PLC0415

        if not isinstance(other, numbers.Real):
            return NotImplemented
        return multiply(other, self)

    def __sklearn_clone__(self) -> Self:
        return self

    def _replace(self, **params: Any) -> Self:
        """Return a kernel with some parameters changed, named as in `get_params`."""
        own = self.get_params(deep=False)
        nested: dict[str, dict[str, Any]] = {}
        # Sorted, so that a new part is in place before the names of its parameters are checked.
        for path, value in sorted(params.items()):
            name, separator, rest = path.partition("__")
            if name not in own or (separator and not isinstance(own[name], Kernel)):
                raise ValueError(
                    f"Invalid parameter {path!r} for the kernel {self!r}. "
                    f"Valid parameters are: {list(self.get_params())}."
                )
            if separator:
                nested.setdefault(name, {})[rest] = value
            else:
                own[name] = value
        for name, changes in nested.items():
            own[name] = own[name]._replace(**changes)
        return type(self)(**own)

    def _packed_bytes(self, X: Matrix, threads: int) -> int:
        """Return the memory of `X` once it is bound, with the rows that each thread works on."""
        n_rows, entry_bytes = X.shape[0], 8 if isinstance(X, np.ndarray) else 24
        in_use = min(_ROWS_PER_THREAD * threads / max(n_rows, 1), 1)
        return int(self._packed_copies() * entry_bytes * X.size * (1 + in_use))

    def _packed_copies(self) -> int:
        """Count the copies of the points that `_bind` makes."""
        parts = [part for part in self.get_params(deep=False).values() if isinstance(part, Kernel)]
        return sum(part._packed_copies() for part in parts) if parts else 1

    def _constant_diagonal(self) -> float | None:
        """Return k(x, x), if it is known to be the same for every x."""
        return None

    def _centre(self, X: Matrix, weights: "Floats | None" = None) -> Centring:
        """Measure linear terms from amid the rows that have weight, if those lie far from 0."""
        del X, weights
        return Centring(self)

    @abc.abstractmethod
    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        """Pack the validated `X`, once, as the rows of Grams of `amplitude` times this kernel."""


def _refuse_near_miss(operand: object) -> None:
    """Explain the likely slips. Left to itself, scikit-learn would take ours for a constant."""
    if isinstance(operand, numbers.Real):
        raise TypeError(
            "A number can't be added to a kernel. For an offset, add Constant(value). And "
            "scikit-learn's kernels don't combine with gramian's: take all from gramian.kernels."
        )
    if callable(operand):
        raise TypeError(
            f"A kernel can't be combined with {operand!r}. Both parts must be objects from "
            "gramian.kernels, as in RBF() + Linear()."
        )

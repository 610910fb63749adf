"""What every kernel can do, and the algebra of kernels: constants, sums and products.

An *elementary* kernel has a formula of its own, and a *composite* one is made of others, so that
the elementary ones are the leaves of a tree. The rest of the library asks a kernel what it can do,
through its private methods, and never which one it is.
"""

import abc
import dataclasses
import functools
import itertools
import math
import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks import rules
from gramian._checks.arrays import MatrixLike, check_pair, check_points, check_vectors
from gramian._checks.errors import InputError
from gramian._checks.frames import as_frame, column_names
from gramian._checks.points import Matrix, row_chunks
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.migrations import VERSION, migrate
from gramian._state.records import Fields, Record
from gramian._state.released_pickles.documents import kernel_document
from gramian._tables.encoding import Encoding
from gramian.kernels._parameters import (
    COLUMNS,
    Declaration,
    check_bounds,
    check_columns,
    check_fixed,
    hyperparameter,
    parameter,
    positions,
)
from gramian.kernels._ranges import Range, amplitude_range

# A kernel with its rows packed. Given validated columns, or None for the rows, it returns the Gram.
BoundKernel: TypeAlias = Callable[["Matrix | None"], _core.Gram]
_Class = TypeVar("_Class", bound="type[Kernel]")
_Label = TypeVar("_Label")

_ROWS_PER_THREAD = 200  # about a band of the Cholesky factor
_DECIMAL = re.compile(r"\d+\.\d+(e[+-]\d+)?")
_DOCUMENT = "_gramian_document"  # its key in a pickle
_PUBLISHED: "dict[str, type[Kernel]]" = {}  # the only classes that a file can ask for


def published(name: str) -> Callable[[_Class], _Class]:
    """Make a kernel go by ``gramian.kernels`` in pickles, and by the type `name` in its state."""

    def publish(kind: _Class) -> _Class:
        _PUBLISHED[name] = kind
        return public("gramian.kernels")(kind)

    return publish


class Centring(NamedTuple):
    """A kernel k in the form ``kernel(x, y) + tilt(x) + tilt(y) + height``.

    Far from the origin, a dot product is mostly the last three terms, and has few digits left for
    the first. They cancel in a distance, and under weights that sum to 0.
    """

    kernel: "Kernel"
    # The tilts of the points that it was centred on are the sum of each ``offsets @ origin``.
    terms: tuple[tuple[Floats, Floats], ...] = ()
    height: float = 0.0


class Contraction(NamedTuple):
    """F = Σᵢⱼ Wᵢⱼ k(xᵢ, xⱼ), and its derivatives by the logarithms of the free parameters."""

    total: float
    by_theta: Floats


@public("gramian.kernels")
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
    # Those of the columns that it was fitted to. They are no part of its value.
    _names: ClassVar[Sequence[str]] = ()

    def __post_init__(self) -> None:
        for name, declaration in self._declarations().items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))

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
        rows, columns = check_pair(self._encoded(X), self._encoded(Y))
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
        return _core.diagonal(self._bind(check_points(self._encoded(X), "X"), 1)(None), threads=1)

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
        queries, others = check_pair(self._encoded(X), self._encoded(Y))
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

    def __repr__(self) -> str:
        return _call_repr(self, self.get_params(deep=False))

    def __str__(self) -> str:
        # Learned values have 17 digits, which `repr` keeps so that it can be evaluated.
        text = repr(self)
        for leaf in self._leaves() if self._names else ():
            text = text.replace(repr(leaf), leaf._named_repr(self._names), 1)
        return _DECIMAL.sub(lambda number: repr(float(f"{float(number[0]):.4g}")), text)

    def _with_names(self, names: Sequence[str]) -> Self:
        """Return an equal kernel that knows its columns by these names, as do its parts."""
        parts = {
            key: v._with_names(names) for key, v in vars(self).items() if isinstance(v, Kernel)
        }
        named = object.__new__(type(self))
        named.__dict__.update(vars(self) | parts, _names=tuple(names))
        return named

    def __add__(self, other: "Kernel") -> "Kernel":
        if isinstance(other, Kernel):
            return Sum(self, other)
        _refuse_near_miss(other)
        return NotImplemented

    def __radd__(self, other: object) -> "Kernel":
        _refuse_near_miss(other)
        return NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        if isinstance(other, numbers.Real):
            return Product(self, Constant(other))
        _refuse_near_miss(other)
        return NotImplemented

    def __rmul__(self, other: float) -> "Kernel":
        if isinstance(other, numbers.Real):
            return Product(Constant(other), self)
        return NotImplemented

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> Fields:
        limits = [leaf._limits for leaf in self._leaves()]
        document = {"estimator": type(self).__name__, "state": self._get_state(), "limits": limits}
        return {_DOCUMENT: {"version": VERSION} | document}

    def __setstate__(self, pickled: Fields) -> None:
        document = pickled.get(_DOCUMENT) or kernel_document(type(self), pickled)
        state = Record(migrate(document, document["version"])["state"], is_trusted=True)
        self.__dict__.update(vars(self._from_state(state)))
        state.check_all_read()
        for leaf, limits in zip(self._leaves(), document["limits"], strict=False):
            object.__setattr__(leaf, "_limits", limits)

    # Parameters and state

    @classmethod
    @functools.cache
    def _declarations(cls) -> dict[str, Declaration]:
        fields = dataclasses.fields(cls)
        return {each.name: each.metadata["declaration"] for each in fields if each.metadata}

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

    def _get_state(self) -> Fields:
        """Return the type and the parameters. A class that isn't published stands for itself."""
        kind = next((name for name, each in _PUBLISHED.items() if each is type(self)), type(self))
        return {"type": kind} | {name: _plain(v) for name, v in self.get_params(deep=False).items()}

    @staticmethod
    def _from_state(state: Record) -> "Kernel":
        """Return the kernel of a state. A parameter that it lacks takes its default."""
        kind: type[Kernel] = state.take("type")
        if not isinstance(kind, type):
            kind = _PUBLISHED[state.text("type", _PUBLISHED)]
        params = {}
        for field in dataclasses.fields(kind):
            if field.init and (field.name in state.names() or field.default is dataclasses.MISSING):
                value = state.take(field.name)
                is_part = isinstance(value, dict) and "type" in value
                params[field.name] = (
                    kind._from_state(state.record(field.name)) if is_part else value
                )
        return kind(**params)

    # The tree

    @abc.abstractmethod
    def _leaves(self) -> "list[ElementaryKernel]":
        """Return the elementary kernels, from left to right."""

    @abc.abstractmethod
    def _with_leaves(self, leaves: "Iterator[Kernel]") -> "Kernel":
        """Return the same tree, with the next of `leaves` in the place of each of its own."""

    def _inputs(self, X: Floats) -> list[Floats]:
        """Return, for each leaf, the points that it is given when this kernel is given `X`."""
        return [X]

    def _terms(self, labels: Iterator[_Label]) -> list[list[_Label]]:
        """Multiply out into a sum of products, in which the next of `labels` is each leaf."""
        return [[next(labels)]]

    def _factorise(self) -> "tuple[float, list[Kernel]]":
        """Return the product of the constant factors, and the other factors."""
        return 1.0, [self]

    # What is known of the formula. A kernel that says nothing is used for less, but never wrongly.

    def _is_mercer(self) -> bool:
        """Tell whether every Gram matrix is positive semi-definite."""
        return False

    def _is_positive(self) -> bool:
        """Tell whether every value is above 0, so that there is a `_log`."""
        return False

    def _is_isotropic(self) -> bool:
        """Tell whether it is a function of the Euclidean distance over all columns, and no more."""
        return False

    def _constant_diagonal(self) -> float | None:
        """Return k(x, x), if it is the same for every x."""
        return None

    def _slope(self) -> "Kernel | None":
        """Return the derivative by −‖x − y‖² or by x·y, up to a positive factor, for pre-images."""
        return None

    # Values

    def _encoding(self) -> Encoding | None:
        """Return the encoding whose codes are its points, if it is a kernel on a table."""
        return None

    def _encoded(self, X: Any) -> Any:
        """Return a frame as its codes, if it is a kernel on a table. Arrays are points already."""
        if as_frame(X) is None:
            return X
        check_column_order(self, X)
        return encoding.encode(X) if (encoding := self._encoding()) else X

    @abc.abstractmethod
    def _check_width(self, n_features: int) -> None:
        """Refuse points of this many features, unless the parameters suit them."""

    @abc.abstractmethod
    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        """Pack the validated `X`, once, as the rows of Grams of `amplitude` times this kernel."""

    def _packed_bytes(self, X: Matrix, threads: int) -> int:
        """Return the memory of `X` once it is bound, with the rows that each thread works on."""
        n_rows, entry_bytes = X.shape[0], 8 if isinstance(X, np.ndarray) else 24
        in_use = min(_ROWS_PER_THREAD * threads / max(n_rows, 1), 1)
        return int(self._packed_copies() * entry_bytes * X.size * (1 + in_use))

    def _packed_copies(self) -> int:
        """Count the copies of the points that `_bind` makes."""
        return 1

    def _centre(self, X: Matrix, weights: "Floats | None" = None) -> Centring:
        """Measure linear terms from amid the rows that have weight, if those lie far from 0."""
        del X, weights
        return Centring(self)

    def _log(self, X: Floats, Y: Floats) -> Floats:
        """Return ``log(self(X, Y))`` if the kernel is positive, with nothing to underflow."""
        raise NotImplementedError

    def _typical_variance(self, X: Floats) -> float:
        """Return the mean size of k(x, x), or 1 if that is 0."""
        return float(np.sum(np.abs(self.diag(X)) / len(X))) or 1.0

    # Derivatives. At a kink, they count as 0.

    @abc.abstractmethod
    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        """Sum `amplitude` times this kernel, and its derivatives, under symmetric `weights`."""

    @abc.abstractmethod
    def _query_gradient(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Floats:
        """Return `amplitude` times Σᵢ Wᵢⱼ ∂k(xᵢ, yⱼ)/∂yⱼ, of the shape of `Y`."""

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        """Return ∂k(y, y)/∂y for each row. A kernel whose diagonal varies must override this."""
        return np.zeros(Y.shape)

    # The start of a fit on `X`, for a signal of about this `variance`

    def _has_amplitude(self) -> bool:
        """Tell whether every term has a constant factor."""
        return False

    def _with_amplitudes(self, X: Floats, variance: float) -> "Kernel":
        """Give an amplitude to each term that has none, so that the terms share `variance`."""
        return self if self._has_amplitude() else variance / self._typical_variance(X) * self

    def _scaled(self, factor: float) -> "Kernel":
        """Return a multiple of the kernel, through the amplitudes that it has."""
        return factor * self

    def _with_fixed_amplitude(self) -> "Kernel":
        """Fix the constants that scale the whole kernel. Those of a sum still weigh its terms."""
        return self

    @abc.abstractmethod
    def _with_limits(self, X: Floats, variance: float) -> "Kernel":
        """Give each leaf the limits that the data set on its hyperparameters."""


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class ElementaryKernel(Kernel):
    """A kernel with a formula of its own. Subclasses declare its parameters as fields."""

    active_dims: Sequence[int] | None = parameter(None, COLUMNS, positions)
    fixed: Sequence[str] = ()
    bounds: Mapping[str, tuple[float, float]] | None = None

    # The (low, high) that a fit took from its data, by parameter. No part of the kernel's value.
    _limits: Mapping[str, tuple[Any, Any]] | None = dataclasses.field(
        default=None, init=False, compare=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        learned = self._hyperparameters()
        object.__setattr__(self, "fixed", check_fixed(self.fixed, learned))
        object.__setattr__(self, "bounds", check_bounds(self.bounds, learned, vars(self)))
        if dims := self.active_dims:
            self._check_counts(len(dims), f"active_dims selects {len(dims)}")

    def _named_repr(self, names: Sequence[str]) -> str:
        """Return `repr`, with the names of the columns in place of their positions."""
        own = tuple(np.array(names, object)[self._columns()]) if self._factorise()[1] else ()
        params = self.get_params(deep=False)
        params["active_dims"] = self.active_dims and own
        for name in self._hyperparameters():
            if isinstance(params[name], tuple):
                params[name] = dict(zip(own, params[name], strict=True))
        return _call_repr(self, params)

    def _hyperparameters(self) -> dict[str, Declaration]:
        return {name: each for name, each in self._declarations().items() if each.is_learned}

    def _values(self, name: str) -> Floats:
        """Return the entries of a hyperparameter."""
        value = getattr(self, name)
        return np.array(1.0 if value is None else value, dtype=np.float64, ndmin=1)

    def _free(self) -> dict[str, NDArray[np.bool_]]:
        """Return each hyperparameter that is learned, with the mask of its entries that are.

        A value with no finite logarithm is not: a ``coef0`` of 0 or less, or an infinite length
        scale, states the kernel's form rather than a size.
        """
        values = {n: self._values(n) for n in self._hyperparameters() if n not in self.fixed}
        masks = {name: (each > 0) & (each < math.inf) for name, each in values.items()}
        return {name: mask for name, mask in masks.items() if mask.any()}

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        """Return the start and the limits of each hyperparameter whose size the data suggest."""
        del X, variance
        return {}

    def _other_lengths(self, X: Floats) -> list[Any]:
        """Return the values from which an omitted length scale might start instead."""
        del X
        return []

    def _safe_steps(self, X: Floats) -> dict[str, Floats]:
        """Return the width of the likelihood's peaks in each logarithm, where it is below 1."""
        del X
        return {}

    def _with_limits(self, X: Floats, variance: float) -> Kernel:
        ranges = self._ranges(X, variance)
        return self._limited({name: (each.low, each.high) for name, each in ranges.items()})

    def _limited(self, limits: Mapping[str, tuple[Any, Any]] | None, **changes: Any) -> Self:
        """Return a copy with these limits, and with some parameters changed."""
        limited = self._replace(**changes)
        object.__setattr__(limited, "_limits", limits)
        return limited

    def _leaves(self) -> "list[ElementaryKernel]":
        return [self]

    def _with_leaves(self, leaves: Iterator[Kernel]) -> Kernel:
        return next(leaves)

    def _columns(self) -> slice | NDArray[np.intp]:
        return slice(None) if self.active_dims is None else np.array(self.active_dims)

    def _active(self, X: Any) -> Any:
        return X if self.active_dims is None else X[:, self._columns()]

    def _check_width(self, n_features: int) -> None:
        check_columns(self.active_dims, n_features)
        if self.active_dims is None:
            self._check_counts(n_features, f"the points have {n_features}")

    def _check_counts(self, n_features: int, reason: str) -> None:
        for name in self._hyperparameters():
            if isinstance(values := getattr(self, name), tuple) and len(values) != n_features:
                raise ValueError(
                    f"{name} has values for {len(values)} feature(s), but {reason}. "
                    "Give one value per feature, or a single number for all."
                )


@published("constant")
@dataclasses.dataclass(frozen=True, repr=False)
class Constant(ElementaryKernel):
    """The constant kernel, ``k(x, y) = value``.

    As a factor it sets another kernel's amplitude, at no cost: ``2 * k`` is ``Constant(2) * k``.
    As a term it adds an offset.

    Parameters
    ----------
    value : float, default=1.0
        Positive. It is a variance, not a standard deviation.
    active_dims : sequence of int, optional
        Has no effect, as this kernel reads no column.
    fixed : tuple of str, default=()
        The hyperparameters that an optimiser must leave as they are.
    bounds : dict of str to (float, float), optional
        The intervals in which an optimiser must keep hyperparameters.

    Examples
    --------
    >>> from gramian.kernels import Constant, Linear
    >>> (Linear() + Constant(10))([[1, 2]], [[3, 4]])
    array([[21.]])
    """

    value: float = hyperparameter(1.0, rules.POSITIVE)

    def _factorise(self) -> tuple[float, list[Kernel]]:
        return self.value, []

    def _is_mercer(self) -> bool:
        return True

    def _is_positive(self) -> bool:
        return True

    def _is_isotropic(self) -> bool:
        return True

    def _check_width(self, n_features: int) -> None:
        """Accept any points, since it reads no column."""

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        del threads  # There is nothing to pack.
        value, n_rows = amplitude * self.value, X.shape[0]
        return lambda Y: _core.constant_gram(value, n_rows, n_rows if Y is None else Y.shape[0])

    def _packed_copies(self) -> int:
        return 0

    def _log(self, X: Floats, Y: Floats) -> Floats:
        return np.full((len(X), len(Y)), np.log(self.value))

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        sums = _core.combine(weights, np.ones((1, len(X))), threads=threads)
        return self._as_factor_of(amplitude * self.value * float(sums.sum()))

    def _as_factor_of(self, total: float) -> Contraction:
        """Return the contraction of a product, which is proportional to this constant."""
        return Contraction(total, np.full(len(self._free()), total))

    def _query_gradient(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Floats:
        del X, weights, threads, amplitude
        return np.zeros(Y.shape)

    def _has_amplitude(self) -> bool:
        return True

    def _scaled(self, factor: float) -> Kernel:
        return self._replace(value=factor * self.value)

    def _with_fixed_amplitude(self) -> Kernel:
        return self._replace(fixed=("value",))

    def _ranges(self, X: Floats, variance: float) -> dict[str, Range]:
        return {"value": amplitude_range(variance, len(X))}


def check_column_order(kernel: object, X: Any) -> None:
    """Refuse a frame that has the columns to which a kernel was fitted, but in another order."""
    if isinstance(kernel, list | tuple):  # one for each target
        for each in kernel:
            check_column_order(each, X)
    elif isinstance(kernel, Kernel):
        for expected in {tuple(leaf._names) for leaf in kernel._leaves() if leaf._names}:
            if (names := column_names(X)) != [*expected] and set(names) == set(expected):
                raise InputError(
                    f"X must have the columns {[*expected]}, in that order, as the kernel was "
                    f"fitted to them; got {names}."
                )


def part() -> Any:
    """Declare a parameter that is a kernel."""
    expected = "a kernel from gramian.kernels (for a number, use Constant(value))"
    rule = rules.Rule(expected, lambda value: isinstance(value, Kernel))
    return parameter(dataclasses.MISSING, rule, lambda kernel: kernel)


@dataclasses.dataclass(frozen=True, repr=False)
class CompositeKernel(Kernel):
    """A kernel that is made of the parts that it declares, and has what they all have."""

    def _parts(self) -> list[Kernel]:
        return [each for each in self.get_params(deep=False).values() if isinstance(each, Kernel)]

    def _map(self, change: Callable[[Kernel], Kernel]) -> Self:
        """Return the same composition of changed parts."""
        params = self.get_params(deep=False).items()
        return type(self)(**{name: change(v) if isinstance(v, Kernel) else v for name, v in params})

    def _leaves(self) -> list[ElementaryKernel]:
        return [leaf for each in self._parts() for leaf in each._leaves()]

    def _with_leaves(self, leaves: Iterator[Kernel]) -> Kernel:
        return self._map(lambda each: each._with_leaves(leaves))

    def _inputs(self, X: Floats) -> list[Floats]:
        return [points for each in self._parts() for points in each._inputs(X)]

    def _terms(self, labels: Iterator[_Label]) -> list[list[_Label]]:
        return [term for each in self._parts() for term in each._terms(labels)]

    def _encoding(self) -> Encoding | None:
        found = [encoding for each in self._parts() if (encoding := each._encoding())]
        if any(other != found[0] for other in found):
            raise ValueError("Kernels that were fitted to different tables can't be combined.")
        return found[0] if found else None

    def _is_mercer(self) -> bool:
        return all(each._is_mercer() for each in self._parts())

    def _is_positive(self) -> bool:
        return all(each._is_positive() for each in self._parts())

    def _is_isotropic(self) -> bool:
        return all(each._is_isotropic() for each in self._parts())

    def _check_width(self, n_features: int) -> None:
        for each in self._parts():
            each._check_width(n_features)

    def _packed_copies(self) -> int:
        return sum(each._packed_copies() for each in self._parts())

    def _has_amplitude(self) -> bool:
        return all(each._has_amplitude() for each in self._parts())


@published("sum")
@dataclasses.dataclass(frozen=True, repr=False)
class Sum(CompositeKernel):
    """The kernel ``k1 + k2``, which the operator ``+`` makes.

    Parameters
    ----------
    k1, k2 : Kernel

    Examples
    --------
    >>> from gramian.kernels import RBF, Linear
    >>> (RBF() + Linear()).k2
    Linear()
    """

    k1: Kernel = part()
    k2: Kernel = part()

    def __repr__(self) -> str:
        return f"{self.k1!r} + {_bracket(self.k2, Sum)}"

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        return _join(_core.sum_gram, [k._bind(X, threads, amplitude) for k in self._parts()])

    def _centre(self, X: Matrix, weights: Floats | None = None) -> Centring:
        a, b = self.k1._centre(X, weights), self.k2._centre(X, weights)
        return Centring(Sum(a.kernel, b.kernel), a.terms + b.terms, a.height + b.height)

    def _log(self, X: Floats, Y: Floats) -> Floats:
        return np.logaddexp(self.k1._log(X, Y), self.k2._log(X, Y))

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        a, b = (k._contract(X, weights, threads, amplitude) for k in self._parts())
        return Contraction(a.total + b.total, np.concatenate([a.by_theta, b.by_theta]))

    def _query_gradient(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Floats:
        a, b = (k._query_gradient(X, Y, weights, threads, amplitude) for k in self._parts())
        return a + b

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        return self.k1._diagonal_gradient(Y) + self.k2._diagonal_gradient(Y)

    def _with_amplitudes(self, X: Floats, variance: float) -> Kernel:
        return self._map(lambda term: term._with_amplitudes(X, variance / 2))

    def _scaled(self, factor: float) -> Kernel:
        return self._map(lambda term: term._scaled(factor))

    def _with_limits(self, X: Floats, variance: float) -> Kernel:
        return self._map(lambda term: term._with_limits(X, variance))


@published("product")
@dataclasses.dataclass(frozen=True, repr=False)
class Product(CompositeKernel):
    """The kernel ``k1 * k2``, which the operator ``*`` makes.

    Parameters
    ----------
    k1, k2 : Kernel

    Examples
    --------
    >>> from gramian.kernels import RBF
    >>> (2 * RBF()).k1
    Constant(value=2.0)
    """

    k1: Kernel = part()
    k2: Kernel = part()

    def __repr__(self) -> str:
        return f"{_bracket(self.k1, Sum)} * {_bracket(self.k2, (Sum, Product))}"

    def _terms(self, labels: Iterator[_Label]) -> list[list[_Label]]:
        return [a + b for a, b in itertools.product(self.k1._terms(labels), self.k2._terms(labels))]

    def _factors(self) -> Iterator[Kernel]:
        for each in self._parts():
            yield from each._factors() if isinstance(each, Product) else [each]

    def _factorise(self) -> tuple[float, list[Kernel]]:
        amplitudes, varying = zip(*(k._factorise() for k in self._factors()), strict=True)
        return math.prod(amplitudes), list(itertools.chain(*varying))

    def _bind(self, X: Matrix, threads: int, amplitude: float = 1.0) -> BoundKernel:
        # Constants become another factor's amplitude, so that a scaled kernel is no product to the
        # core, and keeps the fused path and tile skipping.
        constant, varying = self._factorise()
        if math.isinf(amplitude := amplitude * constant):
            raise ValueError(f"The constant factors of {self!r} overflow. Use smaller ones.")
        first, *rest = varying or [Constant()]
        bound = [first._bind(X, threads, amplitude), *(k._bind(X, threads) for k in rest)]
        return _join(_core.product_gram, bound)

    def _centre(self, X: Matrix, weights: Floats | None = None) -> Centring:
        amplitude, varying = self._factorise()
        if len(varying) != 1 or not (centring := varying[0]._centre(X, weights)).height:
            return Centring(self)
        terms = tuple((offsets, amplitude * origin) for offsets, origin in centring.terms)
        return Centring(amplitude * centring.kernel, terms, amplitude * centring.height)

    def _log(self, X: Floats, Y: Floats) -> Floats:
        return self.k1._log(X, Y) + self.k2._log(X, Y)

    def _product_rule(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int
    ) -> Iterator[tuple[Kernel, _core.Gram, float]]:
        """Yield each factor that varies, `weights` times the others' Grams, and the constant."""
        constant, varying = self._factorise()
        grams = [k._bind(X, threads)(Y) for k in varying] if len(varying) > 1 else []
        for i, factor in enumerate(varying or [Constant()]):
            beside = grams[:i] + grams[i + 1 :]
            yield factor, functools.reduce(_core.product_gram, beside, weights), constant

    def _contract(
        self, X: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Contraction:
        found = [
            factor._contract(X, own, threads, amplitude * constant)
            for factor, own, constant in self._product_rule(X, X, weights, threads)
        ]
        total, rest = found[-1].total, iter(found)
        each = (
            k._as_factor_of(total) if isinstance(k, Constant) else next(rest)
            for k in self._factors()
        )
        return Contraction(total, np.concatenate([by_theta for _, by_theta in each]))

    def _query_gradient(
        self, X: Floats, Y: Floats, weights: _core.Gram, threads: int, amplitude: float = 1.0
    ) -> Floats:
        gradient = np.zeros(Y.shape)
        for factor, own, constant in self._product_rule(X, Y, weights, threads):
            gradient += factor._query_gradient(X, Y, own, threads, amplitude * constant)
        return gradient

    def _diagonal_gradient(self, Y: Floats) -> Floats:
        gradient = np.zeros(Y.shape)
        for factor, other in itertools.permutations(self._parts()):
            if (by_factor := factor._diagonal_gradient(Y)).any():
                gradient += by_factor * other.diag(Y)[:, np.newaxis]
        return gradient

    def _has_amplitude(self) -> bool:
        return any(factor._has_amplitude() for factor in self._parts())

    def _scaled(self, factor: float) -> Kernel:
        if self.k2._has_amplitude() and not isinstance(self.k1, Constant):
            return Product(self.k1, self.k2._scaled(factor))
        return Product(self.k1._scaled(factor), self.k2)

    def _with_fixed_amplitude(self) -> Kernel:
        return self._map(lambda factor: factor._with_fixed_amplitude())

    def _with_limits(self, X: Floats, variance: float) -> Kernel:
        return Product(
            self.k1._with_limits(X, variance / self.k2._typical_variance(X)),
            self.k2._with_limits(X, variance / self.k1._typical_variance(X)),
        )


def _join(
    operation: Callable[[_core.Gram, _core.Gram], _core.Gram], parts: list[BoundKernel]
) -> BoundKernel:
    return lambda Y: functools.reduce(operation, [part(Y) for part in parts])


def _call_repr(kernel: Kernel, params: Mapping[str, Any]) -> str:
    given = (f"{name}={value!r}" for name, value in params.items() if value not in (None, ()))
    return f"{type(kernel).__name__}({', '.join(given)})"


def _bracket(kernel: Kernel, needs_brackets: type | tuple[type, ...]) -> str:
    return f"({kernel!r})" if isinstance(kernel, needs_brackets) else repr(kernel)


def _plain(value: Any) -> Any:
    if isinstance(value, Kernel):
        return value._get_state()
    if isinstance(value, Mapping):
        return {name: list(interval) for name, interval in value.items()}
    return list(value) if isinstance(value, tuple) else value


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

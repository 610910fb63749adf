"""A stand-in for an array, which records the NumPy calls made on it as the nodes of a graph.

So the code that maps a kernel's features, or encodes a table, is its own exporter. It must keep to
the functions below, and must neither branch on values nor assign to elements.

Each tensor carries an example that has no rows. NumPy works out every shape and type from those,
and a length of 0 stands for the number of rows.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike
from onnx import helper
from scipy.special import expit

from gramian.interop._onnx.graph import Graph, declaration

Array: TypeAlias = Any  # a Tensor, or an ndarray that is known at the export

# The opset from which an operator's axes are an input, and no attribute.
_AXES_AS_INPUT = {"ReduceMax": 18, "ReduceSum": 13, "Unsqueeze": 13}


class UntraceableError(Exception):
    """Code did something with a tensor that no node records."""


class Tensor(NDArrayOperatorsMixin):
    """The value called `name` in a `graph`, which has the shape and the type of `example`."""

    def __init__(self, graph: Graph, name: str, example: Any) -> None:
        self.graph, self.name = graph, name
        self.shape: tuple[int, ...] = np.shape(example)
        self.dtype: np.dtype[Any] = np.asarray(example).dtype
        self.example, self.ndim = (
            np.broadcast_to(np.ones((), self.dtype), self.shape),
            len(self.shape),
        )

    def node(self, operator: str, *others: Array, like: Any, **attributes: Any) -> Tensor:
        """Apply an ONNX operator to this and `others`, for a result `like` an example."""
        names = [self.beside(each).name for each in (self, *others)]
        return Tensor(self.graph, self.graph.add(operator, *names, **attributes), like)

    def beside(self, value: Array) -> Tensor:
        """Return a tensor as it is, and anything else as a constant of the same graph."""
        if isinstance(value, Tensor):
            return value
        return Tensor(self.graph, self.graph.constant(np.asarray(value)), value)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tensor:
        del copy
        if self.dtype == dtype:
            return self
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.node("Cast", like=np.empty(self.shape, dtype), to=code)

    def reshape(self, *shape: int) -> Tensor:
        """Give a new shape, in which the rows keep their axis."""
        return self.node("Reshape", np.array(shape, np.int64), like=self.example.reshape(shape))

    @property
    def T(self) -> Tensor:  # noqa: N802
        return self.node("Transpose", like=self.example.T)

    def sum(self, axis: int, *, keepdims: bool = False) -> Tensor:
        like = self.example.sum(axis, keepdims=keepdims)
        return self._along("ReduceSum", axis, like, keepdims=int(keepdims))

    def max(self, axis: int) -> Tensor:
        return self._along("ReduceMax", axis, self.example.max(axis), keepdims=0)

    def argmax(self, axis: int) -> Tensor:
        like = self.example.argmax(axis).astype(np.int64)
        return self.node("ArgMax", like=like, axis=axis, keepdims=0)

    def __getitem__(self, key: Any) -> Tensor:
        """Index by slices, new axes and positions. Each applies to its axis alone."""
        result, axis = self, 0
        for index in key if isinstance(key, tuple) else [key]:
            selected = result._select(index, axis)
            result, axis = selected, axis + 1 + selected.ndim - result.ndim - (index is None)
        return result

    def __iter__(self) -> Iterator[Tensor]:
        if not self.shape[0]:
            raise UntraceableError("it loops over the rows")
        return (self[position] for position in range(self.shape[0]))

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        if method == "outer":
            return ufunc(inputs[0][:, np.newaxis], inputs[1][np.newaxis])
        if method == "__call__" and not options and ufunc in _COMPOSED:
            return _COMPOSED[ufunc](*inputs)
        if method == "__call__" and not options and ufunc in _OPERATORS:
            return self._arithmetic(ufunc, inputs)
        raise UntraceableError(f"it calls numpy.{ufunc.__name__}")

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in _COMPOSED:
            raise UntraceableError(f"it calls numpy.{function.__name__}")
        return _COMPOSED[function](*arguments, **options)

    def __array__(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise UntraceableError("it needs the values of its input")

    __bool__ = __len__ = __setitem__ = __array__

    def _arithmetic(self, ufunc: np.ufunc, inputs: Sequence[Array]) -> Tensor:
        examples = [_example(each) for each in inputs]
        with np.errstate(all="ignore"):
            like = ufunc(*examples)
        dtype = np.result_type(*examples) if like.dtype == bool else like.dtype
        first, *others = (self._operand(each, dtype, like.ndim) for each in inputs)
        return first.node(_OPERATORS[ufunc], *others, like=like, **_ATTRIBUTES.get(ufunc, {}))

    def _operand(self, value: Array, dtype: DTypeLike, ndim: int) -> Tensor:
        if isinstance(value, Tensor):
            return value.astype(dtype)
        # onnxruntime would fuse a scalar factor into a matrix product, and round it to float32.
        return self.beside(np.array(value, dtype, ndmin=ndim))

    def _select(self, index: Any, axis: int) -> Tensor:
        if isinstance(index, slice) and index == slice(None):
            return self
        if isinstance(index, Tensor) and index.dtype == bool:
            raise UntraceableError("it selects by a mask")
        positions = np.zeros(index.shape, int) if isinstance(index, Tensor) else index
        like = self.example[(*[slice(None)] * axis, positions)]
        if index is None:
            return self._along("Unsqueeze", axis, like)
        if isinstance(index, slice):
            index = np.arange(self.shape[axis])[index]
        return self.node("Gather", self._operand(index, np.int64, 0), like=like, axis=axis)

    def _along(self, operator: str, axis: int, like: Any, **attributes: Any) -> Tensor:
        if self.graph.opset < _AXES_AS_INPUT[operator]:
            return self.node(operator, like=like, axes=[axis], **attributes)
        return self.node(operator, np.array([axis], np.int64), like=like, **attributes)


def fold(step: Callable[[Array, Array], Array], count: Array, start: Array) -> Array:
    """Apply ``state = step(i, state)`` for each i below `count`, as one loop node."""
    graph, any_shape = start.graph, [None] * start.ndim
    with graph.body() as nodes:
        i, goes_on, state = (
            Tensor(graph, graph.new_name(), like) for like in (np.int64(0), True, start.example)
        )
        result, still_goes_on = step(i, state), goes_on.node("Identity", like=True)
    inputs, outputs = (
        [declaration(each.name, each.dtype, any_shape[: each.ndim]) for each in tensors]
        for tensors in ([i, goes_on, state], [still_goes_on, result])
    )
    body = helper.make_graph(nodes, graph.new_name(), inputs, outputs)
    trips = start._operand(count, np.int64, 0)
    return trips.node("Loop", True, start, like=result.example, body=body)


def in_batches(function: Callable[[Array], Array], X: Tensor, size: int, width: int) -> Array:
    """Return the `width` columns of ``function(X)``, from `size` rows at a time."""

    def append(i: Array, done: Array) -> Array:
        start = i[np.newaxis] * size
        return np.vstack([done, function(X.node("Slice", start, start + size, like=X.example))])

    n_rows = _shape(X)[0]
    count = (n_rows + (size - 1)).node("Div", np.int64(size), like=n_rows.example)
    return fold(append, count, X.beside(np.empty((0, width))))


def _example(value: Array) -> Any:
    return value.example if isinstance(value, Tensor) else value


def _any_tensor(values: Sequence[Array]) -> Tensor:
    return next(each for each in values if isinstance(each, Tensor))


def _shape(X: Tensor) -> Array:
    return X.node("Shape", like=np.empty(X.ndim, np.int64))


def _zeros_like(X: Tensor, dtype: DTypeLike | None = None) -> Tensor:
    zero = np.zeros((), dtype or X.dtype)
    return X.beside(zero).node("Expand", _shape(X), like=np.broadcast_to(zero, X.shape))


def _where(condition: Array, chosen: Array, otherwise: Array) -> Tensor:
    values = condition, chosen, otherwise
    like, tensor = np.where(*map(_example, values)), _any_tensor(values)
    choices = (tensor._operand(each, like.dtype, like.ndim) for each in (chosen, otherwise))
    return tensor.beside(condition).node("Where", *choices, like=like)


def _concatenate(arrays: Sequence[Array], axis: int = 0) -> Tensor:
    like, tensor = np.concatenate([_example(each) for each in arrays], axis), _any_tensor(arrays)
    first, *others = (tensor._operand(each, like.dtype, like.ndim) for each in arrays)
    return first.node("Concat", *others, like=like, axis=axis)


def _stack(arrays: Sequence[Array], axis: int = 0) -> Tensor:
    new_axis = (*[slice(None)] * (axis % (arrays[0].ndim + 1)), np.newaxis)
    return _concatenate([each[new_axis] for each in arrays], axis)


def _stack_as_matrices(arrays: Sequence[Array], axis: int) -> Tensor:
    new_axis = (*[slice(None)] * axis, np.newaxis)
    return _concatenate([each[new_axis] if each.ndim == 1 else each for each in arrays], axis)


def _interp(x: Array, knots: Sequence[float], values: Sequence[float]) -> Array:
    """Add up a ramp from each knot to the next."""
    slopes, ends = np.append(np.diff(values) / np.diff(knots), 0), [*knots[1:], knots[-1]]
    return values[0] + (slopes * (np.clip(x[:, np.newaxis], knots, ends) - knots)).sum(axis=1)


def _log1p(x: Array) -> Array:
    """Correct for the rounding of 1 + x, as Goldberg (1991) does."""
    rounded = 1 + x
    return np.where(rounded == 1, x, np.log(rounded) * (x / (rounded - 1)))


def _remainder(x: Array, period: Array) -> Array:
    rest = np.fmod(x, period)
    return np.where(rest * period < 0, rest + period, rest)


_OPERATORS = {
    np.absolute: "Abs",
    np.add: "Add",
    np.divide: "Div",
    np.equal: "Equal",
    np.exp: "Exp",
    np.fmod: "Mod",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.log: "Log",
    np.logical_not: "Not",
    np.logical_or: "Or",
    np.matmul: "MatMul",
    np.maximum: "Max",
    np.minimum: "Min",
    np.multiply: "Mul",
    np.negative: "Neg",
    np.power: "Pow",
    np.sin: "Sin",
    np.sqrt: "Sqrt",
    np.subtract: "Sub",
    np.tanh: "Tanh",
}
_ATTRIBUTES: dict[np.ufunc, dict[str, int]] = {np.fmod: {"fmod": 1}}
# Functions for which ONNX has no operator, or onnxruntime none in float64.
_COMPOSED: dict[Any, Callable[..., Array]] = {
    expit: lambda x: 1 / (1 + np.exp(-x)),
    np.arcsinh: lambda x: np.copysign(np.log(abs(x) + np.sqrt(x * x + 1)), x),
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    np.column_stack: functools.partial(_stack_as_matrices, axis=1),
    np.concatenate: _concatenate,
    np.copysign: lambda size, sign: np.where(sign < 0, -abs(size), abs(size)),
    np.cos: lambda x: np.sin(math.pi / 2 - x),
    np.expm1: lambda x: np.tanh(x / 2) * (np.exp(x) + 1),
    np.hstack: lambda arrays: _concatenate(arrays, min(arrays[0].ndim - 1, 1)),
    np.interp: _interp,
    np.isnan: lambda x: np.logical_not(x == x),  # noqa: PLR0124
    np.log1p: _log1p,
    np.outer: np.multiply.outer,
    np.radians: lambda x: x * (math.pi / 180),
    np.remainder: _remainder,
    np.square: lambda x: x * x,
    np.stack: _stack,
    np.vstack: functools.partial(_stack_as_matrices, axis=0),
    np.where: _where,
    np.zeros_like: _zeros_like,
}

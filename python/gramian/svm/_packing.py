"""Packed support vectors, kept from one prediction to the next.

A packing lives here and not on its model, so that it is never pickled, copied or compared. It is
kept only for read-only arrays, and used only while the model holds those very arrays, so it can't
go stale. Vectors that someone has made writable are packed afresh for each prediction.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast
from weakref import ref

from numpy.typing import NDArray

from gramian._checks.points import is_sparse
from gramian.kernels import Kernel

_Packed = TypeVar("_Packed")


class _Packing(NamedTuple):
    sources: tuple[object, ...]
    result: object


# A WeakKeyDictionary would clean up in Python code, where a Ctrl-C is lost.
_packings: dict[ref[object], _Packing] = {}


def freeze(matrix: Any) -> Any:
    """Make a dense or CSR matrix read-only, and return it."""
    for array in _arrays(matrix):
        array.flags.writeable = False
    return matrix


def packed(model: object, kernel: Kernel, vectors: Any, pack: Callable[[], _Packed]) -> _Packed:
    """Return what `pack` makes of a model's kernel and vectors, which it need do only once."""
    arrays = _arrays(vectors)
    if any(array.flags.writeable for array in arrays):
        forget(model)
        return pack()
    sources = (kernel, vectors, *arrays)
    packing = _packings.get(ref(model))
    if packing is None or list(map(id, packing.sources)) != list(map(id, sources)):
        packing = _Packing(sources, pack())
        _packings[ref(model, _packings.pop)] = packing
    return cast(_Packed, packing.result)


def forget(model: object) -> None:
    """Free the model's packing, if it has one."""
    _packings.pop(ref(model), None)


def _arrays(matrix: Any) -> tuple[NDArray[Any], ...]:
    return (matrix.data, matrix.indices, matrix.indptr) if is_sparse(matrix) else (matrix,)

"""The nodes of an ONNX graph while it is being written, and the refusal of what it can't hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, ValueInfoProto, helper, numpy_helper

OPSET, ML_OPSET, ML_DOMAIN = 17, 2, "ai.onnx.ml"
_MOST_BYTES = 2_100_000_000  # of constants, since a protocol buffer ends at 2 GiB


def refusal(what: str, way_out: str = "Use gramian.save instead.") -> ValueError:
    """Return the error for something that has no graph."""
    return ValueError(f"An ONNX graph can't express {what}. {way_out}")


def declaration(name: str, dtype: np.dtype[Any], shape: Any) -> ValueInfoProto:
    """Describe an input or an output. None in `shape` is any length."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


class Graph:
    """A list of nodes, whose values are named by a `prefix` and a number."""

    def __init__(self, prefix: str = "gramian", opset: int = OPSET) -> None:
        self.nodes: list[NodeProto] = []
        self.opset = opset
        self._names = (f"{prefix}/{number}" for number in itertools.count())
        self._n_bytes = 0

    def new_name(self) -> str:
        return next(self._names)

    def add(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        name = self.new_name()
        self.nodes.append(helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name

    def constant(self, array: NDArray[Any]) -> str:
        self.require_room(array.nbytes)
        self._n_bytes += array.nbytes
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(array)))

    def require_room(self, n_bytes: int) -> None:
        """Refuse constants that would take the graph past what a file can hold."""
        if (total := self._n_bytes + n_bytes) > _MOST_BYTES:
            raise refusal(
                f"{total / 1e9:,.1f} GB of dense vectors, as it holds at most 2.1 GB",
                "Fit on fewer rows or features, or use gramian.save.",
            )

    @contextmanager
    def body(self) -> Iterator[list[NodeProto]]:
        """Collect the nodes that the block adds in a list of their own, for a loop."""
        outer, self.nodes = self.nodes, []
        try:
            yield self.nodes
        finally:
            self.nodes = outer

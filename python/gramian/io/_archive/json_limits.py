"""The limits on a saved model's JSON, whose values take far more memory than their text.

A fixed size would refuse real models, whose parameters can list millions of rows. But the writer
gives each value an indented line, so the limit is on how densely they are packed.
"""

from __future__ import annotations

import numpy as np

from gramian._runtime.memory import require_memory

_FREE_VALUES = 100_000
_TEXT_PER_VALUE, _TEXT_PER_CONTAINER = 5, 16  # the fewest bytes, on average
_MEMORY_PER_VALUE, _MEMORY_PER_CONTAINER = 200, 600
_COUNTING_COPIES = 4


def check_json_limits(name: str, content: bytes) -> None:
    """Refuse a document before it is parsed, if it holds too much for its size or for memory."""
    alternative = "Free some memory, or use a larger machine."
    require_memory(_COUNTING_COPIES * len(content), f"Reading {name}", alternative)
    n_values, n_containers = _count_values(content)
    for count, text_each, what in (
        (n_containers, _TEXT_PER_CONTAINER, "lists and objects"),
        (n_values, _TEXT_PER_VALUE, "values"),
    ):
        if count > (limit := _FREE_VALUES + len(content) // text_each):
            raise ValueError(
                f"{name} holds {count:,} {what}, and the limit for its size is {limit:,}. Keep "
                "long lists among the parameters as NumPy arrays, and save the model again."
            )
    require_memory(
        _MEMORY_PER_VALUE * n_values + _MEMORY_PER_CONTAINER * n_containers,
        f"The {n_values:,} values of {name}",
        alternative,
    )


def _count_values(content: bytes) -> tuple[int, int]:
    """Return about how many values there are, and how many of those are lists or objects."""
    codes = np.frombuffer(content.replace(rb"\\", b"").replace(rb"\"", b""), np.uint8)
    is_in_string = np.logical_xor.accumulate(codes == ord('"'))
    syntax = codes[~is_in_string].tobytes()
    n_containers = syntax.count(b"[") + syntax.count(b"{")
    return syntax.count(b",") + n_containers, n_containers

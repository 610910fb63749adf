"""The values that a parameter may take."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from gramian._checks.errors import InputError, Parameter
from gramian._runtime import threads


@dataclass(frozen=True)
class Rule:
    """The values that a parameter may take, in words and as a test. ``a | b`` allows both."""

    expected: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.expected}, or {other.expected}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, name: str, value: object) -> None:
        """Raise an error that names the parameter, unless `value` is allowed."""
        if not self.accepts(value):
            raise InputError(Parameter(name), f" must be {self.expected}; got {value!r}.")


def one_of(*options: str) -> Rule:
    """Allow these strings."""
    return Rule(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options
    )


def integer(low: int, high: float = math.inf) -> Rule:
    """Allow the integers from `low` to `high`, both included."""
    return Rule(
        f"an integer of at least {low}" if high == math.inf else f"an integer from {low} to {high}",
        lambda value: isinstance(value, Integral) and low <= int(value) <= high,
    )


def _number(expected: str, accepts: Callable[[float], bool]) -> Rule:
    def is_allowed(value: Any) -> bool:
        too_large_for_a_float = isinstance(value, int) and abs(value) > sys.float_info.max
        return isinstance(value, Real) and not too_large_for_a_float and accepts(float(value))

    return Rule(expected, is_allowed)


ANY = Rule("anything", lambda _value: True)
NONE = Rule("None", lambda value: value is None)
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
FINITE = _number("a finite number", math.isfinite)
NON_NEGATIVE = _number("a finite number of at least 0", lambda value: 0 <= value < math.inf)
POSITIVE = _number("a finite number above 0", lambda value: 0 < value < math.inf)
POSITIVE_OR_INFINITE = _number("a number above 0 (inf is allowed)", lambda value: value > 0)
SHARE = _number("a number above 0 and at most 1, such as 0.1", lambda value: 0 < value <= 1)
PROPER_SHARE = _number("a number above 0 and below 1, such as 0.01", lambda value: 0 < value < 1)
VERBOSE = BOOLEAN | integer(0)
THREADS = Rule(threads.ALLOWED_COUNTS, threads.is_allowed_count)
RANDOM_STATE = (
    NONE
    | integer(0, 2**32 - 1)
    | Rule("a numpy RandomState", lambda value: isinstance(value, np.random.RandomState))
)

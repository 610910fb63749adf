"""How a kernel declares its parameters, and the checks that make plain, hashable values of them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gramian._checks.rules import Rule

# One number for all features, or one for each. A kernel stores the latter as a tuple.
PerFeature: TypeAlias = float | Sequence[float] | NDArray[Any]


@dataclasses.dataclass(frozen=True)
class Declaration:
    """What a parameter may be, and how it is stored."""

    rule: Rule
    stored_as: Callable[[Any], Any] = float
    is_optional: bool = False
    is_learned: bool = False
    per_feature: bool = False

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` in its stored form, or refuse it."""
        value = _plain(value)
        if value is None and self.is_optional:
            return None
        if self.per_feature and _is_list(value):
            return tuple(self._entry(f"{name}[{i}]", each) for i, each in enumerate(value))
        return self._entry(name, value)

    def _entry(self, name: str, value: Any) -> Any:
        rule = self.rule  # To Python, True is a number. Here it is a slip.
        Rule(rule.expected, lambda v: not isinstance(v, bool) and rule.accepts(v)).check(
            name, value
        )
        return self.stored_as(value)


def parameter(default: Any, rule: Rule, stored_as: Callable[[Any], Any] = float) -> Any:
    """Declare a parameter that no optimiser changes."""
    return _field(default, Declaration(rule, stored_as, default is None))


def hyperparameter(default: float | None, rule: Rule, *, per_feature: bool = False) -> Any:
    """Declare a parameter that can be learned. None acts as 1, until a fit takes it from data."""
    return _field(default, Declaration(rule, float, default is None, True, per_feature))


def _field(default: Any, declaration: Declaration) -> Any:
    return dataclasses.field(default=default, metadata={"declaration": declaration})


class Bounds(Mapping[str, tuple[float, float]]):
    """A dictionary of intervals that is read-only, hashable and picklable."""

    def __init__(self, intervals: Mapping[str, tuple[float, float]]) -> None:
        self._intervals = dict(intervals)

    def __getitem__(self, name: str) -> tuple[float, float]:
        return self._intervals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return repr(self._intervals)


def _plain(value: Any) -> Any:
    """Turn arrays, Series and NumPy scalars into lists and Python numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes) and len(value) > 0


def _is_list_of(kind: type, value: Any) -> bool:
    return _is_list(value) and all(isinstance(v, kind) and not isinstance(v, bool) for v in value)


def _are_positions(dims: Any) -> bool:
    return _is_list_of(Integral, dims) and min(dims) >= 0 and len(set(dims)) == len(dims)


COLUMNS = Rule(
    "a list of different column positions counted from 0, such as [0, 2]", _are_positions
)
_NAMES = Rule("a tuple of names, such as ('length_scale',)", lambda v: isinstance(v, Iterable))
_INTERVALS = Rule("a dict, such as {'length_scale': (0.1, 10)}", lambda v: isinstance(v, Mapping))
_INTERVAL = Rule(
    "a pair (low, high) with low < high (or use fixed=)",
    lambda ends: _is_list_of(Real, ends) and len(ends) == 2 and ends[0] < ends[1],
)


def positions(columns: Iterable[Any]) -> tuple[int, ...]:
    """Return the stored form of ``active_dims``."""
    return tuple(map(int, columns))


def check_columns(active_dims: Sequence[int] | None, n_features: int) -> None:
    """Refuse points that lack some of these columns."""
    if active_dims is not None and max(active_dims) >= n_features:
        raise ValueError(
            f"active_dims names column {max(active_dims)}, but the points have only "
            f"columns 0 to {n_features - 1}."
        )


def check_fixed(fixed: Any, hyperparameters: Iterable[str]) -> tuple[str, ...]:
    """Return the option ``fixed`` in its stored form, or refuse it."""
    _NAMES.check("fixed", fixed)
    return _known_names("fixed", [fixed] if isinstance(fixed, str) else fixed, hyperparameters)


def check_bounds(
    bounds: Any, hyperparameters: Mapping[str, Declaration], values: Mapping[str, Any]
) -> Bounds | None:
    """Return the option ``bounds`` in its stored form, or refuse it."""
    if bounds is None:
        return None
    _INTERVALS.check("bounds", bounds)
    intervals = {
        name: _check_interval(name, _plain(bounds[name]), hyperparameters[name].rule, values[name])
        for name in _known_names("bounds", bounds, hyperparameters)
    }
    return Bounds(intervals) or None


def _known_names(option: str, names: Iterable[Any], known: Iterable[str]) -> tuple[str, ...]:
    """Return `names` in the kernel's own order, so that equal kernels compare equal."""
    names, known = list(names), list(known)
    for name in names:
        if name not in known:
            raise ValueError(
                f"{option} names {name!r}, which is not one of this kernel's hyperparameters: "
                f"{known}."
            )
    return tuple(name for name in known if name in names)


def _check_interval(name: str, ends: Any, rule: Rule, value: Any) -> tuple[float, float]:
    _INTERVAL.check(f"bounds[{name!r}]", ends)
    low, high = map(float, ends)
    if low < 0 and not rule.accepts(-1.0):
        raise ValueError(f"bounds[{name!r}] must be non-negative, as {name} is; got {ends!r}.")
    if value is not None and not low <= np.min(value) <= np.max(value) <= high:
        raise ValueError(
            f"{name}={value!r} lies outside its bounds {(low, high)}. "
            "Give a value inside them, or widen them."
        )
    return low, high

"""Checks that turn a kernel's parameters into plain, hashable values.

A name means the same in every kernel, so each name has one check.
"""

import math
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# One number for all features, or one for each. A kernel stores the latter as a tuple.
PerFeature: TypeAlias = float | Sequence[float] | NDArray[Any]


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


def check_kernel_parameters(
    given: dict[str, Any], hyperparameters: tuple[str, ...]
) -> dict[str, Any]:
    """Return all the parameters of a kernel in their stored form, or raise a ValueError."""
    params = {name: _CHECKS[name](name, v) for name, v in given.items() if name in _CHECKS}
    params["fixed"] = _check_fixed(given["fixed"], hyperparameters)
    params["bounds"] = _check_bounds(given["bounds"], {n: params[n] for n in hyperparameters})
    if dims := params["active_dims"]:
        check_scale_counts(params, len(dims), f"active_dims selects {len(dims)}")
    return params


def check_scale_counts(params: dict[str, Any], n_features: int, reason: str) -> None:
    """Refuse a per-feature parameter that doesn't have `n_features` values."""
    for name in ("length_scale", "period"):
        if isinstance(values := params.get(name), tuple) and len(values) != n_features:
            raise ValueError(
                f"{name} has values for {len(values)} feature(s), but {reason}. "
                "Give one value per feature, or a single number for all."
            )


def _invalid(name: str, requirement: str, value: object) -> ValueError:
    return ValueError(f"{name} must be {requirement}; got {value!r}.")


def _plain(value: Any) -> Any:
    """Turn arrays, Series and NumPy scalars into lists and Python numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _is_number(value: object, kind: type = numbers.Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes) and len(value) > 0


_Check: TypeAlias = Callable[[str, Any], Any]


def _number(requirement: str, holds: Callable[[float], bool]) -> _Check:
    def check(name: str, value: Any) -> float:
        fits_a_float = not isinstance(value, int) or abs(value) <= sys.float_info.max
        if not (_is_number(_plain(value)) and fits_a_float and holds(float(value))):
            raise _invalid(name, requirement, value)
        return float(value)

    return check


_finite = _number("a finite number", math.isfinite)
_non_negative = _number("a finite number that is not negative", lambda x: 0 <= x < math.inf)
_positive = _number("a positive, finite number", lambda x: 0 < x < math.inf)
# The core multiplies by the reciprocal, which overflows for a subnormal number.
_length = _number("a positive number, at least 2.3e-308", lambda x: x >= sys.float_info.min)


def _per_feature(check: _Check, name: str, value: Any) -> float | tuple[float, ...]:
    if _is_list(values := _plain(value)):
        return tuple(check(f"{name}[{i}]", each) for i, each in enumerate(values))
    return float(check(name, value))


def _check_degree(name: str, value: Any) -> int:
    if not (_is_number(value, numbers.Integral) and 0 <= value < 2**31):
        raise _invalid(name, "an integer from 0 to 2**31 - 1", value)
    return int(value)


def _check_active_dims(name: str, value: Any) -> tuple[int, ...] | None:
    if value is None:
        return None
    dims = _plain(value)
    if not (_is_list(dims) and all(_is_number(d, numbers.Integral) and d >= 0 for d in dims)):
        raise _invalid(name, "a list of column positions counted from 0, such as [0, 2]", value)
    if len(set(dims)) < len(dims):
        raise _invalid(name, "free of repeats", value)
    return tuple(map(int, dims))


_CHECKS: dict[str, _Check] = {
    "active_dims": _check_active_dims,
    "alpha": _positive,
    "coef0": _finite,
    "degree": _check_degree,
    "gamma": _non_negative,
    "length_scale": lambda name, v: None if v is None else _per_feature(_length, name, v),
    "nu": _number("0.5, 1.5 or 2.5 (for infinity, use RBF)", lambda x: x in (0.5, 1.5, 2.5)),
    "period": lambda name, v: _per_feature(_positive, name, v),
    "value": _positive,
}


def _known_names(option: str, names: Iterable[Any], hyperparameters: Sequence[str]) -> list[str]:
    """Return `names` in the kernel's own order, so that equal kernels compare equal."""
    names = list(names)
    for name in names:
        if name not in hyperparameters:
            raise ValueError(
                f"{option} names {name!r}, which is not one of this kernel's hyperparameters: "
                f"{list(hyperparameters)}."
            )
    return [name for name in hyperparameters if name in names]


def _check_fixed(fixed: Any, hyperparameters: tuple[str, ...]) -> tuple[str, ...]:
    if not isinstance(fixed, Iterable):
        raise _invalid("fixed", "a tuple of names, such as ('length_scale',)", fixed)
    names = [fixed] if isinstance(fixed, str) else fixed
    return tuple(_known_names("fixed", names, hyperparameters))


def _check_bounds(bounds: Any, values: dict[str, Any]) -> Bounds | None:
    if bounds is None:
        return None
    if not isinstance(bounds, Mapping):
        raise _invalid("bounds", "a dict, such as {'length_scale': (0.1, 10)}", bounds)
    names = _known_names("bounds", bounds, list(values))
    return Bounds({n: _check_interval(n, bounds[n], values[n]) for n in names}) or None


def _check_interval(name: str, interval: Any, value: Any) -> tuple[float, float]:
    label, ends = f"bounds[{name!r}]", _plain(interval)
    if not (_is_list(ends) and len(ends) == 2 and all(map(_is_number, ends)) and ends[0] < ends[1]):
        raise _invalid(label, "a pair (low, high) with low < high (or use fixed=)", interval)
    low, high = map(float, ends)
    if low < 0 and name != "coef0":
        raise _invalid(label, f"non-negative, as {name} is", interval)
    if value is not None and not low <= np.min(value) <= np.max(value) <= high:
        raise ValueError(
            f"{name}={value!r} lies outside its bounds {(low, high)}. "
            "Give a value inside them, or widen them."
        )
    return low, high

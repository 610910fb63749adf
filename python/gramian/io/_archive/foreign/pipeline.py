"""``Pipeline``, whose fitted steps are one of its parameters."""

from __future__ import annotations

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from gramian._state.records import Fields, Record
from gramian.io._archive.foreign.layout import Layout


def is_fitted(model: Any) -> bool:
    """Tell whether it is an estimator that is ready for use: of a pipeline, in every step."""
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if step not in (None, "passthrough"))
        return all(map(is_fitted, steps))
    if not isinstance(model, BaseEstimator):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def check_parts(parts: Any, parameter: str, length: int, words: tuple[str | None, ...]) -> None:
    """Refuse all but tuples of this length, of a name and then an estimator or one of `words`."""

    def is_valid(part: Any) -> bool:
        if not (isinstance(part, tuple | list) and len(part) == length):
            return False
        is_word = isinstance(part[1], str | None) and part[1] in words
        return isinstance(part[0], str) and (is_word or isinstance(part[1], BaseEstimator))

    if not (isinstance(parts, list | tuple) and all(map(is_valid, parts))):
        raise ValueError(
            f"Each of {parameter} must have {length} items, starting with a name and then an "
            f"estimator or one of {list(words)}."
        )
    if len({part[0] for part in parts}) < len(parts):
        raise ValueError(f"Each of {parameter} must have a name of its own.")


def check_steps(model: Any) -> None:
    """Refuse steps that make no pipeline."""
    check_parts(model.steps, "steps", 2, (None, "passthrough"))
    if not model.steps:
        raise ValueError("A Pipeline must have steps.")
    for name, step in model.steps[:-1]:
        if isinstance(step, BaseEstimator) and not hasattr(step, "transform"):
            raise ValueError(f"The step {name!r} must be the last, since it can't transform.")


def _get_state(model: Any) -> Fields | None:
    check_steps(model)
    return {} if is_fitted(model) else None


def _set_state(model: Any, _state: Record, _names: object) -> None:
    if not is_fitted(model):
        raise ValueError("Each step of a fitted Pipeline must have a state.")


# Its `memory` is left out: a later fit would unpickle whatever is in the folder that a file named.
LAYOUTS = {Pipeline: Layout("steps transform_input verbose", _get_state, _set_state)}

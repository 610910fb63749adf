"""What the file needs to know of one of scikit-learn's classes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sklearn import config_context

from gramian._state.records import Fields, Record


@dataclass(frozen=True)
class Layout:
    """The parameters that are stored, and the way from a fitted model to its state and back.

    A state holds live estimators, which become fields later. ``set_state`` gets a model that has
    only its parameters, and the names of its features, if there are any.
    """

    parameters: str  # their names, with spaces between
    get_state: Callable[[Any], Fields | None]  # None if the model is not fitted
    set_state: Callable[[Any, Record, list[str] | None], None]


@contextmanager
def standing_in(model: Any, **parameters: Any) -> Iterator[None]:
    """Give the model other parameters for a while, under which to fit it to stand-in rows."""
    own = {name: getattr(model, name) for name in parameters}
    vars(model).update(parameters)
    with config_context(transform_output="default", enable_metadata_routing=False):
        yield
    vars(model).update(own)

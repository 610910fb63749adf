"""Public names, under which classes print and are pickled wherever their code lives."""

from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(module: str) -> Callable[[_Class], _Class]:
    """Make a class go by the `module` that exports it."""

    def publish(kind: _Class) -> _Class:
        kind.__module__ = module
        return kind

    return publish

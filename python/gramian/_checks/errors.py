"""Errors and warnings whose messages keep their parts, so that a command line can reword them."""

from __future__ import annotations

import contextlib
import inspect
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

# A warning at the end of one of our context managers comes through contextlib.
_NOT_THE_USERS = str(Path(__file__).parents[1]), contextlib.__file__


@dataclass(frozen=True)
class Parameter:
    """A parameter's name in a message, with its value if one is shown."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


@dataclass(frozen=True)
class InPython:
    """Words that make sense only in Python, and what a command line says instead."""

    text: str
    otherwise: str = ""

    def __str__(self) -> str:
        return self.text


Part: TypeAlias = str | Parameter | InPython


class Message(str):
    """Text that remembers the `parts` that it was joined from."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(each for part in parts for each in getattr(part, "parts", [part]))
        return message


class InputError(ValueError):
    """Data or a parameter that can't be used. The message names the cause and the way out.

    Attributes
    ----------
    parameters : tuple of str
        The names of the estimator's parameters that the message blames or suggests changing.

    Examples
    --------
    >>> import gramian
    >>> try:
    ...     gramian.SVC(C=-1).fit([[0], [1]], [0, 1])
    ... except gramian.InputError as error:
    ...     print(error.parameters)
    ('C',)
    """

    __module__ = "gramian"

    def __init__(self, *parts: Part) -> None:
        message = Message(*parts)
        super().__init__(message)
        self.parameters = tuple(each.name for each in message.parts if isinstance(each, Parameter))


class InputTypeError(InputError, TypeError):
    """An `InputError` that is also a `TypeError`, as scikit-learn's is for the same input.

    That is a sparse matrix where a dense one is needed, or an entry such as a dict.
    """

    __module__ = "gramian"


def warn(category: type[Warning], *parts: Part) -> None:
    """Warn with a `Message`, at the line outside this package that led here."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(Message(*parts)), stacklevel=level)

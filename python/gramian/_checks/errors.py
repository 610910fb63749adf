"""Errors and warnings whose messages keep their parts, so that a command line can reword them."""

from __future__ import annotations

import inspect
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

_PACKAGE = str(Path(__file__).parents[1])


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
    """Data or settings that can't be used. ``args[0]`` is the `Message`."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(Message(*parts))


def warn(category: type[Warning], *parts: Part) -> None:
    """Warn with a `Message`, at the line outside this package that led here."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(Message(*parts)), stacklevel=level)

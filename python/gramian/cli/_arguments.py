"""libsvm's command lines: flags first, each followed by its values, and then the files.

argparse can't read them, since ``-w-1 5`` has its label in the flag, and ``-r -1e-3`` a value that
looks like one.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path

from gramian.cli._console import warn
from gramian.io._atomic import check_writable

_OPTIONS_FIRST = "Options must come before the files."


class UsageError(Exception):
    """A command line that is answered with its message, and then the usage."""


def split_flags(
    arguments: list[str], n_values: Mapping[str, int]
) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """Return each flag with its values, and the files. ``-w`` stands for all that start so."""
    flags: list[tuple[str, list[str]]] = []
    words = iter(arguments)
    for word in words:
        if word == "-" or not word.startswith("-"):
            return flags, [word, *words]
        count = n_values.get("-w" if word.startswith("-w") else word)
        if count is None:
            is_joined = n_values.get(word[:2]) and word[2:3] in "0123456789.-+="
            hint = f" (put a blank between {word[:2]} and its value)" if is_joined else ""
            raise UsageError(f"Unknown option: {word}{hint}")
        values = [value for _, value in zip(range(count), words, strict=False)]
        if len(values) < count:
            raise UsageError(f"{word} needs {count} value(s).")
        flags.append((word, values))
    return flags, []


def number(flag: str, text: str, *, may_be_infinite: bool = False) -> float:
    """Return a flag's value. libsvm would take what isn't a number for 0."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) or (may_be_infinite and value == math.inf)):
        raise ValueError(f"{flag} needs a finite number such as 2, 0.5 or 1e-3; got {text!r}.")
    return value


def integer(flag: str, text: str) -> int:
    """Return a flag's whole value."""
    value = number(flag, text)
    if not value.is_integer():
        raise ValueError(f"{flag} needs a whole number; got {text!r}.")
    return int(value)


def switch(flag: str, text: str) -> bool:
    """Return the value of a flag that is 0 or 1."""
    if (value := number(flag, text)) not in (0, 1):
        raise ValueError(f"{flag} needs 0 or 1; got {text!r}.")
    return bool(value)


def take_files(words: list[str], needed: tuple[str, ...], n_optional: int = 0) -> list[str]:
    """Return the files, of which `needed` are the first ones' names in the usage."""
    most = len(needed) + n_optional
    files, extras = words[:most], words[most:]
    for word in files:
        if word.startswith("-") and word != "-":  # libsvm would write a model named -c
            raise UsageError(f"{_OPTIONS_FIRST} For a file named {word}, write ./{word}")
    if missing := needed[len(files) :]:
        raise UsageError(f"Missing: {' '.join(missing)}")
    if extras:  # which libsvm drops in silence
        warn(f"{' '.join(extras)} is ignored. {_OPTIONS_FIRST}")
    return files


def check_output(output: str, *inputs: str) -> None:
    """Refuse an output that can't be written, or that would replace one of the inputs."""
    if output == "-":
        return
    target = Path(output)
    for path in inputs:
        if path != "-" and target.is_file() and target.samefile(path):
            raise ValueError(f"The output would replace the input {path}. Give it another name.")
    check_writable(output)

"""What the commands tell their user."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from gramian._checks.errors import InPython, Message, Parameter, Part

if TYPE_CHECKING:  # SciPy loads later, where Ctrl-C is handled
    from gramian.io._libsvm.text import Rows

_FLAG_OF = {"C": "-c", "nu": "-n", "gamma": "-g", "degree": "-d", "epsilon": "-p", "tol": "-e"}


def in_terms_of_flags(problem: Exception | str) -> str:
    """Return the text of an error or a warning, in which ``nu=0.5`` has become ``-n 0.5``."""
    match problem:
        case Exception(args=[Message(parts=parts)]):
            return "".join(map(_reworded, parts))
    return str(problem)


def _reworded(part: Part) -> str:
    match part:
        case Parameter(name, value) if name in _FLAG_OF:
            return _FLAG_OF[name] if value is None else f"{_FLAG_OF[name]} {value}"
        case InPython(otherwise=words):
            return words
    return str(part)


def say(text: str, *, quiet: bool = False) -> None:
    """Print a line of the summary, at once, so that it keeps its place among other output."""
    if not quiet:
        print(text, flush=True)  # noqa: T201


def warn(text: str) -> None:
    """Print a warning, even in quiet mode."""
    sys.stderr.write(f"WARNING: {text}\n")


def shows_progress(*, quiet: bool = False) -> bool:
    """Whether to draw progress, which only a terminal gets."""
    return not quiet and sys.stderr.isatty()


def counted(blocks: Iterable[Rows], title: str, *, quiet: bool = False) -> Iterator[Rows]:
    """Yield the blocks of a file, and count their rows on the terminal if that lasts."""
    if not shows_progress(quiet=quiet):
        yield from blocks
        return
    from tqdm import tqdm  # noqa: PLC0415 (a script's many short runs do without it)

    with tqdm(desc=title, unit=" rows", delay=1, leave=False) as bar:
        for block in blocks:
            yield block
            bar.update(len(block.lines))

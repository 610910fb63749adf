"""What the commands tell their user, besides errors."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # SciPy loads later, where Ctrl-C is handled
    from gramian.io._libsvm.text import Rows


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

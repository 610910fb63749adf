"""The text that libsvm's data and model files share: numbers, then features as index:value."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian.io._atomic import atomic_write
from gramian.io._libsvm.faults import name_fault

PathLike: TypeAlias = str | os.PathLike[str]
CSR: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

_CODECS: dict[str, Callable[[IO[bytes], Any], Any]] = {
    # gzip.open would record the draft's name, which archivers would give to the unpacked file.
    ".gz": lambda file, mode: gzip.GzipFile("", mode, fileobj=file, mtime=0),
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_BLOCK_CHARACTERS = 2**22
_NUMBERS_AT_ONCE = 2**16
# Both in characters. Without them, a small compressed file could take any memory or time.
_LONGEST_LINE = 250_000_000
_LONGEST_GAP = 50_000_000  # of nothing but blanks and comments
_BYTES_PER_CHARACTER = 8  # of a line, with its copies and its numbers


class Passage(NamedTuple):
    """Some whole lines of text, and the number of the first."""

    text: str
    first_line: int

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that has words, with its number and without its comment."""
        for number, line in enumerate(self.text.split("\n"), self.first_line):
            if words := line.partition("#")[0].strip():
                yield number, words

    def after(self, line: int) -> Passage:
        """Return what follows the line of this number."""
        n_passed = line + 1 - self.first_line
        return Passage("".join(self.text.split("\n", n_passed)[n_passed:]), line + 1)


class Rows(NamedTuple):
    """Some lines of a file. Index j is column j of `X`, which ends at the highest index."""

    leading: NDArray[np.float64]  # the label, or a support vector's coefficients
    X: CSR
    lines: NDArray[np.intp]  # counted from 1


def name_of(path: PathLike) -> str:
    """Return what messages call a file."""
    return "standard input" if path == "-" else os.fspath(path)


def is_compressed(path: PathLike) -> bool:
    """Whether the file's extension names a compression."""
    return Path(path).suffix.lower() in _CODECS


def fault_at(path: PathLike, line: int, cause: str) -> ValueError:
    """Return the error for a malformed line."""
    return ValueError(f"{name_of(path)}, line {line}: {cause}")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a file, decompressed as its extension says, or standard input for ``"-"``."""
    suffix = Path(path).suffix.lower()
    source: Any = nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")  # noqa: SIM115
    with source as file:
        if suffix not in _CODECS:
            yield file
            return
        try:
            with _CODECS[suffix](file, "rb") as decompressed:
                yield decompressed
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            if getattr(error, "errno", None):  # the system's fault, and not the content's
                raise
            raise ValueError(
                f"{name_of(path)} is cut short, damaged or not really a {suffix} file ({error}). "
                "Fetch it again, or correct its extension."
            ) from None


@contextmanager
def as_passages(file: IO[bytes], path: PathLike) -> Iterator[Iterator[Passage]]:
    """Decode an open file a few megabytes at a time, and leave it open."""
    # Comments may be in any 8-bit encoding.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    try:
        yield _passages(text, path)
    finally:
        text.detach()


def _passages(text: IO[str], path: PathLike) -> Iterator[Passage]:
    line, gap = 1, 0
    while block := text.read(_BLOCK_CHARACTERS):
        n_ended = block.count("\n")
        block += _rest_of_line(text, len(block) - block.rfind("\n") - 1, path, line + n_ended)
        if re.sub("#.*", "", block).strip():
            gap = 0
            yield Passage(block, line)
        elif (gap := gap + len(block)) > _LONGEST_GAP:
            raise fault_at(
                path,
                line,
                f"blanks and comments go on for more than {_LONGEST_GAP:,} characters, which is "
                "the limit. Remove them.",
            )
        line += n_ended + 1


def _rest_of_line(text: IO[str], length: int, path: PathLike, line: int) -> str:
    """Finish a line of which `length` characters have been read."""
    pieces = []
    while piece := text.readline(_BLOCK_CHARACTERS):
        pieces.append(piece)
        length += len(piece.removesuffix("\n"))
        if length > _LONGEST_LINE:
            raise fault_at(
                path,
                line,
                f"it is longer than {_LONGEST_LINE:,} characters, which is the limit. Check that "
                "this is the right file, and that it has its line ends.",
            )
        require_memory(
            _BYTES_PER_CHARACTER * (length + _BLOCK_CHARACTERS),  # It is parsed with its block.
            f"Line {line:,} of {name_of(path)}, with {length:,} characters or more,",
            "Check that this is the right file, and that it has its line ends.",
        )
        if piece.endswith("\n"):
            break
    return "".join(pieces)


def write_text(path: PathLike, pieces: Iterable[str]) -> None:
    """Replace a file, compressed as its extension says, or print for ``"-"``."""
    if path == "-":
        sys.stdout.writelines(pieces)
        return
    codec = _CODECS.get(Path(path).suffix.lower())
    with atomic_write(path) as file, codec(file, "wb") if codec else nullcontext(file) as sink:
        for piece in pieces:
            sink.write(piece.encode("ascii"))


def data_blocks(path: PathLike) -> Iterator[Rows]:
    """Read a data file a few megabytes at a time."""
    with open_bytes(path) as file, as_passages(file, path) as passages:
        yield from parse_blocks(passages, path)


def parse_blocks(
    passages: Iterable[Passage], path: PathLike, n_coefficients: int | None = None
) -> Iterator[Rows]:
    """Parse lines that start with a label, unless they have coefficients."""
    n_leading = 1 if n_coefficients is None else n_coefficients
    for text, first_line in passages:
        leading, values, indices, starts, lines, fault = _core.parse_rows(text, n_leading)
        if fault:
            line, word, is_leading = fault
            cause = name_fault(text.split("\n")[line], word, is_leading, n_coefficients)
            raise fault_at(path, first_line + line, cause)
        if len(lines):
            shape = len(lines), int(indices.max(initial=0)) + 1
            X = sparse.csr_array((values, indices, starts), shape=shape)
            yield Rows(leading.reshape(len(lines), n_leading), X, first_line + lines)


def join_blocks(blocks: Iterable[Rows], path: PathLike, n_leading: int = 1) -> Rows:
    """Stack the blocks of a file."""
    parts = [Rows(np.empty((0, n_leading)), sparse.csr_array((0, 1)), np.empty(0, np.intp))]
    n_bytes = 0
    for block in blocks:
        parts.append(block)
        n_bytes += 12 * block.X.nnz + 16 * len(block.lines) + block.leading.nbytes
        require_memory(
            n_bytes
            + _BYTES_PER_CHARACTER * min(n_bytes, _BLOCK_CHARACTERS) // 2,  # and a block's text
            f"Joining the first {block.lines[-1]:,} lines of {name_of(path)}",
            "Split the file, or take a sample of its lines.",
        )
    leading, matrices, lines = zip(*parts, strict=True)
    width = max(X.shape[1] for X in matrices)
    X = sparse.vstack([widened(X, width) for X in matrices], format="csr")
    return Rows(np.concatenate(leading), X, np.concatenate(lines))


def widened(X: Any, width: int) -> CSR:
    """Return a view of a CSR matrix with empty columns added, up to `width`."""
    return sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))


def format_rows(
    leading: NDArray[np.float64], X: CSR, *, value_format: str = "%.17g"
) -> Iterator[str]:
    """Yield the lines of some rows, laid out as libsvm does. 17 digits lose nothing."""
    n_rows, n_leading = leading.shape
    head, feature = "%.17g " * n_leading, f"%d:{value_format} "
    step = max(1, _NUMBERS_AT_ONCE * n_rows // max(1, n_rows, leading.size + 2 * X.nnz))
    for start in range(0, n_rows, step):
        rows = X[start : start + step]
        numbers = np.insert(
            np.column_stack([rows.indices, rows.data]).ravel(),
            np.repeat(2 * rows.indptr[:-1], n_leading),
            leading[start : start + step].ravel(),
        )
        layout = "".join(f"{head}{feature * count}\n" for count in np.diff(rows.indptr).tolist())
        yield layout % tuple(numbers.tolist())


def count_words(text: str) -> int:
    """Count the words in a line, without holding them."""
    is_blank = np.frombuffer(f" {text}".encode(), np.uint8) <= ord(" ")
    return int(np.count_nonzero(is_blank[:-1] > is_blank[1:]))


def parse_numbers(text: str, count: int) -> NDArray[np.float64] | None:
    """Return the `count` finite numbers of a line, or None if it holds anything else."""
    if ":" in text:  # the parser would go on to read features
        return None
    numbers, *_, fault = _core.parse_rows(text, count)
    return None if fault or len(numbers) != count else numbers

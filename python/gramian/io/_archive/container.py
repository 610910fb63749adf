"""The container of a saved model: a ZIP of one JSON document and the arrays that it names.

It turns a tree of dicts, lists, plain values and arrays into a file and back, and knows nothing of
estimators or scikit-learn.
"""

from __future__ import annotations

import io
import itertools
import json
import math
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from gramian._runtime.memory import require_memory
from gramian._runtime.version import __version__
from gramian._state.migrations import VERSION, check_version
from gramian._state.records import Fields, Record
from gramian.io._archive.json_limits import check_json_limits
from gramian.io._atomic import atomic_write

SIGNATURE = b"PK\x03\x04"  # the first bytes of every ZIP file

_DOCUMENT, _CHECKSUMS = "model.json", "checksums.json"
_NUMBER_TYPES = ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_STREAMED_BYTES = 2**24


def is_storable(dtype: np.dtype[Any]) -> bool:
    """Whether arrays of this type mean the same on every machine, and hold no objects."""
    return dtype.str[1:] in _NUMBER_TYPES or (dtype.kind in "SU" and dtype.itemsize > 0)


def write_archive(path: str | os.PathLike[str], fields: Fields) -> None:
    """Write a tree of fields, atomically. Equal trees give equal bytes."""
    arrays: dict[str, NDArray[Any]] = {}
    header = {"format": "gramian", "version": VERSION, "written_by": __version__}
    document = json.dumps(_to_json(header | fields, (), arrays), indent=1, allow_nan=False)
    check_json_limits(_DOCUMENT, document.encode())
    with atomic_write(path) as file, zipfile.ZipFile(_Stream(file), "w") as archive:
        archive.writestr(_entry(_DOCUMENT, len(document)), document)
        for name, array in arrays.items():
            with archive.open(_entry(name, array.nbytes), "w") as member:
                # A strided view keeps the order of its axes, which decides how its sums round.
                packed = array.astype(array.dtype.newbyteorder("<"), copy=not array.flags.forc)
                npy.write_array(member, packed, version=(1, 0), allow_pickle=False)
        # ZIP's own checksums show damage, but any tool that edits a member renews them.
        checksums = json.dumps({entry.filename: entry.CRC for entry in archive.infolist()})
        archive.writestr(_entry(_CHECKSUMS, len(checksums)), checksums)


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[tuple[Fields, int]]:
    """Yield a file's fields and version. A ValueError, from here or the block, names the file."""
    try:
        with Path(path).open("rb") as file:
            members = _read_members(file)
        yield _parse(members)
    except (ValueError, RecursionError) as error:
        reason = "Its fields are nested too deeply." if type(error) is RecursionError else error
        raise ValueError(f"Can't load '{os.fspath(path)}'. {reason}") from error


class _Stream:
    """Hides `seek`, so that a file, a pipe and a device all get the same bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self.write, self.flush, self.close = file.write, file.flush, file.close


def _entry(name: str, size: int) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, whenever it is written
    entry.file_size = size  # from which zipfile decides on 64-bit sizes
    entry.create_system = 3  # Unix, on every system, for the permissions below
    entry.external_attr = 0o644 << 16
    return entry


def _to_json(value: Any, place: tuple[str, ...], arrays: dict[str, NDArray[Any]]) -> Any:
    """Replace what JSON can't hold. An array moves to `arrays`, named after its place."""
    if isinstance(value, dict):
        return {key: _to_json(each, (*place, key), arrays) for key, each in value.items()}
    if isinstance(value, list):
        return [_to_json(each, (*place, str(i)), arrays) for i, each in enumerate(value)]
    if isinstance(value, np.ndarray):
        name = "/".join(place) + ".npy"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value


def _damaged(detail: object) -> ValueError:
    return ValueError(f"It is cut short or damaged ({detail}). Copy it or save the model again.")


def _not_ours() -> ValueError:
    return ValueError(
        "It was not written by gramian.save. Open a libsvm model with "
        "gramian.io.read_libsvm_model, and a pickle that you trust with joblib.load."
    )


def _read_members(file: BinaryIO) -> dict[str, bytes]:
    """Read every member and check its CRC, in no more memory than the file's size."""
    start = file.read(len(SIGNATURE))
    if start != SIGNATURE:
        raise _damaged(f"{len(start)} bytes long") if SIGNATURE.startswith(start) else _not_ours()
    if not file.seekable():
        file = _in_memory(start, file)
    _require_room(size := file.seek(0, os.SEEK_END))
    try:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
                raise zipfile.BadZipFile("a member is compressed, which the format doesn't allow")
            if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
                raise zipfile.BadZipFile("its members claim more bytes than it has")
            if len({entry.filename for entry in entries}) < len(entries):
                raise zipfile.BadZipFile("two members have one name")
            return {entry.filename: archive.read(entry) for entry in entries}
    except Exception as error:  # zipfile has a different one for each field that can be wrong
        raise _damaged(error) from error


def _in_memory(start: bytes, stream: BinaryIO) -> BinaryIO:
    """Copy a pipe, which need not end, for as long as it fits."""
    copy = io.BytesIO()
    copy.write(start)
    while copy.write(stream.read(_STREAMED_BYTES)):
        _require_room(copy.tell())
    return copy


def _require_room(size: int) -> None:
    require_memory(2 * size, "Loading this model", "Free some memory, or use a larger machine.")


def _parse(members: dict[str, bytes]) -> tuple[Fields, int]:
    if not members.keys() & {_DOCUMENT, _CHECKSUMS}:
        raise _not_ours()
    document = _parse_json(_DOCUMENT, members)
    if not isinstance(document, dict) or document.pop("format", None) != "gramian":
        raise _not_ours()
    # Before anything else, as a later version may change all the rest.
    header = Record({key: document.pop(key, None) for key in ("version", "written_by")})
    check_version(version := header.integer("version", low=1))
    header.text("written_by")
    _check_unaltered(members)
    del members[_DOCUMENT], members[_CHECKSUMS]
    size = sum(map(len, members.values()))
    fields = {key: _from_json(value, members, size) for key, value in document.items()}
    if members:
        raise _damaged(f"no field names the member {next(iter(members))!r}")
    return fields, version


def _check_unaltered(members: dict[str, bytes]) -> None:
    recorded = _parse_json(_CHECKSUMS, members)
    if not isinstance(recorded, dict):
        raise _damaged(f"{_CHECKSUMS} is not an object")
    for name in sorted((recorded.keys() | members.keys()) - {_CHECKSUMS}):
        if name not in members or recorded.get(name) != zlib.crc32(members[name]):
            raise ValueError(
                f"It was altered after it was saved: {name} differs from its entry in "
                f"{_CHECKSUMS}. To change a model, load the original, change it and save it."
            )


def _parse_json(name: str, members: dict[str, bytes]) -> Any:
    if name not in members:
        raise _damaged(f"{name} is missing")
    check_json_limits(name, members[name])
    try:
        return json.loads(members[name].decode(), object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise _damaged(f"{name}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object repeats a key")
    return fields


def _from_json(value: Any, members: dict[str, bytes], total_size: int) -> Any:
    """Undo `_to_json`. Each member is used up, so that none is in memory twice."""
    match value:
        case {"array": str(name)} if len(value) == 1:
            if name not in members:
                raise _damaged(f"the array {name!r} is missing")
            return _parse_array(name, members.pop(name), total_size)
        case {"float": "inf" | "-inf" | "nan" as text} if len(value) == 1:
            return float(text)
        case dict():
            return {key: _from_json(each, members, total_size) for key, each in value.items()}
        case list():
            return [_from_json(each, members, total_size) for each in value]
    return value


def _parse_array(name: str, content: bytes, total_size: int) -> NDArray[Any]:
    """Read a .npy member. NumPy's own reader would allocate whatever the header claims."""
    stream = io.BytesIO(content)
    try:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError("it is not version 1.0 of .npy")
        shape, by_columns, dtype = npy.read_array_header_1_0(stream)
        if not is_storable(dtype):
            raise ValueError(f"the type {dtype} is not allowed")
        data = memoryview(content)[stream.tell() :]
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(data):
            raise ValueError(f"{len(data)} bytes don't make the shape {shape} of {dtype}")
        # An empty array of shape (10¹², 0) takes no bytes until something goes through its rows.
        if math.prod(itertools.takewhile(bool, shape)) > total_size:
            raise ValueError(f"the shape {shape} has more rows than the file could describe")
        array = np.frombuffer(data, dtype).astype(dtype.newbyteorder("="))
        # Python would take these for a valid string and a valid boolean.
        if dtype.kind == "U" and (array.view(np.uint32) > sys.maxunicode).any():
            raise ValueError("its text is not Unicode")
        if dtype.kind == "b" and (array.view(np.uint8) > 1).any():
            raise ValueError("its booleans are not 0 or 1")
        return array.reshape(shape, order="F" if by_columns else "C")
    except Exception as error:  # the header is parsed as a literal, which fails in many ways
        raise _damaged(f"{name}: {error}") from error

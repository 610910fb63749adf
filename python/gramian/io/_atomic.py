"""Writing a file so that a failure, a full disk or a kill leaves the old one whole."""

from __future__ import annotations

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file, whose content replaces `path` only if the block succeeds.

    The new file has the old one's permissions, and a symbolic link keeps pointing at it. What can't
    be replaced (``/dev/stdout``, a device, a pipe) is written to as the block goes, and may not be
    seekable. An OSError from the writing names `path`.
    """
    if os.fspath(path).endswith(("/", os.sep)):  # which Path drops, to name a file
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    path = Path(path)
    try:
        old = _status(path)
        if old and (descriptor := _descriptor_behind(path)) is not None:
            # Opening it anew would empty a file that the shell appends to, and lose the position.
            writer = os.fdopen(os.dup(descriptor), "wb")
        elif old and not stat.S_ISREG(old.st_mode):
            writer = path.open("wb")
        else:
            with _replacing(path, old) as file:
                yield file
            return
        with writer:
            yield writer
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = str(path)
        raise


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the OSError with which `atomic_write` would start, and change nothing."""
    if Path(path).is_fifo():  # whose reader would take the rehearsal for an empty file
        return
    with suppress(_RehearsalError), atomic_write(path):
        raise _RehearsalError


class _RehearsalError(Exception):
    """Abandons a write."""


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _descriptor_behind(path: Path) -> int | None:
    """Return the open descriptor that a path such as /dev/stdout stands for, if it does."""
    descriptors = Path("/dev/fd").resolve()
    while path.parent.resolve() != descriptors:
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdecimal() else None


@contextmanager
def _replacing(path: Path, old: os.stat_result | None) -> Iterator[BinaryIO]:
    target = path.resolve()
    # A rename asks only the folder, and would go over a file that its owner has protected.
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    draft = target.with_name(f".gramian-{secrets.token_hex(8)}.tmp")
    mode = 0o600 if old else 0o666  # a private file's successor is never open to others
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _inherit(draft, old)
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name on no data
        draft.replace(target)
    except OSError as error:
        if error.filename != str(draft):
            raise
        reason = error.strerror
        if error.errno == errno.ENOENT:
            reason = f"{reason} (make the folder {target.parent} first)"
        elif error.filename2:  # the rename, which Windows refuses while the old file is open
            reason = f"{reason} (close any program that has the file open, or use another name)"
        elif old:
            reason = f"{reason} (the file is replaced by a new one, made in {target.parent})"
        raise OSError(error.errno, reason, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _inherit(draft: Path, old: os.stat_result) -> None:
    """Give the draft the old file's group, owner and permissions, as far as this user may."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(PermissionError):  # some file systems have no permissions
        draft.chmod(stat.S_IMODE(old.st_mode))

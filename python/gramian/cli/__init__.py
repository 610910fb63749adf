"""The commands that replace svm-train, svm-predict and svm-scale.

Each function takes the arguments (by default, the process's) and returns the exit code.
"""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Sequence

from gramian._runtime.version import __version__
from gramian.cli._arguments import UsageError
from gramian.cli._console import in_terms_of_flags, warn

__all__ = ["main", "predict", "scale", "train"]

_USAGE = """\
Usage: gramian COMMAND [options] FILES
commands:
train : fit a model, as svm-train does
predict : apply a model, as svm-predict does
scale : scale the features, as svm-scale does
gramian COMMAND --help lists its options, and gramian --version gives the version.
"""
# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``gramian``, whose first argument names the command."""
    match list(sys.argv[1:] if argv is None else argv):
        case ["train" | "predict" | "scale" as command, *arguments]:
            return _run(command, arguments)
        case ["--help" | "-h", *_]:
            sys.stdout.write(_USAGE)
            return 0
        case ["--version"]:
            sys.stdout.write(f"gramian {__version__}\n")
            return 0
        case [unknown, *_]:
            sys.stderr.write(f"Unknown command: {unknown}\n")
    sys.stdout.write(_USAGE)
    return 1


def train(argv: Sequence[str] | None = None) -> int:
    """Run ``gramian-train``."""
    return _run("train", argv)


def predict(argv: Sequence[str] | None = None) -> int:
    """Run ``gramian-predict``."""
    return _run("predict", argv)


def scale(argv: Sequence[str] | None = None) -> int:
    """Run ``gramian-scale``."""
    return _run("scale", argv)


def _run(name: str, argv: Sequence[str] | None) -> int:
    """Run a command, and turn each failure that its user can cause into one message."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = _show_warning
            code = _dispatch(name, list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError, MemoryError) as error:
        _settle_standard_output()
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        sys.stderr.write(f"ERROR: {_describe(error)}\n")
        return 1
    return code


def _dispatch(name: str, arguments: list[str]) -> int:
    command = importlib.import_module(f"gramian.cli._{name}")
    if "--help" in arguments or arguments == ["-h"]:  # with a value, -h is train's shrinking
        sys.stdout.write(command.USAGE)
        return 0
    try:
        command.run(arguments)
    except UsageError as error:
        sys.stderr.write(f"{error}\n")
        sys.stdout.write(command.USAGE)
        return 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return (
        in_terms_of_flags(error)
        or "There is not enough memory. Use less data, or a larger machine."
    )


def _show_warning(message: Warning | str, *_place: object, **_more: object) -> None:
    warn(in_terms_of_flags(message))


def _settle_standard_output() -> None:
    """Drop what can't be written, or Python would try again at exit and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

"""The files that a command line names, checked before any work starts."""

from __future__ import annotations

from pathlib import Path

from gramian.cli._arguments import UsageError
from gramian.cli._console import warn
from gramian.io._atomic import check_writable

_OPTIONS_FIRST = "Options must come before the files."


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

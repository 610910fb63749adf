"""The estimators' errors and warnings, reworded for someone who has flags and not parameters."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from gramian.cli._console import warn

_FLAG_OF = {"C": "-c", "nu": "-n", "gamma": "-g", "degree": "-d", "epsilon": "-p", "tol": "-e"}
# What has another name here, and the advice that only Python can follow.
_PHRASES = {
    "sample_weight and class_weight leave": "-w leaves",
    "the total sample_weight": "the number of rows",
    "(for example with StandardScaler)": "(with gramian scale)",
    "(with StandardScaler, say)": "(with gramian scale)",
    "kernel='rbf'": "-t 2",
    "the degree or gamma": "degree or gamma",
    "scale y": "scale the targets",
    " and the weights": "",
    ", lower nu, or call calibrate": " or lower nu",
    " (or raise the length scale)": "",
    "; or set max_iter or max_time, which lets the solver run until that limit": "",
}
_PARAMETER = re.compile(rf"\b({'|'.join(_FLAG_OF)})\b(=?)")


def reworded(message: str) -> str:
    """Return the message with each parameter as its flag: ``nu=0.5`` becomes ``-n 0.5``."""
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _PARAMETER.sub(lambda found: _FLAG_OF[found[1]] + " " * len(found[2]), message)


@contextmanager
def in_terms_of_flags() -> Iterator[None]:
    """Reword the errors and warnings of some fits."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(reworded(str(message)))
        try:
            yield
        except ValueError as error:
            raise ValueError(reworded(str(error))) from error

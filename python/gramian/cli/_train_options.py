"""The options of ``gramian train``, with svm-train's defaults and checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian.cli._arguments import UsageError, integer, number, split_flags, switch, take_files
from gramian.io._libsvm.model import KERNEL_TYPES, SVM_TYPES
from gramian.io._libsvm.text import is_compressed

_SVM_TYPES = (*SVM_TYPES, "svdd")
_LARGEST_DEGREE = 2**31 - 1


def _choice(names: tuple[str, ...], what: str, flag: str, text: str) -> str:
    if not 0 <= (position := integer(flag, text)) < len(names):
        raise ValueError(f"unknown {what}: {flag} must be from 0 to {len(names) - 1}; got {text}.")
    return names[position]


# Each flag with one value: its field, and how to read it.
_FLAGS: dict[str, tuple[str, Callable[[str, str], Any]]] = {
    "-s": ("svm_type", partial(_choice, _SVM_TYPES, "svm type")),
    "-t": ("kernel_type", partial(_choice, tuple(KERNEL_TYPES), "kernel type")),
    "-d": ("degree", integer),
    "-g": ("gamma", number),
    "-r": ("coef0", number),
    "-c": ("C", partial(number, may_be_infinite=True)),
    "-n": ("nu", number),
    "-p": ("epsilon", number),
    "-m": ("cache_size", number),
    "-e": ("tol", number),
    "-h": ("shrinking", switch),
    "-b": ("probability", switch),
    "-v": ("n_folds", integer),
}
N_VALUES = dict.fromkeys([*_FLAGS, "-w"], 1) | {"-q": 0}


@dataclass
class TrainOptions:
    """A command line, with its fields named as the estimators' parameters are."""

    data_file: str = ""
    model_file: str = ""
    svm_type: str = "c_svc"
    kernel_type: str = "rbf"
    degree: int = 3
    gamma: float = 0.0  # which stands for 1 over the highest index
    coef0: float = 0.0
    C: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1
    cache_size: float = 100.0
    tol: float = 1e-3
    shrinking: bool = True
    probability: bool = False
    n_folds: int | None = None
    quiet: bool = False
    weights: dict[int, float] = field(default_factory=dict)
    # The formulation's own parameters, among C, nu and epsilon.
    own: tuple[str, ...] = ()


def parse_options(arguments: list[str]) -> TrainOptions:
    """Read and check a command line."""
    flags, files = split_flags(arguments, N_VALUES)
    files = take_files(files, ("training_set_file",), n_optional=1)
    options = read_flags(flags)
    options.data_file = files[0]
    options.model_file = files[1] if files[1:] else f"{Path(files[0]).name}.model"
    if files == ["-"] and options.n_folds is None:
        raise ValueError("Name the model file too, since standard input has no name to give it.")
    if options.svm_type == "svdd" and options.kernel_type != "rbf":
        _check_ball(options)
    return options


def read_flags(flags: list[tuple[str, list[str]]]) -> TrainOptions:
    """Read and check the options, without the files."""
    options = TrainOptions()
    for flag, values in flags:
        if flag == "-q":
            options.quiet = True
        elif flag in _FLAGS:
            name, read = _FLAGS[flag]
            setattr(options, name, read(flag, *values))
        else:
            label, weight = integer("The label in -wLABEL", flag[2:]), number(flag, *values)
            if weight < 0:
                raise ValueError(f"{flag} needs a weight of at least 0; got {weight:g}.")
            options.weights[label] = options.weights.get(label, 1.0) * weight
    if options.n_folds is not None and options.n_folds < 2:
        raise UsageError("n-fold cross validation: n must >= 2")
    options.own = _own_parameters(options.svm_type, {flag for flag, _ in flags})
    _check(options)
    return options


def _own_parameters(svm_type: str, given: set[str]) -> tuple[str, ...]:
    if svm_type == "svdd" and {"-c", "-n"} <= given:
        raise ValueError("With -s 5, -c and -n set the same thing, as C = 1/(nu n). Give one.")
    return {
        "c_svc": ("C",),
        "epsilon_svr": ("C", "epsilon"),
        "nu_svr": ("C", "nu"),
        "svdd": ("C",) if "-c" in given else ("nu",),
    }.get(svm_type, ("nu",))


def _check(options: TrainOptions) -> None:
    """Refuse a value that is out of range, unless this formulation and kernel ignore it."""
    used = {*options.own, *KERNEL_TYPES[options.kernel_type], "cache_size", "tol"}
    faults = {
        "gamma": (options.gamma < 0, "gamma < 0. Give -g a positive value."),
        "degree": (
            not 0 <= options.degree <= _LARGEST_DEGREE,
            "degree of polynomial kernel < 0, or beyond 32 bits. Correct -d.",
        ),
        "cache_size": (options.cache_size <= 0, "cache_size <= 0. Give -m a positive value."),
        "tol": (options.tol <= 0, "eps <= 0. Give -e a positive value."),
        "C": (options.C <= 0, "C <= 0. Give -c a positive value."),
        "nu": (not 0 < options.nu <= 1, "nu <= 0 or nu > 1. Give -n a value in between."),
        "epsilon": (options.epsilon < 0, "p < 0. Give -p a value of at least 0."),
    }
    for name, (is_wrong, message) in faults.items():
        if is_wrong and name in used:
            raise ValueError(message)


def largest_nu(labels: NDArray[np.float64]) -> float:
    """Return the largest ν that every pair of classes allows with ``-s 1``."""
    sizes = np.unique(labels, return_counts=True)[1]
    return float(2 * sizes.min() / (sizes.min() + sizes.max()))


def _check_ball(options: TrainOptions) -> None:
    """Refuse what an SVDD can't do unless its kernel is RBF."""
    if options.kernel_type == "precomputed":
        raise ValueError(
            "-s 5 needs k(x, x) for each test row, which a precomputed kernel's file doesn't "
            "hold. Use -s 2, which is the same where k(x, x) is constant."
        )
    if options.probability:
        raise ValueError("-s 5 has probabilities only with the RBF kernel. Drop -b 1, or use -t 2.")
    if options.n_folds is None and options.model_file == "-":
        raise ValueError("With this kernel, -s 5 writes gramian's own format. Name a file for it.")
    if options.n_folds is None and is_compressed(options.model_file):
        raise ValueError(
            "With this kernel, -s 5 writes gramian's own format, which is not compressed. Give "
            f"{options.model_file} another extension."
        )

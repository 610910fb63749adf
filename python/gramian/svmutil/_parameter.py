"""libsvm's parameters, as attributes that stand for the flags of ``gramian train``."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from gramian._state.identity import public
from gramian.cli._arguments import UsageError, split_flags
from gramian.cli._train_options import N_VALUES, TrainOptions, read_flags
from gramian.io._libsvm.model import KERNEL_TYPES, SVM_TYPES

_FLAG_OF = {
    "svm_type": "-s",
    "kernel_type": "-t",
    "degree": "-d",
    "gamma": "-g",
    "coef0": "-r",
    "cache_size": "-m",
    "eps": "-e",
    "C": "-c",
    "nu": "-n",
    "p": "-p",
    "shrinking": "-h",
    "probability": "-b",
}


@public("gramian.svmutil")
class svm_forms(IntEnum):
    """The values of ``-s``."""

    C_SVC = 0
    NU_SVC = 1
    ONE_CLASS = 2
    EPSILON_SVR = 3
    NU_SVR = 4


@public("gramian.svmutil")
class kernel_names(IntEnum):
    """The values of ``-t``."""

    LINEAR = 0
    POLY = 1
    RBF = 2
    SIGMOID = 3
    PRECOMPUTED = 4


@public("gramian.svmutil")
class svm_parameter:
    """The options of a training. Its attributes may be changed afterwards.

    Parameters
    ----------
    options : str or list of str, optional
        The flags of ``svm-train``, such as ``"-t 0 -c 4"``.

    Attributes
    ----------
    svm_type, kernel_type, degree, gamma, coef0, cache_size, eps, C, nu, p, shrinking, probability
        The values of ``-s -t -d -g -r -m -e -c -n -p -h -b``.
    nr_weight, weight_label, weight
        The number of ``-w`` options, their labels and their weights.
    cross_validation, nr_fold
        Whether ``-v`` was given, and its value.
    quiet : bool
        Whether ``-q`` was given.
    """

    def __init__(self, options: str | Sequence[str] | None = None) -> None:
        self.parse_options("" if options is None else options)

    def __str__(self) -> str:
        return "\n ".join(f"{name}: {value}" for name, value in vars(self).items())

    def set_to_default_values(self) -> None:
        """Forget all options."""
        self.parse_options("")

    def parse_options(self, options: str | Sequence[str]) -> None:
        """Take these options, and the defaults for all others."""
        self._take(_read(options))

    def _take(self, options: TrainOptions) -> None:
        self.svm_type = svm_forms(SVM_TYPES.index(options.svm_type))
        self.kernel_type = kernel_names([*KERNEL_TYPES].index(options.kernel_type))
        self.degree, self.gamma, self.coef0 = options.degree, options.gamma, options.coef0
        self.cache_size, self.eps = options.cache_size, options.tol
        self.C, self.nu, self.p = options.C, options.nu, options.epsilon
        self.shrinking, self.probability = int(options.shrinking), int(options.probability)
        self.nr_weight = len(options.weights)
        self.weight_label, self.weight = [*options.weights], [*options.weights.values()]
        self.cross_validation, self.nr_fold = int(bool(options.n_folds)), options.n_folds or 0
        self.quiet = options.quiet


def parameter_of(options: TrainOptions) -> svm_parameter:
    """Return the attributes that state these options."""
    parameter = svm_parameter()
    parameter._take(options)
    return parameter


def options_of(parameter: svm_parameter) -> TrainOptions:
    """Return the options that the attributes now state, checked as a command line is."""
    words = [f"{flag} {float(getattr(parameter, name))}" for name, flag in _FLAG_OF.items()]
    words += [
        f"-w{parameter.weight_label[i]} {parameter.weight[i]}" for i in range(parameter.nr_weight)
    ]
    words += [f"-v {parameter.nr_fold}"] * bool(parameter.cross_validation)
    return _read(" ".join(words + ["-q"] * bool(parameter.quiet)))


def flags_in(options: str | Sequence[str], n_values: dict[str, int]) -> list[tuple[str, list[str]]]:
    """Return each flag with its values."""
    if not isinstance(options, str | list | tuple):
        raise TypeError(f"The options must be a string such as '-c 4', or a list; got {options!r}.")
    words = options.split() if isinstance(options, str) else list(map(str, options))
    try:
        flags, others = split_flags(words, n_values)
    except UsageError as error:
        raise ValueError(f"Wrong options. {error}") from None
    if others:
        raise ValueError(f"Wrong options. {others[0]} is neither a flag nor a flag's value.")
    return flags


def _read(text: str | Sequence[str]) -> TrainOptions:
    try:
        options = read_flags(flags_in(text, N_VALUES))
    except UsageError as error:
        raise ValueError(str(error)) from None
    if options.svm_type not in SVM_TYPES:
        raise ValueError("libsvm's module has no -s 5. Use gramian.SVDD.")
    return options

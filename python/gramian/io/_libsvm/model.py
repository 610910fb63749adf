"""What a libsvm model file holds, as plain arrays in libsvm's own layout and signs."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._runtime import _core
from gramian.io._libsvm.text import CSR, widened
from gramian.kernels import RBF, Constant, Kernel, Linear, Polynomial, Sigmoid

# In the order of svm-train's -s and -t. Each kernel comes with the parameters that it reads.
SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
CLASSIFIERS, REGRESSORS = SVM_TYPES[:2], SVM_TYPES[3:]
KERNEL_TYPES = {
    "linear": (),
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}
N_DENSITY_MARKS = 10
_LARGEST_LABEL = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class LibsvmModel:
    """The decision functions ``Σ coefficients[i] k(vectors[i], x) − rho``.

    A classifier has one for each pair of labels, in the order (0, 1), (0, 2), ..., (1, 2), ..., and
    a positive value is a vote for the pair's first. Its vectors are grouped by class, and a
    vector's column holds its coefficient against each other class in turn.
    """

    svm_type: str
    kernel_type: str
    parameters: dict[str, Any]  # those that the kernel reads
    coefficients: NDArray[np.float64]
    vectors: CSR  # with a precomputed kernel, one column of serial numbers
    rho: NDArray[np.float64]
    labels: NDArray[np.int64] = dataclasses.field(default_factory=lambda: np.empty(0, np.int64))
    counts: NDArray[np.int64] = dataclasses.field(default_factory=lambda: np.empty(0, np.int64))
    # By their names in the file: probA and probB, a regressor's probA, or prob_density_marks.
    calibration: dict[str, NDArray[np.float64]] = dataclasses.field(default_factory=dict)

    @property
    def serials(self) -> NDArray[np.intp]:
        """With a precomputed kernel, the index that holds each vector's kernel value."""
        return self.vectors.toarray()[:, 0].astype(np.intp)

    def reordered(self, labels: NDArray[Any]) -> LibsvmModel:
        """Return the same classifier with its labels listed in another order."""
        n_classes, ranks = len(labels), np.argsort(self.labels)
        old = ranks[np.searchsorted(self.labels, labels, sorter=ranks)]  # of each new position
        owners = np.argsort(old)[np.repeat(np.arange(n_classes), self.counts)]
        vectors = np.argsort(owners, kind="stable")

        own, rows = owners[vectors], np.arange(n_classes - 1)[:, np.newaxis]
        other = rows + (rows >= own)
        was_first = old[own] < old[other]
        coefficients = self.coefficients[old[other] - was_first, vectors]
        coefficients *= np.where(was_first == (own < other), 1, -1)

        # A pair whose classes change places negates its f, and so 1/(1 + exp(A f + B)) its B.
        first, second = np.triu_indices(n_classes, 1)
        numbers = np.zeros((n_classes, n_classes), np.intp)
        numbers[first, second] = numbers[second, first] = np.arange(len(first))
        pairs, signs = numbers[old[first], old[second]], np.sign(old[second] - old[first])
        return dataclasses.replace(
            self,
            coefficients=coefficients,
            vectors=self.vectors[vectors],
            rho=signs * self.rho[pairs],
            labels=self.labels[old],
            counts=self.counts[old],
            calibration={
                name: values[pairs] * (signs if name == "probB" else 1)
                for name, values in self.calibration.items()
            },
        )


def is_label(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which numbers fit the C int in which libsvm keeps a label."""
    return np.asarray((values % 1 == 0) & (values >= ~_LARGEST_LABEL) & (values <= _LARGEST_LABEL))


def estimator_kernel(kernel_type: str) -> str:
    """Return what the estimators' parameter ``kernel`` calls a file's kernel."""
    return "poly" if kernel_type == "polynomial" else kernel_type


def kernel_of(kernel_type: str, parameters: dict[str, Any]) -> Kernel:
    """Return the kernel that a file names, unless that is the precomputed one."""
    if kernel_type == "rbf":
        gamma = parameters["gamma"]
        return RBF(1 / math.sqrt(gamma) / math.sqrt(2)) if gamma else Constant(1.0)
    kinds: dict[str, Callable[..., Kernel]] = {
        "linear": Linear,
        "polynomial": Polynomial,
        "sigmoid": Sigmoid,
    }
    return kinds[kernel_type](**parameters)


def bind_any_width(kernel: Kernel, vectors: CSR, threads: int) -> Callable[[CSR], _core.Gram]:
    """Return the function that gives the Gram matrix of `vectors` against rows of any width.

    A feature that one side lacks is 0 there, so it still counts in a distance.
    """
    packings: dict[int, Callable[[CSR], _core.Gram]] = {}

    def against(X: CSR) -> _core.Gram:
        width = max(X.shape[1], vectors.shape[1], *packings)
        if width not in packings:
            packings.clear()
            packings[width] = kernel._bind(widened(vectors, width), threads)
        return packings[width](widened(X, width))

    return against


def most_voted(values: NDArray[np.float64], ranks: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each row's winning class, given its pairs' values and each class's place in the file.

    As in libsvm, a value of 0 is a vote for the later class, and a tie goes to the earliest.
    """
    n_rows, n_classes = len(values), len(ranks)
    first, second = np.triu_indices(n_classes, 1)
    first_wins = (values > 0) | ((values == 0) & (ranks[first] > ranks[second]))
    ballots = np.where(first_wins, first, second) + n_classes * np.arange(n_rows)[:, np.newaxis]
    votes = np.bincount(ballots.ravel(), minlength=n_rows * n_classes).reshape(n_rows, n_classes)
    return np.asarray((n_classes * votes - ranks).argmax(axis=1))

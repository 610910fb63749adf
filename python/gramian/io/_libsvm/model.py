"""What a libsvm model file holds, as plain arrays in libsvm's own layout and signs."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._operators.expansion import Expansion
from gramian._operators.one_against_one import opponents, pair_number
from gramian.io._libsvm.text import CSR, widened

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
_NUMBERING_NEEDED = (
    "zero_based is needed, since the readers of libsvm's data files put index j in different "
    "columns, and the wrong choice shifts every feature. Pass zero_based=True (column j) for rows "
    "that gramian.io.read_libsvm reads or scikit-learn's dump_svmlight_file writes, by default. "
    "Pass zero_based=False (column j - 1) for rows that scikit-learn's load_svmlight_file reads "
    "from files that count from 1, as most do. For files that have index 0, pass True here and to "
    "load_svmlight_file, which otherwise guesses anew for each file."
)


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
    probability_parameters: dict[str, NDArray[np.float64]] = dataclasses.field(default_factory=dict)
    # Each vector's position among the training rows, if that is known. No file holds it.
    support: NDArray[np.integer] | None = None

    @property
    def serials(self) -> NDArray[np.intp]:
        """With a precomputed kernel, the index that holds each vector's kernel value."""
        return self.vectors.toarray()[:, 0].astype(np.intp)

    def require_numbering(self, first_index: int | None) -> None:
        """Refuse to guess the index of column 0, unless the kernel has no use for it."""
        # The vectors are no guide: scikit-learn's reader shifts a file by what that file holds, and
        # an empty column 0 may be only a rare feature.
        if first_index is None and self.kernel_type != "precomputed":
            raise ValueError(_NUMBERING_NEEDED)

    def reordered(self, labels: NDArray[Any]) -> LibsvmModel:
        """Return the same classifier with its labels listed in another order."""
        n_classes, ranks = len(labels), np.argsort(self.labels)
        old = ranks[np.searchsorted(self.labels, labels, sorter=ranks)]  # of each new position
        owners = np.argsort(old)[np.repeat(np.arange(n_classes), self.counts)]
        vectors = np.argsort(owners, kind="stable")

        own = owners[vectors]
        other = opponents(own, n_classes)
        was_first = old[own] < old[other]
        coefficients = self.coefficients[old[other] - was_first, vectors]
        coefficients *= np.where(was_first == (own < other), 1, -1)

        # A pair whose classes change places negates its f, and so 1/(1 + exp(A f + B)) its B.
        first, second = (old[each] for each in np.triu_indices(n_classes, 1))
        pairs, signs = pair_number(first, second, n_classes), np.sign(second - first)
        return dataclasses.replace(
            self,
            coefficients=coefficients,
            vectors=self.vectors[vectors],
            support=None if self.support is None else self.support[vectors],
            rho=signs * self.rho[pairs],
            labels=self.labels[old],
            counts=self.counts[old],
            probability_parameters={
                name: values[pairs] * (signs if name == "probB" else 1)
                for name, values in self.probability_parameters.items()
            },
        )


def is_label(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which numbers fit the C int in which libsvm keeps a label."""
    return np.asarray((values % 1 == 0) & (values >= ~_LARGEST_LABEL) & (values <= _LARGEST_LABEL))


def estimator_kernel(kernel_type: str) -> str:
    """Return what the estimators' parameter ``kernel`` calls a file's kernel."""
    return "poly" if kernel_type == "polynomial" else kernel_type


def widened_sums(sums: Expansion, width: int) -> Expansion:
    """Return the same sums, whose sparse centres have at least `width` columns."""
    if width <= sums.centres.shape[1]:
        return sums
    return dataclasses.replace(sums, centres=widened(sums.centres, width), cache={})

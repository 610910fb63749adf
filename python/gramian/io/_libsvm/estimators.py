"""The estimators that stand for libsvm's model files.

A file doesn't record the number of features, and lists its classes in the order that breaks tied
votes. These subclasses keep to both until they are fitted again.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.arrays import check_points
from gramian._checks.errors import warn
from gramian._operators.expansion import Expansion
from gramian._operators.one_against_one import most_voted
from gramian._runtime.threads import thread_count
from gramian._state.identity import public
from gramian._state.records import Fields, Record, describe_points, floats
from gramian.io._libsvm.data import first_index_of
from gramian.io._libsvm.model import (
    CLASSIFIERS,
    N_DENSITY_MARKS,
    LibsvmModel,
    estimator_kernel,
    widened_sums,
)
from gramian.io._libsvm.model_text import parse_model
from gramian.io._libsvm.text import PathLike, name_of, open_bytes, widened
from gramian.kernels import Kernel
from gramian.kernels._named import named_kernel
from gramian.kernels._state import describe_kernel
from gramian.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from gramian.svm._classifier import Classifier
from gramian.svm._machine import SupportVectorMachine

_BYTES_PER_VOTE = 32  # a pair's value, and the temporaries that count it


class _FromFile(SupportVectorMachine):
    """A model that takes rows of any width."""

    # What the file says and no attribute does, as the state's field `libsvm`. A fit forgets it.
    _libsvm: Fields | None = None

    def _store_support(self, *solution: Any) -> None:
        self._libsvm = None
        super()._store_support(*solution)

    def _check_queries(self, X: Any) -> Any:
        if not self._libsvm:
            return super()._check_queries(X)
        self._check_agreement()
        X, width = check_points(X, "X"), self.n_features_in_
        if not isinstance(self._stored.kernel, Kernel):
            if sparse.issparse(X) or X.shape[1] < width:
                raise ValueError(
                    f"With a precomputed kernel, X must be a dense matrix of at least {width} "
                    "columns, one for each training row. After read_libsvm, drop the serial "
                    "numbers with X[:, 1:].toarray()."
                )
            return X
        if X.shape[1] == width:
            return X
        X = sparse.csr_array(X)
        if X.shape[1] < width and _has_column_0(X) and not _has_column_0(self.support_vectors_):
            warn(
                UserWarning,
                f"X has values in column 0 and only {X.shape[1]} columns, but the model's indices "
                f"lie between 1 and {width - 1}. If column 0 is feature 1, the predictions are "
                "wrong: read the model with zero_based=False.",
            )
        return widened(X, max(X.shape[1], width))

    def _expansion(self, X: Any = None) -> Expansion:
        sums = super()._expansion()
        if not (self._libsvm and isinstance(sums.kernel, Kernel)):
            return sums
        # A file's coefficients are rounded, or anyone's, so they need not add up to 0.
        return widened_sums(replace(sums, total=None), 0 if X is None else X.shape[1])

    def _get_state(self) -> Fields:
        return super()._get_state() | {"libsvm": self._libsvm}

    def _set_state(self, state: Record) -> None:
        super()._set_state(state)  # type: ignore[safe-super]  # the formulation's comes next
        if state.has("libsvm"):
            fields = state.record("libsvm")
            first = fields.integer("first_index", high=1) if fields.has("first_index") else None
            self._libsvm = {"first_index": first} | self._read_header(fields)

    def _read_header(self, fields: Record) -> Fields:
        scale, marks = "laplace_scale", "density_marks"
        return {
            scale: fields.number(scale) if fields.has(scale) else None,
            marks: fields.floats(marks, (N_DENSITY_MARKS,)) if fields.has(marks) else None,
        }


class _ClassifierFromFile(_FromFile, Classifier):
    """A classifier whose ties go as the file's order of classes says."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins the most pairs. Of those that tie, the file's first wins.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, any number of features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if not self._libsvm or self.break_ties:
            return super().predict(X)
        X, ranks = self._check_queries(X), np.argsort(self._libsvm["label_order"])
        sign = -1 if len(ranks) == 2 else 1
        winners = self._pairs(X).from_values(
            X,
            lambda values: most_voted(sign * values, ranks)[:, np.newaxis],
            thread_count(self.n_threads),
            width=1,
            work_bytes=_BYTES_PER_VOTE * len(self.intercept_),
        )
        return self.classes_.take(winners[:, 0].astype(np.intp))

    def _read_header(self, fields: Record) -> Fields:
        order = fields.floats("label_order", self.classes_.shape)
        fields.require(np.array_equal(np.sort(order), self.classes_), "label_order", "the classes")
        return {"label_order": order}


@public("gramian.io")
class LibsvmSVC(_ClassifierFromFile, SVC):
    """An `SVC` that was read from a ``c_svc`` file."""


@public("gramian.io")
class LibsvmNuSVC(_ClassifierFromFile, NuSVC):
    """A `NuSVC` that was read from a ``nu_svc`` file."""


@public("gramian.io")
class LibsvmOneClassSVM(_FromFile, OneClassSVM):
    """A `OneClassSVM` that was read from a ``one_class`` file."""


@public("gramian.io")
class LibsvmSVR(_FromFile, SVR):
    """An `SVR` that was read from an ``epsilon_svr`` file."""


@public("gramian.io")
class LibsvmNuSVR(_FromFile, NuSVR):
    """A `NuSVR` that was read from a ``nu_svr`` file."""


_ESTIMATORS: dict[str, type[SVC | NuSVC | OneClassSVM | SVR | NuSVR]] = {
    "c_svc": LibsvmSVC,
    "nu_svc": LibsvmNuSVC,
    "one_class": LibsvmOneClassSVM,
    "epsilon_svr": LibsvmSVR,
    "nu_svr": LibsvmNuSVR,
}


def read_libsvm_model(
    path: PathLike, *, zero_based: bool | None = None
) -> SVC | NuSVC | OneClassSVM | SVR | NuSVR:
    """Read a model that libsvm wrote, as a fitted estimator that predicts as libsvm does.

    The file doesn't say how many features there were, so the estimator takes rows of any width.
    Its ``classes_`` are sorted, but a tied vote goes to the class that the file lists first. What
    the file doesn't record (`C`, `nu`, `epsilon`) has its default value.

    Parameters
    ----------
    path : str or path-like
        The file, which is decompressed if it ends in .gz, .bz2 or .xz. ``"-"`` is standard input.
    zero_based : bool
        Whether index j is column j of the rows to predict, and not column j − 1. True goes with
        `read_libsvm`. False goes with scikit-learn's ``load_svmlight_file``, on files that count
        from 1. It is required unless the kernel is precomputed.

    Returns
    -------
    SVC, NuSVC, OneClassSVM, SVR or NuSVR
        With a precomputed kernel, it takes a dense matrix whose column j holds the kernel values
        against the training row of serial number j + 1.

    Raises
    ------
    ValueError
        If the file is malformed or its parts disagree. The message gives the line and the cause.
        Also if `zero_based` is missing.

    Examples
    --------
    See `write_libsvm_model`.
    """
    first_index = None if zero_based is None else first_index_of(zero_based)
    with open_bytes(path) as file:
        model = parse_model(file, path, zero_based=first_index != 1)
    if len(model.labels) == 1:
        raise ValueError(
            f"{name_of(path)} was trained on one class, so it predicts {model.labels[0]} for every "
            "row, and an SVC needs two. Train it on more classes, or run gramian predict."
        )
    model.require_numbering(first_index)
    estimator = _ESTIMATORS[model.svm_type](
        kernel=estimator_kernel(model.kernel_type), **model.parameters
    )
    if model.svm_type in CLASSIFIERS:
        estimator.set_params(probability=bool(model.probability_parameters))
    state = state_of(model)
    state["libsvm"]["first_index"] = first_index
    estimator._set_state(Record(state, is_trusted=True))
    return estimator


def state_of(model: LibsvmModel) -> Fields:
    """Return the state of the estimator that predicts as `model` does."""
    is_classifier = model.svm_type in CLASSIFIERS
    return _classifier_state(model) if is_classifier else _single_problem_state(model)


def _classifier_state(listed: LibsvmModel) -> Fields:
    model = listed.reordered(np.sort(listed.labels))
    sign = -1 if len(model.labels) == 2 else 1  # scikit-learn's second of two classes is positive
    platt = model.probability_parameters
    return _support_state(model) | {
        "coefficients": sign * model.coefficients,
        "classes": model.labels,
        "class_weights": np.ones(len(model.labels)),
        "vectors_per_class": model.counts,
        "intercepts": -sign * model.rho,
        "sigmoids": {"slopes": platt["probA"], "offsets": platt["probB"]} if platt else None,
        "upper_bounds": None,
        "pair_scales": None,
        "margins": np.full(len(model.rho), np.nan),
        "libsvm": {"label_order": floats(listed.labels)},
    }


def _single_problem_state(model: LibsvmModel) -> Fields:
    given = model.probability_parameters
    return _support_state(model) | {
        "coefficients": model.coefficients,
        "intercept": -model.rho[0],
        "C": 1.0,
        "libsvm": {
            "laplace_scale": given["probA"][0] if "probA" in given else None,
            "density_marks": given.get("prob_density_marks"),
        },
    }


def _support_state(model: LibsvmModel) -> Fields:
    if model.kernel_type == "precomputed":
        kernel, vectors, rows = "precomputed", None, model.serials - 1
        n_rows = width = int(model.serials.max(initial=1))
    else:
        kernel = describe_kernel(named_kernel(model.kernel_type, **model.parameters))
        vectors, (n_rows, width) = describe_points(model.vectors), model.vectors.shape
        rows = np.arange(n_rows)
    return {
        "kernel": kernel,
        "n_features": width,
        "n_training_rows": n_rows,
        "support_rows": rows,
        "support_vectors": vectors,
        "certificate": {
            "converged": True,
            "iterations": np.zeros(len(model.rho), np.int64),
            "kkt_gaps": np.full(len(model.rho), np.nan),
            "dual_objectives": np.full(len(model.rho), np.nan),
        },
    }


def _has_column_0(X: Any) -> bool:
    return bool(X.data[X.indices == 0].any())

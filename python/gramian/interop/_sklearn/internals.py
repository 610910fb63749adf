"""All that gramian knows of the private side of scikit-learn's support vector machines.

Their ``fit`` checks its input, gives it to libsvm in ``_dense_fit`` or ``_sparse_fit``, and then
finishes the attributes. They predict from private copies that keep libsvm's signs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.svm._base import BaseLibSVM, BaseSVC

from gramian._checks.points import as_dense, canonical_csr, is_sparse
from gramian._runtime.types import Floats
from gramian.io._libsvm.model import CLASSIFIERS, KERNEL_TYPES, LibsvmModel
from gramian.svm._machine import as_public_csr

_TRAINING_SAMPLES = "_BaseLibSVM__Xfit"


@dataclass(frozen=True)
class Solution:
    """What libsvm returns from a fit.

    The model's labels are positions in ``classes_``, and its vectors are dense if the training
    rows were. A kernel that is a function counts as precomputed.
    """

    model: LibsvmModel
    support: NDArray[np.integer]
    iterations: NDArray[np.integer]
    status: int


def svm_type(machine: Any) -> str:
    """Return libsvm's name for the formulation."""
    return str(machine._impl)


def training_samples(machine: Any) -> Any:
    """Return the samples against which a machine calls its kernel function."""
    return getattr(machine, _TRAINING_SAMPLES)


def keep_training_samples(machine: Any, X: Any) -> None:
    """Set the samples against which a machine calls its kernel function."""
    setattr(machine, _TRAINING_SAMPLES, X)


def read_solution(machine: Any) -> Solution:
    """Return a copy of what a fitted machine predicts from."""
    kernel = "precomputed" if callable(machine.kernel) else machine.kernel
    kernel = "polynomial" if kernel == "poly" else kernel
    values = {"degree": machine.degree, "gamma": machine._gamma, "coef0": machine.coef0}
    support = np.array(machine.support_)
    vectors = machine.support_vectors_.copy()
    if kernel == "precomputed":
        vectors = sparse.csr_array(support[:, np.newaxis] + 1.0)
    classes: dict[str, Any] = {}
    if machine._impl in CLASSIFIERS:
        counts = np.array(machine._n_support, np.int64)
        if len(counts) != len(machine.classes_) or counts.sum() != len(support):
            raise ValueError(
                f"The support vectors of this {type(machine).__name__} don't match its classes. "
                "It was altered, or scikit-learn fitted it with a class that had no weight. "
                "Fit it again."
            )
        sigmoids = {"probA": machine._probA, "probB": machine._probB}
        classes = {
            "labels": np.arange(len(counts)),
            "counts": counts,
            "probability_parameters": sigmoids if len(machine._probA) else {},
        }
    model = LibsvmModel(
        machine._impl,
        kernel,
        {name: values[name] for name in KERNEL_TYPES[kernel]},
        as_dense(machine._dual_coef_).copy(),
        vectors,
        -machine._intercept_,
        **classes,
    )
    return Solution(model, support, np.atleast_1d(machine.n_iter_), machine.fit_status_)


def solution_values(machine: Any) -> list[Any]:
    """Return the numbers and arrays, not copied, on which a machine's predictions depend."""
    names = "degree coef0 _gamma shape_fit_ support_ _n_support _intercept_ _probA _probB"
    kernel = None if callable(machine.kernel) else machine.kernel
    values = [kernel, *(getattr(machine, name) for name in names.split())]
    for each in (machine._dual_coef_, machine.support_vectors_):
        values += [each.data, each.indices, each.indptr] if is_sparse(each) else [each]
    return values


def write_solution(machine: Any, solution: Solution) -> None:
    """Set the attributes that scikit-learn takes from libsvm, in the types that C reads."""
    model, n_vectors = solution.model, len(solution.support)
    machine._sparse = model.kernel_type != "precomputed" and is_sparse(model.vectors)
    machine._gamma = float(model.parameters.get("gamma", 0))
    machine.support_ = solution.support.astype(np.int32)
    machine.support_vectors_ = np.empty((0, 0))
    machine.dual_coef_ = np.array(model.coefficients, order="C")
    if machine._sparse:
        machine.support_vectors_ = _narrow_csr(canonical_csr(model.vectors))
        # libsvm reads the values alone, so zeros are stored too.
        coefficients = sparse.csr_array(np.ones_like(model.coefficients))
        coefficients.data = machine.dual_coef_.ravel()
        machine.dual_coef_ = _narrow_csr(coefficients)
    elif model.kernel_type != "precomputed":
        machine.support_vectors_ = np.array(model.vectors, np.float64, order="C")
    machine.intercept_ = -model.rho
    is_classifier = model.svm_type in CLASSIFIERS
    machine._n_support = np.array(model.counts if is_classifier else [n_vectors] * 2, np.int32)
    sigmoids = model.probability_parameters if is_classifier else {}
    machine._probA, machine._probB = (np.array(sigmoids.get(n, ())) for n in ("probA", "probB"))
    machine._num_iter = solution.iterations.astype(np.int32)
    machine.fit_status_ = solution.status


def finish_fit(machine: Any, shape: tuple[int, ...]) -> None:
    """Do what scikit-learn's ``fit`` does after `write_solution`, given the samples' shape."""
    machine.shape_fit_ = shape
    machine._effective_probability = bool(len(machine._probA))
    machine._intercept_, machine._dual_coef_ = machine.intercept_.copy(), machine.dual_coef_
    is_classifier = machine._impl in CLASSIFIERS
    machine.n_iter_ = machine._num_iter if is_classifier else machine._num_iter.item()
    if is_classifier and len(machine.classes_) == 2:
        machine.intercept_, machine.dual_coef_ = -machine.intercept_, -machine.dual_coef_
    if machine._impl == "one_class":
        machine.offset_ = -machine.intercept_


def routing_requests(estimator: Any) -> Any:
    """Return the record of an estimator's calls of ``set_fit_request`` and its like, or None."""
    return vars(estimator).get("_metadata_request")


def libsvm_calls(
    fit: Callable[[Any, Any, Floats, Floats | None], None],
    predict: Callable[[Any, Any], NDArray[Any]],
    decide: Callable[[Any, Any], Floats],
    predict_proba: Callable[[Any, Any], Floats],
) -> dict[tuple[type, str], Callable[..., Any]]:
    """Return a replacement for each method that calls libsvm, by its class and its name.

    Each function takes the machine and checked rows, or kernel values if its kernel is a function.
    Classes go in and come out as their positions. `fit` must end with `write_solution`.
    """

    def fit_samples(machine: Any, X: Any, y: Floats, weights: Floats, *_: Any, **__: Any) -> None:
        if callable(machine.kernel):
            keep_training_samples(machine, X)
        fit(machine, machine._compute_kernel(X), y, weights if len(weights) else None)

    def on_samples(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        return lambda machine, X: function(machine, machine._compute_kernel(X))

    methods: list[tuple[type, str, Callable[..., Any]]] = [
        (BaseLibSVM, "fit", fit_samples),
        (BaseLibSVM, "predict", on_samples(predict)),
        (BaseLibSVM, "decision_function", decide),  # whose caller has computed the kernel
        (BaseSVC, "predict_proba", on_samples(predict_proba)),
    ]
    return {
        (owner, f"_{layout}_{name}"): method
        for owner, name, method in methods
        for layout in ("dense", "sparse")
    }


def _narrow_csr(rows: Any) -> Any:
    """Return a copy with the 32-bit indices that libsvm needs."""
    indices = (each.astype(np.int32) for each in (rows.indices, rows.indptr))
    return as_public_csr((rows.data.astype(np.float64), *indices), rows.shape)

"""A fitted estimator as a libsvm model, or the reason why it can't be one."""

from __future__ import annotations

import dataclasses
import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian._checks.look_alikes import CONVERT_FIRST, is_sklearn_machine
from gramian._checks.points import canonical_csr
from gramian._state.records import Fields
from gramian.io._libsvm.data import first_index_of
from gramian.io._libsvm.model import KERNEL_TYPES, SVM_TYPES, LibsvmModel, is_label
from gramian.io._libsvm.model_text import format_model
from gramian.io._libsvm.text import CSR, PathLike, write_text
from gramian.kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from gramian.kernels._centred import weighted_sums
from gramian.kernels._named import named_kernel
from gramian.svm import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

ESTIMATOR_OF = dict(zip(SVM_TYPES, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))
_NAME_OF: dict[type, str] = {
    Linear: "linear",
    Polynomial: "polynomial",
    RBF: "rbf",
    Sigmoid: "sigmoid",
}
_LARGEST_PLAIN_SUM = 1e8  # whose rounding doesn't show in a decision value
_USE_SAVE = "Use gramian.save instead."


def write_libsvm_model(
    model: SVC | NuSVC | OneClassSVM | SVR | NuSVR | SVDD | SVCCV,
    path: PathLike,
    *,
    zero_based: bool | None = None,
) -> None:
    """Write a fitted estimator as a model file from which libsvm makes the same predictions.

    Parameters
    ----------
    model : SVC, NuSVC, OneClassSVM, SVR, NuSVR, SVDD or SVCCV
        Its kernel must be linear, polynomial, RBF, sigmoid or precomputed, and its labels
        integers. An `SVDD` must have the RBF kernel, and becomes the equivalent one-class model.
        Of any search, such as ``GridSearchCV``, the best estimator is written.
    path : str or path-like
        The file, which is replaced atomically, and compressed if it ends in .gz, .bz2 or .xz.
        ``"-"`` is standard output.
    zero_based : bool
        Whether column j is index j in the data files that libsvm will read, and not index j + 1.
        True goes with `read_libsvm` and scikit-learn's ``dump_svmlight_file``. False goes with
        its ``load_svmlight_file``, on files that count from 1. It is required unless the kernel is
        precomputed, or the model is from `read_libsvm_model`, and so keeps its file's indices.

    Raises
    ------
    ValueError
        If the format can't express the model, or `zero_based` is missing. The message says why.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from gramian import SVC
    >>> from gramian.io import read_libsvm_model, write_libsvm_model
    >>> model = SVC(kernel="linear").fit([[0.0], [2.0]], [3, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.model")
    ...     write_libsvm_model(model, path, zero_based=False)
    ...     read_libsvm_model(path, zero_based=False).predict([[0.9], [1.1]]).tolist()
    [3, 7]
    """
    if isinstance(model, str | os.PathLike):
        raise ValueError("The model comes first, then the path: write_libsvm_model(model, path).")
    remembered = _remembered(model).get("first_index")
    first_index = remembered if zero_based is None else first_index_of(zero_based)
    exported = as_libsvm_model(model, first_index or 0)
    exported.require_numbering(first_index)
    write_text(path, format_model(exported))


def as_libsvm_model(
    estimator: Any, first_index: int = 0, *, keep_vectors: bool = False
) -> LibsvmModel:
    """Return the model that predicts alike. Column j gets the index ``j + first_index``.

    Where a plain sum `would_cancel`, its vectors are the planes' normals, unless `keep_vectors`.
    """
    if isinstance(estimator, SVCCV):
        estimator = estimator._best()  # or the reason why it has none
    estimator = getattr(estimator, "best_estimator_", estimator)
    svm_type = _svm_type(estimator)
    estimator._check_agreement()
    kernel_type, parameters, amplitude = libsvm_kernel(estimator._stored.kernel, estimator.gamma)
    coefficients = amplitude * estimator._dense_dual_coef()
    if not isinstance(estimator, SVDD):
        rho = -np.asarray(estimator.intercept_, np.float64)
    elif kernel_type == "rbf":
        # With k(x, x) constant, R² − ‖φ(x) − a‖² is twice Σαk(xᵢ, x) less a constant. The factor
        # νn gives the units of a one-class SVM.
        level = (amplitude + estimator._squared_centre_norm + estimator.offset_) / 2
        coefficients, rho = estimator._total * coefficients, np.array([estimator._total * level])
    else:
        raise _refusal(
            f"SVDD with a {kernel_type} kernel",
            f"Only under the RBF kernel is its ball a one-class SVM. {_USE_SAVE}",
        )
    vectors = _vectors(estimator, first_index)
    model = LibsvmModel(
        svm_type, kernel_type, parameters, coefficients, vectors, rho, support=estimator.support_
    )
    if isinstance(estimator, SVC | NuSVC):
        model = _with_classes(model, estimator)
    if not keep_vectors and would_cancel(estimator):
        model = _with_normals(model, estimator, amplitude * parameters.get("gamma", 1), first_index)
    remembered = _remembered(estimator)
    if isinstance(estimator, SVC | NuSVC):
        return model.reordered(remembered["label_order"]) if remembered else model
    held = {
        "probA": remembered.get("laplace_scale"),
        "prob_density_marks": remembered.get("density_marks"),
    }
    given = {name: np.ravel(values) for name, values in held.items() if values is not None}
    return dataclasses.replace(model, probability_parameters=given)


def would_cancel(estimator: Any) -> bool:
    """Tell whether a linear kernel's support vectors are too far from 0 for a plain sum on them."""
    sums = estimator._expansion()
    return bool(sums.centring.height * np.abs(sums.weights).sum() > _LARGEST_PLAIN_SUM)


def _remembered(estimator: object) -> Fields:
    """Return what a result of `read_libsvm_model` still knows of its file."""
    return getattr(estimator, "_libsvm", None) or {}


def _refusal(what: str, way_out: str) -> ValueError:
    return ValueError(f"A libsvm model can't express {what}. {way_out}")


def _svm_type(estimator: object) -> str:
    for name, kind in [*ESTIMATOR_OF.items(), ("one_class", SVDD)]:
        if isinstance(estimator, kind):
            return name
    package, name = type(estimator).__module__.partition(".")[0], type(estimator).__name__
    if package == "gramian":
        way_out = _USE_SAVE
    elif is_sklearn_machine(estimator):
        way_out = CONVERT_FIRST
    elif hasattr(estimator, "steps"):
        way_out = "Write its last step, and give libsvm data that the other steps have prepared."
    else:
        way_out = "Fit one of them, such as gramian.SVC, with probability=True for probabilities."
    raise _refusal(
        f"a {package} {name}", f"It holds one of gramian's support vector machines. {way_out}"
    )


def libsvm_kernel(whole: object, asked_gamma: float | str) -> tuple[str, dict[str, Any], float]:
    """Return the kernel's name and parameters, and a constant factor for the coefficients."""
    if isinstance(whole, str):
        return "precomputed", {}, 1.0
    if not isinstance(whole, Kernel):
        raise _refusal("a kernel that is a Python function", "Fit with kernel='precomputed'.")
    amplitude, varying = whole._factorise()
    if not varying:
        return "rbf", {"gamma": 0.0}, amplitude
    kernel: Any = varying[0]
    name = _NAME_OF.get(type(kernel))
    if name is None or len(varying) > 1:
        reason = "It has only the linear, polynomial, RBF and sigmoid kernels."
        raise _refusal(f"the kernel {whole}", f"{reason} {_USE_SAVE}")
    if kernel.active_dims is not None or isinstance(getattr(kernel, "length_scale", 1), tuple):
        reason = "Its kernels treat all features alike, without active_dims or a scale for each."
        raise _refusal(f"the kernel {whole}", f"{reason} {_USE_SAVE}")
    if name == "rbf":
        return name, {"gamma": _rbf_gamma(kernel, asked_gamma)}, amplitude
    return name, {field: getattr(kernel, field) for field in KERNEL_TYPES[name]}, amplitude


def _rbf_gamma(kernel: Any, asked: float | str) -> float:
    # The way to a length scale and back would change the last digits of a gamma that was given.
    if not isinstance(asked, str) and asked > 0 and named_kernel("rbf", gamma=asked) == kernel:
        return float(asked)
    length: float = kernel.length_scale or 1.0
    if not 0 < (gamma := 0.5 / length / length) < math.inf:
        raise _refusal(f"the gamma of {kernel}", "It is beyond a float64. Scale the features.")
    return gamma


def _vectors(estimator: Any, first_index: int) -> CSR:
    if isinstance(estimator._stored.kernel, str):
        return sparse.csr_array(estimator.support_[:, np.newaxis] + 1.0)
    return _numbered(estimator.support_vectors_, first_index)


def _numbered(X: Any, first_index: int) -> CSR:
    X = canonical_csr(X)
    shape = X.shape[0], X.shape[1] + first_index
    return sparse.csr_array((X.data, X.indices + first_index, X.indptr), shape=shape)


def _with_normals(
    model: LibsvmModel, estimator: Any, slope: float, first_index: int
) -> LibsvmModel:
    """Give each linear function one vector, its w. Far from 0, a sum over several would cancel."""
    n_classes = max(len(model.labels), 2)
    first, second = np.triu_indices(n_classes, 1)
    coefficients = np.zeros((n_classes - 1, len(first)))
    coefficients[second - 1, np.arange(len(first))] = 1
    normals = weighted_sums(estimator._weights_by_problem(), estimator.support_vectors_)
    return dataclasses.replace(
        model,
        kernel_type="linear",
        parameters={},
        support=None,
        coefficients=slope * coefficients,
        vectors=_numbered(-normals if len(model.labels) == 2 else normals, first_index),
        counts=np.bincount(first, minlength=n_classes)[: len(model.labels)],
    )


def _with_classes(model: LibsvmModel, estimator: Any) -> LibsvmModel:
    """Add the classes in our order, under which libsvm breaks ties as we do."""
    classes: NDArray[Any] = estimator.classes_
    if classes.dtype.kind not in "biuf" or not is_label(classes.astype(np.float64)).all():
        raise _refusal(
            f"the labels {np.array2string(classes, threshold=6, separator=', ')}",
            "Its labels are 32-bit integers. Use LabelEncoder, or gramian.save.",
        )
    if estimator.break_ties and len(classes) > 2:
        raise _refusal(
            "break_ties=True",
            "libsvm gives a tied vote to the first class. Call set_params(break_ties=False).",
        )
    sign = -1 if len(classes) == 2 else 1  # scikit-learn's second of two classes is positive
    sigmoids = {"probA": estimator.probA_, "probB": estimator.probB_}
    return dataclasses.replace(
        model,
        coefficients=sign * model.coefficients,
        rho=sign * model.rho,
        labels=classes.astype(np.int64),
        counts=np.asarray(estimator.n_support_, np.int64),
        probability_parameters=sigmoids if len(estimator.probA_) else {},
    )

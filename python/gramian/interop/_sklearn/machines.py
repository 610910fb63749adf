"""One support vector machine of either library as the other's, by way of libsvm's plain model."""

from __future__ import annotations

import copy
import functools
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import svm

from gramian._checks.arrays import check_points
from gramian._checks.points import as_dense, is_sparse
from gramian._estimator import Estimator
from gramian._operators.callables import check_samples, take
from gramian._state.records import Record, describe_points
from gramian.interop._sklearn import internals
from gramian.interop._sklearn.internals import Solution
from gramian.io._libsvm.estimators import state_of
from gramian.io._libsvm.export import ESTIMATOR_OF, as_libsvm_model, libsvm_kernel, would_cancel
from gramian.io._libsvm.model import CLASSIFIERS, estimator_kernel
from gramian.kernels import Kernel
from gramian.kernels._state import describe_kernel
from gramian.svm import SVDD
from gramian.svm._classifier import Classifier
from gramian.svm._svdd import _DEFAULT_NU

SKLEARN_CLASS_OF = {ours: getattr(svm, ours.__name__) for ours in ESTIMATOR_OF.values()}
_COPIED_ATTRIBUTES = ("classes_", "class_weight_", "n_features_in_", "feature_names_in_")
_ROUNDING = 1e-10  # of a sum of coefficients, after a solver's many updates


# To scikit-learn


def machine_to_sklearn(ours: Any) -> Any:
    """Return scikit-learn's machine with the same parameters and, if it is fitted, decisions."""
    theirs = _unfitted_sklearn(ours)
    if not ours.__sklearn_is_fitted__():
        return theirs
    solution, shape = solution_of(ours), ours.shape_fit_
    if isinstance(ours, SVDD):  # from the units of a one-class SVM to squared distances
        model, unit = solution.model, 2 / ours._total
        model = replace(model, coefficients=unit * model.coefficients, rho=unit * model.rho)
        solution = replace(solution, model=model)
    if _is_function(ours._stored.kernel):
        internals.keep_training_samples(theirs, _stand_in_samples(ours))
    elif solution.model.kernel_type == "linear":
        theirs.set_params(kernel="linear")  # as normals have, whichever kernel was linear
    _copy_attributes(ours, theirs)
    internals.write_solution(theirs, solution)
    internals.finish_fit(theirs, shape)
    if isinstance(ours, SVDD):
        theirs.offset_ = np.array([ours.offset_])
    return theirs


def solution_of(ours: Any, *, keep_vectors: bool = False) -> Solution:
    """Return a fitted machine as libsvm would have returned it to scikit-learn."""
    ours._check_agreement()
    # scikit-learn deals with labels, ties and kernel functions itself, and so hides them.
    plain = ours._copy_with()
    if isinstance(ours, Classifier):
        plain.classes_, plain.break_ties = np.arange(len(ours.classes_)), False
        plain._libsvm = None
    if _is_function(ours._stored.kernel):
        plain._stored = replace(ours._stored, kernel="precomputed")
    model = as_libsvm_model(plain, keep_vectors=keep_vectors)
    if model.kernel_type != "precomputed" and not is_sparse(ours.support_vectors_):
        model = replace(model, vectors=as_dense(model.vectors))  # type: ignore[arg-type]
    has_normals = not keep_vectors and would_cancel(plain)
    support = np.arange(model.vectors.shape[0]) if has_normals else ours.support_
    return Solution(model, support, np.atleast_1d(ours.n_iter_), ours.fit_status_)


def _unfitted_sklearn(ours: Any) -> Any:
    kinds = (theirs for kind, theirs in SKLEARN_CLASS_OF.items() if isinstance(ours, kind))
    theirs = next(kinds, svm.OneClassSVM)()
    parameters = {name: getattr(ours, name) for name in _shared_names(internals.svm_type(theirs))}
    if parameters["cache_size"] == "auto":
        del parameters["cache_size"]
    if getattr(ours, "probability", False) and "probability" not in parameters:
        raise ValueError(
            "This release of scikit-learn has no probability=True. Set it to False, and wrap the "
            "model in CalibratedClassifierCV."
        )
    if not parameters.get("probability"):  # scikit-learn warns of any value but its default
        parameters.pop("probability", None)
    if parameters.get("class_weight") not in (None, "balanced"):
        parameters["class_weight"] = dict(parameters["class_weight"])
    named, amplitude = _name_kernel(ours)
    if "C" in parameters:
        parameters["C"] *= amplitude
    if isinstance(ours, SVDD):
        parameters["nu"] = _nu_of(ours)
    else:
        _copy_requests(ours, theirs)
    return theirs.set_params(**_copy_parameters(parameters | named))


def _name_kernel(ours: Any) -> tuple[dict[str, Any], float]:
    """Return the parameters that say which kernel predicts, and a factor that they leave out."""
    kernel = ours._stored.kernel if ours.__sklearn_is_fitted__() else ours.kernel
    if not isinstance(kernel, Kernel):
        return {"kernel": kernel}, 1.0
    kernel_type, named, amplitude = libsvm_kernel(kernel, ours.gamma)
    named["kernel"] = estimator_kernel(kernel_type)
    if ours.kernel == named["kernel"] and ours.gamma in ("scale", "auto"):
        named.pop("gamma", None)  # so that another fit follows the rule again
    return named, amplitude


def _nu_of(ball: SVDD) -> float:
    """Return the ν that gives this ball again, if its rows had no weights."""
    if ball.nu is not None:
        return ball.nu
    if ball.C is None or not ball.__sklearn_is_fitted__():  # C = 1/νn needs the number of rows
        return _DEFAULT_NU
    return min(ball._total / ball.shape_fit_[0], 1.0)


def _stand_in_samples(ours: Any) -> Any:
    """Return a sample for each training row. Only the support vectors were kept, or matter."""
    if not len(ours.support_):
        raise ValueError("It has no support vector to call its kernel function on. Lower epsilon.")
    vectors = np.zeros(ours.shape_fit_[0], np.intp)
    vectors[ours.support_] = np.arange(len(ours.support_))
    return take(ours._stored.centres, vectors)


# From scikit-learn


def machine_from_sklearn(theirs: Any) -> Any:
    """Return gramian's machine with the same parameters and, if it is fitted, decisions."""
    ours = unfitted_gramian(theirs)
    ours.set_params(**_copy_parameters(ours.get_params(deep=False)))
    _copy_requests(theirs, ours)
    if not hasattr(theirs, "support_"):
        return ours
    set_solution(ours, theirs, keep_function=True)
    if not is_balanced(ours):
        raise ValueError(
            "Its coefficients don't add up to 0, as those of a fit do, so they were altered or "
            "merged into normals. Fit it again."
        )
    _copy_attributes(theirs, ours)
    return ours


def unfitted_gramian(theirs: Any) -> Any:
    """Return gramian's machine with the parameters of scikit-learn's, or of a subclass's."""
    svm_type = internals.svm_type(theirs)
    defaults = _sklearn_defaults(svm_type)
    parameters = {name: getattr(theirs, name) for name in _shared_names(svm_type)}
    for name in ("cache_size", "probability"):  # whose defaults are not gramian's
        if name in parameters and parameters[name] == defaults[name]:
            del parameters[name]
    return ESTIMATOR_OF[svm_type](**parameters)


def set_solution(ours: Any, theirs: Any, *, keep_function: bool) -> None:
    """Give `ours` the solution of `theirs`. A kernel function is precomputed unless it is kept."""
    solution, (n_rows, *shape) = internals.read_solution(theirs), theirs.shape_fit_
    state = state_of(solution.model)
    state |= {"n_training_rows": n_rows, "support_rows": solution.support}
    state["certificate"] |= {"converged": not solution.status, "iterations": solution.iterations}
    if solution.model.svm_type not in CLASSIFIERS:
        state["C"] = float(theirs.C) or 1.0
    if solution.model.kernel_type == "precomputed":
        state["n_features"] = n_rows
    if keep_function and callable(kernel := theirs.kernel):
        samples = take(check_samples(internals.training_samples(theirs)), solution.support)
        state["kernel"] = describe_kernel(kernel)
        state["support_vectors"] = {"samples": samples, "shape": shape}
        if isinstance(kernel, Kernel):
            points = check_points(samples, "X")
            state |= {"support_vectors": describe_points(points), "n_features": points.shape[1]}
    ours._set_state(Record(state, is_trusted=True))


def is_balanced(ours: Any) -> bool:
    """Tell whether each problem's coefficients add up to 0, where gramian's sums rely on that."""
    if not ours._stored.centring.height:
        return True
    weights = ours._weights_by_problem()
    return bool((np.abs(weights.sum(axis=1)) <= _ROUNDING * abs(weights).sum(axis=1)).all())


# Either way


@functools.cache
def _sklearn_defaults(svm_type: str) -> dict[str, Any]:
    return dict(SKLEARN_CLASS_OF[ESTIMATOR_OF[svm_type]]().get_params())


def _shared_names(svm_type: str) -> set[str]:
    """Return the parameters that a formulation has in both libraries."""
    return _sklearn_defaults(svm_type).keys() & ESTIMATOR_OF[svm_type]._rules().keys()


def _copy_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return copies, but share a kernel function, which may hold much."""
    return {k: v if k == "kernel" else copy.deepcopy(v) for k, v in parameters.items()}


def _copy_attributes(source: Any, target: Any) -> None:
    for name in vars(source).keys() & _COPIED_ATTRIBUTES:
        setattr(target, name, copy.copy(getattr(source, name)))


def _copy_requests(source: Any, target: Any) -> None:
    if (requests := internals.routing_requests(source)) is not None:
        Estimator._request_again(target, requests)


def _is_function(kernel: object) -> bool:
    return callable(kernel) and not isinstance(kernel, Kernel)

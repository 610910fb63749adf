"""gramian in the place of libsvm, inside scikit-learn's own classes.

The classes keep their identity, checks and attributes, so a model is scikit-learn's wherever it
goes. Nothing of gramian's is kept on it, and predictions follow its attributes as they are now.
"""

from __future__ import annotations

import copy
import functools
import multiprocessing
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import joblib.executor
import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError, warn
from gramian._runtime.types import Floats
from gramian.interop._sklearn import internals
from gramian.interop._sklearn.machines import (
    is_balanced,
    set_solution,
    solution_of,
    unfitted_gramian,
)
from gramian.svm._classifier import Classifier

_originals: dict[tuple[type, str], Callable[..., Any]] = {}

# A conversion takes longer than a prediction of so few rows, and so is kept for the next one.
_FEW_ROWS = 256


class _Conversion(NamedTuple):
    source: weakref.ref[Any]  # whose end removes the conversion
    values: list[Any]  # a copy of what it was made from
    model: Any


_conversions: dict[int, _Conversion] = {}  # by the source's id, since a subclass may have no hash


def patch_sklearn() -> None:
    """Make scikit-learn's five libsvm estimators fit and predict with gramian.

    They are ``SVC``, ``NuSVC``, ``SVR``, ``NuSVR`` and ``OneClassSVM``, with their subclasses,
    whenever they were imported. Workers that joblib or `multiprocessing` start from now on are
    patched too. A second call does nothing.

    Examples
    --------
    A model that gramian fitted has its certificate:

    >>> import gramian
    >>> from sklearn.svm import SVC
    >>> gramian.patch_sklearn()
    >>> bool(SVC().fit([[0], [1]], [0, 1]).kkt_gap_[0] < 1e-3)
    True
    >>> gramian.unpatch_sklearn()
    """
    if _originals:
        return
    replacements = internals.libsvm_calls(_fit, _predict, _decide, _predict_proba)
    _originals.update({place: getattr(*place) for place in replacements})
    for (owner, name), method in replacements.items():
        setattr(owner, name, method)
    _tell_workers(_PatchOnArrival())


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`, if it was called. The models fitted meanwhile keep working.

    Examples
    --------
    See `patch_sklearn`.
    """
    if not _originals:
        return
    while _originals:
        (owner, name), method = _originals.popitem()
        setattr(owner, name, method)
    _conversions.clear()
    _tell_workers(None)


class _PatchOnArrival:
    """Patches the process that unpickles it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, ()


def _arrive() -> _PatchOnArrival:
    patch_sklearn()
    return _PatchOnArrival()


def _tell_workers(message: _PatchOnArrival | None) -> None:
    # A process inherits its parent's settings by pickle, before its first task.
    multiprocessing.current_process()._config["gramian"] = message  # type: ignore[attr-defined]
    # joblib keeps its workers for the next call, unless they were started with other arguments.
    joblib.executor._executor_args = {}


def _fit(machine: Any, X: Any, y: NDArray[Any], weights: Floats | None) -> None:
    if callable(machine.kernel) and X.shape != (len(y), len(y)):
        raise InputError(f"kernel(X, X) must return shape {len(y), len(y)}; got {X.shape}.")
    ours = _unfitted(machine)
    if isinstance(ours, Classifier):
        # The labels serve the messages that name a class, but gramian's can't be dates.
        classes = machine.classes_
        classes = np.arange(len(classes)) if classes.dtype.kind in "mM" else classes
        y = classes[y.astype(np.intp)]
        if isinstance(machine.class_weight, dict):  # whose keys scikit-learn has looked up
            ours.class_weight = dict(zip(classes.tolist(), machine.class_weight_, strict=True))
    ours.fit(X, y, None if weights is None else _without_negatives(weights))
    internals.write_solution(machine, solution_of(ours, keep_vectors=True))
    machine.kkt_gap_, machine.dual_objective_ = ours.kkt_gap_, ours.dual_objective_
    if isinstance(ours, Classifier):
        machine.class_weight_ = ours.class_weight_


def _without_negatives(weights: Floats) -> Floats:
    """Leave out the rows of negative weight as libsvm does, but not in silence."""
    if weights.min() < 0 < weights.max():
        warn(
            UserWarning,
            f"sample_weight is negative in {np.count_nonzero(weights < 0):,} rows, which are left "
            "out of the fit. Give them a weight of 0, or a positive one.",
        )
    return np.maximum(weights, 0)


def _predict(machine: Any, X: Any) -> NDArray[Any]:
    return np.asarray(_converted(machine, X).predict(X))


def _decide(machine: Any, X: Any) -> Floats:
    """Return a column for each problem, in libsvm's signs."""
    ours = _converted(machine, X)
    values: Floats = ours.decision_function(X)
    if values.ndim == 2:
        return values
    return (-values if isinstance(ours, Classifier) else values)[:, np.newaxis]


def _predict_proba(machine: Any, X: Any) -> Floats:
    return np.asarray(_converted(machine, X).predict_proba(X))


def _unfitted(machine: Any) -> Any:
    ours = unfitted_gramian(machine)
    if callable(ours.kernel):  # which may rely on getting all the training samples at once
        ours.kernel = "precomputed"
    return ours


def _converted(machine: Any, X: Any) -> Any:
    """Return gramian's model that predicts as `machine` does, to be asked about `X`."""
    key, values = id(machine), internals.solution_values(machine)
    kept = _conversions.get(key)
    if kept and len(kept.values) == len(values) and all(map(np.array_equal, kept.values, values)):
        return kept.model
    ours = _fitted(machine)
    if X.shape[0] <= _FEW_ROWS:
        source = weakref.ref(machine, functools.partial(_conversions.pop, key))
        _conversions[key] = _Conversion(source, copy.deepcopy(values), ours)
    return ours


def _fitted(machine: Any) -> Any:
    ours = _unfitted(machine)
    if isinstance(ours, Classifier):  # scikit-learn makes its scores from those of the pairs
        ours.decision_function_shape, ours.break_ties, ours.probability = "ovo", False, True
    set_solution(ours, machine, keep_function=False)
    if not is_balanced(ours):
        ours._stored = replace(ours._stored, total=None, cache={})
    return ours

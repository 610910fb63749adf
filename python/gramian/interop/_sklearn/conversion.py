"""Copies of whole models in which the support vector machines are the other library's."""

from __future__ import annotations

import copy
import io
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gramian._checks.errors import InputError
from gramian.interop._sklearn.machines import (
    SKLEARN_CLASS_OF,
    machine_from_sklearn,
    machine_to_sklearn,
)
from gramian.svm import SVCCV, SVDD

_OUR_MACHINES, _THEIR_MACHINES = (*SKLEARN_CLASS_OF, SVDD), tuple(SKLEARN_CLASS_OF.values())
_FIVE = "SVC, NuSVC, SVR, NuSVR or OneClassSVM"


def to_sklearn(model: Any) -> Any:
    """Return a copy of a fitted model that pickles and runs with scikit-learn alone.

    Parameters
    ----------
    model : fitted estimator
        An `SVC`, `NuSVC`, `SVR`, `NuSVR`, `OneClassSVM`, `SVCCV` or RBF `SVDD`, or any estimator
        that holds some, such as a ``Pipeline`` or ``OneVsRestClassifier``. It is left unchanged.

    Returns
    -------
    estimator
        Each machine is now scikit-learn's class of the same name, with the same decision values.
        An `SVCCV` is its best estimator, and an `SVDD` is a ``OneClassSVM``.

    Raises
    ------
    InputError
        If scikit-learn has no equivalent of some part, such as a Matérn kernel. It is named.

    Examples
    --------
    >>> import gramian
    >>> model = gramian.to_sklearn(gramian.SVC().fit([[0], [1]], ["no", "yes"]))
    >>> type(model).__module__, model.predict([[0.9]]).tolist()
    ('sklearn.svm._classes', ['yes'])
    """
    _check_model(model, "to_sklearn")
    if not (parts := _find(model, _is_gramians)):
        raise InputError(f"This {_name(model)} holds nothing of gramian's to convert.")
    return _replace(model, parts, _part_to_sklearn)


def from_sklearn(model: Any) -> Any:
    """Return a copy of a fitted model in which scikit-learn's support vector machines are ours.

    Parameters
    ----------
    model : fitted estimator
        scikit-learn's ``SVC``, ``NuSVC``, ``SVR``, ``NuSVR`` or ``OneClassSVM``, or any estimator
        that holds some, such as a ``Pipeline`` or ``OneVsRestClassifier``. It is left unchanged.

    Returns
    -------
    estimator
        Each machine is now gramian's class of the same name, with the same decision values. What
        scikit-learn doesn't record is NaN: ``kkt_gap_``, ``dual_objective_`` and ``margin_``.

    Raises
    ------
    InputError
        If it holds none of the five, or a subclass of one, which may behave in any way.

    Examples
    --------
    >>> import gramian
    >>> from sklearn.svm import SVC
    >>> model = gramian.from_sklearn(SVC().fit([[0], [1]], ["no", "yes"]))
    >>> type(model), model.predict([[0.9]]).tolist()
    (<class 'gramian.SVC'>, ['yes'])
    """
    _check_model(model, "from_sklearn")
    if not (parts := _find(model, lambda part: isinstance(part, _THEIR_MACHINES))):
        raise InputError(
            f"This {_name(model)} is not scikit-learn's {_FIVE}, and holds none of them."
        )
    return _replace(model, parts, _part_from_sklearn)


def _part_to_sklearn(part: Any) -> Any:
    if type(part) is SVCCV:
        if not part.__sklearn_is_fitted__():  # the pattern of a wrapper's fitted copies
            best = part._template()
        elif (best := vars(part).get("best_estimator_")) is None:
            raise InputError("It kept no model. Fit it again with refit=True.")
        return _replace(best, _find(best, _is_gramians), _part_to_sklearn)
    if not isinstance(part, _OUR_MACHINES):
        raise InputError(
            f"Only gramian's SVDD, SVCCV, {_FIVE} has an equivalent in scikit-learn. Fit the model "
            "with scikit-learn's own part in its place, or keep it with gramian.save or pickle."
        )
    if _package(type(part)) != "gramian":
        raise _subclass_refusal()
    return machine_to_sklearn(part)


def _part_from_sklearn(part: Any) -> Any:
    if type(part) not in _THEIR_MACHINES:
        raise _subclass_refusal()
    return machine_from_sklearn(part)


def _subclass_refusal() -> InputError:
    return InputError("It is a subclass, whose own behaviour would be lost. Fit its base class.")


def _check_model(model: object, function: str) -> None:
    if not isinstance(model, BaseEstimator):
        given = "the class" if isinstance(model, type) else "a"
        raise InputError(f"{function} takes a fitted estimator; got {given} {_name(model)}.")
    check_is_fitted(model)


def _replace(model: Any, parts: list[Any], convert: Callable[[Any], Any]) -> Any:
    """Return a deep copy of `model` in which these parts are converted."""
    copies = {}
    for part in parts:
        try:
            copies[id(part)] = convert(part)
        except ValueError as error:
            raise InputError(f"The {_name(part)} can't be converted. {error}") from error
    return copy.deepcopy(model, copies)


def _find(model: object, is_wanted: Callable[[object], bool]) -> list[Any]:
    """Return the outermost wanted objects among all that a pickle of `model` would hold."""
    found = {}

    class Finder(pickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            if is_wanted(part):
                found[id(part)] = part
                return "found"
            holds_numbers = isinstance(part, np.ndarray) and not part.dtype.hasobject
            # A lambda or a local class would not pickle, and a copy shares it anyway.
            return "passed" if holds_numbers or isinstance(part, type | FunctionType) else None

    Finder(io.BytesIO()).dump(model)
    return list(found.values())


def _is_gramians(part: object) -> bool:
    """Tell whether this is a function or class of gramian's, or an instance or heir of one."""
    owners = (part,) if isinstance(part, FunctionType) else _kind(part).__mro__
    return any(_package(owner) == "gramian" for owner in owners)


def _kind(part: object) -> Any:
    return part if isinstance(part, type | FunctionType) else type(part)


def _package(definition: object) -> str:
    return str(definition.__module__).partition(".")[0]


def _name(part: object) -> str:
    return str(_kind(part).__name__)

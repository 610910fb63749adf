"""The base of every estimator: declared parameters, fits that succeed or change nothing, and state.

An estimator is a dataclass. Its parameters are declared once, with their defaults and their rules::

    @public("gramian")
    @dataclass(kw_only=True, eq=False, repr=False)
    class Smoother(Estimator):
        width: float = parameter(1.0, rules.POSITIVE)
"""

from __future__ import annotations

import dataclasses
import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gramian._checks.rules import ANY, Rule
from gramian._state.migrations import VERSION, migrate
from gramian._state.records import Fields, Record
from gramian._state.released_pickles.documents import estimator_document
from gramian.kernels import Kernel

_DOCUMENT = "_gramian_document"  # its key in a pickle, beside any attributes that are not ours


def parameter(default: Any, rule: Rule = ANY, *, positional: bool = False) -> Any:
    """Declare a parameter. As scikit-learn asks, `fit` checks its rule, not the constructor."""
    return dataclasses.field(default=default, kw_only=not positional, metadata={"rule": rule})


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]  # scikit-learn is untyped
    """A subclass says whether it is fitted, and turns what it has fitted into state and back."""

    # With metadata routing, take weights without being asked, as scikit-learn's own estimators do
    # since 1.10. Its AutoRequestMixin is this line alone, but earlier releases can't import it.
    _auto_request_sample_weight = True

    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    @abstractmethod
    def _get_state(self) -> Fields:
        """Return what was fitted. Only a pickle can keep anything but plain values and arrays."""

    @abstractmethod
    def _set_state(self, state: Record) -> None:
        """Set every attribute that a fit would, on an estimator that has only its parameters."""

    def onnx_parser(self) -> Any:
        """Register the class with skl2onnx, which calls this when it first meets an estimator."""
        # The exporter is a plug-in above this layer, and needs packages that may not be installed.
        return importlib.import_module("gramian.interop._onnx.registration").register(self)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of a kernel object, as in ``kernel__length_scale=2``.

        Parameters
        ----------
        **params : dict
            The new values. A kernel object is immutable, so it is replaced by a changed copy.

        Returns
        -------
        self
        """
        nested = [name for name in params if name.startswith("kernel__")]
        if nested and "kernel" in self._rules():
            kernel = params.get("kernel", self.kernel)
            if isinstance(kernel, Kernel):
                changes = {name.removeprefix("kernel__"): params.pop(name) for name in nested}
                params["kernel"] = kernel._replace(**changes)
            elif not hasattr(kernel, "set_params"):
                raise ValueError(
                    f"{nested[0]} needs a kernel object, but kernel={kernel!r} has no parameters. "
                    "Set one first, such as kernel=gramian.kernels.RBF()."
                )
        super().set_params(**params)
        return self

    @classmethod
    @functools.cache
    def _rules(cls) -> dict[str, Rule]:
        """Return the rule of each parameter, by its name."""
        fields = dataclasses.fields(cls)
        return {each.name: each.metadata.get("rule", ANY) for each in fields if each.init}

    def _check_parameters(self, *names: str) -> None:
        """Check these parameters, or else all of them."""
        rules = self._rules()
        for name in names or rules:
            rules[name].check(name, getattr(self, name))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _copy_with(self, **attributes: Any) -> Self:
        """Return a shallow copy, fitted as far as this one is, with some attributes changed."""
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | attributes
        return twin

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """Yield a copy to fit, whose attributes become this one's only if the block succeeds."""
        draft = self._copy_with()
        # A fit on samples that have no columns would not overwrite these.
        draft.__dict__.pop("n_features_in_", None)
        draft.__dict__.pop("feature_names_in_", None)
        yield draft
        self.__dict__ = draft.__dict__  # one step, which Ctrl-C can't split

    @classmethod
    def _public_name(cls) -> str:
        """Return the name of gramian's class that this one is, or derives from."""
        return next(k.__name__ for k in cls.__mro__ if k.__module__.split(".")[0] == "gramian")

    def _get_document(self) -> Fields:
        """Return all that is stored of the estimator, under the name of the public class."""
        names = vars(self).get("feature_names_in_")
        return {
            "estimator": self._public_name(),
            "parameters": {name: getattr(self, name) for name in self._rules()},
            "feature_names": None if names is None else list(names),
            "state": self._get_state() if self.__sklearn_is_fitted__() else None,
        }

    def _set_document(self, document: Record) -> None:
        """Become the estimator of a document. A parameter that it lacks keeps its default."""
        given = document.record("parameters")
        for name in self._rules():
            setattr(self, name, given.take(name) if name in given.names() else getattr(self, name))
        if not document.is_trusted:
            self._check_parameters()
        if document.has("state"):
            self._set_state(document.record("state"))
        if document.has("feature_names"):
            n_features = vars(self).get("n_features_in_")
            document.require(n_features, "feature_names", "null")
            self.feature_names_in_ = np.array(document.texts("feature_names", n_features), object)

    def __getstate__(self) -> Fields:
        try:
            document = self._get_document()
        except ValueError:  # Attributes that were altered and disagree make no state.
            return dict(vars(self))
        # What the document doesn't restore belongs to a subclass, a user or scikit-learn.
        restored = object.__new__(type(self))
        restored._set_document(Record(document, is_trusted=True))
        others = {name: value for name, value in vars(self).items() if name not in vars(restored)}
        if "_metadata_request" in others:
            others["_metadata_request"] = _plain_requests(others["_metadata_request"])
        return others | {_DOCUMENT: {"version": VERSION} | document}

    def __setstate__(self, pickled: Fields) -> None:
        others = dict(pickled)
        if (document := others.pop(_DOCUMENT, None)) is None:
            document, others = estimator_document(self._public_name(), others)
        requests = others.pop("_metadata_request", None)
        self.__dict__.update(others)
        self._set_document(Record(migrate(document, document["version"]), is_trusted=True))
        if requests is not None:
            self._request_again(requests)

    def _request_again(self, requests: Any) -> None:
        """Repeat the pickled calls of ``set_fit_request`` and its like."""
        for method, aliases in _plain_requests(requests).items():
            if request := getattr(self, f"set_{method}_request", None):
                with config_context(enable_metadata_routing=True):
                    request(**aliases)


def _plain_requests(requests: Any) -> Fields:
    """Return each method's aliases, from the private object in which scikit-learn keeps them.

    Another of its releases can't use that object, nor can skops, since it refers to its owner.
    """
    if isinstance(requests, dict):
        return requests
    return {
        method: {name: alias for name, alias in made.requests.items() if alias is not None}
        for method, made in vars(requests).items()
        if hasattr(made, "requests")
    }

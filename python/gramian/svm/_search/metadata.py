"""Who gets the weights, groups and other metadata that a search is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from gramian._checks.features import check_sample_weight
from gramian._checks.frames import read_labels
from gramian._checks.points import count_samples
from gramian._operators.callables import take
from gramian._runtime.types import Indices


@dataclass(frozen=True)
class Metadata:
    """The keyword arguments for each part of a search. Those of the scorers are by their names."""

    svc: Mapping[str, Any]
    transformers: Mapping[str, Any]
    splitter: Mapping[str, Any]
    scorers: Mapping[str, Mapping[str, Any]]

    @classmethod
    def share_out(cls, search: Any, method: str, metrics: list[str], /, **given: Any) -> Self:
        """Follow the parts' requests if scikit-learn's routing is on, and a fixed rule if not."""
        given = {name: value for name, value in given.items() if value is not None}
        if given and get_config()["enable_metadata_routing"]:
            routed = process_routing(search, method, **given)
            return cls(
                svc=routed["svc"].get("fit", {}),
                transformers=routed["transformers"].get("fit_transform", {}),
                splitter=routed["splitter"].get("split", {}),
                scorers={name: routed[f"scorer_{name}"]["score"] for name in metrics},
            )
        if unknown := given.keys() - {"sample_weight", "groups"}:
            raise TypeError(
                f"SVCCV.{method} got the unexpected arguments {sorted(unknown)}. To pass them on, "
                "call sklearn.set_config(enable_metadata_routing=True) and request them."
            )
        splitter = {"groups": given.pop("groups", None)}
        return cls(given, {}, splitter, dict.fromkeys(metrics, given))

    def checked(self, n_samples: int) -> Self:
        """Return the same arguments, with any weights and groups as checked arrays."""
        return type(self)(
            _checked(self.svc, n_samples),
            _checked(self.transformers, n_samples),
            _checked(self.splitter, n_samples),
            {name: _checked(params, n_samples) for name, params in self.scorers.items()},
        )


def router(search: Any, svc: Any, transformers: Any, scorers: Mapping[str, Any]) -> Any:
    """Tell scikit-learn which method of each part the search's methods call."""
    routes = MetadataRouter(owner=type(search).__name__).add_self_request(search)
    routes.add(svc=svc, method_mapping=_calls(fit="fit"))
    routes.add(transformers=transformers, method_mapping=_calls(fit="fit_transform"))
    routes.add(splitter=search.cv, method_mapping=_calls(fit="split"))
    named = {f"scorer_{name}": scorer for name, scorer in scorers.items()}
    return routes.add(**named, method_mapping=_calls(fit="score", score="score"))


def _calls(**callees: str) -> Any:
    mapping = MethodMapping()
    for caller, callee in callees.items():
        mapping.add(caller=caller, callee=callee)
    return mapping


def _checked(params: Mapping[str, Any], n_samples: int) -> dict[str, Any]:
    result = dict(params)
    if "sample_weight" in params:
        result["sample_weight"] = check_sample_weight(params["sample_weight"], n_samples)
    if "groups" in params:
        result["groups"] = read_labels(params["groups"], "groups")
    return result


def of_rows(params: Mapping[str, Any], rows: Indices, n_samples: int) -> dict[str, Any]:
    """Cut each argument that has one value for each sample down to these rows."""
    return {
        name: take(value, rows) if _has_length(value, n_samples) else value
        for name, value in params.items()
    }


def _has_length(value: Any, n_samples: int) -> bool:
    is_sequence = np.iterable(value) and not isinstance(value, str | Mapping)
    return is_sequence and count_samples(value) == n_samples

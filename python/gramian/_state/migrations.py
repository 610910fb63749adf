"""The chain of steps that brings a stored estimator up to today's version of the format.

A *document* has an estimator's public name, its `parameters`, its `feature_names` and its fitted
`state`. A step is a pure function from the document of one version to that of the next. A new
parameter needs none if its default keeps the old behaviour.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramian._runtime.version import __version__
from gramian._state.records import Fields, Record


def _moments_without_target_rows(state: Record) -> Fields:
    """Cut an inducing regression's moments, which had a further row for each target."""
    if state.text("method") != "inducing":
        return {}
    posterior = state.record("posterior")
    n_weights = len(posterior.array("feature_means", (None, None)))
    moments = posterior.array("moments", (None, None))[:n_weights]
    return {"posterior": state.take("posterior") | {"moments": moments}}


def _regression(state: Record) -> Fields:
    """Say that the rows are neither pooled nor encoded, and that the targets share one kernel."""
    added = dict.fromkeys(["sites", "groups", "encoding"]) | {"n_learned": 0}
    return added | _moments_without_target_rows(state)


def _centre_norm_from_the_origin(state: Record) -> Fields:
    """Measure a dense linear ball's centre anew, since it was measured from the rows' mean."""
    match state.take("kernel"), state.take("support_vectors"):
        case {"type": str("linear"), "active_dims": None}, np.ndarray():
            weights = state.floats("coefficients", (1, None))[0]
            vectors = state.floats("support_vectors", (len(weights), None))
            centre = np.einsum("i,ij->j", weights, vectors)
            return {"squared_centre_norm": float(np.square(centre).sum())}
    return {}


def _plain_candidates_and_scorer(state: Record) -> Fields:
    """Unwrap a search's candidates, which could be NumPy scalars, and add its `scorer`."""

    def plain(candidate: Record, name: str) -> Any:
        if isinstance(value := candidate.take(name), dict):
            return candidate.record(name).array("value", (1,)).item()
        return value

    rows = state.records("candidates")
    candidates = [{name: plain(row, name) for name in row.names()} for row in rows]
    return {"candidates": candidates} | ({} if "scorer" in state.names() else {"scorer": None})


def _unknown_first_index(state: Record) -> Fields:
    """Say that a model from a libsvm file doesn't know which index its column 0 had there."""
    if not state.has("libsvm"):
        return {}
    state.record("libsvm")  # which checks that it is an object
    return {"libsvm": {"first_index": None} | state.take("libsvm")}


# Each gives the fields of one estimator's state that are new or different in version 2.
_CHANGES_IN_2: dict[str, Callable[[Record], Fields]] = {
    "GaussianProcessRegressor": _regression,
    "GaussianProcessClassifier": lambda _: {"encoding": None},
    "SVDD": _centre_norm_from_the_origin,
    "SVCCV": _plain_candidates_and_scorer,
    **{
        f"Libsvm{name}": _unknown_first_index
        for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
    },
}


def _from_version_1(document: Fields) -> Fields:
    record = Record(document)
    changes = _CHANGES_IN_2.get(record.text("estimator"))
    if not (changes and record.has("state")):
        return document
    changed = changes(record.record("state"))
    return document | {"state": document["state"] | changed}


_STEPS: list[Callable[[Fields], Fields]] = [_from_version_1]
VERSION = len(_STEPS) + 1


def check_version(version: int) -> None:
    """Refuse a version that is yet to come."""
    if version > VERSION:
        raise ValueError(
            f"It has format version {version}, which is newer than gramian {__version__} "
            f"can read (up to {VERSION}). Upgrade gramian."
        )


def migrate(document: Fields, version: int) -> Fields:
    """Return a document of that `version` as today's code would have written it."""
    check_version(version)
    for step in _STEPS[version - 1 :]:
        document = step(document)
    return document

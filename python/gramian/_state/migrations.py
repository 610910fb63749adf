"""The chain of steps that brings a stored estimator up to today's version of the format.

A *document* has an estimator's public name, its `parameters`, its `feature_names` and its fitted
`state`. A step is a pure function from the document of one version to that of the next. A new
parameter needs none if its default keeps the old behaviour.
"""

from collections.abc import Callable

import numpy as np

from gramian._runtime.version import __version__
from gramian._state.records import Fields

_PLAIN_LINEAR: Fields = {"type": "linear", "active_dims": None, "fixed": [], "bounds": None}


def _from_version_1(document: Fields) -> Fields:
    name, state = document["estimator"], dict(document["state"] or {})
    if name == "GaussianProcessRegressor" and state.get("method") == "inducing":
        # The moments had a further row for each target.
        posterior = state["posterior"]
        moments = posterior["moments"][: len(posterior["feature_means"])]
        state["posterior"] = posterior | {"moments": moments}
    is_linear_ball = name == "SVDD" and state.get("kernel") == _PLAIN_LINEAR
    if is_linear_ball and isinstance(state["support_vectors"], np.ndarray):
        # The centre's norm was measured from the rows' mean.
        centre = np.einsum("i,ij->j", state["coefficients"][0], state["support_vectors"])
        state["squared_centre_norm"] = float(np.square(centre).sum())
    if name == "SVCCV" and state:
        state["scorer"] = None
        state["candidates"] = [
            {
                key: each["value"][0].item() if isinstance(each, dict) else each
                for key, each in row.items()
            }
            for row in state["candidates"]
        ]
    return document | {"state": state or None}


_STEPS: list[Callable[[Fields], Fields]] = [_from_version_1]
VERSION = len(_STEPS) + 1


def migrate(document: Fields, version: int) -> Fields:
    """Return a document of that `version` as today's code would have written it."""
    if version > VERSION:
        raise ValueError(
            f"It has format version {version}, which is newer than gramian {__version__} "
            f"can read (up to {VERSION}). Upgrade gramian."
        )
    for step in _STEPS[version - 1 :]:
        document = step(document)
    return document

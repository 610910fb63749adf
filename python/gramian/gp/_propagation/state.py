"""The fields in which the posterior given some sites is stored. The points are stored elsewhere."""

from __future__ import annotations

import numpy as np

from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import restore_sites
from gramian.gp._propagation.cells import Cells
from gramian.gp._targets.state import POSTERIORS, describe_posterior, restore_posterior


def describe_function(posterior: ConjugatePosterior) -> Fields:
    """Return the fields of a posterior whose readings are sites."""
    readings = posterior.data.readings
    sites = {"site_values": readings.Y[:, 0], "site_variances": readings.row_noise}
    return describe_posterior(posterior) | sites


def restore_function(state: Record, method: str, X: Floats) -> ConjugatePosterior:
    """Return the posterior that `describe_function` gave these fields, for rows at `X`."""
    values, variances = (
        state.floats(name, (len(X),)) for name in ("site_values", "site_variances")
    )
    state.require((variances > 0).all(), "site_variances", "above 0")
    if state.has("sites"):
        cells = Cells(X, restore_sites(state, len(X)))
        X = cells.centres[cells.numbers]
    readings = Observations(X, values[:, np.newaxis], variances)
    return restore_posterior(state, POSTERIORS[method], readings)

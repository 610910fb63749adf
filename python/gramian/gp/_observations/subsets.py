"""Subsets of a classifier's rows in which a rare class still has a say."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._runtime.types import Indices

_LEAST_SHARE = 0.05


def stratified_order(Y: NDArray[Any], seed: int) -> Indices:
    """Return a random order in which each class has a fair share of any leading rows.

    `Y` has a row of ±1 for each latent function. A rare class comes early, until it runs out.
    """
    order = np.random.default_rng(seed).permutation(Y.shape[1])
    labels = (Y[0] > 0 if len(Y) == 1 else Y.argmax(axis=0))[order].astype(np.intp)
    shares = np.bincount(labels) / len(labels)
    least = min(_LEAST_SHARE, 0.5 / len(shares))
    places = np.arange(len(labels), dtype=np.float64)
    for label in np.flatnonzero(shares < least):
        members = np.flatnonzero(labels == label)
        places[members] = np.arange(len(members)) / least
    return order[np.argsort(places, kind="stable")]

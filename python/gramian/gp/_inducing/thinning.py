"""A weighted sample of the rows that has nearly the same bound as all of them.

Most labels of a large problem are beyond doubt, and their sites nearly flat. A row is kept with a
probability in proportion to its site's strength, and weighted by the inverse of that. The bound's
estimate is unbiased, and its noise adds up to a tenth to the variance of the posterior.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian._operators.expansion import Expansion
from gramian._operators.sorting import first_rows, rank_rows
from gramian._runtime.types import Floats, Indices
from gramian.gp._inducing.variational import WeightPosterior
from gramian.gp._likelihoods import Link
from gramian.gp._likelihoods.predictive import Predictive

_STRONG_SITE = 0.35  # a slope or curvature from which on a row is always kept
_LEAST_CHANCE = 0.02
_PROBES = 500


def thinned(
    X: Floats, Y: NDArray[Any], link: Link, guides: Sequence[WeightPosterior]
) -> tuple[Indices, Floats]:
    """Return some rows and their weights, judged by each function's guide, a q of other rows."""
    chances = np.full(len(X), _LEAST_CHANCE)
    for y, guide in zip(Y, guides, strict=True):
        basis = guide.basis
        weights = basis.kernel_weights(guide.mean[:, np.newaxis]).T
        means = Expansion(basis.kernel, basis.points, weights)(X, basis.threads)[:, 0]
        # Each row's own variance would cost as much as the pass that is to be saved.
        usual = np.median(guide.marginals(*basis.expand(X[:_PROBES]))[1])
        _, slope, curvature = Predictive(link, means, np.full(len(X), usual)).log_average(y)
        chances = np.maximum(chances, np.maximum(np.abs(slope), curvature) / _STRONG_SITE)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(X)) < chances)
    records = rank_rows([*X[kept].T, *Y[:, kept]])  # Copies of a row count through its weight.
    counts = np.bincount(records, 1 / np.minimum(chances[kept], 1))
    return kept[first_rows(records)], np.asarray(counts, np.float64)

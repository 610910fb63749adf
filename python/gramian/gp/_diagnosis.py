"""Warnings for a search that a given kernel's values or bounds kept far from the data's scale.

Such a search ends without complaint, on a plateau or at a bound, and leaves a useless model.
scikit-learn's kernels invite it: they start at 1 and stay below 10⁵, whatever the units.
"""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import warn
from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._search import Settings
from gramian.kernels import Kernel

_PROBED_ROWS = 16
_NEGLIGIBLE = 1e-8  # of a correlation, or of its distance from 1
_LEAST_VARIANCE_SHARE = 0.01


def warn_of_unrelated_rows(settings: Settings[Any], fitted: Kernel, X: Floats) -> None:
    """Warn if the search began and ended where no rows are correlated."""
    if all(
        _relates_no_rows(each, X, settings.threads) for each in (settings.initial.kernel, fitted)
    ):
        warn(
            ConvergenceWarning,
            "The fitted kernel relates hardly any two rows, so predictions elsewhere ignore the "
            "features. A search can't leave a length scale that is far too short for X. Use "
            "kernel=None, which takes its scales from the data, or scale the features.",
        )


def warn_of_small_variance(posterior: ConjugatePosterior) -> None:
    """Warn if the kernel and the noise can't account for the targets."""
    data, learned = posterior.data, posterior.hyperparameters
    allowed = learned.kernel._typical_variance(data.X) + learned.likelihood.variances(data).mean()
    needed = posterior.trend.residual_variance(data)
    if allowed < _LEAST_VARIANCE_SHARE * needed:
        warn(
            ConvergenceWarning,
            f"The fitted kernel and noise have a variance of {allowed:.3g}, but y has {needed:.3g} "
            "about its mean, so the predicted deviations are far too small. Widen the bounds of "
            "the amplitude and the noise (scikit-learn's end at 1e5), use kernel=None, or scale y.",
        )


def _relates_no_rows(kernel: Kernel, X: Floats, threads: int) -> bool:
    """Tell whether a few rows are each uncorrelated with all the others but their copies."""
    probes = X[np.random.default_rng(0).choice(len(X), min(len(X), _PROBED_ROWS), replace=False)]
    against, own = kernel._bind(probes, threads), np.abs(kernel.diag(probes))[:, np.newaxis]
    has_unrelated = False
    for rows in row_chunks(X, extra_bytes_per_row=32 * len(probes)):
        sizes = np.abs(_core.matrix(against(X[rows]), threads=threads))
        is_unrelated = sizes < _NEGLIGIBLE * own
        if not (is_unrelated | (np.abs(sizes - own) <= _NEGLIGIBLE * own)).all():
            return False
        has_unrelated |= bool(is_unrelated.any())
    return has_unrelated

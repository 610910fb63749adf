"""A regression's posterior under each method of inference. Factors are rebuilt on first need."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gramian._runtime.threads import thread_count
from gramian._state.records import Fields, Record, integers
from gramian.gp._conjugate import Hyperparameters, RegressionPosterior
from gramian.gp._exact.conjugate import ExactPosterior, _Solution
from gramian.gp._inducing.conjugate import InducingPosterior
from gramian.gp._inducing.titsias import Sums
from gramian.gp._observations import Observations
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import Sizes, VecchiaPosterior


class Shared(NamedTuple):
    """What a posterior holds whatever its method."""

    data: Observations
    trend: Trend
    learned: Hyperparameters
    log_likelihood: float
    jitter: float


def _describe_exact(posterior: ExactPosterior) -> Fields:
    solution = posterior._solution
    return {
        "alpha": solution.alpha,
        "beta": solution.beta,
        "Q": solution.Q,
        "G": solution.G,
        "R_inverse": solution.R_inverse,
        "stages": integers(posterior.stages),
    }


def _restore_exact(fields: Record, shared: Shared) -> ExactPosterior:
    data, trend, learned, log_likelihood, jitter = shared
    (n_rows, n_targets), n_terms = data.Y.shape, trend.n_terms
    solution = _Solution(
        fields.floats("alpha", (n_rows, n_targets)),
        fields.floats("beta", (n_terms, n_targets)),
        fields.floats("Q", (n_rows, n_terms)),
        fields.floats("G", (n_rows, n_terms)),
        fields.floats("R_inverse", (n_terms, n_terms)),
        log_likelihood,
    )
    stages = fields.integers("stages", (None,), high=n_rows - 1)
    fields.require((np.diff(stages, prepend=0) > 0).all(), "stages", "rising from above 0")
    return ExactPosterior(data, trend, learned, solution, jitter, tuple(stages.tolist()))


def _describe_vecchia(posterior: VecchiaPosterior) -> Fields:
    return {
        "n_neighbors": posterior.sizes.fitting,
        "n_prediction_neighbors": posterior.sizes.predicting,
        "order": integers(posterior.order),
        "beta": posterior.beta,
        "beta_spread": posterior.beta_spread,
    }


def _restore_vecchia(fields: Record, shared: Shared) -> VecchiaPosterior:
    data, trend, learned, log_likelihood, jitter = shared
    return VecchiaPosterior(
        data,
        trend,
        learned,
        Sizes(
            fields.integer("n_neighbors", low=1), fields.integer("n_prediction_neighbors", low=1)
        ),
        fields.positions("order", len(data), among=len(data)).astype(np.intp),
        learned.kernel,
        fields.floats("beta", (trend.n_terms, data.Y.shape[1])),
        fields.floats("beta_spread", (trend.n_terms, trend.n_terms)),
        log_likelihood,
        jitter,
    )


def _describe_inducing(posterior: InducingPosterior) -> Fields:
    return {
        "inducing_points": posterior.points,
        "n_inducing": int(posterior.n_inducing),
        "seed": int(posterior.seed),
        "moments": posterior.sums.moments,
        "remainder": float(posterior.sums.remainder),
        "penalty": float(posterior.sums.penalty),
        "feature_means": posterior.means,
        "alpha": posterior.weights,
    }


def _restore_inducing(fields: Record, shared: Shared) -> InducingPosterior:
    data, trend, learned, bound, jitter = shared
    points = fields.rows("inducing_points", data.X.shape[1])
    n_weights, n_targets = len(points) + trend.n_terms, data.Y.shape[1]
    moments = fields.floats("moments", (None, n_weights + n_targets))
    # Version 1 has a further row for each target.
    heights = (n_weights, n_weights + n_targets)
    fields.require(len(moments) in heights, "moments", f"an array of {n_weights} rows")
    sums = Sums(
        moments[:n_weights],
        fields.number("remainder", low=0),
        fields.number("penalty"),
    )
    posterior = InducingPosterior(
        data,
        trend,
        learned,
        points,
        fields.integer("n_inducing", low=len(points)),
        fields.integer("seed"),
        sums,
        fields.floats("feature_means", (n_weights, n_targets)),
        fields.floats("alpha", (len(points), n_targets)),
        bound,
        jitter,
    )
    posterior._cholesky(thread_count())  # which is small, and tests the moments
    return posterior


class Method(NamedTuple):
    """The way from one kind of posterior to its own fields, and back."""

    describe: Callable[[Any], Fields]
    restore: Callable[[Record, Shared], RegressionPosterior]


METHODS = {
    "exact": Method(_describe_exact, _restore_exact),
    "vecchia": Method(_describe_vecchia, _restore_vecchia),
    "inducing": Method(_describe_inducing, _restore_inducing),
}

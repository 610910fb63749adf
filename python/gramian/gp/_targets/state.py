"""The fields in which a regression's readings and its groups of targets are stored."""

from __future__ import annotations

import numpy as np

from gramian._state.records import Fields, Record, integers
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._inducing.conjugate import InducingPosterior
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import Pooled
from gramian.gp._search import Hyperparameters
from gramian.gp._targets import Group, Targets
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import VecchiaPosterior
from gramian.kernels._state import describe_kernel, restore_kernel

POSTERIORS: dict[str, type[ConjugatePosterior]] = {
    kind.method: kind for kind in (ExactPosterior, VecchiaPosterior, InducingPosterior)
}


def describe_targets(targets: Targets, shape: tuple[int, ...]) -> Fields:
    """Return the fields of targets whose axis has this `shape`."""
    first, *others = posteriors = [group.posterior for group in targets.groups]
    readings, Y = first.data.readings, targets.join(each.data.readings.Y for each in posteriors)
    numbers = np.empty(Y.shape[1], np.intp)
    for number, group in enumerate(targets.groups):
        numbers[group.columns] = number
    groups = {
        "numbers": integers(numbers),
        "scales": targets.join(group.scales for group in targets.groups),
        "others": [describe_posterior(each) for each in others],
    }
    return describe_posterior(first) | {
        "method": first.method,
        "points": readings.X,
        "n_targets": shape[0] if shape else None,
        "targets": Y.reshape(len(Y), *shape),
        "row_noise": readings.row_noise,
        "groups": None if targets.is_shared else groups,
    }


def restore_targets(state: Record) -> Targets:
    """Return the targets that `describe_targets` gave these fields."""
    X = state.rows("points", state.n_features())
    Y = state.floats("targets", (len(X), *state.target_axis())).reshape(len(X), -1)
    data = Observations(X, Y, state.floats("row_noise", (len(X),), low=0))
    kind = POSTERIORS[state.text("method", POSTERIORS)]
    if not state.has("groups"):
        return Targets.sharing(restore_posterior(state, kind, data))
    fields = state.record("groups")
    records = [state, *fields.records("others")]
    numbers = fields.integers("numbers", Y.shape[1:], high=len(records) - 1)
    fields.require(len(np.unique(numbers)) == len(records), "numbers", "of every group")
    scales = fields.floats("scales", Y.shape[1:])
    fields.require((scales > 0).all(), "scales", "above 0")
    groups = []
    for number, record in enumerate(records):
        columns = np.flatnonzero(numbers == number)
        posterior = restore_posterior(record, kind, data.with_targets(Y[:, columns]))
        groups.append(Group(columns, scales[columns], posterior))
    return Targets(groups)


def describe_posterior(posterior: ConjugatePosterior) -> Fields:
    """Return the fields of a posterior, without its readings."""
    data, learned = posterior.data, posterior.hyperparameters
    return {
        "sites": integers(data.sites) if isinstance(data, Pooled) else None,
        "kernel": describe_kernel(learned.kernel),
        **learned.likelihood.get_state(),
        "jitter": float(posterior.jitter),
        "mean": posterior.trend.get_state(),
        "log_marginal_likelihood": float(posterior.log_likelihood),
        "posterior": posterior.get_state(),
    }


def restore_posterior(
    state: Record, kind: type[ConjugatePosterior], data: Observations
) -> ConjugatePosterior:
    """Return the posterior that `describe_posterior` gave these fields, for these readings."""
    likelihood = Gaussian.from_state(state)
    state.require(kind is not InducingPosterior or not state.has("sites"), "sites", "null")
    kernel = restore_kernel(state.record("kernel"), data.X.shape[1])
    shared = (
        Pooled.from_state(state, data, likelihood.noise) if state.has("sites") else data,
        Trend.from_state(state.record("mean"), data),
        Hyperparameters(kernel, likelihood),
        state.number("log_marginal_likelihood", finite=False),
        state.number("jitter", low=0),
    )
    return kind.from_state(state.record("posterior"), shared)

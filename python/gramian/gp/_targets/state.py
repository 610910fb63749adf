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
        "others": [_describe_posterior(each) for each in others],
    }
    return _describe_posterior(first) | {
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
        return Targets.sharing(_restore_posterior(state, kind, data))
    fields = state.record("groups")
    records = [state, *fields.records("others")]
    numbers = fields.integers("numbers", Y.shape[1:], high=len(records) - 1)
    fields.require(len(np.unique(numbers)) == len(records), "numbers", "of every group")
    scales = fields.floats("scales", Y.shape[1:])
    fields.require((scales > 0).all(), "scales", "above 0")
    groups = []
    for number, record in enumerate(records):
        columns = np.flatnonzero(numbers == number)
        posterior = _restore_posterior(record, kind, data.with_targets(Y[:, columns]))
        groups.append(Group(columns, scales[columns], posterior))
    return Targets(groups)


def describe_interval(interval: tuple[float, float] | None) -> list[float] | None:
    """Return the field of some bounds."""
    return None if interval is None else [float(end) for end in interval]


def restore_interval(record: Record, name: str) -> tuple[float, float] | None:
    """Return the bounds in this field."""
    if not record.has(name):
        return None
    ends = record.sequence(name, 2)
    low = ends.number("0", low=0)
    return low, ends.number("1", low=low, finite=False)


def _describe_posterior(posterior: ConjugatePosterior) -> Fields:
    data, learned = posterior.data, posterior.hyperparameters
    return {
        "sites": integers(data.sites) if isinstance(data, Pooled) else None,
        "kernel": describe_kernel(learned.kernel),
        "noise": learned.likelihood.noise,
        "noise_bounds": describe_interval(learned.likelihood.noise_bounds),
        "jitter": float(posterior.jitter),
        "mean": posterior.trend.get_state(),
        "log_marginal_likelihood": float(posterior.log_likelihood),
        "posterior": posterior.get_state(),
    }


def _restore_posterior(
    state: Record, kind: type[ConjugatePosterior], data: Observations
) -> ConjugatePosterior:
    noise, bounds = state.number("noise", low=0), restore_interval(state, "noise_bounds")
    state.require(noise or not bounds, "noise", "above 0 if it has bounds")
    state.require(kind is not InducingPosterior or not state.has("sites"), "sites", "null")
    kernel = restore_kernel(state.record("kernel"), data.X.shape[1])
    shared = (
        Pooled.from_state(state, data, noise) if state.has("sites") else data,
        Trend.from_state(state.record("mean"), data),
        Hyperparameters(kernel, Gaussian(noise, bounds)),
        state.number("log_marginal_likelihood", finite=False),
        state.number("jitter", low=0),
    )
    return kind.from_state(state.record("posterior"), shared)

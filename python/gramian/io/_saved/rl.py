"""The fitted state of KernelQIteration."""

from __future__ import annotations

import numpy as np

from gramian._state.records import Fields, Record, describe_labels, floats, integers
from gramian.kernels._state import describe_kernel, restore_kernel
from gramian.rl import KernelQIteration


def describe_agent(model: KernelQIteration) -> Fields:
    """Return the state of an agent."""
    return {
        "kernel": describe_kernel(model.kernel_),
        "n_features": int(model.n_features_in_),
        "actions": describe_labels(model.actions_),
        "states": floats(model.states_),
        "action_of_pair": integers(model.action_indices_),
        "counts": integers(model.counts_),
        "targets": floats(model.targets_),
        "error_bound": float(model.error_bound_),
        "iterations": int(model.n_iter_),
    }


def restore_agent(model: KernelQIteration, state: Record) -> None:
    """Give a new agent its state."""
    model.n_features_in_ = n_features = state.n_features()
    model.kernel_ = restore_kernel(state.record("kernel"), n_features)
    model.actions_ = state.labels("actions", least=1)
    model.states_ = state.rows("states", n_features)
    pairs = model.states_.shape[:1]
    taken = state.integers("action_of_pair", pairs, high=len(model.actions_) - 1)
    model.action_indices_ = taken.astype(np.intp)
    model.counts_ = state.integers("counts", pairs).astype(np.intp)
    model.targets_ = state.floats("targets", pairs)
    model.error_bound_ = state.number("error_bound", low=0, finite=False)
    model.n_iter_ = state.integer("iterations")
    model._check_agreement()

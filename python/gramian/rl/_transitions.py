"""A batch of transitions for reinforcement learning: checked, and with repeated states merged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks.arrays import check_column, check_numbers
from gramian._checks.features import check_features
from gramian._checks.frames import read_labels, read_numbers
from gramian._checks.points import as_dense
from gramian._operators.sorting import first_rows, rank_rows
from gramian._runtime.types import Floats, Indices

# Among fewer actions than this, it is no sign of a mistake that most were taken only once.
_FEW_ACTIONS = 20
_EACH = "row of states"


@dataclass(frozen=True)
class Transitions:
    """Transitions between distinct pairs of a state and an action, and distinct next states.

    So a finite problem costs by its number of states, however often each was visited.
    """

    actions: NDArray[Any]  # sorted and distinct
    # One for each pair.
    states: Floats
    action_indices: Indices
    counts: Indices
    # Those in which an episode goes on.
    next_states: Floats
    # One for each transition.
    pair_of: Indices
    rewards: Floats
    goes_on: NDArray[np.bool_]
    # One for each transition that goes on.
    next_state_of: Indices

    @classmethod
    def checked(
        cls,
        estimator: object,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        dones: ArrayLike | None,
    ) -> Self:
        """Check the arguments of a fit, and record the features on `estimator`."""
        starts = check_states(estimator, states, "states", reset=True)
        ends = check_states(estimator, next_states, "next_states", reset=False)
        n = len(starts)
        if len(ends) != n:
            raise ValueError(f"next_states has {len(ends):,} rows, but states has {n:,}.")
        taken = check_column(read_labels(actions, "actions"), "actions", n, each=_EACH)
        labels, indices = _encode_actions(taken)
        goes_on = np.ones(n, dtype=bool) if dones is None else ~_check_dones(dones, n)
        ends = ends[goes_on]
        pair_of, next_state_of = rank_rows([indices, *starts.T]), rank_rows(ends.T)
        pairs = first_rows(pair_of)
        return cls(
            actions=labels,
            states=starts[pairs],
            action_indices=indices[pairs],
            counts=np.bincount(pair_of),
            next_states=ends[first_rows(next_state_of)],
            pair_of=pair_of,
            rewards=_finite_numbers(rewards, "rewards", n),
            goes_on=goes_on,
            next_state_of=next_state_of,
        )

    def mean_by_pair(self, values: Floats) -> Floats:
        """Average one value for each transition over each pair's transitions."""
        return np.asarray(np.bincount(self.pair_of, weights=values) / self.counts, dtype=np.float64)


def check_states(estimator: object, states: ArrayLike, name: str, *, reset: bool) -> Floats:
    """Return dense, finite states. The shared checks call them X, so an error says which."""
    try:
        return as_dense(check_features(estimator, states, reset=reset, accept_sparse=False))
    except ValueError as error:
        if name == "X" or isinstance(error, TypeError):
            raise
        raise ValueError(f"In {name}: {error}") from error


def _finite_numbers(values: ArrayLike, name: str, n: int) -> Floats:
    return check_numbers(check_column(read_numbers(values, name), name, n, each=_EACH), name, n)


def _check_dones(dones: ArrayLike, n: int) -> NDArray[np.bool_]:
    flags = _finite_numbers(dones, "dones", n)
    if not (is_flag := np.isin(flags, (0, 1))).all():
        row = is_flag.argmin()
        raise ValueError(f"dones must hold True or False, but row {row} has {flags[row]:g}.")
    return flags.astype(bool)


def _encode_actions(actions: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    if actions.dtype == object and not all(isinstance(action, str) for action in actions):
        if any(isinstance(action, str) for action in actions):
            raise ValueError("actions mixes strings with other or missing values. Use one kind.")
        actions = np.array(actions.tolist())
        _finite_numbers(actions, "actions", len(actions))
    elif actions.dtype.kind not in "OSU":
        _finite_numbers(actions, "actions", len(actions))
    labels, indices = np.unique(actions, return_inverse=True)
    if actions.dtype.kind == "f" and len(labels) > max(len(actions) / 2, _FEW_ACTIONS):
        raise ValueError(
            f"actions looks continuous, with {len(labels):,} values in {len(actions):,} "
            "transitions. Each action is learned from its own transitions, so round them to a few."
        )
    return labels, indices

"""Kernel-based reinforcement learning, as an estimator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from gramian._checks import rules
from gramian._checks.errors import warn
from gramian._checks.points import row_chunks
from gramian._checks.rules import Rule
from gramian._estimator import Estimator, parameter
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.identity import public
from gramian._state.records import Fields, Record, describe_labels, floats, integers
from gramian.kernels import RBF, Kernel
from gramian.kernels._base import check_column_order
from gramian.kernels._state import describe_kernel, restore_kernel
from gramian.rl._kernel_average import WORK_BYTES_PER_WEIGHT, KernelAverage, is_positive
from gramian.rl._transitions import Transitions, check_states
from gramian.rl._value_iteration import BYTES_PER_STATE_AND_ACTION, iterate_values

_POSITIVE_KERNEL = Rule(
    "a kernel from gramian.kernels whose values are all positive, such as RBF, Laplacian, Matern, "
    "RationalQuadratic or Periodic, or a sum or product of those",
    is_positive,
)
_DISCOUNT = Rule(
    "a number of at least 0 and below 1, such as 0.99",
    lambda value: rules.NON_NEGATIVE.accepts(value) and value < 1,
)


@public("gramian.rl")
@dataclass(kw_only=True, eq=False, repr=False)
class KernelQIteration(Estimator):
    """Kernel-based reinforcement learning (Ormoneit and Sen 2002), for a finite set of actions.

    The value of the action a in the state s is an average over the transitions i that took a,
    weighted by how near to s they began::

        Q(s, a) = Σᵢ k(sᵢ, s) tᵢ / Σᵢ k(sᵢ, s),    tᵢ = rᵢ + discount · maxₐ Q(s′ᵢ, a)

    where tᵢ = rᵢ if the transition ended its episode. The map from t to t is a contraction, and
    `fit` iterates it to its one fixed point. For n transitions it takes O(n) memory. Most sweeps
    use a sample of the weights, and a few that use them all, in O(n²) time, correct the result.
    Far from the data, or with a very narrow kernel, the nearest transitions decide.

    Parameters
    ----------
    kernel : Kernel, optional
        `RBF`, `Laplacian`, `Matern`, `RationalQuadratic`, `Periodic`, `Chordal`, or a sum or
        product of them.
        By default, an `RBF` whose length scale for each of the d features is its standard
        deviation times m^(−1/2d), where m is the mean number of transitions for an action.
    discount : float, default=0.99
        In [0, 1): what a reward is worth one step earlier.
    tol : float, default=1e-6
        The error allowed in any Q value, as a multiple of the largest reward in size.
    max_iter : int, default=100_000
        The most sweeps. Stopping short of `tol` gives a ``ConvergenceWarning``.
    n_threads : int, optional
        By default, every available CPU.
    verbose : bool, default=False
        Whether to show the progress of long calls.

    Attributes
    ----------
    kernel_ : Kernel
        The kernel in use.
    actions_ : ndarray of shape (n_actions,)
        The sorted actions, which are the columns of `q_values`.
    states_ : ndarray of shape (n_pairs, n_features)
        The state of each distinct pair of a state and an action.
    action_indices_ : ndarray of shape (n_pairs,)
        The position of its action in `actions_`.
    counts_ : ndarray of shape (n_pairs,)
        The number of its transitions.
    targets_ : ndarray of shape (n_pairs,)
        The mean of their t.
    error_bound_ : float
        No Q value is further than this from the fixed point's, rounding apart.
    n_iter_ : int
        The number of sweeps, of both kinds.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `states` had string column names.

    Examples
    --------
    A corridor of three cells, with a reward for leaving it on the right:

    >>> from gramian.kernels import RBF
    >>> from gramian.rl import KernelQIteration
    >>> agent = KernelQIteration(RBF(0.01), discount=0.5).fit(
    ...     states=[[0], [1], [2], [0], [1], [2]],
    ...     actions=["left", "left", "left", "right", "right", "right"],
    ...     rewards=[0, 0, 0, 0, 0, 8],
    ...     next_states=[[0], [0], [1], [1], [2], [3]],
    ...     dones=[False, False, False, False, False, True],
    ... )
    >>> agent.q_values([[0], [1], [2]]).round(4)
    array([[1., 2.],
           [1., 4.],
           [2., 8.]])
    >>> agent.predict([[-1000]]).tolist()
    ['right']
    """

    kernel: Kernel | None = parameter(None, rules.NONE | _POSITIVE_KERNEL, positional=True)
    discount: float = parameter(0.99, _DISCOUNT, positional=True)
    tol: float = parameter(1e-6, rules.POSITIVE)
    max_iter: int = parameter(100_000, rules.integer(1))
    n_threads: int | None = parameter(None, rules.THREADS)
    verbose: bool = parameter(False, rules.VERBOSE)

    def fit(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        dones: ArrayLike | None = None,
    ) -> Self:
        """Find the Q values. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        states : array-like of shape (n_transitions, n_features)
            Where each transition began. They may come in any order, and from any policy.
        actions : array-like of shape (n_transitions,)
            What was done there: numbers or strings from a small set.
        rewards : array-like of shape (n_transitions,)
        next_states : array-like of shape (n_transitions, n_features)
        dones : array-like of bool of shape (n_transitions,), optional
            Whether no reward can follow: Gymnasium's ``terminated``, and not ``truncated``. By
            default, no transition ends its episode.

        Returns
        -------
        self
        """
        self._check_parameters()
        threads = thread_count(self.n_threads)
        with self._draft() as draft, one_blas_thread():
            check_column_order(self.kernel, states)
            batch = Transitions.checked(draft, states, actions, rewards, next_states, dones)
            draft.actions_, draft.action_indices_ = batch.actions, batch.action_indices
            draft.states_, draft.counts_ = batch.states, batch.counts
            draft.kernel_ = self.kernel or _default_kernel(batch)
            weights = chunk_bytes(
                WORK_BYTES_PER_WEIGHT * len(batch.states) * len(batch.next_states)
            )
            require_memory(
                BYTES_PER_STATE_AND_ACTION * len(batch.next_states) * len(batch.actions) + weights,
                f"Valuing {len(batch.actions):,} actions in {len(batch.next_states):,} states",
                "Use fewer transitions, or round the actions to fewer values.",
            )
            averages = draft._averages(batch.next_states, threads) if batch.next_states.size else []
            draft.targets_, draft.error_bound_, draft.n_iter_, has_converged = iterate_values(
                batch,
                averages,
                float(self.discount),
                float(self.tol),
                int(self.max_iter),
                verbose=bool(self.verbose),
            )
            if not has_converged:
                remedy = "max_iter or tol" if draft.n_iter_ == self.max_iter else "tol"
                warn(
                    ConvergenceWarning,
                    f"After {draft.n_iter_:,} sweeps, the Q values may still be off by "
                    f"{draft.error_bound_:.3g}. Raise {remedy}, or lower the discount.",
                )
        return self

    @one_blas_thread()
    def q_values(self, X: ArrayLike) -> Floats:
        """Return the discounted reward to expect from each action, with greedy actions after it.

        Parameters
        ----------
        X : array-like of shape (n_states, n_features)

        Returns
        -------
        ndarray of shape (n_states, n_actions)
            The columns follow `actions_`.
        """
        self._check_fitted()
        self._check_agreement()
        states, threads = check_states(self, X, "X", reset=False), thread_count(self.n_threads)
        n_states, n_actions = len(states), len(self.actions_)
        bytes_per_state = 32 * n_actions + len(self.states_) // 32
        require_memory(
            8 * n_states * n_actions + chunk_bytes(n_states * bytes_per_state),
            f"{n_states:,} x {n_actions:,} Q values",
            "Pass fewer states at a time.",
        )
        values = np.empty((n_states, n_actions))
        chunks = row_chunks(states, extra_bytes_per_row=bytes_per_state)
        for rows in with_row_bar(chunks, "Q values", n_states, verbose=bool(self.verbose)):
            for action, (pairs, average) in enumerate(self._averages(states[rows], threads)):
                values[rows, action] = average(self.targets_[pairs])
        return values

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the greedy action in each state.

        Parameters
        ----------
        X : array-like of shape (n_states, n_features)

        Returns
        -------
        ndarray of shape (n_states,)
            Values from `actions_`. A tie goes to the earliest.
        """
        best = self.q_values(X).argmax(axis=1)
        return np.asarray(self.actions_[best])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "targets_")

    def _averages(self, queries: Floats, threads: int) -> list[tuple[Indices, KernelAverage]]:
        """For each action, return its pairs and the map from their targets to Q at `queries`."""
        groups = (np.flatnonzero(self.action_indices_ == a) for a in range(len(self.actions_)))
        kernel, states, counts = self.kernel_, self.states_, self.counts_
        return [
            (at, KernelAverage(kernel, states[at], counts[at], queries, threads)) for at in groups
        ]

    def _check_agreement(self) -> None:
        """Refuse a model whose attributes were altered so that they disagree."""
        per_pair = (self.action_indices_, self.counts_, self.targets_)
        if not (
            is_positive(self.kernel_)
            and self.states_.shape[1:] == (self.n_features_in_,)
            and {np.shape(values) for values in per_pair} == {self.states_.shape[:1]}
            and np.array_equal(np.unique(self.action_indices_), np.arange(len(self.actions_)))
            and self.counts_.min(initial=1) > 0
            and np.isfinite(self.targets_).all()
        ):
            raise ValueError(
                "The fitted attributes of this KernelQIteration were altered and disagree. "
                "Fit it again."
            )

    def _get_state(self) -> Fields:
        return {
            "kernel": describe_kernel(self.kernel_),
            "n_features": int(self.n_features_in_),
            "actions": describe_labels(self.actions_),
            "states": floats(self.states_),
            "action_of_pair": integers(self.action_indices_),
            "counts": integers(self.counts_),
            "targets": floats(self.targets_),
            "error_bound": float(self.error_bound_),
            "iterations": int(self.n_iter_),
        }

    def _set_state(self, state: Record) -> None:
        self.n_features_in_ = n_features = state.n_features()
        self.kernel_ = restore_kernel(state.record("kernel"), n_features)
        self.actions_ = state.labels("actions", least=1)
        self.states_ = state.rows("states", n_features)
        pairs = self.states_.shape[:1]
        taken = state.integers("action_of_pair", pairs, high=len(self.actions_) - 1)
        self.action_indices_ = taken.astype(np.intp)
        self.counts_ = state.integers("counts", pairs).astype(np.intp)
        self.targets_ = state.floats("targets", pairs)
        self.error_bound_ = state.number("error_bound", low=0, finite=False)
        self.n_iter_ = state.integer("iterations")
        if not state.is_trusted:
            self._check_agreement()


def _default_kernel(batch: Transitions) -> Kernel:
    """Return an RBF kernel that covers in the order of √m of one action's m transitions."""
    per_action = len(batch.rewards) / len(batch.actions)
    offsets = batch.states[batch.pair_of] - batch.states[0]  # exactly 0 for a constant feature
    spread = np.abs(offsets).max(axis=0)  # as the unit, so that no square overflows or vanishes
    deviations = spread * (offsets / np.where(spread > 0, spread, 1)).std(axis=0)
    n_varying = max(int(np.count_nonzero(deviations)), 1)
    return RBF(np.where(deviations > 0, deviations * per_action ** (-0.5 / n_varying), 1).tolist())

"""scikit-learn's conventions, and what happens to bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian._runtime import memory as _memory
from gramian.kernels import RBF, Linear
from gramian.rl import KernelQIteration


@pytest.fixture
def batch():
    rng = np.random.default_rng(0)
    states = rng.random((60, 2))
    return {
        "states": states,
        "actions": np.arange(60) % 2,
        "rewards": rng.normal(size=60),
        "next_states": states[::-1].copy(),
        "dones": rng.random(60) < 0.2,
    }


class Standing(KernelQIteration):
    """Reads (X, y) as transitions that stay where they are, so that the common checks can fit."""

    def fit(self, X, y=None):  # noqa: ARG002 (the checks ask for this name)
        n = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, np.arange(n) % 2, np.sin(np.arange(n)), X)


@parametrize_with_checks([Standing(discount=0.5)])
def test_common_checks(estimator, check):
    check(estimator)


def test_a_pickle_and_a_clone_give_the_same_values(batch):
    agent = KernelQIteration(RBF(0.2), discount=0.9).fit(**batch)
    for twin in (pickle.loads(pickle.dumps(agent)), clone(agent).fit(**batch)):
        assert_array_equal(twin.q_values(batch["states"]), agent.q_values(batch["states"]))
    assert agent.set_params(kernel__length_scale=3).kernel == RBF(3)
    assert agent.kernel_ == RBF(0.2)


def test_the_arguments_are_neither_changed_nor_kept(batch):
    for values in batch.values():
        values.flags.writeable = False
    agent = KernelQIteration().fit(**batch)
    arrays = [value for value in vars(agent).values() if isinstance(value, np.ndarray)]
    assert not any(np.shares_memory(ours, given) for ours in arrays for given in batch.values())


@pytest.mark.parametrize("names", [["go", "stop"], [-0.5, 0.5], [False, True], [3, 10**12]])
@pytest.mark.parametrize("dtype", [None, object])
def test_actions_are_any_labels(batch, names, dtype):
    plain = KernelQIteration().fit(**batch).predict(batch["states"])
    batch["actions"] = np.array(names, dtype)[batch["actions"]]
    agent = KernelQIteration().fit(**batch)
    assert agent.actions_.tolist() == names
    assert_array_equal(agent.predict(batch["states"]), np.array(names)[plain])


def test_data_frames_keep_their_names(batch):
    expected = KernelQIteration().fit(**batch).q_values(batch["states"])
    frames = {
        key: pd.DataFrame(batch[key], columns=["x", "v"]) for key in ("states", "next_states")
    }
    series = {key: pd.Series(batch[key]).convert_dtypes() for key in batch.keys() - frames}
    agent = KernelQIteration().fit(**frames, **series)
    assert_allclose(agent.q_values(frames["states"]), expected)
    frames["next_states"] = frames["next_states"][["v", "x"]]
    with pytest.raises(ValueError, match="In next_states: The feature names should match"):
        agent.fit(**frames, **series)


def test_one_transition_is_enough():
    agent = KernelQIteration(discount=0.75).fit([[1, 2]], ["wait"], [3], [[1, 2]])
    assert_allclose(agent.q_values([[1, 2], [-500, 9]]), [[12], [12]])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("states", np.full((60, 2), np.nan), "In states: .*NaN"),
        ("states", np.arange(60), "In states: Expected 2D array"),
        ("next_states", np.zeros((60, 3)), "In next_states: X has 3 features"),
        ("next_states", np.zeros((59, 2)), "next_states has 59 rows, but states has 60"),
        ("next_states", np.full((60, 2), 1e200), "overflow"),
        ("actions", np.zeros((60, 2)), r"actions must have shape \(60,\)"),
        ("actions", np.linspace(0, 1, 60), "actions looks continuous"),
        ("actions", [np.nan] * 60, "actions must be finite"),
        ("actions", ["go", None] * 30, "actions mixes strings"),
        ("actions", [1, None] * 30, "actions must be finite, but row 1 has nan"),
        ("rewards", [np.inf] * 60, "rewards must be finite, but row 0 has inf"),
        ("rewards", ["1"] * 60, "rewards must hold real numbers"),
        ("rewards", [1e308] * 60, "Scale the rewards"),
        ("rewards", np.ma.masked_less(np.arange(60), 3), "rewards has masked entries"),
        ("dones", [0, 0.5] * 30, "dones must hold True or False, but row 1 has 0.5"),
        ("dones", True, r"dones must have shape \(60,\)"),
    ],
)
def test_bad_transitions_are_named_and_leave_the_model_alone(batch, name, value, message):
    agent = KernelQIteration().fit(**batch)
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match=message):
        agent.fit(**batch | {name: value})
    assert pickle.dumps(agent) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kernel", "rbf"),
        ("kernel", RBF() + Linear()),
        ("discount", 1),
        ("discount", -0.1),
        ("tol", 0),
        ("max_iter", 0),
        ("n_threads", 0),
    ],
)
def test_bad_parameters_are_named(batch, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        KernelQIteration(**{name: value}).fit(**batch)


def test_stopping_early_warns_with_a_true_bound(batch):
    exact = KernelQIteration(tol=1e-10).fit(**batch)
    with pytest.warns(ConvergenceWarning, match="After 3 sweeps.* Raise max_iter"):
        early = KernelQIteration(max_iter=3).fit(**batch)
    assert 0 < np.abs(early.targets_ - exact.targets_).max() <= early.error_bound_


def test_too_many_actions_are_refused_before_the_work(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**7)
    states = np.arange(2000.0)[:, np.newaxis]
    with pytest.raises(MemoryError, match="Valuing 2,000 actions in 2,000 states"):
        KernelQIteration().fit(states, np.arange(2000), states, states)


def test_a_model_must_be_fitted_and_whole(batch):
    agent = KernelQIteration()
    with pytest.raises(NotFittedError):
        agent.predict(batch["states"])
    agent.fit(**batch).targets_ = np.zeros(3)
    with pytest.raises(ValueError, match="altered and disagree"):
        agent.predict(batch["states"])


def test_verbose_shows_the_sweeps(batch, capsys):
    KernelQIteration(verbose=True).fit(**batch)
    assert "Value iteration: 100%" in capsys.readouterr().err

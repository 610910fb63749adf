"""The Q values, against value iteration and against the formula in dense logarithms."""

import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from gramian.kernels import RBF, Laplacian, Matern, Periodic, RationalQuadratic
from gramian.rl import KernelQIteration, _value_iteration

KERNELS = [
    RBF([0.3, 0.5]),
    Laplacian([0.3, 0.5]),
    Matern(0.4, nu=0.5),
    Matern(0.4, nu=1.5),
    Matern([0.3, 0.5], nu=2.5),
    RationalQuadratic(0.3, alpha=2),
    Periodic([1, 2], period=[0.7, 3]),
    3 * RBF(0.2) + Matern(0.5),
    Periodic(active_dims=[0]) * RBF(0.3, active_dims=[1]),
]


def random_batch(n=90, seed=0):
    rng = np.random.default_rng(seed)
    states = rng.random((n, 2))
    next_states = states + rng.normal(0, 0.1, states.shape)
    return states, np.arange(n) % 3, rng.normal(size=n), next_states, rng.random(n) < 0.1


def dense_q(log_kernel, batch, discount, queries):
    states, actions, rewards, next_states, dones = batch

    def weights(points):
        logs = log_kernel(points, states)
        return np.stack([softmax(np.where(actions == a, logs, -np.inf), axis=1) for a in range(3)])

    onward, targets = weights(next_states), rewards
    for _ in range(400):
        targets = rewards + discount * ~dones * (onward @ targets).max(axis=0)
    return (weights(queries) @ targets).T


def log_rbf(length):
    return lambda X, Y: -((X[:, np.newaxis] - Y) ** 2).sum(axis=2) / (2 * length**2)


@pytest.mark.parametrize("length", [0.05, 1e-4, 1e-100])
@pytest.mark.parametrize("ends", [0, 0.2])
def test_a_narrow_kernel_on_a_finite_problem_is_value_iteration(length, ends):
    rng = np.random.default_rng(1)
    state, action, successor = (rng.integers(k, size=3000) for k in (7, 3, 7))
    rewards, dones = rng.normal(state * (action - 1)), rng.random(3000) < ends
    moves, paid, visits = np.zeros((7, 3, 7)), np.zeros((7, 3)), np.zeros((7, 3))
    np.add.at(moves, (state, action, successor), ~dones)
    np.add.at(paid, (state, action), rewards)
    np.add.at(visits, (state, action), 1)
    table = np.zeros((7, 3))
    for _ in range(1000):
        table = (paid + 0.95 * moves @ table.max(axis=1)) / visits

    agent = KernelQIteration(RBF(length), discount=0.95, tol=1e-12)
    agent.fit(state[:, np.newaxis], action, rewards, successor[:, np.newaxis], dones)
    cells = np.arange(7)[:, np.newaxis]
    assert_allclose(agent.q_values(cells), table, atol=1e-10, rtol=0)
    assert_allclose(agent.q_values(cells + 0.3), table, atol=1e-10, rtol=0)
    assert_array_equal(agent.predict(cells), table.argmax(axis=1))
    assert agent.counts_.tolist() == visits.T.ravel().tolist()


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_each_kernel_gives_the_fixed_point(kernel):
    batch, queries = random_batch(), random_batch(seed=1)[0]
    agent = KernelQIteration(kernel, discount=0.9, tol=1e-11).fit(*batch)
    expected = dense_q(lambda X, Y: np.log(kernel(X, Y)), batch, 0.9, queries)
    assert_allclose(agent.q_values(queries), expected, atol=1e-9, rtol=0)
    assert_allclose(kernel._log(queries, batch[0]), np.log(kernel(queries, batch[0])), atol=1e-9)


@pytest.mark.parametrize("length", [1e-2, 3e-3, 1e-3, 1e-9])
@pytest.mark.parametrize("amplitude", [1, 1e-300, 1e300])
def test_weights_are_right_on_both_sides_of_underflow(length, amplitude):
    batch, queries = random_batch(), 3 * random_batch(300, seed=1)[0] - 1
    agent = KernelQIteration(amplitude * RBF(length), discount=0.9, tol=1e-11).fit(*batch)
    expected = dense_q(log_rbf(length), batch, 0.9, queries)
    assert_allclose(agent.q_values(queries), expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("distance", [50, 1e6, 1e12])
@pytest.mark.parametrize(
    "kernel", [RBF(0.01), Laplacian(0.01), Matern(0.01, nu=2.5), RBF(0.01) + Matern(0.01)], ids=str
)
def test_a_far_query_gets_the_nearest_transitions_values(kernel, distance):
    states = [[0], [1], [2], [2]]
    agent = KernelQIteration(kernel).fit(states, [0] * 4, [5, 6, 7, 9], states, [True] * 4)
    assert_allclose(agent.q_values([[-distance], [1], [distance]]), [[5], [6], [8]])


def test_equally_near_transitions_share_the_weight():
    states = [[1], [3], [3], [8]]
    agent = KernelQIteration(RBF(1e-9 / 3)).fit(states, [0] * 4, [0, 3, 6, 99], states, [1] * 4)
    assert_allclose(agent.q_values([[2]]), [[3]])


def test_far_next_states_that_lean_on_many_transitions():
    states, *rest, next_states, dones = random_batch(600)
    states[:, 1] = 0
    batch = (states, *rest, np.add(next_states, [0, 100]), dones)
    agent = KernelQIteration(RBF(0.5), discount=0.8, tol=1e-10).fit(*batch)
    assert_allclose(agent.q_values(states), dense_q(log_rbf(0.5), batch, 0.8, states), atol=1e-8)


@pytest.mark.parametrize("tol", [1e-1, 1e-3, 1e-6])
@pytest.mark.parametrize("ends", [False, True])
def test_the_error_is_within_its_bound_and_the_bound_within_tol(tol, ends):
    *batch, dones = random_batch()
    batch.append(dones & ends)
    agent = KernelQIteration(RBF(0.05), discount=0.9, tol=tol).fit(*batch)
    error = np.abs(agent.q_values(batch[0]) - dense_q(log_rbf(0.05), batch, 0.9, batch[0])).max()
    assert error <= agent.error_bound_ <= tol * np.abs(batch[2]).max()


def test_a_discount_near_1_takes_few_sweeps_where_states_mix():
    states, actions, _, next_states, _ = random_batch()
    agent = KernelQIteration(RBF(0.5), discount=0.9999).fit(states, actions, actions, next_states)
    assert_allclose(agent.q_values(states[:1]), [[19_998, 19_999, 20_000]], atol=1e-5, rtol=0)
    assert agent.n_iter_ < 10


@pytest.mark.parametrize("factor", [0, 1e-200, 1e200])
def test_values_scale_with_the_rewards(factor):
    states, actions, rewards, *rest = random_batch()
    one, other = (
        KernelQIteration(RBF(0.01), discount=0.9).fit(states, actions, scale * rewards, *rest)
        for scale in (1, factor)
    )
    assert_allclose(other.q_values(states + 0.1), factor * one.q_values(states + 0.1), rtol=1e-9)


def test_the_default_kernel_ignores_units_offsets_and_constant_features():
    states, actions, rewards, next_states, dones = random_batch()

    def moved(points):
        return np.column_stack([points * [1e-4, 1e5] + [0, 1e9], np.full(len(points), 0.1)])

    one = KernelQIteration().fit(states, actions, rewards, next_states, dones)
    other = KernelQIteration().fit(moved(states), actions, rewards, moved(next_states), dones)
    assert_allclose(other.q_values(moved(next_states)), one.q_values(next_states), atol=1e-6)


def test_neither_threads_nor_the_batch_change_a_value():
    batch = random_batch(900)
    one, other = (KernelQIteration(RBF(0.003), 0.5, n_threads=n).fit(*batch) for n in (1, 3))
    assert_array_equal(one.targets_, other.targets_)
    queries = 2 * batch[0][:20]
    alone = np.vstack([one.q_values([query]) for query in queries])
    assert_allclose(alone, one.q_values(queries), atol=1e-10)


@pytest.mark.parametrize("length", [0.1, 1e-6])
def test_no_matrix_of_weights_is_held(length):
    n = 8000  # the matrix would take 512 MB
    tracemalloc.start()
    try:
        KernelQIteration(RBF(length), discount=0.01, tol=1e-3).fit(*random_batch(n))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 64e6


def test_a_tol_below_rounding_ends_early():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # unless the last change is exactly 0
        agent = KernelQIteration(RBF(0.1), discount=0.9, tol=1e-300).fit(*random_batch(600))
    assert agent.n_iter_ < 1000
    assert agent.error_bound_ < 1e-11


@pytest.mark.parametrize("n_weights", [2, 8, 64])
def test_the_cheap_sweeps_do_not_move_the_fixed_point(monkeypatch, n_weights):
    monkeypatch.setattr(_value_iteration, "_STORED_WEIGHTS", n_weights)
    batch = random_batch(600)
    agent = KernelQIteration(RBF(0.1), discount=0.9, tol=1e-11).fit(*batch)
    expected = dense_q(log_rbf(0.1), batch, 0.9, batch[0])
    assert_allclose(agent.q_values(batch[0]), expected, atol=1e-9, rtol=0)

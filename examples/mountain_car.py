"""Learn to drive Gymnasium's MountainCar-v0 up the hill, from single random steps."""

import argparse
import time
from pathlib import Path

import gymnasium
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gramian.rl import KernelQIteration

TASK, N_TRANSITIONS, N_EPISODES = "MountainCar-v0", 20_000, 100


def collect(n_transitions: int, seed: int) -> list[NDArray]:
    """Take one random action from each of many uniformly drawn states.

    Random play from the usual start never reaches the goal, so the car is put in each state.
    """
    random, car = np.random.default_rng(seed), gymnasium.make(TASK).unwrapped
    space = car.observation_space
    states = random.uniform(space.low, space.high, (n_transitions, 2))
    actions = random.integers(car.action_space.n, size=n_transitions)
    outcomes = []
    for state, action in zip(states, actions, strict=True):
        car.state = state
        next_state, reward, terminated, _truncated, _ = car.step(action)
        outcomes.append((reward, next_state, terminated))
    return [states, actions, *map(np.array, zip(*outcomes, strict=True))]


def drive(agent: KernelQIteration) -> tuple[list[NDArray], int]:
    """Play the episodes side by side. Return their paths, and how many reached the goal."""
    cars = [gymnasium.make(TASK) for _ in range(N_EPISODES)]
    paths = [[car.reset(seed=seed)[0]] for seed, car in enumerate(cars)]
    driving, n_arrived = list(range(N_EPISODES)), 0
    while driving:
        actions = agent.predict([paths[episode][-1] for episode in driving])
        for episode, action in zip(driving.copy(), actions, strict=True):
            state, _, terminated, truncated, _ = cars[episode].step(action)
            paths[episode].append(state)
            n_arrived += terminated
            if terminated or truncated:
                driving.remove(episode)
    return [np.array(path) for path in paths], n_arrived


def draw(agent: KernelQIteration, path: NDArray) -> Figure:
    """Draw the value of each state, and one episode's way to the goal."""
    sides = np.linspace(agent.states_.min(axis=0), agent.states_.max(axis=0), 150).T
    grid = np.stack(np.meshgrid(*sides), axis=-1)
    values = agent.q_values(grid.reshape(-1, 2)).max(axis=1).reshape(grid.shape[:2])
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.pcolormesh(*sides, values), label="Value of the best action")
    axes.plot(*path.T, color="white", lw=1.2)
    axes.plot(*path[0], "o", color="white")
    axes.set(xlabel="Position", ylabel="Velocity", title=f"{TASK}: {len(path) - 1} steps")
    return figure


def main() -> None:
    """Collect transitions, learn from them, and drive."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the random transitions")
    parser.add_argument("--plot", type=Path, default="mountain_car.png", metavar="FILE")
    options = parser.parse_args()

    transitions, start = collect(N_TRANSITIONS, options.seed), time.perf_counter()
    agent = KernelQIteration(discount=0.99, tol=0.01).fit(*transitions)
    print(
        f"Learned from {N_TRANSITIONS:,} transitions in {agent.n_iter_} sweeps "
        f"and {time.perf_counter() - start:.1f} s."
    )
    paths, n_arrived = drive(agent)
    print(
        f"Reached the goal in {n_arrived} of {N_EPISODES} episodes, "
        f"in {np.mean([len(path) - 1 for path in paths]):.0f} steps on average."
    )
    draw(agent, paths[0]).savefig(options.plot, dpi=90)
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()

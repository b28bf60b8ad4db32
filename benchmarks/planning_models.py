"""The groups of models in `planning.py`. Each yields a name, a problem and a discount."""

import gymnasium as gym
import numpy as np
from planning_contenders import Arrays
from scipy import sparse

import gym_kuimaze  # noqa: F401
from gridcore import TabularMDP, generate
from gridcore.families import DISCOUNTS, FAMILIES

SIZES = {
    "garnet": 50_000,
    "forest": 100_000,
    "inventory": 1501,
    "tandem": 62_500,
    "racetrack": 156_816,
}
SIDES = {"random": 400, "rooms": 300, "maze": 401}


def maps(argument):
    path, _, gamma = argument.partition(":")
    yield path.rpartition("/")[2], gym.make("KuiMaze-v0", map=path), float(gamma or 0.99)


def families():
    for name, size in SIZES.items():
        yield name, FAMILIES[name](size), DISCOUNTS[name]
    for layout, side in SIDES.items():
        env = gym.make("KuiMaze-v0", map=generate(layout, (side, side)))
        yield f"{layout} {side} × {side}", TabularMDP.of(env), 1.0


def arrays():
    yield "growth, sparse pairs", growth(500), 0.95
    yield "savings, dense", savings(100, 200), 0.95
    transitions, rewards = FAMILIES["inventory"](500, actions=200).to_scipy()
    pairs = np.divmod(np.arange(rewards.size), rewards.shape[1])
    inventory = Arrays(transitions, rewards.ravel(), *pairs)
    yield "inventory, sparse pairs", inventory, DISCOUNTS["inventory"]


def undiscounted():
    for side in (100, 300):
        yield f"wet floor {side} × {side}", wet_floor(side), 1.0
    yield "gambler", gambler(1000), 1.0


GROUPS = {"families": families, "arrays": arrays, "undiscounted": undiscounted}


def growth(size):
    """Optimal growth with logarithmic utility. An action is the next level of capital."""
    capital = np.linspace(1e-6, 2, size)
    consumed = capital[:, None] ** 0.65 - capital
    states, actions = np.nonzero(consumed > 0)
    transitions = sparse.eye_array(size, format="csr")[actions]
    return Arrays(transitions, np.log(consumed[states, actions]), states, actions)


def savings(most_output, most_stored):
    """A household stores part of its stock, consumes the rest, and gains a uniform output."""
    stocks, stored = np.arange(most_output + most_stored + 1), np.arange(most_stored + 1)
    consumed = stocks[:, None] - stored
    is_possible = (consumed.T >= 0) & (most_output >= consumed.T)
    transitions = np.tile(is_possible / (most_output + 1), (len(stocks), 1, 1))
    rewards = np.where(consumed >= 0, np.abs(consumed) ** 0.5, -np.inf)
    return Arrays(np.ascontiguousarray(transitions), rewards)


def wet_floor(side):
    """After Bonet and Geffner (2006): 40% of the cells are wet, and slip by one or two cells."""
    is_wet = np.random.default_rng(0).random((side, side)) < 0.4
    steps, end = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)]), side * side - 1
    slips = np.vstack([(0, 0), steps, 2 * steps])
    cells = np.column_stack(np.divmod(np.arange(end), side))  # the last cell is the end
    entered = np.clip(cells[:, None] + steps, 0, side - 1).reshape(-1, 2)
    successors = np.clip(entered[:, None] + slips, 0, side - 1) @ (side, 1)
    chances = np.where(is_wet[tuple(entered.T)][:, None], [0.2] + [0.1] * 8, [1] + [0] * 8)
    rows, rewards = np.arange(len(entered)).repeat(len(slips)), -np.ones((end, len(steps)))
    return TabularMDP.from_outcomes(rows, successors.ravel(), chances.ravel(), rewards, 0)


def gambler(goal, chance=0.4):
    """Sutton and Barto's example 4.3. Action a stakes a + 1, and both 0 and `goal` are terminal."""
    capital = np.arange(goal + 1)
    most = np.minimum(capital, goal - capital)
    states, actions = np.nonzero(np.arange(goal // 2) < np.maximum(most, 1)[:, None])
    stakes, identity = np.minimum(actions + 1, most[states]), sparse.eye_array(goal + 1).tocsr()
    transitions = chance * identity[states + stakes] + (1 - chance) * identity[states - stakes]
    pairs = {"s_indices": states, "a_indices": actions}
    return TabularMDP.from_arrays(transitions, states == goal, most == 0, goal // 2, **pairs)

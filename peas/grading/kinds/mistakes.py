"""The classic mistakes in finding a policy, each as the action values that it arrives at.

A mistake is named by a sentence, which the feedback shows to a student whose answers match it.
"""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from gridcore import TabularMDP
from gridcore.jit import Array
from gym_kuimaze.maze import Maze
from gym_kuimaze.rules import TURNS

MAX_SWEEPS = 2000  # without a discount, value iteration need not converge
EARLY_SWEEPS = range(3, 30)  # after fewer, nearly all actions tie, and any policy would match
NO_SLIPS = "This is the best policy if moves never slip."
NO_DISCOUNT = "This is the best policy if there is no discount: is gamma used?"
FREE_STEPS = "This is the best policy if the reward for an ordinary step is left out."
NO_ENDINGS = "This is the best policy if the rewards of the goal and the dangers are left out."
DOUBLE_ENDINGS = "This is the best policy if the rewards of the goal and the dangers count twice."
STOPS_EARLY = "This is the policy of a value iteration that stops before its values have converged."
ONE_ACTION = "This policy takes the same action in every cell."
NO_POLICY = "This policy is empty."
NO_STEPS = "This program takes no step in the maze, so it learns nothing."


def misread_problems(maze: Maze, gamma: float) -> dict[str, tuple[Maze, float]]:
    """The maze and the discount that each mistake solves in place of the true ones."""
    slips, paid = dict(zip(TURNS, maze.turn_probabilities.tolist(), strict=True)), maze.rewards

    def paying(**rewards: float) -> tuple[Maze, float]:
        return Maze(maze.grid, slips, dataclasses.replace(paid, **rewards)), gamma

    # A program that adds the reward on entering a terminal, and its value too, counts it twice.
    twice = 1 + gamma
    problems = {
        NO_SLIPS: (slips["forward"] < 1, (Maze(maze.grid, None, paid), gamma)),
        NO_DISCOUNT: (gamma < 1, (maze, 1.0)),
        FREE_STEPS: (paid.normal != 0, paying(normal=0)),
        NO_ENDINGS: (True, paying(goal=0, danger=0)),
        DOUBLE_ENDINGS: (True, paying(goal=twice * paid.goal, danger=twice * paid.danger)),
    }
    return {mistake: problem for mistake, (differs, problem) in problems.items() if differs}


def sweeps(mdp: TabularMDP, gamma: float) -> Iterator[Array]:
    """The action values of value iteration from zero, before each sweep."""
    transitions, rewards = mdp.to_scipy()
    q = rewards
    for _ in range(MAX_SWEEPS):
        yield q
        q = rewards + gamma * (transitions @ q.max(axis=1)).reshape(q.shape)


def sweeps_in_place(mdp: TabularMDP, gamma: float) -> Iterator[Array]:
    """As `sweeps`, where each state's new value is used at once."""
    transitions, rewards = mdp.to_scipy()
    values, n_actions = np.zeros(mdp.n_states), mdp.n_actions
    rows = [transitions[s * n_actions : (s + 1) * n_actions] for s in range(mdp.n_states)]
    while True:
        yield rewards + gamma * (transitions @ values).reshape(rewards.shape)
        for state, outcomes in enumerate(rows):
            values[state] = (rewards[state] + gamma * (outcomes @ values)).max()


def converged(mdp: TabularMDP, gamma: float, epsilon: float) -> Array:
    """The action values once a sweep changes no state's value by `epsilon`."""
    values = np.zeros(mdp.n_states)
    for q in sweeps(mdp, gamma):
        values, before = q.max(axis=1), values
        if np.abs(values - before).max() < epsilon:
            break
    return q


def stopped_early(mdp: TabularMDP, gamma: float) -> Iterator[Array]:
    """The action values after each of `EARLY_SWEEPS`, in both forms of value iteration."""
    for form in (sweeps, sweeps_in_place):
        yield from itertools.islice(form(mdp, gamma), EARLY_SWEEPS.start, EARLY_SWEEPS.stop)

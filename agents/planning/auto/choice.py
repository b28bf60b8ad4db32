"""`auto`: choosing a planner from the structure of the model."""

from collections import Counter

import numpy as np

from agents.planning.auto.gauss_seidel import SHALLOW, gauss_seidel
from agents.planning.auto.inexact_policy_iteration import inexact_policy_iteration
from agents.planning.basic_methods import Estimates
from gridcore import TabularMDP
from gridcore.jit import Array, kernel
from gridcore.models.graph import Graph, outcomes_of

SAMPLE = 1024  # the number of states, or of transitions, that show what a model is like
# On a map an action has few outcomes, and probabilities and rewards take few distinct values.
MOST_OUTCOMES_PER_STATE, MOST_DISTINCT = 32, 16
# A grid takes about 20 steps to reach `SAMPLE` states, and a random graph takes 2 or 3.
LEAST_LOCAL_DEPTH = 8
MAZE_SAMPLE, NEIGHBOURS = 64, 4
LEAST_MAZE = 150  # states; from here on a first solve compiles, and the sweeps compile sooner


def auto(graph: Graph, gamma: float, tol: float, guess: Array | None = None) -> Estimates:
    """Use Gauss-Seidel sweeps on a map, and otherwise inexact policy iteration.

    At γ = 1 any other MDP comes here only if floats could not prove its values. What they found is
    the guess, which the caller refines.
    """
    if gamma == 1:
        if is_a_maze(graph.mdp):
            yield from gauss_seidel(graph, gamma, tol, guess)
        elif guess is not None:
            yield guess, 0
        return
    if _is_like_a_map(graph.mdp):
        maze = graph if graph.can_end else _with_absorbing_states_ended(graph, gamma)
        if maze.can_end and len(maze.by_distance) > maze.mdp.n_states / 2 and maze.depth >= SHALLOW:
            for estimate, backups in gauss_seidel(maze, gamma, tol, guess):
                if maze is graph or not isinstance(estimate, np.ndarray):
                    yield estimate, backups
                if isinstance(estimate, np.ndarray):  # its first stage is over
                    guess = estimate
                    break
    yield from inexact_policy_iteration(graph, gamma, tol, guess)


def _with_absorbing_states_ended(graph: Graph, gamma: float) -> Graph:
    """An MDP with the same values, in which a state that is never left ends the episode."""
    offsets, successors, probabilities, rewards = graph.mdp.arrays
    firsts = offsets[:-1].reshape(rewards.shape)  # each action's first outcome
    states = np.flatnonzero(np.diff(offsets[:: rewards.shape[1]]) == rewards.shape[1])
    states = states[(successors[firsts[states]] == states[:, None]).all(axis=1)]
    with np.errstate(over="ignore"):
        totals = rewards[states] / (1 - gamma)
    if len(states) == 0 or not np.isfinite(totals).all():
        return graph
    successors, rewards = successors.copy(), rewards.copy()
    successors[firsts[states]] = len(rewards)
    rewards[states] = totals
    return Graph(TabularMDP(offsets, successors, probabilities, rewards, _copy=False))


def is_a_maze(mdp: TabularMDP) -> bool:
    """Whether it is like a map, with costs, few neighbours for each cell, and none that most share.

    Such an MDP is one large component, so there is nothing to gain by splitting it.
    """
    states = np.arange(0, mdp.n_states, mdp.n_states // MAZE_SAMPLE | 1)
    if mdp.available is not None or mdp.n_actions == 1 or not np.median(mdp.rewards[states]) < 0:
        return False
    if mdp.n_states < LEAST_MAZE or not (mdp.n_states < SAMPLE or _is_like_a_map(mdp)):
        return False
    bounds = mdp.offsets[:: mdp.n_actions]
    around = [{s, *mdp.successors[bounds[s] : bounds[s + 1]].tolist()} for s in states.tolist()]
    most_shared = max(Counter(cell for cells in around for cell in cells).values())
    return max(map(len, around)) <= 1 + NEIGHBOURS and most_shared < len(states) / 2


def _is_like_a_map(mdp: TabularMDP) -> bool:
    """Whether steps lead to few states nearby, and share a few probabilities and rewards.

    It looks at a sample only, so that the test takes little time on other models.
    """
    if mdp.n_states < SAMPLE or len(mdp.successors) > MOST_OUTCOMES_PER_STATE * mdp.n_states:
        return False
    for numbers in (mdp.probabilities, mdp.rewards.reshape(-1)):
        if len(np.unique(numbers[:: len(numbers) // SAMPLE | 1])) > MOST_DISTINCT:
            return False
    return _depth_of_neighbourhood(*mdp.arrays) >= LEAST_LOCAL_DEPTH


@kernel
def _depth_of_neighbourhood(
    offsets: Array, successors: Array, probabilities: Array, rewards: Array
) -> int:
    """The steps that it takes to reach `SAMPLE` states from the middle one; `SAMPLE` if none do."""
    n_states, n_actions = rewards.shape
    depths, queue = np.zeros(n_states + 1, np.int16), np.empty(SAMPLE, np.int64)
    queue[0], head, tail = n_states // 2, 0, 1
    depths[queue[0]] = depths[n_states] = 1
    while head < tail:
        state, head = queue[head], head + 1
        for row in range(state * n_actions, (state + 1) * n_actions):
            for k in outcomes_of(offsets, row):
                if not depths[successors[k]]:
                    if tail == SAMPLE:
                        return depths[state]
                    depths[successors[k]], queue[tail] = depths[state] + 1, successors[k]
                    tail += 1
    return SAMPLE

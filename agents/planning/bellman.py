"""The Bellman equations, which all the planners share."""

from typing import Any

import numpy as np

from gridcore import TabularMDP
from gridcore.jit import Array, kernel, lean_kernel


def q_values(mdp: TabularMDP, values: Array, gamma: float) -> Array:
    """Q[s, a] = R(s, a) + γ Σ P(s' | s, a) V(s'), where the end of an episode is worth 0."""
    return _q_values(*mdp.arrays, np.append(values, 0.0), gamma)


def policy_values(mdp: TabularMDP, policy: Array, gamma: float, rewards: Any = None) -> Array:
    """Solve V = R + γ P V for a policy which, if γ is 1, is sure to end the episode.

    `rewards`, one for each state, take the place of the MDP's own.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    transitions, own_rewards = policy_chain(mdp, policy)
    rewards = own_rewards if rewards is None else rewards
    system = (sparse.eye_array(mdp.n_states) - gamma * transitions).tocsc()
    try:
        factors = splu(system)
    except RuntimeError:  # the episode takes so long to end that, in floats, it never does
        return np.full(mdp.n_states, np.nan)
    values = factors.solve(rewards)
    return values + factors.solve(rewards - system @ values)  # refine away most of the rounding


def policy_chain(mdp: TabularMDP, policy: Array) -> tuple[Any, Array]:
    """The sparse (S, S) transition matrix and the rewards that come of following `policy`."""
    rows = np.arange(mdp.n_states) * mdp.n_actions + policy
    return mdp.matrix[rows][:, :-1], mdp.rewards.reshape(-1)[rows]


@lean_kernel
def outcomes_of(offsets: Array, row: int) -> range:
    """The indexes of a row's outcomes. Unsigned ones spare numba's checks for negatives."""
    return range(np.uint64(offsets[np.uint64(row)]), np.uint64(offsets[np.uint64(row + 1)]))


@kernel
def _q_values(
    offsets: Array, successors: Array, chances: Array, rewards: Array, values: Array, gamma: float
) -> Array:
    q = rewards.reshape(-1).copy()
    for row in range(len(q)):
        ahead = 0.0
        for k in outcomes_of(offsets, row):
            ahead += chances[k] * values[np.uint32(successors[k])]
        q[row] += gamma * ahead
    return q.reshape(rewards.shape)


@kernel
def end_chances(offsets: Array, successors: Array, chances: Array, rewards: Array) -> Array:
    """For each state and action, the chance that the episode ends at once."""
    ends = np.zeros(rewards.size)
    for row in range(len(ends)):
        for k in outcomes_of(offsets, row):
            if successors[k] == len(rewards):
                ends[row] += chances[k]
    return ends.reshape(rewards.shape)

"""The bound residual / (1 - γ) of `error_bounds`, in one pass that skips eliminated actions."""

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.linear_algebra.sparse_rows import Rows, outcomes_of
from gridcore.jit import Array, kernel, lean_kernel


@lean_kernel
def _advantage(
    transitions: Rows, reward: float, gamma: float, values: Array, state: int, row: int
) -> tuple[float, float]:
    """R + γPV - V for one action, and the most that rounding can have changed it."""
    offsets, successors, probabilities = transitions
    own, change, block, size = values[state], 0.0, 0.0, 0.0
    for k in outcomes_of(offsets, row):
        term = probabilities[k] * (values[np.uint32(successors[k])] - own)
        block, size = block + term, size + abs(term)
        if np.int64(k) & 31 == 0:  # in blocks of 32, a long row's terms are rounded fewer times
            change, block = change + block, 0.0
    change, length = change + block, offsets[row + 1] - offsets[row]
    rounding, loss = (min(length, 32) + length // 32 + 8) * EPSILON, (1 - gamma) * own
    error = rounding * abs(reward) + rounding * size + rounding * abs(loss) + 1e-300
    return reward + gamma * change - loss, error


@kernel
def shaped_rewards(
    transitions: Rows, rewards: Array, gamma: float, values: Array
) -> tuple[Array, Array]:
    """Bounds from below and above on each action's advantage.

    With its advantages for rewards, an MDP has the same best policies, and each policy's values
    are less by `values` (Ng, Harada and Russell, 1999). What is left is small, so floats hold it
    far more precisely.
    """
    low, high = np.empty(rewards.shape), np.empty(rewards.shape)
    n_states, n_actions = rewards.shape
    for s in range(n_states):
        for a in range(n_actions):
            middle, error = _advantage(
                transitions, rewards[s, a], gamma, values, s, s * n_actions + a
            )
            low[s, a], high[s, a] = middle - error, middle + error
    return low, high


@lean_kernel
def bound_residuals(
    transitions: Rows,
    least_rewards: Array,
    rewards: Array,
    gamma: float,
    ceilings: Array,
    drift: float,
    values: Array,
    policy: Array,
    margin: float,
    tied: Array,
) -> tuple[float, float, bool]:
    """Bound the residuals of `values`, for rewards between `least_rewards` and `rewards`.

    It marks as `tied` the policy's actions, and all whose advantage is at least -`margin`. It
    returns a bound on the residual of the optimum and of `policy`; one that holds for any policy
    of tied actions; and whether there is such a policy besides `policy`.
    """
    n_states, n_actions = rewards.shape
    residual, tied_residual, has_ties = 0.0, 0.0, False
    for s in range(n_states):
        for a in range(n_actions):
            if ceilings[s, a] + drift < values[s] - margin and a != policy[s]:
                continue  # its advantage is below 0
            middle, error = _advantage(
                transitions, rewards[s, a], gamma, values, s, s * n_actions + a
            )
            if not error < np.inf:
                return np.inf, np.inf, False
            shortfall = error - middle + (rewards[s, a] - least_rewards[s, a])
            residual = max(residual, middle + error)
            if a == policy[s]:
                residual, tied[s, a] = max(residual, shortfall), True
            elif middle + error >= -margin:
                tied_residual, tied[s, a], has_ties = max(tied_residual, shortfall), True, True
    return residual, max(residual, tied_residual), has_ties

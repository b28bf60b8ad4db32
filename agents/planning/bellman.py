"""The Bellman equations, which all the planners share, and what they allow for rounding."""

from typing import TYPE_CHECKING

import numpy as np

from gridcore import TabularMDP
from gridcore.errors import InputError
from gridcore.jit import Array, kernel
from gridcore.models.graph import outcomes_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

EPSILON = 2.0**-52  # the gap between 1 and the next float
SLACK = 1 + 1e-12  # a factor that covers the rounding of a difference and a sum


def q_values(mdp: TabularMDP, values: Array, gamma: float) -> Array:
    """Q[s, a] = R(s, a) + γ Σ P(s' | s, a) V(s'), where the end of an episode is worth 0."""
    if values.shape != (mdp.n_states,):
        raise InputError(f"expected {mdp.n_states} values, got the shape {values.shape}")
    return _q_values(*mdp.arrays, np.append(values, 0.0), gamma)


def finite_horizon_values(chain: TabularMDP, horizon: int, gamma: float) -> Array:
    """The expected reward in `horizon` steps of an MDP that has one action."""
    arrays, values = chain.arrays, np.zeros(chain.n_states + 1)
    for _ in range(horizon):
        values[:-1] = _q_values(*arrays, values, gamma)[:, 0]
    return values[:-1]


def policy_chain(mdp: TabularMDP, policy: Array) -> tuple["csr_array", Array]:
    """The sparse (S, S) transition matrix and the rewards that come of following `policy`."""
    rows = np.arange(mdp.n_states) * mdp.n_actions + policy
    return mdp.matrix_rows(rows)[:, :-1], mdp.rewards.reshape(-1)[rows]


def available_actions(mdp: TabularMDP, policy: Array) -> Array:
    """`policy`, with each action that its state lacks replaced by the one that it repeats."""
    if mdp.available is None:
        return policy
    is_available = mdp.available[np.arange(mdp.n_states), policy]
    return np.where(is_available, policy, mdp.available.argmax(axis=1))


def largest_error(values: Array, truth: Array) -> float:
    """The largest difference. -inf is no error where the truth is -inf, and NaN is infinite."""
    differ = values != truth
    with np.errstate(over="ignore"):
        gaps = np.abs(values[differ] - truth[differ])
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))


def distance_bound(values: Array, estimate: Array, error: float) -> float:
    """A bound on the distance from `values` to any that are within `error` of `estimate`."""
    return (largest_error(values, estimate) + error) * SLACK


@kernel
def _q_values(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    values: Array,
    gamma: float,
) -> Array:
    q = rewards.reshape(-1).copy()
    for row in range(len(q)):
        ahead = 0.0
        for k in outcomes_of(offsets, row):
            ahead += probabilities[k] * values[np.uint32(successors[k])]
        q[row] += gamma * ahead
    return q.reshape(rewards.shape)

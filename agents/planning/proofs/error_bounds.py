"""From estimated values, a policy and a proven bound on their error, whatever method made them.

An action's *advantage* under the estimate V is `R + γ P V - V`. Take any *potential function* W ≥ 0
over the states (a Lyapunov function). An action's expected *decrease* of it is `W - γ P W`.

- If no action has an advantage above δ times its decrease, one backup cannot raise V + δW, so the
  optimal values lie below V + δW.
- If each action of a policy has a decrease above 0 and an advantage of at least -δ times that,
  the policy earns at least V - δW, and so the optimal values lie above that.

Either way the error is at most δ max(W). With a discount, W = 1 gives the textbook's bound,
residual / (1 - γ). Without one, W has to measure the steps that are left. Each advantage and
decrease is widened by the most that rounding can have done to it.
"""

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.linear_algebra.sparse_rows import Rows
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import Graph, outcomes_of

_UNDERFLOW = 1e-300  # more than a sum can lose in terms that are too small for floats
_LARGEST = 1e306  # a sum of a few such numbers does not overflow


def prove(graph: Graph, values: Array, gamma: float, tol: float) -> tuple[Array, float]:
    """A policy, and a bound on how far `values` are from the optimum and from what it earns."""
    mdp = graph.mdp
    if not max(np.abs(values).max(), mdp.rewards.max(), -mdp.rewards.min()) < _LARGEST:
        return np.maximum(graph.policy_towards_end(graph.every_action), 0), np.inf
    low, high = advantages(Rows(*mdp.arrays[:3]), mdp.rewards, gamma, np.append(values, 0.0))
    # Far from a goal, discounted values are flat, and a greedy choice would wander. So among
    # actions that tie, the policy heads for the end.
    rounding = 4 * EPSILON * np.abs(values).max()
    greedy, tied, residual = _ties(high, rounding)
    if gamma == 1 and 4 * (residual + rounding) < graph.least_step_cost:
        policy = graph.approach(tied)  # every tied policy is proper, which saves a search
    else:
        policy = graph.policy_towards_end(tied)
        if gamma == 1 and (is_stuck := policy < 0).any():
            policy = graph.policy_towards_end(tied | is_stuck[:, None])
    policy = np.where(policy >= 0, policy, greedy)
    chosen = np.arange(mdp.n_states), policy
    shortfall = -low[chosen]
    proven_residual = max(high.max(), shortfall.max(), 0)
    if gamma < 1:
        return policy, _rounded_up(proven_residual / (1 - gamma))

    bound, ends = _bound_by_step_costs(graph, values, proven_residual), graph.end_probabilities
    if not bound <= tol and ends[chosen].all():
        # With W = 1, an action's decrease is its probability of ending the episode.
        above = (high[high > 0] / ends[high > 0]).max(initial=0)
        bound = min(bound, max(above, (shortfall / ends[chosen]).max()))
    return policy, _rounded_up(bound)


def negligible_change(graph: Graph, gamma: float, tol: float, scale: float) -> float:
    """A change too small to propagate, even when summed over all the steps to come."""
    if gamma < 1:
        steps = 1 / (1 - gamma)
    else:
        cost = graph.least_step_cost
        steps = 1 + 2 * scale / cost if cost > 0 else 1e4
    return max(tol / (4 * steps), 2 * EPSILON * scale)


def _rounded_up(bound: float) -> float:
    return float(bound * (1 + 1e-9))


def _bound_by_step_costs(graph: Graph, values: Array, residual: float) -> float:
    """If every step costs c or more, the values themselves count the steps that are left.

    Take W = C - V, where C is so large that R + c ≤ C times the probability of ending, for every
    action. Then an action's decrease is at least c plus its advantage.
    """
    cost = graph.least_step_cost
    if not 2 * residual < cost:
        return np.inf
    rows = np.flatnonzero(graph.end_probabilities > 0)
    quotients = (graph.mdp.rewards.flat[rows] + cost) / graph.end_probabilities.flat[rows]
    ceiling = max(quotients.max(), values.max())
    ceiling += 1e-9 * abs(ceiling)  # for the rounding of the quotients
    bound = (residual / (cost - residual) + _UNDERFLOW) * (ceiling - values.min())
    return float(bound) if bound < np.inf else np.inf


@lean_kernel
def _advantage(
    transitions: Rows, reward: float, gamma: float, values: Array, state: int, row: int
) -> tuple[float, float]:
    """R + γPV - V for one action, and the most that rounding can have changed it.

    Summing differences keeps rounding small beside large values.
    """
    offsets, successors, probabilities = transitions
    own, change, block, size, length = values[state], 0.0, 0.0, 0.0, 0
    for k in outcomes_of(offsets, row):
        term = probabilities[k] * (values[np.uint32(successors[k])] - own)
        block, size, length = block + term, size + abs(term), length + 1
        if length & 31 == 0:  # in blocks of 32, a long row's terms are rounded fewer times
            change, block = change + block, 0.0
    rounding, loss = (min(length, 32) + length // 32 + 8) * EPSILON, (1 - gamma) * own
    error = rounding * abs(reward) + rounding * size + rounding * abs(loss) + _UNDERFLOW
    return reward + gamma * (change + block) - loss, error


@kernel
def advantages(
    transitions: Rows, rewards: Array, gamma: float, values: Array
) -> tuple[Array, Array]:
    """Bounds from below and above on each action's advantage."""
    low, high = np.empty(rewards.shape), np.empty(rewards.shape)
    n_states, n_actions = rewards.shape
    for s in range(n_states):
        for a in range(n_actions):
            middle, error = _advantage(
                transitions, rewards[s, a], gamma, values, s, s * n_actions + a
            )
            low[s, a], high[s, a] = middle - error, middle + error
    return low, high


@kernel
def _ties(high: Array, rounding: float) -> tuple[Array, Array, float]:
    """Each state's best action; those that the estimate cannot tell from it; and the residual."""
    n_states, n_actions = high.shape
    best, residual = np.zeros(n_states, np.int64), 0.0
    for s in range(n_states):
        top = high[s, 0]
        for a in range(1, n_actions):
            best[s] = a if high[s, a] > top else best[s]
            top = max(top, high[s, a])
        residual = max(residual, abs(top))
    tied = np.empty(high.shape, np.bool_)
    for s in range(n_states):
        least = high[s, best[s]] - 2 * residual - rounding
        for a in range(n_actions):
            tied[s, a] = high[s, a] >= least
    return best, tied, residual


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

    This is the proof for γ below 1 in one pass, which skips the actions that `ceilings` eliminate.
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

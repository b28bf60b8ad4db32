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
from agents.planning.graph import Graph
from agents.planning.linear_algebra.sparse_rows import outcomes_of
from gridcore.jit import Array, kernel, lean_kernel

_UNDERFLOW = 1e-300  # more than a sum can lose in terms that are too small for floats
_LARGEST = 1e306  # a sum of a few such numbers does not overflow


def prove(graph: Graph, values: Array, gamma: float, tol: float) -> tuple[Array, float]:
    """A policy, and a bound on how far `values` are from the optimum and from what it earns."""
    mdp = graph.mdp
    if not max(np.abs(values).max(), mdp.rewards.max(), -mdp.rewards.min()) < _LARGEST:
        return np.maximum(graph.policy_towards_end(graph.every_action), 0), np.inf
    padded = np.append(values, 0.0)
    low, high = _advantages(*mdp.arrays, padded, gamma)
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
    shortfall = -low[np.arange(mdp.n_states), policy]
    if gamma < 1:
        return policy, _rounded_up(max(high.max(), shortfall.max(), 0) / (1 - gamma))

    bound = _bound_by_step_costs(graph, values, max(high.max(), shortfall.max(), 0))
    if not bound <= tol and np.all(graph.end_probabilities[np.arange(mdp.n_states), policy]):
        ones = np.append(np.ones(mdp.n_states), 0.0)  # it decreases if every step can end
        bound = min(bound, max(_least_multiples(*mdp.arrays, ones, high, shortfall, policy)))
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
def _expected_change(
    offsets: Array, successors: Array, probabilities: Array, x: Array, state: int, row: int
) -> tuple[float, float, float]:
    """The expected change of x in a step, the size of the terms, and the relative rounding.

    Summing differences keeps rounding small beside large values.
    """
    change = size = 0.0
    for k in outcomes_of(offsets, row):
        term = probabilities[k] * (x[np.uint32(successors[k])] - x[np.uint32(state)])
        change += term
        size += abs(term)
    return change, size, (offsets[row + 1] - offsets[row] + 8) * EPSILON


@kernel
def _advantages(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    values: Array,
    gamma: float,
) -> tuple[Array, Array]:
    """Bounds from below and above on each action's advantage."""
    low, high = np.empty(rewards.shape), np.empty(rewards.shape)
    n_states, n_actions = rewards.shape
    for s in range(n_states):
        discount_loss = (1 - gamma) * values[s]
        for a in range(n_actions):
            change, size, rounding = _expected_change(
                offsets, successors, probabilities, values, s, s * n_actions + a
            )
            advantage = rewards[s, a] + gamma * change - discount_loss
            error = rounding * (abs(rewards[s, a]) + size + abs(discount_loss)) + _UNDERFLOW
            low[s, a], high[s, a] = advantage - error, advantage + error
    return low, high


@kernel
def _ties(advantages: Array, rounding: float) -> tuple[Array, Array, float]:
    """Each state's best action; those that the estimate cannot tell from it; and the residual."""
    n_states, n_actions = advantages.shape
    best, residual = np.zeros(n_states, np.int64), 0.0
    for s in range(n_states):
        top = advantages[s, 0]
        for a in range(1, n_actions):
            best[s] = a if advantages[s, a] > top else best[s]
            top = max(top, advantages[s, a])
        residual = max(residual, abs(top))
    tied = np.empty(advantages.shape, np.bool_)
    for s in range(n_states):
        least = advantages[s, best[s]] - 2 * residual - rounding
        for a in range(n_actions):
            tied[s, a] = advantages[s, a] >= least
    return best, tied, residual


@kernel
def _least_multiples(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    potential: Array,
    advantages: Array,
    shortfall: Array,
    policy: Array,
) -> tuple[float, float]:
    """At γ = 1, the least δ for the bound from above and for the bound from below."""
    n_states, n_actions = rewards.shape
    up, most_up, down = 0.0, np.inf, 0.0
    for s in range(n_states):
        for a in range(n_actions):
            change, size, rounding = _expected_change(
                offsets, successors, probabilities, potential, s, s * n_actions + a
            )
            decrease = -change - rounding * size - _UNDERFLOW
            if advantages[s, a] > 0:
                up = max(up, advantages[s, a] / decrease if decrease > 0 else np.inf)
            elif decrease < 0:
                most_up = min(most_up, advantages[s, a] / decrease)
            if a == policy[s]:
                down = max(down, shortfall[s] / decrease if decrease > 0 else np.inf)
    return (up if up * (1 + 1e-9) <= most_up else np.inf), down

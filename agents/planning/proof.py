"""From estimated values, a policy and a proven bound on their error, whatever method made them.

Call `R + γ P V - V` an action's *advantage* under the estimate V. Take any *potential* W ≥ 0 over
the states, and call `W - γ P W` an action's *drop*.

- If no action has an advantage above δ times its drop, one backup cannot raise V + δW, so the
  optimal values lie below V + δW.
- If each action of a policy has a drop above 0 and an advantage of at least -δ times its drop,
  the policy earns at least V - δW, and so the optimal values lie above that.

Either way the error is at most δ max(W). With a discount, W = 1 gives the textbook's bound,
residual / (1 - γ). Without one, W has to measure the steps that are left. Each advantage and drop
is widened by the most that rounding can have done to it.
"""

from collections.abc import Iterator

import numpy as np

from agents.planning.bellman import outcomes_of, policy_values, q_values
from agents.planning.graph import Graph
from gridcore.jit import Array, kernel, lean_kernel

EPSILON = 2.0**-52


def prove(graph: Graph, values: Array, gamma: float, tol: float) -> tuple[Array, float]:
    """A policy, and a bound on how far `values` are from the optimum and from what it earns."""
    mdp = graph.mdp
    if not np.isfinite(values).all():
        return np.zeros(mdp.n_states, np.int64), np.inf
    padded = np.append(values, 0.0)
    low, high = _advantages(*mdp.arrays, padded, gamma)
    # Far from a goal, discounted values are flat, and a greedy choice would wander. So among
    # actions that tie, the policy heads for the end.
    greedy, tied = _ties(high, 4 * EPSILON * np.abs(values).max())
    policy = graph.heading_for_end(tied)
    policy = np.where(policy >= 0, policy, greedy)
    shortfall = -low[np.arange(mdp.n_states), policy]
    if gamma < 1:
        return policy, _rounded_up(max(high.max(), shortfall.max(), 0) / (1 - gamma))

    above = below = np.inf
    for potential in _potentials(graph, values, policy, high, tol):
        if np.isfinite(potential).all() and potential.min() >= 0:
            up, down = _scales(*mdp.arrays, np.append(potential, 0.0), high, shortfall, policy)
            above, below = min(above, up * potential.max()), min(below, down * potential.max())
        if max(above, below) <= tol:
            break
    return policy, _rounded_up(max(above, below))


def _rounded_up(bound: float) -> float:
    return float(bound * (1 + 1e-9))


def _potentials(
    graph: Graph, values: Array, policy: Array, advantages: Array, tol: float
) -> Iterator[Array]:
    """Candidates, cheapest first. A poor one gives a poor bound, but never a wrong one."""
    mdp, cost = graph.mdp, graph.cost_of_living
    if cost > 0:  # each step costs, so the values themselves count the steps
        ends = graph.end_chances > 0
        yield ((mdp.rewards[ends] + cost) / graph.end_chances[ends]).max() - values
    yield np.ones(mdp.n_states)
    ones, states = np.ones(mdp.n_states), np.arange(mdp.n_states)
    close = advantages > -(min(tol, cost / 2) if cost > 0 else tol)
    close[states, policy] = True
    if graph.end_components(close)[0].any():
        return
    # The policy's expected steps; then, by policy iteration, those of the slowest close rival.
    for _ in range(30):
        steps = policy_values(mdp, policy, 1.0, rewards=ones)
        yield steps
        ahead = np.where(close, q_values(mdp, steps, 1.0) - mdp.rewards, -np.inf)
        slower = ahead.max(axis=1) > ahead[states, policy] + 0.1
        if not slower.any() or not steps.max() < 1 / EPSILON:
            return
        policy = np.where(slower, ahead.argmax(axis=1), policy)


@lean_kernel
def _change(
    offsets: Array, successors: Array, chances: Array, x: Array, state: int, row: int
) -> tuple[float, float, float]:
    """The expected change of x in a step, the size of the terms, and the relative rounding.

    Summing differences keeps rounding small beside large values.
    """
    change = size = 0.0
    for k in outcomes_of(offsets, row):
        term = chances[k] * (x[np.uint32(successors[k])] - x[np.uint32(state)])
        change += term
        size += abs(term)
    return change, size, (offsets[row + 1] - offsets[row] + 8) * EPSILON


@kernel
def _advantages(
    offsets: Array, successors: Array, chances: Array, rewards: Array, values: Array, gamma: float
) -> tuple[Array, Array]:
    """Bounds from below and above on each action's advantage."""
    low, high = np.empty(rewards.shape), np.empty(rewards.shape)
    n_states, n_actions = rewards.shape
    for s in range(n_states):
        fade = (1 - gamma) * values[s]
        for a in range(n_actions):
            change, size, rounding = _change(
                offsets, successors, chances, values, s, s * n_actions + a
            )
            advantage = rewards[s, a] + gamma * change - fade
            doubt = rounding * (abs(rewards[s, a]) + size + abs(fade))
            low[s, a], high[s, a] = advantage - doubt, advantage + doubt
    return low, high


@kernel
def _ties(advantages: Array, rounding: float) -> tuple[Array, Array]:
    """Each state's best action, and the actions that the estimate cannot tell from it."""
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
    return best, tied


@kernel
def _scales(
    offsets: Array,
    successors: Array,
    chances: Array,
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
            change, size, rounding = _change(
                offsets, successors, chances, potential, s, s * n_actions + a
            )
            drop = -change - rounding * size
            if advantages[s, a] > 0:
                up = max(up, advantages[s, a] / drop if drop > 0 else np.inf)
            elif drop < 0:
                most_up = min(most_up, advantages[s, a] / drop)
            if a == policy[s]:
                down = max(down, shortfall[s] / drop if drop > 0 else np.inf)
    return (up if up * (1 + 1e-9) <= most_up else np.inf), down

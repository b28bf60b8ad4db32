"""Policy iteration in double-double arithmetic, which carries its own proof.

Each reward gets a tiny bonus δ. Once no action has an advantage above 0 under the values U that
result, no policy earns more than U. With a penalty in place of the bonus, the last policy has
values L under which its own actions have no advantage below 0, so it earns at least L. The two
differ by 2δ times the length of an episode.
"""

from dataclasses import dataclass, replace

import numpy as np

from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.precision.double_double import PreciseValues, refined_values
from gridcore.jit import Array, kernel
from gridcore.models.graph import Graph, outcomes_of

_MOST_POLICIES = 1000
_MOST_STEPS = 1e21  # in a longer episode, even the rounding of 31 digits adds up


@dataclass(frozen=True, eq=False)
class PolicyBracket:
    """`policy` earns at least `values - below`, and no policy earns more than `values + above`."""

    values: Array
    policy: Array
    below: float
    above: float = np.inf
    evaluations: int = 1  # how many policies were evaluated
    endless_policy: Array | None = None  # an improvement that never ends, if one stopped the search

    @property
    def error_bound(self) -> float:
        return max(self.below, self.above)


def evaluate(system: PolicySystem, start: PreciseValues | None = None) -> PolicyBracket:
    """What the system's policy earns, with a proof that it earns no less."""
    values, _ = refined_values(system, start or PreciseValues.zeros(system.mdp.n_states))
    rounded = values.rounded[:-1]
    # A bonus far below the last digit saves refining the values that are 0 down to underflow.
    lower, is_proven = refined_values(system, values, 1e-32 * np.abs(rounded).max(), side=-1)
    return PolicyBracket(rounded, system.policy, lower.distance(rounded) if is_proven else np.inf)


def refine(graph: Graph, gamma: float, tol: float, policy: Array) -> PolicyBracket:
    """Improve `policy`, which at γ = 1 is proper, until it is proven optimal or floats fail."""
    mdp, system = graph.mdp, PolicySystem(graph.mdp, gamma, graph.is_thin)
    upper, best, is_optimal = PreciseValues.zeros(mdp.n_states), policy, False
    actions = np.tile(np.arange(mdp.n_actions, dtype=np.int32), (mdp.n_states, 1))
    # A bonus above the cost of a cycle would make it worth following for ever.
    bonus = graph.least_step_cost / 4 if gamma == 1 and graph.least_step_cost > 0 else np.inf
    evaluations, endless_policy = 0, None
    while evaluations < _MOST_POLICIES:
        evaluations += 1
        system.follow(policy)
        steps = np.abs(system.solve(np.ones(mdp.n_states))).max()
        if not steps < _MOST_STEPS:
            break
        bonus = min(bonus, tol / (100 * steps))
        upper, is_settled = refined_values(system, upper, bonus, side=1)
        if not is_settled:
            break
        best = policy
        advantages, rounding = upper.advantages(mdp, gamma, actions)
        if is_optimal := bool((advantages <= -rounding).all() and rounding.max() < np.inf):
            break
        advantages += 4 * rounding + bonus / 2
        policy = _improved(*mdp.arrays, advantages, gamma, best, graph.sweep_order)
        del advantages, rounding
        if gamma == 1 and not graph.ends_under(policy).all():
            if bonus <= 1e-40 * tol:
                endless_policy = policy
                break
            bonus, policy = bonus * 1e-5, best
        elif np.array_equal(policy, best):
            break
    if not is_optimal:
        system.follow(best)
        return replace(evaluate(system), evaluations=evaluations, endless_policy=endless_policy)
    earned = evaluate(system, upper)
    return replace(earned, above=upper.distance(earned.values), evaluations=evaluations)


@kernel
def _improved(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    advantages: Array,
    gamma: float,
    policy: Array,
    order: Array,
) -> Array:
    """A better policy. Gauss-Seidel sweeps let each state count its successors' gains too.

    Without them, a gain would move back along a path by one state for each policy.
    """
    n_states, n_actions = rewards.shape
    gains, improved = np.zeros(n_states + 1), policy.copy()
    for sweep in range(3):
        for turn in range(n_states):
            # `Reduction` chains states in rising order, so one sweep goes in falling order.
            state = n_states - 1 - turn if sweep == 1 else np.int64(order[turn])
            for action in range(n_actions):
                gain = 0.0 if action == policy[state] else advantages[state, action]
                for k in outcomes_of(offsets, state * n_actions + action):
                    # Shrinking the gains keeps their rounding from growing around a cycle.
                    gain += gamma * probabilities[k] * gains[np.uint32(successors[k])] * (1 - 1e-11)
                if gain > gains[state]:
                    gains[state], improved[state] = gain, action
    return improved

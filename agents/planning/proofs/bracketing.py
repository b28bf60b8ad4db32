"""Bracketing the optimum where a method's own values prove too little.

Refinement is enough unless some policy that is almost optimal takes over 10^21 steps. That
happens if steps have a reward of 0, in a wide area far from any danger, where all values agree to
many digits. Then two changed MDPs, whose episodes are short, give one bound each.
"""

import dataclasses
from contextlib import suppress

import numpy as np

from agents.planning.basic_methods import first_policy
from agents.planning.bellman import SLACK
from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.precision.rational import TooLarge, is_small, solve_exactly
from agents.planning.precision.refinement import PolicyBracket, evaluate, refine
from agents.planning.undiscounted.reduction import Reduction
from agents.planning.undiscounted.rewiring import rewired
from gridcore import TabularMDP
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.models.graph import Graph

# The last resort is exact fractions, for a few seconds. They stay short in a long, thin chain.
MOST_EXACT_OUTCOMES, MOST_BITS = 5000, 3e8


def bracket(graph: Graph, gamma: float, tol: float, guess: Array) -> PolicyBracket:
    """The optimal values of a reduced MDP, proven within `tol` if that can be done."""
    best = refine(graph, gamma, tol, first_policy(graph, gamma, guess))
    if best.below == np.inf:  # a policy that is greedy for the guess can be very slow
        best = refine(graph, gamma, tol, first_policy(graph, gamma))
    if best.error_bound <= tol / 2:
        return best
    if is_small(graph.mdp):
        return solve_exactly(graph, gamma, best.policy)
    if gamma == 1 and graph.least_step_cost < tol:
        best = _by_changed_mdps(graph, tol, best)
    if best.error_bound > tol / 2 and len(graph.mdp.successors) <= MOST_EXACT_OUTCOMES:
        with suppress(TooLarge):
            return solve_exactly(graph, gamma, best.policy, MOST_BITS)
    return best


def _by_changed_mdps(graph: Graph, tol: float, best: PolicyBracket) -> PolicyBracket:
    policy = first_policy(graph, 1.0)
    for fraction in (1e-5, 1e-9, 1e-12):
        lower = with_step_costs(graph, fraction * tol, policy)
        policy = lower.policy
        for width in (1e-6 * tol, 1e-4 * tol, 1e-2 * tol):
            found = dataclasses.replace(lower, above=_excess(graph.mdp, lower.values, width, tol))
            best = found if found.error_bound <= best.error_bound else best
            if best.error_bound <= tol / 2:
                return best
    return best


def with_step_costs(graph: Graph, costs: float | Array, policy: Array) -> PolicyBracket:
    """The best policy if each step costs a little more, and what it earns without that cost."""
    mdp = graph.mdp
    pessimistic = dataclasses.replace(mdp, rewards=mdp.rewards - costs, available=None)
    system = PolicySystem(mdp, 1.0)
    system.follow(refine(Graph(pessimistic), 1.0, 10 * float(np.max(costs)), policy).policy)
    return evaluate(system)


def _excess(mdp: TabularMDP, values: Array, width: float, tol: float) -> float:
    """A bound on how far the optimum lies above `values`.

    Free moves among the states whose values agree to within `width` can only raise the optimum,
    and so can dropping tiny costs. They turn a flat area into an end component, which collapses.
    """
    if not np.abs(values).max() < width * 1e300:
        return np.inf
    levels = np.floor(values / width + 0.382)  # round values, such as 1, lie inside a level
    order = np.argsort(levels, kind="stable")
    _, firsts, sizes = np.unique(levels[order], return_index=True, return_counts=True)
    following = np.roll(order, -1)
    following[firsts + sizes - 1] = order[firsts]
    links = np.full((mdp.n_states, mdp.n_actions + 1), -1)
    # Staying in an end component is worth 0, which would be too much for a level below 0.
    links[order, -1] = np.where((levels[order] >= 0) & (following != order), following, -1)
    merged = rewired(mdp, links)
    rewards = np.where((-width < merged.rewards) & (merged.rewards < 0), 0.0, merged.rewards)
    try:
        reduction = Reduction(dataclasses.replace(merged, rewards=rewards), 1.0)
    except NoExactAnswer:  # the free moves have closed a cycle that gains
        return np.inf
    upper = refine(reduction.graph, 1.0, tol, first_policy(reduction.graph, 1.0, values))
    gap = (reduction.values(upper.values) - values).max(initial=0)
    return float((gap + upper.above) * SLACK) if gap < np.inf else np.inf

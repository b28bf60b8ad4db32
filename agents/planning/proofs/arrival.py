"""Choosing, among the optimal policies at γ = 1, one that ends the episode soon.

If steps have a reward of 0, a policy may be optimal and still wander for 10^20 steps, so that no
one who plays it sees it arrive. The best policy under a tiny cost for each step does not.
"""

import numpy as np

from agents.planning.basic_methods import first_policy
from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.proofs.bracketing import with_step_costs
from agents.planning.undiscounted.reduction import Reduction
from gridcore.jit import Array
from gridcore.models.graph import Graph

_QUICK_TO_SOLVE = 20_000  # states; in a larger MDP, a policy that is not slow is kept
_FIT_TO_IMPROVE = 1e6  # steps; a slower policy is a worse start than one that heads for the end


def quickest_policy(
    reduction: Reduction, values: Array, policy: Array, bound: float, tol: float
) -> tuple[Array, float]:
    """A policy for the original MDP and a bound, in place of these. It stays within `tol`."""
    mdp, stops = reduction.stopping_problem(values, min(bound, tol))
    graph, known = Graph(mdp), np.where(np.isinf(values), 0.0, values)
    scale = np.abs(known).max()
    if len(graph.by_distance) < mdp.n_states or not scale < 1e200:
        return policy, bound
    may_keep = mdp.n_states > _QUICK_TO_SOLVE or not reduction.has_end_components
    steps = _most_steps(graph, policy) if may_keep else np.inf
    if steps <= 1000 + 20 * graph.depth:
        return policy, bound
    # Costs in proportion to the values leave a small probability of success worth pursuing.
    weights = np.maximum(np.abs(known) / (scale or 1.0), 1e-9)[:, None]
    quick = policy if steps <= _FIT_TO_IMPROVE else first_policy(graph, 1.0)
    for fraction in (1e-3, 1e-5, 1e-7, 1e-9, 1e-11):
        earned = with_step_costs(graph, fraction * tol * weights, quick)
        loss = float(((known - earned.values).max() + earned.below) * (1 + 1e-9))
        quick = earned.policy
        if loss <= max(bound, tol / 2):
            return reduction.staying_in(stops, quick), max(bound, loss)
    return policy, bound


def _most_steps(graph: Graph, policy: Array) -> float:
    if not graph.ends_under(policy).all():
        return np.inf
    system = PolicySystem(graph.mdp, 1.0)
    system.follow(policy)
    return float(np.abs(system.solve(np.ones(len(policy)))).max())

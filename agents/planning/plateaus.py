"""A second proof for γ = 1, for when steps cost nothing.

In a wide area far from any danger, all values agree to many digits. A policy that is greedy for
them may loiter for 10^12 steps, which defeats the first proof and never arrives in practice. So
the optimum is bracketed by two MDPs in which nobody loiters.
"""

import dataclasses

import numpy as np

from agents.planning.graph import Graph
from agents.planning.proof import prove
from agents.planning.textbook import policy_iteration
from agents.planning.undiscounted import rewired
from gridcore import TabularMDP
from gridcore.jit import Array


def prove_by_bracketing(graph: Graph, values: Array, tol: float) -> tuple[Array, float]:
    """As `prove`, for an MDP in which only the actions that can end the episode pay."""
    mdp = graph.mdp
    # From below: what a policy earns when each step costs a trifle, it earns without that too.
    hurried = dataclasses.replace(mdp, rewards=mdp.rewards - 1e-5 * tol)
    low, policy, low_error = _solved(hurried, values, tol)

    # From above: nothing is worth more than the best ending, so give that to what is close to it.
    ends = graph.end_chances > 0
    best = (mdp.rewards[ends] / graph.end_chances[ends]).max()
    best += 1e-15 * abs(best)  # for the rounding of the quotient
    close = np.broadcast_to((values > best - tol / 4)[:, None], ends.shape)
    cut_short = rewired(mdp, links=np.where(close, mdp.end, -1))
    generous = dataclasses.replace(cut_short, rewards=np.where(close, best, mdp.rewards))
    high, _, high_error = _solved(generous, values, tol)

    bound = max((values - low).max() + low_error, (high - values).max() + high_error)
    return policy, float(bound * (1 + 1e-9) + 1e-15 * np.abs(values).max())


def _solved(mdp: TabularMDP, guess: Array, tol: float) -> tuple[Array, Array, float]:
    graph, values = Graph(mdp), guess
    for _, (estimate, _) in zip(range(100), policy_iteration(graph, 1.0, tol), strict=False):
        if np.isfinite(estimate).all():
            values = np.asarray(estimate)
    return values, *prove(graph, values, 1.0, tol / 4)

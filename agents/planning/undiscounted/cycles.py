"""Refusing an MDP in which, at γ = 1, a cycle of rewards and costs has a total with no limit.

Give every state one more action, which stops with no reward. If each cycle loses on average, that
MDP has finite optimal values, under which every cycle has an action whose advantage is below 0.
If some cycle gains, policy iteration finds it: it is the first improved policy that never stops.
"""

import dataclasses

import numpy as np

from agents.planning.precision.rational import RationalMDP, is_small
from agents.planning.precision.refinement import refine
from agents.planning.undiscounted.rewiring import rewired
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.models.graph import Graph


def refuse_rewarding_cycles(graph: Graph) -> None:
    """Raise `NoExactAnswer` unless each cycle loses on average.

    Zero-reward end components must have been collapsed first.
    """
    mdp = graph.mdp
    if not (mdp.rewards[graph.end_probabilities == 0] > 0).any():
        return
    cycling, _ = graph.end_components(graph.every_action)
    if not (mdp.rewards[cycling] > 0).any():
        return
    links = np.pad(np.where(cycling, -1, mdp.end), [(0, 0), (0, 1)], constant_values=mdp.end)
    stopping = Graph(rewired(mdp, links))
    stop = np.full(mdp.n_states, mdp.n_actions)
    find_actions = _exact_endless_actions if is_small(stopping.mdp) else _endless_actions
    inside, _ = stopping.end_components(find_actions(stopping, stop))
    if (rewarding := np.argwhere(inside & (stopping.mdp.rewards > 0))).size:
        raise endless_reward(rewarding[0, 0])


def _exact_endless_actions(graph: Graph, stop: Array) -> Array:
    """A mask of actions. It holds a cycle if and only if some cycle does not lose on average."""
    exact = RationalMDP(graph, 1.0)
    policy, values = exact.optimize(stop)
    if values is None:
        return np.asarray(policy[:, None] == np.arange(graph.mdp.n_actions))
    return np.asarray(exact.advantages(values) == 0)


def _endless_actions(graph: Graph, stop: Array) -> Array:
    """The same, to about 28 digits. With the bonus of `refine`, a cycle that averages 0 gains."""
    mdp = graph.mdp
    # Scaling by a power of 2 is exact, and keeps the values from overflowing.
    rewards = np.maximum(np.ldexp(mdp.rewards, -np.frexp(mdp.rewards.max())[1]), -1e200)
    found = refine(Graph(dataclasses.replace(mdp, rewards=rewards)), 1.0, 1e-20, stop)
    if found.endless_policy is not None:
        return np.asarray(found.endless_policy[:, None] == np.arange(mdp.n_actions))
    if found.above == np.inf:
        raise NoExactAnswer(
            "at gamma = 1 floats cannot tell whether a cycle of rewards and costs gains, since it "
            "takes too many steps; use a gamma below 1 or a finite horizon"
        )
    return np.zeros(mdp.rewards.shape, bool)


def endless_reward(state: int) -> NoExactAnswer:
    """The error for a reward in `state` that a policy can collect for ever."""
    return NoExactAnswer(
        f"at gamma = 1 the reward in state {state} can be collected for ever, so the total has "
        "no limit; use a gamma below 1 or a finite horizon"
    )

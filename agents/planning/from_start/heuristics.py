"""An admissible heuristic for any MDP: values that are nowhere below the optimal ones.

In the *all-outcomes determinisation* (Yoon, Fern and Givan, 2007) the agent chooses each action's
outcome too. It can only gain by that, and its problem is one of shortest paths, which Dijkstra's
algorithm solves backwards from the end.
"""

import heapq

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.solver import run_method
from gridcore.jit import Array, kernel
from gridcore.models.graph import Graph

ROUNDING = 4 * EPSILON  # relative; each result is raised by this, so that it stays a bound
_ROW_SUM_SLACK = 1 + 4e-12  # a row of probabilities sums to 1 only that closely


def optimistic_values(graph: Graph, gamma: float) -> Array:
    """An upper bound on each state's value. At γ = 1, `graph` is that of a `Reduction`."""
    rewards, ends = graph.mdp.rewards, graph.end_probabilities
    # An expected reward may be shared out among the outcomes in any way. If a gain is paid for
    # the ending alone, an agent that chooses outcomes cannot collect it again and again.
    pays_at_end = (rewards > 0) & (ends > 0)
    for_step = np.where(pays_at_end, 0.0, rewards)
    for_end = np.divide(rewards * _ROW_SUM_SLACK, ends, out=rewards.copy(), where=pays_at_end)
    best_step = float(for_step.max())
    if gamma == 1 and best_step > 0:
        # Dijkstra's algorithm allows no gains on the way, so use a rough solution plus its bound.
        rough = run_method(graph.mdp, gamma, "auto", tol=best_step / 100)
        return np.nextafter(rough.values + rough.error_bound, np.inf)
    at_once = np.where(ends > 0, for_end, -np.inf).max(axis=1)
    if gamma == 1:
        return _best_paths(*graph.reverse, for_step, at_once, gamma)
    # No path that never ends earns more than `for_ever`, and no policy more than `most`.
    for_ever, most = np.array([best_step, max(rewards.max(), 0)]) / (1 - gamma)
    labels = np.maximum(at_once, for_ever + ROUNDING * abs(for_ever))
    return np.minimum(_best_paths(*graph.reverse, for_step, labels, gamma), most * (1 + ROUNDING))


@kernel
def _best_paths(starts: Array, rows: Array, rewards: Array, labels: Array, gamma: float) -> Array:
    """Dijkstra's algorithm, best first. It holds because no step raises a label."""
    n_states, n_actions = rewards.shape
    values, settled = labels.copy(), np.zeros(n_states, np.bool_)
    frontier = [(-values[state], state) for state in range(n_states) if values[state] > -np.inf]
    heapq.heapify(frontier)
    while frontier:
        _, after = heapq.heappop(frontier)
        if settled[after]:
            continue
        settled[after] = True
        for row in rows[starts[after] : starts[after + 1]]:
            state, action = divmod(np.int64(row), n_actions)
            value = rewards[state, action] + gamma * values[after]
            value += ROUNDING * (abs(rewards[state, action]) + abs(values[after]))
            if not settled[state] and value > values[state]:
                values[state] = value
                heapq.heappush(frontier, (-value, state))
    return values

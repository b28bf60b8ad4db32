"""Running a search from the start until the values that matter there are proven close enough.

The bound *covers* the states that the policy can reach from the start. What the policy earns in
them is a lower bound on their optimal values, and an admissible heuristic keeps the search's own
values an upper bound.
"""

from collections.abc import Callable

import numpy as np

from agents.planning.bellman import available_actions, distance_bound, policy_chain
from agents.planning.from_start.heuristic_search import Search, ilao, lrtdp
from agents.planning.from_start.heuristics import optimistic_values
from agents.planning.solver import Solution, run_method
from agents.planning.undiscounted.reduction import Reduction
from gridcore import TabularMDP
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from gridcore.models.graph import reachable

FROM_START = {"lrtdp": lrtdp, "ilao": ilao}
"""The methods of `solve` that search from the start, by name: "lrtdp" and "ilao"."""

_MAX_ROUNDS = 12  # each has a smaller residual to reach than the last


def search_from_start(
    mdp: TabularMDP,
    gamma: float,
    method: str,
    tol: float,
    max_iterations: int = 100_000,
    callback: Callable[[int, Array], None] | None = None,
    heuristic: Array | None = None,
) -> Solution:
    """As `solve`, for a method of `FROM_START`. Raises `InputError` if the model has no start."""
    if not len(mdp.start_states):
        raise InputError(f"{method} searches from the start, and this model names none")
    reduction = Reduction(mdp, gamma)
    search = Search.begin(reduction.graph.mdp, gamma, _first_values(reduction, gamma, heuristic))
    # The state that stands for each start in the reduced model; -inf for a dead end.
    representatives = reduction.values(np.arange(mdp.n_states, dtype=float))[mdp.start_states]
    starts = np.unique(representatives[representatives >= 0]).astype(np.int64)

    iteration, epsilon = 0, tol * (1 - gamma if gamma < 1 else 0.1)
    for _ in range(_MAX_ROUNDS):
        for _ in FROM_START[method](search, starts, epsilon):
            iteration += 1
            if callback is not None:
                callback(iteration, reduction.values(search.values[:-1]))
            if iteration == max_iterations:
                break
        values = reduction.values(search.values[:-1])
        policy = available_actions(mdp, reduction.policy(search.policy))
        covered = _reached(mdp, policy, values)
        bound = _distance_to_earned(mdp, policy, values, covered, gamma, tol / 10)
        if bound <= tol or iteration == max_iterations:
            break
        epsilon *= np.clip(tol / bound / 2, 1e-3, 0.5)
    if heuristic is not None:
        # Nothing short of solving the model shows that someone else's heuristic is admissible.
        optimal = run_method(mdp, gamma, "auto", tol / 10)
        gap = distance_bound(values[covered], optimal.values[covered], optimal.error_bound)
        bound = max(bound, gap)
    values, backups = np.where(covered, values, np.nan), int(search.backups.sum())
    return Solution(values, policy, bound, bound <= tol, iteration, backups, covered=covered)


def _first_values(reduction: Reduction, gamma: float, heuristic: Array | None) -> Array:
    if heuristic is None:
        values = optimistic_values(reduction.graph, gamma)
    else:
        values = reduction.guess(heuristic)
    if not np.isfinite(values).all():
        raise NoExactAnswer("the search needs a heuristic that is finite outside the dead ends")
    return values


def _reached(mdp: TabularMDP, policy: Array, values: Array) -> Array:
    """The mask of the states that `policy` can reach from the start. It stops at a dead end."""
    steps, _ = policy_chain(mdp, policy)
    steps.data[np.repeat(values == -np.inf, np.diff(steps.indptr))] = 0
    steps.eliminate_zeros()
    return reachable(steps, mdp.start_states)


def _distance_to_earned(
    mdp: TabularMDP, policy: Array, values: Array, covered: Array, gamma: float, tol: float
) -> float:
    """A bound on how far the covered values are from what `policy` earns. Dead ends are exact."""
    states = np.flatnonzero(covered & (values != -np.inf))
    if not len(states):
        return 0.0
    rows = states * mdp.n_actions + policy[states]
    numbers = np.full(mdp.n_states + 1, -1)
    numbers[np.append(states, mdp.end)] = np.arange(len(states) + 1)
    steps = mdp.matrix_rows(rows)
    if (successors := numbers[steps.indices]).min() < 0:
        return np.inf  # a search that was cut short can head for a dead end
    chain = TabularMDP(steps.indptr, successors, steps.data, mdp.rewards.reshape(-1, 1)[rows])
    earned = run_method(chain, gamma, "auto", tol)
    return distance_bound(values[states], earned.values, earned.error_bound)

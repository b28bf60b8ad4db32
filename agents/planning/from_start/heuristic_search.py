"""LRTDP and iLAO*, which back up only states that a greedy policy can reach from the start.

Both begin with optimistic values, which backups lower towards the optimal ones. Each is a
generator that yields after an iteration, and ends once no state that the greedy policy can reach
has a residual above `epsilon`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agents.planning.bellman import EPSILON
from gridcore import TabularMDP
from gridcore.jit import Array, kernel, lean_kernel


class Search(NamedTuple):
    """A model, and what a search has found. The last entry of `values` is for the end."""

    offsets: Array
    successors: Array
    probabilities: Array
    rewards: Array
    gamma: float
    values: Array
    policy: Array  # the greedy action at each state's last backup
    backups: Array  # how many each state has had

    @classmethod
    def begin(cls, mdp: TabularMDP, gamma: float, heuristic: Array) -> "Search":
        policy, backups = np.zeros((2, mdp.n_states), np.int64)
        return cls(*mdp.arrays, gamma, np.append(heuristic, 0.0), policy, backups)


def lrtdp(search: Search, starts: Array, epsilon: float) -> Iterator[None]:
    """Labelled real-time dynamic programming (Bonet and Geffner, 2003).

    An iteration is one trial from each start that is not yet labelled as solved.
    """
    rng = np.random.default_rng(0)  # the same model always gives the same solution
    solved, met = np.zeros((2, len(search.values)), bool)
    solved[-1] = True
    while not solved[starts].all():
        for start in starts[~solved[starts]]:
            _trial(search, start, solved, met, epsilon, rng)
        yield


def ilao(search: Search, starts: Array, epsilon: float) -> Iterator[None]:
    """Improved LAO* (Hansen and Zilberstein, 2001).

    An iteration is one depth-first pass over the states that the greedy policy can reach.
    """
    met, has_converged = np.zeros(len(search.values), bool), False
    met[-1] = True
    while not has_converged:
        has_converged = _depth_first_pass(search, starts, met, epsilon)
        yield


@kernel
def _trial(
    search: Search, state: int, solved: Array, met: Array, epsilon: float, rng: np.random.Generator
) -> None:
    """Follow the greedy policy, backing up each state; then label the states, last to first."""
    visited: list[int] = []
    # Some models never end. A trial that often slips back needs many more steps than there are
    # states to reach the farthest one, but what lies beyond the discount's horizon hardly counts.
    depth = 20 / max(1 / len(solved), 1 - search.gamma)
    while not solved[state] and len(visited) < depth:
        visited.append(state)
        _backup(search, state)
        state = _sample(search, state, rng.random())
    while visited and _check_solved(search, visited.pop(), solved, met, epsilon):
        pass


@kernel
def _check_solved(search: Search, first: int, solved: Array, met: Array, epsilon: float) -> bool:
    """Label all that the greedy policy reaches from `first`, if all of it has converged.

    Bonet and Geffner stop at any state that has not converged. This stops only at a new one, since
    otherwise the states that trials seldom reach would converge one layer after another.
    """
    if solved[first]:
        return True
    has_converged, waiting, closed = True, [first], []
    met[first] = True
    while waiting:
        state = waiting.pop()
        closed.append(state)
        is_tip = search.backups[state] == 0
        if _backup(search, state) > epsilon:
            has_converged = False
            if is_tip:
                continue
        for k in _greedy_outcomes(search, state):
            successor = np.int64(search.successors[k]).item()
            if not solved[successor] and not met[successor]:
                met[successor] = True
                waiting.append(successor)
    for state in closed[::-1]:
        met[state], solved[state] = False, has_converged
        if not has_converged:
            _backup(search, state)
    return has_converged


@kernel
def _depth_first_pass(search: Search, starts: Array, met: Array, epsilon: float) -> bool:
    """Expand the tips of the greedy policy's graph, and back up each state after its successors.

    Returns whether there were no tips, and the policy and the values stayed as they were.
    """
    has_converged, closed = True, []
    waiting = [(start, False) for start in starts]
    while waiting:
        state, is_ready = waiting.pop()
        if is_ready:
            is_tip, action = search.backups[state] == 0, search.policy[state]
            residual = _backup(search, state)
            if is_tip or residual > epsilon or search.policy[state] != action:
                has_converged = False
            closed.append(state)
        elif not met[state]:
            met[state] = True
            waiting.append((state, True))
            if search.backups[state] > 0:
                for k in _greedy_outcomes(search, state):
                    waiting.append((np.int64(search.successors[k]), False))
    for state in closed:
        met[state] = False
    return has_converged


@lean_kernel
def _backup(search: Search, state: int) -> float:
    """The Bellman backup. Returns the residual, beyond what rounding can explain.

    The value is rounded up, so if all values were upper bounds they still are.
    """
    n_actions, old = search.rewards.shape[1], search.values[state]
    best, rounding, greedy = -np.inf, 0.0, search.policy[state]
    for action in range(n_actions):
        q, error = _action_value(search, state, action)
        if q > best:
            best, rounding, greedy = q, error, action
    # A tie keeps the present action, or rounding could change the policy for ever.
    if greedy != search.policy[state]:
        kept, error = _action_value(search, state, search.policy[state])
        if kept < best - rounding - error:
            search.policy[state] = greedy
    search.values[state] = best
    search.backups[state] += 1
    return abs(best - old) - rounding


@lean_kernel
def _action_value(search: Search, state: int, action: int) -> tuple[float, float]:
    """Q(s, a), raised by the most that rounding can have taken from it; and that amount."""
    row, reward = state * search.rewards.shape[1] + action, search.rewards[state, action]
    here = search.values[state]
    change = size = 0.0  # summing differences keeps rounding small beside large values
    for k in range(search.offsets[row], search.offsets[row + 1]):
        term = search.probabilities[k] * (search.values[search.successors[k]] - here)
        change += term
        size += abs(term)
    terms = search.offsets[row + 1] - search.offsets[row]
    error = EPSILON * (2 * abs(reward) + 3 * abs(here) + (terms + 4) * size)
    return reward + search.gamma * (here + change) + error, error


@lean_kernel
def _greedy_outcomes(search: Search, state: int) -> range:
    row = state * search.rewards.shape[1] + search.policy[state]
    return range(search.offsets[row], search.offsets[row + 1])


@lean_kernel
def _sample(search: Search, state: int, draw: float) -> int:
    """The successor, under the greedy action, that a draw from [0, 1) picks."""
    successor = 0
    for k in _greedy_outcomes(search, state):
        successor, draw = search.successors[k], draw - search.probabilities[k]
        if draw < 0:
            break
    return successor

"""The lower bound: the best of a set of alpha vectors, each the value of one conditional plan."""

import numpy as np

from agents.planning.point_based.belief_space import Belief, BeliefSpace
from agents.planning.point_based.controller import ConditionalPlan
from gridcore.jit import Array, kernel


class AlphaVectors:
    """The vectors of one block. They are the columns of an array, the first of them blind."""

    def __init__(self, blind: Array) -> None:
        self.columns = blind.copy()
        self.plans = [ConditionalPlan(action, {}) for action in range(blind.shape[1])]
        self._n_blind = self._n_kept = len(self.plans)

    def best(self, belief: Belief) -> tuple[float, int]:
        """The bound at a belief, and the number of the vector that gives it."""
        return _best(self.columns, len(self.plans), belief.states, belief.weights)

    def add(self, vector: Array, plan: ConditionalPlan) -> None:
        if len(self.plans) == self.columns.shape[1]:
            self.columns = np.hstack([self.columns, np.empty_like(self.columns)])
        self.columns[:, len(self.plans)] = vector
        self.plans.append(plan)

    def needs_pruning(self) -> bool:
        return len(self.plans) > 1.5 * self._n_kept + 16

    def prune(self, witnesses: list[Belief]) -> None:
        """Keep the vectors that are best at one of these beliefs. Their plans stay whole."""
        useful = {self.best(belief)[1] for belief in witnesses}
        kept = sorted(useful.union(range(self._n_blind)))
        self.columns[:, : len(kept)] = self.columns[:, kept]
        self.plans, self._n_kept = [self.plans[k] for k in kept], len(kept)


def plan_values(
    space: BeliefSpace, block: int, action: int, later: dict[int, tuple[int, Array]]
) -> Array:
    """The alpha vector of an action, given the block and the vector that follow each percept."""
    shifts, length = np.zeros(space.n_percepts, np.int64), 0
    for percept, (following, vector) in later.items():
        shifts[percept] = length - space.firsts[following]
        length += len(vector)
    joined = np.concatenate([np.empty(0), *(vector for _, vector in later.values())])
    span = space.span(block)
    futures = _futures(
        *space.transitions,
        *space.sensing,
        np.arange(span.start, span.stop),
        action,
        space.n_actions,
        joined,
        shifts,
    )
    return space.rewards[span, action] + space.gamma * futures


@kernel
def _best(columns: Array, count: int, states: Array, weights: Array) -> tuple[float, int]:
    values = np.zeros(count)
    for i in range(len(states)):
        row, weight = columns[states[i]], weights[i]
        for k in range(count):
            values[k] += weight * row[k]
    best = 0
    for k in range(count):
        if values[k] > values[best]:
            best = k
    return values[best], best


@kernel
def _futures(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    percept_offsets: Array,
    percepts: Array,
    likelihoods: Array,
    states: Array,
    action: int,
    n_actions: int,
    joined: Array,
    shifts: Array,
) -> Array:
    """The expectation of `joined[shifts[percept] + successor]` from each state."""
    futures, on_arrival = np.zeros(len(states)), np.full(len(joined), np.nan)
    for i in range(len(states)):
        row = states[i] * n_actions + action
        for k in range(offsets[row], offsets[row + 1]):
            successor, sensed = successors[k], successors[k] * n_actions + action
            # Many states can share a successor, so its value is kept, by its first percept.
            place = shifts[percepts[percept_offsets[sensed]]] + successor
            if np.isnan(on_arrival[place]):
                value = 0.0
                for j in range(percept_offsets[sensed], percept_offsets[sensed + 1]):
                    value += likelihoods[j] * joined[shifts[percepts[j]] + successor]
                on_arrival[place] = value
            futures[i] += probabilities[k] * on_arrival[place]
    return futures

"""Graph analysis of an MDP: which states can reach the end, and which can avoid it for ever.

A set of actions is a mask `allowed[s, a]`.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.mdp import TabularMDP

if TYPE_CHECKING:
    from scipy.sparse import csr_array

UNREACHABLE = 2**31 - 1  # the distance of a state that has no way to a target


class Graph:
    """An MDP with its transitions reversed: for each state, the rows that can lead into it."""

    def __init__(self, mdp: TabularMDP) -> None:
        self.mdp = mdp

    @cached_property
    def reverse(self) -> tuple[Array, Array]:
        """`(starts, rows)`: the rows `rows[starts[t] : starts[t + 1]]` can lead to state t."""
        return _reverse(*self.mdp.arrays)

    @cached_property
    def every_action(self) -> Array:
        return np.ones(self.mdp.rewards.shape, bool)

    @cached_property
    def can_end(self) -> bool:
        """Whether any action can end the episode."""
        return bool(self.mdp.successors.max() == self.mdp.end)

    @cached_property
    def end_probabilities(self) -> Array:
        """For each state and action, the probability that the episode ends at once."""
        mdp, ends = self.mdp, np.zeros(self.mdp.rewards.size)
        outcomes = np.flatnonzero(mdp.successors == mdp.end).astype(mdp.offsets.dtype)
        rows = mdp.offsets.searchsorted(outcomes, "right") - 1
        np.add.at(ends, rows, mdp.probabilities[outcomes])
        return ends.reshape(mdp.rewards.shape)

    @cached_property
    def least_step_cost(self) -> float:
        """The least cost (negative reward) of any action that cannot end the episode at once."""
        rewards = self.mdp.rewards
        most = max(rewards.max(), -rewards.min()) + 1  # stands in if every action can end it
        return float(-rewards.max(where=self.end_probabilities == 0, initial=-most))

    @cached_property
    def by_distance(self) -> Array:
        """The states that can reach the end, nearest first."""
        return self._search[1][1:]

    @cached_property
    def sweep_order(self) -> Array:
        """`by_distance`, and then the states that cannot reach the end."""
        cannot_end = np.flatnonzero(self._search[0][:-1] == UNREACHABLE)
        return np.concatenate([self.by_distance, cannot_end.astype(np.uint32)])

    @property
    def depth(self) -> int:
        """The greatest distance to the end, among the states that can reach it."""
        distances, order = self._search
        return int(distances[order[-1]])

    @property
    def is_thin(self) -> bool:
        """Whether the ways to the end are far longer than across a square of as many states."""
        return self.depth**2 > 64 * self.mdp.n_states

    @cached_property
    def _search(self) -> tuple[Array, Array]:
        return self.distances(self.every_action)

    def distances(self, allowed: Array, targets: Array | None = None) -> tuple[Array, Array]:
        """Each state's fewest steps to `targets`, or else the end; and the states in that order."""
        sources = np.array([self.mdp.end] if targets is None else targets, np.int32)
        return _breadth_first_backwards(*self.reverse, allowed, sources)

    def policy_towards(self, targets: Array, allowed: Array) -> Array:
        """A policy of allowed actions that approaches `targets`; -1 there, and where none can."""
        return _approach(*self.mdp.arrays, allowed, self.distances(allowed, targets)[0])

    def policy_towards_end(self, allowed: Array) -> Array:
        return self.policy_towards(np.array([self.mdp.end]), allowed)

    def approach(self, allowed: Array) -> Array:
        """As `policy_towards_end`, but by the distances that every action gives."""
        return _approach(*self.mdp.arrays, allowed, self._search[0])

    def ends_under(self, policy: Array) -> Array:
        """The states from which `policy` can reach the end. It is proper if that is all of them."""
        chosen = policy[:, None] == np.arange(self.mdp.n_actions)
        return np.asarray(self.distances(chosen)[0][:-1] != UNREACHABLE)

    def proper_actions(self) -> Array:
        """The actions after which some policy ends the episode with probability 1."""
        allowed = self.every_action.copy()
        if len(self.by_distance) == self.mdp.n_states:
            return allowed
        while (
            dead_ends := (self.distances(allowed)[0][:-1] == UNREACHABLE) & allowed.any(axis=1)
        ).any():
            allowed[dead_ends] = False
            _prune_dead_ends(*self.reverse, allowed)
        return allowed

    def end_components(self, allowed: Array) -> tuple[Array, Array]:
        """The maximal end components: the largest sets that allowed actions can cycle in for ever.

        Returns the actions that stay inside their set, and a label for each state's set.
        """
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        mdp = self.mdp
        allowed = allowed & (self.end_probabilities == 0)
        rows = np.repeat(np.arange(allowed.size, dtype=np.int32), np.diff(mdp.offsets))
        successors = mdp.successors
        while True:
            _prune_dead_ends(*self.reverse, allowed)
            kept = allowed.reshape(-1)[rows]
            rows, successors = rows[kept], successors[kept]
            states = rows // mdp.n_actions
            edges = sparse.csr_array(
                (np.ones(len(rows), bool), (states, successors)), shape=(mdp.n_states,) * 2
            )
            _, labels = connected_components(edges, connection="strong")
            leaving = rows[labels[states] != labels[successors]]
            if len(leaving) == 0:
                return allowed, labels
            allowed.reshape(-1)[leaving] = False


def reachable(graph: "csr_array", sources: Array) -> Array:
    """A mask of the states that some path leads to from one of `sources`, those included."""
    from scipy.sparse import csgraph

    if not len(sources):
        return np.zeros(graph.shape[0], bool)
    return np.isfinite(csgraph.dijkstra(graph, indices=sources, unweighted=True, min_only=True))


@lean_kernel
def outcomes_of(offsets: Array, row: int) -> range:
    """The indexes of a row's outcomes. Unsigned ones spare numba's checks for negatives."""
    return range(np.uint64(offsets[np.uint64(row)]), np.uint64(offsets[np.uint64(row + 1)]))


@kernel
def _reverse(
    offsets: Array, successors: Array, probabilities: Array, rewards: Array
) -> tuple[Array, Array]:
    starts = np.zeros(len(rewards) + 3, np.uint32)
    for successor in successors:
        starts[np.uint32(successor + 2)] += 1
    for state in range(1, len(starts)):
        starts[state] += starts[state - 1]
    rows = np.empty(len(successors), np.uint32)
    for row in range(rewards.size):
        for k in outcomes_of(offsets, row):
            slot = np.uint32(successors[k] + 1)
            rows[starts[slot]] = row
            starts[slot] += 1
    return starts[:-1], rows


@kernel
def _breadth_first_backwards(
    starts: Array, rows: Array, allowed: Array, sources: Array
) -> tuple[Array, Array]:
    n_states, n_actions = allowed.shape
    flat = allowed.reshape(-1)
    distances = np.full(n_states + 1, UNREACHABLE, np.int32)
    queue = np.empty(n_states + 1, np.uint32)
    head, tail = 0, len(sources)
    for k in range(tail):  # assigning to a slice would take numba seconds to compile
        distances[sources[k]], queue[k] = 0, sources[k]
    while head < tail:
        after = queue[head]
        head += 1
        for k in outcomes_of(starts, after):
            state = np.uint32(rows[k] // np.uint32(n_actions))
            if distances[state] == UNREACHABLE and flat[rows[k]]:
                distances[state] = distances[after] + 1
                queue[tail] = state
                tail += 1
    return distances, queue[:tail]


@kernel
def _approach(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    allowed: Array,
    distances: Array,
) -> Array:
    """Of the actions that can get nearer, the one that gets nearest on average."""
    n_states, n_actions = allowed.shape
    policy = np.full(n_states, -1)
    for state in range(n_states):
        least = np.inf
        for action in range(n_actions):
            if allowed[state, action]:
                nearest, expected = UNREACHABLE, 0.0
                for k in outcomes_of(offsets, state * n_actions + action):
                    distance = distances[np.uint32(successors[k])]
                    nearest = min(nearest, distance)
                    expected += probabilities[k] * distance
                if nearest < distances[state] and expected < least:
                    policy[state], least = action, expected
    return policy


@kernel
def _prune_dead_ends(starts: Array, rows: Array, allowed: Array) -> None:
    """Disallow each action that can lead to a state with no allowed action, until none can."""
    n_states, n_actions = allowed.shape
    left, dead_ends, n_waiting = np.empty(n_states, np.int32), np.empty(n_states, np.uint32), 0
    for state in range(n_states):
        count = 0
        for action in range(n_actions):
            count += allowed[state, action]
        left[state] = count
        if count == 0:
            dead_ends[n_waiting], n_waiting = state, n_waiting + 1
    while n_waiting:
        n_waiting -= 1
        for k in outcomes_of(starts, dead_ends[n_waiting]):
            state, action = divmod(np.int64(rows[k]), n_actions)
            if allowed[state, action]:
                allowed[state, action] = False
                left[state] -= 1
                if left[state] == 0:
                    dead_ends[n_waiting], n_waiting = state, n_waiting + 1

"""What an MDP's structure alone decides: who can reach the end, and who can avoid it for ever.

A set of actions is a mask `allowed[s, a]`.
"""

from functools import cached_property

import numpy as np

from agents.planning.bellman import end_chances, outcomes_of
from gridcore import TabularMDP
from gridcore.jit import Array, kernel

FAR = 2**31 - 1  # the distance of a state that has no way to a target


class Graph:
    """An MDP with its transitions reversed: for each state, the rows that can lead into it."""

    def __init__(self, mdp: TabularMDP) -> None:
        self.mdp = mdp
        self.reverse = _reverse(*mdp.arrays)
        self.every_action = np.ones(mdp.rewards.shape, bool)

    @cached_property
    def end_chances(self) -> Array:
        return end_chances(*self.mdp.arrays)

    @cached_property
    def cost_of_living(self) -> float:
        """The least that an action costs if it cannot end the episode."""
        rewards = self.mdp.rewards
        return -float(rewards.max(where=self.end_chances == 0, initial=-np.abs(rewards).max() - 1))

    @cached_property
    def outward(self) -> Array:
        """The states that can reach the end, nearest first."""
        return self._search[1][1:]

    @property
    def depth(self) -> int:
        """The most steps that any of them needs, with luck."""
        distances, order = self._search
        return int(distances[order[-1]])

    @cached_property
    def _search(self) -> tuple[Array, Array]:
        return self.distances(self.every_action)

    def distances(self, allowed: Array, targets: Array | None = None) -> tuple[Array, Array]:
        """The fewest steps, with luck, to the end or to `targets`; and the states in that order."""
        sources = np.append(self.mdp.end, [] if targets is None else targets).astype(np.int32)
        return _search_back(*self.reverse, allowed, sources)

    def heading_for_end(self, allowed: Array, targets: Array | None = None) -> Array:
        """A policy of allowed actions that draws nearer to the end or `targets`. -1: no way."""
        return _approach(*self.mdp.arrays, allowed, self.distances(allowed, targets)[0])

    def surely_ending(self) -> Array:
        """The actions after which some policy ends the episode with probability 1."""
        allowed = self.every_action.copy()
        if len(self.outward) == self.mdp.n_states:
            return allowed
        while (lost := (self.distances(allowed)[0][:-1] == FAR) & allowed.any(axis=1)).any():
            allowed[lost] = False
            _shun_dead_states(*self.reverse, allowed)
        return allowed

    def end_components(self, allowed: Array) -> tuple[Array, Array]:
        """The largest sets of states in which allowed actions can circle for ever.

        Returns the actions that stay inside their set, and a label for each state's set.
        """
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        mdp = self.mdp
        allowed = allowed & (self.end_chances == 0)
        rows = np.repeat(np.arange(allowed.size, dtype=np.int32), np.diff(mdp.offsets))
        successors = mdp.successors
        while True:
            _shun_dead_states(*self.reverse, allowed)
            live = allowed.reshape(-1)[rows]
            rows, successors = rows[live], successors[live]
            states = rows // mdp.n_actions
            edges = sparse.csr_array(
                (np.ones(len(rows), bool), (states, successors)), shape=(mdp.n_states,) * 2
            )
            _, labels = connected_components(edges, connection="strong")
            leaving = rows[labels[states] != labels[successors]]
            if len(leaving) == 0:
                return allowed, labels
            allowed.reshape(-1)[leaving] = False


@kernel
def _reverse(
    offsets: Array, successors: Array, chances: Array, rewards: Array
) -> tuple[Array, Array]:
    """`rows[starts[t] : starts[t + 1]]` are the rows that can lead to state t."""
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
def _search_back(starts: Array, rows: Array, allowed: Array, sources: Array) -> tuple[Array, Array]:
    n_states, n_actions = allowed.shape
    flat = allowed.reshape(-1)
    distances = np.full(n_states + 1, FAR, np.int32)
    queue = np.empty(n_states + 1, np.uint32)
    head, tail = 0, len(sources)
    distances[sources] = 0
    queue[:tail] = sources
    while head < tail:
        after = queue[head]
        head += 1
        for k in outcomes_of(starts, after):
            state = np.uint32(rows[k] // np.uint32(n_actions))
            if distances[state] == FAR and flat[rows[k]]:
                distances[state] = distances[after] + 1
                queue[tail] = state
                tail += 1
    return distances, queue[:tail]


@kernel
def _approach(
    offsets: Array,
    successors: Array,
    chances: Array,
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
                nearest, expected = FAR, 0.0
                for k in outcomes_of(offsets, state * n_actions + action):
                    distance = distances[np.uint32(successors[k])]
                    nearest = min(nearest, distance)
                    expected += chances[k] * distance
                if nearest < distances[state] and expected < least:
                    policy[state], least = action, expected
    return policy


@kernel
def _shun_dead_states(starts: Array, rows: Array, allowed: Array) -> None:
    """Disallow each action that can lead to a state with no allowed action, and so on back."""
    n_states, n_actions = allowed.shape
    left = allowed.sum(axis=1)
    dead = [state for state in range(n_states) if left[state] == 0]
    while dead:
        for k in outcomes_of(starts, dead.pop()):
            state, action = divmod(np.int64(rows[k]), n_actions)
            if allowed[state, action]:
                allowed[state, action] = False
                left[state] -= 1
                if left[state] == 0:
                    dead.append(state)

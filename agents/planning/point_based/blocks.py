"""Which states the agent can confuse.

A *block* is a set of states such that every belief that can arise lies inside one block. In
RockSample the robot knows where it is, so each position is a block. Bounds are stored by block,
which gains what a model with mixed observability would, without being told of it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gridcore.jit import Array, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_PASSES = 200  # over the model; after that many, all the states are taken as one block


def find_blocks(
    transitions: "csr_array",
    sensing: "csr_array",
    first: "csr_array",
    must_stop: Callable[[], bool],
) -> Array:
    """The number of each state's block. The rows of `first` are the first beliefs."""
    n_states = transitions.shape[1]
    parents = np.arange(n_states)
    for row in range(first.shape[0]):
        _merge_all(parents, first.indices[first.indptr[row] : first.indptr[row + 1]].astype(int))
    indices = (transitions.indptr, transitions.indices, sensing.indptr, sensing.indices)
    arrays = [part.astype(int) for part in indices]  # one type, so that the kernel compiles once
    for _ in range(MAX_PASSES):
        if not _merge_successors(parents, sensing.shape[1], *arrays):
            return np.unique(parents, return_inverse=True)[1]
        if must_stop():
            break
    return np.zeros(n_states, np.int64)


@kernel
def _root(parents: Array, state: int) -> int:
    while parents[state] != state:
        parents[state] = parents[parents[state]]
        state = parents[state]
    return state


@kernel
def _merge(parents: Array, one: int, other: int) -> bool:
    """Union-find. Returns whether the two states were in different blocks."""
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)
    return one != other


@kernel
def _merge_all(parents: Array, states: Array) -> None:
    for state in states:
        _merge(parents, states[0], state)


@kernel
def _merge_successors(
    parents: Array,
    n_percepts: int,
    offsets: Array,
    successors: Array,
    percept_offsets: Array,
    percepts: Array,
) -> bool:
    """Merge the states that one action and one percept can lead to from one block.

    Returns whether anything was merged. If not, `parents` holds each state's root.
    """
    n_states = len(parents)
    n_actions = (len(offsets) - 1) // n_states
    # The members of each block, as a linked list.
    heads, following = np.full(n_states, -1), np.full(n_states, -1)
    for state in range(n_states):
        parents[state] = root = _root(parents, state)
        following[state], heads[root] = heads[root], state
    seen_in, seen_at, merged = np.full(n_percepts, -1), np.full(n_percepts, -1), False
    reached_in = np.full(n_states, -1)
    for root in range(n_states):
        if parents[root] != root:  # a block that has just been merged waits for the next pass
            continue
        for action in range(n_actions):
            state, visit = heads[root], root * n_actions + action
            while state >= 0:
                row = state * n_actions + action
                for k in range(offsets[row], offsets[row + 1]):
                    successor = successors[k]
                    if reached_in[successor] == visit:
                        continue
                    reached_in[successor] = visit
                    sensed = successor * n_actions + action
                    for j in range(percept_offsets[sensed], percept_offsets[sensed + 1]):
                        if seen_in[percepts[j]] == visit:
                            merged |= _merge(parents, seen_at[percepts[j]], successor)
                        seen_in[percepts[j]], seen_at[percepts[j]] = visit, successor
                state = following[state]
    return merged

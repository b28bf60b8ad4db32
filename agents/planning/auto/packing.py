"""An MDP repacked for fast sweeps.

States are renumbered in the order of the sweep. Each keeps only a short list of its successors
and the number of its *stencil*, as in finite differences: the probabilities and rewards of its
actions, by position in that list. A maze of any size has a few hundred distinct stencils, so a
state takes 20 bytes here and 200 in the MDP.
"""

import math
from dataclasses import dataclass

import numpy as np

from gridcore import TabularMDP
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import outcomes_of

# The last three entries of an action's stencil, after the probability of each listed successor:
# that of a self-loop, that of a successor that comes later in the sweep, and the reward.
SELF_LOOP, LATER, REWARD = -3, -2, -1
_LARGEST_STENCIL = 256  # actions × successors
_HASH_BITS = 14  # far more buckets than a maze has stencils
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=2 * _LARGEST_STENCIL, dtype=np.uint64)


@dataclass(frozen=True)
class PackedMDP:
    """The states in the order of the sweep, in blocks that are skipped or swept as a whole."""

    order: Array  # the MDP's number of each state
    targets: Array  # [state, slot]; a spare slot holds the state itself
    stencil_of: Array
    stencils: Array  # [stencil, action, slot or SELF_LOOP or LATER or REWARD]
    block_size: int
    predecessors: Array  # for each block, the first and last block that has a successor in it


def pack(mdp: TabularMDP, order: Array) -> PackedMDP | None:
    """`mdp` with its states in that order; None if a state has too many successors to gain."""
    n = mdp.n_states
    position = np.empty(n, np.uint32)
    position[order] = np.arange(n, dtype=np.uint32)
    shift = max(4, int(math.log2(n) / 2) - 2)
    width = 4
    while width * mdp.n_actions <= _LARGEST_STENCIL:
        targets, stencil_of = np.empty((n, width), np.uint32), np.empty(n, np.uint32)
        stencils = _find_stencils(*mdp.arrays, position, targets, stencil_of)
        if len(stencils):
            return PackedMDP(
                order,
                targets,
                stencil_of,
                stencils,
                1 << shift,
                _predecessor_blocks(targets, shift),
            )
        width *= 2
    return None


@kernel
def _find_stencils(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    position: Array,
    targets: Array,
    stencil_of: Array,
) -> Array:
    """Fill in `targets` and `stencil_of`. Returns the stencils; none if `targets` is too narrow."""
    (n_states, n_actions), width = rewards.shape, targets.shape[1]
    size = n_actions * (width + 3)
    stencils, n_stencils = np.empty(256 * size), 0
    by_hash = np.full(1 << _HASH_BITS, -1, np.int32)  # a collision only duplicates a stencil
    stencil, listed = np.empty(size), np.empty(width + 1, np.uint32)
    bits = stencil.view(np.uint64)
    slot_of = np.zeros(n_states, np.uint8)
    for state in range(n_states):
        own = position[state]
        used = _fill_stencil(
            offsets, successors, probabilities, rewards, position, state, stencil, listed, slot_of
        )
        if used > width:
            return np.empty((0, 0, 0))
        for k in range(width):
            targets[own, k] = listed[k] if k < used else own
        key = _hash(bits)
        if by_hash[key] < 0 or _differs(stencil, stencils, by_hash[key] * size):
            if (n_stencils + 1) * size > len(stencils):
                stencils = np.concatenate((stencils, np.empty_like(stencils)))
            for k in range(size):
                stencils[n_stencils * size + k] = stencil[k]
            by_hash[key] = n_stencils
            n_stencils += 1
        stencil_of[own] = by_hash[key]
    return stencils[: n_stencils * size].reshape(n_stencils, n_actions, width + 3)


@lean_kernel
def _fill_stencil(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    position: Array,
    state: int,
    stencil: Array,
    listed: Array,
    slot_of: Array,
) -> int:
    """Fill in a state's `stencil`, and count its `listed` successors, up to one too many."""
    (n_states, n_actions), width = rewards.shape, len(listed) - 1
    own, used = position[state], 0
    for k in range(len(stencil)):
        stencil[k] = 0.0
    for action in range(n_actions):
        base, later = np.uint64(action * (width + 3)), 0.0
        for k in outcomes_of(offsets, state * n_actions + action):
            after = np.uint32(successors[k])
            if after == n_states:
                continue
            target, slot = position[after], np.uint64(slot_of[after])
            if after == state:
                slot = np.uint64(width)
            elif slot >= used or listed[slot] != target:
                if used == width:
                    return width + 1
                slot, slot_of[after], listed[used] = np.uint64(used), used, target
                used += 1
            stencil[base + slot] += probabilities[k]
            later += probabilities[k] * (target > own)
        stencil[base + np.uint64(width + 1)] = later
        stencil[base + np.uint64(width + 2)] = rewards[state, action]
    return used


@lean_kernel
def _hash(bits: Array) -> np.uint64:
    """A random linear combination of a stencil's entries (multiply-shift hashing)."""
    digest = np.uint64(0)
    for k in range(len(bits)):
        digest += (bits[k] ^ (bits[k] >> np.uint64(32))) * _MULTIPLIERS[k]
    return digest >> np.uint64(64 - _HASH_BITS)


@lean_kernel
def _differs(stencil: Array, stencils: Array, first: int) -> bool:
    differs = False  # with no early exit, so that the loop is vectorized
    for k in range(len(stencil)):
        differs |= stencils[np.uint64(first + k)] != stencil[k]
    return differs


@kernel
def _predecessor_blocks(targets: Array, shift: int) -> Array:
    predecessors = np.empty((((len(targets) - 1) >> shift) + 1, 2), np.int64)
    for block in range(len(predecessors)):
        predecessors[block, 0] = predecessors[block, 1] = block
    for state in range(len(targets)):
        for k in range(targets.shape[1]):
            target, source = np.uint32(targets[state, k] >> shift), state >> shift
            predecessors[target, 0] = min(predecessors[target, 0], source)
            predecessors[target, 1] = max(predecessors[target, 1], source)
    return predecessors

"""An MDP repacked for fast sweeps.

States are renumbered in the order of the sweep. Each keeps only a short list of its successors
and the number of its *law*: the chances and rewards of its actions, by place in that list. A maze
of any size has a few hundred laws, so a state takes 20 bytes here and 200 in the MDP.
"""

import math
from dataclasses import dataclass

import numpy as np

from agents.planning.bellman import outcomes_of
from gridcore import TabularMDP
from gridcore.jit import Array, kernel

# After the chance of each listed successor, an action's law holds the chance of staying put, the
# chance of a successor that comes later in the sweep, and the reward.
OWN, LATER, REWARD = -3, -2, -1
_LARGEST_LAW = 256  # actions × successors


@dataclass(frozen=True)
class Layout:
    order: Array  # the MDP's number of each state
    targets: Array  # [state, slot]; a spare slot holds the state itself
    law_of: Array
    laws: Array  # [law, action, slot or OWN or LATER or REWARD]
    stretch: int  # the states are tracked in stretches of this many
    readers: Array  # for each stretch, the first and last stretch that has a successor in it


def lay_out(mdp: TabularMDP, order: Array) -> Layout | None:
    """None if some state has too many successors for this form to pay."""
    n = mdp.n_states
    place = np.empty(n, np.uint32)
    place[order] = np.arange(n, dtype=np.uint32)
    shift = max(4, int(math.log2(n) / 2) - 2)
    width = 4
    while width * mdp.n_actions <= _LARGEST_LAW:
        targets, law_of = np.empty((n, width), np.uint32), np.empty(n, np.uint32)
        laws = _survey(*mdp.arrays, place, targets, law_of)
        if len(laws):
            return Layout(order, targets, law_of, laws, 1 << shift, _readers(targets, shift))
        width *= 2
    return None


@kernel
def _survey(
    offsets: Array,
    successors: Array,
    chances: Array,
    rewards: Array,
    place: Array,
    targets: Array,
    law_of: Array,
) -> Array:
    """Fill in `targets` and `law_of`, and return the laws: none if `targets` is too narrow."""
    (n_states, n_actions), width = rewards.shape, targets.shape[1]
    size = n_actions * (width + 3)
    laws, n_laws = np.empty(256 * size), 0
    recent = np.full(1 << 14, -1, np.int32)  # by hash; a clash only costs a second copy of a law
    law, listed = np.empty(size), np.empty(width + 1, np.uint32)
    bits = law.view(np.uint64)
    slot_of = np.zeros(n_states, np.uint8)
    for state in range(n_states):
        own, used = place[state], 0
        law[:] = 0.0
        for action in range(n_actions):
            base, later = np.uint64(action * (width + 3)), 0.0
            for k in outcomes_of(offsets, state * n_actions + action):
                after = np.uint32(successors[k])
                if after == n_states:
                    continue
                target, slot = place[after], np.uint64(slot_of[after])
                if after == state:
                    slot = np.uint64(width)
                elif slot >= used or listed[slot] != target:
                    if used == width:
                        return np.empty((0, 0, 0))
                    slot, slot_of[after], listed[used] = np.uint64(used), used, target
                    used += 1
                law[base + slot] += chances[k]
                later += chances[k] * (target > own)
            law[base + np.uint64(width + 1)] = later
            law[base + np.uint64(width + 2)] = rewards[state, action]
        for k in range(width):
            targets[own, k] = listed[k] if k < used else own

        digest = np.uint64(0)
        for k in range(size):
            digest += (bits[k] ^ (bits[k] >> np.uint64(32))) * _SALT[k]
        key = digest >> np.uint64(50)
        differences = recent[key] < 0
        if not differences:
            for k in range(size):
                differences |= laws[np.uint64(recent[key] * size + k)] != law[k]
        if differences:
            if (n_laws + 1) * size > len(laws):
                laws = np.concatenate((laws, np.empty_like(laws)))
            for k in range(size):
                laws[n_laws * size + k] = law[k]
            recent[key] = n_laws
            n_laws += 1
        law_of[own] = recent[key]
    return laws[: n_laws * size].reshape(n_laws, n_actions, width + 3)


_SALT = np.random.default_rng(0).integers(2**64, size=2 * _LARGEST_LAW, dtype=np.uint64)


@kernel
def _readers(targets: Array, shift: int) -> Array:
    readers = np.empty((((len(targets) - 1) >> shift) + 1, 2), np.int64)
    readers[:, 0] = readers[:, 1] = np.arange(len(readers))
    for state in range(len(targets)):
        for k in range(targets.shape[1]):
            read, reader = np.uint32(targets[state, k] >> shift), state >> shift
            readers[read, 0] = min(readers[read, 0], reader)
            readers[read, 1] = max(readers[read, 1], reader)
    return readers

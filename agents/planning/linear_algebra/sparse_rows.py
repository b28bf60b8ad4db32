"""Sparse matrices in the form that kernels take, and their products with vectors."""

from typing import NamedTuple

import numpy as np

from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import outcomes_of


class Rows(NamedTuple):
    """A matrix in compressed sparse row form."""

    offsets: Array
    columns: Array
    weights: Array


@lean_kernel
def dot(matrix: Rows, row: int, vector: Array) -> float:
    """The product of one row with `vector`."""
    offsets, columns, weights = matrix
    k, end = np.uint64(offsets[np.uint64(row)]), np.uint64(offsets[np.uint64(row + 1)])
    one, even, odd = np.uint64(1), 0.0, 0.0  # the processor adds to both sums at once
    while k + one < end:
        even += weights[k] * vector[np.uint32(columns[k])]
        odd += weights[k + one] * vector[np.uint32(columns[k + one])]
        k += one + one
    if k < end:
        even += weights[k] * vector[np.uint32(columns[k])]
    return even + odd


@kernel
def discounted_chain(transitions: Rows, policy: Array, gamma: float) -> tuple[Rows, bool]:
    """γP for a policy, as a compact copy without the end; and whether the policy can end."""
    offsets, successors, probabilities = transitions
    n = len(policy)
    n_actions, size = (len(offsets) - 1) // n, 0
    for state in range(n):
        row = np.uint64(state * n_actions + policy[state])
        size += offsets[row + np.uint64(1)] - offsets[row]
    starts, columns, weights = np.zeros(n + 1, np.uint32), np.empty(size, np.uint32), np.empty(size)
    used = np.uint64(0)
    for state in range(n):
        for k in outcomes_of(offsets, state * n_actions + policy[state]):
            columns[used], weights[used] = successors[k], gamma * probabilities[k]
            used += np.uint64(successors[k] != n)
        starts[state + 1] = used
    return Rows(starts, columns[:used], weights[:used]), bool(used < size)


@lean_kernel
def update_chain(
    transitions: Rows, policy: Array, gamma: float, chain: Rows, chain_policy: Array
) -> bool:
    """Turn the `discounted_chain` of `chain_policy` into that of `policy`, in place.

    Returns False, and leaves it of no use, if a new row is longer than the old one or can end.
    """
    offsets, successors, probabilities = transitions
    n = len(policy)
    n_actions = (len(offsets) - 1) // n
    for state in range(n):
        if policy[state] == chain_policy[state]:
            continue
        chain_policy[state] = policy[state]
        slot, end = np.uint64(chain.offsets[state]), np.uint64(chain.offsets[state + 1])
        for k in outcomes_of(offsets, state * n_actions + policy[state]):
            if slot == end or successors[k] == n:
                return False
            chain.columns[slot], chain.weights[slot] = successors[k], gamma * probabilities[k]
            slot += np.uint64(1)
        for spare in range(slot, end):
            chain.columns[spare], chain.weights[spare] = state, 0.0
    return True

"""Incomplete LU factorization of I - γP, with no fill-in (Saad, 2003, section 10.3).

The factors have only the matrix's own entries, so they never take more memory than it does. They
are exact for acyclic and banded chains, and otherwise a preconditioner. How good they are depends
on the order in which states are eliminated.
"""

from typing import NamedTuple

import numpy as np

from agents.planning.linear_algebra.sparse_rows import Rows, dot
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import outcomes_of

# The share of the discarded fill-in that goes to the diagonal. At 1 the factors would be exact for
# constant vectors, which suits slow diffusion, but they can be unstable.
RELAXATION = 0.9


class Factors(NamedTuple):
    """Row i of a factor is for state `order[i]`. Entries are negated, and columns are states."""

    order: Array
    lower: Rows
    upper: Rows
    inverse_pivots: Array
    discarded: float  # the sum of the fill-in that was left out


@kernel
def factorize(chain: Rows, order: Array, relaxation: float) -> Factors:
    """The factors of I - `chain`, eliminating the states in that order."""
    n, size = len(order), len(chain.columns)
    lower = Rows(np.zeros(n + 1, np.uint32), np.empty(size, np.uint32), np.empty(size))
    upper = Rows(np.zeros(n + 1, np.uint32), np.empty(size, np.uint32), np.empty(size))
    position, listed_in = np.empty(n, np.uint32), np.full(n, -1, np.int32)
    for i in range(n):
        position[order[i]] = i
    row, inverse_pivots, all_discarded = np.empty(n), np.empty(n), 0.0
    n_lower = n_upper = 0
    for i in range(n):
        state, first = order[i], n_lower
        listed_in[state], row[state] = i, 0.0
        for k in outcomes_of(chain.offsets, state):
            column = chain.columns[k]
            if listed_in[column] == i:
                row[column] += chain.weights[k]
                continue
            listed_in[column], row[column] = i, chain.weights[k]
            if position[column] > i:
                upper.columns[n_upper] = column
                n_upper += 1
                continue
            slot = n_lower  # an insertion sort, as elimination must follow the order
            while slot > first and position[lower.columns[slot - 1]] > position[column]:
                lower.columns[slot] = lower.columns[slot - 1]
                slot -= 1
            lower.columns[slot] = column
            n_lower += 1
        lower.offsets[i + 1], upper.offsets[i + 1] = n_lower, n_upper

        discarded = 0.0
        for k in outcomes_of(lower.offsets, i):
            for m in outcomes_of(upper.offsets, position[lower.columns[k]]):
                fill = row[lower.columns[k]] * upper.weights[m]
                if listed_in[upper.columns[m]] == i:
                    row[upper.columns[m]] += fill
                else:
                    discarded += fill
        inverse = inverse_pivots[i] = 1 / (1 - row[state] - relaxation * discarded)
        all_discarded += discarded
        for k in outcomes_of(lower.offsets, i):
            lower.weights[k] = row[lower.columns[k]] * inverse
        for k in outcomes_of(upper.offsets, i):
            upper.weights[k] = row[upper.columns[k]] * inverse
    return Factors(order, lower, upper, inverse_pivots, all_discarded)


@lean_kernel
def substitute(factors: Factors, right_side: Array, result: Array) -> None:
    """Solve L U `result` = `right_side`, whose largest entries should be near 1."""
    order, lower, upper, inverse_pivots, _ = factors
    for i in range(len(order)):
        # The tiny term keeps a decaying solution out of the subnormal numbers, which are slow.
        own = right_side[order[i]] * inverse_pivots[i] + 1e-100
        result[order[i]] = own + dot(lower, i, result)
    for i in range(len(order) - 1, -1, -1):
        result[order[i]] += dot(upper, i, result)


@kernel
def successors_first(chain: Rows, share: float) -> Array:
    """The states in the postorder of a depth-first search, which is topological if there is one.

    The search follows each transition with at least that `share` of its row's largest weight.
    """
    offsets, columns, weights = chain
    n = len(offsets) - 1
    order, path, least = np.empty(n, np.uint32), np.empty(n, np.uint32), np.zeros(n)
    for state in range(n):
        for k in outcomes_of(offsets, state):
            if columns[k] != state:
                least[state] = max(least[state], share * weights[k])
    cursor, seen, n_done = offsets.copy(), np.zeros(n, np.bool_), 0
    for root in range(n):
        depth = -1 if seen[root] else 0
        path[0], seen[root] = root, True
        while depth >= 0:
            state = path[depth]
            k = cursor[state]
            if k == offsets[state + 1]:
                order[n_done] = state
                n_done, depth = n_done + 1, depth - 1
                continue
            cursor[state] += 1
            if weights[k] >= least[state] and not seen[columns[k]]:
                depth += 1
                path[depth], seen[columns[k]] = columns[k], True
    return order

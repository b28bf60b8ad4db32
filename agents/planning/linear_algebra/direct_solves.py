"""Gaussian elimination for x = b + γPx, where its cost is known beforehand to be small."""

import numpy as np

from agents.planning.linear_algebra.sparse_rows import Rows
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import outcomes_of

PRODUCTS = 60  # the products of the matrix with a vector that iterating would take instead


def solve_if_cheap(chain: Rows, right_side: Array) -> Array | None:
    """The solution if the matrix is banded, or small for its number of entries; otherwise None.

    I - γP is diagonally dominant, so the band needs no pivoting. Costs are in the time that one
    entry of a sparse product takes.
    """
    n = len(right_side)
    budget = PRODUCTS * (len(chain.columns) + 3 * n)
    below, above = _bandwidths(chain)
    banded, dense = n * (below * (above / 4 + 3) + 4 * (below + above)), n**3 / 45 + 10_000
    if min(banded, dense) > budget:
        return None
    if banded <= dense:
        x = _eliminate(_lay_out(chain, below + above + 1, below, 1), below, right_side)
        return x if np.isfinite(x).all() else None
    try:
        return np.linalg.solve(_lay_out(chain, n, 0, 0), right_side)
    except np.linalg.LinAlgError:  # the discount is too near 1 for floats
        return None


@lean_kernel
def _bandwidths(chain: Rows) -> tuple[int, int]:
    below = above = 0
    for s in range(len(chain.offsets) - 1):
        for k in outcomes_of(chain.offsets, s):
            step = int(np.int64(chain.columns[k])) - s
            below, above = max(below, -step), max(above, step)
    return below, above


@kernel
def _lay_out(chain: Rows, width: int, shift: int, slant: int) -> Array:
    """I - `chain` as an array, with entry (s, t) in column t + `shift` - `slant` × s."""
    matrix = np.zeros((len(chain.offsets) - 1, width))
    for s in range(len(matrix)):
        first = shift - slant * s
        matrix[s, first + s] = 1.0
        for k in outcomes_of(chain.offsets, s):
            matrix[s, np.uint64(first + chain.columns[k])] -= chain.weights[k]
    return matrix


@kernel
def _eliminate(band: Array, below: int, right_side: Array) -> Array:
    """Solve a banded system, whose diagonal is in column `below` of `band`."""
    n, width = band.shape
    above, x = width - below - 1, np.zeros(n + width)
    pivot_row = np.empty(above)  # a copy, so that the compiler sees no overlap and vectorizes
    for s in range(n):
        x[s] = right_side[s]
    for s in range(n):
        inverse = 1 / band[s, below]
        x[s] *= inverse
        for k in range(above):
            pivot_row[k] = band[s, np.uint64(below + 1 + k)] = band[s, below + 1 + k] * inverse
        for step in range(1, min(below, n - 1 - s) + 1):
            row, first = np.uint64(s + step), np.uint64(below - step + 1)
            factor = band[row, below - step]
            if abs(factor) > 1e-100:  # less would change nothing, and subnormal numbers are slow
                x[row] -= factor * x[s]
                for k in range(above):
                    band[row, first + np.uint64(k)] -= factor * pivot_row[k]
    for s in range(n - 1, -1, -1):
        total = x[s]
        for k in range(above):
            total -= band[s, np.uint64(below + 1 + k)] * x[np.uint64(s + 1 + k)]
        x[s] = total if not abs(total) < 1e-290 else 0.0
    return x[:n]

"""How the rows of a matrix become the outcomes of a `TabularMDP`, in one pass over them."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from gridcore import checks
from gridcore.errors import InputError
from gridcore.jit import Array, kernel
from gridcore.models.forms.outcomes import normalized

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "csr_array | Array"
ENDS = -1
"""Stands for a row whose only outcome ends the episode."""


def normalized_rows(matrix: Matrix, rows: Array) -> tuple[Array, Array, Array]:
    """As `normalized`, in new arrays, where `rows[s, a]` is a row of `matrix` or is `ENDS`."""
    from scipy import sparse

    n_states, n_actions = rows.shape
    if isinstance(matrix, np.ndarray):
        source = np.arange(len(matrix) + 1) * n_states, None, matrix.reshape(-1)
        room = rows.size * n_states  # pages that are never written take no memory
    else:
        source = matrix.indptr, matrix.indices, matrix.data
        lengths = np.ones_like(matrix.indptr)  # the last is that of `ENDS`
        if np.subtract(matrix.indptr[1:], matrix.indptr[:-1], out=lengths[:-1]).min() < 0:
            raise InputError("the row offsets of a sparse matrix must not decrease")
        room = int(lengths[rows].sum())
        checks.fits_memory("the model's transitions", 32 * room)
    offsets = np.zeros(rows.size + 1, sparse.get_index_dtype(maxval=room))
    successors, probabilities = np.empty(room, np.int32), np.empty(room)
    is_valid = _copy_rows(*source, rows, offsets, successors, probabilities)
    if not (is_valid or isinstance(matrix, np.ndarray) or matrix.has_canonical_format):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        return normalized_rows(matrix, rows)
    successors.resize(offsets[-1], refcheck=False)
    probabilities.resize(offsets[-1], refcheck=False)
    if not is_valid:  # this raises the error that names the fault
        shape = rows.size, n_states + 1
        normalized(sparse.csr_array((probabilities, successors, offsets), shape), n_actions)
    return offsets, successors, probabilities


@kernel
def _copy_rows(
    starts: Array,
    columns: Array | None,
    entries: Array,
    rows: Array,
    offsets: Array,
    successors: Array,
    probabilities: Array,
) -> bool:
    """Fill the last three arrays, and say whether each row is a distribution in ascending order.

    A row that sums to 1 within 1e-6 is scaled to sum to 1. A dense matrix has no `columns`.
    """
    stop, is_valid, sources = 0, True, rows.reshape(-1)
    for row in range(rows.size):
        first, source, total, previous = stop, sources[row], 0.0, -1
        if source == ENDS:
            successors[stop], probabilities[stop] = len(rows), 1.0
            stop, total = stop + 1, 1.0
        else:
            start = np.uint64(starts[source])
            for k in range(start, np.uint64(starts[source + 1])):
                entry, slot = entries[k], np.uint64(stop)
                if entry != 0:
                    successors[slot] = k - start if columns is None else columns[k]
                    probabilities[slot] = entry
                    is_valid &= (entry > 0) & (successors[slot] > previous)
                    stop, total, previous = stop + 1, total + entry, successors[slot]
        offsets[row + 1] = stop
        if not abs(total - 1) <= 1e-6:
            is_valid = False
        elif total != 1:
            for k in range(np.uint64(first), np.uint64(stop)):
                probabilities[k] /= total
    return is_valid

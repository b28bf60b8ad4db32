"""A table that is given as entries with wildcards, of which the last that matches a cell counts.

Wildcards are expanded only where they give numbers other than 0, so a sparse table stays sparse.
"""

import math
from array import array

import numpy as np

from gridcore import checks
from gridcore.errors import LimitError
from gridcore.jit import Array

ANY = -1  # the wildcard
MAX_CELLS = 50_000_000


class Entries:
    """A cell that no entry matches holds 0. A list of cells is an array with a row for each."""

    def __init__(self, *shape: int) -> None:
        if math.prod(shape) >= 2**62:
            raise LimitError("actions × states × states × observations is over the limit of 2^62")
        self.shape = shape
        self._keys, self._values, self._lines = array("i"), array("d"), array("q")
        self._errors = array("f")  # how far rounding may have moved each value

    def add(self, key: list[int], value: float, line: int, error: float = 0.0) -> None:
        self._keys.extend(key)
        self._values.append(value)
        self._lines.append(line)
        self._errors.append(error)

    def add_many(self, keys: Array, value: float, line: int) -> None:
        require_few(len(self._values) + len(keys))
        self._keys.frombytes(keys.astype(np.intc).tobytes())
        self._values.extend([value] * len(keys))
        self._lines.extend([line] * len(keys))
        self._errors.extend([0.0] * len(keys))

    @property
    def keys(self) -> Array:
        return np.frombuffer(self._keys, np.intc).reshape(-1, len(self.shape))

    def values_at(self, cells: Array) -> Array:
        return np.append(self._values, 0.0)[self._last_match(cells)]

    def last_line_of(self, action: int, state: int) -> int | None:
        """The line of the last entry for a row of the table."""
        rows = self.keys[:, :2]
        found = np.flatnonzero(((rows == ANY) | (rows == (action, state))).all(axis=1))
        return self._lines[found[-1]] if len(found) else None

    def nonzero(self) -> tuple[Array, Array, Array]:
        """The cells that do not hold 0, what they hold, and its rounding error."""
        sources = np.flatnonzero(self._values)
        cells = self.keys[sources]
        for axis, size in enumerate(self.shape):
            # What a later entry overrides whole is dropped before it is expanded any further.
            kept = self._last_match(cells) == sources
            cells, sources = cells[kept], sources[kept]
            if (is_wild := cells[:, axis] == ANY).any():
                lengths = np.where(is_wild, size, 1)
                require_few(int(lengths.sum()))
                owners, indices = runs(np.where(is_wild, 0, cells[:, axis]), lengths)
                cells, sources = cells[owners], sources[owners]
                cells[:, axis] = indices
        kept = self._last_match(cells) == sources
        sources = sources[kept]
        return cells[kept], np.asarray(self._values)[sources], np.asarray(self._errors)[sources]

    def _last_match(self, cells: Array) -> Array:
        """The number of the last entry that covers each cell, or -1. A cell may have wildcards."""
        keys, last = self.keys, np.full(len(cells), -1)
        strides = np.cumprod((1, *self.shape[:0:-1]))[::-1]
        patterns = (keys != ANY) @ (1 << np.arange(len(self.shape)))
        for pattern in np.flatnonzero(np.bincount(patterns)):
            members = np.flatnonzero(patterns == pattern)[::-1]
            is_given = keys[members[0]] != ANY
            codes, firsts = np.unique(keys[members] @ (strides * is_given), return_index=True)
            wanted = cells @ (strides * is_given)
            places = np.searchsorted(codes, wanted).clip(max=len(codes) - 1)
            matches = (codes[places] == wanted) & (cells[:, is_given] != ANY).all(axis=1)
            last = np.maximum(last, np.where(matches, members[firsts[places]], -1))
        return last


def require_few(cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(f"a table of {cells:,} numbers is over the limit of {MAX_CELLS:,}")


def runs(firsts: Array, lengths: Array) -> tuple[Array, Array]:
    """Each `i` and `k` for which `k` is in `range(firsts[i], firsts[i] + lengths[i])`, in order."""
    checks.fits_memory("the model's transitions", 96 * int(lengths.sum()))
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) + (firsts - lengths.cumsum() + lengths)[owners]

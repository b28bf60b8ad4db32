"""The built-in sensors on one map. A reader both draws readings and gives their probabilities."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gridcore import GridMap, checks
from gridcore.jit import Array, lean_kernel
from gridcore.maps.cells import DANGER, GOAL, WALL
from gridcore.rng import thresholds_of
from gym_kuimaze import rules

_PLANES = (WALL, GOAL, DANGER)  # of a view


class ReadingTable(NamedTuple):
    """State s gives `readings[numbers[s, k]]` with the probability `probabilities[s, k]`."""

    readings: Array
    numbers: Array
    probabilities: Array


class Reader(ABC):
    """A built-in sensor on one map."""

    n_outcomes = 1  # the most readings that one state can give

    @abstractmethod
    def read(self, walkers: Array) -> Array:
        """A fresh array with each walker's reading."""

    @abstractmethod
    def likelihood(self, reading: ArrayLike, states: Array) -> Array:
        """The probability of `reading` in each of `states`."""

    @abstractmethod
    def table(self) -> ReadingTable:
        """Every reading that each state can give."""


class PositionReader(Reader):
    def __init__(self, grid: GridMap) -> None:
        self._positions = np.ascontiguousarray(np.argwhere(~grid.walls))

    def read(self, walkers: Array) -> Array:
        return self._positions.take(walkers["state"], axis=0)

    def likelihood(self, reading: ArrayLike, states: Array) -> Array:
        return (self._positions[states] == reading).all(axis=1).astype(float)

    def table(self) -> ReadingTable:
        return _certain(self._positions, np.arange(len(self._positions)))


class TableReader(Reader):
    """State s gives `readings[k]` with the probability `probabilities[kinds[s], k]`."""

    def __init__(self, kinds: Array, probabilities: Array, readings: Array, source: int) -> None:
        self._kinds, self._probabilities = kinds.astype(np.uint8), probabilities
        self._readings, self._source = readings, source
        self._thresholds = np.ascontiguousarray(thresholds_of(probabilities))
        self.n_outcomes = int((probabilities[np.unique(self._kinds)] > 0).sum(axis=1).max())

    def read(self, walkers: Array) -> Array:
        return self.read_in(walkers, walkers["state"])

    def read_in(self, walkers: Array, states: Array) -> Array:
        """What each walker would read in the state that is given for it."""
        drawn = np.empty(len(walkers), np.int64)
        _draw(walkers, self._kinds.take(states), self._thresholds, self._source, drawn)
        return self._readings.take(drawn, axis=0)

    def likelihood(self, reading: ArrayLike, states: Array) -> Array:
        same = (self._readings == reading).reshape(len(self._readings), -1).all(axis=1)
        return (self._probabilities @ same).take(self._kinds.take(states))

    def table(self) -> ReadingTable:
        likeliest = np.argsort(-self._probabilities, kind="stable")[:, : self.n_outcomes]
        probabilities = np.take_along_axis(self._probabilities, likeliest, axis=1)
        return ReadingTable(self._readings, likeliest[self._kinds], probabilities[self._kinds])


class ViewReader(Reader):
    def __init__(self, grid: GridMap, radius: int) -> None:
        self._grid, self._shape = grid, (len(_PLANES), 2 * radius + 1, 2 * radius + 1)
        self._positions = np.ascontiguousarray(np.argwhere(~grid.walls))

    def read(self, walkers: Array) -> Array:
        return self._views(self._positions.take(walkers["state"], axis=0))

    def likelihood(self, reading: ArrayLike, states: Array) -> Array:
        view, same = np.ascontiguousarray(reading, float), np.zeros(len(states))
        if view.shape == self._shape:
            _compare_views(self._grid.cells, self._positions.take(states, axis=0), view, same)
        return same

    def table(self) -> ReadingTable:
        size = len(self._positions) * int(np.prod(self._shape))
        checks.fits_memory("the view from every cell", 4 * size)
        views = self._views(self._positions)
        as_bytes = views.reshape(len(views), -1).view(f"V{views[0].size}").ravel()
        _, first, numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
        return _certain(views[first], numbers)

    def _views(self, positions: Array) -> Array:
        return views_at(self._grid.cells[None], positions, self._shape[1] // 2)


def views_at(maps: Array, positions: Array, radius: int) -> Array:
    """The view from each position. `maps` holds one map for them all, or one for each."""
    views = np.empty((len(positions), len(_PLANES), 2 * radius + 1, 2 * radius + 1), np.int8)
    _read_views(maps, positions, views)
    return views


def _certain(readings: Array, numbers: Array) -> ReadingTable:
    return ReadingTable(readings, numbers[:, None], np.ones((len(numbers), 1)))


@lean_kernel
def _draw(walkers: Array, kinds: Array, thresholds: Array, source: int, drawn: Array) -> None:
    for i in range(len(walkers)):
        u, index = rules.noise(walkers[i], source), 0
        for k in range(thresholds.shape[1]):
            index += u >= thresholds[kinds[i], k]
        drawn[i] = index


@lean_kernel
def _cell_in_view(cells: Array, centre: Array, side: int, r: int, c: int) -> int:
    row, column = centre[0] + r - side // 2, centre[1] + c - side // 2
    inside = 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]
    return cells[row, column] if inside else WALL


@lean_kernel
def _read_views(maps: Array, positions: Array, views: Array) -> None:
    side = views.shape[2]
    for i in range(len(positions)):
        cells, centre = maps[i if len(maps) > 1 else 0], positions[i]
        for r in range(side):
            for c in range(side):
                cell = _cell_in_view(cells, centre, side, r, c)
                for plane in range(len(_PLANES)):
                    views[i, plane, r, c] = cell == _PLANES[plane]


@lean_kernel
def _compare_views(cells: Array, positions: Array, view: Array, same: Array) -> None:
    side = view.shape[1]
    for i in range(len(positions)):
        k, agrees = 0, True
        while agrees and k < side * side:
            r, c = divmod(k, side)
            cell = _cell_in_view(cells, positions[i], side, r, c)
            for plane, code in enumerate(_PLANES):
                agrees &= view[plane, r, c] == (cell == code)
            k += 1
        same[i] = agrees

"""Maps that agents draw from their own moves and bumps, for many agents at once."""

import numpy as np
from gymnasium import spaces

from agents.base import Unsuitable
from gridcore.cells import DIRECTIONS, STEPS
from gridcore.jit import Array, lean_kernel

UNKNOWN, VISITED, WALL, FRONTIER = range(4)  # a frontier cell is unknown, beside a visited one

SIDE = 7  # of both views
BLOCK = 3  # each entry of the far view stands for a square of this side
_REACH = SIDE * BLOCK // 2

VIEWS = {
    "memory": spaces.MultiBinary((3, SIDE, SIDE)),  # visited, wall and frontier, around the agent
    "memory_far": spaces.MultiBinary((SIDE, SIDE)),  # whether each block holds any frontier
}


class Charts:
    """Each agent starts in the middle of its chart. The charts grow as the agents roam."""

    def __init__(self, n: int, observation_space: spaces.Dict, action_names: tuple[str, ...]):
        if "bump" not in observation_space.spaces:
            raise Unsuitable("the memory needs the sensor 'bump', which this world lacks")
        step_of = dict(zip(DIRECTIONS, STEPS, strict=True))
        self._steps = np.array([step_of.get(name, (0, 0)) for name in action_names])
        self._cells = np.zeros((n, 4 * _REACH + 1, 4 * _REACH + 1), np.uint8)
        self._places = np.zeros((n, 2), np.int64)
        self.forget(np.ones(n, bool))

    def forget(self, mask: Array) -> None:
        _forget(self._cells, self._places, mask)

    def record(self, actions: Array, bumps: Array) -> None:
        """Note each agent's action, and whether it bumped."""
        cramped = _record(self._cells, self._places, self._steps[actions], bumps)
        if any(cramped):
            more = np.array(self._cells.shape[1:]) // 2 * cramped
            self._cells = np.pad(self._cells, [(0, 0), (more[0],) * 2, (more[1],) * 2])
            self._places += more

    def views(self) -> dict[str, Array]:
        n = len(self._cells)
        views = {name: np.empty((n, *space.shape), np.int8) for name, space in VIEWS.items()}
        _look(self._cells, self._places, *views.values())
        return views


@lean_kernel
def _visit(chart: Array, row: int, column: int) -> None:
    chart[row, column] = VISITED
    for dr, dc in STEPS:
        if chart[row + dr, column + dc] == UNKNOWN:
            chart[row + dr, column + dc] = FRONTIER


@lean_kernel
def _forget(cells: Array, places: Array, mask: Array) -> None:
    for i in range(len(cells)):
        if mask[i]:
            cells[i] = UNKNOWN
            places[i, 0], places[i, 1] = cells.shape[1] // 2, cells.shape[2] // 2
            _visit(cells[i], places[i, 0], places[i, 1])


@lean_kernel
def _record(cells: Array, places: Array, steps: Array, bumps: Array) -> tuple[bool, bool]:
    """Returns whether some agent's far view now passes the edge: in rows, and in columns."""
    low = narrow = False
    for i in range(len(cells)):
        row, column = places[i, 0] + steps[i, 0], places[i, 1] + steps[i, 1]
        if not bumps[i]:
            places[i, 0], places[i, 1] = row, column
            _visit(cells[i], row, column)
            low |= not _REACH <= row < cells.shape[1] - _REACH
            narrow |= not _REACH <= column < cells.shape[2] - _REACH
        elif cells[i, row, column] != VISITED:
            cells[i, row, column] = WALL
    return low, narrow


@lean_kernel
def _look(cells: Array, places: Array, near: Array, far: Array) -> None:
    for i in range(len(cells)):
        row, column = places[i, 0], places[i, 1]
        for r in range(SIDE):
            for c in range(SIDE):
                cell = cells[i, np.uint32(row + r - SIDE // 2), np.uint32(column + c - SIDE // 2)]
                near[i, 0, r, c] = cell == VISITED
                near[i, 1, r, c] = cell == WALL
                near[i, 2, r, c] = cell == FRONTIER
                top, left = row - _REACH + r * BLOCK, column - _REACH + c * BLOCK
                found = False
                for dr in range(BLOCK):
                    for dc in range(BLOCK):
                        found |= cells[i, np.uint32(top + dr), np.uint32(left + dc)] == FRONTIER
                far[i, r, c] = found

"""What a cell can hold, and how one moves between cells."""

from typing import TypeAlias, TypeVar

import numpy as np

from gridcore.errors import InputError
from gridcore.jit import Array, kernel, lean_kernel

Position: TypeAlias = tuple[int, int]  # (row, column) from the top left
Index = TypeVar("Index", int, Array)

FREE, WALL, START, GOAL, DANGER, DIRT = range(6)
SYMBOLS = ".#SGD*"

# Directions go clockwise, so a right turn adds one.
UP, RIGHT, DOWN, LEFT = range(4)
DIRECTIONS = ("Up", "Right", "Down", "Left")
ARROWS = "↑→↓←"
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))


@kernel
def fenced(cells: Array) -> Array:
    """A map as *fenced cells*: padded with a wall on every side, and flattened row by row.

    In this form a move adds one of the `strides` to a cell's index, and no move leaves the array.
    """
    height, width = cells.shape
    flat = np.full((height + 2) * (width + 2), WALL, np.uint8)
    for row in range(height):
        for column in range(width):
            flat[np.uint32(index_of(row, column, width))] = cells[row, column]
    return flat


@lean_kernel
def strides(width: int) -> tuple[int, int, int, int]:
    """What a move up, right, down and left adds to an index among fenced cells."""
    return -(width + 2), 1, width + 2, -1


@lean_kernel
def index_of(row: int, column: int, width: int) -> int:
    """The index of (row, column) among the fenced cells of a map of that width."""
    return (row + 1) * (width + 2) + column + 1


def position_of(index: Index, width: int) -> tuple[Index, Index]:
    """The (row, column) of an index among fenced cells, or of an array of them."""
    return divmod(index - (width + 3), width + 2)


def unfenced(flat: Array, width: int) -> Array:
    """A view of fenced cells as rows and columns. It works on a batch too."""
    return flat.reshape(*flat.shape[:-1], -1, width + 2)[..., 1:-1, 1:-1]


@lean_kernel
def _flood_fill(flat: Array, width: int, first: int, queue: Array) -> int:
    """List the cells reachable from `first`, nearest first, and wall each up. Returns how many."""
    queue[0], flat[first] = first, WALL
    head, tail = 0, 1
    while head < tail:
        for stride in strides(width):
            # No `if`: a processor cannot predict where the walls of a random layout are. The
            # unsigned index spares numba's check for a negative one.
            cell = np.uint32(queue[head] + stride)
            queue[np.uint32(tail)] = cell
            tail += flat[cell] != WALL
            flat[cell] = WALL
        head += 1
    return tail


@kernel
def distances_from(cells: Array, row: int, column: int) -> Array:
    """The fewest moves from a free cell to each cell; -1 where there is no way."""
    height, width = cells.shape
    if not (0 <= row < height and 0 <= column < width):
        raise InputError("the cell to measure distances from is outside the map")
    flat, queue = fenced(cells), np.empty(cells.size + 1, np.int32)
    distances = np.full(len(flat), -1, np.int32)
    for cell in queue[: _flood_fill(flat, width, index_of(row, column, width), queue)]:
        for stride in strides(width):  # on a grid, each neighbour met earlier is one move nearer
            distances[cell] = max(distances[cell], distances[cell + stride] + 1)
    return distances.reshape(height + 2, width + 2)[1:-1, 1:-1]


@kernel
def keep_largest_region(flat: Array, width: int) -> None:
    """Wall up all but the largest region of fenced cells. If all is wall, free the first cell."""
    queue = np.empty(len(flat), np.int32)
    begin, end, n_filled = 0, 0, 0  # the largest region so far is queue[begin:end]
    for cell in range(len(flat)):
        if flat[cell] != WALL:
            size = _flood_fill(flat, width, cell, queue[n_filled:])
            if size > end - begin:
                begin, end = n_filled, n_filled + size
            n_filled += size
    for k in range(begin, end):
        flat[np.uint32(queue[k])] = FREE
    if n_filled == 0:
        flat[index_of(0, 0, width)] = FREE

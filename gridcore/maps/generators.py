"""Seeded layouts. In each of them, every free cell can be reached from every other."""

import numpy as np

from gridcore import checks
from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import FREE, STEPS, WALL, distances_from, keep_largest_region, unfenced
from gridcore.maps.gridmap import GridMap
from gridcore.rng import below, new_owner, skip, uniform_at

LAYOUTS = ("random", "open", "rooms", "maze", "corridor")
"""The names of the map generators, which `generate` and the envs take."""
_RANDOM, _OPEN, _ROOMS, _MAZE, _CORRIDOR = range(5)

WALL_PROBABILITY = 0.15
ROOM_SIDE = 6  # a room with a longer side is divided
_MOST_BITS = 63  # of an int64, without its sign


def generate(layout: str, size: tuple[int, int], seed: int = 0) -> GridMap:
    """Generate a map in which every free cell can be reached from every other.

    Args:
        layout: one of `LAYOUTS`.
        size: the (height, width) in cells.
        seed: the same seed gives the same map.

    Returns:
        The map. Its start is the first free cell, and its goal is the cell farthest from there.

    Raises:
        InputError: the layout is unknown, or the size or the seed is not valid.
        LimitError: a side is longer than 4096 cells.
    """
    checks.known("layout", [layout], LAYOUTS)
    cells = new_layout(layout, checks.size(size), new_owner(checks.integer("seed", seed)))
    start = divmod(int(np.argmax(cells == FREE)), cells.shape[1])
    goal = divmod(int(np.argmax(distances_from(cells, *start))), cells.shape[1])
    return GridMap(cells).marked(start, [goal] if goal != start else [])


def new_layout(layout: str, shape: tuple[int, int], owner: Record) -> Array:
    """Rows and columns of FREE and WALL cells."""
    flat = np.empty((shape[0] + 2) * (shape[1] + 2), np.uint8)
    draw_layout(flat, shape[1], LAYOUTS.index(layout), owner)
    return unfenced(flat, shape[1]).copy()


@kernel
def draw_layout(flat: Array, width: int, layout: int, owner: Record) -> None:
    """Fill fenced cells with the layout of that number, drawing on the owner's random stream."""
    flat[:] = WALL
    cells = flat.reshape(-1, width + 2)[1:-1, 1:-1]
    cells[:] = FREE
    if layout == _RANDOM:
        sprinkle(owner, flat, WALL_PROBABILITY, WALL)
        if not _keep_first_region(flat, width):
            keep_largest_region(flat, width)
    elif layout == _ROOMS:
        _divide_into_rooms(cells, owner)
    elif layout == _MAZE:
        _carve_maze(cells, owner)
    elif layout == _CORRIDOR:
        _draw_corridor(cells)


@lean_kernel
def sprinkle(owner: Record, cells: Array, probability: float, code: int) -> None:
    """Turn each FREE one of a row of cells into `code`, with that probability."""
    before = skip(owner, len(cells))
    for k in range(len(cells)):  # no draw waits for the one before, so several run at once
        hit = (uniform_at(before, k) < probability) & (cells[k] == FREE)
        cells[k] = code if hit else cells[k]


@kernel
def _keep_first_region(flat: Array, width: int) -> bool:
    """A short cut to `keep_largest_region`, which floods a whole row at once as one integer's bits.

    It applies if the rows are short and the first free cell's region holds half the floor or more.
    Otherwise it changes nothing and returns False.
    """
    span = width + 2
    height = len(flat) // span
    if max(height, span) > _MOST_BITS:
        return False
    free, reached = np.zeros((2, height), np.int64)
    floor = 0
    for row in range(1, height - 1):
        bits = count = 0
        for column in range(1, span - 1):
            is_free = int(flat[np.uint32(row * span + column)] == FREE)
            bits, count = bits | is_free << column, count + is_free
        free[row], reached[row] = bits, 0 if floor else bits & -bits  # the lowest bit
        floor += count

    grew = 1
    while grew:
        grew = 0
        for row in range(1, height - 1):
            bits = (reached[row - 1] | reached[row] | reached[row + 1]) & free[row]
            # A sum's carry runs to the end of each stretch of free cells that has been reached.
            bits = (bits | bits >> 1 | (free[row] + bits) ^ free[row]) & free[row]
            grew |= bits ^ reached[row]
            reached[row] = bits

    cut_off = 0
    for row in range(height):
        bits = free[row] ^ reached[row]
        while bits:
            bits, cut_off = bits & (bits - 1), cut_off + 1
    if floor == 0 or 2 * cut_off > floor:
        return False
    for row in range(height):
        if reached[row] != free[row]:
            for column in range(span):
                flat[row * span + column] = FREE if reached[row] >> column & 1 else WALL
    return True


@kernel
def _divide_into_rooms(cells: Array, owner: Record) -> None:
    """Recursive division. Walls stand on odd lines and doors on even ones, so none is blocked."""
    rooms = [(0, 0, cells.shape[0], cells.shape[1])]
    while rooms:
        top, left, height, width = rooms.pop()
        long, short = max(height, width), min(height, width)
        if long <= ROOM_SIDE:
            continue
        wall = 3 + 2 * below(owner, (long - 4) // 2)
        door = 2 * below(owner, (short + 1) // 2)
        if height >= width:
            cells[top + wall, left : left + width] = WALL
            cells[top + wall, left + door] = FREE
            rooms.append((top, left, wall, width))
            rooms.append((top + wall + 1, left, height - wall - 1, width))
        else:
            cells[top : top + height, left + wall] = WALL
            cells[top + door, left + wall] = FREE
            rooms.append((top, left, height, wall))
            rooms.append((top, left + wall + 1, height, width - wall - 1))


@kernel
def _carve_maze(cells: Array, owner: Record) -> None:
    """Randomized depth-first search over the even cells, which leaves one way between any two."""
    height, width = cells.shape
    cells[:] = WALL
    cells[0, 0] = FREE
    path = [(0, 0)]
    while path:
        row, column = path[-1]
        options, dr, dc = 0, 0, 0
        for r, c in STEPS:
            inside = 0 <= row + 2 * r < height and 0 <= column + 2 * c < width
            if inside and cells[row + 2 * r, column + 2 * c] == WALL:
                options += 1
                if below(owner, options) == 0:  # leaves each option equally likely
                    dr, dc = r, c
        if options == 0:
            path.pop()
        else:
            cells[row + dr, column + dc] = cells[row + 2 * dr, column + 2 * dc] = FREE
            path.append((row + 2 * dr, column + 2 * dc))


@kernel
def _draw_corridor(cells: Array) -> None:
    """One passage, a cell wide, that turns at the ends of the rows."""
    for row in range(1, cells.shape[0], 2):
        cells[row] = WALL
        cells[row, -1 if row % 4 == 1 else 0] = FREE

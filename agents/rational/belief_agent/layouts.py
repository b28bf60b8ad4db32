"""The kinds of room that a generator draws: listed if it is given maps, and otherwise estimated."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gridcore.jit import Array
from gridcore.maps.cells import DIRT, WALL, unfenced
from gridcore.rng import streams_from
from gym_vacuum import rules
from gym_vacuum.generator import RoomGenerator

SAMPLES, SAMPLES_OF_A_FUNCTION = 4000, 500
RECURRING = 20  # a layout that is drawn this often is a hypothesis of its own


@dataclass(frozen=True)
class Layout:
    """A kind of room, in which the cells are independent. Each array has the room's shape.

    Attributes:
        probability: the probability that the room is of this kind.
        walls: the probability that a cell is a wall.
        dirt: the probability that a cell is dirty, if it is floor.
        start: the probability that the robot starts in a cell.
    """

    probability: float
    walls: Array
    dirt: Array
    start: Array


def layouts_of(generator: RoomGenerator, most: int) -> list[Layout]:
    """At most `most` layouts. If there are more, the rarer ones are averaged into one."""
    if callable(generator.dirt) or not 0 < len(generator.given_maps) <= most:
        return _sampled(generator, most)
    layouts = []
    for fenced, (plan,), probability in generator.arrangements(generator.given_maps):
        cells = unfenced(fenced, generator.shape[1])
        walls, dirt = 1.0 * (cells == WALL), 1.0 * (cells == DIRT)
        if plan["probability"] >= 0 or plan["count"] >= 0:
            dirt[:] = min(max(plan["probability"], plan["count"] / (1 - walls).sum()), 1)
        start = _start(generator, walls, np.array([plan["start"]]))
        layouts.append(Layout(float(probability), walls, dirt, start))
    return layouts or _sampled(generator, most)


def _sampled(generator: RoomGenerator, most: int) -> list[Layout]:
    """Layouts estimated from rooms that are drawn apart from the env, with seeds of their own."""
    height, width = generator.shape
    by_function = callable(generator.layout) or callable(generator.dirt)
    n = SAMPLES_OF_A_FUNCTION if by_function or isinstance(generator.dirt, list) else SAMPLES
    robots, fenced = np.zeros(n, rules.ROBOT), np.zeros((n, (height + 2) * (width + 2)), np.uint8)
    robots["stream"] = streams_from(~np.arange(n, dtype=np.uint64))
    generator.begin(robots, fenced, np.arange(n))
    cells = unfenced(fenced, width)

    alike = defaultdict(list)
    for number, room in enumerate(cells):
        alike[(room == WALL).tobytes()].append(number)
    groups = sorted(alike.values(), key=len, reverse=True)
    common = [group for group in groups[: most - 1] if len(group) >= RECURRING]
    rest = [number for group in groups[len(common) :] for number in group]

    def layout(group: list[int], pseudocount: float) -> Layout:
        """The pseudocount keeps what no sample showed from having the probability 0."""
        is_wall = cells[group] == WALL
        walls = (is_wall.sum(axis=0) + pseudocount) / (len(group) + 2 * pseudocount)
        start = _start(generator, walls, robots["cell"][group])
        walls = _walls_beside_floor(is_wall, walls)
        return Layout(len(group) / n, walls, _dirt(generator, cells[group]), start)

    return [layout(group, 0.0) for group in common] + ([layout(rest, 0.01)] if rest else [])


def _walls_beside_floor(is_wall: Array, overall: Array) -> Array:
    """The probability that a cell is a wall, given that the robot can get next to it.

    If rooms fill only a part of the grid, any one cell is probably a wall, yet a step from a floor
    cell probably finds more floor. The `overall` probability counts as one more sample.
    """
    floor = np.pad(~is_wall, [(0, 0), (1, 1), (1, 1)])
    beside = floor[:, :-2, 1:-1] | floor[:, 2:, 1:-1] | floor[:, 1:-1, :-2] | floor[:, 1:-1, 2:]
    return ((is_wall & beside).sum(axis=0) + overall) / (beside.sum(axis=0) + 1)


def _dirt(generator: RoomGenerator, cells: Array) -> Array:
    """The probability that each cell is dirty if it is floor, in rooms like these samples."""
    floor, dirty = (cells != WALL).sum(axis=0), (cells == DIRT).sum(axis=0)
    if isinstance(generator.dirt, float):
        return np.full(generator.shape, generator.dirt)
    if generator.dirt is None and isinstance(generator.layout, str):
        return np.full(generator.shape, 0.5)
    overall = dirty.sum() / floor.sum()
    if isinstance(generator.dirt, int):
        return np.full(generator.shape, overall)
    pseudocount = 0.0 if isinstance(generator.dirt, list) else 0.5
    return (dirty + pseudocount * overall) / np.maximum(floor + pseudocount, 0.5)


def _start(generator: RoomGenerator, walls: Array, starts: Array) -> Array:
    """The one fenced cell that all of `starts` name, if there is one; otherwise any floor cell."""
    height, width = generator.shape
    named = np.zeros((height + 2) * (width + 2))
    if starts[0] >= 0 and (starts == starts[0]).all():
        named[starts[0]] = 1
        return unfenced(named, width).copy()
    return (1 - walls) / (1 - walls).sum()

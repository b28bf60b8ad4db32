"""What the agent `belief` is told of a vacuum world: how its rooms are drawn, and its rules."""

from collections import defaultdict

import numpy as np

from agents import Unsuitable
from agents.rational.belief_agent import Layout, RoomPrior, Sensors, Weights
from gridcore import GridMap
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.maps.cells import DIRT, WALL, unfenced
from gridcore.rng import streams_from
from gym_vacuum import rules
from gym_vacuum.batch import Rooms
from gym_vacuum.generator import OneOf, RoomGenerator
from gym_vacuum.sensors import DirtSensor, ViewSensor, is_built_in

# The belief holds a map for each layout and position, so its size is layouts × cells².
MAX_CELLS = 1600
MAX_BELIEF_SIZE = 500_000  # past this, the rarer layouts are averaged into one
SAMPLES, SAMPLES_OF_A_FUNCTION = 4000, 500
RECURRING = 20  # a layout that is drawn this often is a hypothesis of its own


def room_prior(rooms: Rooms, step_limit: int) -> RoomPrior:
    """How `rooms` are drawn, and their rules. It reads nothing of their state.

    Raises `Unsuitable` if the measure is a function, or the room has more than `MAX_CELLS` cells.
    """
    generator, weights = rooms.generator, rooms.weights
    if rooms.measure is not None:
        raise Unsuitable("it plans with the measure's weights, and this measure is a function")
    if (cells := generator.shape[0] * generator.shape[1]) > MAX_CELLS:
        raise Unsuitable(f"its limit is {MAX_CELLS:,} cells, and this room has {cells:,}")
    most = max(MAX_BELIEF_SIZE // cells**2, 2)
    layouts = tuple(_listed(generator, most) or _sampled(generator, most))
    # An episode that goes on shows that dirt is left, unless the room never had any.
    has_dirt = any(layout.dirt.any() for layout in layouts)
    for_intent = [weights.move] * 4 + [weights.suck, weights.noop]
    return RoomPrior(
        layouts=layouts,
        sensors=_sensors(rooms),
        effects=rooms.effect_probabilities[rooms.intents],
        weights=Weights(
            tuple(for_intent[intent] for intent in rooms.intents),
            weights.cleaned,
            weights.dropped,
            weights.bump,
            weights.clean_square,
        ),
        step_limit=step_limit,
        ends_when_clean=bool(rooms.settings["terminates"][0]) and has_dirt,
        dirt_return=rooms.dirt_return,
        dirt_count=generator.dirt if isinstance(generator.dirt, int) else None,
    )


def _sensors(rooms: Rooms) -> Sensors:
    """The built-in ones. What a user's sensor means is not known."""
    usable = list(filter(is_built_in, rooms.sensors))
    return Sensors(
        frozenset(sensor.name for sensor in usable),
        noise=next((s.noise for s in usable if isinstance(s, DirtSensor)), 0.0),
        radius=next((s.radius for s in usable if isinstance(s, ViewSensor)), 0),
    )


def _listed(generator: RoomGenerator, most: int) -> list[Layout]:
    """The exact layouts of a map or a list of maps. Empty if the rooms must be sampled."""
    maps: list[tuple[GridMap, float]] = []
    if generator.map is not None:
        maps = [(generator.map, 1.0)]
    elif isinstance(generator.layout, OneOf):
        maps = list(zip(generator.layout.maps, generator.layout.chances, strict=True))
    if callable(generator.dirt) or len(maps) > most:
        return []
    layouts = []
    for grid, probability in maps:
        try:
            fenced, (plan,) = generator.arrange(grid, None, generator.dirt)
        except InputError:  # the fixed dirt is in a wall, so a reset would draw again
            continue
        cells = unfenced(fenced, generator.shape[1])
        walls, dirt = 1.0 * (cells == WALL), 1.0 * (cells == DIRT)
        if plan["probability"] >= 0 or plan["count"] >= 0:
            dirt[:] = min(max(plan["probability"], plan["count"] / (1 - walls).sum()), 1)
        start = _start(generator, walls, np.array([plan["start"]]))
        layouts.append(Layout(float(probability), walls, dirt, start))
    return layouts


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

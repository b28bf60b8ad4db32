"""What the belief agent is told before an episode: its task environment, but not its room.

The kinds of room that a generator draws are listed if it is given maps, and otherwise estimated.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from agents.base import Unsuitable
from gridcore.jit import Array
from gridcore.maps.cells import DIRT, WALL, unfenced
from gridcore.rng import streams_from
from gym_vacuum import rules
from gym_vacuum.batch import Rooms
from gym_vacuum.generator import RoomGenerator
from gym_vacuum.sensors import DirtSensor, ViewSensor, is_built_in

SAMPLES, SAMPLES_OF_A_FUNCTION = 4000, 500
RECURRING = 20  # a layout that is drawn this often is a hypothesis of its own
# The belief holds a map for each layout and position, so its size is layouts × cells².
MAX_CELLS, MAX_BELIEF_SIZE = 1600, 500_000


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


@dataclass(frozen=True)
class Sensors:
    """The entries of an observation that the agent reads. It ignores any others.

    Attributes:
        names: any of "dirty", "bump", "location", "walls", "view" and "map".
        noise: the probability that "dirty" is wrong.
        radius: how many cells "view" shows in each direction.
    """

    names: frozenset[str]
    noise: float = 0.0
    radius: int = 0

    @property
    def finds_walls(self) -> bool:
        """Whether the robot can tell that a wall is in its way."""
        return bool(self.names - {"dirty"})

    @property
    def dirt_error(self) -> float:
        """The probability of misreading the robot's own cell. A blind guess errs half the time."""
        if self.names & {"view", "map"}:
            return 0.0
        return self.noise if "dirty" in self.names else 0.5


@dataclass(frozen=True)
class Weights:
    """The performance measure. A step's reward is the sum of the weights that apply to it.

    Attributes:
        actions: the reward for taking each action, whatever comes of it.
        cleaned: the reward for making a dirty cell clean.
        dropped: the reward for making a clean cell dirty.
        bump: the reward for moving into a wall.
        clean_square: the reward for each cell that is clean after the step.
    """

    actions: tuple[float, ...]
    cleaned: float = 0.0
    dropped: float = 0.0
    bump: float = 0.0
    clean_square: float = 0.0


@dataclass(frozen=True)
class RoomPrior:
    """The distribution of rooms, and the rules that hold in all of them.

    Attributes:
        layouts: the kinds of room, all of one shape.
        sensors: what the robot senses.
        effects: `effects[action, effect]` is the probability of each `gym_vacuum.Effect`.
        weights: the performance measure.
        step_limit: the most steps in an episode.
        ends_when_clean: whether an episode ends once no dirt is left.
        dirt_return: the probability that a clean cell gets dirty in a step.
        dirt_count: how many cells start dirty, if that is fixed.
    """

    layouts: tuple[Layout, ...]
    sensors: Sensors
    effects: Array
    weights: Weights
    step_limit: int
    ends_when_clean: bool = True
    dirt_return: float = 0.0
    dirt_count: int | None = None

    @classmethod
    def of(cls, rooms: Rooms, step_limit: int) -> "RoomPrior":
        """The prior of a vacuum world. It reads nothing of the present room.

        Args:
            rooms: the world, as `env.unwrapped.batch`.
            step_limit: the most steps in an episode.

        Returns:
            How its rooms are drawn, and its rules. A user's own sensors are left out.

        Raises:
            Unsuitable: if the measure is a function, or a room has more than 1,600 cells.
        """
        generator, measure = rooms.generator, rooms.weights
        if rooms.measure is not None:
            raise Unsuitable("it plans with the measure's weights, and this measure is a function")
        if (cells := rooms.shape[0] * rooms.shape[1]) > MAX_CELLS:
            raise Unsuitable(f"its limit is {MAX_CELLS:,} cells, and this room has {cells:,}")
        layouts = tuple(layouts_of(generator, max(MAX_BELIEF_SIZE // cells**2, 2)))
        known = list(filter(is_built_in, rooms.sensors))
        noise = next((s.noise for s in known if isinstance(s, DirtSensor)), 0.0)
        radius = next((s.radius for s in known if isinstance(s, ViewSensor)), 0)
        actions = tuple(rooms.action_rewards.tolist())
        return cls(
            layouts,
            Sensors(frozenset(sensor.name for sensor in known), noise, radius),
            rooms.effect_probabilities[rooms.intents],
            Weights(actions, measure.cleaned, measure.dropped, measure.bump, measure.clean_square),
            step_limit,
            # An episode that goes on shows that dirt is left, unless the room never had any.
            rooms.ends_when_clean and any(layout.dirt.any() for layout in layouts),
            rooms.dirt_return,
            generator.dirt if isinstance(generator.dirt, int) else None,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width of a room."""
        height, width = self.layouts[0].walls.shape
        return height, width

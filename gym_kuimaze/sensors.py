"""The maze's sensors. Each adds one entry to the observation, and none changes the walk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from gridcore import GridMap, checks
from gridcore.errors import InputError
from gridcore.jit import Array, Record
from gridcore.maps.cells import DANGER, GOAL, STEPS, Position
from gridcore.sensors import BaseSensor, Shape, Space, sensors_from
from gym_kuimaze import rules
from gym_kuimaze.readers import PositionReader, Reader, TableReader, ViewReader, views_at

# The 16 patterns of walls around a cell. In pattern k, bit d says whether direction d is blocked.
_PATTERNS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.int8)


class Place:
    """A snapshot of the walker and its map, which your sensor is given after a reset or a step.

    Attributes:
        position (Position): the walker's true (row, column).
        steps (int): the number of steps taken in this episode.
        bump (bool): whether the last step hit a wall.
    """

    def __init__(self, walker: Record, position: Position, grid: GridMap) -> None:
        self._walker, self._grid = walker.copy(), grid
        self.position = position
        self.steps = int(walker["steps"])
        self.bump = bool(walker["last_move"] >= rules.BUMPED)  # whether the last step hit a wall

    @property
    def walls(self) -> Array:
        """A boolean array that marks the map's walls."""
        return self._grid.walls

    @property
    def goals(self) -> Array:
        """A boolean array that marks the map's goals."""
        return self._grid.cells == GOAL

    @property
    def dangers(self) -> Array:
        """A boolean array that marks the map's dangers."""
        return self._grid.cells == DANGER

    def rng(self) -> np.random.Generator:
        """A random generator for noise, fixed by the seed and the step. Drawing changes nothing."""
        return np.random.default_rng(int(rules.noise(self._walker, rules.USERS_NOISE) * 2**53))


class Sensor(BaseSensor):
    """The base class of a maze sensor, which adds one entry to the observation.

    To write your own, give a subclass a `name` and the methods `space` and `read`, and list it in
    the env's `sensors`. The name "position" is kept for the true position.
    """

    def read(self, place: Place) -> ArrayLike:
        """Sense the maze.

        Args:
            place: the walker and its map.

        Returns:
            A reading that lies in `space`.
        """
        raise NotImplementedError


class BuiltInSensor(Sensor):
    """A sensor whose probabilities are known, so that a filter or a solver can use them."""

    def reader(self, grid: GridMap) -> Reader:
        """This sensor on one map."""
        raise NotImplementedError

    def read_each(self, walkers: Array, maps: Array, positions: Array) -> Array:
        """The readings of walkers that each have a map and a (row, column)."""
        raise NotImplementedError


class PositionSensor(BuiltInSensor):
    """The walker's (row, column)."""

    name = "position"

    def space(self, shape: Shape) -> Space:
        return spaces.MultiDiscrete(list(shape))

    def reader(self, grid: GridMap) -> Reader:
        return PositionReader(grid)

    def read_each(self, walkers: Array, maps: Array, positions: Array) -> Array:
        return positions


@dataclass(frozen=True)
class NoisySensor(BuiltInSensor):
    """A sensor of the four adjacent walls that errs with the probability `noise`."""

    noise: float = 0.0

    def __post_init__(self) -> None:
        noise = checks.probability(f"the noise of {self.name}", self.noise)
        object.__setattr__(self, "noise", noise)

    def on_patterns(self, patterns: Array) -> TableReader:
        """This sensor in states that have those rows of `_PATTERNS`."""
        raise NotImplementedError

    def reader(self, grid: GridMap) -> Reader:
        return self.on_patterns(_wall_patterns(grid))

    def read_each(self, walkers: Array, maps: Array, positions: Array) -> Array:
        walls = views_at(maps, positions, radius=1)[:, 0]
        patterns = sum(walls[:, 1 + dr, 1 + dc] << d for d, (dr, dc) in enumerate(STEPS))
        return self._on_every_pattern.read_in(walkers, np.asarray(patterns))

    @cached_property
    def _on_every_pattern(self) -> TableReader:
        return self.on_patterns(np.arange(len(_PATTERNS)))


class WallCountSensor(NoisySensor):
    """How many of the four moves would bump.

    A wrong reading is any other count that a cell of the map has. In the textbook's maze those are
    1 and 2, so each is taken for the other. If all cells have one count, or the map is drawn
    anew at each reset, it is any other count.
    """

    name = "wall_count"

    def space(self, shape: Shape) -> Space:
        return spaces.Discrete(5)

    def on_patterns(self, patterns: Array) -> TableReader:
        counts, readings = _PATTERNS.sum(axis=1)[patterns], np.arange(5)
        occurs, right = np.bincount(counts, minlength=5) > 0, np.eye(5, dtype=bool)
        wrong = ~right & occurs if occurs.sum() > 1 else ~right
        probabilities = (1 - self.noise) * right + self.noise * wrong / wrong.sum(axis=1)[:, None]
        return TableReader(counts, probabilities, readings, rules.WALL_COUNT_NOISE)


class WallSensor(NoisySensor):
    """For up, right, down and left: 1 if a move that way would bump. Each errs independently."""

    name = "walls"

    def space(self, shape: Shape) -> Space:
        return spaces.MultiBinary(4)

    def on_patterns(self, patterns: Array) -> TableReader:
        errors = (_PATTERNS[:, None] != _PATTERNS).sum(axis=2)
        probabilities = self.noise**errors * (1 - self.noise) ** (4 - errors)
        return TableReader(patterns, probabilities, _PATTERNS, rules.WALLS_NOISE)


@dataclass(frozen=True)
class ViewSensor(BuiltInSensor):
    """The square around the walker, as planes of walls, goals and dangers. Walls hide nothing."""

    radius: int = 2
    name = "view"

    def __post_init__(self) -> None:
        radius = checks.integer("the view's radius", self.radius, least=1, most=checks.MAX_SIDE)
        object.__setattr__(self, "radius", radius)

    def space(self, shape: Shape) -> Space:
        return spaces.MultiBinary((3, 2 * self.radius + 1, 2 * self.radius + 1))

    def reader(self, grid: GridMap) -> Reader:
        return ViewReader(grid, self.radius)

    def read_each(self, walkers: Array, maps: Array, positions: Array) -> Array:
        return views_at(maps, positions, self.radius)


SENSORS: dict[str, type[BuiltInSensor]] = {
    sensor.name: sensor for sensor in (PositionSensor, WallCountSensor, WallSensor, ViewSensor)
}
"""The class for each name in `sensors`: position, wall_count, walls and view."""


def make_sensors(given: object) -> list[Sensor]:
    """From `Sensor` objects, their classes, and names, which can carry a setting: "walls:0.1"."""
    examples = {"wall_count": 0.1, "walls": 0.1, "view": 3}
    sensors: list[Sensor] = sensors_from(given, Sensor, SENSORS, examples)
    for sensor in sensors:
        if type(sensor) in SENSORS.values():
            continue
        if type(sensor).read is Sensor.read:
            raise InputError(f"{type(sensor).__name__} needs a method: def read(self, place)")
        if sensor.name == PositionSensor.name:  # tables and planners take that entry for the state
            raise InputError("the name 'position' is for the true position; choose another")
    return sensors


def _wall_patterns(grid: GridMap) -> Array:
    """Each state's row of `_PATTERNS`."""
    (height, width), fenced = grid.shape, np.pad(grid.walls, 1, constant_values=True)
    patterns = np.zeros(grid.shape, np.uint8)
    for direction, (dr, dc) in enumerate(STEPS):
        blocked = fenced[1 + dr : 1 + dr + height, 1 + dc : 1 + dc + width]
        patterns |= blocked.astype(np.uint8) << direction
    return patterns[~grid.walls]

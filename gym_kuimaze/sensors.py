"""The maze's sensors. Each adds one entry to the observation, and none changes the walk."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from gridcore import GridMap, checks
from gridcore.errors import InputError
from gridcore.jit import Array, Record, lean_kernel
from gridcore.maps.cells import DANGER, GOAL, STEPS, WALL, Position
from gridcore.rng import thresholds_of
from gridcore.sensors import BaseSensor, Shape, Space, sensors_from
from gym_kuimaze import rules

# The 16 patterns of walls around a cell. In pattern k, bit d says whether direction d is blocked.
_PATTERNS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.int8)
_PLANES = (WALL, GOAL, DANGER)  # of a view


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
        self.bump = bool(walker["last_move"] >= rules.BUMPED)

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


@dataclass(frozen=True)
class Sites:
    """A (row, column) for each state. `maps` holds one map for them all, or one for each."""

    maps: Array
    positions: Array

    @cached_property
    def patterns(self) -> Array:
        """Each state's row of `_PATTERNS`."""
        patterns = np.zeros(len(self.positions), np.uint8)
        _read_patterns(self.maps, self.positions, patterns)
        return patterns


class ReadingTable(NamedTuple):
    """State s gives `readings[numbers[s, k]]` with the probability `probabilities[s, k]`."""

    readings: Array
    numbers: Array
    probabilities: Array


class BuiltInSensor(Sensor):
    """A sensor whose probabilities are known, so that a filter or a solver can use them."""

    def on(self, sites: Sites) -> Self:
        """This sensor in a maze that always has these states."""
        return self

    def n_outcomes(self) -> int:
        """The most readings that one state can give."""
        return 1

    def read_each(self, walkers: Array, sites: Sites, states: Array) -> Array:
        """A fresh array with each walker's reading in the state that is given for it."""
        raise NotImplementedError

    def likelihood(self, reading: ArrayLike, sites: Sites, states: Array) -> Array:
        """The probability of `reading` in each of `states`."""
        raise NotImplementedError

    def table(self, sites: Sites) -> ReadingTable:
        """Every reading that each state can give."""
        raise NotImplementedError


class PositionSensor(BuiltInSensor):
    """The walker's (row, column)."""

    name = "position"

    def space(self, shape: Shape) -> Space:
        return spaces.MultiDiscrete(list(shape))

    def read_each(self, walkers: Array, sites: Sites, states: Array) -> Array:
        return sites.positions.take(states, axis=0)

    def likelihood(self, reading: ArrayLike, sites: Sites, states: Array) -> Array:
        return (sites.positions[states] == reading).all(axis=1)

    def table(self, sites: Sites) -> ReadingTable:
        return _certain(sites.positions, np.arange(len(sites.positions)))


@dataclass(frozen=True)
class NoisySensor(BuiltInSensor):
    """A sensor of the four adjacent walls that errs with the probability `noise`."""

    noise: float = 0.0
    readings: ClassVar[Array]
    source: ClassVar[int]  # of its noise, for `rules.noise`

    def __post_init__(self) -> None:
        noise = checks.probability(f"the noise of {self.name}", self.noise)
        object.__setattr__(self, "noise", noise)

    @cached_property
    def _chances(self) -> Array:
        """The probability of each of `readings`, in a row for each of `_PATTERNS`."""
        raise NotImplementedError

    @cached_property
    def _thresholds(self) -> Array:
        return np.ascontiguousarray(thresholds_of(self._chances))

    def n_outcomes(self) -> int:
        # The patterns that occur have equally many. One that does not may have one more.
        return int(np.count_nonzero(self._chances, axis=1).min())

    def read_each(self, walkers: Array, sites: Sites, states: Array) -> Array:
        drawn = np.empty(len(walkers), np.int64)
        _draw(walkers, sites.patterns.take(states), self._thresholds, self.source, drawn)
        return self.readings.take(drawn, axis=0)

    def likelihood(self, reading: ArrayLike, sites: Sites, states: Array) -> Array:
        same = (self.readings == reading).reshape(len(self.readings), -1).all(axis=1)
        return (self._chances @ same).take(sites.patterns.take(states))

    def table(self, sites: Sites) -> ReadingTable:
        likeliest = np.argsort(-self._chances, kind="stable")[:, : self.n_outcomes()]
        probabilities = np.take_along_axis(self._chances, likeliest, axis=1)
        return ReadingTable(self.readings, likeliest[sites.patterns], probabilities[sites.patterns])


@dataclass(frozen=True)
class WallCountSensor(NoisySensor):
    """How many of the four moves would bump.

    A wrong reading is any other count that a cell of the map has. In the textbook's maze those are
    1 and 2, so each is taken for the other. If all cells have one count, or the map is drawn
    anew at each reset, it is any other count.
    """

    _counts: tuple[int, ...] = field(default=(), repr=False, kw_only=True)  # that the map has
    name = "wall_count"
    readings, source = np.arange(5), rules.WALL_COUNT_NOISE

    def space(self, shape: Shape) -> Space:
        return spaces.Discrete(5)

    def on(self, sites: Sites) -> Self:
        counts = _PATTERNS[np.unique(sites.patterns)].sum(axis=1)
        return replace(self, _counts=tuple(set(counts.tolist())))

    @cached_property
    def _chances(self) -> Array:
        right = _PATTERNS.sum(axis=1)[:, None] == self.readings
        wrong = ~right & np.isin(self.readings, self._counts) if len(self._counts) > 1 else ~right
        return (1 - self.noise) * right + self.noise * wrong / wrong.sum(axis=1)[:, None]


class WallSensor(NoisySensor):
    """For up, right, down and left: 1 if a move that way would bump. Each errs independently."""

    name = "walls"
    readings, source = _PATTERNS, rules.WALLS_NOISE

    def space(self, shape: Shape) -> Space:
        return spaces.MultiBinary(4)

    @cached_property
    def _chances(self) -> Array:
        errors = (_PATTERNS[:, None] != _PATTERNS).sum(axis=2)
        # The last bit of numpy's powers depends on the processor, and can steer a search.
        return np.array([self.noise**k * (1 - self.noise) ** (4 - k) for k in range(5)])[errors]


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

    def read_each(self, walkers: Array, sites: Sites, states: Array) -> Array:
        return self._views(sites.maps, sites.positions.take(states, axis=0))

    def likelihood(self, reading: ArrayLike, sites: Sites, states: Array) -> Array:
        view, same = np.ascontiguousarray(reading, float), np.zeros(len(states))
        if view.shape == (len(_PLANES), 2 * self.radius + 1, 2 * self.radius + 1):
            _compare_views(sites.maps[0], sites.positions.take(states, axis=0), view, same)
        return same

    def table(self, sites: Sites) -> ReadingTable:
        size = len(sites.positions) * len(_PLANES) * (2 * self.radius + 1) ** 2
        checks.fits_memory("the view from every cell", 4 * size)
        views = self._views(sites.maps, sites.positions)
        as_bytes = views.reshape(len(views), -1).view(f"V{views[0].size}").ravel()
        _, first, numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
        return _certain(views[first], numbers)

    def _views(self, maps: Array, positions: Array) -> Array:
        side = 2 * self.radius + 1
        views = np.empty((len(positions), len(_PLANES), side, side), np.int8)
        _read_views(maps, positions, views)
        return views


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


def _certain(readings: Array, numbers: Array) -> ReadingTable:
    return ReadingTable(readings, numbers[:, None], np.ones((len(numbers), 1)))


@lean_kernel
def _draw(walkers: Array, patterns: Array, thresholds: Array, source: int, drawn: Array) -> None:
    for i in range(len(walkers)):
        u, index = rules.noise(walkers[i], source), 0
        for k in range(thresholds.shape[1]):
            index += u >= thresholds[patterns[i], k]
        drawn[i] = index


@lean_kernel
def _read_patterns(maps: Array, positions: Array, patterns: Array) -> None:
    for i in range(len(positions)):
        cells, centre = maps[i if len(maps) > 1 else 0], positions[i]
        for direction, (dr, dc) in enumerate(STEPS):
            patterns[i] |= (_cell_in_view(cells, centre, 1, dr, dc) == WALL) << direction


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

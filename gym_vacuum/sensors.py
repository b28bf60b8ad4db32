"""The built-in sensors. Each adds one entry to the observation, and none changes the world."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from gridcore import checks
from gridcore.jit import Array, lean_kernel
from gridcore.maps.cells import DIRT, WALL, index_of, position_of, strides, unfenced
from gridcore.rng import peek
from gridcore.sensors import Shape, Space, sensors_from
from gym_vacuum.sensor_base import Sensor, Worlds


@dataclass(frozen=True)
class DirtSensor(Sensor):
    """1 if the robot's cell is dirty. With the probability `noise`, it says the opposite."""

    noise: float = 0.0
    name = "dirty"

    def __post_init__(self) -> None:
        object.__setattr__(self, "noise", checks.probability("the dirt sensor's noise", self.noise))

    def space(self, shape: Shape) -> Space:
        return spaces.Discrete(2)

    def read_all(self, rooms: Worlds) -> Array:
        readings = rooms.records["on_dirt"].astype(np.int64)
        if self.noise:
            _add_noise(rooms.records, float(self.noise), readings)
        return readings

    def read_first(self, rooms: Worlds) -> int:
        return super().read_first(rooms) if self.noise else +rooms.fields["on_dirt"][0]


class BumpSensor(Sensor):
    """1 if the last action hit a wall."""

    name = "bump"

    def space(self, shape: Shape) -> Space:
        return spaces.Discrete(2)

    def read_all(self, rooms: Worlds) -> Array:
        return rooms.records["bump"].astype(np.int64)

    def read_first(self, rooms: Worlds) -> int:
        return +rooms.fields["bump"][0]


class LocationSensor(Sensor):
    """The robot's (row, column)."""

    name = "location"

    def space(self, shape: Shape) -> Space:
        return spaces.MultiDiscrete(list(shape))

    def read_all(self, rooms: Worlds) -> Array:
        rows_and_columns = np.array(position_of(rooms.records["cell"], rooms.width))
        return rows_and_columns.T.astype(np.int64, order="C")


class SquareSensor(Sensor):
    """The two-cell world's location: 0 in A, 1 in B."""

    name = "location"

    def space(self, shape: Shape) -> Space:
        return spaces.Discrete(2)

    def read_all(self, rooms: Worlds) -> Array:
        return np.subtract(rooms.records["cell"], index_of(0, 0, rooms.width), dtype=np.int64)


class WallSensor(Sensor):
    """For up, right, down and left: 1 if a move that way would bump."""

    name = "walls"

    def space(self, shape: Shape) -> Space:
        return spaces.MultiBinary(4)

    def read_all(self, rooms: Worlds) -> Array:
        readings = np.empty((len(rooms.records), 4), np.int8)
        _read_walls(rooms.records, rooms.cells, rooms.width, readings)
        return readings


@dataclass(frozen=True)
class ViewSensor(Sensor):
    """Two planes, walls and dirt, of the square around the robot. It sees through walls."""

    radius: int = 2
    name = "view"

    def __post_init__(self) -> None:
        radius = checks.integer("the view's radius", self.radius, least=1, most=checks.MAX_SIDE)
        object.__setattr__(self, "radius", radius)  # a narrow numpy integer would overflow

    def space(self, shape: Shape) -> Space:
        return spaces.MultiBinary((2, 2 * self.radius + 1, 2 * self.radius + 1))

    def read_all(self, rooms: Worlds) -> Array:
        side = 2 * self.radius + 1
        readings = np.empty((len(rooms.records), 2, side, side), np.int8)
        _read_view(rooms.records, rooms.cells, rooms.width, readings)
        return readings


class MapSensor(Sensor):
    """Three planes of the whole world: walls, dirt and the robot."""

    name = "map"

    def space(self, shape: Shape) -> Space:
        return spaces.MultiBinary((3, *shape))

    def read_all(self, rooms: Worlds) -> Array:
        planes = np.zeros((len(rooms.cells), 3, rooms.cells.shape[1]), np.int8)
        planes[:, 0] = rooms.cells == WALL
        planes[:, 1] = rooms.cells == DIRT
        planes[np.arange(len(planes)), 2, rooms.records["cell"]] = 1
        return unfenced(planes, rooms.width).copy()


SENSORS: dict[str, type[Sensor]] = {
    sensor.name: sensor
    for sensor in (DirtSensor, BumpSensor, LocationSensor, WallSensor, ViewSensor, MapSensor)
}
"""The class for each name in `sensors`: dirty, bump, location, walls, view and map."""


def is_built_in(sensor: Sensor) -> bool:
    """False for a user's sensor, even one that extends ours."""
    return type(sensor).__module__ == __name__


def make_sensors(given: object, choices: dict[str, type[Sensor]]) -> list[Sensor]:
    """From `Sensor` objects, their classes, and names, which can carry a setting: "view:3"."""
    return sensors_from(given, Sensor, choices, {"dirty": 0.1, "view": 3})


@lean_kernel
def _add_noise(robots: Array, noise: float, readings: Array) -> None:
    for i in range(len(robots)):
        readings[i] ^= peek(robots[i], robots[i].steps) < noise


@lean_kernel
def _read_walls(robots: Array, cells: Array, width: int, readings: Array) -> None:
    for i in range(len(robots)):
        for direction, stride in enumerate(strides(width)):
            readings[i, direction] = cells[i, np.int64(robots[i].cell) + stride] == WALL


@lean_kernel
def _read_view(robots: Array, cells: Array, width: int, readings: Array) -> None:
    side, span = readings.shape[2], width + 2
    radius = side // 2
    for i in range(len(robots)):
        here = np.int64(robots[i].cell)
        for r in range(side):
            for c in range(side):
                index = here + (r - radius) * span + c - radius
                inside = 0 <= here % span + c - radius < span
                cell = cells[i, index] if inside and 0 <= index < cells.shape[1] else WALL
                readings[i, 0, r, c], readings[i, 1, r, c] = cell == WALL, cell == DIRT

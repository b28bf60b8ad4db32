"""The base class of a vacuum sensor, and what it is given to read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridcore.batch import fields_of
from gridcore.jit import Array
from gridcore.maps.cells import unfenced
from gridcore.sensors import BaseSensor, Reading
from gym_vacuum.room import Room


@dataclass(eq=False, repr=False)
class Worlds:
    """The arrays of many vacuum worlds, which `Sensor.read_all` is given.

    Attributes:
        records: a structured array with a row for each robot. Its fields include `cell`, an index
            into that world's `cells`, and `on_dirt`, `bump`, `dirt_left` and `steps`.
        cells: a row of cell codes for each world: its map, padded with walls and flattened.
        width: the width of a map without that padding.
    """

    records: Array
    cells: Array
    width: int

    @cached_property
    def fields(self) -> dict[str, memoryview]:
        """The fields of `records`, for reading single numbers quickly."""
        return fields_of(self.records)


class Sensor(BaseSensor):
    """The base class of a vacuum sensor, which adds one entry to the observation.

    To write your own, give a subclass a `name` and the methods `space` and `read`, and list it in
    the env's `sensors`. For speed in a vector env, write `read_all` instead of `read`.
    """

    def read(self, room: Room) -> Reading:
        """Sense one world.

        Args:
            room: the world after a reset or a step.

        Returns:
            A reading that lies in `space`.
        """
        raise NotImplementedError

    def read_all(self, rooms: Worlds) -> Array:
        """Sense many worlds at once. By default this calls `read` for each.

        Args:
            rooms: the worlds, in read-only arrays.

        Returns:
            A new array with a reading for each world.
        """
        worlds = zip(rooms.records, rooms.cells, strict=True)
        readings = [self.read(Room(robot, cells, rooms.width)) for robot, cells in worlds]
        return np.array(readings, self.space(unfenced(rooms.cells[0], rooms.width).shape).dtype)

    def read_first(self, rooms: Worlds) -> Reading:
        """The reading for a single env."""
        readings = self.read_all(rooms)
        return readings.item() if readings.ndim == 1 else readings[0]


class ReadOnlySensor(Sensor):
    """Keeps a user's sensor from changing the worlds: the compiled rules rely on their walls."""

    def __init__(self, sensor: Sensor) -> None:
        self.name, self._sensor = sensor.name, sensor

    def read_all(self, rooms: Worlds) -> Array:
        return _detached(self._sensor.read_all(_read_only(rooms)))

    def read_first(self, rooms: Worlds) -> Reading:
        return _detached(self._sensor.read_first(_read_only(rooms)))


def _read_only(rooms: Worlds) -> Worlds:
    records, cells = rooms.records.view(), rooms.cells.view()
    records.flags.writeable = cells.flags.writeable = False
    return Worlds(records, cells, rooms.width)


def _detached(reading: Array) -> Array:
    """A reading that is a view of the worlds would change with their next step."""
    is_view = isinstance(reading, np.ndarray) and not reading.flags.writeable
    return reading.copy() if is_view else reading

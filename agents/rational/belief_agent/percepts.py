"""The sensor model: what an observation says about the robot and the cells around it."""

from typing import NamedTuple

import numpy as np

from agents.base import Observation
from agents.rational.belief_agent.prior import Sensors
from gridcore.jit import Array
from gridcore.maps.cells import STEPS

UNKNOWN = -1


class Evidence(NamedTuple):
    """One observation, in the same form for every set of sensors."""

    bump: int  # 0, 1 or UNKNOWN
    row: int  # of the robot, or UNKNOWN
    column: int
    # A row for each reading of a cell: how far down and right of the robot the cell is, and the
    # likelihood of the reading if the cell is a wall, if it is clean, and if it is dirty.
    readings: Array


def evidence_of(observation: Observation, sensors: Sensors) -> Evidence:
    """What the `sensors` report in `observation`."""
    names, row, column = sensors.names, UNKNOWN, UNKNOWN
    readings = [np.empty((0, 5))]
    if "location" in names:
        location = observation["location"]  # the two-cell world gives only the column
        row, column = location if np.ndim(location) else (0, location)
    if "dirty" in names:
        if_dirty = 1 - sensors.noise if observation["dirty"] else sensors.noise
        readings.append(np.array([[0, 0, 0, 1 - if_dirty, if_dirty]], float))
    if "walls" in names:
        walls = observation["walls"]
        readings.append(np.column_stack([STEPS, walls, 1 - walls, 1 - walls]))
    if "view" in names:
        walls, dirt = observation["view"]
        readings.append(_seen(walls, dirt, sensors.radius, sensors.radius))
    if "map" in names:
        walls, dirt, robot = observation["map"]
        row, column = np.argwhere(robot)[0]
        readings.append(_seen(walls, dirt, row, column))
    bump = observation["bump"] if "bump" in names else UNKNOWN
    return Evidence(int(bump), int(row), int(column), np.concatenate(readings))


def _seen(walls: Array, dirt: Array, row: int, column: int) -> Array:
    """The readings of a picture without noise, in which the robot is at (row, column)."""
    rows, columns = np.mgrid[-row : len(walls) - row, -column : walls.shape[1] - column]
    planes = [rows, columns, walls, 1 - walls - dirt, dirt]
    return np.stack(planes, axis=-1).reshape(-1, 5)

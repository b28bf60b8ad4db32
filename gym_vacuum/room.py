"""The view of one world that users' sensors and performance measures are given."""

import numpy as np

from gridcore.jit import Array, Record
from gridcore.maps.cells import DIRT, WALL, Position, position_of, unfenced
from gridcore.rng import peek
from gym_vacuum.rules import CLEANED, DROPPED, Effect


class Room:
    """A snapshot of a vacuum world, which your sensor or performance measure is given.

    It is taken after a reset or a step. Changing it does not change the world.

    Attributes:
        walls: a boolean array that marks the walls, and any floor that the robot cannot reach.
        dirt: a boolean array that marks the dirty cells.
        position: the robot's (row, column).
        dirt_left (int): the number of dirty cells.
        steps (int): the number of steps taken in this episode.
        intent (Effect): what the last action was meant to do; `NOTHING` after a reset.
        bump (bool): whether the last step hit a wall.
        cleaned (bool): whether the last step removed dirt.
        dropped (bool): whether the last step made a clean cell dirty.
    """

    def __init__(self, robot: Record, cells: Array, width: int) -> None:
        cells = unfenced(cells, width)
        self._robot = robot.copy()
        self.walls: Array = cells == WALL
        self.dirt: Array = cells == DIRT
        self.position: Position = position_of(int(robot["cell"]), width)
        self.dirt_left = int(robot["dirt_left"])
        self.steps = int(robot["steps"])
        self.intent = Effect(robot["intent"])
        self.bump = bool(robot["bump"])
        self.cleaned = bool(robot["event"] == CLEANED)
        self.dropped = bool(robot["event"] == DROPPED)

    def rng(self) -> np.random.Generator:
        """A random generator for noise, fixed by the seed and the step. Drawing changes nothing."""
        return np.random.default_rng(int(peek(self._robot, -1 - self.steps) * 2**53))

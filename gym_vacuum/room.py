"""The view of one world that users' sensors and performance measures are given."""

import numpy as np

from gridcore.cells import DIRT, WALL, Position, position_of, unfenced
from gridcore.jit import Array, Record
from gridcore.rng import peek
from gym_vacuum.rules import CLEANED, DROPPED, Effect


class Room:
    """A snapshot, taken after a reset or a step. Changing it does not change the world."""

    def __init__(self, robot: Record, cells: Array, width: int) -> None:
        cells = unfenced(cells, width)
        self._robot = robot.copy()
        self.walls: Array = cells == WALL
        self.dirt: Array = cells == DIRT
        self.position: Position = position_of(int(robot["cell"]), width)
        self.dirt_left = int(robot["dirt_left"])
        self.steps = int(robot["steps"])
        # The last step:
        self.intent = Effect(robot["intent"])
        self.bump = bool(robot["bump"])
        self.cleaned = bool(robot["event"] == CLEANED)
        self.dropped = bool(robot["event"] == DROPPED)

    def rng(self) -> np.random.Generator:
        """A generator for this moment of this episode. Using it does not disturb the world."""
        return np.random.default_rng(int(peek(self._robot, -1 - self.steps) * 2**53))

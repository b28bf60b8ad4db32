"""The values that the planning methods take and return."""

from enum import IntEnum
from typing import Any, NamedTuple

from gridcore.cells import ARROWS, STEPS


class MazeVec(NamedTuple):
    """A displacement in rows and columns."""

    dr: int
    dc: int


class State(NamedTuple):
    """A cell, by row and column from the top left. It equals the plain tuple `(r, c)`."""

    r: int
    c: int

    def __add__(self, vector: Any) -> "State":
        return State(self.r + vector[0], self.c + vector[1])

    def __sub__(self, vector: Any) -> "State":
        return State(self.r - vector[0], self.c - vector[1])

    def __str__(self) -> str:
        return f"S({self.r},{self.c})"


class Action(IntEnum):
    """A move. It prints as an arrow."""

    UP = 0
    RIGHT = 1
    DOWN = 2
    LEFT = 3

    def to_vec(self) -> MazeVec:
        return MazeVec(*STEPS[self])

    def __str__(self) -> str:
        return ARROWS[self]

    def __format__(self, spec: str) -> str:
        return format(int(self) if spec.endswith("d") else str(self), spec)

"""The course's view of a map: cells with roles and borders."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, IntFlag

import numpy as np

from gridcore import GridMap, checks, load_map
from gridcore.cells import DIRT, SYMBOLS, WALL
from gym_kuimaze.states import Action, MazeVec, State

__all__ = ["Action", "Border", "Cell", "Map", "MazeVec", "Role", "State"]


class Role(Enum):
    EMPTY = "."
    WALL = "#"
    START = "S"
    GOAL = "G"
    DANGER = "D"

    @property
    def code(self) -> int:
        """As in `gridcore.cells`."""
        return SYMBOLS.index(self.value)

    def __str__(self) -> str:
        return self.value


class Border(IntFlag):
    NONE = 0
    TOP = 1
    RIGHT = 2
    BOTTOM = 4
    LEFT = 8


@dataclass(frozen=True)
class Cell:
    position: State = State(0, 0)  # noqa: RUF009 - a State is immutable
    role: Role = Role.EMPTY
    border: Border = Border.NONE

    def is_free(self) -> bool:
        return self.role is not Role.WALL

    def is_terminal(self) -> bool:
        return self.role in (Role.GOAL, Role.DANGER)


_ROLES = {role.code: role for role in Role} | {DIRT: Role.EMPTY}


class Map:
    """Cells that are not given are walls, and no cells means one empty cell.

    Borders follow from the walls. `grid` is the map that the envs take.
    """

    def __init__(self, cells: Iterable[Cell] | None = None) -> None:
        given = list(cells or []) or [Cell()]
        places = np.array([checks.pair("a cell", c.position, "row, column", 0) for c in given])
        codes = np.full(checks.size(places.max(axis=0) + 1), WALL, np.uint8)
        codes[tuple(places.T)] = [cell.role.code for cell in given]
        self.grid = GridMap(codes)

    @classmethod
    def from_grid(cls, grid: GridMap) -> "Map":
        made = cls()
        made.grid = grid
        return made

    @classmethod
    def from_string(cls, text: str) -> "Map":
        """Blank lines and the blanks around a row do not count; walls fill up short rows."""
        return cls.from_grid(GridMap.from_text(text, pad=True)) if text.strip() else cls()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Map":
        """Map text as for `from_string`, or any other file that `gridcore.load_map` reads."""
        return cls.from_grid(load_map(path, pad=True))

    @property
    def height(self) -> int:
        return self.grid.shape[0]

    @property
    def width(self) -> int:
        return self.grid.shape[1]

    @property
    def start(self) -> State | None:
        return None if self.grid.start is None else State(*self.grid.start)

    @property
    def goals(self) -> set[State]:
        return set(map(State._make, self.grid.goals))

    @property
    def dangers(self) -> set[State]:
        return set(map(State._make, self.grid.dangers))

    def __getitem__(self, state: State) -> Cell:
        """The cell, with a border on each blocked side. Outside the map is wall."""
        state = State(*state)
        role = self._role(state)
        blocked = [a for a in Action if Role.WALL in (role, self._role(state + a.to_vec()))]
        return Cell(state, role, Border(sum(1 << action for action in blocked)))

    def _role(self, state: State) -> Role:
        inside = 0 <= state.r < self.height and 0 <= state.c < self.width
        return _ROLES[self.grid.cells.item(state)] if inside else Role.WALL

    def __iter__(self) -> Iterator[Cell]:
        return (self[State(r, c)] for r in range(self.height) for c in range(self.width))

    def __len__(self) -> int:
        return self.height * self.width

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and self.grid == other.grid

    def __hash__(self) -> int:
        return hash(self.grid)

    def __str__(self) -> str:
        return str(self.grid)

    def __repr__(self) -> str:
        return f"Map.from_string({str(self)!r})"

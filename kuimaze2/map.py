"""The course's view of a map: cells with roles and borders."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, IntFlag
from functools import cached_property

import numpy as np

from gridcore import GridMap, as_map, checks, load_map
from gridcore.maps.cells import DIRT, STEPS, SYMBOLS, WALL
from gym_kuimaze.states import Action, MazeVec, State

__all__ = ["Action", "Border", "Cell", "Map", "MazeVec", "Role", "State"]


class Role(Enum):
    """What a cell is, with its character in map text."""

    EMPTY = "."
    WALL = "#"
    START = "S"
    GOAL = "G"
    DANGER = "D"

    @property
    def code(self) -> int:
        """As in `gridcore.maps.cells`."""
        return SYMBOLS.index(self.value)

    def __str__(self) -> str:
        return self.value


class Border(IntFlag):
    """The sides by which a cell cannot be left."""

    NONE = 0
    TOP = 1
    RIGHT = 2
    BOTTOM = 4
    LEFT = 8

    @classmethod
    def corresponding_to(cls, action: Action) -> "Border":
        """The side that a move crosses.

        Args:
            action: the direction of the move.

        Returns:
            One side, such as `TOP` for `Action.UP`.
        """
        return cls(1 << Action(action))

    def prevents_action(self, action: Action) -> bool:
        """Whether these sides block a move.

        Args:
            action: the direction of the move.

        Returns:
            True if the side that the move crosses is one of them.
        """
        return self.corresponding_to(action) in self


@dataclass(frozen=True)
class Cell:
    """One square of a map. Cells compare by value.

    Attributes:
        position: its row and column.
        role: what it is.
        border: the sides by which it cannot be left.
    """

    position: State = State(0, 0)  # noqa: RUF009 - a State is immutable
    role: Role = Role.EMPTY
    border: Border = Border.NONE

    def is_free(self) -> bool:
        """Whether the cell is anything but a wall."""
        return self.role is not Role.WALL

    def is_terminal(self) -> bool:
        """Whether the cell is a goal or a danger."""
        return self.role in (Role.GOAL, Role.DANGER)


_ROLES = {role.code: role for role in Role} | {DIRT: Role.EMPTY}


class Map:
    """A rectangle of cells. Iterating over it gives them row by row.

    A move is blocked by a wall, and by a border of the cell that it leaves.

    Args:
        cells: the cells. Those that are not given are walls, and no cells means one empty cell.

    Attributes:
        grid: the roles of the cells.
        borders: each (state, action) that only a border blocks.

    Raises:
        InputError: a position is negative, or there are two starts.
    """

    def __init__(self, cells: Iterable[Cell] | None = None) -> None:
        given = list(cells or []) or [Cell()]
        places = np.array([checks.pair("a cell", c.position, "row, column", 0) for c in given])
        codes = np.full(checks.size(places.max(axis=0) + 1), WALL, np.uint8)
        codes[tuple(places.T)] = [cell.role.code for cell in given]
        self.grid = GridMap(codes)
        self.borders: frozenset[tuple[State, Action]] = frozenset()
        sides = {State(*cell.position): Border(cell.border) for cell in given}
        self.borders = frozenset(
            (state, action)
            for state, border in sides.items()
            for action in (Action if border else ())
            if border.prevents_action(action) and self.transition_possible(state, action)
        )

    @classmethod
    def from_grid(cls, grid: GridMap) -> "Map":
        """Make a map from a `gridcore.GridMap`.

        Args:
            grid: the roles of the cells.

        Returns:
            A map with no borders between free cells.
        """
        made = cls()
        made.grid = grid
        return made

    @classmethod
    def from_string(cls, input: str) -> "Map":
        """Read a map from text.

        Args:
            input: a line for each row, in the characters of `Role`. Blank lines and the blanks
                around a row do not count, and walls fill up short rows.

        Returns:
            The map.

        Raises:
            InputError: a character stands for no role, or there are two starts.
        """
        return cls.from_grid(GridMap.from_text(input, pad=True)) if input.strip() else cls()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Map":
        """Read a map from a file.

        Args:
            path: map text as for `from_string`, or any other file that `gridcore.load_map` reads.

        Returns:
            The map.

        Raises:
            FileError: the file cannot be read, or holds no valid map.
        """
        return cls.from_grid(load_map(path, pad=True))

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.grid.shape[0]

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.grid.shape[1]

    @property
    def start(self) -> State | None:
        """The start, or None if the map has none."""
        return None if self.grid.start is None else State(*self.grid.start)

    @property
    def goals(self) -> set[State]:
        """The goal cells."""
        return set(State.from_pairs(self.grid.goals))

    @property
    def dangers(self) -> set[State]:
        """The danger cells."""
        return set(State.from_pairs(self.grid.dangers))

    @property
    def number_of_accessible_states(self) -> int:
        """The number of cells that are not walls."""
        return int(np.count_nonzero(~self.grid.walls))

    @cached_property
    def cell_at(self) -> dict[State, Cell]:
        """Every cell, walls too, by its state."""
        return {cell.position: cell for cell in self}

    def all_states(self) -> list[State]:
        """Every state, walls too, row by row."""
        return [State(r, c) for r in range(self.height) for c in range(self.width)]

    def transition_possible(self, state: State, action: Action) -> bool:
        """Whether a move succeeds.

        Args:
            state: the cell to move from.
            action: the direction of the move.

        Returns:
            True if no wall or border is in the way.

        Raises:
            ValueError: there is no such action.
        """
        (r, c), (down, right) = state, STEPS[Action(action)]
        both_free = Role.WALL not in (self._role(r, c), self._role(r + down, c + right))
        return both_free and ((r, c), action) not in self.borders

    def get_transition_result(self, state: State, action: Action) -> State:
        """Where an exact move leads.

        Args:
            state: the cell to move from.
            action: the direction of the move.

        Returns:
            The next state, which is the same state after a bump.

        Raises:
            ValueError: there is no such action.
        """
        state = State(*state)
        return state + STEPS[action] if self.transition_possible(state, action) else state

    def accessible_neighbor_states(self, state: State) -> list[State]:
        """The states that one move can reach.

        Args:
            state: the cell to move from.

        Returns:
            Up to four states, in the order of the actions.
        """
        return [State(*state) + STEPS[a] for a in Action if self.transition_possible(state, a)]

    def neighbor_cell(self, cell: Cell, action: Action) -> Cell:
        """The next cell in a direction, whether or not it can be entered.

        Args:
            cell: the cell to look from.
            action: the direction.

        Returns:
            That cell, which is a wall outside the map.

        Raises:
            ValueError: there is no such action.
        """
        return self[State(*cell.position) + Action(action).to_vec()]

    def __getitem__(self, state: State) -> Cell:
        """The cell, with a border on each blocked side. Outside the map is wall."""
        r, c = state
        blocked = (1 << action for action in Action if not self.transition_possible(state, action))
        return Cell(State(r, c), self._role(r, c), Border(sum(blocked)))

    def _role(self, r: int, c: int) -> Role:
        height, width = self.grid.shape
        inside = 0 <= r < height and 0 <= c < width
        return _ROLES[self.grid.cells.item(r, c)] if inside else Role.WALL

    def __iter__(self) -> Iterator[Cell]:
        return (self[State(r, c)] for r in range(self.height) for c in range(self.width))

    def __len__(self) -> int:
        return self.height * self.width

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and (self.grid, self.borders) == (other.grid, other.borders)

    def __hash__(self) -> int:
        return hash(self.grid)

    def __str__(self) -> str:
        return str(self.grid)

    def __repr__(self) -> str:
        return f"Map({list(self)!r})" if self.borders else f"Map.from_string({str(self)!r})"


def as_course_map(source: object) -> Map:
    """`source` if it is a `Map`, and otherwise the map that `gridcore.as_map` reads from it."""
    return source if isinstance(source, Map) else Map.from_grid(as_map(source))

"""A map: an immutable rectangle of cells, and its text form."""

from collections.abc import Iterable, Mapping

import numpy as np

from gridcore import checks
from gridcore.errors import InputError
from gridcore.frozen import read_only
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, DIRT, FREE, GOAL, START, SYMBOLS, WALL, Position

CODES = {symbol: code for code, symbol in enumerate(SYMBOLS)}
CODES |= {symbol.lower(): code for symbol, code in CODES.items()}


class UnknownSymbol(InputError):
    """A character of a map stands for no cell."""

    symbol = ""


class GridMap:
    """An immutable rectangle of cells. `str(grid)` gives its map text.

    Most maps are made by `load_map`, `as_map` or `generate`.

    Args:
        cells: the code of each `[row, column]`: 0 free, 1 wall, 2 start, 3 goal, 4 danger, 5 dirt.
        start: a (row, column) that replaces the start in `cells`. It may be on a goal.

    Attributes:
        cells: a read-only array of the codes.
        start: the (row, column) of the start, or None. A cell has only one code, so a start that is
            on a goal shows here, but neither in `cells` nor in the text.

    Raises:
        InputError: a code is unknown, there are two starts, or `start` is not a possible start.
        LimitError: a side is longer than 4096 cells.
    """

    def __init__(self, cells: Array, start: Position | None = None) -> None:
        checks.size(np.shape(cells))
        if not 0 <= np.min(cells) <= np.max(cells) < len(SYMBOLS):
            raise InputError(f"cell codes go from 0 to {len(SYMBOLS) - 1}")
        cells = np.array(cells, np.uint8, order="C")
        self.cells: Array = cells
        if start is not None:
            start = self.floor_cell("start", start)
            if self.cells[start] == DANGER:
                raise InputError(f"start {start} is on a danger")
            self.cells[self.cells == START] = FREE
            if self.cells[start] != GOAL:
                self.cells[start] = START
        self.cells = read_only(cells)
        starts = [divmod(int(k), self.shape[1]) for k in np.flatnonzero(self.cells == START)[:2]]
        if len(starts) > 1:
            raise InputError(f"there are two starts, at (row, column) {starts[0]} and {starts[1]}")
        self.start: Position | None = starts[0] if starts else start

    @classmethod
    def from_text(cls, text: str, pad: bool = False) -> "GridMap":
        """Read map text. Blank lines, and the blanks around a row, are ignored.

        Args:
            text: rows of the characters `.#SGD*`, in upper or lower case.
            pad: whether to fill short rows with walls.

        Returns:
            The map.

        Raises:
            InputError: the text is empty, a character is unknown, or the rows differ in length.
        """
        rows = numbered_lines(text)
        if pad and rows:
            _, width = checks.size((len(rows), max(len(row) for _, row in rows)))
            rows = [(number, row.ljust(width, SYMBOLS[WALL])) for number, row in rows]
        return cls(decode_rows(rows, CODES))

    @property
    def shape(self) -> tuple[int, int]:
        """The (height, width) in cells."""
        return self.cells.shape[0], self.cells.shape[1]

    @property
    def walls(self) -> Array:
        """A boolean array that marks the walls."""
        return self.cells == WALL

    @property
    def goals(self) -> list[Position]:
        """The (row, column) of each goal, row by row."""
        return self._where(GOAL)

    @property
    def dangers(self) -> list[Position]:
        """The (row, column) of each danger, row by row."""
        return self._where(DANGER)

    @property
    def dirt(self) -> list[Position]:
        """The (row, column) of each dirty cell, row by row."""
        return self._where(DIRT)

    def floor_cell(self, name: str, value: object) -> Position:
        """Check that an argument names a cell of this map that is not a wall.

        Args:
            name: what to call the argument in an error message.
            value: the argument.

        Returns:
            The cell's (row, column).

        Raises:
            InputError: it is not a pair of integers, or is in a wall or outside the map.
        """
        position = checks.position(name, value, self.shape)
        if self.cells[position] == WALL:
            raise InputError(f"{name} {position} is in a wall")
        return position

    def marked(
        self, start: Position | None = None, goals: Iterable[Position] | None = None
    ) -> "GridMap":
        """Copy the map with another start, other goals, or both.

        Args:
            start: the new start, which may be on a goal. None keeps the old one.
            goals: the cells that replace all the goals. None keeps the old ones.

        Returns:
            The new map.

        Raises:
            InputError: a cell is in a wall or outside the map, or the start is on a danger.
        """
        cells = self.cells.copy()
        if goals is not None:
            cells[cells == GOAL] = FREE
            for goal in checks.positions("goal", goals, self.shape):
                cells[self.floor_cell("goal", goal)] = GOAL
        return GridMap(cells, self.start if start is None else start)

    def _where(self, code: int) -> list[Position]:
        return [(row, column) for row, column in np.argwhere(self.cells == code).tolist()]

    def __str__(self) -> str:
        return encode_rows(self.cells)

    def __repr__(self) -> str:
        return f"<GridMap {self.shape[0]} × {self.shape[1]}>"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, GridMap)
            and self.start == other.start
            and np.array_equal(self.cells, other.cells)
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.start, self.cells.tobytes()))

    def __reduce__(self) -> tuple[type["GridMap"], tuple[Array, Position | None]]:
        return GridMap, (self.cells, self.start)  # through __init__, so a copy is read-only too


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number from 1."""
    lines = enumerate(map(str.strip, text.splitlines()), start=1)
    return [(number, line) for number, line in lines if line]


def decode_rows(rows: list[tuple[int, str]], codes: Mapping[str, int]) -> Array:
    """Turn numbered lines of symbols into an array of their codes."""
    if not rows:
        raise InputError("the map is empty")
    height, width = checks.size((len(rows), len(rows[0][1])))
    table = str.maketrans({symbol: chr(code) for symbol, code in codes.items()})
    for number, row in rows:
        if unknown := set(row) - codes.keys():
            place = min(map(row.index, unknown))
            known = [s for s in codes if s != " " and (s == s.upper() or s.upper() not in codes)]
            error = UnknownSymbol(
                f"line {number}, character {place + 1}: "
                f"{row[place]!r} is not one of {' '.join(known)}"
            )
            error.symbol = row[place]
            raise error
        if len(row) != width:
            raise InputError(f"line {number} has {len(row)} cells, but the first row has {width}")
    data = "".join(row for _, row in rows).translate(table).encode()
    return np.frombuffer(data, np.uint8).reshape(height, width)


def encode_rows(cells: Array, symbols: str = SYMBOLS) -> str:
    """Turn an array of codes into lines of symbols."""
    letters = np.array(list(symbols))[cells]
    return "\n".join(np.ascontiguousarray(letters).view(f"U{cells.shape[1]}")[:, 0])

"""Reading the maze's arguments that name cells: `start` and `cell_rewards`."""

import re
from collections.abc import Iterable, Mapping, Sized
from typing import Literal, TypeAlias

import numpy as np

from gridcore import GridMap, checks
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, GOAL, WALL, Position

StartLike: TypeAlias = Position | Iterable[Position] | Literal["random"]
CellRewardsLike: TypeAlias = (
    Mapping[Position, float] | Mapping[str, float] | Iterable[tuple[Position | str, float]]
)

# JSON's keys are text, so a cell arrives as `str` wrote it: "(0, 1)", "S(0,1)" and so on.
_NUMBER = r"(?:np\.u?int\d+\()?(\d{1,9})\)?"
_CELL = re.compile(rf"(?:State|S)?[(\[]?(?:r=)?{_NUMBER},(?:c=)?{_NUMBER}[)\]]?")


def start_cells(given: object, grid: GridMap) -> Array:
    """The cells to draw a start from, a (row, column) in each row.

    `given` is a cell, a list of cells, or "random" for all the cells that are not terminal.
    Raises `InputError` if that gives no cell, or one is in a wall or outside the map.
    """
    if isinstance(given, str) and given == "random":
        cells = np.argwhere(~np.isin(grid.cells, (WALL, GOAL, DANGER)))
    elif isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(
            f"start must be a pair (row, column), a list of them, or 'random', not {given!r}"
        )
    else:
        items = list(given)
        listed = items if all(isinstance(item, Sized) for item in items) else [given]
        cells = np.array([grid.floor_cell("start", cell) for cell in listed])
    if len(cells) == 0:
        raise InputError(f"start={given!r} leaves no cell to start in")
    return cells


def cell_rewards_of(given: object, grid: GridMap) -> dict[Position, float]:
    """From a dict, or a list of (cell, reward) pairs. A cell may be text, such as "0,1".

    Raises `InputError` for a cell that is not free or is named twice, and for a bad reward.
    """
    form = "cell_rewards must be a dict from (row, column) to a reward, or a list of such pairs"
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{form}, not {given!r}")
    rewards: dict[Position, float] = {}
    for pair in given.items() if isinstance(given, Mapping) else given:
        try:
            key, reward = pair
        except (TypeError, ValueError):
            raise InputError(f"{form}; it holds {pair!r}") from None
        if isinstance(key, str) and (match := _CELL.fullmatch(key.replace(" ", ""))):
            key = int(match[1]), int(match[2])
        cell = grid.floor_cell("cell_rewards: the cell", key)
        if cell in rewards:
            raise InputError(f"cell_rewards names the cell {cell} twice")
        rewards[cell] = checks.number(f"cell_rewards: the reward of {cell}", reward)
    return rewards

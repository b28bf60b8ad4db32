"""How each episode's room is drawn: its layout, its dirt and its start."""

import numbers
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from gridcore import LAYOUTS, GridMap, as_map, checks
from gridcore.errors import InputError
from gridcore.jit import Array, Record
from gridcore.maps.cells import (
    DIRT,
    FREE,
    WALL,
    Position,
    distances_from,
    fenced,
    index_of,
    keep_largest_region,
    unfenced,
)
from gridcore.maps.files import LegendLike, MapLike, is_path, refuse_options
from gridcore.maps.generators import new_layout
from gridcore.rng import numpy_rng
from gym_vacuum import placement

LayoutLike: TypeAlias = (
    MapLike | list[MapLike] | Callable[[np.random.Generator, tuple[int, int]], MapLike]
)
DirtFunction: TypeAlias = Callable[[np.random.Generator, Array], Array]
DirtLike: TypeAlias = float | Literal["any"] | Iterable[Position] | DirtFunction
# Once it is checked: a count, a probability, the dirty cells, a function, or None for the map's.
_Dirt: TypeAlias = int | float | list[Position] | DirtFunction | None

_ATTEMPTS = 1000  # to draw a layout in which the cells that a reset names are floor


def any_dirt(rng: np.random.Generator, floor: Array) -> Array:
    """What `dirt="any"` stands for: every pattern is equally likely, even that with no dirt."""
    return rng.random(floor.shape) < 0.5


class OneOf:
    """A `layout` that is drawn from a few maps at each reset.

    Smaller maps are padded with walls, below and to the right, so that all have the same size.

    Args:
        maps: the maps, each in any form that `gridcore.as_map` takes.
        chances: the probability of each map. By default all are equally likely.

    Raises:
        InputError: there is no map, a map is not valid, or the probabilities do not fit the maps.
    """

    def __init__(self, maps: Iterable[MapLike], chances: Iterable[float] | None = None) -> None:
        grids = [as_map(source) for source in maps]
        given = [1 / len(grids) for _ in grids] if chances is None else list(chances)
        if not grids or len(given) != len(grids):
            raise InputError("a list of layouts needs one or more maps, and a probability for each")
        self.chances = checks.distribution("the layouts' chances", dict(enumerate(given)))
        self.shape = checks.size(np.max([grid.shape for grid in grids], axis=0))
        gaps = [[(0, gap) for gap in np.subtract(self.shape, grid.shape)] for grid in grids]
        self.maps = [
            GridMap(np.pad(grid.cells, gap, constant_values=WALL), grid.start)
            for grid, gap in zip(grids, gaps, strict=True)
        ]

    def __call__(self, rng: np.random.Generator, shape: tuple[int, int]) -> GridMap:
        return self.maps[rng.choice(len(self.maps), p=self.chances)]


def _from_list(
    items: Sequence[object], cell_size: float | None, legend: LegendLike | None
) -> GridMap | OneOf:
    """A list of rows is one map, and a list of whole maps is a choice among them."""
    are_rows = [_is_row(item, legend) for item in items]
    if not any(are_rows):
        return OneOf([as_map(item, cell_size, legend) for item in items])
    advice = "in a list of whole maps, end a map of one row with a newline"
    if not all(are_rows):
        raise InputError(f"layout mixes single rows with whole maps: {advice}")
    try:
        return as_map(items, cell_size, legend)
    except InputError as error:
        raise InputError(f"layout, read as the rows of one map: {error} ({advice})") from None


def _is_row(item: object, legend: LegendLike | None) -> bool:
    if isinstance(item, str):
        # A row with a wrong character in it is taken for a path only if it has a file's ending.
        is_file = os.path.isfile(item) or re.search(r"\w\.[A-Za-z]{2,4}$", item)
        return "\n" not in item and not (is_path(item, legend) and is_file)
    if isinstance(item, list | tuple | np.ndarray):
        return all(len(cell) <= 1 if isinstance(cell, str) else np.isscalar(cell) for cell in item)
    return np.isscalar(item)


class RoomGenerator:
    """Draws rooms: in compiled code, or one at a time in Python if a user's function takes part."""

    def __init__(
        self,
        layout: LayoutLike,
        dirt: DirtLike | None,
        size: tuple[int, int] | None,
        cell_size: float | None,
        legend: LegendLike | None = None,
    ) -> None:
        if isinstance(layout, list | tuple) or (
            isinstance(layout, np.ndarray) and layout.ndim == 3
        ):
            layout = _from_list(list(layout), cell_size, legend)
            cell_size = legend = None
        if isinstance(layout, OneOf) and size is None:
            size = layout.shape
        self.layout: LayoutLike = layout
        self.map = None
        if callable(layout) or (isinstance(layout, str) and layout in LAYOUTS):
            refuse_options(cell_size, legend)
            self.shape = checks.size((10, 10) if size is None else size)
        else:
            if (
                isinstance(layout, str)
                and re.fullmatch("[a-z]+", layout)
                and is_path(layout, legend)
            ):
                checks.known("layout", [] if Path(layout).exists() else [layout], LAYOUTS)
            self.map = as_map(layout, cell_size, legend)
            self.shape = self.map.shape
            if size is not None and checks.size(size) != self.shape:
                raise InputError(f"size is {tuple(size)}, but the map's is {self.shape}")
        self.dirt = self._checked_dirt(dirt)

        self._compiled = not (callable(layout) or callable(self.dirt))
        if self.map is None:
            self._compiled &= not isinstance(self.dirt, list)
            self._template = fenced(np.zeros(self.shape, np.uint8))
            self._plan = self._plan_for(0.5 if self.dirt is None else self.dirt, None)
            self._plan["layout"] = LAYOUTS.index(layout) if isinstance(layout, str) else -1
        else:
            self._template, self._plan = self.arrange(self.map, None, self.dirt)
        floor = np.count_nonzero(self._template != WALL)
        if isinstance(self.dirt, int) and self.dirt > floor:
            raise InputError(f"dirt is {self.dirt} cells, but the robot can reach only {floor}")

    @property
    def given_maps(self) -> list[tuple[GridMap, float]]:
        """The maps that `layout` gives, each with its probability; none if rooms are generated."""
        if isinstance(self.layout, OneOf):
            return list(zip(self.layout.maps, self.layout.chances, strict=True))
        return [] if self.map is None else [(self.map, 1.0)]

    def arrangements(
        self, maps: Iterable[tuple[GridMap, float]]
    ) -> Iterator[tuple[Array, Array, float]]:
        """What `arrange` gives for each of these maps that a reset can use, and its probability."""
        for grid, probability in maps:
            try:
                cells, plan = self.arrange(grid, None, self.dirt)
            except InputError:  # the fixed dirt is in a wall, so a reset would draw again
                continue
            yield cells, plan, probability

    def begin(
        self, robots: Array, cells: Array, which: Array, start: object = None, dirt: object = None
    ) -> None:
        """Draw new rooms, with the start and the dirty cells fixed if they are given."""
        if self._compiled and start is None and dirt is None:
            placement.begin_all(robots, cells, which, self._template, self.shape[1], self._plan)
        elif len(which):
            start = None if start is None else checks.position("start", start, self.shape)
            dirt = self.dirt if dirt is None else checks.positions("dirt", dirt, self.shape)
            cells[which] = [self._draw(robots[i], start, dirt) for i in which]

    def _checked_dirt(self, dirt: DirtLike | None) -> _Dirt:
        if dirt is None or callable(dirt):
            return dirt
        if isinstance(dirt, str) and dirt == "any":
            return any_dirt
        if isinstance(dirt, numbers.Integral):
            return checks.integer("dirt, as a count of cells,", dirt, least=1)
        if isinstance(dirt, Iterable) and not isinstance(dirt, str):
            return checks.positions("dirt", dirt, self.shape)
        if (probability := checks.probability("dirt", dirt)) == 0:
            raise InputError(
                "dirt=0.0 cannot be met, because a room that is drawn at random has a dirty cell: "
                "write dirt=1 for exactly one, or dirt=[] for a room that starts clean"
            )
        return probability

    def _draw(self, robot: Record, start: Position | None, dirt: _Dirt) -> Array:
        for attempts_left in reversed(range(_ATTEMPTS if self.map is None else 1)):
            grid = self.map or self._draw_layout(robot)
            try:
                cells, plan = self.arrange(grid, start, dirt)
                break
            except ValueError:
                if not attempts_left:
                    raise
        if callable(dirt):
            floor = unfenced(cells, self.shape[1]) != WALL
            dirty = np.asarray(dirt(numpy_rng(robot), floor.copy()))
            if dirty.shape != self.shape or dirty.dtype != bool:
                raise InputError(f"a dirt function must return booleans of shape {self.shape}")
            unfenced(cells, self.shape[1])[dirty & floor] = DIRT
        placement.furnish(robot, cells, plan[0])
        return cells

    def _draw_layout(self, robot: Record) -> GridMap:
        if not callable(self.layout):
            return GridMap(new_layout(str(self.layout), self.shape, robot))
        made = self.layout(numpy_rng(robot), self.shape)
        if isinstance(made, np.ndarray) and made.dtype.kind not in "US":
            made = GridMap(made.astype(bool) * WALL)
        grid = as_map(made)
        if grid.shape != self.shape:
            raise InputError(f"the layout function made {grid.shape} cells, not {self.shape}")
        return grid

    def arrange(self, grid: GridMap, start: Position | None, dirt: _Dirt) -> tuple[Array, Array]:
        """The fenced cells of `grid` with any fixed dirt, and the plan for the rest.

        Floor that the robot cannot reach becomes wall.
        """
        start = grid.start if start is None else grid.floor_cell("start", start)
        if dirt is None:
            dirt = grid.dirt or 0.5
        fixed = [grid.floor_cell("dirt", cell) for cell in dirt] if isinstance(dirt, list) else []
        flat = fenced(np.where(grid.walls, np.uint8(WALL), np.uint8(FREE)))
        cells = unfenced(flat, self.shape[1])
        if grid.walls.all():
            raise InputError("the map has no free cell")
        anchor = start or (fixed[0] if fixed else None)
        if anchor is None:
            keep_largest_region(flat, self.shape[1])
        else:
            cells[distances_from(grid.cells, *anchor) < 0] = WALL
        for cell in fixed:
            if cells[cell] == WALL:
                raise InputError(f"the dirt at {cell} cannot be reached from {anchor}")
            cells[cell] = DIRT
        return flat, self._plan_for(dirt, start)

    def _plan_for(self, dirt: _Dirt, start: Position | None) -> Array:
        probability = dirt if isinstance(dirt, float) else -1
        count = dirt if isinstance(dirt, int) else -1
        cell = -1 if start is None else index_of(*start, self.shape[1])
        return np.array([(-1, probability, count, cell)], placement.PLAN)

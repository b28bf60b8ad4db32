"""Many walkers, each in a maze of its own that is drawn anew at every reset."""

from collections.abc import Mapping

import numpy as np

from gridcore import LAYOUTS, GridMap, checks
from gridcore.errors import InputError
from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import (
    DANGER,
    FREE,
    GOAL,
    START,
    STEPS,
    WALL,
    Position,
    distances_from,
    index_of,
)
from gridcore.maps.generators import draw_layout, sprinkle
from gridcore.rng import below
from gym_kuimaze import rules
from gym_kuimaze.batch import BaseWalkers
from gym_kuimaze.maze import Maze, Rewards
from gym_kuimaze.sensing import SensorSet
from gym_kuimaze.sensors import Sensor

_BYTES_A_CELL = 26  # in a walker's four tables


class DrawnWalkers(BaseWalkers):
    """Each reset draws a layout, a start, a goal and dangers from the walker's own random stream.

    `dangers` is the probability of a danger in a free cell. One shortest way to the goal has none.
    `detour` is how much longer than the Manhattan distance the way to the goal should be.
    """

    option_names = ()
    sensing: SensorSet

    def __init__(
        self,
        layout: str,
        size: tuple[int, int],
        dangers: float,
        detour: int,
        action_probs: Mapping[str, float],
        rewards: Rewards | Mapping[str, float] | None,
        sensors: list[Sensor],
        n: int,
        max_steps: int | None,
        time_limit: int | None,
    ) -> None:
        self.shape = height, width = checks.size(size)
        if max(self.shape) < 3:
            raise InputError("a drawn maze needs a side of 3 or more, to hold a start and a goal")
        self._layout, self._dangers = LAYOUTS.index(layout), checks.probability("dangers", dangers)
        self._detour = checks.integer("detour", detour)
        example = Maze(GridMap.from_text("SG"), action_probs, rewards)  # it checks the numbers
        self._action_probs = dict(action_probs)
        self.sensing = SensorSet(sensors, self.shape)
        area = height * width
        self.prepare(example, area, n, max_steps, time_limit, _BYTES_A_CELL * area)
        # For each walker: its map, and room for the tables of `rules.number_states`.
        self._cells = np.zeros((n, height, width), np.uint8)
        self._roles = np.zeros((n, area), np.uint8)
        self._positions = np.zeros((n, area, 2), np.int32)
        self._neighbours = np.zeros((n, area, 4), np.int32)

    def maze_of(self, index: int) -> Maze:
        return Maze(GridMap(self._cells[index]), self._action_probs, self.rewards)

    def position(self, index: int) -> Position:
        row, column = self._positions[index, self.records["state"][index]].tolist()
        return row, column

    def begin(self, which: Array, **options: object) -> None:
        tables = self._cells, self._roles, self._positions, self._neighbours
        _begin(self.records, which, self._layout, self._dangers, self._detour, *tables)

    def step(self, actions: Array, skip: Array) -> tuple[Array, Array, Array]:
        n = len(actions)
        results = np.empty(n), np.empty(n, bool), np.empty(n, bool)
        tables = self._neighbours, self._roles, self._settings
        _step_all(self.records, actions, skip, *tables, *results)
        return results

    def step_one(self, action: int) -> tuple[float, bool, bool]:
        rewards, terminated, truncated = self.step(np.array([action]), np.zeros(1, bool))
        return rewards.item(), terminated.item(), truncated.item()

    def observe(self) -> dict[str, Array]:
        positions = np.empty((len(self.records), 2), np.int64)
        _read_positions(self.records, self._positions, positions)
        return self.sensing.observe_each(self.records, self._cells, positions)


@kernel
def _begin(
    walkers: Array,
    which: Array,
    layout: int,
    dangers: float,
    detour: int,
    cells: Array,
    roles: Array,
    positions: Array,
    neighbours: Array,
) -> None:
    for i in which:
        row, column = _draw_maze(cells[i], layout, dangers, detour, walkers[i])
        numbers, places, beside = rules.number_states(cells[i])
        for state in range(len(places)):
            roles[i, state] = cells[i, places[state, 0], places[state, 1]]
            positions[i, state, 0], positions[i, state, 1] = places[state, 0], places[state, 1]
            for direction in range(4):
                neighbours[i, state, direction] = beside[state, direction]
        rules.begin(walkers[i], numbers[row, column])


@kernel
def _draw_maze(
    cells: Array, layout: int, dangers: float, detour: int, owner: Record
) -> tuple[int, int]:
    """Fill `cells`, and return the start. Start and goal are any two different free cells."""
    height, width = cells.shape
    flat = np.empty((height + 2) * (width + 2), np.uint8)
    free, n_free = np.empty(cells.size, np.int64), 0
    while n_free < 2:  # a tiny random layout can have a single free cell
        draw_layout(flat, width, layout, owner)
        n_free = 0
        for row in range(height):
            for column in range(width):
                cells[row, column] = flat[index_of(row, column, width)]
                free[n_free] = row * width + column
                n_free += cells[row, column] != WALL
    first = below(owner, n_free)
    second = (first + 1 + below(owner, n_free - 1)) % n_free
    start, goal = divmod(free[first], width), divmod(free[second], width)
    if detour > 0:
        goal = _draw_hidden_goal(cells, start[0], start[1], detour, owner)
    if dangers > 0:
        sprinkle(owner, cells.reshape(-1), dangers, DANGER)
        _clear_a_way(cells, distances_from(cells, goal[0], goal[1]), start[0], start[1])
    cells[start], cells[goal] = START, GOAL
    return start


@kernel
def _draw_hidden_goal(
    cells: Array, row: int, column: int, detour: int, owner: Record
) -> tuple[int, int]:
    """A cell that takes at least that detour from (row, column), or else the longest there is."""
    distances, width = distances_from(cells, row, column), cells.shape[1]
    detours = np.full(cells.size, -1)
    for cell in range(cells.size):
        r, c = divmod(cell, width)
        if distances[r, c] > 0:
            detours[cell] = min(distances[r, c] - abs(r - row) - abs(c - column), detour)
    goals = np.flatnonzero(detours == detours.max())
    return divmod(goals[below(owner, len(goals))], width)


@lean_kernel
def _clear_a_way(cells: Array, distances: Array, row: int, column: int) -> None:
    """Free the cells of one shortest way from (row, column) to where the distance is 0."""
    height, width = cells.shape
    for remaining in range(distances[row, column] - 1, -1, -1):
        for dr, dc in STEPS:
            r, c = row + dr, column + dc
            if 0 <= r < height and 0 <= c < width and distances[r, c] == remaining:
                row, column = r, c
                break
        cells[row, column] = FREE


@lean_kernel
def _step_all(
    walkers: Array,
    actions: Array,
    skip: Array,
    neighbours: Array,
    roles: Array,
    settings: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    for i in range(len(walkers)):
        result = (0.0, False, False)
        if not skip[i]:
            result = rules.step(walkers[i], actions[i], neighbours[i], roles[i], None, settings[0])
        rewards[i], terminated[i], truncated[i] = result


@lean_kernel
def _read_positions(walkers: Array, positions: Array, out: Array) -> None:
    for i in range(len(walkers)):
        state = walkers[i].state
        out[i, 0], out[i, 1] = positions[i, state, 0], positions[i, state, 1]

"""Many walkers in one maze. A walker is the agent in one copy of the world."""

from abc import abstractmethod

import numpy as np
from gymnasium.spaces import Discrete

from gridcore.batch import Batch, Info, Viewer
from gridcore.errors import InputError
from gridcore.jit import Array, Record, brief_kernel, lean_kernel
from gridcore.maps.cells import DIRECTIONS, SYMBOLS, Position
from gridcore.maps.gridmap import encode_rows
from gridcore.models.forms.methods import PlanningMethods
from gridcore.rng import below, thresholds_of
from gridcore.sensors import Observation
from gym_kuimaze import rules
from gym_kuimaze.arguments import start_cells
from gym_kuimaze.following import step_by_methods
from gym_kuimaze.maze import NO_START, Maze
from gym_kuimaze.sensing import Sensing, SensorSet
from gym_kuimaze.sensors import Sensor

_RULES = np.dtype(
    [("turn_thresholds", float, 3), ("rewards", float, len(SYMBOLS)), ("max_steps", np.int64)]
)


class BaseWalkers(Batch):
    """What walkers have in common, whether they share a maze or each has its own."""

    action_names = DIRECTIONS
    sensing: SensorSet

    def prepare(
        self,
        maze: Maze,
        n_cells: int,
        n: int,
        max_steps: int | None,
        time_limit: int | None,
        more_bytes: int = 0,
    ) -> None:
        """Make `n` walkers with the slip and rewards of `maze`, and a step limit for `n_cells`."""
        self.limit_steps(max(200, 4 * n_cells) if max_steps is None else max_steps, time_limit)
        self.observation_space = self.sensing.space
        self.turn_probabilities, self.rewards = maze.turn_probabilities, maze.rewards
        self.allocate(n, rules.WALKER, more_bytes)
        settings = (thresholds_of(maze.turn_probabilities), maze.reward_by_role, self.max_steps)
        self._settings = np.array([settings], _RULES)

    @abstractmethod
    def maze_of(self, index: int) -> Maze:
        """The maze that a walker is in."""

    @abstractmethod
    def position(self, index: int) -> Position:
        """Where a walker is, whatever its sensors say."""

    def seed(self, which: Array, seeds: Array) -> None:
        super().seed(which, seeds)
        self.records["resets"][which] = 0

    def observe_one(self) -> Observation:
        readings, spaces = self.observe(), self.observation_space
        return {
            name: values.item() if isinstance(spaces[name], Discrete) else values[0, ...]
            for name, values in readings.items()
        }

    def info(self) -> dict[str, Array]:
        bumps = self.records["bumps"].astype(np.int64)
        return {"bumps": bumps, "is_success": self.records["is_success"].copy()}

    def info_one(self) -> Info:
        return {"bumps": self.fields["bumps"][0], "is_success": self.fields["is_success"][0]}

    def text(self, index: int) -> str:
        cells = self.maze_of(index).grid.cells.copy()
        cells[self.position(index)] = len(SYMBOLS)
        return encode_rows(cells, SYMBOLS + "A")

    def viewer(self, index: int) -> Viewer:
        from gym_kuimaze.viewer import WalkerViewer  # it loads pygame

        return WalkerViewer(self, index)


class Walkers(BaseWalkers):
    """Walkers in one maze, with any sensors."""

    option_names = ("start",)
    sensing: Sensing
    problem: PlanningMethods | None = None  # whose methods decide each step, if they are overridden

    def __init__(
        self,
        maze: Maze,
        sensors: list[Sensor],
        n: int,
        max_steps: int | None,
        time_limit: int | None,
    ) -> None:
        self.maze, self.sensing = maze, Sensing(sensors, maze.grid)
        self.prepare(maze, len(maze.positions), n, max_steps, time_limit)
        self._positions = np.empty((0, 2), np.int32)  # until `_copy_tables`

    def maze_of(self, index: int) -> Maze:
        return self.maze

    def position(self, index: int) -> Position:
        row, column = self.maze.positions[self.records["state"][index]].tolist()
        return row, column

    def _copy_tables(self) -> None:
        """Kernels check no bounds, so they get checked copies of the maze's public arrays.

        This waits for the first reset: an env that is only planned on needs no copies.
        """
        maze = self.maze
        neighbours, roles = maze.neighbours.copy(), maze.roles.copy()
        positions = maze.positions.copy()
        if not (
            neighbours.shape == (len(roles), len(DIRECTIONS))
            and positions.shape == (len(roles), 2)
            and 0 <= neighbours.min() <= neighbours.max() < len(roles)
            and 0 <= roles.min() <= roles.max() < len(SYMBOLS)
        ):
            raise InputError("the maze's arrays have been changed; make a new env from a new map")
        rewards = maze.state_rewards() if maze.cell_rewards else None
        self._tables, self._positions = (neighbours, roles, rewards, self._settings), positions

    def begin(self, which: Array, **options: object) -> None:
        starts = self.maze.starts
        if options.get("start") is not None:
            starts = self.maze.numbers[tuple(start_cells(options["start"], self.maze.grid).T)]
        if len(starts) == 0:
            raise InputError(NO_START)
        if len(self._positions) == 0:
            self._copy_tables()
        if not _begin(self.records, which, starts, len(self._positions)):
            raise InputError("the maze's starts have been changed to states that it does not have")

    def step(self, actions: Array, skip: Array) -> tuple[Array, Array, Array]:
        n = len(actions)
        results = rewards, terminated, truncated = np.empty(n), np.empty(n, bool), np.empty(n, bool)
        if self.problem is None:
            _step_all(self.records, actions, skip, *self._tables, *results)
            return results
        for i, action in enumerate(actions.tolist()):
            result = (0.0, False, False) if skip[i] else self._follow(self.problem, i, action)
            rewards[i], terminated[i], truncated[i] = result
        return results

    def step_one(self, action: int) -> tuple[float, bool, bool]:
        if self.problem is None:
            return _step_first(self.records, action, *self._tables)
        return self._follow(self.problem, 0, action)

    def _follow(
        self, problem: PlanningMethods, index: int, action: int
    ) -> tuple[float, bool, bool]:
        reward, terminated = step_by_methods(problem, self.maze, self.records[index], action)
        return reward, terminated, self.fields["steps"][index] >= self.max_steps

    def observe(self) -> dict[str, Array]:
        return self.sensing.observe(self.records)


class PositionWalkers(Walkers):
    """Walkers whose only sensor is `position`, which they read faster."""

    def observe(self) -> dict[str, Array]:
        positions = np.empty((len(self.records), 2), np.int64)
        _read_positions(self.records, self._positions, positions)
        return {"position": positions}

    def observe_one(self) -> Observation:
        return {"position": self._positions[self.fields["state"][0]].astype(np.int64)}


@brief_kernel
def _begin(walkers: Array, which: Array, starts: Array, n_states: int) -> bool:
    """Put each of the walkers `which` at a start. Returns False if a start is not a state."""
    for k in range(len(which)):
        walker: Record = walkers[which[k]]
        start = starts[below(walker, len(starts)) if len(starts) > 1 else 0]
        if not 0 <= start < n_states:
            return False
        rules.begin(walker, start)
    return True


@brief_kernel
def _step_first(
    walkers: Array,
    action: int,
    neighbours: Array,
    roles: Array,
    by_state: Array | None,
    settings: Array,
) -> tuple[float, bool, bool]:
    return rules.step(walkers[0], action, neighbours, roles, by_state, settings[0])


@lean_kernel
def _step_all(
    walkers: Array,
    actions: Array,
    skip: Array,
    neighbours: Array,
    roles: Array,
    by_state: Array | None,
    settings: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    for i in range(len(walkers)):
        result = (0.0, False, False)
        if not skip[i]:
            result = rules.step(walkers[i], actions[i], neighbours, roles, by_state, settings[0])
        rewards[i], terminated[i], truncated[i] = result


@lean_kernel
def _read_positions(walkers: Array, positions: Array, out: Array) -> None:
    for i in range(len(walkers)):
        state = walkers[i].state
        out[i, 0], out[i, 1] = positions[state, 0], positions[state, 1]

"""Maps that agents draw from their own moves and bumps, and wrappers that add them to observations.

They never read the env's state. A learner with this memory is the counterpart of the reflex
agent with state.
"""

from typing import SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike

from agents.base import Observation, Space, Unsuitable, sensors_of
from agents.learning.observations import Info
from agents.learning.remembering import OneMemory, Remembering
from gridcore import checks
from gridcore.batch import CopyableLock
from gridcore.errors import InputError
from gridcore.jit import Array, brief_kernel, lean_kernel
from gridcore.maps.cells import DIRECTIONS, STEPS
from gridcore.wrappers import Env

UNKNOWN, VISITED, WALL, FRONTIER = range(4)  # a frontier cell is unknown, beside a visited one

SIDE = 7  # of both views
BLOCK = 3  # each entry of the far view stands for a square of this side
_REACH = SIDE * BLOCK // 2

VIEWS = {
    "memory": spaces.MultiBinary((3, SIDE, SIDE)),  # visited, wall and frontier, around the agent
    "memory_far": spaces.MultiBinary((SIDE, SIDE)),  # whether each block holds any frontier
}


class Charts:
    """A `BatchMemory`: an occupancy grid for each of `n` agents, which starts in its middle.

    The grids grow. `recall` adds `VIEWS` to the observations.
    """

    def __init__(self, n: int, observation_space: Space, action_names: tuple[str, ...]) -> None:
        if "bump" not in (sensors := sensors_of(observation_space)):
            raise Unsuitable("the memory needs the sensor 'bump', which this world lacks")
        self.space = spaces.Dict({**sensors, **VIEWS})
        step_of = dict(zip(DIRECTIONS, STEPS, strict=True))
        self._steps = np.array([step_of.get(name, (0, 0)) for name in action_names])
        self._cells = np.zeros((n, 4 * _REACH + 1, 4 * _REACH + 1), np.uint8)
        self._positions = np.zeros((n, 2), np.int64)
        _forget(self._cells, self._positions, np.ones(n, bool))

    def begin(self, mask: Array, observations: Observation) -> None:
        _forget(self._cells, self._positions, self._flags("the reset mask", mask))

    def record(self, actions: Array, rewards: Array, observations: Observation) -> None:
        steps = self._steps[checks.actions(actions, len(self._cells), len(self._steps))]
        bumps = self._flags("'bump'", observations["bump"])
        self._grow()
        _record(self._cells, self._positions, steps, bumps)

    def recall(self, observations: Observation) -> Observation:
        self._grow()
        n = len(self._cells)
        views = {name: np.empty((n, *space.shape), np.int8) for name, space in VIEWS.items()}
        _read_views(self._cells, self._positions, *views.values())
        return observations | views

    def _flags(self, name: str, values: ArrayLike) -> Array:
        flags = np.array(values, bool)
        if flags.shape != (len(self._cells),):
            raise InputError(f"{name} must be one flag for each env, not of shape {flags.shape}")
        return flags

    def _grow(self) -> None:
        """Pad the grids until each far view lies inside. The kernels rely on that."""
        while any(axes := _axes_too_short(self._cells, self._positions)):
            more = np.array(self._cells.shape[1:]) // 2 * axes
            self._pad([(0, 0), (more[0], more[0]), (more[1], more[1])])
            self._positions = self._positions + more

    def _pad(self, widths: list[tuple[int, int]]) -> None:
        self._cells = np.pad(self._cells, widths)


@brief_kernel
def _axes_too_short(cells: Array, positions: Array) -> tuple[bool, bool]:
    """Whether some agent's far view passes the edge: in rows, and in columns."""
    rows = columns = False
    for i in range(len(cells)):
        rows |= not _REACH <= positions[i, 0] < cells.shape[1] - _REACH
        columns |= not _REACH <= positions[i, 1] < cells.shape[2] - _REACH
    return rows, columns


@lean_kernel
def _visit(chart: Array, row: int, column: int) -> None:
    chart[row, column] = VISITED
    for dr, dc in STEPS:
        if chart[row + dr, column + dc] == UNKNOWN:
            chart[row + dr, column + dc] = FRONTIER


@lean_kernel
def _forget(cells: Array, positions: Array, mask: Array) -> None:
    for i in range(len(cells)):
        if mask[i]:
            cells[i] = UNKNOWN
            positions[i, 0], positions[i, 1] = cells.shape[1] // 2, cells.shape[2] // 2
            _visit(cells[i], positions[i, 0], positions[i, 1])


@lean_kernel
def _record(cells: Array, positions: Array, steps: Array, bumps: Array) -> None:
    for i in range(len(cells)):
        row, column = positions[i, 0] + steps[i, 0], positions[i, 1] + steps[i, 1]
        if not bumps[i]:
            positions[i, 0], positions[i, 1] = row, column
            _visit(cells[i], row, column)
        elif cells[i, row, column] != VISITED:
            cells[i, row, column] = WALL


@lean_kernel
def _read_views(cells: Array, positions: Array, near: Array, far: Array) -> None:
    for i in range(len(cells)):
        row, column = positions[i, 0], positions[i, 1]
        for r in range(SIDE):
            for c in range(SIDE):
                cell = cells[i, np.uint32(row + r - SIDE // 2), np.uint32(column + c - SIDE // 2)]
                near[i, 0, r, c] = cell == VISITED
                near[i, 1, r, c] = cell == WALL
                near[i, 2, r, c] = cell == FRONTIER
                top, left = row - _REACH + r * BLOCK, column - _REACH + c * BLOCK
                found = False
                for dr in range(BLOCK):
                    for dc in range(BLOCK):
                        found |= cells[i, np.uint32(top + dr), np.uint32(left + dc)] == FRONTIER
                far[i, r, c] = found


class Memory(gym.Wrapper[Observation, int, Observation, int], gym.utils.RecordConstructorArgs):
    """Adds the views `memory` and `memory_far` to each observation.

    Args:
        env: an env with the sensor `bump`, and with `action_names` that tell its moves.

    Raises:
        Unsuitable: the env lacks that sensor.
    """

    transparent = True  # it leaves rewards and dynamics alone, so the env's optimum holds

    def __init__(self, env: Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        charts = Charts(1, env.observation_space, env.get_wrapper_attr("action_names"))
        self._memory, self.observation_space = OneMemory(charts), charts.space
        self._lock = CopyableLock()  # the memory must see the steps in the env's order

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        with self._lock:
            observation, info = self.env.reset(seed=seed, options=options)
            return self._with_views(observation, self._memory.begin(observation)), info

    def step(self, action: int) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        with self._lock:
            observation, reward, terminated, truncated, info = self.env.step(action)
            recalled = self._memory.step(int(action), float(reward), observation)
            return self._with_views(observation, recalled), reward, terminated, truncated, info

    @staticmethod
    def _with_views(observation: Observation, recalled: Observation) -> Observation:
        """The env's own readings keep their types."""
        return observation | {name: recalled[name] for name in VIEWS}


class VectorMemory(Remembering):
    """`Memory` for a vector env.

    Args:
        env: a vector env, in any autoreset mode, of envs that `Memory` takes.

    Raises:
        Unsuitable: the envs lack the sensor `bump`.
    """

    def __init__(self, env: VectorEnv) -> None:
        core = env.unwrapped
        names = core.get_attr("action_names")[0] if hasattr(core, "get_attr") else core.action_names  # type: ignore[attr-defined]
        super().__init__(env, Charts(env.num_envs, env.single_observation_space, names))

"""`KuiMaze-v0` as a single and as a vector env."""

from collections.abc import Iterable, Mapping

import numpy as np

from gridcore import LAYOUTS, as_map, checks, generate
from gridcore.env import GridEnv
from gridcore.errors import InputError
from gridcore.maps.cells import Position
from gridcore.maps.files import LegendLike, MapLike
from gridcore.vector import GridVectorEnv
from gym_kuimaze.arguments import CellRewardsLike, StartLike
from gym_kuimaze.batch import BaseWalkers, PositionWalkers, Walkers
from gym_kuimaze.drawn import DrawnWalkers
from gym_kuimaze.maze import (
    TEXTBOOK_MAP,
    TEXTBOOK_SLIP,
    Maze,
    Rewards,
)
from gym_kuimaze.model import MazeModel
from gym_kuimaze.sensors import Sensor, make_sensors


def make_walkers(
    n: int,
    time_limit: int | None,
    /,
    map: MapLike = TEXTBOOK_MAP,
    action_probs: Mapping[str, float] | None = None,
    rewards: Rewards | Mapping[str, float] | None = None,
    start: StartLike | None = None,
    goals: Iterable[Position] | None = None,
    max_steps: int | None = None,
    cell_size: float | None = None,
    size: tuple[int, int] | None = None,
    map_seed: int | None = None,
    legend: LegendLike | None = None,
    sensors: str | Iterable[str | Sensor | type[Sensor]] | None = None,
    cell_rewards: CellRewardsLike | None = None,
    redraw: bool = False,
    dangers: float | None = None,
    detour: int | None = None,
    **unknown: object,
) -> BaseWalkers:
    """The arguments of `KuiMaze-v0`. Give those from `map` on to `gym.make` or `gym.make_vec`.

    Args:
        n: the number of copies, which the env supplies.
        time_limit: Gymnasium's step limit, which the env supplies.
        map: a generator's name, or a map in any form that `gridcore.as_map` takes.
        action_probs: the probabilities of moving "forward", "left", "right" and "backward" from the
            intended direction. A missing key is 0. By default they are 0.8, 0.1, 0.1 and 0.
        rewards: a `Rewards`, or a dict of its arguments.
        start: replaces the map's start with a cell, a list of cells to draw from, or "random".
        goals: the cells that replace the map's goals.
        max_steps: the step limit. By default it is 4 × the free cells, or with `redraw` 4 × all
            the cells, and at least 200.
        cell_size: as for `gridcore.load_map`.
        size: the (height, width) of a generated map, (11, 11) by default.
        map_seed: the seed of a generated map, 0 by default.
        legend: as for `gridcore.load_map`.
        sensors: names from `SENSORS`, perhaps with a setting as in "walls:0.1", and your own
            sensors. The default is "position", or "view" with `redraw`.
        cell_rewards: the reward for leaving single cells, by (row, column).
        redraw: whether each reset generates a new map, start and goal.
        dangers: with `redraw`, the probability of a danger in each free cell.
        detour: with `redraw`, the least number of steps by which the way to the goal exceeds the
            Manhattan distance. If no cell is so far round from the start, the most that there is.

    Returns:
        The copies of the world, for an env to run. The agent in each is called a walker.

    Raises:
        InputError: an argument is unknown, not valid, or in conflict with another.
        LimitError: a side is longer than 4096 cells, or the copies would not fit in memory.
    """
    checks.no_arguments(unknown, make_walkers)
    if not isinstance(redraw, bool | np.bool_):
        raise InputError(f"redraw must be True or False, not {redraw!r}")
    layout = map if isinstance(map, str) and map in LAYOUTS else None
    if layout is None and (size is not None or map_seed is not None or redraw):
        raise InputError(f"size, map_seed and redraw are for a generated map: {', '.join(LAYOUTS)}")
    size = (11, 11) if size is None else size
    slip = TEXTBOOK_SLIP if action_probs is None else action_probs
    if sensors is None:  # a position tells nothing about a maze that has just been drawn
        sensors = "view" if redraw else "position"
    chosen = make_sensors(sensors)
    if layout is not None and redraw:
        for_fixed_maps = {
            "start": start,
            "goals": goals,
            "map_seed": map_seed,
            "cell_rewards": cell_rewards,
            "cell_size": cell_size,
            "legend": legend,
        }
        for name, value in for_fixed_maps.items():
            if value is not None:
                raise InputError(
                    f"{name} is for one fixed map, and redraw gives a new one each time"
                )
        drawn = 0.0 if dangers is None else dangers, 0 if detour is None else detour
        return DrawnWalkers(layout, size, *drawn, slip, rewards, chosen, n, max_steps, time_limit)
    if detour is not None:
        raise InputError("detour is for redraw=True; on a fixed map, give start and goals")
    if dangers is not None:
        raise InputError("dangers is for redraw=True; on a fixed map, mark each with D")
    grid = as_map(
        map if layout is None else generate(layout, size, map_seed or 0), cell_size, legend
    )
    if goals is not None:
        grid = grid.marked(goals=goals)
    maze = Maze(grid, slip, rewards, cell_rewards=cell_rewards, start=start)
    if len(maze.positions) == 0:
        raise InputError("the map has no free cell")
    kind = PositionWalkers if [sensor.name for sensor in chosen] == ["position"] else Walkers
    return kind(maze, chosen, n, max_steps, time_limit)


class KuiMazeEnv(MazeModel, GridEnv):
    """`KuiMaze-v0`: the stochastic maze of Russell and Norvig's section 17.1.

    The sections below give the defaults. The unwrapped env has the planning methods and the exact
    models of [`MazeModel`][gym_kuimaze.model.MazeModel].

    ## Action Space
    `Discrete(4)`: 0 Up, 1 Right, 2 Down, 3 Left. A move goes as intended with probability 0.8, and
    to each side with probability 0.1. A move into a wall stays in place.

    ## Observation Space
    A `Dict` with an entry for each sensor. The default sensor is `position`, a (row, column).

    ## Rewards
    A reward is given for leaving a cell: +1 for a goal, -1 for a danger, and -0.04 for any other.

    ## Starting State
    The map's `S`, or a cell that is drawn from the argument `start`.
    `reset(options={"start": (r, c)})` chooses another. With `redraw`, each reset draws a new map,
    start and goal.

    ## Episode End
    The step out of a goal or a danger terminates it, and it is truncated after `max_steps`.

    ## Information
    `bumps` counts the bumps so far, and `is_success` says that the episode has ended at a goal.

    ## Arguments
    `render_mode`, and those of [`make_walkers`][gym_kuimaze.env.make_walkers].
    """

    batch: BaseWalkers
    make_batch = staticmethod(make_walkers)


class KuiMazeVectorEnv(MazeModel, GridVectorEnv):
    """Many copies of `KuiMazeEnv`, as `gym.make_vec("KuiMaze-v0", n)` makes them.

    It has the same planning methods and models as the single env.
    """

    batch: BaseWalkers
    make_batch = staticmethod(make_walkers)

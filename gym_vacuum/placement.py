"""Compiled steps of a reset: placing the dirt and the robot in a layout."""

import numpy as np

from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import DIRT, FREE, WALL
from gridcore.maps.generators import draw_layout, sprinkle
from gridcore.rng import below, uniform
from gym_vacuum.rules import QUIET, Effect

PLAN = np.dtype(
    [
        ("layout", np.int64),  # a generator's number, or -1 for the template
        ("probability", float),  # of dirt in each cell, or -1
        ("count", np.int64),  # of dirty cells, or -1; with neither, the template's dirt stays
        ("start", np.int64),  # an index among the fenced cells, or -1 for any free one
    ]
)


@kernel
def begin_all(
    robots: Array, cells: Array, which: Array, template: Array, width: int, plans: Array
) -> None:
    """Begin an episode in each of the rooms `which`."""
    plan = plans[0]
    for i in which:
        room = cells[i]
        if plan.layout >= 0:
            draw_layout(room, width, plan.layout, robots[i])
        else:
            for k in range(len(template)):
                room[k] = template[k]
        furnish(robots[i], room, plan)


@lean_kernel
def furnish(robot: Record, cells: Array, plan: Record) -> None:
    """Put the dirt and the robot into a layout of fenced cells."""
    robot.floor = cells.size - _count(cells, WALL)
    if plan.probability >= 0:
        _add_dirt_at_random(robot, cells, plan.probability)
    elif plan.count >= 0:
        _add_dirt_by_count(robot, cells, plan.count)
    start = plan.start if plan.start >= 0 else _nth_floor_cell(cells, below(robot, robot.floor))
    robot.cell = start
    robot.dirt_left = _count(cells, DIRT)
    robot.on_dirt = cells[start] == DIRT
    robot.intent = Effect.NOTHING.value
    robot.event, robot.bump = QUIET, False
    robot.steps = robot.bumps = 0


@lean_kernel
def _add_dirt_at_random(robot: Record, cells: Array, probability: float) -> None:
    """Make each cell dirty independently, conditioned on there being one or more dirty cells.

    Drawing the first dirty cell from its own distribution avoids retries, which a small probability
    would make endless.
    """
    first = uniform(robot) * robot.floor
    if probability > 0:
        log_clean = np.log1p(-probability)
        first = np.log1p(uniform(robot) * np.expm1(robot.floor * log_clean)) / log_clean
    index = _nth_floor_cell(cells, min(int(first), robot.floor - 1))
    cells[index] = DIRT
    sprinkle(robot, cells[index + 1 :], probability, DIRT)


@lean_kernel
def _add_dirt_by_count(robot: Record, cells: Array, count: int) -> None:
    """Make `count` cells dirty by selection sampling, so that every such set is equally likely."""
    left = robot.floor
    for k in range(cells.size):
        if cells[k] == FREE:
            if below(robot, left) < count:
                cells[k] = DIRT
                count -= 1
            left -= 1


@lean_kernel
def _count(cells: Array, code: int) -> int:
    total = 0
    for k in range(cells.size):
        total += cells[k] == code
    return total


@lean_kernel
def _nth_floor_cell(cells: Array, n: int) -> int:
    index = -1
    while n >= 0:
        index += 1
        n -= cells[index] != WALL
    return index

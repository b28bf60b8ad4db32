"""The vacuum world's rules. The single env, the vector env and the exact model all run these.

A room is an array of FREE, WALL and DIRT cells, with a rim of walls and a robot in it.
The agent's action is an intent; the actuators turn the intent into an effect; the effect changes
the room; and only then does the performance measure look at what happened.
"""

from enum import IntEnum

import numpy as np

from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import DIRT, FREE, STEPS, WALL
from gridcore.rng import choose, uniform


class Effect(IntEnum):
    """What can happen in a step. The first six are also what an agent can intend.

    Attributes:
        UP: the robot moves up a row, unless a wall is there.
        RIGHT: the robot moves right a column, unless a wall is there.
        DOWN: the robot moves down a row, unless a wall is there.
        LEFT: the robot moves left a column, unless a wall is there.
        SUCK: the robot's cell becomes clean.
        NOTHING: nothing changes. This is the intent of NoOp.
        DROP: the robot's cell becomes dirty.
    """

    UP = 0
    RIGHT = 1
    DOWN = 2
    LEFT = 3
    SUCK = 4
    NOTHING = 5
    DROP = 6


# An effect's result, its event, depends on the cell that it acts on: the next one for a move, or
# the robot's own.
# A table is faster than `if`s here, which random actions make unpredictable.
QUIET, CLEANED, DROPPED, BUMP = range(4)  # a bump's event is BUMP + the direction of the wall
EVENTS = np.full((len(Effect), DIRT + 1), QUIET, np.uint8)
EVENTS[: Effect.SUCK, WALL] = BUMP + np.arange(len(STEPS))
EVENTS[Effect.SUCK, DIRT] = CLEANED
EVENTS[Effect.DROP, FREE] = DROPPED

ROBOT = np.dtype(
    [
        ("dirt_left", np.int32),
        ("cell", np.uint32),
        ("bumps", np.int32),
        ("on_dirt", np.bool_),
        ("intent", np.uint8),  # of the last step
        ("event", np.uint8),  # of the last step
        ("bump", np.bool_),
        ("floor", np.int32),  # the number of cells that are not walls
        ("steps", np.int32),
        ("stream", np.uint64),
    ],
    align=True,
)

RULES = np.dtype(
    [
        ("intents", np.uint8, 6),  # by action
        ("exact", np.bool_),  # whether each effect is the intent
        ("terminates", np.bool_),  # whether the episode ends once all is clean
        ("effect_thresholds", float, (6, len(Effect) - 1)),  # by intent
        ("offsets", np.int64, len(Effect)),  # from the robot's cell to the one an effect acts on
        ("dirt_return", float),
        ("max_steps", np.int64),
        ("rewards", float, (6, BUMP + len(STEPS))),  # by intent and event
        ("clean_square", float),  # the reward for each clean cell
    ],
    align=True,
)


@lean_kernel
def step(robot: Record, cells: Array, action: int, rules: Record) -> tuple[float, bool, bool]:
    """Take one action in one room. Returns (reward, terminated, truncated)."""
    robot.intent = effect = rules.intents[np.uint8(action)]
    if not rules.exact:
        effect = np.uint8(choose(robot, rules.effect_thresholds[robot.intent]))
    apply(robot, cells, effect, rules)
    if rules.dirt_return > 0:
        return_dirt(robot, cells, rules.dirt_return)
    robot.steps += 1
    return score(robot, rules), is_over(robot, rules), robot.steps >= rules.max_steps


@lean_kernel
def apply(robot: Record, cells: Array, effect: int, rules: Record) -> None:
    """Change the room by one effect."""
    here = robot.cell
    target = np.uint32(here + rules.offsets[effect])
    content = cells[target]
    robot.event = event = EVENTS[effect, content]
    robot.bump = bump = event >= BUMP
    robot.bumps += bump
    robot.cell = here if bump else target
    robot.on_dirt = (bump & robot.on_dirt) | (content == DIRT)
    if event in (CLEANED, DROPPED):
        robot.on_dirt = dropped = event == DROPPED
        robot.dirt_left += 1 if dropped else -1
        cells[target] = DIRT if dropped else FREE


@kernel
def return_dirt(robot: Record, cells: Array, probability: float) -> None:
    """Make each clean cell dirty with that probability.

    The gap to the next such cell has a geometric distribution, so one draw skips all between.
    """
    index = -1.0
    while True:
        index += 1 + np.floor(np.log1p(-uniform(robot)) / np.log1p(-probability))
        if index >= cells.size:
            break
        if cells[int(index)] == FREE:
            cells[int(index)] = DIRT
            robot.dirt_left += 1
    robot.on_dirt = cells[robot.cell] == DIRT


@lean_kernel
def score(robot: Record, rules: Record) -> float:
    """The reward for the step just taken."""
    clean_squares = robot.floor - robot.dirt_left
    return rules.rewards[robot.intent, robot.event] + rules.clean_square * clean_squares


@lean_kernel
def is_over(robot: Record, rules: Record) -> bool:
    return rules.terminates & (robot.dirt_left == 0)

"""The maze's rules. Stepping, the exact model and the planning methods all come from here.

Free cells are the states, numbered row by row. `neighbours[s, d]` is where direction `d` leads
from state `s`. An action goes in its own direction or, with some probability, is turned first.
"""

import numpy as np

from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import DANGER, GOAL, STEPS, WALL
from gridcore.rng import choose, peek

TURNS = ("forward", "right", "backward", "left")  # by the number of right turns

WALL_COUNT_NOISE, WALLS_NOISE, USERS_NOISE = range(3)  # independent sources of `noise`

BUMPED = 4  # it shares a byte with an action, since a larger record steps more slowly

WALKER = np.dtype(
    [
        ("bumps", np.int32),
        ("is_success", np.bool_),  # has left through a goal
        ("last_move", np.uint8),  # its action, plus BUMPED if it hit a wall
        ("resets", np.uint16),  # since the stream was seeded
        ("state", np.uint32),
        ("steps", np.int32),
        ("stream", np.uint64),
    ],
    align=True,
)


@lean_kernel
def is_terminal(role: int) -> bool:
    return (role == GOAL) | (role == DANGER)


@lean_kernel
def successor(neighbours: Array, state: int, action: int, turn: int) -> int:
    return neighbours[state, (action + turn) & 3]


@kernel
def number_states(cells: Array) -> tuple[Array, Array, Array]:
    """(each cell's state or -1, each state's position, each state's neighbours)."""
    height, width = cells.shape
    numbers = np.full((height + 2, width + 2), -1, np.int32)  # with a fence of walls around it
    free = cells != WALL
    positions = np.empty((free.sum(), 2), np.int32)
    state = 0
    for row in range(height):
        for column in range(width):
            if free[row, column]:
                numbers[row + 1, column + 1] = state
                positions[state, 0], positions[state, 1] = row, column
                state += 1
    neighbours = np.empty((state, 4), np.int32)
    for state, (row, column) in enumerate(positions):
        for direction, (dr, dc) in enumerate(STEPS):
            beside = numbers[row + 1 + dr, column + 1 + dc]
            neighbours[state, direction] = beside if beside >= 0 else state  # a wall: stay put
    return numbers[1:-1, 1:-1], positions, neighbours


@lean_kernel
def begin(walker: Record, state: int) -> None:
    walker.state = state
    walker.steps = walker.bumps = walker.last_move = 0
    walker.is_success = False
    walker.resets += 1  # so that resets with no step between them get different noise


@lean_kernel
def step(
    walker: Record,
    action: int,
    neighbours: Array,
    roles: Array,
    rewards: Array | None,
    rules: Record,
) -> tuple[float, bool, bool]:
    """A reward is paid on leaving a state, so the step out of a terminal ends the episode.

    `rewards` has an entry for each state. It is None where a state's role decides its reward.
    """
    state = walker.state
    role = roles[state]
    ends = is_terminal(role)
    after = successor(neighbours, state, action, choose(walker, rules.turn_thresholds))
    walker.state = state if ends else np.uint32(after)
    bump = (after == state) & ~ends
    walker.last_move = action + BUMPED * bump
    walker.bumps += bump
    walker.is_success = role == GOAL
    walker.steps += 1
    reward = rules.rewards[role] if rewards is None else rewards[state]
    return reward, ends, walker.steps >= rules.max_steps


@lean_kernel
def noise(walker: Record, source: int) -> float:
    """A draw from [0, 1) for a sensor at this moment. It does not disturb the walk's own draws."""
    moment = (np.int64(walker.resets) << 32) + walker.steps
    return peek(walker, 4 * moment + source)


@kernel
def outcomes(
    neighbours: Array, roles: Array, turn_probabilities: Array
) -> tuple[Array, Array, Array]:
    """A `TabularMDP`'s offsets, successors and probabilities, with repeats merged."""
    end = len(neighbours)
    turns: Array = np.flatnonzero(turn_probabilities)
    offsets = np.zeros(4 * end + 1, np.int32)
    successors = np.empty(4 * end * len(turns), np.int32)
    probabilities = np.empty(4 * end * len(turns))
    k = 0
    for state in range(end):
        for action in range(4):
            if is_terminal(roles[state]):
                successors[k], probabilities[k] = end, 1.0
                k += 1
            else:
                staying = 0.0  # only bumps can repeat a successor
                for turn in turns:
                    after = successor(neighbours, state, action, turn)
                    successors[k], probabilities[k] = after, turn_probabilities[turn]
                    k += after != state
                    staying += (after == state) * turn_probabilities[turn]
                if staying > 0:
                    successors[k], probabilities[k] = state, staying
                    k += 1
            offsets[4 * state + action + 1] = k
    return offsets, successors[:k], probabilities[:k]

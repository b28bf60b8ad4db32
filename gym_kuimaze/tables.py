"""What a picture of a maze is given, as arrays by state number."""

from collections.abc import Mapping

import numpy as np

from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.models.by_state import ByState, action_number, entries, real
from gym_kuimaze.maze import Maze


def value_table(maze: Maze, values: ByState) -> Array:
    """A terminal that a dict leaves out is worth its reward."""
    if isinstance(values, Mapping):
        found = zip(maze.states, _entries("value", values, maze), strict=True)
        values = [maze.get_reward(s) if value is None else real(value, s) for s, value in found]
    return _checked("values", values, (len(maze.positions),))


def policy_table(maze: Maze, policy: ByState) -> Array:
    """The action of a terminal is never drawn, so it is 0 where a dict leaves it out."""
    if isinstance(policy, Mapping):
        found = zip(maze.states, _entries("action", policy, maze), strict=True)
        policy = [0 if action is None else action_number(action, 4, s) for s, action in found]
    return _checked("policy", policy, (len(maze.positions),)).astype(np.int64)


def action_value_table(maze: Maze, action_values: ByState) -> Array:
    """A dict has a dict by action, or four numbers, for each state. What it lacks is NaN."""
    if not isinstance(action_values, Mapping):
        return _checked("action_values", action_values, (len(maze.positions), 4))
    table = np.full((len(maze.positions), 4), np.nan)
    for s, row in enumerate(_entries("action value", action_values, maze)):
        state = maze.states[s]
        if isinstance(row, Mapping):
            for action, value in row.items():
                table[s, action_number(action, 4, state)] = real(value, state)
        elif row is not None:
            table[s] = _checked(f"the action values of {state!r}", row, (4,))
    return table


def _entries(what: str, table: Mapping[object, object], maze: Maze) -> list[object]:
    return entries(what, table, maze.states, maze.terminal.item)


def _checked(name: str, given: object, shape: tuple[int, ...]) -> Array:
    array = numbers(name, given)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape} in this maze, not {array.shape}")
    return array

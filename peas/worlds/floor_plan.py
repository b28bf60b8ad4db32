"""Where on a map the states of an env lie, for pictures of values and searches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agents.textbook.search_problem import Table, end_states, goal_states, outcomes_in
from gridcore import GridMap
from gridcore.jit import Array
from gridcore.maps.cells import STEPS
from gym_kuimaze import Maze


@dataclass(frozen=True, eq=False)
class FloorPlan:
    maze: Maze  # only to draw on; its rules are not the env's
    states: Array  # the env's state in each free cell, row by row
    actions: Array  # the env's actions that move up, right, down and left
    table_shape: tuple[int, int]  # the env's counts of states and actions
    end_states: frozenset[int] = frozenset()  # entering one ends the episode, as a hole does

    @classmethod
    def of_maze(cls, maze: Maze) -> "FloorPlan":
        count = len(maze.positions)
        return cls(maze, np.arange(count), np.arange(4), (count, 4))

    @classmethod
    def of_table(cls, table: Table, shape: tuple[int, int], starts: Array) -> "FloorPlan | None":
        """For states that are numbered row by row. None unless the actions are the four moves.

        A cell that no step enters, such as the cliff of CliffWalking, is drawn as a wall.
        """
        symbols, moved = np.full(len(table), "#"), np.zeros((4, 4))
        for state, action, (probability, after, _, _) in outcomes_in(table):
            if action >= 4:
                return None
            step = after // shape[1] - state // shape[1], after % shape[1] - state % shape[1]
            if step in STEPS:
                moved[action, STEPS.index(step)] += probability
            if after != state:
                symbols[after] = "."
        # Slips to the two sides cancel, which leaves the direction that an action is meant for.
        directions = (moved - np.roll(moved, 2, axis=1)).argmax(axis=1)
        if len(set(directions.tolist())) < 4:
            return None
        symbols[starts] = "S" if len(starts) == 1 else "."
        ends = frozenset(end_states(table))
        symbols[list(ends)] = "D"
        symbols[list(goal_states(table))] = "G"
        maze = Maze(GridMap.from_text("\n".join(map("".join, symbols.reshape(shape)))))
        states = np.flatnonzero(symbols != "#")
        return cls(maze, states, np.argsort(directions), (len(table), 4), ends)

    def cells_of(self, states: Sequence[object]) -> Array:
        """The (row, column) of each state, which is given by its number or is that pair already."""
        given = np.array(states, int)
        return given if given.ndim == 2 else self.maze.positions[self.states.searchsorted(given)]

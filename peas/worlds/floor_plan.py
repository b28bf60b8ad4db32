"""Where on a map the states of an env lie, for pictures of values and searches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from agents.textbook.search_problem import (
    Problem,
    Table,
    as_search_problem,
    end_states,
    goal_states,
    outcomes_in,
)
from gridcore import GridMap
from gridcore.jit import Array
from gridcore.maps.cells import STEPS
from gym_kuimaze import Maze
from gym_kuimaze.search import MazeSearch

if TYPE_CHECKING:
    from gridcore.drawing import Board, ColourScale

NO_ACTION = -1  # in a policy, for a state that gets no arrow


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """It takes and gives states and actions by the env's own numbers."""

    _maze: Maze  # to draw on; only in a `MazeMap` are its rules the env's
    states: Array  # the env's state in each free cell, row by row
    actions: Array  # the env's actions that move up, right, down and left
    table_shape: tuple[int, int]  # the env's counts of states and actions
    end_states: frozenset[int] = frozenset()  # entering one ends the episode, as a hole does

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

    @property
    def grid(self) -> GridMap:
        return self._maze.grid

    @property
    def positions(self) -> Array:
        """The (row, column) of each of `states`."""
        return self._maze.positions

    def cells_of(self, states: Sequence[object]) -> Array:
        """The (row, column) of each state, which is given by its number or is that pair already."""
        given = np.array(states, int)
        return given if given.ndim == 2 else self.positions[self.states.searchsorted(given)]

    def draw(
        self,
        caption: str,
        values: Array | None = None,
        policy: Array | None = None,
        q: Array | None = None,
        path: Array | None = None,
        scale: "ColourScale | None" = None,
    ) -> Array:
        """A picture of the values, the policy, the action values `q` and a path of cells."""
        from gym_kuimaze.picture import draw_values

        by_cell = None if values is None else values[self.states]
        directions = np.append(np.argsort(self.actions), NO_ACTION)  # NO_ACTION is the last index
        arrows = None if policy is None else directions[policy[self.states]]
        by_direction = None if q is None else q[self.states][:, self.actions]
        return draw_values(self._maze, by_cell, arrows, by_direction, path, caption, scale)

    def painted(self, cells: Array, colours: Array) -> "Board":
        """The map, with each of those cells in its colour."""
        from gridcore.drawing import Board
        from gym_kuimaze.picture import ground_of, mark_roles

        ground = ground_of(self.grid)
        ground[tuple(cells.T)] = colours
        board = Board(ground)
        mark_roles(board, self.grid)
        return board


class MazeMap(FloorPlan):
    """The floor plan of a maze, whose states are its free cells and have no other names."""

    def __init__(self, maze: Maze) -> None:
        count = len(maze.positions)
        super().__init__(maze, np.arange(count), np.arange(4), (count, 4))

    @classmethod
    def of(cls, source: object) -> "MazeMap | None":
        """The map of a bare maze or of a search in one, and None for anything else."""
        maze = source.maze if isinstance(source, MazeSearch) else source
        return cls(maze) if isinstance(maze, Maze) else None

    @property
    def start(self) -> int | None:
        """The state in which every episode starts, if there is just one."""
        return self._maze.start

    @property
    def terminal(self) -> Array:
        """For each state, whether it ends the episode."""
        return self._maze.terminal

    def route(self, policy: Array) -> Array:
        """The cells that the policy leads through from the start, if no move slips."""
        states: dict[int, None] = {}
        state, neighbours = self.start, self._maze.neighbours
        while state is not None and state not in states:
            states[state] = None
            state = None if self.terminal[state] else neighbours.item(state, policy[state])
        return self.positions[list(states)]

    def search_problem(self) -> Problem:
        """The maze with exact moves."""
        return as_search_problem(MazeSearch(self._maze))

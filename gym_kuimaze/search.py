"""The maze as a search problem: exact moves, and a cost for leaving each cell."""

import math
from collections.abc import Mapping

from gridcore import checks
from gridcore.errors import InputError
from gridcore.maps.cells import DANGER, GOAL, SYMBOLS, WALL
from gridcore.models.overrides import overridden
from gym_kuimaze.maze import Maze
from gym_kuimaze.states import Action, State

COSTS = dict.fromkeys(range(len(SYMBOLS)), 1) | {DANGER: 10, GOAL: 0}
SEARCH_METHODS = ("get_goals", "is_goal", "get_actions", "get_transition_result")


class MazeSearch:
    """A maze as a search problem, with exact moves. A danger is costly but not terminal.

    Args:
        maze: the maze.
        costs: the cost of leaving a cell, by cell code. By default it is 10 for a danger, 0 for a
            goal, and 1 for any other cell.

    Raises:
        InputError: a cost is neither a finite number nor `math.inf`.
    """

    def __init__(self, maze: Maze, costs: Mapping[int, float] | None = None) -> None:
        self.maze = maze
        self._costs = {**COSTS, **(costs or {})}
        for cost in self._costs.values():
            if cost != math.inf:
                checks.number("a cost other than inf", cost)
        self._goals = {State(*goal) for goal in maze.grid.goals}
        walked = [cost for code, cost in self._costs.items() if code not in (WALL, GOAL)]
        self._cheapest = min(filter(math.isfinite, walked), default=0)

    def get_start(self) -> State:
        """The first state. Raises `InputError` unless the maze has exactly one start."""
        if self.maze.grid.start is None and len(self.maze.starts):
            raise InputError("a search needs one start, and this maze draws its start from several")
        if self.maze.grid.start is None:
            raise InputError("the map has no start")
        return State(*self.maze.grid.start)

    def get_goals(self) -> set[State]:
        """The goal cells."""
        return set(self._goals)

    def is_goal(self, state: State) -> bool:
        """Whether `state` is one of `get_goals()`."""
        return state in (self.get_goals() if overridden(self, ["get_goals"]) else self._goals)

    def get_actions(self, state: State) -> list[Action]:
        """The four actions, or none in a wall or outside the map."""
        (row, column), (height, width) = state, self.maze.grid.shape
        inside = 0 <= row < height and 0 <= column < width
        return (
            self.maze.get_actions(state) if inside and self.maze.numbers[row, column] >= 0 else []
        )

    def get_transition_result(self, state: State, action: Action) -> tuple[State, float]:
        """(the next state, the cost of leaving this one). A bump costs as much as a move."""
        maze, number = self.maze, self.maze.number_of(state)
        if action not in range(4):
            raise InputError(f"{action!r} is not an action")
        after = maze.states[maze.neighbours.item(number, action)]
        return after, self._costs[maze.roles.item(number)]

    def heuristic(self, state: State) -> float:
        """The Manhattan distance to the nearest goal, at the lowest cost: never too high.

        It is 0 if the goals, the actions or their results are overridden, since a shortcut or a
        cheaper step would make that distance an overestimate.
        """
        if overridden(self, SEARCH_METHODS):
            return 0
        row, column = state
        distances = (abs(row - goal.r) + abs(column - goal.c) for goal in self._goals)
        return self._cheapest * min(distances, default=0)

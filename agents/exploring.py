"""An agent for a maze that it has never seen: it maps its views, and explores to find the goal."""

import heapq
import math
from collections.abc import Sequence

import numpy as np

from agents.base import Observation
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, FREE, GOAL, STEPS, WALL, Position

KnownMap = dict[Position, int]  # what is in each cell that has been seen
UNSEEN_PER_SEEN = 4  # the most unseen cells that a search expands, for each seen one


class ExploringAgent:
    """Walks to the nearest unseen cell until it has seen the goal, and then to the goal.

    It needs the sensor `view`. Without `position` it takes the likeliest outcome of its last move
    that fits its map, and begins a new map if none does.

    Args:
        turn_probabilities: the probabilities that a move goes forward, right, backward and left.
        danger_cost: how many extra steps it would take to avoid a certain danger.
        size: the maze's height and width, if it knows them. It plans no way beyond those.
    """

    def __init__(
        self,
        turn_probabilities: Sequence[float],
        danger_cost: float,
        size: tuple[float, float] = (math.inf, math.inf),
    ) -> None:
        self._turns = [(turn, p) for turn, p in enumerate(turn_probabilities) if p > 0]
        self._turns.sort(key=lambda pair: -pair[1])
        self._danger_cost, self._size = danger_cost, size
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self.position: Position = (0, 0)
        self._action: int | None = None
        self._forget()

    def act(self, observation: Observation) -> int:
        around = _cells_in(observation["view"])
        if "position" in observation:
            row, column = observation["position"].tolist()
            self.position = row, column
        elif self._action is not None:
            self._locate(self._action, around)
        self._see(around)
        if self.position not in self._plan:  # an unnoticed slip has spoiled the map
            self._forget()
            self._see(around)
        self._action = self._plan.get(self.position, 0)
        return self._action

    def _forget(self) -> None:
        self.known: KnownMap = {}
        self._goal: Position | None = None
        self._plan: dict[Position, int] = {}  # the action in each cell of the way

    def _see(self, around: KnownMap) -> None:
        """Add a view to the map. Plan again if it shows anything new, or after a slip."""
        seen = _shifted(around, self.position)
        new = {cell: code for cell, code in seen.items() if cell not in self.known}
        self.known |= new
        self._goal = next((cell for cell, code in new.items() if code == GOAL), self._goal)
        if new or self.position not in self._plan:
            self._plan = self._search()

    def _locate(self, action: int, around: KnownMap) -> None:
        for cell, _ in self._outcomes(self.position, action):
            if all(self.known.get(c, code) == code for c, code in _shifted(around, cell).items()):
                self.position = cell
                return
        self._forget()

    def _outcomes(self, cell: Position, action: int) -> list[tuple[Position, float]]:
        """Where an action can lead on the map, the likeliest turn first."""
        outcomes = []
        for turn, probability in self._turns:
            dr, dc = STEPS[(action + turn) % 4]
            after = cell[0] + dr, cell[1] + dc
            outcomes.append((cell if self.known.get(after) == WALL else after, probability))
        return outcomes

    def _is_too_far(self, cell: Position) -> bool:
        """Whether no maze of its size could hold both that cell and the agent."""
        (row, column), (height, width) = self.position, self._size
        return abs(cell[0] - row) >= height or abs(cell[1] - column) >= width

    def _search(self) -> dict[Position, int]:
        """Uniform-cost search, in which a move costs 1 and its risk. Empty if there is no way.

        The way to a goal may cross unseen cells. If a wrong map walls the goal in, the search would
        go on through them for ever, so their number is limited.
        """
        costs, unseen_left = {self.position: 0.0}, UNSEEN_PER_SEEN * len(self.known)
        came_from: dict[Position, tuple[Position, int]] = {}
        frontier = [(0.0, self.position)]
        while frontier:
            cost, cell = heapq.heappop(frontier)
            if self._is_too_far(cell):
                continue
            is_unseen = cell not in self.known
            if cell == self._goal or (is_unseen and self._goal is None):
                plan = {cell: 0}  # any action leaves the goal
                while cell != self.position:
                    cell, action = came_from[cell]
                    plan[cell] = action
                return plan
            if cost > costs[cell] or (is_unseen and unseen_left == 0):
                continue
            unseen_left -= is_unseen
            for action in range(4):
                outcomes = self._outcomes(cell, action)
                risk = sum(p for after, p in outcomes if self.known.get(after) == DANGER)
                ahead, total = outcomes[0][0], cost + 1 + risk * self._danger_cost
                if self.known.get(ahead) != DANGER and total < costs.get(ahead, math.inf):
                    costs[ahead], came_from[ahead] = total, (cell, action)
                    heapq.heappush(frontier, (total, ahead))
        return {}


def _cells_in(view: Array) -> KnownMap:
    """What a view shows, with the agent at (0, 0)."""
    codes, radius = np.select(view.astype(bool), (WALL, GOAL, DANGER), FREE), view.shape[1] // 2
    return {
        (row - radius, column - radius): code
        for row, line in enumerate(codes.tolist())
        for column, code in enumerate(line)
    }


def _shifted(cells: KnownMap, by: Position) -> KnownMap:
    return {(row + by[0], column + by[1]): code for (row, column), code in cells.items()}

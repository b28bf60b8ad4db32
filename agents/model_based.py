"""Reflex agents with state (Russell and Norvig, figure 2.12)."""

from collections import deque

from agents.base import BaseAgent, Observation, TwoCellAgent
from gridcore.maps.cells import DIRECTIONS, STEPS, Position


class TwoCellModelAgent(TwoCellAgent):
    """Remembers which of the two cells it has seen clean, and rests once both are."""

    def reset(self, seed: int | None = None) -> None:
        self.seen_clean: set[int] = set()

    def act(self, observation: Observation) -> int:
        if observation["dirty"]:
            return self.actions["Suck"]
        self.seen_clean.add(observation["location"])
        if len(self.seen_clean) == 2:
            return self.actions["NoOp"]
        return self.actions["Left" if observation["location"] else "Right"]


class ModelBasedAgent(BaseAgent):
    """Maps the room from its bumps, goes to the nearest unknown cell, and rests if none is left.

    Its start is (0, 0) on its own map. It takes its moves to be exact, so slipping misleads it.

    Attributes:
        position: where it believes that it is.
        floor: the cells that it has stood on.
        walls: the cells that it has bumped into.
    """

    needs = ("dirty", "bump")

    def reset(self, seed: int | None = None) -> None:
        self.position: Position = (0, 0)
        self.floor: set[Position] = {self.position}
        self.walls: set[Position] = set()
        self.plan: list[str] = []  # moves, last first
        self.heading_for: Position | None = None
        self.explored = False

    def act(self, observation: Observation) -> int:
        self.update_state(bump=observation["bump"])
        if observation["dirty"]:
            return self.actions["Suck"]
        if not self.plan and not self.explored:
            self.plan = self.way_to_unknown()
            self.explored = not self.plan
        if self.explored:
            return self.actions["NoOp"]
        move = self.plan.pop()
        self.heading_for = beside(self.position, move)
        return self.actions[move]

    def update_state(self, bump: bool) -> None:
        """Put the result of the last move on the map: a wall after a bump, and otherwise floor."""
        if self.heading_for is None:  # the last action was no move
            return
        if bump:
            self.walls.add(self.heading_for)
            self.plan = []
        else:
            self.position = self.heading_for
            self.floor.add(self.position)
        self.heading_for = None

    def way_to_unknown(self) -> list[str]:
        """The moves to the nearest unknown cell, last first, found by breadth-first search."""
        came_from: dict[Position, tuple[Position, str]] = {}
        frontier = deque([self.position])
        while frontier:
            cell = frontier.popleft()
            if cell not in self.floor:
                way = []
                while cell != self.position:
                    cell, move = came_from[cell]
                    way.append(move)
                return way
            for move in self.moves:
                neighbour = beside(cell, move)
                if neighbour not in came_from and neighbour not in self.walls:
                    came_from[neighbour] = cell, move
                    frontier.append(neighbour)
        return []


_STEP_OF = dict(zip(DIRECTIONS, STEPS, strict=True))


def beside(cell: Position, move: str) -> Position:
    """The cell that `move` leads to from `cell`."""
    return cell[0] + _STEP_OF[move][0], cell[1] + _STEP_OF[move][1]

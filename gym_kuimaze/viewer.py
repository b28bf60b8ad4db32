"""Pictures of a walk through the maze."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from gridcore.drawing import Board, colours, compose
from gridcore.jit import Array
from gridcore.maps.cells import DIRECTIONS, Position
from gridcore.models.pomdp import Percept
from gridcore.wording import (
    counted,
    narration,
    percept_in_words,
    planes_in_words,
    reading_in_words,
    walls_in_words,
)
from gym_kuimaze import sensors
from gym_kuimaze.maze import Maze
from gym_kuimaze.picture import belief_board, mark_roles, reward_ground, write_cell_rewards
from gym_kuimaze.rules import BUMPED
from gym_kuimaze.sensing import SensorSet

_WORDS: dict[type, Callable[[Array], str]] = {
    sensors.PositionSensor: lambda cell: f"at {reading_in_words(cell)}",
    sensors.WallCountSensor: lambda count: f"{counted(int(count), 'wall')} around",
    sensors.WallSensor: walls_in_words,
    sensors.ViewSensor: lambda planes: planes_in_words("view", planes, ["wall", "goal", "danger"]),
}


class ShownWalkers(Protocol):
    """What the viewer reads of a batch."""

    records: Array

    def maze_of(self, index: int) -> Maze: ...

    def position(self, index: int) -> Position: ...

    @property
    def sensing(self) -> SensorSet: ...


class Tracker(Protocol):
    """A filter: it keeps the probability of each state."""

    @property
    def belief(self) -> Array: ...

    def begin(self, observation: Percept) -> object: ...

    def step(self, action: int, observation: Percept) -> object: ...


class WalkerViewer:
    """Shows the map, the walker, its trail, the action, the percept and the score.

    Set `tracker` before a reset, to see its belief beside the truth.
    """

    def __init__(self, walkers: ShownWalkers, index: int) -> None:
        self.walkers, self.index = walkers, index
        self.score = 0.0
        self.tracker: Tracker | None = None
        self._steps_at_exit = 0  # 1 on reaching a terminal; the next step leaves the maze
        self.percept: Mapping[str, Array] = {}
        self.trail: deque[Position] = deque(maxlen=2000)

    def follow(self, reward: float, percept: Mapping[str, Array]) -> None:
        """Note a reset or a step."""
        walker = self.walkers.records[self.index]
        self.score += reward
        self.percept = percept
        if walker["steps"] == 0:
            self.score = 0.0
            self.trail.clear()
            self._steps_at_exit = 0
        self.trail.append(self.walkers.position(self.index))
        if self.tracker is not None:
            if walker["steps"] == 0:
                self.tracker.begin(percept)
            elif not self._steps_at_exit:
                self.tracker.step(int(walker["last_move"]) % BUMPED, percept)
        self._steps_at_exit += bool(self.walkers.maze_of(self.index).terminal[walker["state"]])

    def narration(self) -> list[str]:
        """The last action and the percept, in words."""
        walker = self.walkers.records[self.index]
        action = DIRECTIONS[walker["last_move"] % BUMPED] if walker["steps"] else None
        return narration(
            action, percept_in_words(self.percept, self.walkers.sensing.sensors, _WORDS)
        )

    def frame(self, hint: str = "", notes: Sequence[str] = ()) -> Array:
        maze = self.walkers.maze_of(self.index)
        side = 600 if self.tracker is None or max(maze.grid.shape) > 8 else 400
        board = Board(reward_ground(maze), side=side)
        board.line(list(self.trail), colours.SKY)
        mark_roles(board, maze.grid)
        write_cell_rewards(board, maze)
        board.disc(self.trail[-1], colours.BLUE, 0.25, least=5)
        panels = [board.panel("" if self.tracker is None else "The world")]
        if self.tracker is not None:
            beside = belief_board(maze, self.tracker.belief, side)
            panels.append(beside.panel("The belief: the probability of each cell"))
        facts = (
            f"step {self.walkers.records['steps'][self.index]} · score {round(self.score, 12):zg}"
        )
        ending = "one more step exits" if self._steps_at_exit == 1 else ""
        caption = " · ".join(filter(None, [facts, ending, hint]))
        return compose(panels, caption, notes=notes or self.narration())

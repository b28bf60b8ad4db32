"""Pictures of a vacuum world."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from gridcore.drawing import Board, colours, compose
from gridcore.jit import Array
from gridcore.maps.cells import Position, position_of
from gridcore.wording import (
    narration,
    percept_in_words,
    planes_in_words,
    reading_in_words,
    walls_in_words,
)
from gym_vacuum import sensors
from gym_vacuum.room import Room
from gym_vacuum.rules import BUMP, Effect

_SPECKS = ((-0.17, -0.12, 0.1), (0.02, 0.18, 0.12), (0.2, -0.1, 0.08), (-0.22, 0.17, 0.05))
_VISITED = colours.pale(colours.SKY, 0.22)
_GREYS = np.linspace(colours.FLOOR, colours.WALL, 21).astype(np.uint8)
_SQUARES = "AB"  # the names of the two-cell world's cells
_WORDS: dict[type, Callable[[Array], str]] = {
    sensors.DirtSensor: lambda dirty: "dirty" if dirty else "clean",
    sensors.BumpSensor: lambda bump: "bump" if bump else "no bump",
    sensors.SquareSensor: lambda square: f"in {_SQUARES[square]}",
    sensors.LocationSensor: lambda cell: f"at {reading_in_words(cell)}",
    sensors.WallSensor: walls_in_words,
    sensors.ViewSensor: lambda planes: planes_in_words("view", planes, ["wall", "dirty cell"]),
    sensors.MapSensor: lambda planes: planes_in_words("map", planes, ["wall", "dirty cell"]),
}


class ShownRooms(Protocol):
    """What the viewer reads of a batch."""

    records: Array
    shape: tuple[int, int]
    sensors: list[sensors.Sensor]
    intents: list[Effect]
    action_names: tuple[str, ...]

    def room(self, index: int) -> Room: ...


class MappingAgent(Protocol):
    """An agent that draws a map, with positions counted from its start."""

    @property
    def position(self) -> Position: ...

    @property
    def floor(self) -> Collection[Position]: ...

    @property
    def walls(self) -> Collection[Position]: ...


@runtime_checkable
class FilteringAgent(Protocol):
    """An agent whose belief is a probability distribution."""

    def marginals(self) -> tuple[Array, Array, Array]:
        """For each cell of the room, the probabilities of a wall, of dirt and of the robot."""


class RoomViewer:
    """Shows walls, dirt, the robot, its trail, its bumps, the action, the percept and the score.

    Set `believer` to a `MappingAgent` or a `FilteringAgent` to see its belief beside the truth.
    """

    def __init__(self, rooms: ShownRooms, index: int) -> None:
        self.rooms, self.index = rooms, index
        self.believer: MappingAgent | FilteringAgent | None = None
        self.percept: Mapping[str, Array] = {}
        self._begin()

    def _begin(self) -> None:
        self.score, self.start = 0.0, self._position()
        self.trail = deque([self.start], maxlen=40)
        self.visited = np.zeros(self.rooms.shape, bool)
        self.bumps: set[tuple[Position, int]] = set()

    def follow(self, reward: float, percept: Mapping[str, Array]) -> None:
        """Note a reset or a step."""
        robot, position = self.rooms.records[self.index], self._position()
        self.score += reward
        self.percept = percept
        if robot["steps"] == 0:
            self._begin()
        if position != self.trail[-1]:
            self.trail.append(position)
        self.visited[position] = True
        if robot["bump"]:  # after a slip, the wall is not on the side that was intended
            self.bumps.add((position, int(robot["event"]) - BUMP))

    def narration(self) -> list[str]:
        """The last action and the percept, in words."""
        robot, action = self.rooms.records[self.index], None
        if robot["steps"]:
            action = self.rooms.action_names[self.rooms.intents.index(robot["intent"])]
        return narration(action, percept_in_words(self.percept, self.rooms.sensors, _WORDS))

    def frame(self, hint: str = "", notes: Sequence[str] = ()) -> Array:
        room = self.rooms.room(self.index)
        ground = np.full((*room.walls.shape, 3), colours.FLOOR, np.uint8)
        ground[self.visited], ground[room.walls] = _VISITED, colours.WALL
        board = self._board(ground)
        if board.detailed:
            for row, column in np.argwhere(room.dirt).tolist():
                _draw_dirt(board, row, column)
            for position, direction in self.bumps:
                board.edge(position, direction, colours.ORANGE)
        else:
            ground[room.dirt] = colours.pale(colours.ORANGE, 0.8)
            board = self._board(ground)
        board.line(list(self.trail), colours.SKY)
        colour = colours.VERMILION if room.bump else colours.BLUE
        _draw_robot(board, room.position, colour, on_dirt=room.dirt[room.position])
        panels = [board.panel("The world" if self.believer else "")]
        if isinstance(self.believer, FilteringAgent):
            panels.append(self._probabilities(self.believer).panel("What the agent believes"))
        elif self.believer:
            panels.append(self._belief(self.believer).panel("What the agent believes"))
        facts = f"step {room.steps} · score {self.score:g} · dirt left {room.dirt_left}"
        return compose(
            panels, f"{facts} · {hint}" if hint else facts, notes=notes or self.narration()
        )

    def _belief(self, agent: MappingAgent) -> Board:
        ground = np.full((*self.visited.shape, 3), colours.UNKNOWN, np.uint8)
        for cells, colour in ((agent.floor, _VISITED), (agent.walls, colours.WALL)):
            places = np.array(list(cells), int).reshape(-1, 2) + self.start
            inside = ((places >= 0) & (places < self.visited.shape)).all(axis=1)
            ground[tuple(places[inside].T)] = colour
        board = self._board(ground)
        _draw_robot(board, np.add(agent.position, self.start).tolist(), colours.BLUE)
        return board

    def _probabilities(self, agent: FilteringAgent) -> Board:
        """A likelier wall is darker. The area of dirt and of the robot shows their probability."""
        walls, dirt, robot = agent.marginals()
        ground = _GREYS[np.rint(walls * (len(_GREYS) - 1)).astype(int)]
        board = self._board(ground)
        for row, column in np.argwhere(dirt > 0.02).tolist():
            _draw_dirt(board, row, column, dirt[row, column] ** 0.5)
        for row, column in np.argwhere(robot > 0.005).tolist():
            board.disc((row, column), colours.BLUE, 0.3 * robot[row, column] ** 0.5, least=1.5)
        return board

    def _board(self, ground: Array) -> Board:
        board = Board(ground, side=380 if max(ground.shape) <= 20 else 700)
        if Effect.UP not in self.rooms.intents:  # the two-cell world
            for column, name in enumerate(_SQUARES):
                board.text((-0.38, column - 0.4), name, size=0.19)
        return board

    def _position(self) -> Position:
        return position_of(int(self.rooms.records["cell"][self.index]), self.rooms.shape[1])


def _draw_dirt(
    board: Board, row: float, column: float, scale: float = 1.0, spread: float = 1.0
) -> None:
    for down, right, radius in _SPECKS:
        board.disc((row + spread * down, column + spread * right), colours.DIRT, radius * scale)


def _draw_robot(
    board: Board, position: Sequence[float], colour: colours.Colour, on_dirt: bool = False
) -> None:
    """A ring, through which the dirt beneath it shows."""
    board.disc(position, colour, 0.41, least=7)
    board.disc(position, colours.PAPER, 0.28, least=4.5)
    if on_dirt and board.cell >= 24:
        _draw_dirt(board, position[0], position[1], spread=0.72, scale=0.85)
    elif on_dirt:
        board.disc(position, colours.DIRT, 0.17, least=3)

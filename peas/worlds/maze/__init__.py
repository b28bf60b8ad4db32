"""The tasks of the stochastic maze, with its optimum within a step limit."""

from peas.worlds.maze.drawn import DrawnMazeTask, is_drawn_anew
from peas.worlds.maze.task import MAZE, MazeTask, map_of

__all__ = ["MAZE", "DrawnMazeTask", "MazeTask", "is_drawn_anew", "map_of"]

"""The tasks of the stochastic maze, with its optimum within a step limit."""

from gym_kuimaze import KuiMazeEnv
from gym_kuimaze.drawn import DrawnWalkers
from peas.worlds.grid import GridTask
from peas.worlds.maze.drawn import DrawnMazeTask
from peas.worlds.maze.subclassed import SubclassedMazeTask
from peas.worlds.maze.task import MAZE, MazeTask, map_of

__all__ = ["MAZE", "MazeTask", "map_of", "task_for_maze"]


def task_for_maze(core: KuiMazeEnv) -> type[GridTask]:
    if isinstance(core.batch, DrawnWalkers):
        return DrawnMazeTask
    return SubclassedMazeTask if core.has_own_rules else MazeTask

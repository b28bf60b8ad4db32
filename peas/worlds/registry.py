"""Which task is for which env."""

from typing import TypeVar

import gymnasium as gym

from gridcore.errors import InputError
from gridcore.registration import entry_point_of
from gridcore.wrappers import Env, modelled
from peas.worlds.grid import GridTask
from peas.worlds.maze import DrawnMazeTask, MazeTask
from peas.worlds.task import Task
from peas.worlds.toy_text import ToyTextTask
from peas.worlds.vacuum import RoomTask, TwoCellTask

BUILT_IN: dict[str, type[GridTask]] = {
    task.env_id: task for task in (TwoCellTask, RoomTask, MazeTask)
}
MAP_WORLD = MazeTask.env_id  # the world that a map stands for, where no env is named
# The first that suits is used.
_TASKS: list[type[Task]] = [DrawnMazeTask, *BUILT_IN.values(), ToyTextTask, Task]

Kind = TypeVar("Kind", bound=type[Task])


def register_task(task: Kind) -> Kind:
    """A class decorator: use this `Task` for its `env_class`, in place of any earlier one.

    Args:
        task: a subclass of `Task` that sets `env_class`.

    Returns:
        The same class.

    Raises:
        InputError: `task` is not such a subclass.
    """
    if not (isinstance(task, type) and issubclass(task, Task)) or task.env_class is gym.Env:
        raise InputError("register_task takes a subclass of peas.Task that sets env_class")
    _TASKS.insert(0, task)
    return task


def task_for_id(env_id: str) -> type[Task]:
    """The built-in task of any id that makes one of our envs, flat or not; otherwise `Task`."""
    by_entry_point = {entry_point_of(name): task for name, task in BUILT_IN.items()}
    return by_entry_point.get(entry_point_of(env_id.rpartition(":")[2]), Task)


def task_of(env: Env | Task) -> Task:
    """The task of an env, wrappers and all. Raises `InputError` if it is no Gymnasium env."""
    if isinstance(env, Task):
        return env
    if not isinstance(env, gym.Env):
        raise InputError(f"expected one Gymnasium env or its id, not {env!r:.80}")
    return next(task for task in _TASKS if task.suits(modelled(env)))(env)

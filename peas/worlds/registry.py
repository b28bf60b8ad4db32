"""Which task is for which env."""

from collections.abc import Mapping
from typing import TypeVar

import gymnasium as gym

from gridcore.errors import InputError
from gridcore.registration import entry_point_of
from gridcore.wrappers import Env, Wrapping
from peas.worlds.arguments import Json
from peas.worlds.grid import GridTask
from peas.worlds.maze import MazeTask, task_for_maze
from peas.worlds.model_env import ModelEnvTask
from peas.worlds.task import Origin, Task
from peas.worlds.toy_text import ToyTextTask
from peas.worlds.vacuum import RoomTask, TwoCellTask

BUILT_IN: dict[str, type[GridTask]] = {
    task.env_id: task for task in (TwoCellTask, RoomTask, MazeTask)
}
MAP_WORLD = MazeTask.env_id  # the world that a map stands for, where no env is named
_TASKS: list[type[Task]] = [*BUILT_IN.values(), ModelEnvTask]  # the first that fits is used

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


def task_for_id(env_id: str) -> type[GridTask]:
    """The built-in task of any id that makes one of our envs, flat or not; or else their base."""
    by_entry_point = {entry_point_of(name): task for name, task in BUILT_IN.items()}
    return by_entry_point.get(entry_point_of(env_id.rpartition(":")[2]), GridTask)


def from_format_1(env_id: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
    """Today's arguments for the world that these made when runs and sweeps had format 1."""
    return BUILT_IN.get(env_id, GridTask).from_format_1(arguments)


def task_of(env: Env | Task, origin: Origin | None = None) -> Task:
    """The task of an env, wrappers and all. Raises `InputError` if it is no Gymnasium env."""
    if isinstance(env, Task):
        return env
    if not isinstance(env, gym.Env):
        raise InputError(
            f"expected one Gymnasium env or its id, not {env!r:.80}; gridcore.ModelEnv makes the "
            "env of rules or of a model"
        )
    inner = Wrapping(env).inner
    kind = next((task for task in _TASKS if isinstance(inner, task.env_class)), Task)
    if kind is Task and isinstance(inner.observation_space, gym.spaces.Discrete):
        kind = ToyTextTask if hasattr(inner, "P") else Task
    elif kind is MazeTask:
        kind = task_for_maze(inner)  # type: ignore[arg-type]
    return kind._made(env, origin)

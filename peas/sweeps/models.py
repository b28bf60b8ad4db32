"""A study's entries that are named as `peas solve` takes them, such as model files and families."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gridcore import LAYOUTS
from gridcore.maps.files import naming
from peas.common import plugins
from peas.common.fingerprint import digest
from peas.planning.problems import PlanningProblem, problem_of
from peas.worlds import Task, World, table_digest
from peas.worlds.arguments import Json
from peas.worlds.models import is_model_file


@dataclass(frozen=True)
class ModelWorld(World):
    """`env` names a problem as `peas solve` takes it. A model file travels in `content`."""

    content: bytes = field(default=b"", repr=False)

    @classmethod
    def named(cls, name: str, arguments: Mapping[str, Json], folder: Path) -> "ModelWorld":
        with naming(name):
            path = folder / Path(name).expanduser()
            content = path.read_bytes() if is_model_file(name) else b""
        return cls(name, dict(arguments), folder=folder.absolute(), content=content)

    @property
    def code(self) -> list[str]:
        return [self.env] if plugins.names_code(self.env) else []

    @contextmanager
    def unpacked(self) -> Iterator[World]:
        """The same world, whose model file is on this machine meanwhile."""
        if not self.content:
            yield World(self.env, self.arguments, folder=self.folder)
            return
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, Path(self.env).name)).write_bytes(self.content)
            yield World(path.name, self.arguments, folder=path.parent)

    def task(self, **more: object) -> Task:
        with self.unpacked() as world:
            return world.task(**more)


def names_generator(name: str) -> bool:
    """Whether `name` is a generator of mazes, as in `rooms:40`."""
    return name.partition(":")[0] in LAYOUTS and not plugins.names_code(name)


def content_digest(world: World) -> list[str]:
    """What tells one version of a model file from another; nothing for any other world."""
    return [digest(world.content)] if isinstance(world, ModelWorld) and world.content else []


def problem_in(world: World) -> tuple[PlanningProblem, str]:
    """The world as a problem for planners, and the digest of a model that may differ each time.

    Raises `NoExactAnswer` or `LimitError` if the world has no model.
    """
    if not isinstance(world, ModelWorld):
        task = world.task()
        return PlanningProblem.of_task(str(world), task), table_digest(task)
    arguments = dict(world.arguments)
    if not world.code:
        arguments.pop("max_steps", None)  # it is for the agents
    with world.unpacked() as local:
        problem = problem_of(local.env, arguments, folder=local.folder, side=51)
    arrays = problem.mdp.arrays if world.code else ()
    return problem, "" if world.content else digest(b"".join(array.tobytes() for array in arrays))

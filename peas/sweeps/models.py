"""A study's entries that are models to plan in, and not envs to play in."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gridcore import LAYOUTS
from gridcore.families import FAMILIES
from gridcore.maps.files import naming
from gridcore.models.files import MODEL_SUFFIXES
from peas.common import plugins
from peas.common.fingerprint import digest
from peas.planning.problems import Problem, problem_of
from peas.worlds import World, table_digest
from peas.worlds.arguments import Json


@dataclass(frozen=True)
class ModelWorld(World):
    """`env` names a problem as `peas solve` takes it. A model file travels in `content`."""

    content: bytes = field(default=b"", repr=False)

    @classmethod
    def named(cls, name: str, arguments: Mapping[str, Json], folder: Path) -> "ModelWorld":
        with naming(name):
            content = (folder / Path(name).expanduser()).read_bytes() if _is_file(name) else b""
        return cls(name, dict(arguments), folder=folder.absolute(), content=content)

    @property
    def code(self) -> list[str]:
        return [self.env] if plugins.names_code(self.env) else []


def names_model(name: str) -> bool:
    """Whether `name` is a model file, a family of models, or a generator of mazes."""
    kind = name.partition(":")[0]
    return _is_file(name) or (kind in (*FAMILIES, *LAYOUTS) and not plugins.names_code(name))


def content_digest(world: World) -> list[str]:
    """What tells one version of a model file from another; nothing for any other world."""
    return [digest(world.content)] if isinstance(world, ModelWorld) and world.content else []


def problem_in(world: World) -> tuple[Problem, str]:
    """The world as a problem for planners, and the digest of a model that may differ each time.

    Raises `NoExactAnswer` or `LimitError` if the world has no model.
    """
    if not isinstance(world, ModelWorld):
        task = world.task()
        return Problem.of_task(str(world), task), table_digest(task)
    if world.content:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, Path(world.env).name)).write_bytes(world.content)
            return problem_of(path.name, world.arguments, folder=path.parent), ""
    problem = problem_of(world.env, world.arguments, folder=world.folder, side=51)
    arrays = problem.mdp.arrays if world.code else ()
    return problem, digest(b"".join(array.tobytes() for array in arrays))


def _is_file(name: str) -> bool:
    return Path(name).suffix.lower() in MODEL_SUFFIXES

"""What `solve` and `bench` can be asked to work on."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym

from agents.textbook.search_problem import Problem as SearchProblem
from agents.textbook.search_problem import as_search_problem
from gridcore import LAYOUTS, ModelEnv, Rules, TabularMDP, TabularPOMDP
from gridcore.errors import InputError
from gridcore.maps.files import naming
from gridcore.other_formats import refuse_other_formats
from gridcore.wrappers import Env
from peas.common import plugins
from peas.common.failures import blaming
from peas.worlds import MAP_WORLD, Task, World, floor_plan_of, require_known_rules, task_of
from peas.worlds.floor_plan import FloorPlan, MazeMap
from peas.worlds.maze import map_of
from peas.worlds.models import is_model_file, model_named, names_model


@dataclass(frozen=True, eq=False)
class PlanningProblem:
    """A model to plan in. One that comes from a maze has its `map`, for text and pictures.

    `source` is the env or the POMDP that the problem was given as, if it was.
    """

    name: str
    build: Callable[[], TabularMDP]
    map: MazeMap | None = None
    source: Env | TabularPOMDP | None = None
    fully_observed: bool = True  # if not, the MDP shows an agent more than the env's sensors do

    @functools.cached_property
    def mdp(self) -> TabularMDP:
        return self.build()

    def floor_plan(self) -> FloorPlan | None:
        """Where the model's states lie, if they are the cells of a grid."""
        if self.map is None and isinstance(self.source, gym.Env):
            return floor_plan_of(task_of(self.source))
        return self.map

    def model_map(self) -> MazeMap | None:
        """The map, unless a subclass of the maze has states or actions of its own."""
        fits = self.map is not None and self.map.table_shape == self.mdp.rewards.shape
        return self.map if fits else None

    def search_problem(self) -> SearchProblem:
        """Raises `InputError` unless this is a maze, or a toy-text env with exact moves."""
        if isinstance(self.source, gym.Env):
            return as_search_problem(self.source)
        if self.map is None:
            raise InputError("the searches are for mazes, and for toy-text envs with exact moves")
        return self.map.search_problem()

    @classmethod
    def of_task(cls, name: str, task: Task) -> "PlanningProblem":
        """Raises `NoExactAnswer` or `LimitError` if the task has no model."""
        require_known_rules(task)
        if (plan := map_of(task)) is not None:  # a search in a maze needs no model
            return cls(name, task.model, plan, task.env, task.fully_observed)
        mdp = task.model()
        return cls(name, lambda: mdp, None, task.env, task.fully_observed)


def problem_of(
    source: object,
    arguments: Mapping[str, object] | None = None,
    seed: int = 0,
    folder: Path = Path(),
    side: int | None = None,
) -> PlanningProblem:
    """The problem that a name or an object stands for.

    A name is a map file, map text, a generator with or without its size (`rooms:20x30`), a model
    file, a family of models with or without its size (`garnet:5000`), an env's id, or
    `file.py:name` for a function that makes an env or a model. None is the textbook's maze.
    `arguments` go to the env, the family or the function, `seed` to a generator or a family, and
    `side` is the size of a generated map that gives none. Files are found from `folder`.
    """
    arguments = dict(arguments or {})
    if not isinstance(source, str | Path | None):
        return _of_object(getattr(source, "__name__", type(source).__name__), source)
    name = "4×3" if source is None else str(source)
    kind, _, size = name.partition(":")
    with naming(name):
        refuse_other_formats(Path(name))
    if is_model_file(name) or (names_model(name) and not os.path.isfile(folder / name)):
        return _of_object(name, model_named(name, arguments, folder, seed))
    if kind in LAYOUTS and not plugins.names_code(name):
        if size or (side and "size" not in arguments):
            arguments["size"] = _sides(size or str(side))
        if isinstance(arguments.get("size"), int):
            arguments["size"] = [arguments["size"]] * 2
        if not arguments.get("redraw"):
            arguments.setdefault("map_seed", seed)
        world = World.of(MAP_WORLD, arguments, kind)
    elif plugins.names_code(name) and name.rpartition(":")[2] not in gym.registry:
        made = plugins.load(name, folder)
        if isinstance(made, type) and issubclass(made, Rules):
            made = functools.partial(ModelEnv, made)
        with blaming(f"calling {name}"):
            is_maker = callable(made) and not isinstance(made, TabularMDP)
            made = made(**arguments) if is_maker else made  # type: ignore[assignment]
        return _of_object(name, made)
    elif not os.path.exists(folder / name) and re.search(r"-v\d+$", name):
        world = World.of(name, arguments, folder=folder)
    else:
        world = World.of(MAP_WORLD, arguments, None if source is None else name, folder)
    return PlanningProblem.of_task(name, world.task())


def _of_object(name: str, source: object) -> PlanningProblem:
    if isinstance(source, PlanningProblem):
        return source
    source = ModelEnv(source) if isinstance(source, Rules) else source
    if isinstance(source, gym.Env) and isinstance(source.action_space, gym.spaces.Discrete):
        return PlanningProblem.of_task(source.spec.id if source.spec else name, task_of(source))
    if isinstance(source, TabularPOMDP):
        return PlanningProblem(name, functools.partial(_refuse_pomdp, name), source=source)
    mdp = TabularMDP.of(source)
    return PlanningProblem(name, lambda: mdp, MazeMap.of(source))


def _refuse_pomdp(name: str) -> TabularMDP:
    raise InputError(f"{name} is a POMDP, and these planners need an MDP; `peas solve` takes it")


def _sides(size: str) -> list[int]:
    if not re.fullmatch(r"\d+([x×,]\d+)?", size):
        raise InputError(f"a generator's size is written as 51 or 20x30, not {size!r}")
    sides = [int(side) for side in re.split("[x×,]", size)]
    return [sides[0], sides[-1]]

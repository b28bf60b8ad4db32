"""Reading a study, and checking it whole before any work starts.

The checks that make an env or an agent run in a worker process, like the jobs. So the sweep's own
process never runs the user's code, and nothing in that code can end it, stall it or print for it.
"""

import dataclasses
import functools
import itertools
import math
import pickle
import tomllib
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from agents import Unsuitable
from gridcore.errors import InputError, LimitError, NoExactAnswer, PeasError
from gridcore.maps.files import naming
from gridcore.maps.files.text import read_text
from peas.common import plugins
from peas.common.failures import UserCodeError, describe
from peas.common.worker import CallFailed, Worker
from peas.sweeps.jobs import Series
from peas.sweeps.models import ModelWorld, names_generator, problem_in
from peas.sweeps.planners import DEFAULT_TIME_LIMIT, TimePlanner
from peas.sweeps.study import Study, StudyPart
from peas.sweeps.studyfile import MAX_JOBS, MAX_WORLDS, EnvTable, parse
from peas.sweeps.work import ScoreAgent, TrainLearner, Work
from peas.worlds import BUILT_IN, World, default_episodes, require_known_rules
from peas.worlds.arguments import OBJECT, Json, plain, texts_in
from peas.worlds.models import names_model
from peas.worlds.twins import named_id

T = TypeVar("T")
CHECK_LIMIT = 60.0  # seconds for making an agent or a learner, if the study sets no time limit


def read_study(
    study: Path | Mapping[str, object], worker: Worker, skip_unsuited: bool = False
) -> Study:
    """Read a study file, or a dict with its keys, and check it with the help of `worker`.

    Files are found from the study file's folder; for a dict, from the current one. Raises
    `InputError` for a fault in the study, and `LimitError` if it is too large. With
    `skip_unsuited`, an agent or learner that does not suit a world is no fault: the study's
    `unsuited` then holds the reason, under the env's id and the agent's name.
    """
    if isinstance(study, Mapping):
        contents = plain(study)
        for text in texts_in(contents):
            if text.startswith(OBJECT):
                raise InputError(
                    f"a study holds only names and data, not {text.removeprefix(OBJECT)[1:]}; "
                    "put it in a file, and name it as file.py:name"
                )
        return _Reader(Path.cwd(), worker, skip_unsuited).read(cast(dict[str, Json], contents))
    with naming(study):
        contents = tomllib.loads(read_text(study, max_bytes=2**20))
        return _Reader(study.parent, worker, skip_unsuited).read(contents)


class _Reader:
    def __init__(self, folder: Path, worker: Worker, skip_unsuited: bool) -> None:
        self._folder, self._worker, self._skip_unsuited = folder, worker, skip_unsuited
        self._unsuited: dict[tuple[str, str], str] = {}
        self._version_of = functools.cache(functools.partial(plugins.version_of, folder=folder))
        self._broken: set[str] = set()  # work that could not be checked, and is not tried again

    def read(self, contents: Mapping[str, object]) -> Study:
        top = parse(contents)
        tables = [own.within(top) for own in top.envs]
        if sum(max(1, len(t.maps)) * math.prod(map(len, _varied(t))) for t in tables) > MAX_WORLDS:
            raise LimitError(f"it has more than {MAX_WORLDS:,} worlds")
        parts, has_envs = [], not all(names_model(table.id) for table in tables)
        for own, table in zip(top.envs, tables, strict=True):
            is_for_planners = names_model(table.id) and table.planners and has_envs
            if is_for_planners or names_generator(table.id):  # the agents at the top are for envs
                table = table.model_copy(update={"agents": own.agents, "train": own.train})
            if (terms := table.model_fields_set & {"gamma", "tol"}) and not table.planners:
                raise InputError(f"{', '.join(terms)} would apply to planners, and there are none")
            maps: Sequence[str | None] = [name.strip(" ") for name in table.maps] or (None,)
            for map_name, values in itertools.product(maps, itertools.product(*_varied(table))):
                arguments = table.set | dict(zip(table.vary, values, strict=True))
                world = self._world(table, arguments, map_name)
                with naming(str(world)):
                    series = self._series(table, world, needs_model=bool(own.planners))
                parts.append(StudyPart(world, arguments, series))
        everything = [series for part in parts for series, _ in part.series]
        if top.planners and not any(isinstance(one.work, TimePlanner) for one in everything):
            raise InputError("planners need an env that has a model, and none of these has")
        _refuse_repeats(everything)
        seeds = range(top.seeds) if isinstance(top.seeds, int) else top.seeds
        study = Study(parts, seeds, self._folder.absolute(), top.test_seed, self._unsuited)
        if len(study) > MAX_JOBS:
            raise LimitError(f"{len(study):,} jobs are over the limit of {MAX_JOBS:,}")
        return study

    def _world(self, table: EnvTable, arguments: dict[str, Json], map_name: str | None) -> World:
        """Where only planners run, the user's function may make any model in place of an env."""
        only_planners = not (table.agents or table.train)
        is_function = plugins.names_code(table.id) and only_planners and map_name is None
        if names_generator(table.id) and not (only_planners and table.planners):
            raise InputError(f"{table.id} is a generator, which takes planners and nothing else")
        if not (names_model(table.id) or names_generator(table.id) or is_function):
            return World.of(table.id, arguments, map_name, self._folder)
        if map_name is not None:
            raise InputError(f"{table.id} takes no map")
        return ModelWorld.named(table.id, arguments, self._folder)

    def _series(
        self, table: EnvTable, world: World, needs_model: bool
    ) -> list[tuple[Series, Series]]:
        registration, limit = _registration(world.env), table.time_limit
        gamma: float | None = table.gamma
        if isinstance(world, ModelWorld) and "gamma" not in table.model_fields_set:
            gamma = None

        def series_of(work: Work) -> Series:
            code = {name: self._version_of(name) for name in [*world.code, *work.code()]}
            # The limit is meant for the user's code, and a built-in world's optimum runs none.
            series = Series(world, work, work.job_limit(limit), code, registration)
            unlimited = series.is_optimum and not series.owner
            return dataclasses.replace(series, time_limit=None) if unlimited else series

        bare = series_of(Work("making the env"))
        try:
            has_agents = bool(table.agents or table.train)
            inspection = functools.partial(_inspect, bool(table.planners), has_agents)
            episodes, no_model = self._ask(inspection, bare, limit and max(limit, CHECK_LIMIT))
        except CallFailed as error:
            raise InputError(f"making the env failed: {error}") from None
        episodes = table.episodes or episodes
        if no_model and (needs_model or not has_agents):
            raise InputError(f"planners need a model, but {no_model}")
        terms = gamma, table.tol, limit or DEFAULT_TIME_LIMIT
        works: list[Work] = [
            *(ScoreAgent.of(name, episodes, table.returns, self._folder) for name in table.agents),
            *(TrainLearner.of(changes, episodes, table.returns) for changes in table.train),
            *(TimePlanner(name, *terms) for name in table.planners if not no_model),
        ]
        if not works:
            raise InputError("there is nothing to run: name agents, train or planners")
        works = list(filter(None, (self._checked(series_of(work), limit) for work in works)))
        return [(series_of(work), series_of(cast(Work, work.optimum()))) for work in works]

    def _checked(self, series: Series, time_limit: float | None) -> Work | None:
        """If the user's code fails, that is left for its jobs to report, and the others go on."""
        work = series.work
        if work.name not in self._broken:
            limit = (time_limit or CHECK_LIMIT) if work.code() else None
            try:
                return self._ask(work.checked, series, limit)
            except (CallFailed, UserCodeError):
                self._broken.add(work.name)
            except Unsuitable as error:
                if not self._skip_unsuited:
                    raise
                self._unsuited[series.world.env, work.name] = str(error)
                return None
        return work

    def _ask(self, question: Callable[[World], T], series: Series, limit: float | None) -> T:
        # One process does all the checks; but once it has run the user's code, it does no jobs.
        owner = self._worker.owner or (series.owner and "checking")
        answer = self._worker.call(functools.partial(_answer, question, series), limit, owner)
        if isinstance(answer, PeasError):
            raise answer
        return answer


def _answer(question: Callable[[World], T], series: Series) -> T | PeasError:
    try:
        series.register()
        return question(series.world)
    except Unsuitable as error:
        return Unsuitable(str(error))
    except BaseException as error:
        refused = isinstance(error, ValueError | OSError) and not isinstance(error, UserCodeError)
        return InputError(str(error)) if refused else UserCodeError(describe(error))


def _inspect(has_planners: bool, has_agents: bool, world: World) -> tuple[int, str]:
    """The usual number of episodes; and if there are planners but no model, the reason."""
    if isinstance(world, ModelWorld) and not has_agents:
        problem_in(world)
        return 1, ""
    task = world.task()
    if has_agents:
        task.env.reset(seed=0)
    try:
        if has_planners:
            require_known_rules(task)
            task.model()
    except (NoExactAnswer, LimitError) as error:
        return default_episodes(task), str(error)
    return default_episodes(task), ""


def _registration(env: str) -> EnvSpec | None:
    """What a worker needs in order to know an id that was registered in this process."""
    if named_id(env) in BUILT_IN or (spec := gym.registry.get(env)) is None:
        return None
    try:
        is_importable = b"__main__" not in pickle.dumps(spec)
    except (pickle.PicklingError, AttributeError, TypeError):
        is_importable = False
    if not is_importable:
        raise InputError("workers cannot import this env; put it in a file, named as file.py:name")
    return spec


def _varied(table: EnvTable) -> list[list[Json]]:
    return cast(list[list[Json]], list(table.vary.values()))


def _refuse_repeats(everything: list[Series]) -> None:
    seen: set[Hashable] = set()
    for series in everything:
        label = f"{series.work.name} on {series.world}"
        marks = {(series.work.kind, label), (series.identity, series.world.map_name)}
        if marks & seen:
            raise InputError(f"the job {label} is listed twice")
        seen |= marks

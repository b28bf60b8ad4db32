"""The kinds of work that a job can do in a world. All of it runs in worker processes."""

import dataclasses
import inspect
import json
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple, Self, TypeVar

from agents import Agent
from gridcore.errors import InputError
from peas.common import plugins
from peas.common.failures import blaming
from peas.common.files import Row
from peas.common.fingerprint import digest, noting_paths
from peas.common.serving import report_progress, untimed
from peas.scoring.comparison import optimum_of, run_episodes
from peas.scoring.roster import make_agent, run_of
from peas.training import Run, load_agent, new_learner, train, tuned_settings
from peas.training.formats import CHECKPOINT, RECORD
from peas.worlds import Task, World, checking, table_digest
from peas.worlds.arguments import Json, texts_in

Files = dict[str, bytes]
T = TypeVar("T")
SEED = "{seed}"  # in an agent's name, this stands for each seed


class Seeds(NamedTuple):
    training: int
    test: int  # chooses the episodes that are scored
    repetition: int  # varies the agent's own random choices in them


@dataclass(frozen=True)
class Work:
    """What a job does. `name` is what the tables call it."""

    kind: ClassVar[str] = ""
    is_seeded: ClassVar[bool] = True  # if not, it is done once, and not for each seed
    name: str

    def identity(self) -> object:
        """What the user chose, as far as it bears on the result."""
        raise NotImplementedError

    def defaults(self) -> object:
        """What peas-gym chose, as far as it bears on the result."""
        return None

    def code(self) -> list[str]:
        """Each `file.py:name` or `module:name` that the work loads."""
        return [self.name] if plugins.names_code(self.name) else []

    def optimum(self) -> "Work | None":
        """The work that finds the optimum beside which this result is shown."""
        return None

    def checked(self, world: World) -> Self:
        """This work with its defaults filled in. Raises `InputError` if it does not suit."""
        return self

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        """The result, and the files of a training run."""
        raise NotImplementedError

    def job_limit(self, time_limit: float | None) -> float | None:
        """The time limit of the whole job, given that of the study."""
        return time_limit

    def _loading(self) -> AbstractContextManager[None]:
        """Loading a built-in learner, and so perhaps torch, does not count towards the limit."""
        return nullcontext() if self.code() else untimed()


@dataclass(frozen=True)
class FindOptimum(Work):
    """The optimum of a seed's episodes, or the reason why there is none."""

    kind = "optimum"
    episodes: int

    def identity(self) -> object:
        return self.episodes

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        task = world.task()
        row = optimum_of(task, task.starts(self.episodes, seeds.test), reporting)[1]
        return row | {"model": table_digest(task)}, {}


@dataclass(frozen=True)
class Scoring(Work):
    """Work that ends by playing episodes."""

    episodes: int
    returns: bool  # whether the result keeps each episode's score

    def optimum(self) -> Work:
        return FindOptimum("the optimum", self.episodes)

    def _score(self, task: Task, agent: Agent, seeds: Seeds) -> Row:
        starts = task.starts(self.episodes, seeds.test)
        with checking(task) as as_played:
            scores, row = run_episodes(task, agent, reporting(starts, ""), seeds.repetition)
        if as_played:  # it takes the place of the optimum that the jobs share
            row |= optimum_of(task, starts, as_played=as_played)[1]
        row |= {"returns": scores.tolist()} if self.returns else {}
        return row | {"model": table_digest(task), "test_seed": seeds.test}


@dataclass(frozen=True)
class ScoreAgent(Scoring):
    """Score an agent. The files of a trained one travel with the job."""

    kind = "agent"
    files: Files = field(default_factory=dict, repr=False)
    files_digest: str = ""
    learner: str = ""  # what follows the @, for a run of a user's learner

    @classmethod
    def of(cls, name: str, episodes: int, returns: bool, folder: Path) -> "ScoreAgent":
        if (run := run_of(name, folder)) is None:
            return cls(name, episodes, returns)
        files = _read_files(run.folder, (RECORD, CHECKPOINT))
        return cls(name, episodes, returns, files, digest(b"".join(files.values())), run.learner)

    def code(self) -> list[str]:
        if not self.files:
            return super().code()
        return [self.learner] if self.learner else []

    def identity(self) -> object:
        return self.name, self.episodes, self.returns, self.files_digest

    def checked(self, world: World) -> Self:
        if self._maker(world) is None:  # a maker may be slow, so only its jobs call it
            make_agent(self.name, world.task(), world.folder)
        return self

    def _maker(self, world: World) -> Callable[..., object] | None:
        """If each seed has an agent of its own, the function of `task` and `seed` that gives it."""
        if SEED in self.name:
            return lambda task, seed: self.name.replace(SEED, str(seed))
        if self.files or not self.code():
            return None
        found = plugins.load(self.name, world.folder)
        with suppress(TypeError, ValueError):  # it is no function, or it is written in C
            if {"task", "seed"} <= inspect.signature(found).parameters.keys():
                return None if inspect.isclass(found) else found
        return None

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        task, began = world.task(), time.perf_counter()
        make = None
        if not self.files:
            with noting_paths():
                given: object = self.name
                if make := self._maker(world):
                    with blaming(self.name):
                        given = make(task=world.env, seed=seeds.training)
                agent = make_agent(given, task, world.folder)
        else:
            with _temporary_folder() as folder, self._loading():
                for name, content in self.files.items():
                    (folder / name).write_bytes(content)
                run = f"{folder}@{self.learner}" if self.learner else str(folder)
                agent = make_agent(run, task, world.folder)
            began = time.perf_counter()
        row = self._score(task, agent, seeds) | ({"per_seed": True} if make else {})
        return row | {"seconds": time.perf_counter() - began}, {}


@dataclass(frozen=True)
class TrainLearner(Scoring):
    """Train a learner, and score it. The run's files come back with the score."""

    kind = "train"
    changes: dict[str, Json]  # `algo`, and the settings that the study gives
    settings: dict[str, Json] | None = None  # all of them, once it is checked

    @classmethod
    def of(cls, changes: Mapping[str, Json], episodes: int, returns: bool) -> "TrainLearner":
        if not isinstance(algo := changes.get("algo"), str):
            raise InputError("each table in train needs an algo, as text in quotes")
        words = [f"{key}={json.dumps(value)}" for key, value in changes.items() if key != "algo"]
        return cls(" ".join([algo, *words]), episodes, returns, dict(changes))

    def identity(self) -> object:
        return self.changes, self.episodes, self.returns

    def defaults(self) -> object:
        return self.settings

    def code(self) -> list[str]:
        return sorted(filter(plugins.names_code, texts_in(self.changes)))

    def checked(self, world: World) -> Self:
        settings = tuned_settings(world, self.changes, world.folder)
        new_learner(Run(world, settings))
        return dataclasses.replace(self, settings=settings.values)

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        with self._loading():
            run = Run(world, tuned_settings(world, self.changes, world.folder), seeds.training)
            if not self.code() and not world.code:
                new_learner(run)  # torch loads more of itself for the first optimiser
        with _temporary_folder() as folder:
            spent = train(run, folder, report=lambda steps, words: report_progress())
            task = world.task()
            row = self._score(task, load_agent(folder, task, run.settings), seeds)
            files = _read_files(folder, (RECORD, CHECKPOINT, "curve.csv"))
        return row | {"seconds": spent["seconds"], "training_steps": spent["steps"]}, files


def reporting(items: Collection[T], title: str, /) -> Iterable[T]:
    """Tells the sweep after each item that the job has not stalled."""
    for item in items:
        yield item
        report_progress()


def _read_files(folder: Path, names: Iterable[str]) -> Files:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)

"""A job: one piece of work in one world with one seed. It can travel to another machine."""

import functools
import json
import traceback
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from importlib import import_module, metadata
from pathlib import Path

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from gridcore.errors import InputError
from peas.common import plugins
from peas.common.failures import describe
from peas.common.files import Row
from peas.common.fingerprint import Fingerprint, Inputs, digest, recording
from peas.common.serving import untimed
from peas.sweeps.models import content_digest
from peas.sweeps.work import Files, Seeds, Work
from peas.worlds import World
from peas.worlds.arguments import plain


@dataclass(frozen=True)
class Series:
    """One piece of work in one world. With each seed, it makes a job."""

    world: World
    work: Work
    time_limit: float | None = None
    code: Mapping[str, str] = field(default_factory=dict)  # each `file.py:name`, and its version
    registration: EnvSpec | None = None  # of an id that a new process may not know

    @functools.cached_property
    def identity(self) -> str:
        """A digest of what the user chose. The order of keys in a table makes no difference."""
        world, work = self.world, self.work
        chosen = world.env, world.arguments, work.kind, work.identity()
        return _digest_of(*chosen, self.code, *content_digest(world))

    @functools.cached_property
    def defaults(self) -> str:
        """A digest of what was chosen for the user. If that changes, the jobs run again."""
        spec = self.registration
        registered = spec and plain([spec.entry_point, spec.kwargs, spec.max_episode_steps])
        release = this_release() if self.is_optimum else None  # a later one may prove more
        return _digest_of(self.work.defaults(), registered, release)

    @property
    def is_optimum(self) -> bool:
        return self.work.kind == "optimum"

    @property
    def owner(self) -> Hashable:
        """Stands for the user's code that the jobs run, and is empty if they run none."""
        entry_point = str(self.registration.entry_point) if self.registration else "gymnasium."
        names = list(self.code)
        return tuple(names if entry_point.startswith("gymnasium.") else [*names, entry_point])

    def register(self) -> None:
        if self.registration is not None:
            gym.registry.setdefault(self.registration.id, self.registration)


@dataclass(frozen=True)
class Job:
    series: Series
    seed: int
    test_seed: int | None = None  # None if `seed` chooses the scored episodes too

    @property
    def seeds(self) -> Seeds:
        if self.test_seed is None:
            return Seeds(self.seed, self.seed, repetition=0)
        return Seeds(self.seed, self.test_seed, repetition=self.seed)

    @property
    def key(self) -> str:
        """Equal for jobs that the user means to be the same."""
        seeds = tuple(self.seeds) if self.series.work.is_seeded else None
        return _digest_of(self.series.identity, seeds)

    @property
    def names(self) -> Row:
        world, work = self.series.world, self.series.work
        where = {"env": world.env, "map": world.map_name, "arguments": world.settings}
        return where | {"kind": work.kind, "agent": work.name, "seed": self.seed}

    def __str__(self) -> str:
        return f"{self.series.work.name} on {self.series.world} with seed {self.seed}"


@dataclass(frozen=True)
class Result:
    """A failure is a result too: its row holds an `error`."""

    row: Row
    files: Files = field(default_factory=dict)  # of a training run
    fingerprint: Fingerprint = field(default_factory=dict)
    failed_on_data: bool = False  # it failed after opening, or missing, a data file of its own


def run_job(job: Job) -> Result:
    """Do the job in this process, which is a worker's."""
    series = job.series
    # On another machine, the user's files may be in the folder where the worker was started.
    folder = series.world.folder if series.world.folder.is_dir() else Path.cwd()
    earlier = set(_inputs_so_far().files)
    try:
        with recording(_inputs_so_far()) as inputs:
            series.register()
            for name, version in series.code.items():
                if plugins.version_of(name, folder) != version:
                    raise InputError(another_version(name))
            row, files = series.work.run(series.world, job.seeds)
    except BaseException as error:  # whatever the user's code raises costs only this job
        row = {"error": describe(error), "traceback": traceback.format_exc()}
        opened = _inputs_so_far().files.keys() - earlier
        return Result(row, failed_on_data=any(not path.endswith(".py") for path in opened))
    return Result(row, files, inputs.fingerprint(folder))


def another_version(name: str) -> str:
    return f"{name} has changed since the sweep began, or this worker lacks that version of it"


@functools.cache
def this_release() -> str:
    return metadata.version("peas-gym")


@functools.cache
def _inputs_so_far() -> Inputs:
    """One record serves all the jobs of a process, since the user's code may cache its data."""
    with untimed():
        import_module("scipy.special")  # the first job's time limit is not to pay for it
    return Inputs()


def _digest_of(*facts: object) -> str:
    return digest(json.dumps(facts, sort_keys=True).encode())

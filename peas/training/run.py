"""A run's folder. It holds JSON and plain arrays only, so opening one executes nothing."""

import dataclasses
import functools
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from agents import Agent, Unsuitable
from agents.learning.learner import State
from agents.learning.registry import LEARNERS
from gridcore.errors import FileError, InputError
from gridcore.wrappers import Env, wrappers_of
from peas.common import plugins
from peas.common.failures import blaming
from peas.common.files import strict_json, write_text
from peas.common.fingerprint import Fingerprint, Inputs, first_change, name_from, note_module
from peas.training.checkpoint import Checkpoint, naming_damage
from peas.training.formats import FORMAT, RECORD, read_record
from peas.training.settings import LearnerClass, Settings, as_stored, as_stored_dict
from peas.worlds import Task, World, from_format_1, task_of
from peas.worlds.adapters import as_agent
from peas.worlds.arguments import Json
from peas.worlds.identity import DIGESTS
from peas.worlds.observing import through_twin
from peas.worlds.task import interface_of
from peas.worlds.twins import unflattened


@dataclass(frozen=True)
class Run:
    """What is trained, where, and from which seed."""

    world: World
    settings: Settings
    seed: int = 0
    # These three come from a stored run.
    fits: Mapping[str, Json] | None = field(default=None, compare=False)
    first_format: int = field(default=FORMAT, compare=False)
    code: Fingerprint = field(default_factory=dict, compare=False)
    # What the user's env and learner have used in this process.
    inputs: Inputs = field(default_factory=Inputs, compare=False, repr=False)

    @functools.cached_property
    def task(self) -> Task:
        """One task for training and for scoring, since an env may draw its map as it is made."""
        return self.world.task()

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "task"}

    def write(self, folder: Path, fits: Mapping[str, Json], saved: Checkpoint) -> None:
        libraries = ["peas-gym", "gymnasium", "numpy", "numba"]
        libraries += ["torch", "stable-baselines3", "sb3-contrib"] if self.settings.extra else []
        versions = {name: metadata.version(name) for name in libraries}
        stored = ("env", "arguments", "map_name", "wrappers")
        now = self.inputs.fingerprint(self.world.folder, results=folder)
        record = {
            "format": FORMAT,
            "first_format": self.first_format,
            "world": {name: getattr(self.world, name) for name in stored},
            "settings": {"algo": self.settings.algo} | self.settings.values,
            "seed": self.seed,
            "steps_run": saved.steps,
            "greedy": saved.greedy,
            "fits": fits,
            "code": self._unmatched(now) | now,
            "versions": versions | {"python": platform.python_version()},
        }
        write_text(folder / RECORD, strict_json(record))

    @classmethod
    def read(cls, folder: Path) -> "Run":
        """The stored run, which can load no code. Raises `FileError` if it is damaged."""
        record = read_record(folder)
        place, values = record.world, record.settings.model_dump()
        world = World(place.env, place.arguments, place.map_name, (*place.wrappers,), stored=True)
        settings = Settings(values.pop("algo"), values, stored=True)
        if settings.algo not in LEARNERS and ":" not in settings.algo:
            raise FileError(f"{folder / RECORD} is damaged: unknown algorithm {settings.algo!r}")
        return cls(world, settings, record.seed, record.fits, record.first_format, record.code)

    def resumed(self, world: World, changes: Mapping[str, object], seed: int | None) -> "Run":
        """This run in the world that the user names, if all that they ask for agrees with it.

        Only the steps may differ, and what they leave out stays. Raises `InputError` otherwise.
        """
        before, after = self.settings.own(), self.settings.changed(changes)
        pairs = {name: (as_stored(getattr(before, name)), after.values[name]) for name in changes}
        pairs["seed"] = self.seed, self.seed if seed is None else seed
        for name, (stored, wanted) in pairs.items():
            if stored != wanted and name != "steps":
                raise _begun_otherwise(f"another {name}", stored)
        return dataclasses.replace(self, world=self._world_named_as(world), settings=after)

    def require_same_code(self, folder: Path) -> None:
        """Raise `InputError` if the user's code is not that with which the run was begun."""
        parts = [self.settings.learner(), *self.world.objects.values()]
        for part in (*parts, *wrappers_of(self.task.env), self.task.core):
            note_module(getattr(part, "__module__", ""))
        base = self.world.folder
        now = self.inputs.fingerprint(base, results=folder)
        changed = first_change(self._unmatched(now), base)
        for name in [*self.world.code, *self.settings.code] if self.code else []:
            path = plugins.locate(name, base)  # it may be another file than the run was begun with
            if path and now.get(name_from(base, str(path))) not in (None, *self.code.values()):
                changed = changed or path.name
        if changed:
            raise InputError(
                f"{changed} has changed since the run was begun, so it was left as it is; "
                "undo the change, or train anew with another --out"
            )

    def _unmatched(self, now: Fingerprint) -> Fingerprint:
        """The stored fingerprint, less the modules that are in use again, perhaps elsewhere."""
        in_use = {found for name, found in now.items() if name.endswith(".py")}
        return {
            name: then
            for name, then in self.code.items()
            if then not in in_use or now.get(name, then) != then
        }

    def _world_named_as(self, named: World) -> World:
        stored, given = self.world, named.arguments
        if (stored.env, stored.wrappers) != (named.env, named.wrappers):
            raise _begun_otherwise("another env", stored)
        if self.first_format == 1 and given:
            given = from_format_1(named.env, given)
        left_out = {name: value for name, value in stored.arguments.items() if name not in given}
        if stored.arguments != left_out | as_stored_dict(given):
            raise _begun_otherwise("other env arguments", stored)
        if named.original is not None and (left_out or given != named.arguments):
            # An env object cannot take on the stored arguments.
            raise _begun_otherwise("other env arguments", stored)
        if (rest := World("", left_out)).code or not rest.portable:
            raise InputError(
                f"a stored run may not load code, so give its arguments again: {rest.settings}"
            )
        return dataclasses.replace(named, arguments=left_out | given, map_name=stored.map_name)

    def as_learned(self, task: Task) -> Task:
        """The task as the learner meets it. Built-in learners see a `Flat/` env unflattened."""
        env = task.env if self.settings.code else unflattened(task.env)
        return task if env is task.env else task_of(env)

    def agent(self, task: Task, state: State, greedy: bool) -> Agent:
        """The agent of a state, for a task `as_learned`. The settings overrule `greedy`."""
        settings = self.settings
        if settings.leaves_greedy_open:
            settings = dataclasses.replace(settings, values=settings.values | {"greedy": greedy})
        return as_agent(settings.learner().agent(task.env, settings.own(), state), task)

    def require_fit(self, task: Task) -> None:
        """Raise `Unsuitable` if a stored run's policy depends on something that differs here."""
        if self.fits is None:
            return
        own = interface_of(self.as_learned(task))
        for what in own | dict(self.fits):
            then, now = self.fits.get(what, "none"), as_stored(own.get(what, "none"))
            if then != now and then is not None and now is not None:
                detail = "" if what in DIGESTS else f": {then}, not {now}"
                raise Unsuitable(f"it was trained on {self.world}, which has other {what}{detail}")


def _begun_otherwise(what: str, stored: object) -> InputError:
    return InputError(f"the run was begun with {what} ({stored}), so it was left as it is")


def load_agent(
    folder: Path | str, env: Env | Task, learner: str | LearnerClass | Settings | None = None
) -> Agent:
    """The trained agent of a run, with any memory that it needs built in.

    Args:
        folder: the run's folder.
        env: the env in which the agent is to act, or its task.
        learner: the class, or its `file.py:name`, if the run is of a user's learner.

    Returns:
        An agent with `reset` and `act`.

    Raises:
        Unsuitable: the run was trained on other spaces, another map or another env.
        FileError: the run is missing or damaged.
        InputError: the run is of a user's learner, and `learner` does not name it.
    """
    folder, task = Path(folder), task_of(env)
    run = Run.read(folder)
    run.require_fit(task)
    settings = run.settings
    if learner is not None:
        named = learner if isinstance(learner, Settings) else Settings.of(learner)
        if named.name != settings.name:
            raise InputError(f"{folder} was trained by {settings.algo}, not by {named.algo}")
        settings = settings.named_as(named)
    elif settings.code:
        code = settings.algo if plugins.names_code(settings.algo) else f"file.py:{settings.name}"
        raise InputError(
            f"{folder} was trained by a user's learner, and a run's folder never loads code; "
            f"if you trust that code, write {folder}@{code}"
        )
    settings.learner()  # a fault in the learner is none of the file's
    try:
        settings.own()
    except InputError as error:
        raise FileError(f"{folder / RECORD} is damaged: {error}") from error
    saved, run = Checkpoint.read(folder), dataclasses.replace(run, settings=settings)
    with blaming(f"making the agent of {folder}"), naming_damage(folder):
        learned = run.as_learned(task)
        # Until the choice is made, the agent samples, as it does in training.
        agent = run.agent(learned, saved.state, greedy=bool(saved.greedy))
    return agent if learned is task else through_twin(agent, task.wrapping)

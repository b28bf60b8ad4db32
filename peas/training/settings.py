"""A learner's name and settings as plain data, which can be stored or sent to another machine."""

import dataclasses
import difflib
import inspect
import json
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, cast

from agents.learning import Learner
from agents.learning.registry import LEARNERS
from agents.learning.settings import OPTIONAL
from gridcore import checks
from gridcore.errors import InputError
from peas.common import extras, plugins
from peas.common.files import strict_json
from peas.worlds import World
from peas.worlds.arguments import OBJECT, Json, plain, texts_in

LearnerClass: TypeAlias = type[Learner[Any]]  # each has settings of its own type

_METHODS = {
    "learn": "learn(self)",
    "state": "state(self)",
    "restore": "restore(self, state, steps)",
    "agent": "agent(env, settings, state), as a staticmethod",
}
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "bool": ((bool,), "true or false"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "str": ((str,), "text"),
}


@dataclass(frozen=True)
class Settings:
    """`algo` is a built-in learner's name, `file.py:name` or `module:name`.

    Creating one imports nothing. Only `learner`, `own` and `changed` do.
    """

    algo: str
    values: dict[str, Json]  # each setting of the learner
    # The rest is never stored.
    folder: Path = field(default=Path(), compare=False)  # where the user's file is found from
    stored: bool = field(default=False, compare=False)  # read from a file, so it may run no code
    given: LearnerClass | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, algo: object, folder: Path = Path()) -> "Settings":
        """A learner, by name or as a class, with no values yet. Raises `InputError` for others."""
        if isinstance(algo, str):
            if algo.endswith(".py"):
                raise InputError(f"say which class of {algo} is meant: {algo}:name")
            if not plugins.names_code(algo):
                checks.known("algorithm", [algo], [*LEARNERS, "file.py:name"])
            return cls(algo, {}, folder.absolute())
        learner = _checked_learner(algo, "algo")
        code = plugins.name_of(learner) or f"{OBJECT}:{learner.__name__}"
        name = next((name for name, entry in LEARNERS.items() if entry.code == code), code)
        return cls(name, {}, given=learner)

    @property
    def steps(self) -> int:
        return checks.integer("steps", self.values.get("steps"), least=1)

    @property
    def leaves_greedy_open(self) -> bool:
        """Whether a trial is to decide if the trained agent is greedy."""
        return "greedy" in self.values and self.values["greedy"] is None

    @property
    def code(self) -> list[str]:
        """The `file.py:name` or `module:name` that a user's learner is loaded from."""
        return [] if self.algo in LEARNERS else [self.algo]

    @property
    def name(self) -> str:
        """The learner's name without its file, which may move."""
        return self.algo.rpartition(":")[2]

    @property
    def extra(self) -> str | None:
        """The optional extra that a built-in learner needs."""
        return LEARNERS[self.algo].extra if self.algo in LEARNERS else None

    def learner(self) -> LearnerClass:
        """The learner's class. Raises `InputError` if it cannot or may not be loaded."""
        if self.given is not None:
            return self.given
        if self.stored and self.code:
            raise InputError(
                f"a stored file may not load the learner {self.algo}; name it yourself"
            )
        if self.extra:
            extras.require(self.extra)
        if self.code:
            return _checked_learner(plugins.load(self.algo, self.folder), self.algo)
        return pkgutil.resolve_name(LEARNERS[self.algo].code)

    def fields(self) -> dict[str, dataclasses.Field[object]]:
        """The learner's settings, by name."""
        return {f.name: f for f in dataclasses.fields(self.learner().Settings) if f.init}

    def own(self) -> object:
        """The learner's own dataclass with these values. Raises `InputError` for a bad one."""
        fields = self.fields()
        for name in self.values:
            if name not in fields:
                nearest = difflib.get_close_matches(name, fields, n=1, cutoff=0.75)
                hint = f"did you mean {nearest[0]!r}? " if nearest else ""
                raise InputError(
                    f"{self.algo} has no setting {name!r}; {hint}its settings: {', '.join(fields)}"
                )
        values = {name: _value(f, self.values) for name, f in fields.items()}
        return self.learner().Settings(**values)

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """With these changes, and the default of each setting that has no value yet.

        A setting that is `OPTIONAL` gets none.
        """
        for name, value in changes.items():
            if any(text.startswith(OBJECT) for text in texts_in(plain(value))) or callable(value):
                raise InputError(f"the setting {name} must be numbers, text or lists, to be stored")
        values = self.values | {name: plain(value) for name, value in changes.items()}
        own = dataclasses.replace(self, values=values).own()
        stored = (name for name, f in self.fields().items() if f.metadata != OPTIONAL)
        result = {name: as_stored(getattr(own, name)) for name in stored}
        checks.integer("steps", result["steps"], least=1)
        return dataclasses.replace(self, values=result | as_stored_dict(values))

    def named_as(self, named: "Settings") -> "Settings":
        """These stored values, for the learner that the user has named."""
        if named.name != self.name:
            raise InputError(
                f"the run was begun with another algo ({self.algo}), so it was left as it is"
            )
        return dataclasses.replace(named, values=self.values)


def as_stored(value: object) -> Json:
    """`value` as it comes back from a run's file."""
    return json.loads(strict_json(plain(value)))


def as_stored_dict(values: Mapping[str, object]) -> dict[str, Json]:
    return {name: as_stored(value) for name, value in values.items()}


def _value(setting: dataclasses.Field[object], values: Mapping[str, Json]) -> object:
    """What the dataclass gets for one setting, if it is of the annotated type."""
    missing, name = dataclasses.MISSING, setting.name
    default = setting.default if setting.default_factory is missing else setting.default_factory()
    if name not in values:
        if default is missing:
            raise InputError(f"the setting {name} has no default, so it needs a value")
        return default
    value, annotation = values[name], getattr(setting.type, "__name__", setting.type)
    if default is not missing and strict_json(value) == strict_json(plain(default)):
        return default  # which JSON may be unable to hold
    if annotation == "float" and value in ("inf", "-inf"):
        return float(str(value))
    if isinstance(annotation, str) and annotation in _TYPES:
        types, words = _TYPES[annotation]
        if type(value) not in types:
            raise InputError(f"{name} must be {words}, not {value!r:.80}")
    return tuple(value) if isinstance(default, tuple) and isinstance(value, list) else value


def _checked_learner(learner: object, name: str) -> LearnerClass:
    if not inspect.isclass(learner):
        raise InputError(f"{name} must be a learner's name or class, not {learner!r:.80}")
    for method, form in _METHODS.items():
        if not callable(getattr(learner, method, None)):
            raise InputError(f"the learner {learner.__name__} needs a method: write def {form}")
    if missing := ", ".join(sorted(getattr(learner, "__abstractmethods__", ()))):
        raise InputError(f"the learner {learner.__name__} needs a method: write def {missing}")
    own = getattr(learner, "Settings", None)
    if not (dataclasses.is_dataclass(own) and "steps" in own.__dataclass_fields__):
        raise InputError(
            f"the learner {learner.__name__} needs Settings, a dataclass with the field steps"
        )
    return cast(LearnerClass, learner)


def tuned_settings(world: World, changes: Mapping[str, object], folder: Path = Path()) -> Settings:
    """The whole settings of a learner in `world`.

    `changes` hold the `algo`, as a name, `file.py:name` from `folder`, or a class; and any setting
    that is not to be left to its default. Raises `InputError` for a setting that is not the
    learner's or not valid.
    """
    if "algo" not in changes:
        raise InputError("name the learner: the settings need an algo")
    settings = Settings.of(changes["algo"], folder)
    groups = list(getattr(settings.learner(), "tuned_as", ()))
    if changes.get("memory") is True:
        groups += [f"{group} with memory" for group in groups]
    tuning, fields = world.task().tuned_settings(), settings.fields()
    tuned = {k: v for group in groups for k, v in tuning.get(group, {}).items() if k in fields}
    return settings.changed(tuned | {k: v for k, v in changes.items() if k != "algo"})
